//! Partitions' values, and skipping partitions and row groups by the least and greatest values of their columns.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryArray, RecordBatch, RecordBatchOptions, UInt32Array, make_comparator,
};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, SchemaRef};
use vlake_connector::batch::ColumnBuilder;
use vlake_connector::{Comparison, Error, MarkedText, Predicate, Result, Select, Value};
use vlake_metamodel::Entity;

/// A column's least and greatest value, each an array of one, where they are known.
pub type Bounds<'a> = dyn Fn(&str) -> Option<(ArrayRef, ArrayRef)> + 'a;

/// Whether a predicate could rule rows out by the bounds of the columns that have any.
pub fn may_help(predicate: &Predicate, has_bounds: &dyn Fn(&str) -> bool) -> bool {
    match predicate {
        Predicate::Compare { column, .. } | Predicate::In { column, .. } => has_bounds(column),
        Predicate::And(left, right) => may_help(left, has_bounds) || may_help(right, has_bounds),
        Predicate::Or(left, right) => may_help(left, has_bounds) && may_help(right, has_bounds),
        _ => false,
    }
}

pub fn describe(select: &Select<'_>, from: &str) -> MarkedText {
    let columns: Vec<_> = select.columns.iter().map(|variable| variable.name.as_str()).collect();
    let mut text = MarkedText::default();
    text.push(format!("read [{}] from {from}", columns.join(", ")));
    for (at, condition) in select.conditions.iter().enumerate() {
        let mut tested = Vec::new();
        condition.predicate.for_each_column(&mut |column| tested.push(column));
        tested.dedup();
        text.push(if at == 0 { ", pruned by " } else { ", " });
        text.push_condition(condition, tested.join(", "));
    }
    text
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

/// A file's columns, with each of its partition's values repeated in its place among them.
pub fn with_partitions(
    batch: &RecordBatch,
    schema: &SchemaRef,
    values: &HashMap<&str, ArrayRef>,
) -> Result<RecordBatch> {
    let mut stored = batch.columns().iter().cloned();
    let columns = schema.fields().iter().filter_map(|field| match values.get(field.name().as_str()) {
        Some(value) => Some(arrow::compute::take(value, &UInt32Array::from_value(0, batch.num_rows()), None)),
        None => stored.next().map(Ok),
    });
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let batch = columns
        .collect::<Result<_, _>>()
        .and_then(|columns| RecordBatch::try_new_with_options(schema.clone(), columns, &rows));
    batch.map_err(|e| Error::failed(format!("a batch is malformed: {e}")))
}
