//! A bridge for readers that block, such as an embedded database or a decompressor.

use arrow::array::RecordBatch;
use futures::StreamExt;
use tokio::sync::mpsc;

use crate::{BatchStream, Error, Result};

/// Where a blocking reader puts its batches.
pub struct Outlet(mpsc::Sender<RecordBatch>);

impl Outlet {
    /// Waits for room, and fails once nobody is reading.
    pub fn send(&self, batch: RecordBatch) -> Result<()> {
        self.0.blocking_send(batch).map_err(|_| Error::failed("the read was cancelled"))
    }
}

/// Runs work that blocks on a thread that may. A panic in it, as on a corrupt file, is an error.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|e| Err(Error::failed("the reader stopped").quoting(e)))
}

/// The batches that `read` sends. The stream ends well only if `read` does.
pub fn stream(read: impl FnOnce(&Outlet) -> Result<()> + Send + 'static) -> BatchStream<'static> {
    let batches = async_stream::try_stream! {
        let (sender, mut receiver) = mpsc::channel(1);
        let reader = tokio::spawn(run(move || read(&Outlet(sender))));
        while let Some(batch) = receiver.recv().await {
            yield batch;
        }
        reader.await.map_err(|e| Error::failed("the reader stopped").quoting(e))??;
    };
    batches.boxed()
}
