//! The ranges of row keys that a filter allows. Keys are in the order of their bytes.

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use vlake_connector::{Comparison, Predicate, Select, Value};
use vlake_metamodel::{Entity, Variable};

use crate::mapping::Place;

/// From a key, and up to but without another. With no end it runs to the table's.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

/// The least key above this one.
pub fn after(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}

impl Range {
    fn point(key: Vec<u8>) -> Self {
        Self { end: Some(after(&key)), start: key }
    }

    pub fn is_point(&self) -> bool {
        self.end.as_deref().and_then(|end| end.strip_prefix(&self.start[..])) == Some(&[0])
    }

    fn ends_by(&self, key: &[u8]) -> bool {
        self.end.as_deref().is_some_and(|end| end <= key)
    }
}

/// In order, and with none that touch.
fn merged(mut ranges: Vec<Range>) -> Vec<Range> {
    ranges.retain(|own| !own.ends_by(&own.start));
    ranges.sort_by(|a, b| a.start.cmp(&b.start));
    ranges.dedup_by(|next, kept| {
        let touches = kept.end.as_ref().is_none_or(|end| *end >= next.start);
        if touches {
            kept.end = kept.end.take().zip(next.end.take()).map(|(a, b)| a.max(b));
        }
        touches
    });
    ranges
}

/// Both lists are in order, and so is the outcome.
pub fn common(mut left: &[Range], mut right: &[Range]) -> Vec<Range> {
    let mut both = Vec::new();
    while let ([a, ..], [b, ..]) = (left, right) {
        let a_ends_first = a.end.is_some() && b.end.as_ref().is_none_or(|end| a.ends_by(end));
        let (first, start) = (if a_ends_first { a } else { b }, (&a.start).max(&b.start));
        both.extend((!first.ends_by(start)).then(|| Range { start: start.clone(), end: first.end.clone() }));
        if a_ends_first { left = &left[1..] } else { right = &right[1..] }
    }
    both
}

/// A value as a key, and whether keys of its kind are in the order of their values, but for a sign.
fn encoded(key: &Variable, value: &Value) -> Option<(Vec<u8>, bool)> {
    match (value, &key.data_type) {
        (Value::Text(text), DataType::Utf8) if key.native_type == "text" => Some((text.clone().into(), true)),
        (Value::Bytes(bytes), _) => Some((bytes.clone(), true)),
        (Value::Number(digits), own) if own.is_integer() => {
            let number = digits.parse::<i64>().ok()?;
            match Place::of(key).is_binary {
                true => Some((number.to_be_bytes()[8 - own.primitive_width()?..].into(), true)),
                false => Some((number.to_string().into(), false)),
            }
        }
        _ => None,
    }
}

fn compared(key: &Variable, comparison: Comparison, value: &Value) -> Option<Vec<Range>> {
    let (bytes, is_ordered) = encoded(key, value)?;
    let (bound, is_below) = match comparison {
        Comparison::Eq => return Some(vec![Range::point(bytes)]),
        _ if !is_ordered => return None,
        Comparison::Lt => (bytes, true),
        Comparison::LtEq => (after(&bytes), true),
        Comparison::Gt => (after(&bytes), false),
        Comparison::GtEq => (bytes, false),
        Comparison::NotEq => return None,
    };
    let range = |start: &[u8], end: Option<&[u8]>| Range { start: start.into(), end: end.map(Into::into) };
    // Negative numbers come after all the others.
    const NEGATIVE: &[u8] = &[0x80];
    Some(merged(match (key.data_type.is_integer().then(|| &bound[..] >= NEGATIVE), is_below) {
        (None, true) => vec![range(&[], Some(&bound))],
        (None, false) => vec![range(&bound, None)],
        (Some(true), true) => vec![range(NEGATIVE, Some(&bound))],
        (Some(true), false) => vec![range(&[], Some(NEGATIVE)), range(&bound, None)],
        (Some(false), true) => vec![range(&[], Some(&bound)), range(NEGATIVE, None)],
        (Some(false), false) => vec![range(&bound, Some(NEGATIVE))],
    }))
}

/// They hold at least the rows that pass. `None` if the predicate says nothing of keys.
pub fn of(entity: &Entity, predicate: &Predicate) -> Option<Vec<Range>> {
    let key = |column: &str| entity.variable(column).filter(|own| Place::of(own).cell.is_none());
    match predicate {
        Predicate::Compare { column, comparison, value } => compared(key(column)?, *comparison, value),
        Predicate::In { column, values } => {
            let point = |value| Some(Range::point(encoded(key(column)?, value)?.0));
            values.iter().map(point).collect::<Option<_>>().map(merged)
        }
        Predicate::Like { column, pattern } => {
            let prefix = pattern.split(['%', '_']).next().filter(|own| !own.is_empty())?;
            let (start, _) = encoded(key(column)?, &Value::Text(prefix.into()))?;
            // No byte of UTF-8 is this high.
            Some(vec![Range { end: Some([&start[..], &[0xff]].concat()), start }])
        }
        Predicate::And(left, right) => match (of(entity, left), of(entity, right)) {
            (Some(left), Some(right)) => Some(common(&left, &right)),
            (left, right) => left.or(right),
        },
        Predicate::Or(left, right) => Some(merged([of(entity, left)?, of(entity, right)?].concat())),
        _ => None,
    }
}

pub fn of_select(select: &Select<'_>) -> Vec<Range> {
    let each = select.conditions.iter().filter_map(|own| of(select.entity, &own.predicate));
    each.fold(vec![Range::default()], |all, own| common(&all, &own))
}
