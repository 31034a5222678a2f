//! The guarded scan in the physical plan. It is a leaf, takes no filters and shows only what has passed its guard.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result as EngineResult, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, EmptyRecordBatchStream, ExecutionPlan, Partitioning, PlanProperties,
    StatisticsArgs,
};
use futures::TryStreamExt;
use tokio::runtime::Handle;
use uuid::Uuid;
use vlake_connector::Request;

use super::meter::Meter;
use super::{Read, Sieve, bytes_of, lanes};
use crate::tasks::run_on;
use crate::{Error, Result, keys};

pub struct Scan {
    pub read: Read,
    pub sieve: Sieve,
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
    pub fn guard(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let guarded = self.sieve.apply(batch).map_err(|cause| match self.read.is_plain() {
            true => cause.into(),
            false => self.read.policy_failure(),
        })?;
        self.meter.add(self.read.first(), guarded.num_rows() as u64, bytes_of(&guarded)).map(|()| guarded)
    }

    /// Does the work at the source within its time limit. That is on the gateway's first threads whatever the query,
    /// since a connection stays with the threads that opened it.
    pub async fn timed<T: Send + 'static>(
        self: Arc<Self>,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (table, _stopwatch) = (self.read.first(), self.meter.start());
        let task = run_on(table.scans.home.clone().unwrap_or_else(Handle::current), work);
        let Some(limit) = table.link.protection.statement_timeout else { return task.await };
        tokio::time::timeout(limit, task).await.map_err(|_| {
            Error::Protected(format!(
                "the source {} allows a read {limit:?} (statement_timeout), and that of {} took longer; filter it by an \
                 indexed column, and take the answer as it comes",
                table.link.name,
                self.read.name()
            ))
        })?
    }
}

pub struct GuardedScanExec {
    scan: Arc<Scan>,
    rows: Option<f64>,
    /// If it is for workers to read.
    pub ticket: Option<Uuid>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl GuardedScanExec {
    /// It has one partition whatever its splits, which are known only when it runs. For workers it has their `lanes`.
    pub fn new(scan: Scan, rows: Option<f64>, lanes: Option<usize>) -> Self {
        let (properties, ticket) =
            (partitions(scan.read.schema.clone(), lanes.unwrap_or(1)), lanes.map(|_| Uuid::new_v4()));
        Self { scan: Arc::new(scan), rows, ticket, properties, metrics: ExecutionPlanMetricsSet::new() }
    }

    pub fn scan(&self) -> &Arc<Scan> {
        &self.scan
    }

    /// Among the query's scans.
    pub fn place(&self) -> usize {
        self.scan.meter.place
    }
}

pub fn partitions(schema: SchemaRef, count: usize) -> Arc<PlanProperties> {
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(schema),
        Partitioning::UnknownPartitioning(count),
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
        if partition > 0 {
            return Ok(Box::pin(EmptyRecordBatchStream::new(self.schema())));
        }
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
