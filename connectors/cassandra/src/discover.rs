//! The harvest: a few statements on `system_schema`, however many tables there are.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;
use vlake_connector::{Error, Selection};
use vlake_metamodel::{
    Access, Clustering, Derivation, Entity, EntityKind, EntityName, Index, Metadata, Overlap, Statistics,
    Variable, Warning,
};
use vlake_sql::quote;

use crate::cluster::Cluster;
use crate::config::Settings;
use crate::error::Fault;
use crate::grants::Grants;
use crate::types::{self, AS_TEXT, MASKED, UserTypes};

/// The keyspaces that Cassandra and ScyllaDB keep for themselves.
const SYSTEM: [&str; 11] = [
    "system",
    "system_auth",
    "system_auth_v2",
    "system_cluster_metadata",
    "system_distributed",
    "system_distributed_everywhere",
    "system_replicated_keys",
    "system_schema",
    "system_traces",
    "system_views",
    "system_virtual_schema",
];
/// ScyllaDB keeps each change to a table in one whose name ends so.
const CHANGE_LOG: &str = "_scylla_cdc_log";
/// The server estimates partitions and bytes. Rows of a partition are taken to have cells of this many bytes.
const CELL_BYTES: u64 = 16;

struct Table {
    name: EntityName,
    id: Uuid,
    comment: Option<String>,
    /// For a materialized view.
    base: Option<String>,
    /// For a view that has each row of its base in which its key is not NULL.
    is_whole_view: bool,
    /// Made `WITH COMPACT STORAGE` and no clustering key. Its columns are kept as static ones, beside two hidden.
    is_compact: bool,
}

struct Column {
    name: String,
    kind: String,
    position: i32,
    cql: String,
    descending: bool,
}

/// What one node knows of the ranges that are its own.
#[derive(Default)]
struct Estimate {
    share_of_ring: f64,
    partitions: f64,
    bytes: f64,
}

pub struct Catalog {
    keyspace: Option<String>,
    tables: Vec<Table>,
    columns: HashMap<EntityName, Vec<Column>>,
    indexes: HashMap<EntityName, Vec<Index>>,
    user_types: HashMap<String, UserTypes>,
    masked: HashSet<(EntityName, String)>,
    estimates: HashMap<EntityName, Estimate>,
    grants: Grants,
}

