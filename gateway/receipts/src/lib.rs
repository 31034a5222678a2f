//! The logs of queries and of changes to access: lines of JSON in append-only segments, apart from the graph so that they can be forgotten.

mod change;
mod log;
mod receipt;

pub use change::{ChangeRecord, Commit, stored};
pub use log::{Log, Record};
pub use receipt::{DatasetUse, Failure, PolicyUse, Receipt, ScanRecord, State, StepRecord};
