//! Waiting for a query's tasks and permits.

use std::sync::Arc;

use async_stream::try_stream;
use datafusion::arrow::array::RecordBatch;
use futures::Stream;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;

use crate::{Error, Result};

/// Until all have ended well, or one has failed.
pub async fn finish(tasks: &mut JoinSet<Result<()>>) -> Result<()> {
    while let Some(ended) = tasks.join_next().await {
        ended.map_err(|_| stopped())??;
    }
    Ok(())
}

/// Dropping this stops the work.
pub async fn run_on<T: Send + 'static>(
    runtime: Handle,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let mut task = JoinSet::new();
    task.spawn_on(work, &runtime);
    task.join_next().await.and_then(|ended| ended.ok()).ok_or_else(stopped)?
}

fn stopped() -> Error {
    Error::Internal("the query stopped unexpectedly".into())
}

pub async fn acquire(permits: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
    permits.clone().acquire_owned().await.map_err(|cause| Error::Internal(cause.to_string()))
}

/// The work has a task of its own, so that it holds no connection idle however seldom the stream is polled.
pub fn sent_by<F: Future<Output = Result<()>> + Send + 'static>(
    runtime: Option<Handle>,
    work: impl FnOnce(mpsc::Sender<RecordBatch>) -> F,
) -> impl Stream<Item = Result<RecordBatch>> {
    try_stream! {
        let (sender, mut receiver) = mpsc::channel(2);
        let mut driver = JoinSet::new();
        driver.spawn_on(work(sender), &runtime.unwrap_or_else(Handle::current));
        while let Some(batch) = receiver.recv().await {
            yield batch;
        }
        // The channel also closes when a lane fails, so the work is complete only once each has said so.
        finish(&mut driver).await?;
    }
}