impl Catalog {
    /// Reads the URL's keyspace, or else all but the server's own.
    pub async fn read(cluster: &Cluster, settings: &Settings) -> Result<Self, Fault> {
        let keyspace = match &settings.server().database {
            Some(wanted) => Some(find_keyspace(cluster, wanted).await?),
            None => None,
        };
        let scope = keyspace.as_ref().map(|name| format!(" WHERE keyspace_name = {}", quote(name, '\'')));
        let select = |columns: &str, table: &str| {
            format!("SELECT keyspace_name, {columns} FROM {table}{}", scope.as_deref().unwrap_or_default())
        };
        type Text = String;

        let mut tables = Vec::new();
        let cql = select("table_name, id, comment, flags", "system_schema.tables");
        for (schema, name, id, comment, flags) in
            cluster.rows::<(Text, Text, Uuid, _, Vec<Text>)>(&cql).await?
        {
            let is_compact = !flags.iter().any(|flag| ["compound", "dense"].contains(&flag.as_str()));
            tables.push(Table {
                name: EntityName::new(schema, name),
                id,
                comment,
                base: None,
                is_whole_view: false,
                is_compact,
            });
        }
        let cql = select("view_name, id, comment, base_table_name, where_clause", "system_schema.views");
        for (schema, name, id, comment, base, test) in
            cluster.rows::<(Text, Text, Uuid, _, _, Text)>(&cql).await?
        {
            let is_whole_view = test.split(" AND ").all(|term| term.to_uppercase().ends_with(" IS NOT NULL"));
            let name = EntityName::new(schema, name);
            tables.push(Table { name, id, comment, base, is_whole_view, is_compact: false });
        }
        tables.retain(|table| keyspace.is_some() || !SYSTEM.contains(&table.name.schema.as_str()));
        tables.sort_by(|a, b| a.name.cmp(&b.name));

        let mut columns = HashMap::<_, Vec<_>>::new();
        let cql = select(
            "table_name, column_name, kind, position, type, clustering_order",
            "system_schema.columns",
        );
        for (schema, table, name, kind, position, cql, order) in
            cluster.rows::<(Text, Text, Text, Text, i32, Text, Text)>(&cql).await?
        {
            let column = Column { name, kind, position, cql, descending: order.eq_ignore_ascii_case("desc") };
            columns.entry(EntityName::new(schema, table)).or_default().push(column);
        }

        let mut indexes = HashMap::<_, Vec<_>>::new();
        let cql = select("table_name, index_name, options", "system_schema.indexes");
        for (schema, table, name, options) in cluster.rows::<(Text, Text, Text, HashMap<_, _>)>(&cql).await? {
            indexes.entry(EntityName::new(schema, table)).or_default().push(index(name, &options));
        }

        let mut user_types = HashMap::<_, UserTypes>::new();
        let cql = select("type_name, field_names, field_types", "system_schema.types");
        for (schema, name, names, types) in cluster.rows::<(Text, Text, Vec<Text>, Vec<Text>)>(&cql).await? {
            user_types.entry(schema).or_default().insert(name, names.into_iter().zip(types).collect());
        }

        // Not every server has these two tables, nor lets every account read them.
        let masks = optional(
            cluster
                .rows::<(Text, Text, Text)>(&select("table_name, column_name", "system_schema.column_masks"))
                .await,
        )?;
        let masked =
            masks.into_iter().map(|(schema, table, name)| (EntityName::new(schema, table), name)).collect();
        let mut estimates = HashMap::<_, Estimate>::new();
        let cql = select(
            "table_name, range_start, range_end, partitions_count, mean_partition_size",
            "system.size_estimates",
        );
        for (schema, table, start, end, partitions, size) in
            optional(cluster.rows::<(Text, Text, Text, Text, Option<i64>, Option<i64>)>(&cql).await)?
        {
            let (Ok(start), Ok(end)) = (start.parse::<i64>(), end.parse::<i64>()) else { continue };
            let (estimate, partitions) = (
                estimates.entry(EntityName::new(schema, table)).or_default(),
                partitions.unwrap_or(0) as f64,
            );
            // A range that ends where it begins is the whole ring.
            estimate.share_of_ring +=
                end.wrapping_sub(start).wrapping_sub(1).cast_unsigned() as f64 / u64::MAX as f64;
            estimate.partitions += partitions;
            estimate.bytes += partitions * size.unwrap_or(0) as f64;
        }

        let grants = Grants::read(cluster, &settings.server().user).await;
        Ok(Self { keyspace, tables, columns, indexes, user_types, masked, estimates, grants })
    }

    pub fn to_metadata(&self, selection: &Selection) -> Metadata {
        let mut metadata = Metadata { default_schema: self.keyspace.clone(), ..Metadata::default() };
        for table in self.tables.iter().filter(|table| selection.wants(&table.name)) {
            let mut warn = |message| metadata.warnings.push(Warning { entity: table.name.clone(), message });
            // The right to read a view is the right to read its base table.
            let guarded =
                EntityName::new(&table.name.schema, table.base.as_ref().unwrap_or(&table.name.name));
            if !self.grants.allow(&guarded) {
                // Other people's keyspaces are no fault of a source that names none.
                if self.keyspace.is_some() {
                    warn("left out, since the source's account may not read it".into());
                }
            } else if let Some(columns) = self.columns.get(&table.name) {
                let entity = self.entity(table, columns, selection, &mut warn);
                metadata.entities.push(entity);
            }
        }
        metadata
    }

