use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use arrow_schema::{DataType, Field};
use serde::{Deserialize, Serialize};

use crate::Derivation;

/// All that one harvest found in a source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    /// The schema that `source.table` stands for, if the source has one.
    pub default_schema: Option<String>,
    pub entities: Vec<Entity>,
    pub warnings: Vec<Warning>,
}

/// Something that a harvest could not read, and went on without.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub entity: EntityName,
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.entity, self.message)
    }
}

/// An entity's name within its source, spelled as the source spells it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntityName {
    pub schema: String,
    pub name: String,
}

impl EntityName {
    pub fn new(schema: impl Into<String>, name: impl Into<String>) -> Self {
        Self { schema: schema.into(), name: name.into() }
    }
}

impl fmt::Display for EntityName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntityKind {
    Table,
    PartitionedTable,
    Partition,
    View,
    MaterializedView,
    TabularFile,
    /// A knowledge graph, whose rows are its statements.
    Graph,
    /// A file that is catalogued and can be downloaded, but has no rows.
    RawFile,
    /// A dataset that a job or another catalog has told of, and that no source reaches.
    ExternalDataset,
}

impl EntityKind {
    pub const ALL: [Self; 9] = [
        Self::Table,
        Self::PartitionedTable,
        Self::Partition,
        Self::View,
        Self::MaterializedView,
        Self::TabularFile,
        Self::Graph,
        Self::RawFile,
        Self::ExternalDataset,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::PartitionedTable => "partitioned_table",
            Self::Partition => "partition",
            Self::View => "view",
            Self::MaterializedView => "materialized_view",
            Self::TabularFile => "tabular_file",
            Self::Graph => "graph",
            Self::RawFile => "raw_file",
            Self::ExternalDataset => "external_dataset",
        }
    }

    pub fn has_rows(self) -> bool {
        !matches!(self, Self::RawFile | Self::ExternalDataset)
    }
}

/// An object with no datatype is an IRI or a blank node, and a statement with no graph is in the default one.
pub const GRAPH_COLUMNS: [&str; 6] = ["subject", "predicate", "object", "datatype", "language", "graph"];

/// A table, a view, a file or a folder of like files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    pub name: EntityName,
    pub kind: EntityKind,
    pub comment: Option<String>,
    pub variables: Vec<Variable>,
    pub primary_key: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
    #[serde(default, skip_serializing_if = "Access::is_empty")]
    pub access: Access,
    pub statistics: Statistics,
    pub overlap: Overlap,
    /// For those that it overlaps, as far as they can be traced to columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derivations: Vec<Derivation>,
    /// A view's SQL. The catalog keeps only enough of it to tell when it changes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub definition: String,
    /// The source's own identifier for the entity, where it has one that outlives a rename.
    pub native_id: Option<String>,
    pub place: Option<Place>,
}

impl Entity {
    pub fn new(name: EntityName, kind: EntityKind) -> Self {
        Self {
            name,
            kind,
            comment: None,
            variables: Vec::new(),
            primary_key: Vec::new(),
            foreign_keys: Vec::new(),
            access: Access::default(),
            statistics: Statistics::default(),
            overlap: Overlap::With(Vec::new()),
            derivations: Vec::new(),
            definition: String::new(),
            native_id: None,
            place: None,
        }
    }

    pub fn graph(name: EntityName) -> Self {
        let variables = GRAPH_COLUMNS.map(|name| Variable::new(name, DataType::Utf8, "text")).into();
        Self { variables, ..Self::new(name, EntityKind::Graph) }
    }

    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// Each set of columns by whose values the source finds rows without a scan: the partition key if there is
    /// one, and otherwise the first column of the primary key and of each index.
    pub fn lookup_keys(&self) -> impl Iterator<Item = &[String]> {
        let partition = Some(&self.access.partition_key[..]).filter(|key| !key.is_empty());
        let indexes = self.access.indexes.iter().map(|index| &index.columns);
        let others = [&self.primary_key].into_iter().chain(indexes).filter(move |_| partition.is_none());
        partition.into_iter().chain(others.filter_map(|columns| columns.get(..1)))
    }

    /// The entity that the variable points to if it is part of a foreign key, and its value type otherwise.
    pub fn variable_type<'a>(&'a self, variable: &'a Variable) -> VariableType<'a> {
        self.foreign_keys
            .iter()
            .find_map(|key| {
                let (_, column) = key.pairs.iter().find(|(own, _)| *own == variable.name)?;
                Some(VariableType::Entity { entity: &key.references, column })
            })
            .unwrap_or(VariableType::Value(&variable.data_type))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VariableType<'a> {
    Value(&'a DataType),
    Entity { entity: &'a EntityName, column: &'a str },
}

/// A column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub data_type: DataType,
    /// The type in the source's own words.
    pub native_type: String,
    pub nullable: bool,
    pub comment: Option<String>,
    /// The connector's note to itself on how to read and compare the column. It is stored with the catalog.
    pub reading: String,
}

impl Variable {
    /// A nullable column with no comment.
    pub fn new(name: impl Into<String>, data_type: DataType, native_type: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            data_type,
            native_type: native_type.into(),
            nullable: true,
            comment: None,
            reading: String::new(),
        }
    }

    /// Always nullable: a source may drop a constraint between harvests, and no plan may rest on it.
    pub fn field(&self) -> Field {
        Field::new(&self.name, self.data_type.clone(), true)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub references: EntityName,
    /// Each column of the key with the column that it refers to, in the order that the key declares.
    pub pairs: Vec<(String, String)>,
}

/// The ways in which a source can find rows without reading them all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// The columns whose hash places a row. Rows are found only by all of them together.
    pub partition_key: Vec<String>,
    /// The columns that order the rows of one partition.
    pub clustering_key: Vec<Clustering>,
    pub indexes: Vec<Index>,
}

impl Access {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clustering {
    pub column: String,
    pub descending: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    pub name: String,
    pub columns: Vec<String>,
    /// In the source's own words.
    pub kind: String,
}

/// The source's own estimates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
    /// The count of different values, for the columns where it is known.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub distinct: BTreeMap<String, u64>,
}

/// The other entities of the source whose data can be seen through this one: a view's base tables at any
/// depth, a table's partitions, a partition's parents. Their restrictions must not be escaped by this way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Overlap {
    With(Vec<EntityName>),
    /// The source does not say, so it may be any of them.
    Untraced,
}

impl Overlap {
    pub fn shows_others(&self) -> bool {
        !matches!(self, Self::With(others) if others.is_empty())
    }
}

/// Where a file or a folder lies, relative to its source's URL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// A folder's path is empty or ends with `/`.
    pub path: String,
    pub media_type: String,
    /// Which of the file's tables this is, in one that may hold more than this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// That of its first file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Box<Dialect>>,
    /// The files whose samples have misled, and which harvests therefore read to their ends.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub read_whole: BTreeSet<String>,
}

/// How a CSV file is written, in the terms of CSVW.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dialect {
    pub delimiter: char,
    pub quote: Option<char>,
    /// Otherwise a backslash escapes a quote.
    pub double_quote: bool,
    pub encoding: String,
    pub line_terminator: String,
    pub skip_rows: u64,
    pub header_rows: u64,
    pub skip_initial_space: bool,
}

impl Place {
    pub fn is_folder(&self) -> bool {
        self.path.is_empty() || self.path.ends_with('/')
    }
}
