//! Parameters in either format, as the values that the engine takes.

use bytes::Buf;
use chrono::{NaiveDate, NaiveTime, TimeDelta};
use postgres_types::{Kind, Type};
use serde_json::Value;
use vlake_connector::literals::{array_items, truth, without_offset};
use vlake_pg_catalog::type_title;

use crate::encode::EPOCH_DAYS;
use crate::failure::{Failure, Result};

pub fn decode(bytes: Option<&[u8]>, r#type: &Type, is_binary: bool, number: usize) -> Result<Value> {
    let Some(bytes) = bytes else { return Ok(Value::Null) };
    let value = if is_binary {
        binary(bytes, r#type)
    } else {
        str::from_utf8(bytes).ok().and_then(|own| text(own, r#type))
    };
    let (state, format) = if is_binary { ("22P03", "binary") } else { ("22P02", "text") };
    value.ok_or_else(|| {
        Failure::new(
            state,
            format!("the parameter ${number} is not the {format} of a {}", type_title(r#type, -1)),
        )
    })
}

fn text(written: &str, r#type: &Type) -> Option<Value> {
    if let Kind::Array(item) = r#type.kind() {
        return array_items(written)?
            .iter()
            .map(|own| own.as_ref().map_or(Some(Value::Null), |own| text(own, item)))
            .collect();
    }
    let bare = written.trim();
    Some(match *r#type {
        Type::BOOL => truth(bare)?.into(),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => bare.parse::<i64>().ok()?.into(),
        Type::FLOAT4 | Type::FLOAT8 => float(bare.parse().ok()?),
        Type::NUMERIC => bare.into(),
        Type::BYTEA => match written.strip_prefix("\\x") {
            Some(digits) => hex::encode(hex::decode(digits).ok()?).into(),
            None => (!written.contains('\\')).then(|| hex::encode(written))?.into(),
        },
        Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ if bare.to_uppercase().contains("BC") => {
            return None;
        }
        Type::DATE => bare.split([' ', 'T']).next()?.into(),
        // Drivers add an offset, which these two pass over.
        Type::TIME => bare.split(['+', '-', 'Z']).next()?.trim_end().into(),
        Type::TIMESTAMP => without_offset(bare).into(),
        Type::INTERVAL => Vec::from_iter(bare.split_whitespace().map(spelled_out)).join(" ").into(),
        _ => written.into(),
    })
}

/// The engine reads an interval only with units, and not as `1:30:00`.
fn spelled_out(word: &str) -> String {
    let Some((hours, rest)) = word.split_once(':') else {
        return word.trim_end_matches(',').trim_start_matches('+').into();
    };
    let (sign, (minutes, seconds)) =
        (if hours.starts_with('-') { "-" } else { "" }, rest.split_once(':').unwrap_or((rest, "0")));
    format!("{} hours {sign}{minutes} minutes {sign}{seconds} seconds", hours.trim_start_matches('+'))
}

fn float(number: f64) -> Value {
    if number.is_finite() { number.into() } else { number.to_string().into() }
}

fn binary(mut bytes: &[u8], r#type: &Type) -> Option<Value> {
    let epoch = NaiveDate::from_epoch_days(EPOCH_DAYS)?;
    let micros = |bytes: &mut &[u8]| bytes.try_get_i64().ok().map(TimeDelta::microseconds);
    let value = match (r#type.kind(), r#type) {
        (Kind::Array(item), _) => array(&mut bytes, item)?,
        (_, &Type::BOOL) => (bytes.try_get_u8().ok()? != 0).into(),
        (_, &Type::INT2) => bytes.try_get_i16().ok()?.into(),
        (_, &Type::INT4) => bytes.try_get_i32().ok()?.into(),
        (_, &Type::INT8) => bytes.try_get_i64().ok()?.into(),
        (_, &Type::OID) => bytes.try_get_u32().ok()?.into(),
        (_, &Type::FLOAT4) => float(bytes.try_get_f32().ok()?.into()),
        (_, &Type::FLOAT8) => float(bytes.try_get_f64().ok()?),
        (_, &Type::NUMERIC) => numeric(&mut bytes)?.into(),
        (_, &Type::DATE) => {
            epoch.checked_add_signed(TimeDelta::days(bytes.try_get_i32().ok()?.into()))?.to_string().into()
        }
        (_, &Type::TIME) => {
            (NaiveTime::MIN + micros(&mut bytes).filter(|time| time.num_days() == 0)?).to_string().into()
        }
        (_, &Type::TIMESTAMP | &Type::TIMESTAMPTZ) => {
            let time = epoch.and_time(NaiveTime::MIN).checked_add_signed(micros(&mut bytes)?)?;
            format!("{time:?}{}", if *r#type == Type::TIMESTAMP { "" } else { "Z" }).into()
        }
        (_, &Type::INTERVAL) => {
            let (micros, days, months) =
                (bytes.try_get_i64().ok()?, bytes.try_get_i32().ok()?, bytes.try_get_i32().ok()?);
            format!("{months} months {days} days {micros} microseconds").into()
        }
        (_, &Type::BYTEA) => return Some(hex::encode(bytes).into()),
        (_, &Type::UUID) => return Some(uuid::Uuid::from_slice(bytes).ok()?.to_string().into()),
        (_, &Type::JSONB) => return binary(bytes.strip_prefix(&[1])?, &Type::TEXT),
        (_, &Type::TEXT | &Type::VARCHAR | &Type::BPCHAR | &Type::NAME | &Type::CHAR | &Type::JSON) => {
            return str::from_utf8(bytes).ok().map(Into::into);
        }
        _ => return None,
    };
    bytes.is_empty().then_some(value)
}

fn array(bytes: &mut &[u8], item: &Type) -> Option<Value> {
    let mut word = || bytes.try_get_i32().ok();
    let count = match [word()?, word()?, word()?] {
        [0, ..] => 0,
        [1, ..] => [word()?, word()?][0],
        _ => return None,
    };
    let item = |_| match usize::try_from(bytes.try_get_i32().ok()?) {
        Ok(length) => binary(bytes.split_off(..length)?, item),
        Err(_) => Some(Value::Null),
    };
    (0..count).map(item).collect()
}

fn numeric(bytes: &mut &[u8]) -> Option<String> {
    let mut word = || bytes.try_get_i16().ok();
    let [count, weight @ -20..=20, sign @ (0 | 0x4000), scale @ 0..=76] =
        [word()?, word()?, word()?, word()?]
    else {
        return None;
    };
    let groups =
        (0..count).map(|_| word().filter(|group| (0..10_000).contains(group))).collect::<Option<Vec<_>>>()?;
    let group = |power: i16| {
        format!("{:04}", usize::try_from(weight - power).ok().and_then(|at| groups.get(at)).unwrap_or(&0))
    };
    let (whole, fraction): (String, String) =
        ((0..=weight).rev().map(group).collect(), (-19..0).rev().map(group).collect());
    let (sign, point) = (if sign == 0 { "" } else { "-" }, if scale > 0 { "." } else { "" });
    Some(format!("{sign}{:0>1}{point}{}", whole.trim_start_matches('0'), &fraction[..scale as usize]))
}
