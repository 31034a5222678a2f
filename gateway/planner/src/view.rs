//! What the planner needs of the catalog. Every answer is already the caller's own view of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use vlake_connector::Source;
use vlake_metamodel::{Entity, EntityKind};

use crate::{Gate, Result, quoted};

/// Its methods may block.
pub trait CatalogView: Send + Sync {
    fn identity(&self) -> &Identity;

    /// The sources in which the caller might see something.
    fn sources(&self) -> Vec<String>;

    fn default_schema(&self, source: &str) -> Option<String>;

    /// The tables that the caller may see in any schema of a source, and whose name is this one but for case.
    fn named(&self, source: &str, name: &str) -> Result<Vec<TableInfo>>;

    /// All that the caller may see in a source. Only `information_schema` asks for it.
    fn tables(&self, source: &str) -> Result<Vec<TableInfo>>;

    fn columns(&self, table: &TableName) -> Result<Vec<ColumnInfo>>;

    /// The one door to data.
    fn open(&self, table: &TableName) -> Result<Guard>;
}

#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub name: String,
    pub groups: BTreeSet<String>,
    pub attributes: BTreeMap<String, String>,
    pub is_admin: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableName {
    pub source: String,
    pub schema: String,
    pub name: String,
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
    /// Conditions in SQL that a row must all meet.
    pub filters: Vec<String>,
    /// The mask of each masked column: `null`, `last4` or an expression.
    pub masks: HashMap<String, String>,
    /// Something of the table is hidden, so its errors and statistics are too.
    pub restricted: bool,
}

/// The way to a source.
#[derive(Clone)]
pub struct Link {
    pub source: Arc<dyn Source>,
    pub gate: Arc<Gate>,
    pub pushdown: bool,
}
