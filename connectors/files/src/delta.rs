//! A Delta Lake table's latest version, from its log. What would need more than choosing files is refused by name.

use std::collections::{BTreeMap, HashMap};

use arrow::datatypes::DataType;
use arrow::json::LineDelimitedWriter;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use vlake_connector::{Error, Result, blocking};
use vlake_metamodel::{
    Variable, decimal_type, list_type, map_type, struct_type, timestamp_type, timestamptz_type,
};

use crate::layout::PARTITION;
use crate::sample::OPTIONAL;
use crate::store::{File, Store};

const MOST_LOG_BYTES: usize = 512 << 20;
const READ_AT_ONCE: usize = 4;
/// The second and the third are refused where they are used.
const FEATURES: [&str; 4] = ["timestampNtz", "deletionVectors", "columnMapping", "vacuumProtocolCheck"];

/// The partition values of a file.
pub type Values = HashMap<String, Option<String>>;

pub struct Version {
    pub variables: Vec<Variable>,
    pub files: Vec<(File, Values)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Action {
    add: Option<Data>,
    remove: Option<Data>,
    meta_data: Option<Description>,
    protocol: Option<Protocol>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    path: String,
    size: Option<u64>,
    partition_values: Option<Values>,
    deletion_vector: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    schema_string: String,
    partition_columns: Vec<String>,
    configuration: Option<Values>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Protocol {
    min_reader_version: u32,
    reader_features: Option<Vec<String>>,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed("the log of the Delta Lake table is damaged").quoting(cause)
}

fn unread(what: &str) -> Error {
    Error::failed(format!("the Delta Lake table uses {what}, which cannot be read yet"))
}

/// The last whole checkpoint's files, and each commit after it.
fn needed(names: &[String]) -> Result<Vec<&String>> {
    let (mut commits, mut checkpoints) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for name in names {
        let parts = Vec::from_iter(name.split('.'));
        let Some(version) = parts[0].parse::<u64>().ok().filter(|_| parts[0].len() == 20) else { continue };
        match parts[1..] {
            ["json"] => drop(commits.insert(version, name)),
            ["checkpoint", "parquet"] => checkpoints.entry((version, 1)).or_default().push(name),
            ["checkpoint", _, count, "parquet"] => {
                checkpoints.entry((version, count.parse().unwrap_or(0))).or_default().push(name)
            }
            _ => {}
        }
    }
    let whole = checkpoints.into_iter().rfind(|((_, count), files)| files.len() == *count);
    let (first, mut files) = whole.map_or((0, Vec::new()), |((version, _), files)| (version + 1, files));
    for ((version, name), expected) in commits.range(first..).zip(first..) {
        files.push(
            Some(*name)
                .filter(|_| *version == expected)
                .ok_or_else(|| damaged(format!("version {expected} is missing")))?,
        );
    }
    Ok(files)
}

fn checkpoint_as_json(bytes: Vec<u8>) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(bytes))?;
    let wanted =
        ["add.path", "add.size", "add.partitionValues", "add.deletionVector", "metaData", "protocol"];
    let is_wanted = |at: &usize| {
        wanted.iter().any(|own| {
            builder
                .parquet_schema()
                .column(*at)
                .path()
                .parts()
                .iter()
                .zip(own.split('.'))
                .all(|(a, b)| a == b)
        })
    };
    let columns = ProjectionMask::leaves(
        builder.parquet_schema(),
        (0..builder.parquet_schema().num_columns()).filter(is_wanted),
    );
    let mut writer = LineDelimitedWriter::new(Vec::new());
    for batch in builder.with_projection(columns).build()? {
        writer.write(&batch?)?;
    }
    Ok(writer.into_inner())
}

