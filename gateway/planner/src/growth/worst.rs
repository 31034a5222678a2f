//! The most bytes that a call could give, from its operands alone.

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type, IntervalMonthDayNanoType, TimeUnit};
use datafusion::common::Result;
use datafusion::logical_expr::ColumnarValue;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Worst {
    /// All of its operands, once.
    Sum,
    /// The operand at this place, or else a short filler, as often as the second says.
    Times(usize),
    /// The operand at this place, for each byte of the first.
    Each(usize),
    /// Likewise the third, or for one row as often as the second is in the first.
    Replace,
    /// Its first operand between all the others.
    Between,
    /// A value for each step from a start to an end.
    Series,
}

pub fn bytes_in(array: &ArrayRef) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_array_memory_size())
}

fn size(operand: &ColumnarValue) -> f64 {
    (match operand {
        ColumnarValue::Array(own) => bytes_in(own),
        ColumnarValue::Scalar(own) => match own.try_as_str() {
            Some(text) => text.map_or(0, str::len),
            None => own.data_type().primitive_width().unwrap_or_else(|| own.size()),
        },
    }) as f64
}

/// With a time or a span in nanoseconds, and NULL as NaN, which `max` passes over.
fn numbers(operand: &ColumnarValue, rows: usize) -> Result<Vec<f64>> {
    const DAY: f64 = 86_400e9;
    let array = operand.to_array(rows)?;
    if let Some(spans) = array.as_primitive_opt::<IntervalMonthDayNanoType>() {
        let length = |own: datafusion::arrow::datatypes::IntervalMonthDayNano| {
            (f64::from(own.months) * 28.0 + f64::from(own.days)) * DAY + own.nanoseconds as f64
        };
        return Ok(spans.iter().map(|own| own.map_or(f64::NAN, length)).collect());
    }
    let unit = match array.data_type() {
        DataType::Date32 => DAY,
        DataType::Timestamp(TimeUnit::Second, _) => 1e9,
        DataType::Date64 | DataType::Timestamp(TimeUnit::Millisecond, _) => 1e6,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 1e3,
        _ => 1.0,
    };
    let floats = cast(&cast(&array, &DataType::Int64)?, &DataType::Float64)?;
    Ok(floats.as_primitive::<Float64Type>().iter().map(|own| own.unwrap_or(f64::NAN) * unit).collect())
}

fn matches(text: &ColumnarValue, pattern: &ColumnarValue) -> Result<f64> {
    let (text, pattern) =
        (cast(&text.to_array(1)?, &DataType::Utf8)?, cast(&pattern.to_array(1)?, &DataType::Utf8)?);
    Ok(text.as_string::<i32>().value(0).matches(pattern.as_string::<i32>().value(0)).count() as f64)
}

impl Worst {
    pub fn of(function: &str) -> Option<Self> {
        Some(match function {
            "repeat" | "array_repeat" => Self::Times(0),
            "lpad" | "rpad" => Self::Times(usize::MAX),
            "array_resize" => Self::Times(2),
            "replace" => Self::Replace,
            "regexp_replace" | "array_replace_all" | "array_replace_n" => Self::Each(2),
            "array_to_string" => Self::Each(1),
            "concat_ws" => Self::Between,
            "range" | "generate_series" => Self::Series,
            "concat" | "overlay" | "make_array" | "array_concat" | "array_append" | "array_prepend"
            | "array_union" | "array_replace" | "arrays_zip" | "map" => Self::Sum,
            "encode" | "translate" | "string_to_array" | "to_char" => Self::Each(usize::MAX),
            _ => return None,
        })
    }

    pub fn bytes(self, operands: &[ColumnarValue], rows: usize) -> Result<f64> {
        let all = |operand: &ColumnarValue| match operand {
            ColumnarValue::Array(_) => size(operand),
            ColumnarValue::Scalar(_) => size(operand) * rows as f64,
        };
        let sum: f64 = operands.iter().map(all).sum();
        Ok(match (self, operands) {
            (Self::Times(at), [_, count, ..]) => {
                let most = numbers(count, rows)?.into_iter().fold(0.0, f64::max);
                sum + most * operands.get(at).map_or(4.0 * rows as f64, |own| all(own).max(rows as f64))
            }
            (Self::Replace, [text, pattern, other]) if rows == 1 => {
                sum + matches(text, pattern)? * size(other)
            }
            (Self::Replace, _) => Self::Each(2).bytes(operands, rows)?,
            (Self::Each(at), [first, ..]) => sum + all(first) * operands.get(at).map_or(4.0, size),
            (Self::Between, [first, ..]) => sum + all(first) * operands.len() as f64,
            (Self::Series, _) => {
                let columns = operands.iter().map(|own| numbers(own, rows)).collect::<Result<Vec<_>>>()?;
                let steps = |row: usize| match &columns[..] {
                    [end] => end[row],
                    [start, end] => end[row] - start[row],
                    [start, end, step] if step[row] != 0.0 => (end[row] - start[row]) / step[row],
                    _ => 0.0,
                };
                (0..rows).map(|row| 8.0 * steps(row).max(0.0)).sum()
            }
            _ => sum,
        })
    }
}
