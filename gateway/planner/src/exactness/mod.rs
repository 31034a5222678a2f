//! Where the engine's own coercions and rewrites would change an answer, these come first.

mod null_joins;
mod opaque;
mod overflow;
mod subqueries;
mod texts;
mod time;
pub mod uuids;
mod zone;

use datafusion::arrow::datatypes::{DataType, FieldRef, TimeUnit};
use datafusion::common::config::ConfigOptions;
use datafusion::common::datatype::DataTypeExt;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, ScalarUDF, Union, binary_expr, cast, lit,
};
use datafusion::optimizer::AnalyzerRule;
use datafusion::sql::sqlparser::ast::{self, ExactNumberInfo, TimezoneInfo};
use vlake_connector::parse;
use vlake_metamodel::{timestamp_type, timestamptz_type};

pub use self::null_joins::NullJoins;
pub use self::opaque::shielded;
pub use self::texts::trimmed;
pub use self::zone::in_zone;

const MOST_NESTED_TYPES: usize = 50;

/// Makes SQL's `timestamp` count microseconds, as the sources do. Nanoseconds end in the year 2262. JSON and
/// UUIDs are text, and a `float` is a double.
#[derive(Debug)]
pub struct SqlTypes;

impl TypePlanner for SqlTypes {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        let data_type = match sql_type {
            ast::DataType::Timestamp(None, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => {
                timestamptz_type()
            }
            ast::DataType::Timestamp(None, _) | ast::DataType::Datetime(None) => timestamp_type(),
            ast::DataType::JSON | ast::DataType::JSONB | ast::DataType::Uuid => DataType::Utf8,
            ast::DataType::Float(ExactNumberInfo::None | ExactNumberInfo::Precision(25..)) => {
                DataType::Float64
            }
            ast::DataType::Array(ast::ArrayElemTypeDef::SquareBracket(_, Some(_))) => {
                return Err(crate::Error::Invalid(
                    "an array's type takes no size; write it like int[]".into(),
                )
                .into());
            }
            ast::DataType::Array(_) | ast::DataType::Struct(..)
                if sql_type.to_string().matches(['[', '<']).count() > MOST_NESTED_TYPES =>
            {
                let why = format!("a type has more than the limit of {MOST_NESTED_TYPES} arrays and structs");
                return Err(crate::Error::TooLarge(why).into());
            }
            _ => return Ok(None),
        };
        Ok(Some(data_type.into_nullable_field_ref()))
    }
}

/// A constant like `19.99` beside a decimal is a decimal, times are compared in microseconds, and integer
/// arithmetic that overflows is an error.
#[derive(Debug)]
pub struct Exactness;

impl AnalyzerRule for Exactness {
    fn name(&self) -> &str {
        "exactness"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        let rewritten = plan.transform_up_with_subqueries(|plan| {
            let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
            let is_filter = matches!(plan, LogicalPlan::Filter(_) | LogicalPlan::Join(_));
            let plan = plan.map_expressions(|expr| {
                let name = names.save(&expr);
                let expr = if is_filter { subqueries::rewrite_filter(expr, &schema)? } else { expr };
                Ok(rewrite_all(expr, &schema)?.update_data(|expr| name.restore(expr)))
            })?;
            plan.map_data(|plan| match plan {
                LogicalPlan::Union(union) => {
                    Union::try_new_with_loose_types(union.inputs).map(LogicalPlan::Union)
                }
                LogicalPlan::Aggregate(_) | LogicalPlan::Window(_) => overflow::checked_sums(plan),
                other => other.recompute_schema(),
            })
        });
        Ok(rewritten?.data)
    }
}

/// One of the functions that these rules call, for a worker. Those that hold a time zone are not among them.
pub fn function(name: &str) -> Option<ScalarUDF> {
    let fixed = [opaque::function(), time::length_function()].into_iter().chain(texts::functions());
    fixed.chain(overflow::function(name)).find(|own| own.name() == name)
}

pub fn rewrite_all(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    expr.transform_up(|mut expr| {
        texts::rewrite(&mut expr, schema);
        time::rewrite(&mut expr, schema);
        fit_map_key(&mut expr, schema);
        Ok(Transformed::yes(opaque::shield(reconcile(expr, schema), schema)))
    })
}

/// The engine looks a key up only in the map's own type, and `m[7]` has a `bigint`.
fn fit_map_key(expr: &mut Expr, schema: &DFSchema) {
    if let Expr::ScalarFunction(call) = expr
        && call.name() == "get_field"
        && let [map, Expr::Literal(key, _), ..] = &mut call.args[..]
        && let Ok(DataType::Map(entries, _)) = map.get_type(schema)
        && let DataType::Struct(pair) = entries.data_type()
        && key.data_type().is_integer()
        && pair[0].data_type().is_integer()
        && let Ok(fitted) = key.cast_to(pair[0].data_type())
    {
        *key = fitted;
    }
}

