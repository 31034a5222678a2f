//! Who may do what: pure decisions, with no I/O and no knowledge of SQL or RDF.

mod policy;
mod rights;

pub use policy::{ADMINS, Action, Caller, EVERYONE, Effect, Policy, Target};
pub use rights::{Resource, Rights, Rules};
