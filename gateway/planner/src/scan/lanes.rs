//! Running a scan: one task for each connection, each taking splits until there are none.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use async_stream::try_stream;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::utils::get_available_parallelism;
use datafusion::execution::TaskContext;
use futures::{Stream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use vlake_connector::Request;

use super::exec::Scan;
use super::gate::Slot;
use super::outlet::Outlet;
use crate::Result;
use crate::tasks::{finish, sent_by};

static LANES: LazyLock<usize> = LazyLock::new(|| get_available_parallelism().clamp(2, 16));

/// Nothing starts until it is polled, and dropping it stops every lane.
pub fn read(scan: Arc<Scan>, context: Arc<TaskContext>) -> impl Stream<Item = Result<RecordBatch>> {
    sent_by(None, move |sender| async move {
        // No connection is held while the keys are awaited, since the scans that give them may need it.
        let Some(request) = scan.request(&context).await?.map(Arc::new) else { return Ok(()) };
        let slots = scan.meter.share.slots(*LANES).await?;
        let outlet = Outlet { sender, context, schema: scan.read.schema.clone() };
        scan.clone().timed(drive(scan, request, slots, outlet)).await
    })
}

async fn drive(scan: Arc<Scan>, request: Arc<Request>, slots: Vec<Slot>, outlet: Outlet) -> Result<()> {
    let splits = scan.read.first().link.source.splits(&request, slots.len()).await;
    let splits = VecDeque::from(splits.map_err(|cause| scan.read.failure(cause))?);
    let (count, splits, mut lanes) = (splits.len(), Arc::new(Mutex::new(splits)), JoinSet::new());
    for slot in slots.into_iter().take(count) {
        let (scan, request, splits, demand) =
            (scan.clone(), request.clone(), splits.clone(), slot.demand.clone());
        let batches = try_stream! {
            let (_slot, next_split) = (slot, || splits.lock().pop_front());
            while let Some(split) = next_split() {
                let mut batches = scan.read.first().link.source.read(&request, split);
                while let Some(batch) = batches.try_next().await.map_err(|cause| scan.read.failure(cause))? {
                    yield scan.guard(batch)?;
                }
            }
        };
        lanes.spawn(outlet.clone().pour(batches.boxed(), demand));
    }
    finish(&mut lanes).await
}
