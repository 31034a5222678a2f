//! The harvest: the tables that have a mapping, each checked against its column families.

use vlake_connector::{Error, Result, SourceConfig};
use vlake_metamodel::{Entity, EntityKind, EntityName, Metadata, Warning};

use crate::mapping::{self, Place};
use crate::rest::Rest;

/// HBase's own.
const SYSTEM: &str = "hbase";

pub async fn harvest(rest: &Rest, config: &SourceConfig) -> Result<Metadata> {
    let (only, selection, mut namespaces) =
        (config.text("namespace"), config.selection(), rest.namespaces().await?);
    namespaces.retain(|own| only.map_or(own != SYSTEM, |only| own == only));
    if let Some(only) = only.filter(|_| namespaces.is_empty()) {
        return Err(Error::config(format!("HBase has no namespace \"{only}\"")));
    }
    let mut names = Vec::new();
    for namespace in &namespaces {
        names.extend(rest.tables(namespace).await?.into_iter().map(|own| EntityName::new(namespace, own)));
    }
    let default_schema = only.unwrap_or("default");
    let mut metadata = Metadata { default_schema: Some(default_schema.into()), ..Metadata::default() };
    let mut warn = |entity: EntityName, message: String| metadata.warnings.push(Warning { entity, message });
    for (pattern, ..) in config.table_options() {
        if !names.iter().any(|name| SourceConfig::matches(pattern, name)) {
            warn(
                EntityName::new(default_schema, pattern),
                "no table has this name, so its columns have no effect".into(),
            );
        }
    }
    for name in names.into_iter().filter(|name| selection.wants(name)) {
        let own = config.for_table(std::slice::from_ref(&name));
        let Some(mut variables) = own.text("columns").map(mapping::columns).transpose()? else {
            let cure = format!("left out: declare its columns with the option {}.columns", name.name);
            warn(name, cure);
            continue;
        };
        let families = rest.families(&name).await?;
        let mut used = variables.iter().filter_map(|own| Place::of(own).family());
        if let Some(unknown) = used.find(|family| !families.iter().any(|own| own == family)) {
            warn(
                name,
                format!("left out: it has no column family \"{unknown}\", but {}", families.join(", ")),
            );
            continue;
        }
        let as_text = variables.iter_mut().filter(|own| selection.reads_as_text(&name, &own.name));
        as_text.for_each(|own| own.data_type = arrow::datatypes::DataType::Utf8);
        let key = variables.iter_mut().filter(|own| Place::of(own).cell.is_none());
        let primary_key = Vec::from_iter(key.map(|own| {
            own.nullable = false;
            own.name.clone()
        }));
        metadata.entities.push(Entity { variables, primary_key, ..Entity::new(name, EntityKind::Table) });
    }
    Ok(metadata)
}
