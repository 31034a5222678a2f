//! Which columns of which tables each column of a query is made from.

use std::collections::BTreeSet;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, TableReference};
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan};

use crate::TableName;

/// A table, and a column of it.
pub type Origins = BTreeSet<(TableName, String)>;

/// For each column of the plan. Those that only choose or order its rows are no origins.
pub fn of(plan: &LogicalPlan) -> Vec<Origins> {
    let inputs: Vec<_> = plan.inputs().into_iter().map(|input| (input, of(input))).collect();
    let of_column = |column: &Column| {
        inputs.iter().find_map(|(input, origins)| origins.get(input.schema().maybe_index_of_column(column)?))
    };
    let of_expr = |expr: &Expr| {
        let mut origins = Origins::new();
        let _ = expr.apply(|part| {
            match part {
                Expr::Column(column) => origins.extend(of_column(column).into_iter().flatten().cloned()),
                Expr::ScalarSubquery(own) => origins.extend(of(&own.subquery).into_iter().flatten()),
                Expr::InSubquery(own) => origins.extend(of(&own.subquery.subquery).into_iter().flatten()),
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        });
        origins
    };
    let by_place = |place: usize| {
        inputs.iter().filter_map(|(_, origins)| origins.get(place)).flatten().cloned().collect()
    };
    let columns = plan.schema().columns();
    match plan {
        LogicalPlan::TableScan(scan) => match (scan.source.get_logical_plan(), &scan.table_name) {
            (Some(view), _) => {
                let origins = of(&view);
                let named = |column: &Column| {
                    view.schema().fields().iter().position(|own| *own.name() == column.name)
                };
                columns
                    .iter()
                    .map(|column| named(column).map(|place| origins[place].clone()).unwrap_or_default())
                    .collect()
            }
            (None, TableReference::Full { catalog, schema, table }) => {
                let table = TableName {
                    source: catalog.to_string(),
                    schema: schema.to_string(),
                    name: table.to_string(),
                };
                columns.into_iter().map(|column| [(table.clone(), column.name)].into()).collect()
            }
            _ => vec![Origins::new(); columns.len()],
        },
        LogicalPlan::Projection(own) => own.expr.iter().map(of_expr).collect(),
        LogicalPlan::Distinct(Distinct::On(own)) => own.select_expr.iter().map(of_expr).collect(),
        LogicalPlan::Unnest(own) => own.dependency_indices.iter().copied().map(by_place).collect(),
        LogicalPlan::Join(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Window(_) => {
            let parts = plan.expressions().into_iter().flat_map(|expr| match expr {
                Expr::GroupingSet(sets) => sets.distinct_expr().into_iter().cloned().collect(),
                other => vec![other],
            });
            let parts: Vec<_> = parts.map(|expr| (format!("{}", expr.schema_name()), expr.clone())).collect();
            let computed = |column: &Column| {
                parts.iter().find(|(name, _)| *name == column.name).map(|(_, expr)| of_expr(expr))
            };
            columns
                .iter()
                .map(|column| of_column(column).cloned().or_else(|| computed(column)).unwrap_or_default())
                .collect()
        }
        _ => (0..columns.len()).map(by_place).collect(),
    }
}
