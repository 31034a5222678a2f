//! How people write numbers, dates, booleans and NULL. Each spelling turns a value into the plain one, or refuses it.

mod dates;
mod numbers;

use serde::{Deserialize, Serialize};

pub use self::dates::DateOrder;
use crate::guess::{self, Guess};

/// These mean NULL only in a column that is not text. The catalog keeps their places, so add others at the end.
const NULLS: [&str; 12] = ["na", "n/a", "#n/a", "null", "\\n", "none", "nan", "nil", "-", "--", "–", "—"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// As in JSON and ISO 8601.
    #[default]
    Plain,
    /// With this decimal mark, and perhaps others between thousands.
    Point,
    Comma,
    Words,
    /// Any of them also takes a date that begins with its year or names its month.
    Date(DateOrder),
    /// Years may have two digits.
    ShortDate(DateOrder),
    /// The files of a table differ, and each must tell for itself.
    Mixed,
}

/// How a column is written. The catalog keeps it in a variable's `reading`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notation {
    pub spelling: Spelling,
    /// Which of [`NULLS`] a harvest has seen. Another fails the query, as any value does that is not of the type.
    pub nulls: u16,
}

/// What a cell looks like in any spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Empty,
    Number,
    Year,
    Date,
    Flag,
    Text,
}

pub fn null_marker(text: &[u8]) -> Option<u16> {
    if text.len() > 4 || text.last().is_none_or(u8::is_ascii_digit) {
        return None;
    }
    NULLS.iter().position(|own| own.as_bytes().eq_ignore_ascii_case(text)).map(|at| 1 << at)
}

impl Notation {
    pub fn is_null(self, text: &[u8]) -> bool {
        self.nulls != 0 && null_marker(text).is_some_and(|own| own & self.nulls != 0)
    }
}

fn word(text: &[u8]) -> Option<&'static [u8]> {
    let is = |words: [&str; 4]| words.iter().any(|own| own.as_bytes().eq_ignore_ascii_case(text));
    is(["true", "yes", "y", "t"])
        .then_some(&b"true"[..])
        .or(is(["false", "no", "n", "f"]).then_some(b"false"))
}

impl Spelling {
    pub fn plain<'a>(self, text: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        buffer.clear();
        match self {
            Self::Plain => return Some(text),
            Self::Words => return word(text),
            Self::Point => numbers::write(text, b'.', buffer)?,
            Self::Comma => numbers::write(text, b',', buffer)?,
            Self::Date(order) => dates::write(text, order, false, buffer)?,
            Self::ShortDate(order) => dates::write(text, order, true, buffer)?,
            Self::Mixed => return None,
        }
        Some(buffer)
    }

    /// One that reads all that either does, or else `Mixed`.
    pub fn merged(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Plain, Self::Point) | (Self::Point, Self::Plain) => Self::Point,
            (Self::Date(DateOrder::Ymd), any @ Self::Date(_))
            | (any @ Self::Date(_), Self::Date(DateOrder::Ymd)) => any,
            _ => Self::Mixed,
        }
    }
}

impl Class {
    pub fn of(cell: &[u8]) -> Self {
        let mut buffer = Vec::new();
        let mut reads = |spelling: Spelling| {
            spelling.plain(cell, &mut buffer).is_some_and(|plain| Guess::of(plain) != Guess::Text)
        };
        match cell {
            _ if cell.is_empty() || null_marker(cell).is_some() => Self::Empty,
            [b'1', b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0', b'0'..=b'9', b'0'..=b'9'] => Self::Year,
            _ if cell.len() > 1 && word(cell).is_some() => Self::Flag,
            [_, digits @ ..]
                if guess::is_padded(cell) && !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) =>
            {
                Self::Number
            }
            _ if reads(Spelling::Point) || reads(Spelling::Comma) => Self::Number,
            _ if DateOrder::ALL.into_iter().any(|order| reads(Spelling::ShortDate(order))) => Self::Date,
            _ => Self::Text,
        }
    }
}