/// Brings operands that meet to a type in which each keeps its value.
fn reconcile(mut expr: Expr, schema: &DFSchema) -> Expr {
    let (peers, compares): (Vec<&mut Expr>, _) = match &mut expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if op.is_numerical_operators() => {
            (vec![left, right], false)
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right })
            if op.supports_propagation() && !op.is_logic_operator() =>
        {
            (vec![left, right], true)
        }
        Expr::Between(between) => (vec![&mut between.expr, &mut between.low, &mut between.high], true),
        Expr::InList(list) => (std::iter::once(&mut *list.expr).chain(&mut list.list).collect(), true),
        Expr::Case(case) => (
            case.when_then_expr
                .iter_mut()
                .map(|(_, then)| &mut **then)
                .chain(case.else_expr.as_deref_mut())
                .collect(),
            true,
        ),
        Expr::ScalarFunction(call)
            if matches!(call.name(), "coalesce" | "nvl" | "nullif" | "greatest" | "least") =>
        {
            (call.args.iter_mut().collect(), true)
        }
        Expr::Negative(_) => return overflow::checked(expr, schema),
        _ => return expr,
    };
    let Ok(types) = peers.iter().map(|peer| peer.get_type(schema)).collect::<Result<Vec<_>>>() else {
        return expr;
    };
    let has_decimal = types.iter().any(DataType::is_decimal);
    let instant = types.iter().filter(|_| compares).filter_map(instant_type).max();
    let floats: Vec<_> =
        peers.iter().zip(&types).map(|(peer, own)| own.is_floating().then(|| as_decimal(peer))).collect();
    let has_true_float = floats.iter().any(|float| matches!(float, Some(None)));
    // A date beside a timestamp is read as that.
    let common = instant.as_ref().or(types.iter().find(|own| compares && !own.is_string() && !own.is_null()));
    for ((peer, own), float) in peers.into_iter().zip(&types).zip(floats) {
        common.into_iter().for_each(|common| texts::read_as(peer, common));
        match (float.flatten(), &instant) {
            (Some(decimal), _) if has_decimal && !has_true_float => *peer = decimal,
            _ if has_true_float && own.is_decimal() => *peer = cast(peer.clone(), DataType::Float64),
            (_, Some(instant)) if is_widened(own, instant) => {
                time::add_seconds(peer);
                *peer = cast(peer.clone(), instant.clone());
            }
            _ => {}
        }
    }
    // A long list is searched by the floats' bits, in which the two zeros differ.
    if let Expr::InList(list) = &mut expr
        && types[0].is_floating()
        && list
            .list
            .iter()
            .filter_map(Expr::as_literal)
            .any(|item| matches!(item.cast_to(&DataType::Float64), Ok(ScalarValue::Float64(Some(0.0)))))
    {
        list.list.extend([lit(0.0), lit(-0.0)]);
    }
    overflow::checked(expr, schema)
}

/// The type in which a timestamp of this type is compared.
fn instant_type(data_type: &DataType) -> Option<DataType> {
    let DataType::Timestamp(_, zone) = data_type else { return None };
    Some(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))
}

fn is_widened(own: &DataType, instant: &DataType) -> bool {
    let is_coarse = matches!(own, DataType::Timestamp(unit, _) if *unit != TimeUnit::Nanosecond);
    own != instant && (is_coarse || own.is_string() || *own == DataType::Date32)
}

/// A float that is made of written constants alone, with the digits that were written.
fn as_decimal(expr: &Expr) -> Option<Expr> {
    match expr {
        Expr::Literal(ScalarValue::Float64(Some(float)), _) => {
            let digits = float.to_string();
            let scale =
                i8::try_from(digits.split_once('.').map_or(0, |(_, fraction)| fraction.len())).ok()?;
            let precision = u8::try_from(digits.bytes().filter(u8::is_ascii_digit).count())
                .ok()
                .filter(|count| (1..=38).contains(count))?;
            Some(lit(ScalarValue::Decimal128(
                Some(parse::decimal(digits.as_bytes(), precision, scale)?),
                precision,
                scale,
            )))
        }
        Expr::Literal(ScalarValue::Int64(_), _) => Some(expr.clone()),
        Expr::Negative(inner) => Some(Expr::Negative(Box::new(as_decimal(inner)?))),
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) => Some(binary_expr(as_decimal(left)?, *op, as_decimal(right)?)),
        _ => None,
    }
}