    fn entity(
        &self,
        table: &Table,
        columns: &[Column],
        selection: &Selection,
        warn: &mut impl FnMut(String),
    ) -> Entity {
        let kind = if table.base.is_some() { EntityKind::MaterializedView } else { EntityKind::Table };
        let mut entity = Entity::new(table.name.clone(), kind);
        let hidden = |column: &Column| {
            column.cql == "empty"
                || (table.is_compact && ["clustering", "regular"].contains(&column.kind.as_str()))
        };
        let mut columns: Vec<_> = columns.iter().filter(|column| !hidden(column)).collect();
        // The order of the server's own `SELECT *`, but for its putting collections last.
        let kinds = ["partition_key", "clustering", "static", "regular"];
        columns.sort_by_key(|column| {
            (kinds.iter().position(|kind| *kind == column.kind), column.position, &column.name)
        });
        let of_kind = |kind: &'static str| columns.iter().filter(move |column| column.kind == kind);

        let none = UserTypes::new();
        let user_types = self.user_types.get(&table.name.schema).unwrap_or(&none);
        for column in &columns {
            let map = |as_text| types::map(&column.cql, user_types, as_text);
            let (Some(own), Some(text)) = (map(false), map(true)) else {
                warn(format!(
                    "column \"{}\" is left out: its type is a custom one, or nested too deeply",
                    column.name
                ));
                continue;
            };
            let as_text = own != text && selection.reads_as_text(&table.name, &column.name);
            let is_masked = self.masked.contains(&(table.name.clone(), column.name.clone()));
            entity.variables.push(Variable {
                // A partition that has only static values is a row with no clustering key.
                nullable: match column.kind.as_str() {
                    "partition_key" => false,
                    "clustering" => of_kind("static").next().is_some(),
                    _ => true,
                },
                reading: if is_masked {
                    MASKED
                } else if as_text {
                    AS_TEXT
                } else {
                    ""
                }
                .into(),
                ..Variable::new(&column.name, if as_text { text } else { own }, &column.cql)
            });
        }

        let clustering = of_kind("clustering")
            .map(|key| Clustering { column: key.name.clone(), descending: key.descending });
        entity.access = Access {
            partition_key: of_kind("partition_key").map(|key| key.name.clone()).collect(),
            clustering_key: clustering.collect(),
            indexes: self.indexes.get(&table.name).cloned().unwrap_or_default(),
        };
        entity.primary_key =
            of_kind("partition_key").chain(of_kind("clustering")).map(|key| key.name.clone()).collect();
        entity.comment = table.comment.clone().filter(|comment| !comment.is_empty());
        entity.native_id = Some(table.id.to_string());
        let base = table.base.as_deref().or(table.name.name.strip_suffix(CHANGE_LOG));
        entity.overlap =
            Overlap::With(base.map(|base| EntityName::new(&table.name.schema, base)).into_iter().collect());
        if let (Overlap::With(bases), true) = (&entity.overlap, table.is_whole_view) {
            let base_columns = bases.iter().filter_map(|base| self.columns.get(base)).flatten();
            // A row is there only if the view's key has a value.
            let plain =
                base_columns.filter(|column| column.kind == "regular").map(|column| column.name.clone());
            let decisive = plain.filter(|name| entity.primary_key.contains(name)).collect();
            entity.derivations =
                vec![Derivation { decisive, ..Derivation::same_columns(&entity, bases.clone()) }];
        }
        entity.statistics = self.statistics(&entity);
        entity
    }

    /// A count of nothing says only that the server has not yet looked.
    fn statistics(&self, entity: &Entity) -> Statistics {
        let Some(known) = self.estimates.get(&entity.name).filter(|known| known.partitions > 0.0) else {
            return Statistics::default();
        };
        let whole = |part: f64| (part / known.share_of_ring.max(f64::EPSILON)).round() as u64;
        let (partitions, bytes) = (whole(known.partitions), whole(known.bytes));
        let rows = match entity.access.clustering_key.is_empty() {
            true => partitions,
            false => partitions.max(bytes / (CELL_BYTES * entity.variables.len().max(1) as u64)),
        };
        Statistics { rows: Some(rows), bytes: Some(bytes), ..Statistics::default() }
    }
}

/// As it is spelled, or else in lower case, as CQL reads a name without quotes.
async fn find_keyspace(cluster: &Cluster, wanted: &str) -> Result<String, Fault> {
    let names = cluster.rows::<(String,)>("SELECT keyspace_name FROM system_schema.keyspaces").await?;
    let found = [wanted.to_owned(), wanted.to_lowercase()]
        .into_iter()
        .find(|name| names.iter().any(|(own,)| own == name));
    Ok(found.ok_or_else(|| Error::config(format!("the cluster has no keyspace \"{wanted}\"")))?)
}

/// The rows of a table that the server may lack or refuse.
fn optional<T>(rows: Result<Vec<T>, Fault>) -> Result<Vec<T>, Fault> {
    match rows {
        Err(Fault::Other(error)) if error.kind() != vlake_connector::ErrorKind::Unreachable => Ok(Vec::new()),
        rows => rows,
    }
}

/// The target is a column, or a part of a collection as in `keys(tags)`.
fn index(name: String, options: &HashMap<String, String>) -> Index {
    let target = options.get("target").map_or("", String::as_str);
    let part = target.strip_suffix(')').and_then(|target| target.split_once('('));
    let kind = match options.get("class_name").and_then(|class| class.rsplit('.').next()) {
        None => "secondary".into(),
        Some("StorageAttachedIndex") => "sai".into(),
        Some(class) => class.to_lowercase(),
    };
    Index { name, columns: vec![types::unquoted(part.map_or(target, |(_, column)| column))], kind }
}
