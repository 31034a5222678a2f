//! Values in the protocol's own bytes, straight into Arrow builders. `None` is a value that does not fit.

use std::net::IpAddr;

use arrow::datatypes::{Decimal128Type, Decimal256Type, DecimalType, IntervalMonthDayNano, i256};
use num_bigint::BigInt;
use scylla::frame::response::result::{CollectionType, ColumnType, NativeType};
use uuid::Uuid;
use vlake_connector::batch::{ColumnBuilder as Column, plain_f32, plain_f64};

/// A date is stored as days since 1970 plus this.
pub const EPOCH_DAY: u32 = 1 << 31;
/// Printing a number takes time that grows with the square of its length.
const LONGEST_NUMBER: usize = 1 << 16;

#[inline]
pub fn append(column: &mut Column, cql: &ColumnType<'_>, value: Option<&[u8]>) -> Option<()> {
    match (cql, value.filter(|value| !is_void(cql, value))) {
        (_, None) => column.append_null(),
        (ColumnType::Native(native), Some(value)) => scalar(column, native, value)?,
        (_, Some(value)) => composite(column, cql, value)?,
    }
    Some(())
}

/// Every type has a value of no bytes. Only for text and blobs does it mean anything.
#[inline]
fn is_void(cql: &ColumnType<'_>, value: &[u8]) -> bool {
    value.is_empty()
        && !matches!(cql, ColumnType::Native(NativeType::Text | NativeType::Ascii | NativeType::Blob))
}

#[inline]
fn scalar(column: &mut Column, native: &NativeType, value: &[u8]) -> Option<()> {
    match column {
        Column::Text(values) => match native {
            NativeType::Text | NativeType::Ascii => values.append_value(value),
            NativeType::Uuid | NativeType::Timeuuid => {
                let uuid = Uuid::from_slice(value).ok()?.hyphenated();
                values.append_value(uuid.encode_lower(&mut Uuid::encode_buffer()).as_bytes());
            }
            _ => values.append_value(text(native, value)?),
        },
        Column::Binary(values) => values.append_value(value),
        Column::Boolean(values) => values.append_value(whole::<1>(value)? != [0]),
        Column::Int8(values) => values.append_value(i8::from_be_bytes(whole(value)?)),
        Column::Int16(values) => values.append_value(i16::from_be_bytes(whole(value)?)),
        Column::Int32(values) => values.append_value(i32::from_be_bytes(whole(value)?)),
        Column::Int64(values) => values.append_value(i64::from_be_bytes(whole(value)?)),
        Column::Float32(values) => values.append_value(plain_f32(f32::from_be_bytes(whole(value)?))),
        Column::Float64(values) => values.append_value(plain_f64(f64::from_be_bytes(whole(value)?))),
        Column::Decimal128 { values, precision, .. } => {
            let fits = |number: &i128| Decimal128Type::is_valid_decimal_precision(*number, *precision);
            values.append_value(varint(value)?.to_i128().filter(fits)?);
        }
        Column::Decimal256 { values, precision, scale } => {
            let fits = |number: &i256| Decimal256Type::is_valid_decimal_precision(*number, *precision);
            values.append_value(decimal(value, *scale).filter(fits)?);
        }
        Column::Date(values) => values.append_value(days(value)?),
        Column::TimeNanos(values) => {
            let in_day = |nanos: &i64| (0..86_400_000_000_000).contains(nanos);
            values.append_value(Some(i64::from_be_bytes(whole(value)?)).filter(in_day)?);
        }
        Column::Timestamp { values, .. } => {
            values.append_value(i64::from_be_bytes(whole(value)?).checked_mul(1000)?)
        }
        Column::Interval(values) => values.append_value(duration(value)?),
        _ => return None,
    }
    Some(())
}

fn composite(column: &mut Column, cql: &ColumnType<'_>, mut value: &[u8]) -> Option<()> {
    let rest = &mut value;
    match (column, cql) {
        (
            Column::List(list),
            ColumnType::Collection { typ: CollectionType::List(item) | CollectionType::Set(item), .. },
        ) => {
            let count = count(rest)?;
            (0..count).try_for_each(|_| append(&mut list.items, item, sized(rest)?))?;
            list.end_list(count);
        }
        (Column::List(list), ColumnType::Vector { typ: item, dimensions }) => {
            let width = item.type_size_for_vector();
            for _ in 0..*dimensions {
                let length = width.or_else(|| vint(rest)?.try_into().ok())?;
                append(&mut list.items, item, Some(rest.split_off(..length)?))?;
            }
            list.end_list(usize::from(*dimensions));
        }
        (Column::Map(map), ColumnType::Collection { typ: CollectionType::Map(key, item), .. }) => {
            let (Column::Struct(entries), count) = (&mut map.items, count(rest)?) else { return None };
            for _ in 0..count {
                append(&mut entries.parts[0], key, Some(sized(rest)?.filter(|bytes| !is_void(key, bytes))?))?;
                append(&mut entries.parts[1], item, sized(rest)?)?;
                entries.end_struct();
            }
            map.end_list(count);
        }
        (Column::Struct(fields), ColumnType::Tuple(items)) => {
            parts(&mut fields.parts, items.iter(), value)?;
            fields.end_struct();
        }
        (Column::Struct(fields), ColumnType::UserDefinedType { definition, .. }) => {
            parts(&mut fields.parts, definition.field_types.iter().map(|(_, item)| item), value)?;
            fields.end_struct();
        }
        _ => return None,
    }
    Some(())
}

