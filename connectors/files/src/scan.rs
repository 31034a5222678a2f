//! Reading a table: its files as they are now, each with its partition values.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::datatypes::{Schema, SchemaRef};
use async_stream::try_stream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use vlake_connector::{BatchStream, Error, ErrorKind, MarkedText, Request, Result, Select, Split, blocking};
use vlake_metamodel::{Entity, Place, Variable};

use crate::csv::Csv;
use crate::format::{Format, Kind};
use crate::layout::{self, PARTITION};
use crate::parquet::Parquet;
use crate::store::{File, Store};
use crate::text::Text;
use crate::{FileSource, jsonl, prune};

/// A Parquet file is read in parts of about this size. Text is not, since a quote may span any offset.
const SPLIT_BYTES: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
struct Part {
    file: File,
    bytes: Range<u64>,
}

fn place(entity: &Entity) -> Result<&Place> {
    entity.place.as_ref().ok_or_else(|| changed("the table is not a file"))
}

fn changed(what: &str) -> Error {
    Error::new(ErrorKind::SchemaChanged, format!("{what}; harvest the source again"))
}

pub fn describe(select: &Select<'_>) -> Result<MarkedText> {
    let columns: Vec<_> = select.columns.iter().map(|variable| variable.name.as_str()).collect();
    let mut text = MarkedText::default();
    text.push(format!("read [{}] from ./{}", columns.join(", "), place(select.entity)?.path));
    for (at, condition) in select.conditions.iter().enumerate() {
        let mut tested = Vec::new();
        condition.predicate.for_each_column(&mut |column| tested.push(column));
        tested.dedup();
        text.push(if at == 0 { ", pruned by " } else { ", " });
        text.push_condition(condition, tested.join(", "));
    }
    Ok(text)
}

pub async fn splits(store: &Store, select: &Select<'_>) -> Result<Vec<Split>> {
    let mut splits = Vec::new();
    for file in files(store, place(select.entity)?).await? {
        let values = partition_values(select.entity, &file).map_err(|error| error.quoting(&file.path))?;
        if !prune::may_match(select, &|column| values.get(column).map(|value| (value.clone(), value.clone())))
        {
            continue;
        }
        let is_parquet = Kind::of(&file.path).is_some_and(|kind| kind.format == Format::Parquet);
        let count = if is_parquet { file.size.div_ceil(SPLIT_BYTES).max(1) } else { 1 };
        for at in 0..count {
            let end = if at + 1 == count { u64::MAX } else { (at + 1) * SPLIT_BYTES };
            splits.push(Split::new(&Part { file: file.clone(), bytes: at * SPLIT_BYTES..end })?);
        }
    }
    Ok(splits)
}

async fn files(store: &Store, place: &Place) -> Result<Vec<File>> {
    if !layout::is_folder(&place.path) {
        return Ok(vec![store.head(&place.path).await?]);
    }
    let mut listing = store.list(&place.path).await?;
    let belongs = |path: &str| path == place.path || layout::table_folder(path) == Some(&place.path);
    let may_have_rows = |path: &str| layout::is_folder(path) || Kind::of(path).is_some();
    if let Some((path, fault)) =
        listing.faults.into_iter().find(|(path, _)| belongs(path) && may_have_rows(path))
    {
        return Err(fault.quoting(path));
    }
    let fits = |kind: Kind<'_>| kind.format.media_type() == place.media_type;
    listing.files.retain(|file| {
        // A part in a format that is not known has rows all the same.
        let is_part = file.size > 0 && layout::is_part(&file.path);
        belongs(&file.path) && Kind::of(&file.path).map_or(is_part, |kind| fits(kind) || !kind.doubtful)
    });
    if let Some(stranger) = listing.files.iter().find(|file| !Kind::of(&file.path).is_some_and(fits)) {
        let fault = match Kind::of(&stranger.path) {
            Some(_) => changed("the table's folder now has a file of another format"),
            None => Error::failed(
                "a part of the table has no extension that says how to read it; rename it, or move it away",
            ),
        };
        return Err(fault.quoting(&stranger.path));
    }
    if listing.files.is_empty() {
        return Err(changed("the table's files have gone"));
    }
    listing.files.retain(|file| file.size > 0);
    Ok(listing.files)
}

