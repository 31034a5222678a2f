//! The harvest: files are grouped by folder, and sampled for their columns.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use arrow::datatypes::DataType;
use futures::{FutureExt, StreamExt, stream};
use vlake_connector::{Error, ErrorKind, FileAt, Result, Selection, blocking};
use vlake_metamodel::{
    Entity, EntityKind, EntityName, Metadata, Overlap, Place, Statistics, Variable, Warning, type_name,
};

use crate::csv::Csv;
use crate::format::{Format, Kind, raw_media_type};
use crate::guess::{Guess, Sample};
use crate::jsonl;
use crate::layout::{self, PARTITION};
use crate::parquet::Parquet;
use crate::store::{File, Store};
use crate::text::{Text, TextOptions};

const DEFAULT_SCHEMA: &str = "public";
/// How many of a folder's files are sampled: the first, the last, and others evenly between.
const SAMPLED_FILES: usize = 32;
const SAMPLED_AT_ONCE: usize = 8;
/// The note of a variable that some of its table's files lack.
const OPTIONAL: &str = "optional";

struct Harvest<'a> {
    store: &'a Store,
    options: &'a Arc<TextOptions>,
    selection: &'a Selection,
    metadata: Metadata,
    taken: HashSet<EntityName>,
}

pub async fn harvest(store: &Store, options: &Arc<TextOptions>, selection: &Selection) -> Result<Metadata> {
    let listing = store.list("").await?;
    let metadata = Metadata { default_schema: Some(DEFAULT_SCHEMA.into()), ..Metadata::default() };
    let mut harvest = Harvest { store, options, selection, metadata, taken: HashSet::new() };
    for (path, fault) in listing.faults {
        harvest.warn(name_of(&path), &fault);
    }
    let (mut folders, mut single) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for file in &listing.files {
        match (Kind::of(&file.path), layout::table_folder(&file.path)) {
            (None, _) => harvest.raw(file),
            (Some(_), Some(folder)) => folders.entry(folder).or_default().push(file),
            (Some(_), None) => single.push(file),
        }
    }
    for (folder, files) in folders {
        single.extend(harvest.folder(folder, files).await?);
    }
    harvest.single_files(single).await?;
    link_raw_files(&mut harvest.metadata.entities);
    Ok(harvest.metadata)
}

/// A raw file in a table's folder, or named after its file as `staff.csv.bak` is, may hold that table's rows.
fn link_raw_files(entities: &mut [Entity]) {
    let tables = entities.iter().filter(|entity| entity.kind.has_rows());
    let tables: HashMap<_, _> =
        tables.filter_map(|table| Some((table.place.as_ref()?.path.clone(), table.name.clone()))).collect();
    for raw in entities.iter_mut().filter(|entity| !entity.kind.has_rows()) {
        let path = raw.place.as_ref().map_or("", |place| &place.path);
        let beginnings = beginnings(path).chain(layout::table_folder(path));
        raw.overlap =
            Overlap::With(beginnings.filter_map(|beginning| tables.get(beginning).cloned()).collect());
    }
}

fn beginnings(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices(['.', '~']).map(|(at, _)| &path[..at])
}

fn raw_file(path: &str, bytes: Option<u64>) -> Entity {
    Entity {
        statistics: Statistics { bytes, ..Statistics::default() },
        place: Some(Place { path: path.into(), media_type: raw_media_type(path).into() }),
        ..Entity::new(name_of(path), EntityKind::RawFile)
    }
}