/// A value that was written before its type gained a field ends early.
fn parts<'a>(
    columns: &mut [Column],
    types: impl Iterator<Item = &'a ColumnType<'a>>,
    mut rest: &[u8],
) -> Option<()> {
    columns.iter_mut().zip(types).try_for_each(|(column, cql)| {
        let value = if rest.is_empty() { None } else { sized(&mut rest)? };
        append(column, cql, value)
    })
}

fn whole<const N: usize>(value: &[u8]) -> Option<[u8; N]> {
    value.try_into().ok()
}

fn int(rest: &mut &[u8]) -> Option<i32> {
    Some(i32::from_be_bytes(whole(rest.split_off(..4)?)?))
}

fn count(rest: &mut &[u8]) -> Option<usize> {
    int(rest)?.try_into().ok()
}

/// A length and that many bytes, or a negative length for NULL.
fn sized<'a>(rest: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(int(rest)?) {
        Ok(length) => rest.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}

/// The leading ones of the first byte count the bytes that follow it.
fn vint(rest: &mut &[u8]) -> Option<u64> {
    let first = *rest.split_off_first()?;
    let more = first.leading_ones();
    let high = u64::from(first) & (0xff >> more);
    Some(rest.split_off(..more as usize)?.iter().fold(high, |number, byte| number << 8 | u64::from(*byte)))
}

fn duration(mut value: &[u8]) -> Option<IntervalMonthDayNano> {
    let mut signed =
        || vint(&mut value).map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
    Some(IntervalMonthDayNano::new(signed()?.try_into().ok()?, signed()?.try_into().ok()?, signed()?))
}

fn days(value: &[u8]) -> Option<i32> {
    Some(u32::from_be_bytes(whole(value)?).wrapping_sub(EPOCH_DAY).cast_signed())
}

/// Two's complement of any length.
fn varint(value: &[u8]) -> Option<i256> {
    let sign = if *value.first()? >= 0x80 { 0xff } else { 0 };
    let (excess, value) = value.split_at(value.len().saturating_sub(32));
    let mut bytes = [sign; 32];
    bytes[32 - value.len()..].copy_from_slice(value);
    let keeps_sign = (bytes[0] >= 0x80) == (sign != 0);
    (keeps_sign && excess.iter().all(|byte| *byte == sign)).then(|| i256::from_be_bytes(bytes))
}

/// Each value has its own scale, and then its digits as a varint.
fn decimal(mut value: &[u8], scale: i8) -> Option<i256> {
    let shift = i64::from(scale) - i64::from(int(&mut value)?);
    let digits = varint(value)?;
    if digits == i256::ZERO {
        return Some(digits);
    }
    let factor = i256::from_i128(10).checked_pow(shift.unsigned_abs().try_into().ok()?)?;
    match shift {
        0.. => digits.checked_mul(factor),
        _ => (digits.checked_rem(factor)? == i256::ZERO).then(|| digits.wrapping_div(factor)),
    }
}

/// A value as CQL would write it. A date or a timestamp beyond the calendar is its count of days or milliseconds.
fn text(native: &NativeType, mut value: &[u8]) -> Option<String> {
    let digits = |value: &[u8]| {
        (value.len() <= LONGEST_NUMBER).then(|| BigInt::from_signed_bytes_be(value).to_string())
    };
    Some(match native {
        NativeType::Inet => {
            whole::<4>(value).map(IpAddr::from).or_else(|| whole::<16>(value).map(IpAddr::from))?.to_string()
        }
        NativeType::Boolean => (whole::<1>(value)? != [0]).to_string(),
        NativeType::Float => f32::from_be_bytes(whole(value)?).to_string(),
        NativeType::Double => f64::from_be_bytes(whole(value)?).to_string(),
        NativeType::Blob => value.iter().fold("0x".into(), |text, byte| text + &format!("{byte:02x}")),
        NativeType::Decimal => {
            let scale = int(&mut value)?;
            with_point(&digits(value)?, scale)
        }
        NativeType::Date => {
            let days = days(value)?;
            let date = arrow::datatypes::Date32Type::to_naive_date_opt(days);
            date.map_or_else(|| days.to_string(), |date| date.to_string())
        }
        NativeType::Time => {
            arrow::temporal_conversions::time64ns_to_time(i64::from_be_bytes(whole(value)?))?.to_string()
        }
        NativeType::Timestamp => {
            let millis = i64::from_be_bytes(whole(value)?);
            let time = chrono::DateTime::from_timestamp_millis(millis);
            time.map_or_else(
                || millis.to_string(),
                |time| time.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true),
            )
        }
        NativeType::Duration => {
            let IntervalMonthDayNano { months, days, nanoseconds } = duration(value)?;
            let sign = if months < 0 || days < 0 || nanoseconds < 0 { "-" } else { "" };
            format!(
                "{sign}{}mo{}d{}ns",
                months.unsigned_abs(),
                days.unsigned_abs(),
                nanoseconds.unsigned_abs()
            )
        }
        _ => digits(value)?,
    })
}

/// With an exponent where a point would need many zeros.
fn with_point(digits: &str, scale: i32) -> String {
    let (sign, digits) = digits.split_at(usize::from(digits.starts_with('-')));
    match usize::try_from(scale) {
        Ok(0) => format!("{sign}{digits}"),
        Ok(scale) if scale <= digits.len() + 32 => {
            let padded = "0".repeat((scale + 1).saturating_sub(digits.len())) + digits;
            let (units, fraction) = padded.split_at(padded.len() - scale);
            format!("{sign}{units}.{fraction}")
        }
        _ => format!("{sign}{digits}E{:+}", -i64::from(scale)),
    }
}
