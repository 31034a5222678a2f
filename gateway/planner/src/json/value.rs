//! JSON text, opened one level at a time. Parts keep their own text, so no number loses a digit.

use std::collections::BTreeMap;

use datafusion::common::{DataFusionError, Result, exec_datafusion_err, exec_err};
use serde_json::value::RawValue;

/// Each level of a containment test reads its part of the text again.
const MOST_LEVELS: usize = 128;

pub enum Step<'a> {
    Key(&'a str),
    /// From the end if it is negative.
    Index(i64),
}

#[derive(Clone, Copy)]
pub struct Json<'a>(&'a RawValue);

enum Opened<'a> {
    /// Of a repeated key, the last counts.
    Object(BTreeMap<String, &'a RawValue>),
    Array(Vec<&'a RawValue>),
    Scalar(Scalar<'a>),
}

#[derive(PartialEq)]
enum Scalar<'a> {
    Text(String),
    /// Whether it is negative, its digits without zeros at either end, and the power of ten of the last.
    Number(bool, String, i128),
    Word(&'a str),
}

fn malformed(cause: serde_json::Error) -> DataFusionError {
    exec_datafusion_err!("a value is not JSON: {cause}")
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        serde_json::from_str(text).map(Self).map_err(malformed)
    }

    pub fn raw(self) -> &'a str {
        self.0.get()
    }

    fn open(self) -> Result<Opened<'a>> {
        let raw = self.raw();
        let opened = match raw.as_bytes().first() {
            Some(b'{') => serde_json::from_str(raw).map(Opened::Object),
            Some(b'[') => serde_json::from_str(raw).map(Opened::Array),
            Some(b'"') => serde_json::from_str(raw).map(|text| Opened::Scalar(Scalar::Text(text))),
            Some(b'-' | b'0'..=b'9') => Ok(Opened::Scalar(number(raw))),
            _ => Ok(Opened::Scalar(Scalar::Word(raw))),
        };
        opened.map_err(malformed)
    }

    pub fn get(self, step: &Step<'_>) -> Result<Option<Self>> {
        let part = match (self.open()?, step) {
            (Opened::Object(members), Step::Key(key)) => members.get(*key).copied(),
            (Opened::Array(items), Step::Index(at)) => {
                let at = if *at < 0 { items.len() as i64 + at } else { *at };
                usize::try_from(at).ok().and_then(|at| items.get(at).copied())
            }
            _ => None,
        };
        Ok(part.map(Self))
    }

    /// A string without its quotes, nothing for null, and anything else as it is written.
    pub fn text(self) -> Result<Option<String>> {
        match self.raw() {
            "null" => Ok(None),
            quoted if quoted.starts_with('"') => serde_json::from_str(quoted).map_err(malformed),
            other => Ok(Some(other.into())),
        }
    }

    pub fn elements(self) -> Result<impl Iterator<Item = Self>> {
        match self.open()? {
            Opened::Array(items) => Ok(items.into_iter().map(Self)),
            _ => exec_err!("a JSON value has no elements, since it is not an array"),
        }
    }

    /// As PostgreSQL's `@>`, by which an array at the top also contains each of its scalars.
    pub fn contains(self, other: Self) -> Result<bool> {
        self.holds(other, 0)
    }

    fn holds(self, other: Self, level: usize) -> Result<bool> {
        if level > MOST_LEVELS {
            return exec_err!("JSON is compared to the limit of {MOST_LEVELS} levels, and this has more");
        }
        let any = |items: &[&'a RawValue], wanted| -> Result<bool> {
            items.iter().try_fold(false, |found, item| Ok(found || Self(item).holds(wanted, level + 1)?))
        };
        match (self.open()?, other.open()?) {
            (Opened::Object(own), Opened::Object(wanted)) => {
                wanted.iter().try_fold(true, |all, (key, value)| {
                    Ok(all && any(own.get(key).copied().as_slice(), Self(value))?)
                })
            }
            (Opened::Array(own), Opened::Array(wanted)) => {
                wanted.iter().try_fold(true, |all, item| Ok(all && any(&own, Self(item))?))
            }
            (Opened::Array(own), Opened::Scalar(_)) if level == 0 => any(&own, other),
            (Opened::Scalar(own), Opened::Scalar(wanted)) => Ok(own == wanted),
            _ => Ok(false),
        }
    }
}

fn number(text: &str) -> Scalar<'_> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let Ok(exponent) = exponent.parse::<i64>() else { return Scalar::Word(text) };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let digits = all.trim_end_matches('0');
    let power = i128::from(exponent) - fraction.len() as i128 + (all.len() - digits.len()) as i128;
    match digits.trim_start_matches(['-', '0']) {
        "" => Scalar::Word("0"),
        digits => Scalar::Number(text.starts_with('-'), digits.into(), power),
    }
}
