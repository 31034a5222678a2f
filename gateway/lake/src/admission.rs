//! Each user's share of the gateway: a rate of requests, and a queue for queries.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use uuid::Uuid;

use crate::{Code, Error, Result};

/// Planning cannot be interrupted, so a user has few threads for it.
const PLANNED_AT_ONCE: usize = 4;

#[derive(Clone, Copy)]
pub struct UserLimits {
    /// Requests and statements in a second, which may also come all at once.
    pub rate: usize,
    /// How many large queries run at once, and how many small ones beside them.
    pub queries: usize,
    /// How many more may wait.
    pub queue: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Planning,
    Small,
    Large,
}

pub(crate) struct Admission {
    limits: UserLimits,
    lines: Mutex<HashMap<Uuid, Arc<Line>>>,
    is_closed: AtomicBool,
}

struct Line {
    /// For each [`Lane`]: the turns, and how many have one or wait for one.
    lanes: [(Arc<Semaphore>, AtomicUsize); 3],
    /// The requests that were left at a time.
    allowance: Mutex<(f64, Instant)>,
}

/// A place in a user's queue, until it is dropped.
pub(crate) struct Place {
    line: Arc<Line>,
    lane: usize,
    turn: Option<OwnedSemaphorePermit>,
}

pub(crate) fn shutting_down() -> Error {
    Error::new(Code::Unavailable, "the gateway is shutting down; try again soon")
}

impl Admission {
    pub fn new(limits: UserLimits) -> Self {
        Self { limits, lines: Mutex::default(), is_closed: AtomicBool::new(false) }
    }

    fn turns(&self) -> [usize; 3] {
        [PLANNED_AT_ONCE, self.limits.queries, self.limits.queries]
    }

    fn line(&self, user: Uuid) -> Arc<Line> {
        let new = || Line {
            lanes: self.turns().map(|own| (Semaphore::new(own).into(), AtomicUsize::new(0))),
            allowance: Mutex::new((self.limits.rate as f64, Instant::now())),
        };
        self.lines.lock().entry(user).or_insert_with(|| new().into()).clone()
    }

    pub fn count_request(&self, user: Uuid) -> Result<()> {
        let (line, rate) = (self.line(user), self.limits.rate as f64);
        let mut allowance = line.allowance.lock();
        let left = rate.min(allowance.0 + rate * allowance.1.elapsed().as_secs_f64());
        if left < 1.0 {
            let why = format!(
                "you have sent more than the gateway's --rate-limit of {rate} requests a second; slow down"
            );
            return Err(Error::new(Code::TooManyRequests, why));
        }
        *allowance = (left - 1.0, Instant::now());
        Ok(())
    }

    /// The queries of a write or a migration get no place. It is admitted as a whole, and holds its output's connection,
    /// for which those ahead of it may be waiting.
    pub fn join(&self, user: Uuid, protocol: &str, lane: Lane) -> Result<Option<Place>> {
        if protocol == crate::tasks::PROTOCOL {
            return Ok(None);
        }
        self.require_open()?;
        let (line, lane) = (self.line(user), lane as usize);
        let ahead = line.lanes[lane].1.fetch_add(1, Ordering::Relaxed);
        let (place, queue) = (Place { line, lane, turn: None }, self.limits.queue);
        let full = || {
            let why = format!(
                "{queue} of your queries are waiting already (--user-queue); let some end, or cancel them"
            );
            Error::new(Code::TooManyRequests, why)
        };
        (ahead < self.turns()[lane].max(self.limits.queries) + queue).then_some(Some(place)).ok_or_else(full)
    }

    /// How many queries have their turn, and how many others there are.
    pub fn levels(&self) -> (usize, usize) {
        let (mut running, mut all) = (0, 0);
        for line in self.lines.lock().values() {
            all += line.lanes.iter().map(|own| own.1.load(Ordering::Relaxed)).sum::<usize>();
            running += line.lanes[1..]
                .iter()
                .map(|own| self.limits.queries - own.0.available_permits())
                .sum::<usize>();
        }
        (running, all.saturating_sub(running))
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub fn require_open(&self) -> Result<()> {
        match self.is_closed.load(Ordering::Relaxed) {
            true => Err(shutting_down()),
            false => Ok(()),
        }
    }
}

impl Place {
    /// In the order of asking.
    pub async fn wait(&mut self) -> Result<()> {
        let turn = self.line.lanes[self.lane].0.clone().acquire_owned().await;
        self.turn = Some(turn.map_err(Error::internal)?);
        Ok(())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.line.lanes[self.lane].1.fetch_sub(1, Ordering::Relaxed);
    }
}
