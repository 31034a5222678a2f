//! A grouping that a query has more than once, as it does of a `WITH` query that it names twice, is run once.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::LogicalPlan;

use super::nodes::KeysNode;
use super::order::is_movable;
use crate::keys::Shipment;

/// Puts each such grouping under a node that has no keys, and whose shipment the others share.
pub fn mark(plan: LogicalPlan) -> Result<LogicalPlan> {
    let (mut groupings, mut recurs) = (Vec::<(LogicalPlan, Option<Arc<Shipment>>)>::new(), false);
    plan.apply_with_subqueries(|node| {
        recurs |= matches!(node, LogicalPlan::RecursiveQuery(_));
        if matches!(node, LogicalPlan::Aggregate(_)) {
            match groupings.iter_mut().find(|(known, _)| known == node) {
                Some((_, shipment)) => {
                    *shipment = Some(Shipment::new(String::new()));
                    return Ok(TreeNodeRecursion::Jump);
                }
                None => groupings.push((node.clone(), None)),
            }
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    let varies = |node: &LogicalPlan| Ok(!node.expressions().iter().all(is_movable));
    groupings.retain(|(own, shipment)| shipment.is_some() && own.exists(varies).is_ok_and(|varies| !varies));
    if recurs || groupings.is_empty() {
        return Ok(plan);
    }
    let marked = plan.transform_down_with_subqueries(|input| {
        Ok(match groupings.iter().find(|(known, _)| *known == input).and_then(|(_, own)| own.clone()) {
            Some(shipment) => {
                let node = KeysNode { input, keys: Vec::new(), shipment };
                Transformed::new(node.into(), true, TreeNodeRecursion::Jump)
            }
            None => Transformed::no(input),
        })
    });
    Ok(marked?.data)
}
