//! What a plan may not ask of the optimizer, or of an operator that sets memory aside by one of its constants.

use std::collections::HashMap;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, WindowFrameBound, WindowFrameUnits};

use crate::Error;
use crate::sql::MAX_COPIES;

/// A constant that is shorter adds little to a batch.
pub const LONG_CONSTANT: usize = 256;
/// Of the constants that are given to each of many rows.
const MOST_REPEATED_BYTES: usize = 128 << 10;
const MOST_TYPE_PARTS: usize = 20_000;
const MOST_CENTROIDS: u64 = 100_000;
/// The engine adds to a frame's bounds unchecked.
const MOST_FRAME_ROWS: u64 = 1 << 48;

/// By a column's name, the parts of the expression that it stands for.
type Sizes = HashMap<String, f64>;

fn refuse<T>(why: String) -> Result<T> {
    Err(Error::TooLarge(why).into())
}

fn size_of(expr: &Expr, sizes: &Sizes) -> Result<f64> {
    let mut size = 0.0;
    expr.apply(|own| {
        size += own.try_as_col().and_then(|own| sizes.get(&own.name)).map_or(0.0, |own| *own) + 1.0;
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(size)
}

/// What is left of `room` after it.
fn fit(own: &DataType, room: usize) -> Option<usize> {
    let room = room.checked_sub(1)?;
    match own {
        DataType::Struct(fields) => fields.iter().try_fold(room, |room, own| fit(own.data_type(), room)),
        DataType::List(item) | DataType::LargeList(item) | DataType::Map(item, _) => {
            fit(item.data_type(), room)
        }
        _ => Some(room),
    }
}

/// Before it is optimized. A condition that moves down takes in the expressions of the columns that it names.
pub fn check_inlining(plan: &LogicalPlan) -> Result<Sizes> {
    let mut sizes = Sizes::new();
    for input in plan.inputs() {
        let own = check_inlining(input)?;
        let names = if matches!(plan, LogicalPlan::Union(_)) { plan.schema() } else { input.schema() };
        for (theirs, name) in input.schema().fields().iter().zip(names.fields()) {
            if let Some(size) = own.get(theirs.name()) {
                sizes.entry(name.name().clone()).and_modify(|own| *own = own.max(*size)).or_insert(*size);
            }
        }
    }
    plan.apply_subqueries(|own| check_inlining(own).map(|_| TreeNodeRecursion::Continue))?;
    let made = match plan {
        LogicalPlan::Projection(own) => &own.expr,
        LogicalPlan::Aggregate(own) => &own.group_expr,
        LogicalPlan::Filter(_) | LogicalPlan::Join(_) => {
            let added = |own: &Expr| Ok(size_of(own, &sizes)? - size_of(own, &Sizes::new())?);
            if plan.expressions().iter().map(added).sum::<Result<f64>>()? > MAX_COPIES as f64 {
                return refuse(
                    "a condition rests on too many columns that are computed from each other".into(),
                );
            }
            return Ok(sizes);
        }
        _ => return Ok(sizes),
    };
    if plan.schema().fields().iter().any(|own| fit(own.data_type(), MOST_TYPE_PARTS).is_none()) {
        return refuse(format!("a column's type has more than the limit of {MOST_TYPE_PARTS} parts"));
    }
    let names = plan.schema().fields().iter().map(|own| own.name().clone());
    names.zip(made).map(|(name, own)| Ok((name, size_of(own, &sizes)? - 1.0))).collect()
}

fn is_above(value: Option<&ScalarValue>, most: u64) -> bool {
    let number = value.and_then(|own| own.cast_to(&DataType::Float64).ok());
    matches!(number, Some(ScalarValue::Float64(Some(own))) if own > most as f64)
}

fn check_call(expr: &Expr) -> Result<()> {
    let (name, operands) = match expr {
        Expr::AggregateFunction(call) => (call.func.name(), &call.params.args),
        Expr::WindowFunction(call) => {
            let frame = &call.params.window_frame;
            let is_far = |bound: &&WindowFrameBound| match bound {
                WindowFrameBound::Preceding(own) | WindowFrameBound::Following(own) => {
                    is_above(Some(own), MOST_FRAME_ROWS)
                }
                WindowFrameBound::CurrentRow => false,
            };
            if frame.units != WindowFrameUnits::Range
                && [&frame.start_bound, &frame.end_bound].iter().any(is_far)
            {
                return refuse("a window's frame is past the limit; write UNBOUNDED".into());
            }
            (call.fun.name(), &call.params.args)
        }
        _ => return Ok(()),
    };
    let is_many =
        |own: &Expr| own.exists(|own| Ok(is_above(own.as_literal(), MOST_CENTROIDS))).unwrap_or(true);
    match (name, &operands[..]) {
        ("approx_percentile_cont", [_, _, count])
        | ("approx_percentile_cont_with_weight", [_, _, _, count])
            if is_many(count) =>
        {
            refuse(format!("{name} takes at most {MOST_CENTROIDS} centroids"))
        }
        _ => Ok(()),
    }
}

/// For an optimized plan, whose constants have been worked out. Each is copied for every row of a batch.
pub fn check_constants(plan: &LogicalPlan) -> Result<()> {
    let checked = plan.apply_with_subqueries(|node| {
        let mut bytes = 0;
        node.apply_expressions(|expr| {
            expr.apply(|own| {
                bytes +=
                    own.as_literal().map(|own| own.size()).filter(|own| *own > LONG_CONSTANT).unwrap_or(0);
                check_call(own).map(|()| TreeNodeRecursion::Continue)
            })
        })?;
        let is_repeated = node.inputs().iter().any(|input| input.max_rows().is_none_or(|rows| rows > 1));
        if is_repeated
            && bytes > MOST_REPEATED_BYTES
            && !matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Join(_))
        {
            return refuse(format!(
                "constants of more than {} KiB would be given to each of many rows",
                MOST_REPEATED_BYTES >> 10
            ));
        }
        Ok(TreeNodeRecursion::Continue)
    });
    checked.map(drop)
}
