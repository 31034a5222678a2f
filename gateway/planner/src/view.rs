//! What the planner needs of the catalog. Every answer is already the caller's own view of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use vlake_connector::{Protection, Source, SourceConfig};
use vlake_metamodel::{Entity, EntityKind};

use crate::{Gate, Result, quoted};

/// The source that the gateway's own views are in.
pub const VIEWS: &str = "views";
/// The one mask that gives text, whatever its column's type.
pub const HASH: &str = "hash";

/// Its methods may block.
pub trait CatalogView: Send + Sync {
    fn identity(&self) -> &Identity;

    /// Every source, and [`VIEWS`]. None is ever shown but by a table in it that the caller may see.
    fn sources(&self) -> Vec<String>;

    fn default_schema(&self, source: &str) -> Option<String>;

    /// The tables that the caller may see in any schema of a source, and whose name is this one but for case.
    fn named(&self, source: &str, name: &str) -> Result<Vec<TableInfo>>;

    /// All that the caller may see in a source. Only `information_schema` asks for it.
    fn tables(&self, source: &str) -> Result<Vec<TableInfo>>;

    fn columns(&self, table: &TableName) -> Result<Vec<ColumnInfo>>;

    /// The one door to data.
    fn open(&self, table: &TableName) -> Result<Guard>;

    /// The view with this name in any case, whether or not the caller could run it.
    fn stored_view(&self, name: &str) -> Option<StoredView>;
}

pub struct StoredView {
    pub name: String,
    pub sql: String,
    /// The caller may know of it even where it fails.
    pub shows_faults: bool,
}

/// A policy's filter or mask.
#[derive(Clone, Debug, Default)]
pub struct Expression {
    /// A mask may also be `last4` or `hash`.
    pub sql: String,
    /// What `$value` is in a filter. In a mask it is the masked column.
    pub column: Option<String>,
    /// The base table that it is written for, with the base's name for each column that is shown unchanged.
    pub via: Option<(Arc<Entity>, BTreeMap<String, String>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub name: String,
    pub groups: BTreeSet<String>,
    pub attributes: BTreeMap<String, String>,
    pub is_admin: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    pub source: String,
    pub schema: String,
    pub name: String,
}

impl TableName {
    pub fn of_view(name: &str) -> Self {
        Self { source: VIEWS.into(), schema: "public".into(), name: name.into() }
    }

    /// With every part in quotes, so that none is taken for a keyword.
    pub fn in_quotes(&self) -> String {
        [&self.source, &self.schema, &self.name].map(|part| crate::sql::in_quotes(part)).join(".")
    }
}

/// As it can be written in SQL.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", quoted(&self.source), quoted(&self.schema), quoted(&self.name))
    }
}

pub struct TableInfo {
    pub name: TableName,
    pub kind: EntityKind,
    pub comment: Option<String>,
}

pub struct ColumnInfo {
    pub name: String,
    pub type_name: String,
    pub native_type: String,
    pub nullable: bool,
    pub comment: Option<String>,
}

/// A table, and what stands between it and the caller.
pub struct Guard {
    pub entity: Arc<Entity>,
    pub link: Link,
    /// The columns that exist for the caller.
    pub columns: Vec<String>,
    /// Conditions that a row must all meet.
    pub filters: Vec<Expression>,
    pub masks: HashMap<String, Expression>,
    /// The caller may know where the source is, and how it is logged in to.
    pub knows_source: bool,
    /// Something of the table is hidden, so its errors and statistics are too.
    pub restricted: bool,
}

/// The way to a source.
#[derive(Clone)]
pub struct Link {
    /// The source's. For a table that has been migrated, it is not the one in the table's name.
    pub name: String,
    pub source: Arc<dyn Source>,
    pub gate: Arc<Gate>,
    pub protection: Protection,
    /// Its settings, if workers may read it.
    pub for_workers: Option<Arc<SourceConfig>>,
}