fn data_type(own: &Value) -> Result<DataType> {
    let name = own.as_str().or(own["type"].as_str()).unwrap_or_default();
    let decimal = || {
        let (precision, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
        decimal_type(precision.trim().parse().ok()?, scale.trim().parse().ok()?)
    };
    Ok(match name {
        "string" => DataType::Utf8,
        "long" => DataType::Int64,
        "integer" => DataType::Int32,
        "short" => DataType::Int16,
        "byte" => DataType::Int8,
        "float" => DataType::Float32,
        "double" => DataType::Float64,
        "boolean" => DataType::Boolean,
        "binary" => DataType::Binary,
        "date" => DataType::Date32,
        "timestamp" => timestamptz_type(),
        "timestamp_ntz" => timestamp_type(),
        "array" => list_type(data_type(&own["elementType"])?),
        "map" => map_type(data_type(&own["keyType"])?, data_type(&own["valueType"])?),
        "struct" => struct_type(fields(own)?),
        _ => decimal().ok_or_else(|| unread(&format!("the type {name:.40}")))?,
    })
}

fn fields(own: &Value) -> Result<Vec<(&str, DataType)>> {
    let fields = own["fields"].as_array().into_iter().flatten();
    fields.map(|field| Ok((field["name"].as_str().unwrap_or_default(), data_type(&field["type"])?))).collect()
}

impl Description {
    fn variables(&self, protocol: &Protocol) -> Result<Vec<Variable>> {
        if let Some(feature) =
            protocol.reader_features.iter().flatten().find(|own| !FEATURES.contains(&own.as_str()))
        {
            return Err(unread(&format!("the feature {feature:.40}")));
        }
        let mapping =
            self.configuration.as_ref().and_then(|own| own.get("delta.columnMapping.mode")?.as_deref());
        if protocol.min_reader_version > 3 || mapping.is_some_and(|mode| mode != "none") {
            return Err(unread(if mapping.is_some() { "column mapping" } else { "a newer protocol" }));
        }
        let variable = |(name, own): (&str, DataType)| Variable {
            reading: if self.partition_columns.iter().any(|key| key == name) { PARTITION } else { OPTIONAL }
                .into(),
            ..Variable::new(name, own.clone(), vlake_metamodel::type_name(&own))
        };
        Ok(fields(&serde_json::from_str(&self.schema_string).map_err(damaged)?)?
            .into_iter()
            .map(variable)
            .collect())
    }
}

pub async fn latest(store: &Store, folder: &str) -> Result<Version> {
    let log = format!("{folder}_delta_log/");
    let names = store.names_in(&log).await?;
    let read = |name: &String| {
        let (store, path) = (store.clone(), format!("{log}{name}"));
        async move {
            let bytes = store.whole(&path, MOST_LOG_BYTES).await?;
            blocking::run(move || {
                let lines = if path.ends_with(".parquet") {
                    checkpoint_as_json(bytes).map_err(damaged)?
                } else {
                    bytes
                };
                let actions = serde_json::Deserializer::from_slice(&lines).into_iter::<Action>();
                actions.collect::<Result<Vec<_>, _>>().map_err(|cause| damaged(cause).quoting(&path))
            })
            .await
        }
    };
    let mut commits = stream::iter(Vec::from_iter(needed(&names)?.into_iter().map(read)))
        .buffered(READ_AT_ONCE.min(store.at_once));
    let (mut live, mut description, mut protocol) = (BTreeMap::new(), None, None);
    let decoded = |data: &Data| percent_decode_str(&data.path).decode_utf8_lossy().into_owned();
    while let Some(actions) = commits.try_next().await? {
        // The actions of a commit have no order, and one may add again what it removes.
        actions.iter().flat_map(|action| &action.remove).for_each(|gone| drop(live.remove(&decoded(gone))));
        for action in actions {
            live.extend(action.add.map(|data| (decoded(&data), data)));
            (description, protocol) = (action.meta_data.or(description), action.protocol.or(protocol));
        }
    }
    let (description, protocol) =
        description.zip(protocol).ok_or_else(|| damaged("it does not describe the table"))?;
    let file = |(path, data): (String, Data)| match data.deletion_vector {
        Some(_) => Err(unread("deletion vectors")),
        None if path.contains(":/") || path.split('/').any(|own| ["", ".."].contains(&own)) => {
            Err(unread("files outside its folder"))
        }
        None => {
            let size = data.size.ok_or_else(|| damaged("a file has no size"))?;
            let values = data
                .partition_values
                .into_iter()
                .flatten()
                .map(|(key, value)| (key, value.filter(|own| !own.is_empty())));
            Ok((File { path: format!("{folder}{path}"), size, e_tag: None }, values.collect()))
        }
    };
    Ok(Version {
        variables: description.variables(&protocol)?,
        files: live.into_iter().map(file).collect::<Result<_>>()?,
    })
}
