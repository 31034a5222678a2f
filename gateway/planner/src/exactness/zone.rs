//! A caller's own time zone. Instants keep the label UTC, so that their filters still go to the sources, and are
//! moved into the zone only where a day or an hour is read from them, or they are made from one.

use std::sync::Arc;

use chrono::{LocalResult, Months, NaiveDateTime, Offset, TimeDelta, TimeZone};
use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::array::{AsArray, IntervalMonthDayNanoArray};
use datafusion::arrow::compute::binary;
use datafusion::arrow::datatypes::{
    DataType, IntervalMonthDayNano, IntervalMonthDayNanoType, TimeUnit, TimestampMicrosecondType,
};
use datafusion::arrow::temporal_conversions::timestamp_us_to_datetime;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::functions::datetime::expr_fn::{now, to_local_time};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    BinaryExpr, Cast, ColumnarValue, Expr, ExprSchemable, LogicalPlan, Operator, TryCast, Volatility, cast,
    create_udf, try_cast,
};
use vlake_metamodel::{timestamp_type, timestamptz_type};

use super::time::INTERVAL;

/// Takes a plan in which every conversion is written out, and changes the type of nothing in it.
pub fn in_zone(plan: LogicalPlan, zone: &Arc<str>) -> Result<LogicalPlan> {
    let zone = Zone { rules: zone.parse()?, name: zone.clone() };
    let moved = plan.transform_up_with_subqueries(|plan| {
        let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
        plan.map_expressions(|expr| {
            let name = names.save(&expr);
            let moved = expr.transform_up(|expr| {
                Ok(zone.moved(&expr, &schema).map_or(Transformed::no(expr), Transformed::yes))
            });
            Ok(moved?.update_data(|expr| name.restore(expr)))
        })
    });
    Ok(moved?.data)
}

struct Zone {
    name: Arc<str>,
    rules: Tz,
}

/// The unit of an instant that has been given no zone by `AT TIME ZONE`.
fn instant_unit(data_type: &DataType) -> Option<TimeUnit> {
    match data_type {
        DataType::Timestamp(unit, Some(zone)) if matches!(&**zone, "UTC" | "+00:00") => Some(*unit),
        _ => None,
    }
}

impl Zone {
    fn of_unit(&self, unit: TimeUnit) -> DataType {
        DataType::Timestamp(unit, Some(self.name.clone()))
    }

