//! Integer arithmetic and sums that fail where the engine's own would wrap around.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue, exec_datafusion_err, exec_err};
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, ColumnarValue, Expr, ExprSchemable, LogicalPlan, Operator, Projection,
    ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, Window, cast, lit,
};
use datafusion::physical_expr_common::datum::apply;
use vlake_metamodel::type_name;

/// Sums 64-bit integers and long decimals in a wider type, which does not wrap, and casts each sum back, which
/// fails if it is too large.
pub fn checked_sums(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut narrowed = HashMap::new();
    let mut widen = |mut exprs: Vec<Expr>, input: &LogicalPlan| {
        for expr in &mut exprs {
            let (name, mut bare) = (expr.schema_name().to_string(), expr.clone().unalias());
            let call = match &mut bare {
                Expr::AggregateFunction(call) => (call.func.name(), call.params.args.as_mut_slice()),
                Expr::WindowFunction(call) => (call.fun.name(), call.params.args.as_mut_slice()),
                _ => continue,
            };
            let ("sum", [term]) = call else { continue };
            let (wide, own) = match term.get_type(input.schema()) {
                Ok(own @ (DataType::Int64 | DataType::UInt64)) => (DataType::Decimal128(28, 0), own),
                Ok(DataType::Decimal128(29.., scale)) => {
                    (DataType::Decimal256(66, scale), DataType::Decimal128(38, scale))
                }
                _ => continue,
            };
            *term = cast(term.clone(), wide);
            *expr = bare.alias(&name);
            narrowed.insert(name, own);
        }
        exprs
    };
    let plan = match plan {
        LogicalPlan::Aggregate(Aggregate { input, group_expr, aggr_expr, .. }) => {
            let calls = widen(aggr_expr, &input);
            LogicalPlan::Aggregate(Aggregate::try_new(input, group_expr, calls)?)
        }
        LogicalPlan::Window(Window { input, window_expr, .. }) => {
            LogicalPlan::Window(Window::try_new(widen(window_expr, &input), input)?)
        }
        other => other,
    };
    if narrowed.is_empty() {
        return Ok(plan);
    }
    let columns = plan
        .schema()
        .columns()
        .into_iter()
        .filter(|column| column.name != Aggregate::INTERNAL_GROUPING_ID)
        .map(|column| match narrowed.get(&column.name).filter(|_| column.relation.is_none()) {
            Some(own) => cast(Expr::Column(column.clone()), own.clone()).alias(column.name),
            None => Expr::Column(column),
        });
    Projection::try_new(columns.collect(), Arc::new(plan)).map(LogicalPlan::Projection)
}

/// A chain like `a + b - c` becomes one call, since planning nested calls takes cubic time.
pub fn checked(expr: Expr, schema: &DFSchema) -> Expr {
    if let Expr::Negative(inner) = &expr
        && inner.any_column_refs()
        && let Some(own) = inner.get_type(schema).ok().filter(DataType::is_signed_integer)
        && let Ok(zero) = ScalarValue::new_zero(&own)
    {
        return checked(lit(zero) - Expr::clone(inner), schema);
    }
    let Expr::BinaryExpr(BinaryExpr {
        left,
        op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
        right,
    }) = &expr
    else {
        return expr;
    };
    let integer = |expr: &Expr| expr.get_type(schema).ok().filter(DataType::is_integer);
    let Some(result) = integer(left).and(integer(right)).and_then(|_| integer(&expr)) else { return expr };
    let widened = |side: &Expr| side.clone().cast_to(&result, schema).unwrap_or_else(|_| side.clone());
    let chain = if let Expr::ScalarFunction(call) = &**left {
        call.func.inner().downcast_ref::<Checked>().zip(Some(&call.args))
    } else {
        None
    };
    let (name, mut operands) = match chain.filter(|(chain, _)| chain.result == result) {
        Some((chain, operands)) => (format!("{}{op}", chain.name), operands.clone()),
        None => (format!("{PREFIX}{op}"), vec![widened(left)]),
    };
    operands.push(widened(right));
    let signature = Signature::variadic(vec![result.clone()], Volatility::Immutable);
    ScalarUDF::new_from_shared_impl(Arc::new(Checked { name, result, signature })).call(operands)
}

const PREFIX: &str = "checked";

/// For a plan that is made already, and so has the call's type.
pub fn function(name: &str) -> Option<ScalarUDF> {
    let signature = Signature::variadic_any(Volatility::Immutable);
    name.starts_with(PREFIX).then(|| Checked { name: name.into(), result: DataType::Null, signature }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked {
    /// The prefix, then the operators in their order.
    name: String,
    result: DataType,
    signature: Signature,
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _operands: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let Some((first, rest)) = call.args.split_first() else {
            return exec_err!("{} needs operands", self.name);
        };
        let outcome =
            self.name[PREFIX.len()..].chars().zip(rest).try_fold(first.clone(), |left, (operator, right)| {
                match operator {
                    '+' => apply(&left, right, numeric::add),
                    '-' => apply(&left, right, numeric::sub),
                    _ => apply(&left, right, numeric::mul),
                }
            });
        outcome.map_err(|_| {
            exec_datafusion_err!(
                "a result is out of the range of {}; cast an operand to a wider type",
                type_name(call.return_type())
            )
        })
    }
}
