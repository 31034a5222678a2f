//! Skipping partitions and row groups by the least and greatest values of their columns.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use vlake_connector::batch::ColumnBuilder;
use vlake_connector::{Comparison, Predicate, Select, Value};
use vlake_metamodel::Entity;

use crate::format::{Format, Log};
use crate::layout::PARTITION;

/// A column's least and greatest value, each an array of one, where they are known.
pub type Bounds<'a> = dyn Fn(&str) -> Option<(ArrayRef, ArrayRef)> + 'a;

pub fn may_help(entity: &Entity, predicate: &Predicate) -> bool {
    let is_parquet = entity.place.as_ref().is_some_and(|place| {
        [Format::Parquet.media_type(), Log::Delta.media_type()].contains(&place.media_type.as_str())
    });
    match predicate {
        Predicate::Compare { column, .. } | Predicate::In { column, .. } => {
            is_parquet || entity.variable(column).is_some_and(|variable| variable.reading == PARTITION)
        }
        Predicate::And(left, right) => may_help(entity, left) || may_help(entity, right),
        Predicate::Or(left, right) => may_help(entity, left) && may_help(entity, right),
        _ => false,
    }
}

/// False only if no row within the bounds can meet the select's conditions.
pub fn may_match(select: &Select<'_>, bounds: &Bounds<'_>) -> bool {
    select.conditions.iter().all(|condition| may_hold(select.entity, &condition.predicate, bounds))
}

/// An array of one value that is written as text.
pub fn constant(data_type: &DataType, text: Option<&str>) -> Option<ArrayRef> {
    let mut builder = ColumnBuilder::new(data_type, 1, 0).ok()?;
    match text {
        Some(text) => builder.append_text(text.as_bytes())?,
        None => builder.append_null(),
    }
    builder.finish()
}

fn may_hold(entity: &Entity, predicate: &Predicate, bounds: &Bounds<'_>) -> bool {
    // Bounds leave NaN out, and those of a file whose type is not the table's may be in another order.
    let usable = |column: &str| {
        let data_type = &entity.variable(column)?.data_type;
        bounds(column).filter(|(least, _)| least.data_type() == data_type && !data_type.is_floating())
    };
    match predicate {
        Predicate::Compare { column, comparison, value } => {
            usable(column).and_then(|bounds| may_compare(&bounds, *comparison, value)).unwrap_or(true)
        }
        Predicate::In { column, values } => usable(column).is_none_or(|bounds| {
            values.iter().any(|value| may_compare(&bounds, Comparison::Eq, value).unwrap_or(true))
        }),
        Predicate::And(left, right) => may_hold(entity, left, bounds) && may_hold(entity, right, bounds),
        Predicate::Or(left, right) => may_hold(entity, left, bounds) || may_hold(entity, right, bounds),
        _ => true,
    }
}

fn may_compare(
    (least, greatest): &(ArrayRef, ArrayRef),
    comparison: Comparison,
    value: &Value,
) -> Option<bool> {
    if least.is_null(0) {
        return Some(false);
    }
    let value = match value {
        Value::Bytes(bytes) => Arc::new(BinaryArray::from_iter_values([bytes])),
        value => constant(least.data_type(), Some(&value.to_string()))?,
    };
    let order = |bound: &ArrayRef| {
        make_comparator(bound, &value, SortOptions::default()).ok().map(|compare| compare(0, 0))
    };
    let (least, greatest) = (order(least)?, order(greatest)?);
    Some(match comparison {
        Comparison::Eq => least.is_le() && greatest.is_ge(),
        Comparison::NotEq => (least, greatest) != (Ordering::Equal, Ordering::Equal),
        Comparison::Lt => least.is_lt(),
        Comparison::LtEq => least.is_le(),
        Comparison::Gt => greatest.is_gt(),
        Comparison::GtEq => greatest.is_ge(),
    })
}
