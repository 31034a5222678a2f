//! How a source's connections are shared out.
//!
//! A query starts only once it is granted one connection to each of its sources, all at once. Its scans take
//! turns on that one, and borrow more only if they are free. So no query holds one while it waits for another, though a
//! write holds its output's.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::Result;
use crate::tasks::acquire;

/// The cap on connections to a source, or to a group of sources.
pub struct Gate {
    permits: Arc<Semaphore>,
    /// A large query takes one of these too. From a cap of 3 there is one fewer, which is left for small queries.
    bulk: Arc<Semaphore>,
    cap: usize,
}

type Pass = (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>);

impl Gate {
    pub fn new(cap: usize) -> Arc<Self> {
        let bulk = Semaphore::new(if cap < 3 { cap } else { cap - 1 }).into();
        Arc::new(Self { permits: Arc::new(Semaphore::new(cap)), bulk, cap })
    }

    pub fn cap(&self) -> usize {
        self.cap
    }

    pub fn in_use(&self) -> usize {
        self.cap - self.permits.available_permits()
    }

    pub fn is_idle(&self) -> bool {
        self.in_use() == 0
    }

    /// Waits for one connection, in the order of asking.
    pub async fn enter(&self) -> Result<OwnedSemaphorePermit> {
        acquire(&self.permits).await
    }

    async fn pass(&self, is_small: bool) -> Result<Pass> {
        let bulk = if is_small { None } else { Some(acquire(&self.bulk).await?) };
        Ok((self.enter().await?, bulk))
    }

    fn try_pass(&self, is_small: bool) -> Option<Pass> {
        let bulk = if is_small { None } else { Some(self.bulk.clone().try_acquire_owned().ok()?) };
        Some((self.permits.clone().try_acquire_owned().ok()?, bulk))
    }

    /// Half of the cap is kept for queries that have yet to start.
    fn borrow(&self) -> Option<Pass> {
        (self.permits.available_permits() > self.cap / 2).then(|| self.try_pass(false))?
    }
}

pub struct Grant(#[expect(dead_code, reason = "held until the query ends")] Vec<Pass>);

impl Grant {
    /// Queues at the gate that was last found full, and lets go again if another is.
    pub async fn wait(gates: &[Arc<Gate>], is_small: bool) -> Result<Self> {
        let mut full = 0;
        while let Some(gate) = gates.get(full) {
            let first = gate.pass(is_small).await?;
            let others = gates
                .iter()
                .enumerate()
                .filter(|(at, _)| *at != full)
                .map(|(at, gate)| gate.try_pass(is_small).ok_or(at));
            match others.collect::<Result<Vec<_>, _>>() {
                Ok(others) => return Ok(Self(others.into_iter().chain([first]).collect())),
                Err(at) => full = at,
            }
        }
        Ok(Self(Vec::new()))
    }
}

/// One query's use of one gate.
pub struct Share {
    pub gate: Arc<Gate>,
    /// Stands for the connection that the query was granted.
    granted: Arc<Semaphore>,
    /// How many of the query's scans are waiting for it.
    waiting: watch::Sender<usize>,
}

/// The right to one connection.
pub struct Slot {
    _pass: Pass,
    pub demand: Demand,
}

/// For the granted connection, the count of scans that wait for it.
#[derive(Clone)]
pub struct Demand(pub Option<watch::Receiver<usize>>);

impl Share {
    pub fn new(gate: Arc<Gate>) -> Self {
        Self { gate, granted: Arc::new(Semaphore::new(1)), waiting: watch::Sender::new(0) }
    }

    /// One slot, waiting for it if need be, and up to `most` if they are free. Only the first can be in demand.
    pub async fn slots(&self, most: usize) -> Result<Vec<Slot>> {
        let granted = |permit| Slot { _pass: (permit, None), demand: Demand(Some(self.waiting.subscribe())) };
        let borrowed = |pass| Slot { _pass: pass, demand: Demand(None) };
        let free = self
            .granted
            .clone()
            .try_acquire_owned()
            .ok()
            .map(granted)
            .or_else(|| self.gate.try_pass(false).map(borrowed));
        let first = match free {
            Some(slot) => slot,
            None => {
                let _waiting = Waiting::new(&self.waiting);
                granted(acquire(&self.granted).await?)
            }
        };
        Ok(std::iter::once(first)
            .chain(std::iter::from_fn(|| self.gate.borrow().map(borrowed)))
            .take(most.max(1))
            .collect())
    }
}

impl Demand {
    /// Completes when another scan of the query cannot start until the slot is given up.
    pub async fn arisen(&mut self) {
        if let Some(waiting) = &mut self.0
            && waiting.wait_for(|count| *count > 0).await.is_ok()
        {
            return;
        }
        std::future::pending().await
    }
}

struct Waiting<'a>(&'a watch::Sender<usize>);

impl<'a> Waiting<'a> {
    fn new(count: &'a watch::Sender<usize>) -> Self {
        count.send_modify(|count| *count += 1);
        Self(count)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
