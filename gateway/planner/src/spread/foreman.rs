//! The gateway's end of a scan that workers read. It keeps the source's connections, its splits and its limits, just as
//! for a scan of its own.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use datafusion::execution::TaskContext;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use uuid::Uuid;
use vlake_connector::{ErrorKind, LentConfig, Request, Split};

use super::cluster::Arrival;
use super::lease::Start;
use super::{Crew, Order, Report, codec};
use crate::scan::{Grant, Scan, Slot};
use crate::tasks::finish;
use crate::{Error, Result};

/// How long a worker may take to close a connection that is no longer needed.
const CLOSING: Duration = Duration::from_secs(5);

type Arrivals = mpsc::UnboundedReceiver<Arrival>;

#[derive(Clone)]
pub struct Foreman {
    pub scan: Arc<Scan>,
    pub crew: Arc<Crew>,
}

/// What the lanes of a scan share.
struct Work {
    start: Start,
    splits: Mutex<VecDeque<Split>>,
    /// By worker.
    rows: Mutex<HashMap<Uuid, u64>>,
}

/// A connection that a worker has. If its query ends first, it still counts until the worker has closed it.
struct Loan {
    reports: BoxStream<'static, Report>,
    held: Option<(Slot, Option<Arc<Grant>>)>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some((held, runtime)) = self.held.take().zip(tokio::runtime::Handle::try_current().ok()) {
            let reports = std::mem::replace(&mut self.reports, futures::stream::empty().boxed());
            runtime.spawn(tokio::time::timeout(CLOSING, reports.count()).map(|_| drop(held)));
        }
    }
}

impl Foreman {
    /// Nothing is read until a lane asks. One that is not needed is told so at once.
    pub async fn serve(self, mut arrivals: Arrivals, context: Arc<TaskContext>) -> Result<()> {
        let Some(first) = arrivals.recv().await else { return Ok(()) };
        match self.scan.request(&context).await? {
            Some(request) => {
                let slots = self.scan.meter.share.slots(self.crew.tasks() * self.crew.partitions + 1).await?;
                let scan = self.scan.clone();
                let work =
                    async move { self.direct(request, slots, first, &mut arrivals).await.map(|()| arrivals) };
                arrivals = scan.timed(work).await?;
            }
            None => first.dismiss(),
        }
        while let Some(arrival) = arrivals.recv().await {
            arrival.dismiss();
        }
        Ok(())
    }

    async fn direct(
        &self,
        request: Request,
        mut slots: Vec<Slot>,
        first: Arrival,
        arrivals: &mut Arrivals,
    ) -> Result<()> {
        let (link, failed) = (&self.scan.read.first().link, |cause| self.scan.read.failure(cause));
        let (splits, hold) = link.source.splits_for_workers(&request, slots.len()).await.map_err(failed)?;
        let _held = hold.as_ref().and_then(|_| slots.pop());
        slots.truncate(splits.len());
        link.source.close_idle().await;
        let config = link
            .for_workers
            .as_ref()
            .ok_or_else(|| Error::Internal("the source is not for workers".into()))?;
        let (filters, outputs, functions) = codec::encode_sieve(&self.scan.sieve, &self.crew.functions)?;
        let mask_key = self.crew.functions.mask_key_for(&functions);
        let start = Start {
            config: LentConfig::of(config).map_err(failed)?,
            request,
            filters,
            outputs,
            functions,
            mask_key,
        };
        let work = Arc::new(Work { start, splits: Mutex::new(splits.into()), rows: Mutex::default() });

        let share = slots.len().div_ceil(self.crew.size());
        let (mut slots, mut taken, mut lanes) = (slots.into_iter(), HashMap::new(), JoinSet::new());
        let mut next = Some(first);
        while let Some(arrival) = next {
            let own = taken.entry(arrival.worker).or_insert(0);
            match (*own < share && !work.splits.lock().is_empty()).then(|| slots.next()).flatten() {
                Some(slot) => {
                    *own += 1;
                    lanes.spawn(self.clone().lane(arrival, slot, work.clone()));
                }
                None => arrival.dismiss(),
            }
            next = tokio::select! {
                ended = finish(&mut lanes) => ended.map(|()| None)?,
                Some(arrival) = arrivals.recv() => Some(arrival),
            };
        }
        futures::future::join_all(hold).await;
        Ok(())
    }

    /// A lane that stops early is no longer needed by its query, or has a worker whose loss fails that.
    async fn lane(
        self,
        Arrival { worker, reports, orders }: Arrival,
        slot: Slot,
        work: Arc<Work>,
    ) -> Result<()> {
        let (Scan { read, meter, .. }, order) = (&*self.scan, |own| drop(orders.send(own)));
        let (mut is_hurried, mut last, mut demand) = (false, None, slot.demand.clone());
        let mut loan = Loan { reports, held: Some((slot, read.first().scans.grant())) };
        order(Order::Start(Box::new(work.start.clone())));
        loop {
            let report = tokio::select! {
                report = loan.reports.next() => report,
                () = demand.arisen(), if !is_hurried => {
                    is_hurried = true;
                    order(Order::Hurry);
                    continue;
                }
            };
            match report {
                Some(Report::Next) => {
                    let split = work.splits.lock().pop_front();
                    last = split.as_ref().map(Split::detached);
                    order(split.map_or(Order::End, Order::Read));
                    self.note(&work);
                }
                Some(Report::Took { rows, bytes }) => {
                    *work.rows.lock().entry(worker).or_default() += rows;
                    let member = self.crew.members.iter().find(|own| own.id == worker);
                    member.map(|own| own.rows.fetch_add(rows, Ordering::Relaxed));
                    meter.add(read.first(), rows, bytes)?;
                }
                Some(Report::Failed(cause)) => {
                    // A source of files must itself meet a misfit, for its next harvest to widen the type.
                    if let Some(split) = last
                        .filter(|_| cause.kind() == ErrorKind::Value && read.first().entity.place.is_some())
                    {
                        let batches = read.first().link.source.read(&work.start.request, split);
                        let _ = batches.try_for_each(|_| async { Ok(()) }).await;
                    }
                    return Err(read.failure(cause));
                }
                Some(Report::SieveFailed) => return Err(read.policy_failure()),
                None => {
                    loan.held = None;
                    return Ok(());
                }
            }
        }
    }

    fn note(&self, work: &Work) {
        const WORDS: &str = "The workers read ";
        let rows = work.rows.lock();
        let each = self.crew.members.iter().map(|own| rows.get(&own.id).copied().unwrap_or(0).to_string());
        let notes = &mut self.scan.meter.report.lock().notes;
        notes.retain(|own| !own.starts_with(WORDS));
        notes.push(format!("{WORDS}{} rows.", Vec::from_iter(each).join(" + ")));
    }
}

impl Arrival {
    fn dismiss(self) {
        let _ = self.orders.send(Order::End);
    }
}
