//! The operator over the side of a join that gives keys. Its input is read once, by whoever asks first: the join,
//! or a scan that waits for the keys. The rows are kept until the join takes them.
//!
//! Operators with no keys share a shipment if their inputs are alike. Then each is given the rows of the first.

use std::fmt;
use std::sync::{Arc, OnceLock};

use async_stream::try_stream;
use datafusion::arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use datafusion::arrow::compute::concat;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result as EngineResult, Statistics};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, StatisticsArgs, execute_stream,
};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryStreamExt};
use parking_lot::Mutex;

use crate::Result;
use crate::scan::{estimated, partitions};

/// A side with more than this gives no keys, and the rest of it is streamed.
const MOST_ROWS: usize = 1_000_000;
const MOST_BYTES: usize = 64 << 20;

type Input = (Arc<dyn ExecutionPlan>, Vec<Arc<dyn PhysicalExpr>>);
type Gathering = Shared<BoxFuture<'static, Result<Arc<Gathered>>>>;

/// The keys of one join, on their way.
pub struct Shipment {
    /// The tables that they come from.
    pub from: String,
    input: OnceLock<Option<Input>>,
    gathered: OnceLock<Gathering>,
}

struct Gathered {
    /// Each key's value in every row, if the side has ended.
    keys: Option<Vec<ArrayRef>>,
    rows: Mutex<Option<Rows>>,
}

struct Rows {
    kept: Vec<RecordBatch>,
    memory: MemoryReservation,
    rest: Option<SendableRecordBatchStream>,
}

impl Shipment {
    pub fn new(from: String) -> Arc<Self> {
        Arc::new(Self { from, input: OnceLock::new(), gathered: OnceLock::new() })
    }

    /// For an operator that only passes its rows on.
    pub fn empty() -> Arc<Self> {
        Arc::new(Self { from: String::new(), input: OnceLock::from(None), gathered: OnceLock::new() })
    }

    /// `None` if the side is too large to keep.
    pub(super) async fn keys(&self, context: &Arc<TaskContext>) -> Result<Option<Vec<ArrayRef>>> {
        Ok(self.gathered(context).await?.and_then(|gathered| gathered.keys.clone()))
    }

    /// `None` if they are not there to be had, so that the operator must run its own input.
    async fn rows(&self, exec: &KeysExec, context: &Arc<TaskContext>) -> Result<Option<Rows>> {
        let Some(gathered) = self.gathered(context).await? else { return Ok(None) };
        let is_own = self
            .input
            .get()
            .and_then(Option::as_ref)
            .is_some_and(|(input, _)| Arc::ptr_eq(input, &exec.input));
        let mut rows = gathered.rows.lock();
        Ok(match &*rows {
            Some(Rows { kept, memory, rest: None }) if exec.keys.is_empty() => {
                Some(Rows { kept: kept.clone(), memory: memory.new_empty(), rest: None })
            }
            _ => rows.take_if(|_| is_own),
        })
    }

    /// `None` if the engine has planned the side away.
    async fn gathered(&self, context: &Arc<TaskContext>) -> Result<Option<Arc<Gathered>>> {
        let Some(Some(input)) = self.input.get() else { return Ok(None) };
        let start = || gather(input.clone(), context.clone()).boxed().shared();
        self.gathered.get_or_init(start).clone().await.map(Some)
    }
}

async fn gather((input, keys): Input, context: Arc<TaskContext>) -> Result<Arc<Gathered>> {
    let memory = MemoryConsumer::new("join keys").register(context.memory_pool());
    let (schema, mut batches) = (input.schema(), execute_stream(input, context)?);
    let (mut kept, mut count) = (Vec::new(), 0);
    let rest = loop {
        let Some(batch) = batches.try_next().await? else { break None };
        count += batch.num_rows();
        let has_room = memory.try_grow(batch.get_array_memory_size()).is_ok();
        kept.push(batch);
        if !has_room || count > MOST_ROWS || memory.size() > MOST_BYTES {
            break Some(batches);
        }
    };
    let values = |key: &Arc<dyn PhysicalExpr>| -> EngineResult<ArrayRef> {
        let parts = kept.iter().map(|batch| key.evaluate(batch)?.into_array(batch.num_rows()));
        let parts = parts.chain([key.data_type(&schema).map(|own| new_empty_array(&own))]);
        let parts = parts.collect::<EngineResult<Vec<_>>>()?;
        Ok(concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?)
    };
    // If a key cannot be worked out, it is for the join to fail on it.
    let keys = rest.is_none().then(|| keys.iter().map(|key| values(key).ok()).collect()).flatten();
    Ok(Arc::new(Gathered { keys, rows: Mutex::new(Some(Rows { kept, memory, rest })) }))
}

/// Gives each shipment its input, which is known only once the plan is final.
pub fn bind(plan: &Arc<dyn ExecutionPlan>) {
    if let Some(exec) = plan.downcast_ref::<KeysExec>() {
        exec.shipment.input.get_or_init(|| Some((exec.input.clone(), exec.keys.clone())));
    }
    plan.children().into_iter().for_each(bind);
}

#[derive(Clone)]
pub struct KeysExec {
    input: Arc<dyn ExecutionPlan>,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    shipment: Arc<Shipment>,
    rows: f64,
    properties: Arc<PlanProperties>,
}

impl KeysExec {
    /// `rows` is an estimate.
    pub fn new(
        input: Arc<dyn ExecutionPlan>,
        keys: Vec<Arc<dyn PhysicalExpr>>,
        shipment: Arc<Shipment>,
        rows: f64,
    ) -> Self {
        Self { properties: partitions(input.schema(), 1), input, keys, shipment, rows }
    }

    pub fn over(&self, input: Arc<dyn ExecutionPlan>) -> Self {
        Self::new(input, self.keys.clone(), self.shipment.clone(), self.rows)
    }
}

impl fmt::Debug for KeysExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for KeysExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if format == DisplayFormatType::TreeRender { "" } else { "KeysExec: " };
        write!(f, "{name}keys={}", Vec::from_iter(self.keys.iter().map(ToString::to_string)).join(", "))
    }
}

impl ExecutionPlan for KeysExec {
    fn name(&self) -> &str {
        "KeysExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> EngineResult<TreeNodeRecursion>,
    ) -> EngineResult<TreeNodeRecursion> {
        self.keys
            .iter()
            .try_fold(TreeNodeRecursion::Continue, |so_far, key| so_far.visit_sibling(|| visit(key)))
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(self.over(children.swap_remove(0))))
    }

    fn execute(
        &self,
        _partition: usize,
        context: Arc<TaskContext>,
    ) -> EngineResult<SendableRecordBatchStream> {
        let exec = self.clone();
        let batches = try_stream! {
            let rest = match exec.shipment.rows(&exec, &context).await? {
                Some(Rows { kept, memory, rest }) => {
                    for batch in kept {
                        memory.shrink(batch.get_array_memory_size().min(memory.size()));
                        yield batch;
                    }
                    rest
                }
                None => Some(execute_stream(exec.input, context)?),
            };
            if let Some(mut rest) = rest {
                while let Some(batch) = rest.try_next().await? {
                    yield batch;
                }
            }
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn statistics_from_inputs(
        &self,
        _inputs: &[Arc<Statistics>],
        _args: &StatisticsArgs,
    ) -> EngineResult<Arc<Statistics>> {
        Ok(estimated(&self.schema(), Some(self.rows)))
    }
}
