//! Large queries run on threads of their own and take turns, so that the gateway's others stay free for small queries
//! and health checks.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::physical_plan::ExecutionPlan;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::growth::Ceiling;
use crate::scan::GuardedScanExec;
use crate::tasks::{acquire, sent_by};
use crate::{Error, Result, STACK_BYTES};

type Batches = BoxStream<'static, Result<RecordBatch>>;

/// These give no more rows than they take.
const LIGHT: [&str; 16] = [
    "AggregateExec",
    "BoundedWindowAggExec",
    "CoalesceBatchesExec",
    "CoalescePartitionsExec",
    "CooperativeExec",
    "EmptyExec",
    "FilterExec",
    "GlobalLimitExec",
    "LocalLimitExec",
    "PlaceholderRowExec",
    "ProjectionExec",
    "RepartitionExec",
    "RepeatsExec",
    "SortPreservingMergeExec",
    "UnionExec",
    "WindowAggExec",
];

/// Whether it reads few rows, and joins nothing.
pub fn is_small(plan: &Arc<dyn ExecutionPlan>) -> bool {
    match plan.downcast_ref::<GuardedScanExec>() {
        Some(exec) => exec.scan().read.is_small(),
        None => {
            (LIGHT.contains(&plan.name()) || plan.name().starts_with("SortExec"))
                && plan.children().into_iter().all(is_small)
        }
    }
}

pub struct Heavy {
    runtime: Option<Runtime>,
    turns: Arc<Semaphore>,
    ceiling: Ceiling,
}

impl Heavy {
    pub fn new(at_once: usize, ceiling: Ceiling) -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .enable_all()
            .thread_name("heavy")
            .thread_stack_size(STACK_BYTES)
            .build();
        let runtime = runtime.map_err(|cause| Error::Internal(cause.to_string()))?;
        Ok(Self { runtime: Some(runtime), turns: Semaphore::new(at_once).into(), ceiling })
    }

    /// In the order of asking.
    pub async fn turn(&self) -> Result<OwnedSemaphorePermit> {
        acquire(&self.turns).await
    }

    pub fn run(&self, mut batches: Batches) -> Batches {
        let (runtime, ceiling) = (self.runtime.as_ref().map(|own| own.handle().clone()), self.ceiling);
        let passed = sent_by(runtime, move |sender| async move {
            let pump = async {
                while let Some(batch) = batches.try_next().await?
                    && sender.send(batch).await.is_ok()
                {}
                Ok(())
            };
            tokio::select! {
                pumped = pump => pumped,
                error = ceiling.passed() => Err(error),
            }
        });
        passed.boxed()
    }
}

/// It may be dropped within another runtime, where it must not wait.
impl Drop for Heavy {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
