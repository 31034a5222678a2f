//! The harvest, by SQLite's pragmas.

use std::collections::BTreeSet;
use std::sync::mpsc;

use arrow::datatypes::DataType;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, Result, Row};
use vlake_connector::Selection;
use vlake_metamodel::{
    Entity, EntityKind, EntityName, ForeignKey, Index, Metadata, Overlap, Variable, Warning,
};
use vlake_sql::{Dialect, Flavour, Relations};

use crate::pushdown::Sqlite;
use crate::types::{self, AS_TEXT, COMPARABLE};

const SCHEMA: &str = "main";
/// SQLite keeps no estimate unless it is asked to, so a table's rows are counted if they are fewer than this.
const COUNTED_ROWS: u32 = 100_000;

pub struct Column {
    pub name: String,
    pub declared: String,
    not_null: bool,
    /// From 1, or 0 if it is not in the primary key.
    key_position: u32,
}

fn all<T>(
    connection: &Connection,
    sql: &str,
    table: Option<&str>,
    read: fn(&Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    connection.prepare(sql)?.query_map(rusqlite::params_from_iter(table), read)?.collect()
}

pub fn columns(connection: &Connection, table: &str) -> Result<Vec<Column>> {
    let sql = "SELECT name, type, `notnull`, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1";
    all(connection, sql, Some(table), |row| {
        Ok(Column {
            name: row.get(0)?,
            declared: row.get(1)?,
            not_null: row.get(2)?,
            key_position: row.get(3)?,
        })
    })
}

pub fn read(connection: &mut Connection, selection: &Selection) -> Result<Metadata> {
    let sql = "SELECT name, type FROM pragma_table_list \
               WHERE schema = 'main' AND type <> 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name";
    let tables: Vec<(String, String)> = all(connection, sql, None, |row| Ok((row.get(0)?, row.get(1)?)))?;
    let mut metadata = Metadata { default_schema: Some(SCHEMA.into()), ..Metadata::default() };
    for (name, kind) in &tables {
        let name = EntityName::new(SCHEMA, name);
        if selection.wants(&name) {
            match entity(connection, &name, kind, &tables, selection) {
                Ok(entity) => metadata.entities.push(entity),
                Err(cause)
                    if cause.sqlite_error_code() == Some(rusqlite::ErrorCode::OperationInterrupted) =>
                {
                    return Err(cause);
                }
                Err(cause) => {
                    metadata.warnings.push(Warning { entity: name, message: format!("left out: {cause}") })
                }
            }
        }
    }
    trace_views(connection, &tables, &mut metadata.entities)?;
    Ok(metadata)
}

fn trace_views(connection: &Connection, tables: &[(String, String)], entities: &mut [Entity]) -> Result<()> {
    let sql = "SELECT name, sql FROM sqlite_schema WHERE type = 'view'";
    let views = all(connection, sql, None, |row| {
        Ok((EntityName::new(SCHEMA, row.get::<_, String>(0)?), row.get(1)?))
    })?;
    let names = |(table, _): &(String, String)| {
        let names = columns(connection, table).ok()?.into_iter().map(|column| column.name);
        Some((EntityName::new(SCHEMA, table), names.collect()))
    };
    if !views.is_empty() {
        Relations::new(Flavour::Sqlite, tables.iter().filter_map(names).collect(), views).trace_all(entities);
    }
    Ok(())
}

fn entity(
    connection: &mut Connection,
    name: &EntityName,
    kind: &str,
    tables: &[(String, String)],
    selection: &Selection,
) -> Result<Entity> {
    let mut entity =
        Entity::new(name.clone(), if kind == "view" { EntityKind::View } else { EntityKind::Table });
    // SQLite ignores case in names, so a key or a view may spell a table otherwise than it was declared.
    let declared = |table: &str| {
        tables
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(table))
            .map(|(own, _)| EntityName::new(SCHEMA, own))
    };
    let columns = columns(connection, &name.name)?;
    for column in &columns {
        let (data_type, reading) = match types::map(&column.declared) {
            _ if selection.reads_as_text(name, &column.name) => (DataType::Utf8, AS_TEXT),
            Some((data_type, affinity)) => {
                (data_type, if affinity && kind == "table" { COMPARABLE } else { "" })
            }
            None => (sampled_type(connection, name, &column.name)?, ""),
        };
        let variable = Variable::new(&column.name, data_type, &column.declared);
        entity.variables.push(Variable { nullable: !column.not_null, reading: reading.into(), ..variable });
    }
    entity.primary_key = primary_key(&columns);
    if kind == "table" {
        let sql = format!("SELECT count(*) FROM (SELECT 1 FROM {} LIMIT {COUNTED_ROWS})", Sqlite.table(name));
        let rows: u32 = connection.query_row(&sql, [], |row| row.get(0))?;
        entity.statistics.rows = (rows < COUNTED_ROWS).then_some(rows.into());
    }
    entity.access.indexes = indexes(connection, &name.name)?;
    entity.foreign_keys =
        foreign_keys(connection, &name.name, |table| declared(table).filter(|name| selection.wants(name)))?;
    entity.overlap = match kind {
        "table" => Overlap::With(Vec::new()),
        "view" => {
            let bases = tables_read(connection, name)?.into_iter().filter(|table| *table != name.name);
            let plain = |table: &String| !tables.iter().any(|(own, kind)| own == table && kind == "virtual");
            bases
                .map(|table| declared(&table).filter(|_| plain(&table)))
                .collect::<Option<_>>()
                .map_or(Overlap::Untraced, Overlap::With)
        }
        _ => Overlap::Untraced,
    };
    Ok(entity)
}

