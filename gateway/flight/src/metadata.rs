//! The catalogs, schemas and tables that a caller may see. A catalog is a source.

use std::collections::{BTreeSet, HashMap};

use arrow::array::{BooleanArray, RecordBatch, StringArray};
use arrow::compute::kernels::comparison::like;
use arrow::datatypes::{DataType, Field, Schema};
use arrow_flight::sql::{Command, CommandGetTables};
use tonic::Status;
use vlake_lake::Session;
use vlake_metamodel::{Entity, EntityKind, EntityName, Variable, type_name};

use crate::calls::{Result, internal, status};
use crate::{keys, server_info};

/// Without a session it has no rows, which serves for its schema.
pub fn answer(command: Command, session: Option<&Session>) -> Result<RecordBatch> {
    let batch = match command {
        Command::CommandGetCatalogs(own) => {
            let mut builder = own.into_builder();
            catalogs(session, None)?.into_iter().for_each(|name| builder.append(name));
            builder.build()
        }
        Command::CommandGetDbSchemas(own) => {
            let (found, mut builder) =
                (tables(session, own.catalog.as_deref(), &|_| false)?, own.into_builder());
            let schemas =
                BTreeSet::from_iter(found.iter().map(|(catalog, table)| (catalog, &table.name.schema)));
            schemas.into_iter().for_each(|(catalog, schema)| builder.append(catalog, schema));
            builder.build()
        }
        Command::CommandGetTables(own) => return listing(own, session),
        Command::CommandGetTableTypes(own) => {
            let mut builder = own.into_builder();
            ["TABLE", "VIEW"].into_iter().for_each(|name| builder.append(name));
            builder.build()
        }
        Command::CommandGetSqlInfo(own) => own.into_builder(&server_info::facts()?).build(),
        Command::CommandGetXdbcTypeInfo(own) => own.into_builder(&server_info::types()?).build(),
        Command::CommandGetPrimaryKeys(own) => {
            return keys::primary(session, (own.catalog, own.db_schema, own.table));
        }
        Command::CommandGetImportedKeys(own) => {
            return keys::foreign(session, None, Some((own.catalog, own.db_schema, own.table)));
        }
        Command::CommandGetExportedKeys(own) => {
            return keys::foreign(session, Some((own.catalog, own.db_schema, own.table)), None);
        }
        Command::CommandGetCrossReference(own) => {
            let (parent, child) = (
                (own.pk_catalog, own.pk_db_schema, own.pk_table),
                (own.fk_catalog, own.fk_db_schema, own.fk_table),
            );
            return keys::foreign(session, Some(parent), Some(child));
        }
        other => {
            return Err(Status::unimplemented(format!("the gateway does not take {}", other.type_url())));
        }
    };
    batch.map_err(internal)
}

fn catalogs(session: Option<&Session>, wanted: Option<&str>) -> Result<Vec<String>> {
    let shelves = session.map(Session::shelves).transpose().map_err(status)?.unwrap_or_default();
    Ok(shelves
        .into_iter()
        .map(|shelf| shelf.name)
        .filter(|name| wanted.is_none_or(|wanted| wanted == name))
        .collect())
}

/// Each with its catalog.
pub fn tables(
    session: Option<&Session>,
    catalog: Option<&str>,
    detailed: &dyn Fn(&EntityName) -> bool,
) -> Result<Vec<(String, Entity)>> {
    let mut found = Vec::new();
    for name in catalogs(session, catalog)? {
        let tables = session.map(|session| session.tables(&name, detailed)).transpose().map_err(status)?;
        found.extend(tables.into_iter().flatten().map(|table| (name.clone(), table)));
    }
    Ok(found)
}

fn listing(command: CommandGetTables, session: Option<&Session>) -> Result<RecordBatch> {
    let fits = |name: &str, pattern: &Option<String>| {
        let test = |pattern| like(&StringArray::new_scalar(name), &StringArray::new_scalar(pattern));
        pattern.as_ref().is_none_or(|pattern| test(pattern).is_ok_and(|found: BooleanArray| found.value(0)))
    };
    let is_detailed = |name: &EntityName| {
        command.include_schema
            && fits(&name.schema, &command.db_schema_filter_pattern)
            && fits(&name.name, &command.table_name_filter_pattern)
    };
    let (found, mut builder) =
        (tables(session, command.catalog.as_deref(), &is_detailed)?, command.into_builder());
    for (catalog, table) in found {
        let kind = if matches!(table.kind, EntityKind::View | EntityKind::MaterializedView) {
            "VIEW"
        } else {
            "TABLE"
        };
        let schema = Schema::new(Vec::from_iter(table.variables.iter().map(field)));
        builder.append(catalog, &table.name.schema, &table.name.name, kind, &schema).map_err(internal)?;
    }
    builder.build().map_err(internal)
}

fn field(variable: &Variable) -> Field {
    let mut facts = vec![("TYPE_NAME", type_name(&variable.data_type)), ("IS_READ_ONLY", "1".into())];
    facts.extend(variable.comment.clone().map(|comment| ("REMARKS", comment)));
    if let DataType::Decimal128(digits, scale) | DataType::Decimal256(digits, scale) = variable.data_type {
        facts.extend([("PRECISION", digits.to_string()), ("SCALE", scale.to_string())]);
    }
    let facts = HashMap::from_iter(
        facts.into_iter().map(|(name, value)| (format!("ARROW:FLIGHT:SQL:{name}"), value)),
    );
    variable.field().with_nullable(variable.nullable).with_metadata(facts)
}
