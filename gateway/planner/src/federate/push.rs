//! Handing a source the largest parts of a plan that it does exactly, where that is the cheaper way.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{FetchType, LogicalPlan, SkipType};

use super::remote::{Remote, SEVERAL_SOURCES};
use super::{Notes, Reason, names, tables};

pub fn push(plan: LogicalPlan, notes: &Notes) -> Result<LogicalPlan> {
    let stays = |work: &str, plan: &LogicalPlan, why: Reason| {
        notes.add(|| format!("The {work} of {} is done in the gateway, since {why}.", names(plan)));
    };
    let pushed = plan.transform_down(|mut plan| {
        match &mut plan {
            // A source need only give the first rows, so the gateway still sorts and counts them.
            LogicalPlan::Sort(sort) => {
                let rows = sort.fetch.ok_or("it keeps every row");
                match rows.and_then(|rows| {
                    Remote::of(&sort.input, true)?.top(&sort.expr, sort.input.schema(), rows)
                }) {
                    Ok(remote) => sort.input = Arc::new(remote.instead_of(&sort.input)?),
                    Err(why) => stays("sort", &sort.input, why),
                }
            }
            LogicalPlan::Limit(limit) => {
                if let (SkipType::Literal(skip), FetchType::Literal(Some(rows))) =
                    (limit.get_skip_type()?, limit.get_fetch_type()?)
                    && let Ok(remote) = Remote::of(&limit.input, true)
                    && remote.is_computed()
                    && let Ok(remote) = remote.first(skip.saturating_add(rows))
                {
                    limit.input = Arc::new(remote.instead_of(&limit.input)?);
                }
            }
            LogicalPlan::Aggregate(_)
            | LogicalPlan::Join(_)
            | LogicalPlan::Filter(_)
            | LogicalPlan::Projection(_) => match (Remote::of(&plan, false), &plan) {
                (Ok(remote), _) if remote.is_computed() => plan = remote.instead_of(&plan)?,
                (Err(why), LogicalPlan::Aggregate(_)) => stays("grouping", &plan, why),
                (Err(_), LogicalPlan::Join(_)) if spans_sources(&plan) => {
                    stays("join", &plan, SEVERAL_SOURCES)
                }
                (Err(why), LogicalPlan::Join(_)) => stays("join", &plan, why),
                _ => {}
            },
            _ => {}
        }
        Ok(Transformed::yes(plan))
    });
    Ok(pushed?.data)
}

fn spans_sources(plan: &LogicalPlan) -> bool {
    tables(plan).windows(2).any(|pair| pair[0].link.name != pair[1].link.name)
}
