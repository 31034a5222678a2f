//! Where a declared column is kept, and how its bytes are read. With `#b` they are as Java's `Bytes.toBytes` writes
//! them, and otherwise they are text.

use arrow::datatypes::DataType;
use vlake_connector::batch::{ColumnBuilder, plain_f32, plain_f64};
use vlake_connector::{Error, Result, declared};
use vlake_metamodel::Variable;

const KEY: &str = ":key";

#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// `family:qualifier`, or `None` for the row's key.
    pub cell: Option<&'a str>,
    pub is_binary: bool,
}

impl<'a> Place<'a> {
    pub fn of(variable: &'a Variable) -> Self {
        let written = variable.reading.strip_suffix("#b");
        let place = written.unwrap_or(&variable.reading);
        Self { cell: Some(place).filter(|own| *own != KEY), is_binary: written.is_some() }
    }

    pub fn family(self) -> Option<&'a str> {
        Some(self.cell?.split_once(':')?.0)
    }
}

pub fn columns(text: &str) -> Result<Vec<Variable>> {
    let columns = declared::columns(text)?;
    for column in &columns {
        let (place, name) = (Place::of(column), &column.name);
        if place.cell.is_some() && place.family().is_none_or(str::is_empty) {
            return Err(Error::config(format!(
                "column \"{name}\" needs `from :key` or `from family:qualifier`"
            )));
        }
        if place.is_binary && column.data_type == DataType::Date32 {
            return Err(Error::config(format!(
                "column \"{name}\" is a date, which has no binary form; leave out #b"
            )));
        }
    }
    let has_one_key = columns.iter().filter(|own| Place::of(own).cell.is_none()).count() == 1;
    has_one_key.then_some(columns).ok_or_else(|| Error::config("option columns needs one column `from :key`"))
}

/// `None` if the bytes are no value of the column's type. No bytes at all are NULL, but for text and bytes.
pub fn append(column: &mut ColumnBuilder, bytes: &[u8], is_binary: bool) -> Option<()> {
    use ColumnBuilder as C;
    match column {
        C::Text(_) | C::Binary(_) => column.append_text(bytes)?,
        _ if bytes.is_empty() => column.append_null(),
        _ if !is_binary => column.append_text(bytes)?,
        C::Int64(own) => own.append_value(i64::from_be_bytes(bytes.try_into().ok()?)),
        C::Int32(own) => own.append_value(i32::from_be_bytes(bytes.try_into().ok()?)),
        C::Int16(own) => own.append_value(i16::from_be_bytes(bytes.try_into().ok()?)),
        C::Float64(own) => own.append_value(plain_f64(f64::from_be_bytes(bytes.try_into().ok()?))),
        C::Float32(own) => own.append_value(plain_f32(f32::from_be_bytes(bytes.try_into().ok()?))),
        C::Boolean(own) => own.append_value(u8::from_be_bytes(bytes.try_into().ok()?) != 0),
        C::Timestamp { values, .. } => {
            values.append_value(i64::from_be_bytes(bytes.try_into().ok()?).checked_mul(1000)?);
        }
        _ => column.append_text(big_decimal(bytes)?.as_bytes())?,
    }
    Some(())
}

/// A scale of four bytes, and then the digits in two's complement.
fn big_decimal(bytes: &[u8]) -> Option<String> {
    let (scale, digits) = bytes.split_first_chunk::<4>()?;
    let scale = Some(i32::from_be_bytes(*scale)).filter(|own| own.unsigned_abs() <= 76)?;
    let mut wide = [if digits.first()?.cast_signed() < 0 { 0xff } else { 0 }; 16];
    wide.get_mut(16_usize.checked_sub(digits.len())?..)?.copy_from_slice(digits);
    let (value, places) = (i128::from_be_bytes(wide), scale.unsigned_abs() as usize);
    if scale <= 0 {
        return Some(format!("{value}{}", "0".repeat(places)));
    }
    let mut text = format!("{:0width$}", value.unsigned_abs(), width = places + 1);
    text.insert(text.len() - places, '.');
    Some(if value < 0 { format!("-{text}") } else { text })
}
