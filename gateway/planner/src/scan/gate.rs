//! How a source's connections are shared out.
//!
//! A query starts only once it is granted one connection to each of its sources, all at once. Its scans take
//! turns on that one, and borrow more only if they are free. So no query holds one while it waits for another.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::{Error, Result};

/// The cap on connections to a source, or to a group of sources.
pub struct Gate {
    permits: Arc<Semaphore>,
    cap: usize,
}

impl Gate {
    pub fn new(cap: usize) -> Arc<Self> {
        Arc::new(Self { permits: Arc::new(Semaphore::new(cap)), cap })
    }

    pub fn cap(&self) -> usize {
        self.cap
    }

    pub fn is_idle(&self) -> bool {
        self.permits.available_permits() == self.cap
    }

    /// Waits for one connection, in the order of asking.
    pub async fn enter(&self) -> Result<OwnedSemaphorePermit> {
        acquire(&self.permits).await
    }

    fn try_enter(&self) -> Option<OwnedSemaphorePermit> {
        self.permits.clone().try_acquire_owned().ok()
    }

    /// Half of the cap is kept for queries that have yet to start.
    fn borrow(&self) -> Option<OwnedSemaphorePermit> {
        (self.permits.available_permits() > self.cap / 2).then(|| self.try_enter())?
    }
}

async fn acquire(permits: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
    permits.clone().acquire_owned().await.map_err(|cause| Error::Internal(cause.to_string()))
}

pub struct Grant(#[expect(dead_code, reason = "held until the query ends")] Vec<OwnedSemaphorePermit>);

impl Grant {
    /// Queues at the gate that was last found full, and lets go again if another is.
    pub async fn wait(gates: &[Arc<Gate>]) -> Result<Self> {
        let mut full = 0;
        while let Some(gate) = gates.get(full) {
            let first = gate.enter().await?;
            let others = gates
                .iter()
                .enumerate()
                .filter(|(at, _)| *at != full)
                .map(|(at, gate)| gate.try_enter().ok_or(at));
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
    _permit: OwnedSemaphorePermit,
    /// For the granted connection, the count of scans that wait for it.
    waiting: Option<watch::Receiver<usize>>,
}

impl Share {
    pub fn new(gate: Arc<Gate>) -> Self {
        Self { gate, granted: Arc::new(Semaphore::new(1)), waiting: watch::Sender::new(0) }
    }

    /// One slot, waiting for it if need be, and up to `most` if they are free.
    pub async fn slots(&self, most: usize) -> Result<Vec<Slot>> {
        let granted = |permit| Slot { _permit: permit, waiting: Some(self.waiting.subscribe()) };
        let borrowed = |permit| Slot { _permit: permit, waiting: None };
        let free = self
            .granted
            .clone()
            .try_acquire_owned()
            .ok()
            .map(granted)
            .or_else(|| self.gate.try_enter().map(borrowed));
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

impl Slot {
    /// Completes when another scan of the query cannot start until this slot is given up.
    pub async fn wanted(&mut self) {
        if let Some(waiting) = &mut self.waiting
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