    fn moved(&self, expr: &Expr, schema: &DFSchema) -> Option<Expr> {
        let zoned = |operand: &Expr| {
            Some(cast(operand.clone(), self.of_unit(instant_unit(&operand.get_type(schema).ok()?)?)))
        };
        let mut moved = expr.clone();
        match &mut moved {
            Expr::Cast(Cast { expr: operand, field }) | Expr::TryCast(TryCast { expr: operand, field }) => {
                let convert = if matches!(expr, Expr::Cast(_)) { cast } else { try_cast };
                let (own, to) = ((**operand).clone(), field.data_type());
                **operand = match (own.get_type(schema).ok()?, instant_unit(to)) {
                    (DataType::Timestamp(_, None) | DataType::Date32 | DataType::Date64, Some(_)) => {
                        self.instant(cast(own, timestamp_type()))
                    }
                    (from, Some(unit)) if from.is_string() => convert(own, self.of_unit(unit)),
                    _ if to.is_string() => zoned(&own)?,
                    _ if to.is_temporal() && !matches!(to, DataType::Timestamp(_, Some(_))) => {
                        to_local_time(vec![zoned(&own)?])
                    }
                    _ => return None,
                };
                return Some(moved);
            }
            Expr::ScalarFunction(call) => match call.name() {
                "current_date" | "current_time" => {
                    let instant = cast(now(), timestamptz_type());
                    moved = to_local_time(vec![cast(instant, self.of_unit(TimeUnit::Microsecond))]);
                }
                "to_timestamp"
                    if call
                        .args
                        .get(1)?
                        .as_literal()?
                        .try_as_str()?
                        .is_some_and(|own| !own.contains(['z', 's', '+'])) =>
                {
                    moved = self.instant(cast(to_local_time(vec![expr.clone()]), timestamp_type()));
                }
                "date_trunc" | "date_part" | "to_char" | "to_local_time" => {
                    let (at, own) =
                        call.args.iter().enumerate().find_map(|(at, own)| Some((at, zoned(own)?)))?;
                    call.args[at] = own;
                }
                _ => return None,
            },
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Plus | Operator::Minus), right }) => {
                let is_span = |operand: &Expr| matches!(operand.get_type(schema), Ok(DataType::Interval(_)));
                let (instant, span) = match is_span(left) {
                    true => (right, left),
                    false => (left, Some(right).filter(|own| is_span(own))?),
                };
                zoned(instant)?;
                let signed = if *op == Operator::Minus { -(**span).clone() } else { (**span).clone() };
                (**span, *op) = (self.elapsed((**instant).clone(), signed), Operator::Plus);
            }
            _ => return None,
        }
        moved.cast_to(&expr.get_type(schema).ok()?, schema).ok()
    }

    fn instant(&self, local: Expr) -> Expr {
        let rules = self.rules;
        let convert = move |operands: &[ColumnarValue]| -> Result<ColumnarValue> {
            let locals = ColumnarValue::values_to_arrays(operands)?;
            let instants = locals[0]
                .as_primitive::<TimestampMicrosecondType>()
                .unary::<_, TimestampMicrosecondType>(|micros| {
                    timestamp_us_to_datetime(micros)
                        .and_then(|local| in_utc(local, rules))
                        .map_or(micros, |own| own.and_utc().timestamp_micros())
                });
            Ok(ColumnarValue::Array(Arc::new(instants.with_timezone("UTC"))))
        };
        create_udf(
            "from_local_time",
            vec![timestamp_type()],
            timestamptz_type(),
            Volatility::Immutable,
            Arc::new(convert),
        )
        .call(vec![local])
    }

    /// The span that takes an instant in UTC where this one takes it in the zone, whose days are not all of 24 hours.
    fn elapsed(&self, instant: Expr, span: Expr) -> Expr {
        let rules = self.rules;
        let measure = move |micros: i64, span: IntervalMonthDayNano| {
            let start = timestamp_us_to_datetime(micros)?;
            let mut end = start;
            for step in [(span.months, 0), (0, span.days)].into_iter().filter(|step| *step != (0, 0)) {
                let (local, months) =
                    (rules.from_utc_datetime(&end).naive_local(), Months::new(step.0.unsigned_abs()));
                let local = if step.0 < 0 {
                    local.checked_sub_months(months)
                } else {
                    local.checked_add_months(months)
                };
                end = in_utc(local?.checked_add_signed(TimeDelta::days(step.1.into()))?, rules)?;
            }
            let (days, seconds) = ((end - start).num_days(), (end - start).num_seconds() % 86_400);
            Some(IntervalMonthDayNano::new(
                0,
                days.try_into().ok()?,
                span.nanoseconds.checked_add(seconds * 1_000_000_000)?,
            ))
        };
        let convert = move |operands: &[ColumnarValue]| -> Result<ColumnarValue> {
            let arrays = ColumnarValue::values_to_arrays(operands)?;
            let (instants, spans) = (
                arrays[0].as_primitive::<TimestampMicrosecondType>(),
                arrays[1].as_primitive::<IntervalMonthDayNanoType>(),
            );
            let spans: IntervalMonthDayNanoArray =
                binary(instants, spans, |micros, span| measure(micros, span).unwrap_or(span))?;
            Ok(ColumnarValue::Array(Arc::new(spans)))
        };
        create_udf(
            "elapsed_time",
            vec![timestamptz_type(), INTERVAL],
            INTERVAL,
            Volatility::Immutable,
            Arc::new(convert),
        )
        .call(vec![cast(instant, timestamptz_type()), cast(span, INTERVAL)])
    }
}

/// As in PostgreSQL, a time that the clocks skipped has the offset from before, and one that they showed twice is the later.
fn in_utc(local: NaiveDateTime, rules: Tz) -> Option<NaiveDateTime> {
    let offset = match rules.offset_from_local_datetime(&local) {
        LocalResult::Single(offset) | LocalResult::Ambiguous(_, offset) => offset,
        LocalResult::None => rules.offset_from_utc_datetime(&local.checked_sub_signed(TimeDelta::days(1))?),
    };
    local.checked_sub_offset(offset.fix())
}