/// The value of each partition column for a file, as an array of one.
fn partition_values<'a>(entity: &'a Entity, file: &File) -> Result<HashMap<&'a str, ArrayRef>> {
    let written: HashMap<_, _> = layout::partitions(&file.path).collect();
    let value = |variable: &'a Variable| {
        let text = written.get(&variable.name).and_then(Option::as_deref);
        let value = prune::constant(&variable.data_type, text);
        Ok((
            variable.name.as_str(),
            value.ok_or_else(|| Error::column_changed(&variable.name, "has a folder of another type"))?,
        ))
    };
    entity.variables.iter().filter(|variable| variable.reading == PARTITION).map(value).collect()
}

pub fn read<'a>(source: &'a FileSource, request: &'a Request, split: Split) -> BatchStream<'a> {
    let batches = try_stream! {
        let (select, part) = (request.select()?, split.part::<Part>()?);
        let located = |error: Error| error.quoting(&part.file.path);
        let (schema, values) = (select.schema(), partition_values(select.entity, &part.file)?);
        let mut batches = open(source, request, &part).await.map_err(located)?;
        while let Some(batch) = batches.try_next().await.map_err(located)? {
            yield with_partitions(&batch, &schema, &values)?;
        }
    };
    batches.boxed()
}

/// The batches of the columns that are in the file itself.
async fn open(source: &FileSource, request: &Request, part: &Part) -> Result<BatchStream<'static>> {
    let (store, select) = (source.store().await?, request.select()?);
    let stored = select
        .columns
        .iter()
        .filter(|variable| variable.reading != PARTITION)
        .map(|variable| variable.field());
    let schema = Arc::new(Schema::new(stored.collect::<Vec<_>>()));
    let kind = Kind::of(&part.file.path).ok_or_else(|| changed("the file has no rows"))?;
    if kind.format == Format::Parquet {
        let parquet = Parquet::open(&store, &part.file).await?;
        check_names(
            &select,
            &parquet.sample().columns.into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
        )?;
        return parquet.read(&select, schema, &part.bytes);
    }
    let (bytes, options, request) =
        (store.bytes(&part.file.path).await?, source.text.clone(), request.clone());
    let (format, compression) = (kind.format, kind.compression);
    Ok(blocking::stream(move |outlet| {
        let text = Text::open(bytes, compression, &options)?;
        if format == Format::JsonLines {
            return jsonl::read(text, &schema, outlet);
        }
        let csv = Csv::open(text, &options)?;
        check_names(&request.select()?, csv.names())?;
        csv.read(&schema, outlet)
    }))
}

/// A file may lack only the columns that some of its table's files lacked at the harvest.
fn check_names(select: &Select<'_>, names: &[String]) -> Result<()> {
    let lacks = |variable: &&Variable| variable.reading.is_empty() && !names.contains(&variable.name);
    if names.is_empty() && layout::is_folder(&place(select.entity)?.path) {
        return Ok(());
    }
    if let Some(missing) = select.variables().into_iter().find(lacks) {
        return Err(Error::column_changed(&missing.name, "has gone from a file"));
    }
    let required = || select.entity.variables.iter().filter(|variable| variable.reading.is_empty());
    match required().filter(lacks).count() * 2 > required().count() {
        true => Err(changed("a file lacks most of the table's columns")),
        false => Ok(()),
    }
}

fn with_partitions(
    batch: &RecordBatch,
    schema: &SchemaRef,
    values: &HashMap<&str, ArrayRef>,
) -> Result<RecordBatch> {
    let mut stored = batch.columns().iter().cloned();
    let columns = schema.fields().iter().filter_map(|field| match values.get(field.name().as_str()) {
        Some(value) => Some(arrow::compute::take(value, &UInt32Array::from_value(0, batch.num_rows()), None)),
        None => stored.next().map(Ok),
    });
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let batch = columns
        .collect::<Result<_, _>>()
        .and_then(|columns| RecordBatch::try_new_with_options(schema.clone(), columns, &rows));
    batch.map_err(|e| Error::failed(format!("a batch is malformed: {e}")))
}
