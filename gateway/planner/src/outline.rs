//! A physical plan in a few plain steps, with the rows that each gave. It has nothing that `EXPLAIN ANALYZE` does not.

use std::fmt;
use std::sync::Arc;

use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan};

use crate::scan::GuardedScanExec;

const MOST_STEPS: usize = 200;
const LONGEST_DETAIL: usize = 240;

pub struct Step {
    pub operation: &'static str,
    pub detail: String,
    pub rows: Option<u64>,
    /// Places in the list of steps.
    pub inputs: Vec<usize>,
    /// For a read of a source, its place among the query's scans.
    pub scan: Option<usize>,
}

/// Each step with its operator, the root first. Those that only move rows between threads, or work out columns, are
/// left out.
pub struct Outline(Vec<(Step, Arc<dyn ExecutionPlan>)>);

impl Outline {
    /// Make it before the plan runs: afterwards, an operator may show values that the query has read.
    pub fn of(plan: &Arc<dyn ExecutionPlan>) -> Self {
        let mut outline = Self(Vec::new());
        outline.visit(plan);
        if outline.0.len() > MOST_STEPS { Self(Vec::new()) } else { outline }
    }

    pub fn into_steps(self, has_run: bool) -> Vec<Step> {
        let counted = |(step, node): (Step, Arc<dyn ExecutionPlan>)| {
            let rows = node.metrics().and_then(|own| own.output_rows()).filter(|_| has_run);
            Step { rows: rows.map(|rows| rows as u64), ..step }
        };
        self.0.into_iter().map(counted).collect()
    }

    /// The places of the steps that stand for a node.
    fn visit(&mut self, node: &Arc<dyn ExecutionPlan>) -> Vec<usize> {
        if self.0.len() > MOST_STEPS {
            return Vec::new();
        }
        let inputs =
            |outline: &mut Self| node.children().into_iter().flat_map(|own| outline.visit(own)).collect();
        let Some(operation) = operation(&**node) else { return inputs(self) };
        let (place, scan) =
            (self.0.len(), node.downcast_ref::<GuardedScanExec>().map(GuardedScanExec::place));
        let detail = if scan.is_some() { String::new() } else { detail(&**node) };
        self.0.push((Step { operation, detail, rows: None, inputs: Vec::new(), scan }, node.clone()));
        self.0[place].0.inputs = inputs(self);
        vec![place]
    }
}

fn operation(node: &dyn ExecutionPlan) -> Option<&'static str> {
    let is_partial =
        |own: &AggregateExec| matches!(own.mode(), AggregateMode::Partial | AggregateMode::PartialReduce);
    Some(match node.name() {
        "GuardedScanExec" => "Read",
        "KeysExec" => "Collect join keys",
        "FilterExec" => "Filter",
        "AggregateExec" if node.downcast_ref().is_some_and(is_partial) => return None,
        "AggregateExec" => "Group",
        "GlobalLimitExec" => "Limit",
        "UnionExec" | "InterleaveExec" => "Union",
        "UnnestExec" => "Unnest",
        "RecursiveQueryExec" => "Recurse",
        "SortPreservingMergeExec" => return None,
        name if name.contains("Sort") && !name.contains("Join") => "Sort",
        name if name.contains("Join") => "Join",
        name if name.contains("Window") => "Window",
        _ => match node.children().len() {
            0 => "Make rows",
            1 => return None,
            _ => "Combine",
        },
    })
}

fn detail(node: &dyn ExecutionPlan) -> String {
    let text = fmt::from_fn(|f| node.fmt_as(DisplayFormatType::TreeRender, f)).to_string();
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("mode="));
    let text = Vec::from_iter(lines).join("\n");
    let text = without_positions(&text[..text.floor_char_boundary(2 * LONGEST_DETAIL)]);
    match text.len() > LONGEST_DETAIL {
        true => format!("{}…", &text[..text.floor_char_boundary(LONGEST_DETAIL)]),
        false => text,
    }
}

/// The engine writes some columns with their positions, as in `total@2`.
fn without_positions(text: &str) -> String {
    let mut parts = text.split('@');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| match part.trim_start_matches(|c: char| c.is_ascii_digit()) {
        rest if rest.len() < part.len() && all.matches('\'').count() % 2 == 0 => all + rest,
        _ => all + "@" + part,
    })
}
