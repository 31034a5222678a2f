//! What a gateway tells other systems of its work: Prometheus metrics, OpenTelemetry traces and OpenLineage events.
//! None of them has a query's SQL, its parameters or its errors' words, which may all quote data.

mod lineage;
mod metrics;
mod outbox;
mod traces;

pub use lineage::{Dataset, Event, Stage};
pub use metrics::{Levels, Metrics};
pub use outbox::{Endpoint, Outbox};
pub use traces::{Parent, spans_of};
