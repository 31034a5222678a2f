//! Binary COPY, straight into Arrow builders.

use arrow::array::{ArrowNativeTypeOp, RecordBatch};
use arrow::datatypes::{Decimal128Type, Decimal256Type, DecimalType, IntervalMonthDayNano};
use vlake_connector::batch::{BatchBuilder, ColumnBuilder, plain_f32, plain_f64};
use vlake_connector::parse::MICROS_PER_DAY;
use vlake_connector::{Error, Result, Select};

use crate::types::{Form, Reading};

/// The signature, then no flags and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
/// PostgreSQL counts from 2000, and Arrow from 1970.
const EPOCH_DAYS: i32 = 10_957;

pub struct Decoder {
    batch: BatchBuilder,
    forms: Vec<Form>,
    started: bool,
    ended: bool,
}

impl Decoder {
    pub fn new(select: &Select<'_>) -> Result<Self> {
        let forms = select.columns.iter().map(|variable| Reading::of(variable).form).collect();
        Ok(Self { batch: BatchBuilder::new(select.schema())?, forms, started: false, ended: false })
    }

    /// Takes one message, which the protocol makes one row. Gives a batch when one is full.
    #[inline]
    pub fn push(&mut self, message: &[u8]) -> Result<Option<RecordBatch>> {
        let mut rest = message;
        if !self.started {
            rest = rest.strip_prefix(HEADER).ok_or_else(malformed)?;
            self.started = true;
        }
        match take(&mut rest).map(i16::from_be_bytes) {
            Some(-1) => self.ended = true,
            Some(fields) if usize::try_from(fields) == Ok(self.forms.len().max(1)) => {
                for (column, form) in self.forms.iter().enumerate() {
                    let builder = &mut self.batch.columns[column];
                    let Some(value) = field(&mut rest).ok_or_else(malformed)? else {
                        builder.append_null();
                        continue;
                    };
                    if append(builder, *form, value).is_none() {
                        return Err(self.batch.misfit(column));
                    }
                }
                if self.batch.end_row(message.len()) {
                    return self.batch.finish().map(Some);
                }
            }
            _ => return Err(malformed()),
        }
        Ok(None)
    }

    /// The last batch, if the server has said that there are no more rows.
    pub fn finish(mut self) -> Result<RecordBatch> {
        if self.ended { self.batch.finish() } else { Err(malformed()) }
    }
}

fn malformed() -> Error {
    Error::failed("PostgreSQL sent a COPY stream that is malformed or cut short")
}

#[inline]
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*head)
}

/// A length and that many bytes, or NULL.
#[inline]
fn field<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let Ok(length) = usize::try_from(i32::from_be_bytes(take(bytes)?)) else { return Some(None) };
    bytes.split_off(..length).map(Some)
}

