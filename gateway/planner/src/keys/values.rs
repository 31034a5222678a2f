//! Arrays of keys as the constants of a predicate.

use chrono::NaiveDate;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use datafusion::arrow::compute::{SortColumn, cast, lexsort, partition, take_arrays};
use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::arrow::error::ArrowError;
use datafusion::common::ScalarValue;
use vlake_connector::Value;

use crate::scan::predicate;

/// A constant of the type, by which to ask a source whether it takes such keys. Floats have none, since joins and
/// sources differ on NaN and on the two zeros.
pub fn sample(data_type: &DataType) -> Option<Value> {
    let day = NaiveDate::from_ymd_opt(2000, 1, 1)?;
    Some(match data_type {
        // It is an IRI too, for a source that takes no other text.
        DataType::Utf8 => Value::Text("a:a".into()),
        DataType::Binary => Value::Bytes(vec![1]),
        DataType::Boolean => Value::Boolean(true),
        DataType::Date32 => Value::Date(day),
        DataType::Timestamp(TimeUnit::Microsecond, _) => Value::Timestamp(day.into()),
        _ if data_type.is_integer() || data_type.is_decimal() => Value::Number("0".into()),
        _ => return None,
    })
}

/// The different rows of these keys, in order and in the columns' own types. A row with a NULL, or with a value
/// that its column could not hold, matches nothing and is left out.
pub fn distinct<'a>(
    keys: impl Iterator<Item = (&'a ArrayRef, &'a DataType)>,
) -> Result<Vec<ArrayRef>, ArrowError> {
    let columns = keys.map(|(keys, own)| Ok(SortColumn { values: cast(keys, own)?, options: None }));
    let sorted = lexsort(&columns.collect::<Result<Vec<_>, ArrowError>>()?, None)?;
    let firsts = partition(&sorted)?.ranges().into_iter().map(|run| run.start);
    let firsts = firsts.filter(|row| sorted.iter().all(|column| column.is_valid(*row)));
    take_arrays(&sorted, &UInt32Array::from_iter_values(firsts.map(|row| row as u32)), None)
}

/// `None` if some key cannot be written, such as a date past the year 9999.
pub fn constants(keys: &ArrayRef) -> Option<Vec<Value>> {
    let texts = |make: fn(String) -> Value| {
        cast(keys, &DataType::Utf8)
            .ok()?
            .as_string::<i32>()
            .iter()
            .map(|text| Some(make(text?.into())))
            .collect()
    };
    match keys.data_type() {
        DataType::Utf8 => texts(Value::Text),
        own if own.is_integer() => texts(Value::Number),
        own => (0..keys.len())
            .map(|row| predicate::value(&ScalarValue::try_from_array(keys, row).ok()?, own))
            .collect(),
    }
}
