//! The engine's expressions as predicates that cannot fail. Nothing else may enter a guarded scan.

use chrono::{DateTime, Datelike};
use datafusion::arrow::datatypes::{DataType, Date32Type, Schema, TimeUnit};
use datafusion::arrow::temporal_conversions::time64ns_to_time;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use vlake_connector::{Comparison, Predicate, Value};
use vlake_metamodel::integer_widens;

use crate::exactness::shielded;
use crate::json;

/// A longer list would be slow for a source to plan.
const LONGEST_LIST: usize = 10_000;

pub fn translate(expr: &Expr, schema: &Schema) -> Option<Predicate> {
    let expr = shielded(expr).unwrap_or(expr);
    let inner = |expr| translate(expr, schema).map(Box::new);
    let negate = |negated, predicate| if negated { Predicate::Not(Box::new(predicate)) } else { predicate };
    Some(match expr {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
            Predicate::And(inner(left)?, inner(right)?)
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            Predicate::Or(inner(left)?, inner(right)?)
        }
        Expr::Not(negated) => Predicate::Not(inner(negated)?),
        Expr::ScalarFunction(_) => json::containment(expr, schema)?,
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            compare(left, *op, right, schema).or_else(|| compare(right, op.swap()?, left, schema))?
        }
        Expr::Column(_) => compare(expr, Operator::Eq, &Expr::Literal(true.into(), None), schema)?,
        Expr::IsNull(tested) | Expr::IsNotNull(tested) => negate(
            matches!(expr, Expr::IsNotNull(_)),
            Predicate::IsNull { column: operand(tested, schema)?.0 },
        ),
        Expr::InList(list)
            if list.list.len() <= LONGEST_LIST && matches!(*list.expr, Expr::ScalarFunction(_)) =>
        {
            negate(list.negated, json::equality(&list.expr, &list.list, schema)?)
        }
        Expr::InList(list) if (1..=LONGEST_LIST).contains(&list.list.len()) => {
            let (column, data_type) = operand(&list.expr, schema)?;
            let values =
                list.list.iter().map(|item| value(item.as_literal()?, data_type)).collect::<Option<_>>()?;
            negate(list.negated, Predicate::In { column, values })
        }
        Expr::Like(like) if !like.case_insensitive && matches!(like.escape_char, None | Some('\\')) => {
            let (column, _) =
                operand(&like.expr, schema).filter(|(_, data_type)| **data_type == DataType::Utf8)?;
            let pattern =
                like.pattern.as_literal()?.try_as_str()?.filter(|pattern| !pattern.contains('\\'))?;
            negate(like.negated, Predicate::Like { column, pattern: pattern.into() })
        }
        _ => return None,
    })
}

fn compare(left: &Expr, operator: Operator, right: &Expr, schema: &Schema) -> Option<Predicate> {
    let comparison = match operator {
        Operator::Eq => Comparison::Eq,
        Operator::NotEq => Comparison::NotEq,
        Operator::Lt => Comparison::Lt,
        Operator::LtEq => Comparison::LtEq,
        Operator::Gt => Comparison::Gt,
        Operator::GtEq => Comparison::GtEq,
        _ => return None,
    };
    if let Expr::ScalarFunction(_) = left {
        let equality = json::equality(left, std::slice::from_ref(right), schema)?;
        return match comparison {
            Comparison::Eq => Some(equality),
            Comparison::NotEq => Some(Predicate::Not(Box::new(equality))),
            _ => None,
        };
    }
    let (column, data_type) = operand(left, schema)?;
    Some(match right.as_literal() {
        Some(constant) => Predicate::Compare { column, comparison, value: value(constant, data_type)? },
        None => Predicate::Columns { left: column, comparison, right: operand(right, schema)?.0 },
    })
}

/// A column and its own type, bare or under casts that keep every value and their order.
pub fn operand<'a>(expr: &Expr, schema: &'a Schema) -> Option<(String, &'a DataType)> {
    match expr {
        Expr::Column(column) => {
            Some((column.name.clone(), schema.field_with_name(&column.name).ok()?.data_type()))
        }
        Expr::Cast(cast) => {
            let from = match &*cast.expr {
                Expr::Cast(inner) => Some(inner.field.data_type()),
                _ => None,
            };
            operand(&cast.expr, schema)
                .filter(|(_, own)| is_lossless(from.unwrap_or(own), cast.field.data_type()))
        }
        _ => None,
    }
}

pub fn is_lossless(from: &DataType, to: &DataType) -> bool {
    // The digits before and after the point.
    let digits = |data_type: &DataType| match data_type {
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            Some((i16::from(*precision) - i16::from(*scale), *scale))
        }
        DataType::Int8 | DataType::UInt8 => Some((3, 0)),
        DataType::Int16 | DataType::UInt16 => Some((5, 0)),
        DataType::Int32 | DataType::UInt32 => Some((10, 0)),
        DataType::Int64 => Some((19, 0)),
        DataType::UInt64 => Some((20, 0)),
        _ => None,
    };
    match (from, to) {
        _ if from == to || (from.is_string() && to.is_string()) => true,
        (DataType::Float32, DataType::Float64) => true,
        (_, DataType::Float64) => from.is_integer() && from.primitive_width() <= Some(4),
        _ if from.is_integer() && to.is_integer() => integer_widens(from, to),
        _ => {
            to.is_decimal()
                && digits(from).zip(digits(to)).is_some_and(|(from, to)| from.0 <= to.0 && from.1 <= to.1)
        }
    }
}

/// The constant as a value of the column's type, if that type holds it exactly.
pub fn value(constant: &ScalarValue, column: &DataType) -> Option<Value> {
    let own = constant
        .cast_to(column)
        .ok()
        .filter(|own| own.cast_to(&constant.data_type()).is_ok_and(|back| back == *constant))?;
    let float = |float: f64| float.is_normal().then_some(Value::Float(float));
    let in_range = |year| (1..=9999).contains(&year);
    match own {
        _ if own.is_null() => None,
        ScalarValue::Boolean(flag) => flag.map(Value::Boolean),
        ScalarValue::Utf8(text) => text.map(Value::Text),
        ScalarValue::Binary(bytes) => bytes.map(Value::Bytes),
        ScalarValue::Time64Nanosecond(nanos) => time64ns_to_time(nanos?).map(Value::Time),
        ScalarValue::Float32(number) => float(number?.into()),
        ScalarValue::Float64(number) => float(number?),
        ScalarValue::Date32(days) => {
            Date32Type::to_naive_date_opt(days?).filter(|date| in_range(date.year())).map(Value::Date)
        }
        ScalarValue::TimestampMicrosecond(micros, _)
            if matches!(constant.data_type(), DataType::Timestamp(TimeUnit::Microsecond, _)) =>
        {
            DateTime::from_timestamp_micros(micros?)
                .map(|time| time.naive_utc())
                .filter(|time| in_range(time.year()))
                .map(Value::Timestamp)
        }
        _ if column.is_integer() || column.is_decimal() => {
            let digits = array_value_to_string(&own.to_array().ok()?, 0).ok()?;
            Some(Value::Number(crate::exactness::trimmed(&digits).into()))
        }
        _ => None,
    }
}
