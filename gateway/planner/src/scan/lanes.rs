//! Running a scan: one task for each connection, each taking splits until there are none.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_stream::try_stream;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::utils::get_available_parallelism;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::{Stream, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use vlake_connector::{Request, Split};

use super::exec::Scan;
use super::gate::Slot;
use crate::{Error, Result};

static LANES: LazyLock<usize> = LazyLock::new(|| get_available_parallelism().clamp(2, 16));
/// How long a lane waits for its reader, while another scan waits for its connection, before it spills.
const PATIENCE: Duration = Duration::from_millis(100);

/// Nothing starts until it is polled, and dropping it stops every lane.
pub fn read(scan: Arc<Scan>, context: Arc<TaskContext>) -> impl Stream<Item = Result<RecordBatch>> {
    try_stream! {
        let (sender, mut receiver) = mpsc::channel(2);
        // A task of its own, so that it holds no connection idle however seldom this stream is polled.
        let mut driver = JoinSet::new();
        driver.spawn(drive(scan, context, sender));
        while let Some(batch) = receiver.recv().await {
            yield batch;
        }
        // The channel also closes when a lane fails, so the scan is complete only once each has said so.
        finish(driver).await?;
    }
}

async fn drive(scan: Arc<Scan>, context: Arc<TaskContext>, sender: mpsc::Sender<RecordBatch>) -> Result<()> {
    // No connection is held while the keys are awaited, since the scans that give them may need it.
    let Some(request) = scan.request(&context).await?.map(Arc::new) else { return Ok(()) };
    let slots = scan.meter.share.slots(*LANES).await?;
    let (table, _stopwatch) = (scan.read.first(), scan.meter.start());
    let read = async {
        let splits = table
            .link
            .source
            .splits(&request, slots.len())
            .await
            .map_err(|cause| scan.read.failure(cause))?;
        let count = splits.len();
        let splits = Arc::new(Mutex::new(VecDeque::from(splits)));
        let lane = Lane { scan: scan.clone(), request: request.clone(), splits, sender, context };
        let mut lanes = JoinSet::new();
        for slot in slots.into_iter().take(count) {
            lanes.spawn(lane.clone().run(slot));
        }
        finish(lanes).await
    };
    let Some(limit) = table.link.protection.statement_timeout else { return read.await };
    tokio::time::timeout(limit, read).await.map_err(|_| {
        Error::Protected(format!(
            "the source {} allows a read {limit:?} (statement_timeout), and that of {} took longer; filter it by an \
             indexed column, and take the answer as it comes",
            table.link.name,
            scan.read.name()
        ))
    })?
}

/// The first failure stops the other tasks.
async fn finish(mut tasks: JoinSet<Result<()>>) -> Result<()> {
    while let Some(ended) = tasks.join_next().await {
        ended.map_err(|_| Error::Internal("a scan stopped unexpectedly".into()))??;
    }
    Ok(())
}

#[derive(Clone)]
struct Lane {
    scan: Arc<Scan>,
    request: Arc<Request>,
    splits: Arc<Mutex<VecDeque<Split>>>,
    sender: mpsc::Sender<RecordBatch>,
    context: Arc<TaskContext>,
}

impl Lane {
    /// If another scan of the query needs this lane's connection and nobody is taking its rows, they go to a
    /// spill file, so that the connection is freed.
    async fn run(self, mut slot: Slot) -> Result<()> {
        let gone = || Error::Internal("nobody is reading the scan".into());
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        let spills = SpillManager::new(self.context.runtime_env(), metrics, self.scan.read.schema.clone());
        let mut spill = None;
        let next_split = || self.splits.lock().pop_front();
        while let Some(split) = next_split() {
            let mut batches = self.scan.read.first().link.source.read(&self.request, split);
            while let Some(batch) = batches.try_next().await.map_err(|cause| self.scan.read.failure(cause))? {
                let batch = self.scan.guard(batch)?;
                if batch.num_rows() == 0 {
                    tokio::task::yield_now().await;
                    continue;
                }
                if spill.is_none() {
                    tokio::select! {
                        biased;
                        room = self.sender.reserve() => {
                            room.map_err(|_| gone())?.send(batch);
                            continue;
                        }
                        () = async { slot.wanted().await; tokio::time::sleep(PATIENCE).await } => {
                            tracing::debug!("a scan spills, to free its connection for another");
                            spill = Some(spills.create_in_progress_file("a scan that shares its connection")?);
                        }
                    }
                }
                spill.as_mut().map(|file| file.append_batch(&batch)).transpose()?;
            }
        }
        drop(slot);
        if let Some(file) = spill.as_mut().map(|file| file.finish()).transpose()?.flatten() {
            let mut batches = spills.read_spill_as_stream(file, None)?;
            while let Some(batch) = batches.try_next().await? {
                self.sender.send(batch).await.map_err(|_| gone())?;
            }
        }
        Ok(())
    }
}
