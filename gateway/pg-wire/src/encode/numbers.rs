//! Integers, floats and decimals.

use std::io::Write;

use arrow::array::ArrayRef;
use arrow::datatypes::{
    DataType, Decimal128Type, Decimal256Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    UInt32Type, UInt64Type,
};
use postgres_types::Type;
use vlake_metamodel::OPEN_DECIMAL;

use super::{Writer, Written, cast, primitive};

pub fn integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

pub fn writer(array: &ArrayRef, r#type: &Type, is_binary: bool) -> Written<Writer> {
    match (r#type, is_binary) {
        (&Type::INT2, true) => {
            primitive::<Int16Type>(array, |number, out| out.extend_from_slice(&number.to_be_bytes()))
        }
        (&Type::INT4, true) => {
            primitive::<Int32Type>(array, |number, out| out.extend_from_slice(&number.to_be_bytes()))
        }
        (&Type::INT8, true) => {
            primitive::<Int64Type>(array, |number, out| out.extend_from_slice(&number.to_be_bytes()))
        }
        (&Type::OID, true) => {
            primitive::<UInt32Type>(array, |number, out| out.extend_from_slice(&number.to_be_bytes()))
        }
        (&Type::FLOAT4, true) => {
            primitive::<Float32Type>(array, |number, out| out.extend_from_slice(&number.to_be_bytes()))
        }
        (&Type::FLOAT8, true) => {
            primitive::<Float64Type>(array, |number, out| out.extend_from_slice(&number.to_be_bytes()))
        }
        (&Type::FLOAT4, false) => primitive::<Float32Type>(array, |number, out| float(number, 6, out)),
        (&Type::FLOAT8, false) => primitive::<Float64Type>(array, |number, out| float(number, 15, out)),
        (&Type::NUMERIC, _) => decimals(array, is_binary),
        (&Type::INT4, false) => primitive::<Int32Type>(array, integer),
        _ => primitive::<Int64Type>(array, integer),
    }
}

/// The fewest digits that read back as the same number, with an exponent unless that is from -4 to below `large`.
fn float(number: impl ryu::Float + Into<f64>, large: i32, out: &mut Vec<u8>) {
    let mut buffer = ryu::Buffer::new();
    if number.into().is_sign_negative() && !number.into().is_nan() {
        out.push(b'-');
    }
    let text = match buffer.format(number).trim_start_matches('-') {
        "inf" => return out.extend(b"Infinity"),
        own @ ("NaN" | "0.0") => return out.extend(own.trim_end_matches(".0").bytes()),
        own => own,
    };
    let (mantissa, shift) =
        text.split_once('e').map_or((text, 0), |(own, shift)| (own, shift.parse().unwrap_or(0)));
    let zeros = mantissa.bytes().take_while(|byte| b"0.".contains(byte)).filter(|byte| *byte == b'0').count();
    let exponent = mantissa.find('.').unwrap_or(mantissa.len()) as i32 - 1 - zeros as i32 + shift;
    let mut digits = mantissa.trim_matches(['0', '.']).bytes().filter(|byte| *byte != b'.').peekable();
    let is_plain = (-4..large).contains(&exponent);
    let first = if is_plain { exponent } else { 0 };
    // Each place from the highest, for as long as there are digits or the point is not reached.
    for place in (i32::MIN..=first.max(0)).rev() {
        if place < 0 && digits.peek().is_none() {
            break;
        }
        out.extend((place == -1).then_some(b'.'));
        out.push(digits.next_if(|_| place <= first).unwrap_or(b'0'));
    }
    if !is_plain {
        let _ = write!(out, "e{exponent:+03}");
    }
}

fn decimals(array: &ArrayRef, is_binary: bool) -> Written<Writer> {
    let write = if is_binary { decimal_binary } else { decimal_text };
    match *array.data_type() {
        DataType::Decimal128(_, scale @ 0..) => primitive::<Decimal128Type>(array, move |number, out| {
            let mut buffer = itoa::Buffer::new();
            let digits = match i64::try_from(number) {
                Ok(small) => buffer.format(small),
                Err(_) => buffer.format(number),
            };
            write(digits.as_bytes(), scale as usize, out);
        }),
        DataType::Decimal256(_, scale @ 0..) => {
            let is_open = *array.data_type() == OPEN_DECIMAL;
            primitive::<Decimal256Type>(array, move |number, out| {
                let (digits, scale) = (number.to_string(), scale as usize);
                let zeros =
                    if is_open { (digits.len() - digits.trim_end_matches('0').len()).min(scale) } else { 0 };
                match digits.as_str() {
                    "0" if is_open => write(b"0", 0, out),
                    _ => write(&digits.as_bytes()[..digits.len() - zeros], scale - zeros, out),
                }
            })
        }
        DataType::Decimal32(digits, scale @ 0..) | DataType::Decimal64(digits, scale @ 0..) => {
            decimals(&cast(array, &DataType::Decimal128(digits, scale))?, is_binary)
        }
        DataType::UInt64 => primitive::<UInt64Type>(array, move |number, out| {
            write(itoa::Buffer::new().format(number).as_bytes(), 0, out)
        }),
        _ => decimals(&cast(array, &DataType::Decimal256(76, 0))?, is_binary),
    }
}

/// `digits` are those of the number times ten to the `scale`, with its sign.
fn decimal_text(digits: &[u8], scale: usize, out: &mut Vec<u8>) {
    let (sign, digits) = digits.split_at(usize::from(digits[0] == b'-'));
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend_from_slice(sign);
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

/// In groups of four digits that meet at the point, without the zero groups at either end.
fn decimal_binary(digits: &[u8], scale: usize, out: &mut Vec<u8>) {
    let (sign, digits) = digits.split_at(usize::from(digits[0] == b'-'));
    let padded = scale.next_multiple_of(4);
    // The last group comes first.
    let mut groups = [0_u16; 21];
    for (place, digit) in (padded - scale..).zip(digits.iter().rev()) {
        groups[place / 4] += u16::from(digit - b'0') * [1, 10, 100, 1000][place % 4];
    }
    let end = groups.iter().rposition(|group| *group != 0).map_or(0, |at| at + 1);
    let groups = &groups[groups.iter().position(|group| *group != 0).unwrap_or(0)..end];
    let weight = if end == 0 { 0 } else { (end as i16 - 1 - (padded / 4) as i16).cast_unsigned() };
    let header = [groups.len() as u16, weight, if sign.is_empty() { 0 } else { 0x4000 }, scale as u16];
    header.iter().chain(groups.iter().rev()).for_each(|word| out.extend_from_slice(&word.to_be_bytes()));
}
