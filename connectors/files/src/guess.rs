//! A column's type from a sample of its values. Whatever a type would change, such as leading zeros, stays text.

use arrow::datatypes::DataType;
use vlake_connector::parse;
use vlake_metamodel::{OPEN_DECIMAL, decimal_type, integer_widens, timestamp_type, timestamptz_type};

/// Longer whole numbers are identifiers.
const INTEGER_DIGITS: u32 = 18;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Guess {
    /// Only NULL has been seen.
    #[default]
    Nothing,
    Boolean,
    Number(Digits),
    Date,
    Timestamp {
        zoned: bool,
    },
    Text,
    /// The type that a file declares.
    Declared(DataType),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Digits {
    whole: u32,
    least_scale: u32,
    scale: u32,
    /// The most significant digits in one value.
    significant: u32,
    exponent: bool,
}

impl Guess {
    pub fn of(text: &[u8]) -> Self {
        if text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false") {
            return Self::Boolean;
        }
        digits(text).map_or_else(|| Self::of_string(text), Self::Number)
    }

    /// For text that is known not to be a number.
    pub fn of_string(text: &[u8]) -> Self {
        match parse::timestamp(text) {
            Some(_) if text.len() == 10 => Self::Date,
            Some((_, zoned)) => Self::Timestamp { zoned },
            None => Self::Text,
        }
    }

    /// The narrowest guess that holds both, unless they are declared types that differ.
    pub fn merged(&self, other: &Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::Nothing, any) | (any, Self::Nothing) => any.clone(),
            (Self::Declared(a), Self::Declared(b)) => {
                return [(a, b), (b, a)]
                    .iter()
                    .find(|(from, to)| widens(from, to))
                    .map(|(_, to)| Self::Declared((*to).clone()));
            }
            (Self::Number(a), Self::Number(b)) => Self::Number(Digits {
                whole: a.whole.max(b.whole),
                least_scale: a.least_scale.min(b.least_scale),
                scale: a.scale.max(b.scale),
                significant: a.significant.max(b.significant),
                exponent: a.exponent || b.exponent,
            }),
            (Self::Date, local @ Self::Timestamp { zoned: false })
            | (local @ Self::Timestamp { zoned: false }, Self::Date) => local.clone(),
            (a, b) if a == b => a.clone(),
            _ => Self::Text,
        })
    }

    pub fn has_fraction(&self) -> bool {
        matches!(self, Self::Number(digits) if digits.scale > 0)
    }

    pub fn widen(&mut self, other: &Self) {
        *self = self.merged(other).unwrap_or(Self::Text);
    }

    /// `complete` says that no value is still to come.
    pub fn data_type(&self, complete: bool) -> DataType {
        match self {
            Self::Nothing | Self::Text => DataType::Utf8,
            Self::Boolean => DataType::Boolean,
            Self::Date => DataType::Date32,
            Self::Timestamp { zoned: false } => timestamp_type(),
            Self::Timestamp { zoned: true } => timestamptz_type(),
            Self::Declared(data_type) => data_type.clone(),
            Self::Number(digits) => digits.data_type(complete).unwrap_or(DataType::Utf8),
        }
    }
}

impl Digits {
    fn data_type(self, complete: bool) -> Option<DataType> {
        let varied = self.least_scale != self.scale;
        // A program that prints doubles writes up to 17 digits, with the point anywhere.
        if self.exponent || (varied && self.scale > 9 && self.significant <= 17) {
            return (self.significant <= 17 && (self.whole <= 15 || self.least_scale > 0))
                .then_some(DataType::Float64);
        }
        match self.scale {
            0 => (self.whole <= INTEGER_DIGITS).then_some(DataType::Int64),
            ..=24 if varied && !complete && self.whole <= 52 => Some(OPEN_DECIMAL),
            scale => decimal_type((self.whole + scale + 4).max(18), scale),
        }
    }
}

/// The shape of a number as JSON would allow it, or one with nothing before its point.
fn digits(text: &[u8]) -> Option<Digits> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let mantissa = unsigned.split(|byte| matches!(byte, b'e' | b'E')).next()?;
    let exponent = &unsigned[mantissa.len()..];
    let (whole, fraction) = match mantissa.iter().position(|&byte| byte == b'.') {
        Some(point) if point + 1 < mantissa.len() => (&mantissa[..point], &mantissa[point + 1..]),
        _ => (mantissa, &[][..]),
    };
    let all = || whole.iter().chain(fraction);
    // Without a point or a sign, 12e34 is more likely a code.
    let plausible = exponent.is_empty()
        || ((!fraction.is_empty() || !exponent.get(1)?.is_ascii_digit()) && parse::float(text).is_some());
    (!mantissa.is_empty() && all().all(u8::is_ascii_digit) && !is_padded(text) && plausible).then(|| Digits {
        whole: whole.len() as u32,
        least_scale: fraction.len() as u32,
        scale: fraction.len() as u32,
        significant: all().skip_while(|&&digit| digit == b'0').count() as u32,
        exponent: !exponent.is_empty(),
    })
}

/// Whether reading this as a number would drop a leading zero or a plus.
pub fn is_padded(text: &[u8]) -> bool {
    matches!(text, [b'+', ..] | [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..])
}

/// Whether every value of one type is the same value in the other.
pub fn widens(from: &DataType, to: &DataType) -> bool {
    use DataType as T;
    match (from, to) {
        _ if from == to => true,
        (T::Null, _) | (T::Float32, T::Float64) => true,
        (T::List(from), T::List(to)) => widens(from.data_type(), to.data_type()),
        (T::Timestamp(from, a), T::Timestamp(to, b)) => from <= to && a.is_some() == b.is_some(),
        (T::Decimal128(p, s), T::Decimal128(q, t)) => {
            s <= t && i16::from(*p) - i16::from(*s) <= i16::from(*q) - i16::from(*t)
        }
        _ => integer_widens(from, to),
    }
}
