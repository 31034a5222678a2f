//! What is told of the gateway's work: its log, its metrics, its traces and its lineage events.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use vlake_planner::Member;
use vlake_receipts::Receipt;
use vlake_telemetry::{Levels, Metrics, Outbox, Parent, spans_of};

use crate::{Code, Error, Lake, Result, Session, Settings};

/// Its members see all the metrics, as administrators do.
const MONITORS: &str = "monitors";

pub(crate) struct Monitoring {
    pub metrics: Metrics,
    traces: Option<Outbox>,
    pub lineage: Option<Outbox>,
}

impl Monitoring {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            metrics: Metrics::default(),
            traces: settings.traces.clone().map(Outbox::of_traces).transpose().map_err(Error::internal)?,
            lineage: settings.lineage.clone().map(Outbox::of_lineage).transpose().map_err(Error::internal)?,
        })
    }

    pub fn outboxes(&self) -> impl Iterator<Item = &Outbox> {
        self.traces.iter().chain(&self.lineage)
    }

    pub fn note_end(&self, receipt: &Receipt, error: Option<&Error>, parent: Option<Parent>) {
        tracing::info!(
            query_id = %receipt.id,
            user = %receipt.user,
            protocol = %receipt.protocol.as_deref().unwrap_or_default(),
            outcome = %receipt.error.as_ref().map_or("ok", |own| &own.code),
            rows = receipt.rows,
            milliseconds = receipt.ended_at.map(|end| (end - receipt.started_at).num_milliseconds()),
            "a query has ended"
        );
        self.metrics.count(receipt, error.and_then(|own| own.source.as_deref()));
        if let Some((outbox, spans)) =
            self.traces.as_ref().and_then(|own| Some((own, spans_of(receipt, parent)?)))
        {
            outbox.post(spans);
        }
    }
}

impl Lake {
    /// Without a caller, no source or worker is named.
    pub fn metrics(&self, caller: Option<&Session>) -> Result<String> {
        if caller.is_some_and(|own| !own.is_admin() && !own.user.caller.groups.contains(MONITORS)) {
            let why =
                format!("only an administrator or a member of {MONITORS} may see the metrics of sources");
            return Err(Error::new(Code::Forbidden, why));
        }
        let ((running, waiting), snapshot) = (self.admission.levels(), self.catalog.snapshot());
        let connections = snapshot.sources.values().filter(|_| caller.is_some()).filter_map(|source| {
            let gate = self.links.gate(&snapshot, source.id, &crate::links::config(source).ok()?);
            Some((source.name.clone(), gate.in_use(), gate.cap()))
        });
        let levels = Levels {
            running,
            waiting,
            reserved_bytes: self.engine.reserved_bytes(),
            resident_bytes: vlake_planner::resident_bytes(),
            dropped_messages: self.monitoring.outboxes().map(Outbox::dropped).sum(),
            connections: connections.collect(),
            workers: self
                .workers()
                .iter()
                .map(|own| (own.url.to_string(), own.rows.load(Ordering::Relaxed)))
                .collect(),
        };
        self.monitoring.metrics.text(levels, caller.is_some()).map_err(Error::internal)
    }

    fn workers(&self) -> Vec<Arc<Member>> {
        self.settings.capacity.cluster.iter().flat_map(|own| own.members()).collect()
    }
}

impl Session {
    /// Makes its queries' spans children of the one that a header `traceparent` names.
    pub fn traced(self, header: Option<&str>) -> Self {
        Self { parent: header.and_then(Parent::parse), ..self }
    }

    pub fn workers(&self) -> Result<Vec<Arc<Member>>> {
        self.require_admin("see the workers").map(|()| self.lake.workers())
    }
}
