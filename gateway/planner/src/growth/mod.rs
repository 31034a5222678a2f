//! A limit on what functions make. The engine's memory pool does not count that, and one call such as `repeat` could
//! ask for more memory than the machine has.

mod call;
mod worst;

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, ScalarUDF};
use datafusion::optimizer::AnalyzerRule;

use self::call::{Bounded, JOINED, Joined};
use self::worst::Worst;
use crate::Error;

/// Of one call's result, for all the rows of a batch.
const MOST_BYTES: usize = 256 << 20;
/// A constant that is shorter adds little to a batch.
const LONG_CONSTANT: usize = 256;
/// Of the constants that are given to each of many rows.
const MOST_REPEATED_BYTES: usize = 128 << 10;

/// It follows the engine's coercion.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// No large value is made while the process holds more memory than this.
    pub ceiling: usize,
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

/// For an optimized plan, whose constants have been worked out. Each is copied for every row of a batch.
pub fn check_constants(plan: &LogicalPlan) -> Result<()> {
    let checked = plan.apply_with_subqueries(|node| {
        let is_repeated = node.inputs().iter().any(|input| input.max_rows().is_none_or(|rows| rows > 1));
        if !is_repeated || matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Join(_)) {
            return Ok(TreeNodeRecursion::Continue);
        }
        let mut bytes = 0;
        node.apply_expressions(|expr| {
            expr.apply(|own| {
                bytes +=
                    own.as_literal().map(|own| own.size()).filter(|own| *own > LONG_CONSTANT).unwrap_or(0);
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        let why = format!(
            "constants of more than {} KiB would be given to each of many rows",
            MOST_REPEATED_BYTES >> 10
        );
        if bytes > MOST_REPEATED_BYTES {
            Err(Error::TooLarge(why).into())
        } else {
            Ok(TreeNodeRecursion::Continue)
        }
    });
    checked.map(drop)
}