/// `own` is the name of the source's own folder. A file is refused if any table that it may be part of is left out.
pub fn file_at(path: &str, own: &str, selection: &Selection) -> Result<FileAt> {
    if layout::is_hidden(path) || path.split('/').any(str::is_empty) {
        return Err(Error::config("a harvest passes over hidden and temporary files"));
    }
    let (mut raw, kind) = (raw_file(path, None), Kind::of(path));
    let named_like =
        beginnings(path).chain([path]).filter_map(|path| Some((name_of(path), Kind::of(path)?.stem)));
    let mut tables: Vec<_> = named_like
        .flat_map(|(name, stem)| [EntityName { name: stem.into(), ..name.clone() }, name])
        .collect();
    let folder = layout::table_folder(path).map(|folder| match folder {
        "" => EntityName::new(DEFAULT_SCHEMA, own),
        folder => name_of(folder),
    });
    let names: Vec<_> = match kind {
        Some(_) => tables.iter().chain(&folder).collect(),
        None => vec![&raw.name],
    };
    if !names.iter().any(|name| selection.wants(name)) || names.iter().any(|name| selection.excludes(name)) {
        return Err(Error::config("the source's include or exclude option leaves it out"));
    }
    tables.extend(folder);
    tables.retain(|name| *name != raw.name);
    if let Some((place, kind)) = raw.place.as_mut().zip(kind.filter(|kind| !kind.doubtful)) {
        place.media_type = kind.format.media_type().into();
    }
    Ok(FileAt {
        raw,
        tables,
        has_rows: kind.is_some_and(|kind| !kind.doubtful),
        may_have_rows: kind.is_some(),
    })
}

/// The last part of a path, in the schema that is named by the rest.
fn name_of(path: &str) -> EntityName {
    let path = path.trim_end_matches('/');
    EntityName::new(
        Some(layout::parent(path)).filter(|parent| !parent.is_empty()).unwrap_or(DEFAULT_SCHEMA),
        layout::file_name(path),
    )
}

fn stem_name(file: &File) -> EntityName {
    EntityName {
        name: Kind::of(&file.path).map_or(&*file.path, |kind| kind.stem).into(),
        ..name_of(&file.path)
    }
}

fn is_doubtful(file: &File) -> bool {
    Kind::of(&file.path).is_none_or(|kind| kind.doubtful)
}

fn format_of(file: &File) -> Option<Format> {
    Kind::of(&file.path).map(|kind| kind.format)
}

