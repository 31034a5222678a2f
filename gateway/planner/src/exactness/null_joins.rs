//! Joins on `IS NOT DISTINCT FROM`. The engine keeps one rule on NULL for all the keys of a tree of joins, so it
//! would match NULL in the others too, or in none. Lists of one are equal where their items are not distinct.

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::functions_nested::expr_fn::make_array;
use datafusion::logical_expr::utils::{conjunction, split_conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// It must come just before the rule that finds a join's keys.
#[derive(Debug)]
pub struct NullJoins;

fn operands(test: &Expr) -> Option<[&Expr; 2]> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::IsNotDistinctFrom, right }) = test else {
        return None;
    };
    (left.any_column_refs() && right.any_column_refs()).then_some([left, right])
}

impl OptimizerRule for NullJoins {
    fn name(&self) -> &str {
        "null_joins"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        mut plan: LogicalPlan,
        _config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Join(join) = &mut plan else { return Ok(Transformed::no(plan)) };
        let has_one =
            |tests: &mut Expr| split_conjunction(tests).into_iter().any(|test| operands(test).is_some());
        let Some(tests) = join.filter.take_if(has_one) else { return Ok(Transformed::no(plan)) };
        let as_lists =
            |test: Expr| match operands(&test).map(|pair| pair.map(|own| make_array(vec![own.clone()]))) {
                Some([left, right]) => left.eq(right),
                None => test,
            };
        join.filter = conjunction(split_conjunction_owned(tests).into_iter().map(as_lists));
        Ok(Transformed::yes(plan))
    }
}
