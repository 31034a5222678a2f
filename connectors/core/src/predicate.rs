//! The tests on a row that a source may be asked to make.

use std::fmt;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use serde::{Deserialize, Serialize};

use crate::Origin;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub predicate: Predicate,
    pub origin: Origin,
}

/// A test on a row that cannot fail. It follows SQL's three-valued logic, and compares text by bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Predicate {
    Compare {
        column: String,
        comparison: Comparison,
        value: Value,
    },
    /// Two columns of one row, whose types are the same or both exact numbers.
    Columns {
        left: String,
        comparison: Comparison,
        right: String,
    },
    /// The list is never empty. A list of keys has each value once.
    In {
        column: String,
        values: Vec<Value>,
    },
    /// A case-sensitive pattern of `%` and `_`, with no backslash in it.
    Like {
        column: String,
        pattern: String,
    },
    IsNull {
        column: String,
    },
    /// On text that holds JSON.
    Json {
        column: String,
        test: JsonTest,
    },
    Not(Box<Predicate>),
    And(Box<Predicate>, Box<Predicate>),
    Or(Box<Predicate>, Box<Predicate>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JsonTest {
    /// What `->>` gives at the end of a path of objects' keys is one of these texts. Neither list is empty.
    Text { path: Vec<String>, among: Vec<String> },
    /// `@>` with a well-formed document, which has no `\u` escape and no exponent.
    Contains(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
}

/// A constant. It is never NULL, and the type of the column that it is compared with can hold it exactly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Boolean(bool),
    /// An integer or a decimal: an optional minus, digits, and an optional fraction.
    Number(String),
    /// Finite and not zero, since engines disagree on NaN and on the sign of zero.
    Float(f64),
    Text(String),
    /// In the years 1 to 9999.
    Date(NaiveDate),
    /// In the years 1 to 9999, in whole microseconds, and in UTC where the column has a time zone.
    Timestamp(NaiveDateTime),
    Time(NaiveTime),
    Bytes(Vec<u8>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(f),
            Self::Number(text) | Self::Text(text) => text.fmt(f),
            Self::Float(value) => write!(f, "{value:e}"),
            Self::Date(value) => value.fmt(f),
            Self::Timestamp(value) => value.fmt(f),
            Self::Time(value) => value.fmt(f),
            Self::Bytes(bytes) => bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}")),
        }
    }
}

impl Predicate {
    /// How many values the column can have in a row that passes, if the predicate lists them.
    pub fn values_of(&self, wanted: &str) -> Option<usize> {
        match self {
            Self::Compare { column, comparison: Comparison::Eq, .. } if column == wanted => Some(1),
            Self::In { column, values } if column == wanted => Some(values.len()),
            Self::And(left, right) => left.values_of(wanted).into_iter().chain(right.values_of(wanted)).min(),
            Self::Or(left, right) => Some(left.values_of(wanted)? + right.values_of(wanted)?),
            _ => None,
        }
    }

    /// Calls `visit` with each column that the predicate reads.
    pub fn for_each_column<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Self::Compare { column, .. }
            | Self::In { column, .. }
            | Self::Like { column, .. }
            | Self::Json { column, .. }
            | Self::IsNull { column } => {
                visit(column);
            }
            Self::Columns { left, right, .. } => {
                visit(left);
                visit(right);
            }
            Self::Not(inner) => inner.for_each_column(visit),
            Self::And(left, right) | Self::Or(left, right) => {
                left.for_each_column(visit);
                right.for_each_column(visit);
            }
        }
    }
}
