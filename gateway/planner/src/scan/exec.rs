//! The guarded scan in the physical plan. It is a leaf, takes no filters and shows only what has passed its guard.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result as EngineResult, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::filter::batch_filter;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, StatisticsArgs,
};
use futures::TryStreamExt;
use vlake_connector::Request;

use super::meter::Meter;
use super::{Read, lanes};
use crate::{Error, Result, keys};

pub struct Scan {
    pub read: Read,
    /// The read's own, ready to run.
    pub filters: Vec<Arc<dyn PhysicalExpr>>,
    pub outputs: Vec<Arc<dyn PhysicalExpr>>,
    pub meter: Arc<Meter>,
}

impl Scan {
    /// Waits for the join keys that narrow the request. `None` if a join has none, so that nothing need be read.
    pub async fn request(&self, context: &Arc<TaskContext>) -> Result<Option<Request>> {
        if self.read.tables.iter().all(|table| table.keys.is_empty()) {
            return Ok(Some(self.read.request.clone()));
        }
        let (mut conditions, mut notes) = (Vec::new(), Vec::new());
        for table in &self.read.tables {
            conditions.push(keys::conditions(table, context, &mut notes).await?);
        }
        let mut report = self.meter.report.lock();
        report.notes = notes;
        let Some(conditions) = conditions.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let request = self.read.narrowed(&conditions, &mut report)?;
        self.read.check_keyed(&request, false).map(|()| Some(request))
    }

    /// Turns a batch from the source into what the caller may have.
    pub fn guard(&self, mut batch: RecordBatch) -> Result<RecordBatch> {
        let mut apply = || -> EngineResult<RecordBatch> {
            for filter in &self.filters {
                batch = batch_filter(&batch, filter)?;
            }
            let columns =
                self.outputs.iter().map(|output| output.evaluate(&batch)?.into_array(batch.num_rows()));
            let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            Ok(RecordBatch::try_new_with_options(
                self.read.schema.clone(),
                columns.collect::<EngineResult<_>>()?,
                &rows,
            )?)
        };
        let guarded = apply().map_err(|cause| match self.read.is_plain() {
            true => cause.into(),
            false => Error::Forbidden(format!(
                "a policy on {} failed on one of its rows; tell an administrator",
                self.read.name()
            )),
        })?;
        self.meter.count(self.read.first(), &guarded).map(|()| guarded)
    }
}

pub struct GuardedScanExec {
    scan: Arc<Scan>,
    rows: Option<f64>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl GuardedScanExec {
    /// It has one partition whatever its splits, which are known only when it runs.
    pub fn new(scan: Scan, rows: Option<f64>) -> Self {
        let properties = one_partition(scan.read.schema.clone());
        Self { scan: Arc::new(scan), rows, properties, metrics: ExecutionPlanMetricsSet::new() }
    }

    /// Among the query's scans.
    pub fn place(&self) -> usize {
        self.scan.meter.place
    }
}

pub fn one_partition(schema: SchemaRef) -> Arc<PlanProperties> {
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(schema),
        Partitioning::UnknownPartitioning(1),
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
}

/// Never exact, so that no count is answered from them.
pub fn estimated(schema: &SchemaRef, rows: Option<f64>) -> Arc<Statistics> {
    let mut statistics = Statistics::new_unknown(schema);
    if let Some(rows) = rows.map(|rows| rows.min(1e12).ceil() as usize) {
        let width: usize =
            schema.fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(32)).sum();
        statistics.num_rows = Precision::Inexact(rows);
        statistics.total_byte_size = Precision::Inexact(rows.saturating_mul(width.max(1)));
    }
    Arc::new(statistics)
}

impl fmt::Debug for GuardedScanExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for GuardedScanExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (table, shown) = (self.scan.read.name(), self.scan.meter.report.lock().statement.clone());
        match format {
            DisplayFormatType::TreeRender => write!(f, "table={table}\nsends={shown}"),
            DisplayFormatType::Default | DisplayFormatType::Verbose => {
                write!(f, "GuardedScanExec: table={table}, sends={shown}")
            }
        }
    }
}

impl ExecutionPlan for GuardedScanExec {
    fn name(&self) -> &str {
        "GuardedScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    /// A policy's expressions are not for any rule to see.
    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> EngineResult<TreeNodeRecursion>,
    ) -> EngineResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> EngineResult<SendableRecordBatchStream> {
        let rows = MetricBuilder::new(&self.metrics).output_rows(partition);
        let batches = lanes::read(self.scan.clone(), context)
            .inspect_ok(move |batch| rows.add(batch.num_rows()))
            .err_into();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn statistics_from_inputs(
        &self,
        _inputs: &[Arc<Statistics>],
        _args: &StatisticsArgs,
    ) -> EngineResult<Arc<Statistics>> {
        Ok(estimated(&self.schema(), self.rows))
    }
}
