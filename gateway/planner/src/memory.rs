//! One query's part of the gateway's memory.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};

/// What a refusal for the query's own limit begins with.
pub const PAST_OWN_LIMIT: &str = "past the query's own limit";

/// Bytes for joins, sorts and aggregates.
#[derive(Clone, Copy, Debug)]
pub struct MemoryLimits {
    pub gateway: usize,
    pub query: usize,
    /// And for everything in the process.
    pub process: usize,
}

#[derive(Debug)]
pub struct QueryPool {
    gateway: Arc<dyn MemoryPool>,
    limit: usize,
    used: AtomicUsize,
}

impl QueryPool {
    pub fn new(gateway: Arc<dyn MemoryPool>, limit: usize) -> Self {
        Self { gateway, limit, used: AtomicUsize::new(0) }
    }
}

impl fmt::Display for QueryPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} bytes", self.reserved(), self.limit)
    }
}

impl MemoryPool for QueryPool {
    fn name(&self) -> &str {
        "query"
    }

    fn grow(&self, reservation: &MemoryReservation, more: usize) {
        self.used.fetch_add(more, Ordering::Relaxed);
        self.gateway.grow(reservation, more);
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        self.used.fetch_sub(less, Ordering::Relaxed);
        self.gateway.shrink(reservation, less);
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let granted = match self.used.fetch_add(more, Ordering::Relaxed).saturating_add(more) > self.limit {
            true => resources_err!("{PAST_OWN_LIMIT}"),
            false => self.gateway.try_grow(reservation, more),
        };
        granted.inspect_err(|_| {
            self.used.fetch_sub(more, Ordering::Relaxed);
        })
    }

    fn reserved(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}
