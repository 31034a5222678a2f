//! Dates, times and spans as PostgreSQL's users expect them.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, IntervalMonthDayNanoType, IntervalUnit, TimeUnit,
};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::functions::datetime::expr_fn::to_local_time;
use datafusion::logical_expr::{
    BinaryExpr, Case, ColumnarValue, Expr, ExprSchemable, Operator, ScalarUDF, Volatility, cast, create_udf,
    lit,
};
use vlake_connector::parse;
use vlake_metamodel::{timestamp_type, timestamptz_type};

pub const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);
const FINEST_TIME: DataType = DataType::Time64(TimeUnit::Nanosecond);
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

pub fn rewrite(expr: &mut Expr, schema: &DFSchema) {
    let has_type =
        |expr: &Expr, fits: fn(&DataType) -> bool| expr.get_type(schema).is_ok_and(|own| fits(&own));
    let is_interval = |own: &DataType| matches!(own, DataType::Interval(_));
    let is_instant = |own: &DataType| matches!(own, DataType::Timestamp(_, Some(_)));
    let is_local = |own: &DataType| matches!(own, DataType::Timestamp(_, None) | DataType::Date32);
    let compared: Vec<&mut Expr> = match expr {
        // The engine would take the one that has no zone for UTC, whatever the caller's.
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Minus, right })
            if [(&left, &right), (&right, &left)]
                .iter()
                .any(|(a, b)| has_type(a, is_instant) && has_type(b, is_local)) =>
        {
            let local = if has_type(left, is_local) { left } else { right };
            return **local = cast((**local).clone(), timestamptz_type());
        }
        // The engine would drop the fraction of a second.
        Expr::ScalarFunction(call) if call.name() == "date_part" => {
            if let [Expr::Literal(part, _), span] = &call.args[..]
                && part.try_as_str().flatten().is_some_and(|own| own.eq_ignore_ascii_case("epoch"))
                && has_type(span, |own| matches!(own, DataType::Duration(_)))
            {
                let micros =
                    cast(cast(span.clone(), DataType::Duration(TimeUnit::Microsecond)), DataType::Int64);
                *expr = cast(micros, DataType::Float64) / lit(1e6);
            }
            return;
        }
        // A date and some hours make a timestamp.
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Plus | Operator::Minus, right }) => {
            let has_hours = |span: &Expr| {
                has_type(span, |own| matches!(own, DataType::Interval(_) | DataType::Duration(_)))
                    && !matches!(span.as_literal(), Some(ScalarValue::IntervalMonthDayNano(Some(span))) if span.nanoseconds == 0)
            };
            let date = if has_hours(right) {
                left
            } else if has_hours(left) {
                right
            } else {
                return;
            };
            if has_type(date, |own| *own == DataType::Date32) {
                **date = cast((**date).clone(), timestamp_type());
            }
            return;
        }
        Expr::Cast(conversion) if matches!(conversion.field.data_type(), DataType::Timestamp(..)) => {
            let loses_zone = matches!(conversion.field.data_type(), DataType::Timestamp(_, None));
            if loses_zone
                && has_type(
                    &conversion.expr,
                    |own| matches!(own, DataType::Timestamp(_, Some(zone)) if **zone != *"UTC"),
                )
            {
                *conversion.expr = to_local_time(vec![(*conversion.expr).clone()]);
            }
            return add_seconds(&mut conversion.expr);
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if op.negate().is_some() => vec![left, right],
        Expr::InList(list) => std::iter::once(&mut *list.expr).chain(&mut list.list).collect(),
        Expr::Case(Case { expr: Some(subject), when_then_expr, .. }) => std::iter::once(&mut **subject)
            .chain(when_then_expr.iter_mut().map(|(when, _)| &mut **when))
            .collect(),
        Expr::Between(between) => vec![&mut between.expr, &mut between.low, &mut between.high],
        _ => return,
    };
    // The engine compares no two times of different units.
    let is_fine = |own: &DataType| *own == FINEST_TIME;
    let is_coarse =
        |own: &DataType| matches!(own, DataType::Time32(_) | DataType::Time64(TimeUnit::Microsecond));
    if compared.iter().any(|peer| has_type(peer, is_fine)) {
        let coarse = compared.into_iter().filter(|peer| has_type(peer, is_coarse));
        return coarse.for_each(|peer| *peer = cast(peer.clone(), FINEST_TIME));
    }
    // The engine compares months, then days, then the rest, so that 25 hours would be less than a day.
    if compared.iter().any(|peer| has_type(peer, is_interval)) {
        compared.into_iter().for_each(|peer| *peer = length(peer.clone()));
    }
}

/// The engine reads `2024-02-01 05:00` only with its seconds.
pub fn add_seconds(expr: &mut Expr) {
    if let Expr::Literal(ScalarValue::Utf8(Some(text)), _) = expr
        && let Some((minute, offset)) = text.split_at_checked(16)
        && (offset.is_empty() || offset.starts_with(['+', '-', 'Z']))
        && parse::timestamp(minute.as_bytes()).is_some()
    {
        text.insert_str(16, ":00");
    }
}

/// A span in nanoseconds, with a month as 30 days.
fn length(span: Expr) -> Expr {
    length_function().call(vec![cast(span, INTERVAL)])
}

pub fn length_function() -> ScalarUDF {
    let measure = |operands: &[ColumnarValue]| -> Result<ColumnarValue> {
        let spans = ColumnarValue::values_to_arrays(operands)?;
        let lengths =
            spans[0].as_primitive::<IntervalMonthDayNanoType>().unary::<_, Decimal128Type>(|span| {
                (i128::from(span.months) * 30 + i128::from(span.days)) * NANOS_PER_DAY
                    + i128::from(span.nanoseconds)
            });
        Ok(ColumnarValue::Array(Arc::new(lengths.with_precision_and_scale(38, 0)?)))
    };
    create_udf(
        "span_length",
        vec![INTERVAL],
        DataType::Decimal128(38, 0),
        Volatility::Immutable,
        Arc::new(measure),
    )
}
