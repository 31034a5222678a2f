//! Counts of queries by protocol, and of reads by source, in the OpenMetrics text format.

use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use vlake_receipts::Receipt;

/// Their values are names and codes, which need no escapes.
type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;

pub struct Metrics {
    open: Registry,
    /// Those that name sources.
    guarded: Registry,
    queries: Counters,
    seconds: Family<Labels, Histogram, fn() -> Histogram>,
    answered: Counters,
    throttled: Counter,
    reads: Counters,
    failures: Counters,
    rows: Counters,
    bytes: Counters,
    read_seconds: Family<Labels, Counter<f64, AtomicU64>>,
}

/// What holds at the moment of asking.
pub struct Levels {
    pub running: usize,
    pub waiting: usize,
    pub reserved_bytes: usize,
    pub resident_bytes: usize,
    pub dropped_messages: u64,
    /// By source: its connections in use, and its cap.
    pub connections: Vec<(String, usize, usize)>,
    /// By URL, the rows that each has read.
    pub workers: Vec<(String, u64)>,
}

impl Default for Metrics {
    fn default() -> Self {
        let (mut open, mut guarded) = (Registry::with_prefix("vlake"), Registry::with_prefix("vlake_source"));
        let counters = |registry: &mut Registry, name, help| {
            let family = Counters::default();
            registry.register(name, help, family.clone());
            family
        };
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 12));
        let (seconds, throttled, read_seconds) =
            (Family::new_with_constructor(histogram), Counter::default(), Family::default());
        open.register("query_seconds", "From a query's arrival to its end", seconds.clone());
        open.register("throttled_requests", "Requests that were past their user's rate", throttled.clone());
        guarded.register("read_seconds", "Time that reads held a connection", read_seconds.clone());
        Self {
            queries: counters(&mut open, "queries", "Queries that have ended, by ok or their error's code"),
            answered: counters(&mut open, "query_rows", "Rows of answers"),
            reads: counters(&mut guarded, "reads", "Requests that were sent to a source"),
            failures: counters(&mut guarded, "failures", "Queries that a source failed"),
            rows: counters(&mut guarded, "rows", "Rows that came from a source and passed its policies"),
            bytes: counters(&mut guarded, "bytes", "The size of those rows in memory"),
            open,
            guarded,
            seconds,
            throttled,
            read_seconds,
        }
    }
}

impl Metrics {
    /// For a query that has ended, with the source that failed it, if one did.
    pub fn count(&self, receipt: &Receipt, at_fault: Option<&str>) {
        let protocol = vec![("protocol", receipt.protocol.clone().unwrap_or_default())];
        let outcome = ("outcome", receipt.error.as_ref().map_or("ok", |own| &own.code).to_owned());
        self.queries.get_or_create(&vec![protocol[0].clone(), outcome.clone()]).inc();
        self.answered.get_or_create(&protocol).inc_by(receipt.rows);
        let time = receipt.ended_at.map(|end| (end - receipt.started_at).as_seconds_f64());
        self.seconds.get_or_create(&protocol).observe(time.unwrap_or(0.0));
        for scan in receipt.scans.iter().filter(|own| own.started_at.is_some()) {
            let source = vec![("source", scan.source.clone())];
            self.reads.get_or_create(&source).inc();
            self.rows.get_or_create(&source).inc_by(scan.rows);
            self.bytes.get_or_create(&source).inc_by(scan.bytes);
            self.read_seconds.get_or_create(&source).inc_by(scan.microseconds as f64 / 1e6);
        }
        if let Some(source) = at_fault {
            self.failures.get_or_create(&vec![("source", source.into()), outcome]).inc();
        }
    }

    pub fn count_throttled(&self) {
        self.throttled.inc();
    }

    pub fn text(&self, levels: Levels, names_sources: bool) -> Result<String, std::fmt::Error> {
        let (mut now, mut text) = (Registry::with_prefix("vlake"), String::new());
        for (name, help, level) in [
            ("queries_running", "Queries that have left their user's queue", levels.running),
            ("queries_waiting", "Queries that are being planned, or in their user's queue", levels.waiting),
            ("query_memory_bytes", "What joins, sorts and aggregates hold", levels.reserved_bytes),
            ("resident_memory_bytes", "What the process holds", levels.resident_bytes),
            ("workers", "Workers that have joined", levels.workers.len()),
        ] {
            now.register(name, help, ConstGauge::new(level as i64));
        }
        now.register(
            "dropped_messages",
            "Traces and lineage events that were not delivered",
            ConstCounter::new(levels.dropped_messages),
        );
        if names_sources {
            let ([used, caps], rows): ([Family<Labels, Gauge>; 2], Counters) = Default::default();
            for (name, in_use, cap) in levels.connections {
                used.get_or_create(&vec![("source", name.clone())]).set(in_use as i64);
                caps.get_or_create(&vec![("source", name)]).set(cap as i64);
            }
            for (url, own) in levels.workers {
                rows.get_or_create(&vec![("worker", url)]).inc_by(own);
            }
            now.register("source_connections", "Connections that are granted now", used);
            now.register("source_max_connections", "The cap on those", caps);
            now.register("worker_rows", "Rows that a worker has read from sources", rows);
            encode_registry(&mut text, &self.guarded)?;
        }
        encode_registry(&mut text, &self.open)?;
        encode_registry(&mut text, &now)?;
        encode_eof(&mut text).map(|()| text)
    }
}
