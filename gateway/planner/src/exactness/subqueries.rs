//! Subqueries that the engine would turn into joins with other answers: each is rewritten, or else refused.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result, ScalarValue, not_impl_err};
use datafusion::logical_expr::expr::InSubquery;
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Operator, SkipType, Subquery, exists,
    lit, when,
};

/// `IN` is written out with three copies of its subquery, which must not multiply without end.
const LARGEST_COPY: usize = 300;

/// Where in a filter a test stands, which decides whether false and unknown may be confused.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Conjunct,
    Disjunct,
    Elsewhere,
}

pub fn rewrite_filter(predicate: Expr, schema: &DFSchema) -> Result<Expr> {
    rewrite(predicate, Place::Conjunct, schema)
}

fn rewrite(expr: Expr, place: Place, schema: &DFSchema) -> Result<Expr> {
    let inner_place = match &expr {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => place,
        Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) if place != Place::Elsewhere => Place::Disjunct,
        Expr::Exists(test) => return check(&test.subquery).map(|()| expr),
        Expr::InSubquery(test) => {
            check(&test.subquery)?;
            let is_plain =
                test.subquery.outer_ref_columns.is_empty() && matches!(*test.expr, Expr::Column(_));
            let is_right =
                if test.negated { place == Place::Conjunct && is_plain } else { place != Place::Elsewhere };
            return if is_right { Ok(expr) } else { three_valued(test, schema) };
        }
        _ => Place::Elsewhere,
    };
    Ok(expr.map_children(|child| rewrite(child, inner_place, schema).map(Transformed::yes))?.data)
}

/// A join has no row for an empty group, and cannot skip rows for each outer row.
fn check(subquery: &Subquery) -> Result<()> {
    let is_correlated =
        |plan: &LogicalPlan| plan.exists(|node| Ok(node.contains_outer_reference())).unwrap_or(true);
    let is_unfit = |node: &LogicalPlan| match node {
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty() && is_correlated(node),
        LogicalPlan::Limit(limit) => {
            !matches!(limit.get_skip_type(), Ok(SkipType::Literal(0))) && is_correlated(node)
        }
        _ => false,
    };
    match subquery.subquery.exists(|node| Ok(is_unfit(node)))? {
        true => not_impl_err!(
            "EXISTS or IN on a correlated subquery with OFFSET or an ungrouped aggregate; compare its value, as in (SELECT count(*) …) > 0"
        ),
        false => Ok(()),
    }
}

/// True if a value is equal; else unknown if a NULL might have been; else false.
fn three_valued(test: &InSubquery, schema: &DFSchema) -> Result<Expr> {
    let (plan, mut size) = (&test.subquery.subquery, 0);
    plan.apply_with_subqueries(|_| {
        size += 1;
        Ok(TreeNodeRecursion::Continue)
    })?;
    if size > LARGEST_COPY || plan.schema().fields().len() != 1 {
        return not_impl_err!(
            "NOT IN on a subquery that is so large, or has several columns; use NOT EXISTS"
        );
    }
    let sought = (*test.expr).clone().transform(|part| match &part {
        Expr::Column(column) => {
            Ok(Transformed::yes(Expr::OuterReferenceColumn(part.to_field(schema)?.1, column.clone())))
        }
        _ => Ok(Transformed::no(part)),
    })?;
    // The engine loses a correlation beneath an alias or a second filter, and without an alias confuses a column
    // outside with one of the same name inside.
    let (value, rows, correlation) = if test.subquery.outer_ref_columns.is_empty() {
        let values = LogicalPlanBuilder::from(plan.clone()).alias("in_list")?;
        (Expr::from(values.schema().qualified_field(0)), values, None)
    } else if let LogicalPlan::Projection(top) = &**plan
        && let LogicalPlan::Filter(filter) = &*top.input
        && !test.expr.column_refs().iter().any(|column| filter.input.schema().has_column(column))
    {
        (top.expr[0].clone().unalias(), filter.input.clone().into(), Some(filter.predicate.clone()))
    } else {
        return not_impl_err!("NOT IN on this correlated subquery; use NOT EXISTS");
    };
    let any = |condition: Expr| {
        let matching = rows.clone().filter(correlation.clone().into_iter().fold(condition, Expr::and))?;
        Result::<Expr>::Ok(exists(Arc::new(matching.build()?)))
    };
    let value = || value.clone();
    when(any(value().eq(sought.data))?, lit(!test.negated))
        .when(
            any(value().is_null())?.or((*test.expr).clone().is_null().and(exists(plan.clone()))),
            lit(ScalarValue::Boolean(None)),
        )
        .otherwise(lit(test.negated))
}
