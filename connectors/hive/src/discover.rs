//! The harvest. A table that cannot be read exactly is catalogued without rows, with the reason as its comment.

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
use vlake_connector::{Error, Result};
use vlake_metamodel::{Entity, EntityKind, Metadata, Overlap, Place, Statistics, Variable, Warning};

use crate::metastore::{Column, Metastore, Table};
use crate::storage::{self, Layout};
use crate::{Hive, locations, types};

/// A variable's `reading`, if it is a partition key, or if files' statistics hold for it.
pub const PARTITION: &str = "partition";
pub const BOUNDED: &str = "bounded";

pub async fn harvest(hive: &Hive) -> Result<Metadata> {
    let (only, selection) = (hive.server.database.clone(), hive.server.config.selection());
    let default_schema = Some(only.clone().unwrap_or_else(|| "default".into()));
    let wanted = selection.clone();
    let tables = Metastore::with(&hive.server, move |metastore| {
        let (mut databases, mut tables) = (metastore.databases()?, Vec::new());
        databases.retain(|own| only.as_ref().is_none_or(|only| own.eq_ignore_ascii_case(only)));
        if let Some(only) = only.filter(|_| databases.is_empty()) {
            return Err(Error::config(format!("the metastore has no database \"{only}\"")));
        }
        for database in databases {
            let mut names = metastore.table_names(&database)?;
            names.retain(|own| wanted.wants(&vlake_metamodel::EntityName::new(&database, own)));
            tables.extend(metastore.tables(&database, &names)?);
        }
        tables.sort_by(|a: &Table, b| a.name.cmp(&b.name));
        Ok(tables)
    });
    let tables = tables.await?;
    if hive.server.config.list("locations").next().is_none() {
        let found = tables.iter().find_map(|own| own.stored.location.rsplit_once('/'));
        let example = found.map_or("hdfs://namenode:8020/warehouse", |(folder, _)| folder);
        return Err(Error::config(format!(
            "give the option locations, the URLs of the tables' folders, such as {example}"
        )));
    }
    hive.locations.check().await?;
    let mut metadata =
        Metadata { default_schema: default_schema.map(|own| own.to_lowercase()), ..Metadata::default() };
    for table in &tables {
        let mut entity = entity(hive, table).unwrap_or_else(|reason| {
            let place = Some(table.stored.location.as_str())
                .filter(|own| reason.starts_with("lies") && !own.is_empty());
            let message = format!(
                "it cannot be queried: it {reason}{}",
                place.map(|own| format!(" ({own})")).unwrap_or_default()
            );
            metadata.warnings.push(Warning { entity: table.name.clone(), message });
            let place = Place {
                path: format!("{}/", table.name),
                media_type: "application/octet-stream".into(),
                ..Place::default()
            };
            Entity {
                comment: Some(format!("it {reason}")),
                place: Some(place),
                ..Entity::new(table.name.clone(), EntityKind::RawFile)
            }
        });
        for variable in
            entity.variables.iter_mut().filter(|own| selection.reads_as_text(&table.name, &own.name))
        {
            variable.data_type = DataType::Utf8;
            if variable.reading == BOUNDED {
                variable.reading.clear();
            }
        }
        metadata.entities.push(entity);
    }
    link_shared_folders(&tables, &mut metadata.entities);
    Ok(metadata)
}

fn entity(hive: &Hive, table: &Table) -> Result<Entity, String> {
    storage::refusal(table).map_or(Ok(()), Err)?;
    let is_parquet = matches!(storage::layout(table, &table.stored)?, Layout::Parquet(_));
    hive.locations.find(&table.stored.location)?;
    let variable = |column: &Column, is_key: bool| {
        let Column { name, native_type, comment } = column.clone();
        let unread = || format!("has the column \"{name}\" of type {native_type}, which is not read");
        let data_type = types::arrow_type(&native_type).ok_or_else(unread)?;
        // A timestamp may be shifted as it is read, and text of a fixed length cut.
        let is_plain =
            !matches!(data_type, DataType::Timestamp(..)) && types::length_of(&native_type).is_none();
        let reading = if is_key {
            PARTITION
        } else if is_parquet && is_plain {
            BOUNDED
        } else {
            ""
        }
        .into();
        let comment = Some(comment).filter(|own| !own.is_empty());
        Ok(Variable { comment, reading, ..Variable::new(name, data_type, native_type) })
    };
    let own = table.stored.columns.iter().map(|own| variable(own, false));
    let variables: Vec<_> = own
        .chain(table.partition_keys.iter().map(|own| variable(own, true)))
        .collect::<Result<_, String>>()?;
    if table.stored.columns.is_empty() {
        return Err("keeps its columns outside the metastore".into());
    }
    let count = |key: &str| table.properties.get(key)?.parse().ok().filter(|own| *own > 0);
    let kind = if table.partition_keys.is_empty() { EntityKind::Table } else { EntityKind::PartitionedTable };
    let mut entity = Entity {
        variables,
        comment: table.properties.get("comment").cloned(),
        statistics: Statistics { rows: count("numRows"), bytes: count("totalSize"), ..Statistics::default() },
        ..Entity::new(table.name.clone(), kind)
    };
    if table.kind == "MATERIALIZED_VIEW" {
        (entity.kind, entity.overlap) = (EntityKind::MaterializedView, Overlap::Untraced);
    }
    Ok(entity)
}

/// Tables over the same folder, or one within the other's, show each other's rows.
fn link_shared_folders(tables: &[Table], entities: &mut [Entity]) {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (at, table) in tables.iter().enumerate().filter(|(at, _)| entities[*at].kind.has_rows()) {
        folders.entry(locations::plain(&table.stored.location)).or_default().push(at);
    }
    for (folder, own) in &folders {
        let around = folder.match_indices('/').filter_map(|(end, _)| folders.get(&folder[..=end])).flatten();
        for (a, b) in
            around.flat_map(|a| own.iter().flat_map(move |b| [(*a, *b), (*b, *a)])).filter(|(a, b)| a != b)
        {
            if let Overlap::With(names) = &mut entities[a].overlap {
                names.push(tables[b].name.clone());
            }
        }
    }
}
