//! Limits on what the engine's memory pool does not count. One call such as `repeat`, or one batch of a join, could ask
//! for more memory than the machine has.

mod call;
mod ceiling;
mod planned;
mod repeats;
mod worst;

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, ScalarUDF};
use datafusion::optimizer::AnalyzerRule;

use self::call::{Bounded, JOINED, Joined};
pub use self::ceiling::{Ceiling, resident_bytes};
use self::planned::LONG_CONSTANT;
pub use self::planned::{check_constants, check_inlining};
pub use self::repeats::{Repeats, RepeatsExec, check_repeats};
use self::worst::Worst;
pub use self::worst::bytes_in;

/// Words by which a worker's refusals are known, which arrive as text.
pub const PAST_CALL_LIMIT: &str = "could make more than the limit of";
pub const PAST_CEILING: &str = "could take more memory than is free under --process-memory-limit";
/// Of one call's result, for all the rows of a batch.
const MOST_BYTES: usize = 256 << 20;

/// It follows the engine's coercion.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    pub ceiling: Ceiling,
}

impl Growth {
    /// The function within the limit, if it is one that can give more than it takes.
    pub fn bound(self, inner: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
        let worst = Worst::of(inner.name()).filter(|_| !inner.inner().is::<Bounded>())?;
        Some(Arc::new(Bounded { inner: inner.clone(), worst, ceiling: self.ceiling }.into()))
    }

    /// What a chain of `||` becomes.
    pub fn joined(self) -> Arc<ScalarUDF> {
        Arc::new(
            Bounded { inner: Arc::new(Joined::default().into()), worst: Worst::Sum, ceiling: self.ceiling }
                .into(),
        )
    }

    fn rewrite(self, mut expr: Expr, schema: &DFSchema) -> Expr {
        match &mut expr {
            Expr::ScalarFunction(call) if call.name() != JOINED => {
                let grows =
                    Worst::of(call.name()).is_some_and(|own| own != Worst::Sum || may_double(&call.args));
                call.func = self.bound(&call.func).filter(|_| grows).unwrap_or(call.func.clone());
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::StringConcat, right }) => {
                let own =
                    right.get_type(schema).ok().filter(|own| own.is_string() || *own == DataType::Binary);
                let mut parts = match &**left {
                    Expr::ScalarFunction(call) if call.name() == JOINED => call.args.clone(),
                    other => vec![other.clone()],
                };
                parts.push((**right).clone());
                if own.is_some() && parts[0].get_type(schema).ok() == own && may_double(&parts) {
                    return self.joined().call(parts);
                }
            }
            _ => {}
        }
        expr
    }
}

fn may_double(parts: &[Expr]) -> bool {
    let is_open = |part: &&Expr| match part {
        Expr::Cast(cast) => cast.expr.as_literal().is_none_or(|own| own.size() > LONG_CONSTANT),
        other => other.as_literal().is_none_or(|own| own.size() > LONG_CONSTANT),
    };
    let is_long = || parts.len() > 64 && parts.iter().any(Expr::any_column_refs);
    parts.iter().filter(is_open).count() > 1 || is_long()
}

impl AnalyzerRule for Growth {
    fn name(&self) -> &str {
        "growth"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        let rewritten = plan.transform_up_with_subqueries(|plan| {
            let may_grow = |expr: &Expr| match expr {
                Expr::ScalarFunction(call) => Worst::of(call.name()).is_some(),
                other => matches!(other, Expr::BinaryExpr(BinaryExpr { op: Operator::StringConcat, .. })),
            };
            let (mut schema, names) = (None, NamePreserver::new(&plan));
            let inputs = Vec::from_iter(plan.inputs().into_iter().cloned());
            plan.map_expressions(|expr| {
                if !expr.exists(|own| Ok(may_grow(own)))? {
                    return Ok(Transformed::no(expr));
                }
                let schema = schema.get_or_insert_with(|| merge_schema(&Vec::from_iter(&inputs)));
                let name = names.save(&expr);
                let expr = expr.transform_up(|own| Ok(Transformed::yes(self.rewrite(own, schema))))?;
                Ok(expr.update_data(|own| name.restore(own)))
            })
        });
        Ok(rewritten?.data)
    }
}
