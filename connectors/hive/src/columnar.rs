//! Parquet, ORC and Avro files as Hive reads them: which of a file's columns is which, and what its times mean.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringArray, make_array,
};
use arrow::datatypes::{DataType, Date32Type, Field, Schema, TimestampMicrosecondType};
use chrono::DateTime;
use chrono_tz::Tz;
use futures::StreamExt;
use vlake_connector::{BatchStream, Error, Result, Select};
use vlake_files::stored::{Columns, Format, Storage};
use vlake_metamodel::{Variable, timestamp_type, type_name};

use crate::discover::BOUNDED;
use crate::scan::Part;
use crate::storage::Layout;
use crate::types;

/// 15 October 1582. Before it, writers differ in their calendars.
const GREGORIAN_DAYS: i32 = -141_427;
const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Whether a cast gives the file's values unchanged, or fails.
fn fits(own: &DataType, wanted: &DataType) -> bool {
    use DataType as T;
    match (own, wanted) {
        (T::Null, _) | (T::Float32, T::Float64) | (T::Timestamp(..), T::Timestamp(..)) => true,
        // Impala does not mark its strings as text.
        (T::Utf8 | T::LargeUtf8 | T::Utf8View | T::Binary | T::LargeBinary, T::Utf8 | T::Binary) => true,
        (T::Dictionary(_, own), _) => fits(own, wanted),
        (T::Decimal32(_, own) | T::Decimal64(_, own) | T::Decimal128(_, own), T::Decimal128(_, wanted)) => {
            own <= wanted
        }
        (T::List(own), T::List(wanted)) => fits(own.data_type(), wanted.data_type()),
        (T::Map(own, _), T::Map(wanted, _)) => match (own.data_type(), wanted.data_type()) {
            (T::Struct(own), T::Struct(wanted)) => {
                own.iter().zip(wanted).all(|(a, b)| fits(a.data_type(), b.data_type()))
            }
            _ => false,
        },
        (T::Struct(own), T::Struct(wanted)) => {
            let is_same = |(a, b): (&Arc<Field>, &Arc<Field>)| {
                a.name().eq_ignore_ascii_case(b.name()) && fits(a.data_type(), b.data_type())
            };
            own.len() == wanted.len() && own.iter().zip(wanted).all(is_same)
        }
        _ => own == wanted || (own.is_integer() && wanted.is_integer()),
    }
}

/// The file's column for one of the table's, or `None` if it was added after the file was written.
fn counterpart<'f>(file: &'f Schema, part: &Part, variable: &Variable) -> Result<Option<&'f Field>> {
    let is_named = |field: &Field, name: &str| field.name().eq_ignore_ascii_case(name);
    let by_name = file.fields().iter().map(AsRef::as_ref).find(|own| is_named(own, &variable.name));
    let position = part.columns.iter().position(|own| *own == variable.name);
    let by_position = position.and_then(|at| file.fields().get(at)).map(AsRef::as_ref);
    let unsure =
        |why: &str| Error::failed(format!("column \"{}\" {why}", variable.name)).about(&variable.name);
    let is_stranger = |own: &Field| !part.columns.iter().any(|name| is_named(own, name));
    let found = match part.layout {
        Layout::Parquet(true) => by_position,
        Layout::Orc
            if by_name == by_position || (by_name.is_none() && by_position.is_some_and(is_stranger)) =>
        {
            by_position
        }
        Layout::Orc => {
            return Err(unsure("is at another place in a file, where Hive's versions read it differently"));
        }
        Layout::Avro => {
            Some(by_name.ok_or_else(|| unsure("is not in a file, and its Avro default is not known"))?)
        }
        _ => by_name,
    };
    let is_as_text = variable.data_type == DataType::Utf8
        && types::arrow_type(&variable.native_type) != Some(DataType::Utf8);
    match found.filter(|own| !is_as_text && !fits(own.data_type(), &variable.data_type)) {
        Some(own) => Err(unsure(&format!(
            "is {} in a file, and {} in the table",
            type_name(own.data_type()),
            variable.native_type
        ))),
        None => Ok(found),
    }
}

/// Hive stores a time of the clock as the instant that it was in the writer's zone. Impala stores it as it is.
fn writers_zone(file: &Columns, layout: &Layout, otherwise: Tz) -> Result<Tz> {
    let is_impalas = file.notes.get("created_by").is_some_and(|own| own.starts_with("impala"));
    match (layout, file.notes.get("writer.time.zone").map(String::as_str)) {
        (Layout::Orc, _) | (_, Some("Z")) => Ok(Tz::UTC),
        (Layout::Parquet(_), _) if is_impalas || !file.notes.contains_key("int96") => Ok(Tz::UTC),
        (_, Some(name)) => name
            .parse()
            .map_err(|_| Error::failed(format!("a file was written in the unknown time zone {name}"))),
        (_, None) => Ok(otherwise),
    }
}

fn on_clock(micros: i64, zone: Tz) -> Option<i64> {
    Some(
        DateTime::from_timestamp_micros(micros)?
            .with_timezone(&zone)
            .naive_local()
            .and_utc()
            .timestamp_micros(),
    )
}

fn has_times(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(own) | DataType::Map(own, _) => has_times(own.data_type()),
        DataType::Struct(fields) => fields.iter().any(|own| has_times(own.data_type())),
        other => matches!(other, DataType::Timestamp(..)),
    }
}

