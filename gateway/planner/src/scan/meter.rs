//! What each scan of a query was sent and gave, and the limits on what a query takes from one source.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use datafusion::arrow::array::RecordBatch;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Opened;
use super::gate::{Gate, Grant, Share};
use crate::{Error, Result, TableName};

#[derive(Clone, Debug, Default)]
pub struct ScanReport {
    /// Each with the columns that the caller's SQL reads or tests. A source that does a join reads several.
    pub tables: Vec<(TableName, BTreeSet<String>)>,
    /// What the source is sent, as the caller may see it and as an administrator may.
    pub statement: String,
    pub full_statement: String,
    /// Which join keys narrow it, or why they did not.
    pub notes: Vec<String>,
    /// Counted after the row filter and the masks.
    pub rows: u64,
    pub bytes: u64,
    /// From having a connection until the last row was taken.
    pub time: Duration,
    /// When it was sent, if it was.
    pub started_at: Option<DateTime<Utc>>,
}

impl ScanReport {
    /// For a query that has ended. A scan is never sent if its join has no keys, or no need of it.
    #[must_use]
    pub fn ended(self) -> Self {
        match self.started_at.is_some() {
            true => self,
            false => Self {
                statement: "nothing".into(),
                full_statement: "nothing".into(),
                notes: vec!["Its join had no keys for it, or the query no need of it.".into()],
                ..self
            },
        }
    }

    pub fn name(&self) -> String {
        Vec::from_iter(self.tables.iter().map(|(name, _)| name.to_string())).join(", ")
    }
}

/// The scans of one query.
#[derive(Default)]
pub struct Scans {
    shares: Mutex<Vec<Arc<Share>>>,
    meters: Mutex<Vec<Arc<Meter>>>,
    taken: Mutex<HashMap<String, Arc<Taken>>>,
    grant: Mutex<Weak<Grant>>,
    /// Told when a table proves far larger than the plan took it to be.
    pub misjudged: Notify,
    /// The runtime on which the query was planned.
    pub(super) home: Option<tokio::runtime::Handle>,
}

/// From one source, by all the scans.
#[derive(Default)]
struct Taken {
    rows: AtomicU64,
    bytes: AtomicU64,
}

pub struct Meter {
    pub report: Mutex<ScanReport>,
    /// The query's share of the source's connections.
    pub share: Arc<Share>,
    /// Among the query's scans.
    pub place: usize,
    taken: Arc<Taken>,
}

/// The size of the values themselves, without what their buffers have to spare.
pub fn bytes_of(batch: &RecordBatch) -> u64 {
    batch.columns().iter().map(|column| crate::growth::bytes_in(column) as u64).sum()
}

impl Scans {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { home: tokio::runtime::Handle::try_current().ok(), ..Self::default() })
    }

    pub(super) fn add(&self, table: &Opened, report: ScanReport) -> Arc<Meter> {
        let taken = self.taken.lock().entry(table.link.name.clone()).or_default().clone();
        let (share, mut meters) = (self.share(&table.link.gate), self.meters.lock());
        let meter = Arc::new(Meter { report: Mutex::new(report), share, place: meters.len(), taken });
        meters.push(meter.clone());
        meter
    }

    fn share(&self, gate: &Arc<Gate>) -> Arc<Share> {
        let mut shares = self.shares.lock();
        let known = shares.iter().find(|share| Arc::ptr_eq(&share.gate, gate)).cloned();
        known.unwrap_or_else(|| {
            let share = Arc::new(Share::new(gate.clone()));
            shares.push(share.clone());
            share
        })
    }

    pub async fn admit(&self, is_small: bool) -> Result<Arc<Grant>> {
        let gates: Vec<_> = self.shares.lock().iter().map(|share| share.gate.clone()).collect();
        let grant = Arc::new(Grant::wait(&gates, is_small).await?);
        *self.grant.lock() = Arc::downgrade(&grant);
        Ok(grant)
    }

    /// For one who must keep the query's connections counted after it has ended.
    pub fn grant(&self) -> Option<Arc<Grant>> {
        self.grant.lock().upgrade()
    }

    pub fn reports(&self) -> Vec<ScanReport> {
        self.meters.lock().iter().map(|meter| meter.report.lock().clone()).collect()
    }
}

impl Meter {
    /// Only what has passed the guard counts, or a limit would tell how many rows a filter hides.
    pub fn add(&self, table: &Opened, rows: u64, bytes: u64) -> Result<()> {
        // Even an empty batch has some bytes, which would tell that hidden rows were read.
        if rows == 0 {
            return Ok(());
        }
        let rules = &table.link.protection;
        let mut report = self.report.lock();
        (report.rows, report.bytes) = (report.rows + rows, report.bytes + bytes);
        if report.tables.len() == 1 {
            table.gave(report.rows);
        }
        for (rule, limit, taken, more) in [
            ("rows", rules.max_rows, &self.taken.rows, rows),
            ("bytes", rules.max_bytes, &self.taken.bytes, bytes),
        ] {
            if let Some(limit) =
                limit.filter(|limit| taken.fetch_add(more, Ordering::Relaxed) + more > *limit)
            {
                return Err(Error::Protected(format!(
                    "the source {} gives one query at most {limit} {rule} (max_{rule}), and reading {} went past \
                     that; ask for less, by a filter, an aggregate or a LIMIT that EXPLAIN shows it being sent",
                    table.link.name,
                    report.name(),
                )));
            }
        }
        Ok(())
    }

    /// Notes that the request goes out, and adds the time until the result is dropped, however the scan ends.
    pub fn start(&self) -> impl Drop + Send + '_ {
        struct Stopwatch<'a>(&'a Meter, Instant);
        impl Drop for Stopwatch<'_> {
            fn drop(&mut self) {
                self.0.report.lock().time += self.1.elapsed();
            }
        }
        self.report.lock().started_at = Some(Utc::now());
        Stopwatch(self, Instant::now())
    }
}
