//! Reading a table: its files as they are now, each with its partition values.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Schema, SchemaRef};
use async_stream::try_stream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use vlake_connector::blocking::Outlet;
use vlake_connector::{
    BatchStream, Error, ErrorKind, MarkedText, Predicate, Request, Result, Select, Split, blocking,
};
use vlake_metamodel::{Entity, Place, Variable};

use crate::binary::Binary;
use crate::csv::Csv;
use crate::delta::{self, Values};
use crate::format::{Book, Format, Kind, Log};
use crate::layout::{self, PARTITION};
use crate::options::TextOptions;
use crate::parquet::Parquet;
use crate::rdf::Rdf;
use crate::sample::Reading;
use crate::store::{Descent, File, Store};
use crate::text::Text;
use crate::{FileSource, books, declared, json, prune};

/// A Parquet file is read in parts of about this size. CSV is divided as it is read, since a quote may span any offset.
const SPLIT_BYTES: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
struct Part {
    file: File,
    bytes: Range<u64>,
    /// As they are written.
    values: Values,
}

fn place(entity: &Entity) -> Result<&Place> {
    entity.place.as_ref().ok_or_else(|| changed("the table is not a file"))
}

fn changed(what: &str) -> Error {
    Error::new(ErrorKind::SchemaChanged, format!("{what}; harvest the source again"))
}

pub fn describe(select: &Select<'_>) -> Result<MarkedText> {
    Ok(prune::describe(select, &format!("./{}", place(select.entity)?.path)))
}

/// Whether a filter could skip some of a table's folders or row groups.
pub fn prunes(entity: &Entity, predicate: &Predicate) -> bool {
    let is_parquet = entity
        .place
        .as_ref()
        .is_some_and(|place| is_delta(place) || place.media_type == Format::Parquet.media_type());
    prune::may_help(predicate, &|column| {
        is_parquet || entity.variable(column).is_some_and(|own| own.reading == PARTITION)
    })
}

/// The parts that a file is read in. Each has the row groups that begin within it.
pub fn byte_ranges(file: &File, is_parquet: bool) -> impl Iterator<Item = Range<u64>> + use<> {
    let count = if is_parquet { file.size.div_ceil(SPLIT_BYTES).max(1) } else { 1 };
    (0..count)
        .map(move |at| at * SPLIT_BYTES..if at + 1 == count { u64::MAX } else { (at + 1) * SPLIT_BYTES })
}

pub async fn splits(store: &Store, select: &Select<'_>) -> Result<Vec<Split>> {
    let mut splits = Vec::new();
    for (file, written) in files(store, select).await? {
        let values = partition_values(select.entity, &written).map_err(|error| error.quoting(&file.path))?;
        if !prune::may_match(select, &|column| values.get(column).map(|value| (value.clone(), value.clone())))
        {
            continue;
        }
        let is_parquet = is_delta(place(select.entity)?)
            || Kind::of(&file.path).is_some_and(|kind| kind.format == Format::Parquet);
        for bytes in byte_ranges(&file, is_parquet) {
            splits.push(Split::new(&Part { file: file.clone(), bytes, values: written.clone() })?);
        }
    }
    Ok(splits)
}

fn is_delta(place: &Place) -> bool {
    place.media_type == Log::Delta.media_type()
}

/// Each with its partition values.
async fn files(store: &Store, select: &Select<'_>) -> Result<Vec<(File, Values)>> {
    let place = place(select.entity)?;
    if is_delta(place) {
        let version = delta::latest(store, &place.path).await?;
        for old in select.variables() {
            let is_it = |new: &Variable| {
                (&new.name, &new.native_type, &new.reading) == (&old.name, &old.native_type, &old.reading)
            };
            version
                .variables
                .iter()
                .any(is_it)
                .then_some(())
                .ok_or_else(|| Error::column_changed(&old.name, "has gone or changed"))?;
        }
        return Ok(version.files);
    }
    let files = if place.is_folder() {
        listed(store, select, place).await?
    } else {
        vec![store.head(&place.path).await?]
    };
    Ok(files
        .into_iter()
        .map(|file| (layout::partitions(&file.path).collect(), file))
        .map(|(values, file)| (file, values))
        .collect())
}

/// A folder is not listed if it is another table's, or if its partition values rule it out.
fn descent(select: &Select<'_>, top: &str, folder: &str) -> Descent {
    let within = format!("{folder}part-");
    let written: Values = layout::partitions(&within).collect();
    let key = |name: &str| select.entity.variable(name).filter(|own| own.reading == PARTITION);
    let bounds = |name: &str| {
        prune::constant(&key(name)?.data_type, written.get(name)?.as_deref()).map(|own| (own.clone(), own))
    };
    if layout::table_folder(&within) != Some(top) || !prune::may_match(select, &bounds) {
        return Descent::Skip;
    }
    let mut is_open = false;
    for condition in &select.conditions {
        condition
            .predicate
            .for_each_column(&mut |name| is_open |= key(name).is_some() && !written.contains_key(name));
    }
    if is_open { Descent::Step } else { Descent::Whole }
}

