//! Spreading a query over workers. datafusion-distributed cuts the plan into stages and runs them. What is ours stays
//! on the gateway, and a worker's plan has a ticket in its place: for a scan, whose splits, secrets and policies the
//! worker is then lent one connection at a time, or for rows that the gateway makes itself.

mod cluster;
mod codec;
mod crew;
mod fetched;
mod foreman;
mod lane;
mod lease;
mod relay;
mod stages;
mod workshop;

pub use self::cluster::{Cluster, Member};
pub use self::crew::Crew;
pub use self::lease::{Gateway, Order, Report, Ticket};
pub use self::workshop::worker;
