//! The log of queries: lines of JSON in append-only segments, apart from the graph so that they can be forgotten.

mod log;
mod receipt;

pub use log::Log;
pub use receipt::{DatasetUse, Failure, Receipt, ScanRecord, State};
