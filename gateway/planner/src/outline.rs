//! A physical plan in a few plain steps, with the rows that each gave. It has nothing that `EXPLAIN ANALYZE` does not.

use std::fmt;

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

/// The root comes first. Steps that only move rows between threads, or work out columns, are left out.
pub fn outline(plan: &dyn ExecutionPlan, has_run: bool) -> Vec<Step> {
    let mut steps = Vec::new();
    visit(plan, has_run, &mut steps);
    if steps.len() > MOST_STEPS { Vec::new() } else { steps }
}

/// The places of the steps that stand for a node.
fn visit(node: &dyn ExecutionPlan, has_run: bool, steps: &mut Vec<Step>) -> Vec<usize> {
    if steps.len() > MOST_STEPS {
        return Vec::new();
    }
    let inputs =
        |steps: &mut _| node.children().into_iter().flat_map(|own| visit(&**own, has_run, steps)).collect();
    let Some(operation) = operation(node) else { return inputs(steps) };
    let (place, scan) = (steps.len(), node.downcast_ref::<GuardedScanExec>().map(GuardedScanExec::place));
    let rows = node.metrics().and_then(|own| own.output_rows()).filter(|_| has_run).map(|rows| rows as u64);
    let detail = if scan.is_some() { String::new() } else { detail(node) };
    steps.push(Step { operation, detail, rows, inputs: Vec::new(), scan });
    steps[place].inputs = inputs(steps);
    vec![place]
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

/// The tree's form of a node, unlike the indented one, has no value that the query has read.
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