fn primary_key(columns: &[Column]) -> Vec<String> {
    let mut key: Vec<_> = columns.iter().filter(|column| column.key_position > 0).collect();
    key.sort_by_key(|column| column.key_position);
    key.iter().map(|column| column.name.clone()).collect()
}

/// Those that hold every row, by plain columns.
fn indexes(connection: &Connection, table: &str) -> Result<Vec<Index>> {
    let sql = "SELECT i.name, c.name FROM pragma_index_list(?) i, pragma_index_info(i.name) c \
               WHERE NOT i.partial AND i.origin <> 'pk' ORDER BY i.name, c.seqno";
    let parts: Vec<(String, Option<String>)> =
        all(connection, sql, Some(table), |row| Ok((row.get(0)?, row.get(1)?)))?;
    let index = |parts: &[(String, Option<String>)]| {
        let columns = parts.iter().map(|(_, column)| column.clone()).collect::<Option<_>>()?;
        Some(Index { name: parts[0].0.clone(), columns, kind: "btree".into() })
    };
    Ok(parts.chunk_by(|a, b| a.0 == b.0).filter_map(index).collect())
}

fn foreign_keys(
    connection: &Connection,
    table: &str,
    find: impl Fn(&str) -> Option<EntityName>,
) -> Result<Vec<ForeignKey>> {
    let sql = "SELECT id, `table`, `from`, `to` FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq";
    let parts: Vec<(u32, String, String, Option<String>)> =
        all(connection, sql, Some(table), |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?)))?;
    let key = |parts: &[(u32, String, String, Option<String>)]| {
        let references = find(&parts[0].1)?;
        let theirs = columns(connection, &references.name).ok()?;
        let implied = primary_key(&theirs);
        let pairs = parts.iter().enumerate().map(|(at, (_, _, own, named))| {
            let target = named.as_ref().or(implied.get(at))?;
            Some((
                own.clone(),
                theirs.iter().find(|column| column.name.eq_ignore_ascii_case(target))?.name.clone(),
            ))
        });
        Some(ForeignKey { pairs: pairs.collect::<Option<_>>()?, references })
    };
    Ok(parts.chunk_by(|a, b| a.0 == b.0).filter_map(key).collect())
}

fn sampled_type(connection: &Connection, table: &EntityName, column: &str) -> Result<DataType> {
    let sample = format!("SELECT {} AS v FROM {} LIMIT 1000", Sqlite.identifier(column), Sqlite.table(table));
    let sql = format!("SELECT coalesce(group_concat(DISTINCT typeof(v)), 'null') FROM ({sample})");
    connection.query_row(&sql, [], |row| Ok(types::of_classes(&row.get::<_, String>(0)?)))
}

/// Every table and view that reading the view reads, as SQLite reports while it compiles the statement.
fn tables_read(connection: &mut Connection, view: &EntityName) -> Result<BTreeSet<String>> {
    let (sender, receiver) = mpsc::channel();
    connection.authorizer(Some(move |context: AuthContext<'_>| {
        if let AuthAction::Read { table_name, .. } = context.action {
            let _ = sender.send(table_name.to_owned());
        }
        Authorization::Allow
    }))?;
    let compiled = connection.prepare(&format!("SELECT * FROM {}", Sqlite.table(view))).map(drop);
    connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
    compiled.map(|()| receiver.try_iter().collect())
}