async fn listed(store: &Store, select: &Select<'_>, place: &Place) -> Result<Vec<File>> {
    let mut listing = store.list(&place.path, &|folder| descent(select, &place.path, folder)).await?;
    let belongs = |path: &str| path == place.path || layout::table_folder(path) == Some(&place.path);
    if let Some((_, log)) = listing.logged.iter().find(|(folder, _)| belongs(folder)) {
        return Err(if *log == Log::Delta {
            changed("it has become a Delta Lake table")
        } else {
            Error::failed(log.refusal())
        });
    }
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
    if listing.files.is_empty() && (!listing.is_partial || select.conditions.is_empty()) {
        return Err(changed("the table's files have gone"));
    }
    listing.files.retain(|file| file.size > 0);
    Ok(listing.files)
}

/// The value of each partition column for a file, as an array of one.
fn partition_values<'a>(entity: &'a Entity, written: &Values) -> Result<HashMap<&'a str, ArrayRef>> {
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
        let located = |error: Error| {
            if error.kind() == ErrorKind::Value {
                source.doubt([&part.file.path]);
            }
            error.quoting(&part.file.path)
        };
        let (schema, values) = (select.schema(), partition_values(select.entity, &part.values)?);
        let mut batches = open(source, request, &part).await.map_err(located)?;
        while let Some(batch) = batches.try_next().await.map_err(located)? {
            yield prune::with_partitions(&batch, &schema, &values)?;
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
    let (place, path, request) = (place(select.entity)?, part.file.path.clone(), request.clone());
    if is_delta(place) {
        return Parquet::open(&store, &part.file).await?.read(&select, schema, &part.bytes);
    }
    if Rdf::of(&path).is_some() {
        let (bytes, url) = (store.bytes(&path).await?, source.config.url.clone());
        return Ok(blocking::stream(move |outlet| {
            Rdf::of(&path).ok_or_else(Error::table_gone)?.read(
                bytes,
                url.as_str(),
                &request.select()?,
                outlet,
            )
        }));
    }
    let options = TextOptions::of(&source.config, &path, place.sheet.as_deref())?;
    if let Some((sheet, (book, _))) = place.sheet.clone().zip(Book::of(&path)) {
        let bytes = store.whole(&path, books::MOST_BYTES).await?;
        return Ok(blocking::stream(move |outlet| {
            let mut found = None;
            book.visit(&path, bytes, &options, &mut |name, text| {
                found = (name == sheet).then(text);
                found.is_none()
            })?;
            let text = books::text_of(found.ok_or_else(Error::table_gone)??)?;
            read_text(book.format(), text, book.options(options), &request.select()?, schema, outlet)
        }));
    }
    let Kind { format, compression, .. } = Kind::of(&path).ok_or_else(|| changed("the file has no rows"))?;
    if format == Format::Parquet {
        let parquet = Parquet::open(&store, &part.file).await?;
        check_declared(&select, parquet.schema(), &schema)?;
        return parquet.read(&select, schema, &part.bytes);
    }
    if !format.is_text() {
        let binary = Binary { store: Store::clone(&store), file: part.file.clone() };
        return Ok(blocking::stream(move |outlet| {
            let mut opened = binary.open(format, Some(&schema))?;
            check_declared(&request.select()?, &opened.schema, &schema)?;
            opened.batches.try_for_each(|batch| outlet.send(declared::conform(&batch?, &schema)?))
        }));
    }
    let bytes = store.bytes(&path).await?;
    Ok(blocking::stream(move |outlet| {
        read_text(
            format,
            Text::open(bytes, compression, &options)?,
            options,
            &request.select()?,
            schema,
            outlet,
        )
    }))
}

fn read_text(
    format: Format,
    text: Text,
    options: TextOptions,
    select: &Select<'_>,
    schema: SchemaRef,
    outlet: &Outlet,
) -> Result<()> {
    if format == Format::Json {
        return json::read(text, &schema, outlet);
    }
    let csv = Csv::open(text, options)?;
    check_names(select, csv.names())?;
    let stored = select.columns.iter().filter(|variable| variable.reading != PARTITION);
    let notations = Vec::from_iter(stored.map(|variable| Reading::of(variable).notation));
    csv.read(schema, &notations, place(select.entity)?.dialect.as_deref(), outlet)
}

fn check_declared(select: &Select<'_>, own: &Schema, wanted: &Schema) -> Result<()> {
    check_names(select, &Vec::from_iter(own.fields().iter().map(|field| field.name().clone())))?;
    declared::check(own, wanted)
}

/// A file may lack only the columns that some of its table's files lacked at the harvest.
fn check_names(select: &Select<'_>, names: &[String]) -> Result<()> {
    let present: HashSet<_> = names.iter().collect();
    let lacks =
        |variable: &&Variable| !present.contains(&variable.name) && !Reading::of(variable).is_optional;
    if names.is_empty() && layout::is_folder(&place(select.entity)?.path) {
        return Ok(());
    }
    if let Some(missing) = select.variables().into_iter().find(lacks) {
        return Err(Error::column_changed(&missing.name, "has gone from a file"));
    }
    let required = || select.entity.variables.iter().filter(|variable| !Reading::of(variable).is_optional);
    match required().filter(lacks).count() * 2 > required().count() {
        true => Err(changed("a file lacks most of the table's columns")),
        false => Ok(()),
    }
}
