//! From a caller's SQL to a stream of Arrow batches, on DataFusion.
//!
//! A name resolves only through the caller's [`CatalogView`], which yields each table as a [`Guard`]. The engine
//! sees such a table as one leaf that is already filtered and masked, so no rule can move anything beneath it.

mod attempt;
mod door;
mod engine;
mod error;
mod exactness;
mod explain;
mod federate;
mod functions;
mod growth;
mod heavy;
mod information_schema;
mod json;
mod keys;
mod memory;
mod mistake;
mod origins;
mod outline;
mod pacing;
mod parameters;
mod plan;
mod question;
mod scan;
mod setup;
mod spread;
mod sql;
mod tasks;
mod trace;
mod view;

pub use engine::{Capacity, Engine};
pub use error::{Error, Result};
pub use growth::resident_bytes;
pub use memory::MemoryLimits;
pub use mistake::{Fault, Mistake, Place};
pub use origins::Origins;
pub use outline::Step;
pub use plan::Plan;
pub use question::{Constant, Description, Question};
pub use scan::{Gate, ScanReport, bytes_of};
pub use spread::{Cluster, Gateway, Member, Order, Report, Ticket, worker};
pub use sql::{MAX_SQL_BYTES, STACK_BYTES, check_expression, in_quotes, quoted};
pub use trace::{Flow, Trace};
pub use view::{
    CatalogView, ColumnInfo, Expression, Guard, HASH, Identity, Link, StoredView, TableInfo, TableName, VIEWS,
};
