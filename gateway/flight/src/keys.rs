//! Primary and foreign keys, in the columns that Flight SQL prescribes. Their names are those that PostgreSQL would give.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use vlake_lake::Session;
use vlake_metamodel::EntityName;

use crate::calls::{Result, internal};
use crate::metadata::tables;

/// A catalog and a schema, each of which may be any, and a table.
pub type Wanted = (Option<String>, Option<String>, String);

/// Sources' own rules are not harvested.
const NO_ACTION: &str = "3";

fn is_it((_, schema, table): &Wanted, name: &EntityName) -> bool {
    *table == name.name && schema.as_ref().is_none_or(|schema| *schema == name.schema)
}

fn batch<const N: usize>(names: [&str; N], rows: &[[String; N]]) -> Result<RecordBatch> {
    let column = |(at, name): (usize, &str)| {
        let texts: ArrayRef = Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row[at])));
        let data_type = match name {
            "key_sequence" => DataType::Int32,
            "update_rule" | "delete_rule" => DataType::UInt8,
            _ => DataType::Utf8,
        };
        let is_nullable = ["catalog_name", "schema_name", "key_name"].iter().any(|end| name.ends_with(end));
        Ok((name.to_owned(), cast(&texts, &data_type).map_err(internal)?, is_nullable))
    };
    let columns = names.into_iter().enumerate().map(column).collect::<Result<Vec<_>>>()?;
    RecordBatch::try_from_iter_with_nullable(columns).map_err(internal)
}

pub fn primary(session: Option<&Session>, wanted: Wanted) -> Result<RecordBatch> {
    let mut rows = Vec::new();
    for (catalog, table) in tables(session, wanted.0.as_deref(), &|name| is_it(&wanted, name))? {
        let EntityName { schema, name } = &table.name;
        for (column, place) in table.primary_key.iter().zip(1_u32..) {
            rows.push(
                [&catalog, schema, name, column, &format!("{name}_pkey"), &place.to_string()]
                    .map(String::clone),
            );
        }
    }
    batch(["catalog_name", "db_schema_name", "table_name", "column_name", "key_name", "key_sequence"], &rows)
}

/// A key never leaves its source, so one catalog serves both ends.
pub fn foreign(
    session: Option<&Session>,
    parent: Option<Wanted>,
    child: Option<Wanted>,
) -> Result<RecordBatch> {
    let catalogs = Vec::from_iter(parent.iter().chain(&child).filter_map(|own| own.0.as_deref()));
    let is_child = |name: &EntityName| child.as_ref().is_none_or(|child| is_it(child, name));
    let mut rows = Vec::new();
    for (catalog, table) in tables(session, catalogs.first().copied(), &is_child)? {
        let is_parent = |name| {
            catalogs.iter().all(|own| *own == catalog)
                && parent.as_ref().is_none_or(|parent| is_it(parent, name))
        };
        for key in table.foreign_keys.iter().filter(|key| is_parent(&key.references)) {
            let (own, other) = (&table.name, &key.references);
            let name = format!(
                "{}_{}_fkey",
                own.name,
                Vec::from_iter(key.pairs.iter().map(|pair| &*pair.0)).join("_")
            );
            for ((column, theirs), place) in key.pairs.iter().zip(1_u32..) {
                let (place, their_key) = (place.to_string(), format!("{}_pkey", other.name));
                let row = [
                    &*catalog,
                    &other.schema,
                    &other.name,
                    theirs,
                    &catalog,
                    &own.schema,
                    &own.name,
                    column,
                    &place,
                    &name,
                    &their_key,
                    NO_ACTION,
                    NO_ACTION,
                ];
                rows.push(row.map(String::from));
            }
        }
    }
    // They are ordered by the table at the other end.
    let other_end = if child.is_some() { 0..3 } else { 4..7 };
    rows.sort_by(|a, b| a[other_end.clone()].cmp(&b[other_end.clone()]));
    let names = [
        "pk_catalog_name",
        "pk_db_schema_name",
        "pk_table_name",
        "pk_column_name",
        "fk_catalog_name",
        "fk_db_schema_name",
        "fk_table_name",
        "fk_column_name",
        "key_sequence",
        "fk_key_name",
        "pk_key_name",
        "update_rule",
        "delete_rule",
    ];
    batch(names, &rows)
}
