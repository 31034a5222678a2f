//! Waiting for a query's tasks and permits.

use std::sync::Arc;

use async_stream::try_stream;
use datafusion::arrow::array::RecordBatch;
use futures::Stream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;

use crate::{Error, Result};

/// Until all have ended well, or one has failed.
pub async fn finish(tasks: &mut JoinSet<Result<()>>) -> Result<()> {
    while let Some(ended) = tasks.join_next().await {
        ended.map_err(|_| Error::Internal("the query stopped unexpectedly".into()))??;
    }
    Ok(())
}

pub async fn acquire(permits: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
    permits.clone().acquire_owned().await.map_err(|cause| Error::Internal(cause.to_string()))
}

/// The work has a task of its own, so that it holds no connection idle however seldom the stream is polled.
pub fn sent_by<F: Future<Output = Result<()>> + Send + 'static>(
    work: impl FnOnce(mpsc::Sender<RecordBatch>) -> F,
) -> impl Stream<Item = Result<RecordBatch>> {
    try_stream! {
        let (sender, mut receiver) = mpsc::channel(2);
        let mut driver = JoinSet::new();
        driver.spawn(work(sender));
        while let Some(batch) = receiver.recv().await {
            yield batch;
        }
        // The channel also closes when a lane fails, so the scan is complete only once each has said so.
        finish(&mut driver).await?;
    }
}
