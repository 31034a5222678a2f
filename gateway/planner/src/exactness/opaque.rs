//! A call that gives its operand unchanged. It keeps the engine from two simplifications that change answers:
//! dropping a cast that rounds, and merging `IN` lists as if no value were NULL.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, exec_datafusion_err};
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, ExprSchemable, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};

pub fn shield(expr: Expr, schema: &DFSchema) -> Expr {
    let rounds = |operand: &Expr, to: &DataType| match (operand.get_type(schema), to) {
        (
            Ok(DataType::Decimal128(_, from) | DataType::Decimal256(_, from)),
            DataType::Decimal128(_, to) | DataType::Decimal256(_, to),
        ) => *to < from,
        (Ok(DataType::Timestamp(from, _)), DataType::Timestamp(to, _)) => *to < from,
        (Ok(from), to) => {
            (from.is_decimal() && to.is_integer())
                || (matches!(from, DataType::Timestamp(..)) && *to == DataType::Date32)
        }
        _ => false,
    };
    let is_equality = |expr: &Expr| matches!(expr, Expr::BinaryExpr(BinaryExpr { op: Operator::Eq, .. }));
    let is_at_risk = match &expr {
        Expr::InList(_) => true,
        // The engine makes a list of these.
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            is_equality(left) && is_equality(right)
        }
        // A cast that may give NULL is dropped too, even where it would.
        Expr::TryCast(_) => true,
        Expr::Cast(cast) => rounds(&cast.expr, cast.field.data_type()),
        _ => false,
    };
    // Constants are worked out first, and some clauses take nothing else.
    if is_at_risk && expr.any_column_refs() { function().call(vec![expr]) } else { expr }
}

pub fn function() -> ScalarUDF {
    Opaque(Signature::any(1, Volatility::Immutable)).into()
}

/// The operand, if the expression is such a call.
pub fn shielded(expr: &Expr) -> Option<&Expr> {
    let Expr::ScalarFunction(call) = expr else { return None };
    call.func.inner().downcast_ref::<Opaque>().and(call.args.first())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Opaque(Signature);

impl ScalarUDFImpl for Opaque {
    fn name(&self) -> &str {
        "as_written"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, operands: &[DataType]) -> Result<DataType> {
        Ok(operands.first().cloned().unwrap_or(DataType::Null))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        call.args.into_iter().next().ok_or_else(|| exec_datafusion_err!("as_written needs an operand"))
    }
}