/// Appends a value, unless the column cannot hold it. An infinite date or time is the least or greatest integer.
#[inline]
fn append(builder: &mut ColumnBuilder, form: Form, mut value: &[u8]) -> Option<()> {
    let int32 = || value.try_into().ok().map(i32::from_be_bytes);
    let int64 = || value.try_into().ok().map(i64::from_be_bytes);
    match builder {
        ColumnBuilder::Text(values) => match form {
            Form::Padded => {
                values.append_value(&value[..value.iter().rposition(|&b| b != b' ').map_or(0, |at| at + 1)])
            }
            Form::Uuid => values.append_value(uuid(value.try_into().ok()?)),
            _ => values.append_value(value),
        },
        ColumnBuilder::Binary(values) => values.append_value(value),
        ColumnBuilder::Boolean(values) => values.append_value(value != [0]),
        ColumnBuilder::Int16(values) => values.append_value(i16::from_be_bytes(value.try_into().ok()?)),
        ColumnBuilder::Int32(values) => values.append_value(int32()?),
        ColumnBuilder::Int64(values) => values.append_value(int64()?),
        ColumnBuilder::Float32(values) => {
            values.append_value(plain_f32(f32::from_be_bytes(value.try_into().ok()?)))
        }
        ColumnBuilder::Float64(values) => {
            values.append_value(plain_f64(f64::from_be_bytes(value.try_into().ok()?)))
        }
        ColumnBuilder::Decimal128 { values, precision, scale } => {
            // Arithmetic on 64 bits is faster, and holds 18 digits.
            let number = if *precision <= 18 {
                numeric::<i64>(value, *scale)?.into()
            } else {
                numeric(value, *scale)?
            };
            values.append_value(
                Decimal128Type::is_valid_decimal_precision(number, *precision).then_some(number)?,
            );
        }
        ColumnBuilder::Decimal256 { values, precision, scale } => {
            let number = numeric(value, *scale)?;
            values.append_value(
                Decimal256Type::is_valid_decimal_precision(number, *precision).then_some(number)?,
            );
        }
        ColumnBuilder::Date(values) => {
            values.append_value(int32().filter(|&days| days != i32::MIN)?.checked_add(EPOCH_DAYS)?)
        }
        ColumnBuilder::Time(values) => {
            values.append_value(int64().filter(|&micros| micros < MICROS_PER_DAY)?)
        }
        ColumnBuilder::Timestamp { values, .. } => {
            let micros = int64().filter(|&micros| micros != i64::MIN)?;
            values.append_value(micros.checked_add(i64::from(EPOCH_DAYS) * MICROS_PER_DAY)?);
        }
        ColumnBuilder::Interval(values) => {
            let nanos = i64::from_be_bytes(take(&mut value)?).checked_mul(1000)?;
            let (days, months) =
                (i32::from_be_bytes(take(&mut value)?), i32::from_be_bytes(take(&mut value)?));
            values.append_value(IntervalMonthDayNano::new(months, days, nanos));
        }
        ColumnBuilder::List(list) => {
            let length = append_items(&mut list.items, form, value)?;
            list.end_list(length);
        }
        _ => return None,
    }
    Some(())
}

/// An array is its dimensions, a flag and its items' type; each dimension's length and lower bound; the items.
fn append_items(items: &mut ColumnBuilder, form: Form, mut array: &[u8]) -> Option<usize> {
    let dimensions = i32::from_be_bytes(take(&mut array)?);
    take::<8>(&mut array)?;
    if dimensions != 1 {
        return (dimensions == 0).then_some(0);
    }
    let length = usize::try_from(i32::from_be_bytes(take(&mut array)?)).ok()?;
    take::<4>(&mut array)?;
    for _ in 0..length {
        match field(&mut array)? {
            Some(item) => append(items, form, item)?,
            None => items.append_null(),
        }
    }
    Some(length)
}

/// A `numeric` as a count of its last place. It comes as digits of base 10,000, after their count, the power
/// of the first, the sign (which also marks NaN and the infinities), and the scale for display.
#[inline]
fn numeric<T: ArrowNativeTypeOp>(mut value: &[u8], scale: i8) -> Option<T> {
    const POWERS: [usize; 5] = [1, 10, 100, 1000, 10_000];
    let [_, _, w0, w1, sign, _, _, _] = take(&mut value)?;
    if sign != 0 && sign != 0x40 {
        return None;
    }
    // How many decimal places of the result are still to be filled.
    let mut places = (i32::from(i16::from_be_bytes([w0, w1])) + 1) * 4 + i32::from(scale);
    let mut number = T::ZERO;
    while let Some(digit) = take(&mut value).map(u16::from_be_bytes).map(usize::from) {
        let kept = places.clamp(0, 4) as usize;
        let digit = match kept {
            4 => digit,
            _ => digit.is_multiple_of(POWERS[4 - kept]).then(|| digit / POWERS[4 - kept])?,
        };
        number = number.mul_checked(T::usize_as(POWERS[kept])).ok()?.add_checked(T::usize_as(digit)).ok()?;
        places -= 4;
    }
    while places > 0 && !number.is_zero() {
        number = number.mul_checked(T::usize_as(POWERS[places.min(4) as usize])).ok()?;
        places -= 4;
    }
    Some(if sign == 0 { number } else { number.neg_wrapping() })
}

fn uuid(bytes: &[u8; 16]) -> [u8; 36] {
    let mut digits = bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| b"0123456789abcdef"[usize::from(digit)]);
    std::array::from_fn(
        |at| if matches!(at, 8 | 13 | 18 | 23) { b'-' } else { digits.next().unwrap_or_default() },
    )
}
