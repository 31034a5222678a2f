//! Who may do what: pure decisions, with no I/O and no knowledge of SQL or RDF.

mod carry;
mod concepts;
mod labels;
mod policies;
mod policy;
mod rights;
mod rules;

pub use concepts::{Concept, Concepts};
pub use labels::{Labels, Tag, Tags};
pub use policies::Policies;
pub use policy::{ADMINS, Action, Caller, EVERYONE, Effect, ONE_USER, Policy, Target};
pub use rights::{Rights, Rule, Via};
pub use rules::{Resource, Rules, Traits, is_media};
