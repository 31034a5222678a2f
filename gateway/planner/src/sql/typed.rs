//! Parameters that have types of their own, and those whose types are yet to be found.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::arrow::datatypes::DataType;
use datafusion::sql::sqlparser::ast::{Array, Expr, Value, VisitMut, visit_expressions_mut};
use serde_json::Value as Json;

use super::parse;
use crate::{Error, Result};

/// As many as the PostgreSQL protocol can count.
const MOST_PARAMETERS: usize = 65_535;

#[derive(Default)]
pub struct Uses {
    /// The highest number.
    pub count: usize,
    /// The numbers of those that stand for a list, as in `= ANY($1)`.
    pub lists: HashSet<usize>,
}

pub fn number_of(expr: &Expr) -> Option<usize> {
    let Expr::Value(value) = expr else { return None };
    let Value::Placeholder(mark) = &value.value else { return None };
    mark.strip_prefix('$')?.parse().ok().filter(|number| (1..=MOST_PARAMETERS).contains(number))
}

/// Makes each `?` a `$1`, `$2`… by its place, since a select is not visited in the order of its text.
pub fn number(tree: &mut impl VisitMut) {
    let mut marks = Vec::new();
    let mut each_mark = |visit: &mut dyn FnMut(&mut datafusion::sql::sqlparser::ast::ValueWithSpan)| {
        let _: ControlFlow<()> = visit_expressions_mut(tree, |expr| {
            if let Expr::Value(value) = expr
                && matches!(&value.value, Value::Placeholder(mark) if mark == "?")
            {
                visit(value);
            }
            ControlFlow::Continue(())
        });
    };
    each_mark(&mut |mark| marks.push(mark.span.start));
    marks.sort();
    each_mark(&mut |mark| {
        let number = marks.partition_point(|other| *other <= mark.span.start);
        mark.value = Value::Placeholder(format!("${number}"));
    });
}

/// Leaves a parameter that stands for a list as one of its items, whose type the engine can then tell.
pub fn uses(tree: &mut impl VisitMut, is_open: impl Fn(usize) -> bool) -> Uses {
    let mut uses = Uses::default();
    number(tree);
    let _: ControlFlow<()> = visit_expressions_mut(tree, |expr| {
        uses.count = uses.count.max(number_of(expr).unwrap_or(0));
        if let Expr::AnyOp { left, compare_op, right, .. } | Expr::AllOp { left, compare_op, right } = expr
            && let Some(number) = number_of(right).filter(|number| is_open(*number))
        {
            uses.lists.insert(number);
            *expr = Expr::BinaryOp { left: left.clone(), op: compare_op.clone(), right: right.clone() };
        }
        ControlFlow::Continue(())
    });
    uses
}

pub fn has_constants(data_type: &DataType) -> bool {
    sql_type(data_type, None).is_some()
}

fn sql_type(data_type: &DataType, value: Option<&str>) -> Option<String> {
    use DataType as T;
    let name = match data_type {
        T::Boolean => "BOOLEAN",
        T::Int8 | T::UInt8 | T::Int16 => "SMALLINT",
        T::UInt16 | T::Int32 => "INT",
        T::UInt32 | T::Int64 => "BIGINT",
        T::UInt64 => "BIGINT UNSIGNED",
        T::Float16 | T::Float32 => "REAL",
        T::Float64 => "DOUBLE",
        T::Utf8 | T::LargeUtf8 | T::Utf8View => "TEXT",
        T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => "BYTEA",
        T::Date32 | T::Date64 => "DATE",
        T::Time32(_) | T::Time64(_) => "TIME",
        T::Timestamp(_, None) => "TIMESTAMP",
        T::Timestamp(_, Some(_)) => "TIMESTAMPTZ",
        T::Interval(_) | T::Duration(_) => "INTERVAL",
        T::List(item) => return Some(format!("{}[]", sql_type(item.data_type(), None)?)),
        other if other.is_decimal() => {
            let (whole, scale) = value.map_or((20, 10), digits);
            return Some(format!("DECIMAL({}, {scale})", (whole + scale).max(1)));
        }
        _ => return None,
    };
    Some(name.into())
}

/// How many a decimal has before its point, and after.
pub fn digits(number: &str) -> (usize, usize) {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let shift = exponent.parse::<i16>().unwrap_or(0).into();
    let whole = whole.trim_start_matches(['+', '-', '0']).len();
    (whole.saturating_add_signed(shift), fraction.len().saturating_add_signed(-shift))
}

/// The engine reads a decimal only without an exponent.
fn without_exponent(number: &str) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E'])?;
    let (sign, unsigned) = mantissa.split_at(usize::from(mantissa.starts_with(['+', '-'])));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let shift = isize::from(exponent.parse::<i8>().ok()?);
    let zeros = |count: isize| "0".repeat(count.try_into().unwrap_or(0));
    let all = format!("{}{whole}{fraction}{}", zeros(-shift), zeros(shift - fraction.len() as isize));
    let (whole, fraction) = all.split_at_checked(whole.len().saturating_add_signed(shift.max(0)))?;
    Some(format!("{sign}0{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." }))
}

/// The value is put into the tree, and never into text that is parsed.
pub fn constant(param: &Json, data_type: &DataType) -> Result<Expr> {
    let text = match (param, data_type) {
        (Json::Array(items), DataType::List(item)) if !items.is_empty() => {
            let elem = items.iter().map(|own| constant(own, item.data_type())).collect::<Result<_>>()?;
            return Ok(Expr::Array(Array { elem, named: true }));
        }
        (Json::Null | Json::Array(_), _) => None,
        (Json::String(text), _) => Some(text.clone()),
        (other, _) => Some(other.to_string()),
    };
    let text =
        text.map(|own| data_type.is_decimal().then(|| without_exponent(&own)).flatten().unwrap_or(own));
    let unfit =
        || Error::Invalid(format!("a parameter cannot be a {}", vlake_metamodel::type_name(data_type)));
    let name = sql_type(data_type, text.as_deref()).ok_or_else(unfit)?;
    let value = match text {
        Some(text) if name == "TEXT" => return Ok(Expr::value(Value::SingleQuotedString(text))),
        Some(text) if name == "BYTEA" => return Ok(Expr::value(Value::HexStringLiteral(text))),
        Some(text) => Expr::value(Value::SingleQuotedString(text)),
        None if param.is_array() => Expr::Array(Array { elem: Vec::new(), named: true }),
        None => Expr::value(Value::Null),
    };
    let mut cast = parse::expression(&format!("CAST(NULL AS {name})"))?;
    if let Expr::Cast { expr, .. } = &mut cast {
        **expr = value;
    }
    Ok(cast)
}
