//! Reading a table as the metastore has it now: the partitions that may match, and each one's files.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use async_stream::try_stream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use vlake_connector::{BatchStream, Error, Predicate, Request, Result, Select, Split};
use vlake_files::prune;
use vlake_files::stored::{File, byte_ranges};
use vlake_metamodel::{Entity, Variable};

use crate::discover::{BOUNDED, PARTITION};
use crate::metastore::{Metastore, Partition, Table};
use crate::storage::{self, Layout};
use crate::{Hive, columnar, delimited, types};

const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
const LISTED_AT_ONCE: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub root: usize,
    pub file: File,
    pub bytes: Range<u64>,
    pub layout: Layout,
    /// The names of the columns that its partition has, in their order.
    pub columns: Vec<String>,
    /// Each partition key with its value.
    values: Vec<(String, String)>,
}

pub fn prunes(entity: &Entity, predicate: &Predicate) -> bool {
    let is_bounded = |own: &Variable| [PARTITION, BOUNDED].contains(&own.reading.as_str());
    prune::may_help(predicate, &|column| entity.variable(column).is_some_and(is_bounded))
}

/// A partition key's value, as an array of one.
fn constant(variable: &Variable, text: &str) -> Option<ArrayRef> {
    let is_padded = types::length_of(&variable.native_type).is_some_and(|(_, is_padded)| is_padded);
    let text = if is_padded { text.trim_end_matches(' ') } else { text };
    prune::constant(&variable.data_type, Some(text).filter(|own| *own != NULL_PARTITION))
}

fn may_match(select: &Select<'_>, partition: &str) -> bool {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    prune::may_match(select, &|column| {
        let (_, text) = partition
            .split('/')
            .filter_map(|own| own.split_once('='))
            .find(|(key, _)| decoded(key) == column)?;
        constant(select.entity.variable(column)?, &decoded(text)).map(|own| (own.clone(), own))
    })
}

fn refused(reason: String) -> Error {
    Error::failed(format!("the table cannot be read: it {reason}"))
}

fn ensure_unchanged(select: &Select<'_>, table: &Table) -> Result<()> {
    storage::refusal(table).map_or(Ok(()), |reason| Err(refused(reason)))?;
    for old in select.variables() {
        let columns = if old.reading == PARTITION { &table.partition_keys } else { &table.stored.columns };
        if !columns.iter().any(|own| (&own.name, &own.native_type) == (&old.name, &old.native_type)) {
            return Err(Error::column_changed(&old.name, "has gone or changed"));
        }
    }
    Ok(())
}

pub async fn splits(hive: &Hive, request: &Request) -> Result<Vec<Split>> {
    let request = request.clone();
    let found = Metastore::with(&hive.server, move |metastore| {
        let select = request.select()?;
        let name = &select.entity.name;
        let table = metastore
            .tables(&name.schema, std::slice::from_ref(&name.name))?
            .pop()
            .ok_or_else(Error::table_gone)?;
        ensure_unchanged(&select, &table)?;
        let partitions = match table.partition_keys.is_empty() {
            true => vec![Partition { values: Vec::new(), stored: table.stored.clone() }],
            false => metastore.partitions(name, |own| may_match(&select, own))?,
        };
        Ok((table, partitions))
    });
    let (table, partitions) = found.await?;
    let lists = Vec::from_iter(partitions.iter().map(|own| parts(hive, &table, own).boxed()));
    let parts: Vec<Vec<_>> =
        futures::stream::iter(lists).buffered(LISTED_AT_ONCE.min(hive.max_connections)).try_collect().await?;
    parts.iter().flatten().map(Split::new).collect()
}

async fn parts(hive: &Hive, table: &Table, Partition { values, stored }: &Partition) -> Result<Vec<Part>> {
    let of_partition = |reason: String| match values.is_empty() {
        true => refused(reason),
        false => refused(format!("has a partition that {reason}")).quoting(&stored.location),
    };
    let layout = storage::layout(table, stored).map_err(of_partition)?;
    let (root, folder) = hive.locations.find(&stored.location).map_err(of_partition)?;
    // Hive would convert such values by rules of its own.
    if table.stored.columns.iter().zip(&stored.columns).any(|(now, then)| now.native_type != then.native_type)
    {
        return Err(of_partition(
            "has other types than the table; alter the table again with CASCADE".into(),
        ));
    }
    let had = if matches!(layout, Layout::Delimited(_)) { stored.columns.len() } else { usize::MAX };
    let columns = Vec::from_iter(table.stored.columns.iter().take(had).map(|own| own.name.clone()));
    let values =
        Vec::from_iter(table.partition_keys.iter().map(|own| own.name.clone()).zip(values.iter().cloned()));
    let mut parts = Vec::new();
    for file in hive.locations.storage(root).await?.files(&folder).await? {
        parts.extend(byte_ranges(&file, matches!(layout, Layout::Parquet(_))).map(|bytes| Part {
            root,
            file: file.clone(),
            bytes,
            layout: layout.clone(),
            columns: columns.clone(),
            values: values.clone(),
        }));
    }
    Ok(parts)
}

pub fn read<'a>(hive: &'a Hive, request: &'a Request, split: Split) -> BatchStream<'a> {
    let batches = try_stream! {
        let (select, part) = (request.select()?, split.part::<Part>()?);
        let located = |error: Error| error.quoting(&part.file.path);
        let mut values = HashMap::new();
        for (key, text) in part.values.iter().filter_map(|(name, text)| Some((select.columns.iter().find(|own| own.name == *name)?, text))) {
            let misfit = || Error::value(&key.name, "a partition's value that does not fit its type").quoting(text);
            values.insert(key.name.as_str(), constant(key, text).ok_or_else(misfit)?);
        }
        let stored: Arc<[Variable]> = select.columns.iter().filter(|own| own.reading != PARTITION).map(|own| (*own).clone()).collect();
        let (storage, schema) = (hive.locations.storage(part.root).await?, select.schema());
        let batches = match &part.layout {
            Layout::Delimited(marks) => delimited::read(storage, &part, marks.clone(), stored.clone()).await,
            _ => columnar::read(storage, &part, &select, stored.clone(), hive.zone).await,
        };
        let mut batches = batches.map_err(located)?;
        while let Some(batch) = batches.try_next().await.map_err(located)? {
            yield prune::with_partitions(&columnar::cut_to_length(batch, &stored)?, &schema, &values)?;
        }
    };
    batches.boxed()
}
