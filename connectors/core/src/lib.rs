//! The [`Source`] trait, and what every connector shares.
//!
//! A connector knows how to reach one kind of source. It knows nothing of RDF, policy or HTTP routes.

pub mod batch;
pub mod blocking;
mod capabilities;
mod computed;
mod config;
pub mod conformance;
pub mod declared;
mod error;
mod finding;
mod formula;
mod known_as;
mod lent;
pub mod literals;
mod local_files;
mod marked;
mod options;
pub mod parse;
mod predicate;
mod registry;
mod request;
mod sink;
mod source;

pub use capabilities::Capabilities;
pub use computed::{Computed, JoinKind, Measure, Term, Work};
pub use config::{Address, Protection, Selection, SourceConfig};
pub use error::{Error, ErrorKind, Result};
pub use finding::{Finding, Verdict};
pub use formula::is_formula;
pub use known_as::KnownAs;
pub use lent::LentConfig;
pub use local_files::LocalFiles;
pub use marked::{MarkedText, Origin};
pub use options::{COMMON_OPTIONS, OptionKind, OptionSpec};
pub use predicate::{Comparison, Condition, JsonTest, Predicate, Value};
pub use registry::{Connector, Registry};
pub use request::{Fit, Order, Request, Select};
pub use secrecy::{ExposeSecret, SecretString};
pub use sink::{JobParams, JobStatus, NewTable, Scheduler, Sink, Staged};
pub use source::{BatchStream, ByteStream, Database, FileAt, Hold, NativeSchema, Source, Split, State};
