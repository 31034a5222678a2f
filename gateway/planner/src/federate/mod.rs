//! Deciding where the work of an optimized plan runs: the order of its joins, what its sources do themselves, and
//! which joins send their keys.

mod estimate;
mod measures;
mod nodes;
mod order;
mod push;
mod remote;
mod reuse;
mod search;
mod selectivity;
mod ship;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::expr_rewriter::{unnormalize_col, unnormalize_cols};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Filter, LogicalPlan, TableScan};

use self::estimate::Estimate;
pub use self::nodes::{NodePlanner, ReadNode};
use crate::scan::{GuardedTable, Opened};

/// Why work stays in the gateway. It completes "… in the gateway, since".
type Reason = &'static str;

/// What `EXPLAIN` says of the work that stays in the gateway. Other queries keep none.
pub struct Notes(Option<RefCell<Vec<String>>>);

impl Notes {
    pub fn new(are_wanted: bool) -> Self {
        Self(are_wanted.then(RefCell::default))
    }

    fn add(&self, note: impl FnOnce() -> String) {
        let Some(notes) = &self.0 else { return };
        let note = note();
        if !notes.borrow().contains(&note) {
            notes.borrow_mut().push(note);
        }
    }

    pub fn into_lines(self) -> Vec<String> {
        self.0.map(RefCell::into_inner).unwrap_or_default()
    }
}

pub fn federate(plan: LogicalPlan, notes: &Notes) -> Result<LogicalPlan> {
    with_subqueries(reuse::mark(plan)?, notes)
}

/// The engine runs equal subqueries once, so they must stay equal.
fn with_subqueries(plan: LogicalPlan, notes: &Notes) -> Result<LogicalPlan> {
    let (mut has_join, mut subqueries) = (false, Vec::<(LogicalPlan, LogicalPlan)>::new());
    let read = plan.transform_down(|plan| {
        has_join |= matches!(plan, LogicalPlan::Join(_));
        match &plan {
            LogicalPlan::TableScan(scan) => {
                return Ok(read(scan)?.map_or(Transformed::no(plan), Transformed::yes));
            }
            LogicalPlan::Filter(filter) if notes.0.is_some() => explain(filter, notes),
            _ => {}
        }
        plan.map_subqueries(|subquery| {
            let at = subqueries.iter().position(|(known, _)| *known == subquery).unwrap_or(subqueries.len());
            if at == subqueries.len() {
                let planned = subquery.clone().map_children(|inner| {
                    Ok(Transformed::yes(ship::as_keys(with_subqueries(inner, notes)?)))
                });
                subqueries.push((subquery, planned?.data));
            }
            Ok(Transformed::yes(subqueries[at].1.clone()))
        })
    });
    let plan = if has_join { order::order(read?.data)? } else { read?.data };
    let plan = push::push(plan, notes)?;
    if has_join || !subqueries.is_empty() { ship::ship(plan, notes) } else { Ok(plan) }
}

fn with_table<T>(scan: &TableScan, work: impl FnOnce(&GuardedTable) -> T) -> Option<T> {
    source_as_provider(&scan.source).ok()?.downcast_ref::<GuardedTable>().map(work)
}

fn read(scan: &TableScan) -> Result<Option<LogicalPlan>> {
    let filters = unnormalize_cols(scan.filters.iter().cloned());
    let Some(read) = with_table(scan, |table| table.read(scan.projection.as_ref(), &filters, scan.fetch))
    else {
        return Ok(None);
    };
    let read = read?;
    let estimate = Estimate::of_table(&read, &filters);
    Ok(Some(ReadNode { read, schema: scan.projected_schema.clone(), filters, estimate }.into()))
}

fn explain(filter: &Filter, notes: &Notes) {
    let LogicalPlan::TableScan(scan) = &*filter.input else { return };
    with_table(scan, |table| {
        for test in split_conjunction(&filter.predicate) {
            let (test, name) = (unnormalize_col(test.clone()), &table.opened.name);
            let why = table.fit(&test).err().unwrap_or("the source may give other rows too");
            notes.add(|| {
                format!("The test {} on {name} is made in the gateway, since {why}.", test.human_display())
            });
        }
    });
}

/// Every table that the plan reads, in its subqueries too.
fn tables(plan: &LogicalPlan) -> Vec<Arc<Opened>> {
    let mut tables = Vec::new();
    let _ = plan.apply_with_subqueries(|node| {
        tables.extend(
            ReadNode::of(node).iter().flat_map(|node| &node.read.tables).map(|own| own.table.clone()),
        );
        Ok(TreeNodeRecursion::Continue)
    });
    tables
}

fn names(plan: &LogicalPlan) -> String {
    let names: BTreeSet<_> = tables(plan).iter().map(|table| table.name.to_string()).collect();
    if names.is_empty() { "the query's own values".into() } else { Vec::from_iter(names).join(", ") }
}