impl Harvest<'_> {
    /// Makes one table of a folder's files if they are alike. Gives back those that are to stand alone.
    async fn folder<'f>(&mut self, folder: &str, files: Vec<&'f File>) -> Result<Vec<&'f File>> {
        let name = if folder.is_empty() {
            EntityName::new(DEFAULT_SCHEMA, &self.store.name)
        } else {
            name_of(folder)
        };
        if !self.selection.wants(&name) && !files.iter().any(|file| self.selection.wants(&stem_name(file))) {
            return Ok(Vec::new());
        }
        let format = files
            .iter()
            .find(|file| !is_doubtful(file))
            .map_or(Some(Format::JsonLines), |file| format_of(file));
        let (members, mut alone): (Vec<&File>, Vec<_>) =
            files.iter().partition(|file| !is_doubtful(file) || format_of(file) == format);
        let filled: Vec<_> = members.iter().copied().filter(|file| file.size > 0).collect();
        let count = filled.len().min(SAMPLED_FILES);
        let picked: Vec<_> =
            (0..count).map(|at| filled[at * (filled.len() - 1) / (count - 1).max(1)]).collect();
        let (mut samples, mut faults) = (Vec::new(), Vec::new());
        for (file, sample) in picked.iter().zip(self.sample_all(&picked).await?) {
            match sample {
                Ok(sample) => samples.push((*file, sample)),
                Err(fault) => faults.push(fault),
            }
        }
        samples.retain(|(_, sample)| !sample.columns.is_empty());

        let partitioned = members.iter().any(|file| layout::partitions(&file.path).next().is_some());
        let one_series = members.iter().all(|file| layout::same_series(&file.path, &members[0].path));
        let copies = members.iter().map(|file| stem_name(file)).collect::<HashSet<_>>().len() < members.len();
        let one_format = members.iter().all(|file| format_of(file) == format);
        if one_format
            && !copies
            && alike(&samples, one_series)
            && (faults.is_empty() || one_series || samples.len() > 1)
        {
            // A broken file fails the table's queries by name. Leaving it out would give wrong totals.
            faults
                .iter()
                .for_each(|fault| self.note(name.clone(), format!("its queries will fail: {fault}")));
            self.table(name, folder, &members, &samples, samples.len() == filled.len());
        } else if partitioned {
            let stray = members
                .iter()
                .find(|file| format_of(file) != format || layout::partitions(&file.path).next().is_none());
            let unlike = || {
                stray
                    .into_iter()
                    .fold(Error::failed("its files differ in format or columns"), |error, file| {
                        error.quoting(&file.path)
                    })
            };
            self.warn(name, &faults.pop().unwrap_or_else(unlike));
        } else {
            alone.extend(members);
        }
        Ok(alone)
    }

    async fn single_files(&mut self, mut files: Vec<&File>) -> Result<()> {
        let mut stems = HashMap::<_, usize>::new();
        files
            .iter()
            .filter(|file| !is_doubtful(file))
            .for_each(|file| *stems.entry(stem_name(file)).or_default() += 1);
        // Files that share a stem keep their extensions.
        let shared = |file: &File| {
            stems.get(&stem_name(file)).is_some_and(|count| count + usize::from(is_doubtful(file)) > 1)
        };
        let name = |file: &File| if shared(file) { name_of(&file.path) } else { stem_name(file) };
        files.retain(|file| self.selection.wants(&name(file)));
        for (file, sample) in files.iter().zip(self.sample_all(&files).await?) {
            match sample {
                Ok(sample) if !sample.columns.is_empty() => {
                    self.table(name(file), &file.path, &[file], &[(file, sample)], true)
                }
                _ if is_doubtful(file) => self.raw(file),
                Ok(_) => self.warn(name(file), &Error::failed("the file is empty").quoting(&file.path)),
                Err(fault) => self.warn(name(file), &fault),
            }
        }
        Ok(())
    }

    /// A sample or a fault for each file. A store that has gone away fails the harvest, and removes no table.
    async fn sample_all(&self, files: &[&File]) -> Result<Vec<Result<Sample>>> {
        let tasks: Vec<_> = files.iter().map(|file| sample(self.store, self.options, file).boxed()).collect();
        let samples: Vec<_> = stream::iter(tasks).buffered(SAMPLED_AT_ONCE).collect().await;
        if samples
            .iter()
            .any(|sample| sample.as_ref().is_err_and(|fault| fault.kind() == ErrorKind::Unreachable))
        {
            self.store.probe().await?;
        }
        Ok(samples)
    }

    fn table(
        &mut self,
        name: EntityName,
        path: &str,
        files: &[&File],
        samples: &[(&File, Sample)],
        all_sampled: bool,
    ) {
        let rows = samples.iter().map(|(_, sample)| sample.rows).sum::<Option<u64>>().filter(|_| all_sampled);
        let mut variables = match stored_variables(samples, rows.is_some()) {
            Ok(variables) => variables,
            Err(fault) => return self.warn(name, &fault),
        };
        let keys = partition_variables(files, &variables);
        variables.extend(keys);
        for variable in
            variables.iter_mut().filter(|variable| self.selection.reads_as_text(&name, &variable.name))
        {
            variable.data_type = DataType::Utf8;
        }
        let notes = samples.iter().flat_map(|(file, sample)| {
            sample.notes.iter().map(move |(column, why)| (column, (why, &file.path)))
        });
        for (column, (why, path)) in notes.rev().collect::<BTreeMap<_, _>>() {
            if !self.selection.reads_as_text(&name, column) {
                self.note(name.clone(), format!("column \"{column}\" of {path} is read as text: {why}"));
            }
        }
        let media_type = format_of(files[0]).map_or("", Format::media_type).into();
        self.add(Entity {
            variables,
            statistics: Statistics {
                rows,
                bytes: Some(files.iter().map(|file| file.size).sum()),
                ..Statistics::default()
            },
            place: Some(Place { path: path.into(), media_type }),
            ..Entity::new(name, EntityKind::TabularFile)
        });
    }

    fn raw(&mut self, file: &File) {
        self.add(raw_file(&file.path, Some(file.size)));
    }

    /// An entity whose name is taken is named by its path.
    fn add(&mut self, mut entity: Entity) {
        if !self.selection.wants(&entity.name) {
            return;
        }
        if let Some(place) = entity.place.as_ref().filter(|_| self.taken.contains(&entity.name)) {
            entity.name.name = place.path.clone();
        }
        match self.taken.insert(entity.name.clone()) {
            true => self.metadata.entities.push(entity),
            false => self.warn(entity.name, &Error::failed("another file has the same name")),
        }
    }

    fn warn(&mut self, name: EntityName, fault: &Error) {
        self.note(name, format!("left out: {fault}"));
    }

    fn note(&mut self, entity: EntityName, message: String) {
        if self.selection.wants(&entity) {
            self.metadata.warnings.push(Warning { entity, message });
        }
    }
}

