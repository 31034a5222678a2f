//! Values as text and as JSON, with no digit lost.

use std::fmt::Write;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, DurationMicrosecondType, DurationMillisecondType,
    DurationNanosecondType, DurationSecondType, Float32Type, Float64Type, Int64Type, IntervalMonthDayNano,
    IntervalMonthDayNanoType, IntervalUnit, TimeUnit,
};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use vlake_metamodel::OPEN_DECIMAL;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

type Result<T = ()> = std::result::Result<T, ArrowError>;

/// How a value's text stands in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Null,
    /// As it is: a number, a boolean, a list or an object.
    Bare,
    /// In quotes, and with nothing to escape.
    Quoted,
    /// A source's own text, which may hold anything.
    Text,
}

/// Appends the text of a row's value, which is not NULL.
type Writer = Box<dyn Fn(usize, &mut String) -> Result<Shape>>;

/// One column of a batch.
pub struct Cells {
    nulls: Option<arrow::buffer::NullBuffer>,
    write: Writer,
}

impl Cells {
    pub fn new(array: &ArrayRef) -> Result<Self> {
        Ok(Self { nulls: array.logical_nulls(), write: writer(array)? })
    }

    /// Each value's text, for a format that lacks the array's own type.
    pub fn texts(array: &ArrayRef) -> Result<ArrayRef> {
        let cells = Self::new(array)?;
        let text = |row| {
            let mut text = String::new();
            cells.text(row, &mut text).map(|shape| (shape != Shape::Null).then_some(text))
        };
        Ok(std::sync::Arc::new((0..array.len()).map(text).collect::<Result<StringArray>>()?))
    }

    pub fn text(&self, row: usize, out: &mut String) -> Result<Shape> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            Ok(Shape::Null)
        } else {
            (self.write)(row, out)
        }
    }

    /// A row as a JSON array.
    pub fn json_row(columns: &[Self], row: usize, out: &mut String) -> Result {
        out.push('[');
        for (at, cells) in columns.iter().enumerate() {
            out.extend((at > 0).then_some(','));
            cells.json(row, out)?;
        }
        out.push(']');
        Ok(())
    }

    pub fn json(&self, row: usize, out: &mut String) -> Result {
        let start = out.len();
        match self.text(row, out)? {
            Shape::Null => out.push_str("null"),
            Shape::Bare => {}
            Shape::Text if out[start..].bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') => {
                let text = serde_json::Value::String(out.split_off(start));
                let _ = write!(out, "{text}");
            }
            Shape::Quoted | Shape::Text => {
                out.insert(start, '"');
                out.push('"');
            }
        }
        Ok(())
    }
}

fn writer(array: &ArrayRef) -> Result<Writer> {
    use DataType as T;
    let cast =
        |to: &DataType| cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() });
    let nanos = |unit: &TimeUnit| match unit {
        TimeUnit::Second => NANOS_PER_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    };
    Ok(match array.data_type() {
        T::Utf8 => {
            let texts = array.as_string::<i32>().clone();
            Box::new(move |row, out| {
                out.push_str(texts.value(row));
                Ok(Shape::Text)
            })
        }
        T::LargeUtf8 | T::Utf8View => writer(&cast(&T::Utf8)?)?,
        T::Dictionary(_, values) => writer(&cast(values)?)?,
        T::Float16 => writer(&cast(&T::Float32)?)?,
        T::Float32 => primitive::<Float32Type>(array, |number, out| float(number, number.into(), out)),
        T::Float64 => primitive::<Float64Type>(array, |number, out| float(number, number, out)),
        T::Date32 => primitive::<Date32Type>(array, |days, out| date(days.into(), out)),
        T::Timestamp(unit, zone) if zone.as_deref().is_none_or(|zone| matches!(zone, "UTC" | "+00:00")) => {
            let (unit, mark) = (nanos(unit), if zone.is_some() { "Z" } else { "" });
            primitive::<Int64Type>(&cast(&T::Int64)?, move |count, out| {
                timestamp(i128::from(count) * unit, mark, out)
            })
        }
        T::Duration(TimeUnit::Second) => primitive::<DurationSecondType>(array, |count, out| {
            duration(i128::from(count) * NANOS_PER_SECOND, out)
        }),
        T::Duration(TimeUnit::Millisecond) => primitive::<DurationMillisecondType>(array, |count, out| {
            duration(i128::from(count) * 1_000_000, out)
        }),
        T::Duration(TimeUnit::Microsecond) => {
            primitive::<DurationMicrosecondType>(array, |count, out| duration(i128::from(count) * 1000, out))
        }
        T::Duration(TimeUnit::Nanosecond) => {
            primitive::<DurationNanosecondType>(array, |count, out| duration(count.into(), out))
        }
        T::Interval(_) => {
            primitive::<IntervalMonthDayNanoType>(&cast(&T::Interval(IntervalUnit::MonthDayNano))?, interval)
        }
        T::LargeList(item) | T::FixedSizeList(item, _) | T::ListView(item) | T::LargeListView(item) => {
            writer(&cast(&T::List(item.clone()))?)?
        }
        T::List(_) => list(array.as_list::<i32>().offsets().clone(), array.as_list::<i32>().values())?,
        T::Map(..) => list(
            array.as_map().offsets().clone(),
            &(std::sync::Arc::new(array.as_map().entries().clone()) as ArrayRef),
        )?,
        T::Struct(fields) => {
            let keys: Vec<_> = fields.iter().map(|field| field.name().clone()).collect();
            let object = Object::new(&keys, array.as_struct().columns())?;
            Box::new(move |row, out| object.json(row, out).map(|()| Shape::Bare))
        }
        other if *other == OPEN_DECIMAL => {
            let padded = formatted(array, Shape::Quoted)?;
            Box::new(move |row, out| {
                let shape = padded(row, out)?;
                out.truncate(out.trim_end_matches('0').trim_end_matches('.').len());
                Ok(shape)
            })
        }
        other if other.is_integer() || *other == T::Boolean => formatted(array, Shape::Bare)?,
        other if other.is_decimal() || other.is_temporal() => formatted(array, Shape::Quoted)?,
        _ => formatted(array, Shape::Text)?,
    })
}

