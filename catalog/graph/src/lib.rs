//! The DCPAC graph on Oxigraph: the record of stores, sources, datasets, their provenance, users, policies, tags,
//! views and templates.
//!
//! Every change is one [`Catalog::commit`]. Readers take a [`Snapshot`], which holds all but the datasets and the
//! activities, and load those by key through a bounded cache.

mod access;
mod backup;
mod catalog;
mod change;
mod conformance;
mod dataset_steps;
mod datasets;
mod directory;
mod error;
mod export;
mod facts;
mod feed;
mod harvest;
mod import;
mod journal;
mod making;
mod matches;
mod names;
mod odrl;
mod profile;
mod provenance;
mod rdf;
mod records;
mod relationships;
mod reported;
mod schema_changes;
mod signals;
mod snapshot;
mod sparql;
mod tasks;
mod templates;
mod vault;
mod vocabularies;
mod window;

pub use backup::{Backup, restore};
pub use catalog::Catalog;
pub use change::Change;
pub use dataset_steps::Staged;
pub use directory::{DataDir, write_private};
pub use error::{Error, Result};
pub use export::{ChangeActivity, Export, ExportFormat, QueryActivity};
pub use facts::{Facts, Period, Statement};
pub use feed::Touched;
pub use harvest::HarvestReport;
pub use import::{Document, ImportReport};
pub use making::{Input, Making, Shown};
pub use names::{check_label, check_media_type};
pub use odrl::{Asset, Imported, Mapping, import_odrl, imported_stem};
pub use profile::Publisher;
pub use provenance::{Role, Run, RunState};
pub use records::{Claims, Curation, Dataset, Head, Item, ItemKind, Source, Store, Token, User, View, now};
pub use relationships::{Evidence, Relationship, Standing};
pub use schema_changes::{Retyped, SchemaChange};
pub use signals::{LinkedBy, SignalName, SignalSet};
pub use snapshot::{DEFAULT_STORE, Snapshot};
pub use sparql::{Answer, DatasetQuery, Edit, Limits, Query, ResultFormat, Rewrite, Statements, Update};
pub use tasks::{Task, TaskWrite};
pub use templates::{Language, Parameter, ParameterType, Template};
pub use vault::Keys;
pub use vlake_shapes::{Report, Violation};
pub use vocabularies::Vocabulary;
pub use window::{Sight, Window};