async fn sample(store: &Store, options: &Arc<TextOptions>, file: &File) -> Result<Sample> {
    let read = async {
        let Some(Kind { format, compression, .. }) = Kind::of(&file.path) else {
            return Ok(Sample::default());
        };
        if format == Format::Parquet {
            return Ok(Parquet::open(store, file).await?.sample());
        }
        let (bytes, options) = (store.bytes(&file.path).await?, options.clone());
        blocking::run(move || {
            let text = Text::open(bytes, compression, &options)?;
            if format == Format::Csv { Csv::open(text, &options)?.sample() } else { jsonl::sample(text) }
        })
        .await
    };
    let sample = AssertUnwindSafe(read)
        .catch_unwind()
        .await
        .unwrap_or_else(|_| Err(Error::failed("the file is damaged")));
    sample.map_err(|fault| fault.quoting(&file.path))
}

/// Files are alike if they have the same columns. Those named as one series need only share most of them.
fn alike(samples: &[(&File, Sample)], one_series: bool) -> bool {
    let names =
        |sample: &'_ Sample| sample.columns.iter().map(|(name, _)| name.clone()).collect::<BTreeSet<_>>();
    let Some(first) = samples.first().map(|(_, sample)| names(sample)) else { return false };
    samples.iter().map(|(_, sample)| names(sample)).all(|other| {
        other == first
            || (one_series && other.intersection(&first).count() * 2 > other.len().min(first.len()))
    })
}

/// The columns of all the samples, in the order that they first appear.
fn stored_variables(samples: &[(&File, Sample)], complete: bool) -> Result<Vec<Variable>> {
    let (mut columns, mut places) = (Vec::<(&str, Guess, usize)>::new(), HashMap::new());
    for (file, sample) in samples {
        for (name, guess) in &sample.columns {
            let place = *places.entry(name).or_insert(columns.len());
            if place == columns.len() {
                columns.push((name, Guess::Nothing, 0));
            }
            let (_, merged, files) = &mut columns[place];
            let differs = || {
                Error::failed(format!("column \"{name}\" has different types in different files"))
                    .quoting(&file.path)
            };
            (*merged, *files) = (merged.merged(guess).ok_or_else(differs)?, *files + 1);
        }
    }
    let variable = |(name, guess, files): (&str, Guess, usize)| {
        let data_type = guess.data_type(complete);
        let reading = if files < samples.len() { OPTIONAL } else { "" };
        Variable { reading: reading.into(), ..Variable::new(name, data_type.clone(), type_name(&data_type)) }
    };
    Ok(columns.into_iter().map(variable).collect())
}

/// A column for each key of the `key=value` folders, unless the files have one of that name.
fn partition_variables(files: &[&File], stored: &[Variable]) -> Vec<Variable> {
    let mut keys = Vec::<(String, Guess)>::new();
    for (key, value) in files.iter().flat_map(|file| layout::partitions(&file.path)) {
        let guess = value.map_or(Guess::Nothing, |value| Guess::of(value.as_bytes()));
        match keys.iter_mut().find(|(known, _)| *known == key) {
            Some((_, merged)) => merged.widen(&guess),
            None => keys.push((key, guess)),
        }
    }
    keys.retain(|(key, _)| !stored.iter().any(|variable| variable.name == *key));
    let variable = |(key, guess): (String, Guess)| Variable {
        reading: PARTITION.into(),
        ..Variable::new(key, guess.data_type(true), "partition key")
    };
    keys.into_iter().map(variable).collect()
}
