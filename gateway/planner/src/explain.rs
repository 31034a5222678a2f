//! The answer to `EXPLAIN`: what runs where in plain words, and then the engine's own plan.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::format::ExplainFormat;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::display::DisplayableExecutionPlan;

use crate::{Error, Result, ScanReport};

#[derive(Clone)]
pub struct Explanation {
    /// The query is run, and its rows are thrown away.
    pub analyzes: bool,
    is_verbose: bool,
    format: ExplainFormat,
    /// Why work stays in the gateway.
    notes: Vec<String>,
    logical: String,
}

impl Explanation {
    /// The query itself, and how it is to be explained if it is.
    pub fn split(plan: LogicalPlan) -> (LogicalPlan, Option<Self>) {
        let (query, analyzes, is_verbose, format) = match plan {
            LogicalPlan::Explain(own) => (own.plan, false, own.verbose, own.explain_format),
            LogicalPlan::Analyze(own) => (own.input, true, own.verbose, own.format),
            query => return (query, None),
        };
        let explanation = Self { analyzes, is_verbose, format, notes: Vec::new(), logical: String::new() };
        (Arc::unwrap_or_clone(query), Some(explanation))
    }

    pub fn of(self, plan: &LogicalPlan, notes: Vec<String>) -> Self {
        Self { notes, logical: plan.display_indent().to_string(), ..self }
    }

    pub fn schema() -> SchemaRef {
        Arc::new(Schema::new(
            ["plan_type", "plan"].map(|name| Field::new(name, DataType::Utf8, true)).to_vec(),
        ))
    }

    pub fn batch(&self, physical: &dyn ExecutionPlan, mut scans: Vec<ScanReport>) -> Result<RecordBatch> {
        if self.analyzes {
            scans = scans.into_iter().map(ScanReport::ended).collect();
        }
        let shown = match self.analyzes {
            true => DisplayableExecutionPlan::with_metrics(physical),
            false => DisplayableExecutionPlan::new(physical),
        };
        let physical = match self.format {
            ExplainFormat::Indent => shown.indent(self.is_verbose).to_string(),
            ExplainFormat::Tree => shown.tree_render().to_string(),
            ExplainFormat::PostgresJSON => shown.pgjson(self.is_verbose).to_string(),
            ExplainFormat::Graphviz => shown.graphviz().to_string(),
        };
        let logical = self.is_verbose.then(|| ("logical_plan", self.logical.clone()));
        let rows = [Some(("summary", self.summary(&scans))), logical, Some(("physical_plan", physical))];
        let (kinds, texts): (Vec<_>, Vec<_>) = rows.into_iter().flatten().unzip();
        let columns: Vec<ArrayRef> =
            vec![Arc::new(StringArray::from(kinds)), Arc::new(StringArray::from(texts))];
        RecordBatch::try_new(Self::schema(), columns).map_err(|cause| Error::Internal(cause.to_string()))
    }

    fn summary(&self, scans: &[ScanReport]) -> String {
        let (mut lines, mut totals) = (Vec::new(), BTreeMap::<_, (u64, u64, Duration)>::new());
        let amounts = |rows, bytes, time: Duration| {
            format!(
                "{rows} row{} and {bytes} bytes in {:.1} ms",
                if rows == 1 { "" } else { "s" },
                time.as_secs_f64() * 1e3
            )
        };
        for scan in scans {
            let Some((table, _)) = scan.tables.first() else { continue };
            lines.push(format!("For {}, {} is sent: {}", scan.name(), table.source, scan.statement));
            lines.extend(scan.notes.iter().map(|note| format!("  {note}")));
            lines.extend(
                self.analyzes.then(|| format!("  It gave {}.", amounts(scan.rows, scan.bytes, scan.time))),
            );
            let total = totals.entry(&table.source).or_default();
            *total = (total.0 + scan.rows, total.1 + scan.bytes, total.2 + scan.time);
        }
        lines.extend(scans.is_empty().then(|| "No source is read.".into()));
        lines.extend(self.notes.iter().cloned());
        let total =
            |(source, (rows, bytes, time))| format!("In all, {source} gave {}.", amounts(rows, bytes, time));
        lines.extend(totals.into_iter().filter(|_| self.analyzes).map(total));
        lines.join("\n")
    }
}