fn primitive<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    write: impl Fn(T::Native, &mut String) -> Shape + 'static,
) -> Writer {
    let values = array.as_primitive::<T>().values().clone();
    Box::new(move |row, out| Ok(write(values[row], out)))
}

/// Arrow's own text for each value, made at once since its formatter borrows the array.
fn formatted(array: &ArrayRef, shape: Shape) -> Result<Writer> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_display_error(false))?;
    let (mut texts, mut ends) = (String::new(), vec![0]);
    for row in 0..array.len() {
        formatter.value(row).write(&mut texts)?;
        ends.push(texts.len());
    }
    Ok(Box::new(move |row, out| {
        out.push_str(&texts[ends[row]..ends[row + 1]]);
        Ok(shape)
    }))
}

fn list(offsets: arrow::buffer::OffsetBuffer<i32>, items: &ArrayRef) -> Result<Writer> {
    let items = Cells::new(items)?;
    Ok(Box::new(move |row, out| {
        out.push('[');
        for item in offsets[row]..offsets[row + 1] {
            out.extend((item > offsets[row]).then_some(','));
            items.json(item as usize, out)?;
        }
        out.push(']');
        Ok(Shape::Bare)
    }))
}

/// Columns as the members of a JSON object.
pub struct Object(Vec<(String, Cells)>);

impl Object {
    pub fn new(keys: &[String], columns: &[ArrayRef]) -> Result<Self> {
        let member = |(key, column): (&String, &ArrayRef)| {
            Ok((format!("{}:", serde_json::Value::from(key.as_str())), Cells::new(column)?))
        };
        keys.iter().zip(columns).map(member).collect::<Result<_>>().map(Self)
    }

    pub fn json(&self, row: usize, out: &mut String) -> Result {
        out.push('{');
        for (at, (key, cells)) in self.0.iter().enumerate() {
            out.extend((at > 0).then_some(','));
            out.push_str(key);
            cells.json(row, out)?;
        }
        out.push('}');
        Ok(())
    }
}

/// The fewest digits that read back as the same number. JSON has no numbers that are not finite.
fn float(own: impl std::fmt::Debug, number: f64, out: &mut String) -> Shape {
    let _ = match number {
        f64::INFINITY => write!(out, "Infinity"),
        f64::NEG_INFINITY => write!(out, "-Infinity"),
        _ => write!(out, "{own:?}"),
    };
    if number.is_finite() { Shape::Bare } else { Shape::Quoted }
}

/// ISO 8601, where 1 BC is the year 0 and a year of more than four digits has a sign. The calendar repeats every
/// 400 years, which reaches the years that the date library does not.
fn date(days: i64, out: &mut String) -> Shape {
    use chrono::Datelike;
    const CYCLE_DAYS: i64 = 146_097;
    let day = Date32Type::to_naive_date_opt(days.rem_euclid(CYCLE_DAYS) as i32).unwrap_or_default();
    let _ = match i64::from(day.year()) + days.div_euclid(CYCLE_DAYS) * 400 {
        year @ 0..=9999 => write!(out, "{year:04}"),
        year => write!(out, "{year:+05}"),
    };
    let _ = write!(out, "-{:02}-{:02}", day.month(), day.day());
    Shape::Quoted
}

fn timestamp(nanos: i128, zone: &str, out: &mut String) -> Shape {
    date(nanos.div_euclid(NANOS_PER_DAY) as i64, out);
    let time = nanos.rem_euclid(NANOS_PER_DAY);
    let time = chrono::NaiveTime::from_num_seconds_from_midnight_opt(
        (time / NANOS_PER_SECOND) as u32,
        (time % NANOS_PER_SECOND) as u32,
    );
    let _ = write!(out, "T{}{zone}", time.unwrap_or_default());
    Shape::Quoted
}

fn duration(nanos: i128, out: &mut String) -> Shape {
    out.push_str(if nanos < 0 { "-PT" } else { "PT" });
    seconds(nanos.abs(), out)
}

/// Months, days and seconds stay apart, each with its own sign.
fn interval(interval: IntervalMonthDayNano, out: &mut String) -> Shape {
    let _ = write!(
        out,
        "P{}M{}DT{}",
        interval.months,
        interval.days,
        if interval.nanoseconds < 0 { "-" } else { "" }
    );
    seconds(i128::from(interval.nanoseconds).abs(), out)
}

fn seconds(nanos: i128, out: &mut String) -> Shape {
    let fraction = format!(".{:09}", nanos % NANOS_PER_SECOND);
    let _ =
        write!(out, "{}{}S", nanos / NANOS_PER_SECOND, fraction.trim_end_matches('0').trim_end_matches('.'));
    Shape::Quoted
}