/// For `text_columns`, which takes times however old.
fn clock_text(times: &ArrayRef, zone: Tz) -> Option<ArrayRef> {
    let times = times.as_primitive::<TimestampMicrosecondType>();
    let shifted = times.try_unary::<_, TimestampMicrosecondType, _>(|own| on_clock(own, zone).ok_or(()));
    arrow::compute::cast(&shifted.ok()?, &DataType::Utf8).ok()
}

/// With its timestamps as the writer's clock showed them, at any depth. `None` if a date is too old to be sure of.
fn as_written(data: ArrayData, zone: Tz) -> Option<ArrayData> {
    match data.data_type() {
        DataType::Date32 => {
            let least = arrow::compute::min(make_array(data.clone()).as_primitive::<Date32Type>());
            least.is_none_or(|days| days >= GREGORIAN_DAYS).then_some(data)
        }
        DataType::Timestamp(..) => {
            let shift = |micros: i64| match micros >= i64::from(GREGORIAN_DAYS) * MICROS_PER_DAY {
                true if zone == Tz::UTC => Ok(micros),
                true => on_clock(micros, zone).ok_or(()),
                false => Err(()),
            };
            let times = make_array(data);
            let shifted = times
                .as_primitive::<TimestampMicrosecondType>()
                .try_unary::<_, TimestampMicrosecondType, _>(shift);
            Some(shifted.ok()?.into_data())
        }
        own if own.is_nested() => {
            let children =
                data.child_data().iter().map(|own| as_written(own.clone(), zone)).collect::<Option<_>>()?;
            data.into_builder().child_data(children).build().ok()
        }
        _ => Some(data),
    }
}

fn rebuilt(batch: &RecordBatch, variables: &[Variable], columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    let schema = Arc::new(Schema::new(Vec::from_iter(variables.iter().map(Variable::field))));
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(schema, columns, &rows)
        .map_err(|cause| Error::failed("a batch is malformed").quoting(cause))
}

pub async fn read(
    storage: &Storage,
    part: &Part,
    select: &Select<'_>,
    variables: Arc<[Variable]>,
    otherwise: Tz,
) -> Result<BatchStream<'static>> {
    let format = match part.layout {
        Layout::Orc => Format::Orc,
        Layout::Avro => Format::Avro,
        _ => Format::Parquet,
    };
    let file = storage.columns(&part.file, format).await?;
    let (zone, mut fields) = (writers_zone(&file, &part.layout, otherwise)?, Vec::new());
    for variable in &*variables {
        let found = counterpart(&file.schema, part, variable)?;
        // No column has a name with this character, so it reads as NULL.
        let field = variable
            .field()
            .with_name(found.map_or_else(|| format!("\0{}", variable.name), |own| own.name().clone()));
        fields.push(
            match found
                .map(Field::data_type)
                .filter(|_| zone != Tz::UTC && variable.data_type == DataType::Utf8)
            {
                Some(DataType::Timestamp(..)) => field.with_data_type(timestamp_type()),
                Some(own) if has_times(own) => {
                    let why = format!(
                        "column \"{}\" has nested times of another zone, which cannot be read as text",
                        variable.name
                    );
                    return Err(Error::failed(why).about(&variable.name));
                }
                _ => field,
            },
        );
    }
    // Statistics are looked up by the table's names, and hold only for values that are read as they are.
    let is_bounded = |name: &str| {
        let variable = select.entity.variable(name).filter(|own| own.reading == BOUNDED);
        variable.is_some_and(|own| {
            counterpart(&file.schema, part, own)
                .is_ok_and(|found| found.is_some_and(|field| field.name() == name))
        })
    };
    let mut pruning = select.clone();
    pruning.conditions.retain(|condition| {
        let mut all_are = true;
        condition.predicate.for_each_column(&mut |name| all_are &= is_bounded(name));
        all_are
    });
    let convert = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        let columns = batch.columns().iter().zip(&*variables).map(|(column, variable)| {
            let old = || {
                Error::value(&variable.name, "a date before 15 October 1582, on which Hive's versions differ")
            };
            match column.data_type() {
                DataType::Timestamp(..) if variable.data_type == DataType::Utf8 => clock_text(column, zone),
                _ => as_written(column.to_data(), zone).map(make_array),
            }
            .ok_or_else(old)
        });
        rebuilt(&batch, &variables, columns.collect::<Result<_>>()?)
    };
    Ok(file.read(&pruning, Arc::new(Schema::new(fields)), &part.bytes)?.map(convert).boxed())
}

/// Hive cuts `char` and `varchar` to their lengths as it reads, and compares `char` without its padding.
pub fn cut_to_length(batch: RecordBatch, variables: &[Variable]) -> Result<RecordBatch> {
    let cut = |(column, variable): (&ArrayRef, &Variable)| -> ArrayRef {
        let Some((texts, (length, is_padded))) =
            column.as_string_opt::<i32>().zip(types::length_of(&variable.native_type))
        else {
            return column.clone();
        };
        let each = texts.iter().map(|text| {
            let text = text?;
            let text = text.char_indices().nth(length).map_or(text, |(end, _)| &text[..end]);
            Some(if is_padded { text.trim_end_matches(' ') } else { text })
        });
        Arc::new(StringArray::from_iter(each))
    };
    rebuilt(&batch, variables, batch.columns().iter().zip(variables).map(cut).collect())
}
