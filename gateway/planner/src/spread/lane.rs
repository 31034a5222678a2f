//! A worker's end of a scan: one connection, for as long as the gateway has splits for it.

use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use datafusion::arrow::array::RecordBatch;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use vlake_connector::Source;

use super::lease::Start;
use super::workshop::Workshop;
use super::{Order, Report, Ticket, codec};
use crate::scan::{Demand, Outlet, Sieve};
use crate::{Error, Result, bytes_of};

/// For the cancel of a read that was cut short to reach a source whose `disconnect` does not wait for that.
const CANCEL_TIME: Duration = Duration::from_millis(300);

type Reports = mpsc::UnboundedSender<Report>;

/// The gateway says more, to those who may know it.
fn failed() -> Error {
    Error::Execution("a worker's scan has failed".into())
}

/// The gateway lends the connection to another only once `reports` is dropped.
struct Lent {
    source: Arc<dyn Source>,
    reports: Reports,
    is_closed: bool,
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.is_closed, tokio::runtime::Handle::try_current()) {
            let (source, reports) = (self.source.clone(), self.reports.clone());
            runtime.spawn(async move {
                tokio::join!(source.disconnect(), tokio::time::sleep(CANCEL_TIME));
                drop(reports);
            });
        }
    }
}

impl Workshop {
    pub async fn lane(self: Arc<Self>, ticket: Ticket, outlet: Outlet) -> Result<()> {
        let (reports, mut sent) = mpsc::unbounded_channel();
        let mut orders =
            self.gateway.lane(ticket, futures::stream::poll_fn(move |cx| sent.poll_recv(cx)).boxed()).await?;
        let start = match orders.next().await {
            Some(Order::Start(start)) => start,
            Some(Order::End) => return Ok(()),
            _ => return Err(failed()),
        };
        let tell = |report| {
            let _ = reports.send(report);
            failed()
        };
        let sieve = codec::decode_sieve(&start, outlet.schema.clone(), &self.functions, &outlet.context);
        let sieve = sieve.map_err(|_| tell(Report::SieveFailed))?;
        let source =
            self.registry.open(&start.config.clone().into()).map_err(|cause| tell(Report::Failed(cause)))?;

        let ((hurry, demand), (answers, answered)) = (watch::channel(0), mpsc::unbounded_channel());
        let mut listener = JoinSet::new();
        listener.spawn(orders.for_each(move |order| {
            match order {
                Order::Hurry => drop(hurry.send(1)),
                other => drop(answers.send(other)),
            }
            std::future::ready(())
        }));
        let batches = read(Lent { source, reports, is_closed: false }, *start, sieve, answered);
        tokio::select! {
            poured = outlet.pour(batches, Demand(Some(demand))) => poured,
            error = self.functions.growth.ceiling.passed() => Err(error),
        }
    }
}

fn read(
    mut lent: Lent,
    start: Start,
    sieve: Sieve,
    mut answers: mpsc::UnboundedReceiver<Order>,
) -> BoxStream<'static, Result<RecordBatch>> {
    let batches = try_stream! {
        let (source, reports) = (lent.source.clone(), lent.reports.clone());
        let tell = |report| {
            let _ = reports.send(report);
            failed()
        };
        loop {
            let _ = reports.send(Report::Next);
            let split = match answers.recv().await {
                Some(Order::Read(split)) => split,
                Some(Order::End) => break,
                _ => Err(failed())?,
            };
            let mut batches = source.read(&start.request, split);
            while let Some(batch) = batches.try_next().await.map_err(|cause| tell(Report::Failed(cause)))? {
                let batch = sieve.apply(batch).map_err(|_| tell(Report::SieveFailed))?;
                let _ = reports.send(Report::Took { rows: batch.num_rows() as u64, bytes: bytes_of(&batch) });
                yield batch;
            }
        }
        source.disconnect().await;
        lent.is_closed = true;
        drop(lent);
    };
    batches.boxed()
}
