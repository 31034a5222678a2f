//! Large queries run on threads of their own and take turns, so that the gateway's others stay free for small queries
//! and health checks.

use std::sync::Arc;

use async_stream::try_stream;
use datafusion::physical_plan::ExecutionPlan;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;

use crate::growth::Ceiling;
use crate::scan::GuardedScanExec;
use crate::tasks::{acquire, finish};
use crate::{Error, Result, STACK_BYTES};

/// These give no more rows than they take.
const LIGHT: [&str; 17] = [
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
    "SortExec",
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
    handle: Handle,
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
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            turns: Semaphore::new(at_once).into(),
            ceiling,
        })
    }

    /// In the order of asking.
    pub async fn turn(&self) -> Result<OwnedSemaphorePermit> {
        acquire(&self.turns).await
    }

    pub fn run<T: Send + 'static>(
        &self,
        mut items: BoxStream<'static, Result<T>>,
    ) -> BoxStream<'static, Result<T>> {
        let (handle, ceiling) = (self.handle.clone(), self.ceiling);
        let passed = try_stream! {
            let ((sender, mut receiver), mut task) = (mpsc::channel(1), JoinSet::new());
            let pump = async move {
                while let Some(item) = items.try_next().await? && sender.send(item).await.is_ok() {}
                Ok(())
            };
            let watched = async move {
                tokio::select! {
                    pumped = pump => pumped,
                    error = ceiling.passed() => Err(error),
                }
            };
            task.spawn_on(watched, &handle);
            while let Some(item) = receiver.recv().await {
                yield item;
            }
            finish(&mut task).await?;
        };
        passed.boxed()
    }
}

/// It may be dropped within another runtime, where it must not wait.
impl Drop for Heavy {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
