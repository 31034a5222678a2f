//! The harvest: files are grouped by folder, and sampled for their columns.

mod graphs;
mod sampling;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use arrow::datatypes::DataType;
use futures::{FutureExt, StreamExt, stream};
use vlake_connector::{Error, ErrorKind, Result, Selection, SourceConfig, blocking};
use vlake_metamodel::{
    Entity, EntityKind, EntityName, Metadata, Overlap, Place, Statistics, Variable, Warning,
};

use self::sampling::{sample, sample_text};
use crate::format::{Book, Format, Kind, Log};
use crate::guess::Guess;
use crate::layout::{self, PARTITION};
use crate::names::{DEFAULT_SCHEMA, link_raw_files, name_of, names_of, raw_file, sheet_name, stem_name};
use crate::options::TextOptions;
use crate::rdf::Rdf;
use crate::sample::{self, Sample};
use crate::store::{Descent, File, Store};
use crate::text::SAMPLE_BYTES;
use crate::{books, delta, json};

/// How many of a folder's files are sampled: the first, the last, and others evenly between.
const SAMPLED_FILES: usize = 32;
const SAMPLED_AT_ONCE: usize = 8;

struct Harvest<'a> {
    store: &'a Store,
    config: &'a SourceConfig,
    selection: &'a Selection,
    /// The files to read to their ends.
    doubted: &'a BTreeSet<String>,
    metadata: Metadata,
    taken: HashSet<EntityName>,
}

pub async fn harvest(
    store: &Store,
    config: &SourceConfig,
    selection: &Selection,
    doubted: &BTreeSet<String>,
) -> Result<Metadata> {
    let listing = store.list("", &|_| Descent::Whole).await?;
    let metadata = Metadata { default_schema: Some(DEFAULT_SCHEMA.into()), ..Metadata::default() };
    let mut harvest = Harvest { store, config, selection, doubted, metadata, taken: HashSet::new() };
    for (path, fault) in listing.faults {
        harvest.warn(name_of(&path), &fault);
    }
    for (folder, log) in &listing.logged {
        harvest.logged(folder, *log).await?;
    }
    let (mut folders, mut single, mut books) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
    let mut graphs = Vec::new();
    for file in &listing.files {
        match (Kind::of(&file.path), layout::table_folder(&file.path)) {
            (None, _) if Book::of(&file.path).is_some() => books.push(file),
            (None, _) if Rdf::of(&file.path).is_some() => graphs.push(file),
            (None, _) => harvest.raw(file),
            (Some(_), Some(folder)) => folders.entry(folder).or_default().push(file),
            (Some(_), None) => single.push(file),
        }
    }
    for (folder, files) in folders {
        single.extend(harvest.folder(folder, files).await?);
    }
    harvest.single_files(single).await?;
    for file in books {
        harvest.book(file, true).await?;
    }
    for file in graphs {
        harvest.graph(file).await?;
    }
    for (pattern, key, _) in config.table_options() {
        let names = listing
            .files
            .iter()
            .flat_map(|file| names_of(&file.path, None))
            .chain(harvest.taken.iter().cloned());
        if !names.into_iter().any(|name| SourceConfig::matches(pattern, &name)) {
            let message = format!("no file or table has this name, so its option {key} has no effect");
            harvest.metadata.warnings.push(Warning { entity: name_of(pattern), message });
        }
    }
    link_raw_files(&mut harvest.metadata.entities);
    Ok(harvest.metadata)
}

fn is_doubtful(file: &File) -> bool {
    Kind::of(&file.path).is_none_or(|kind| kind.doubtful)
}

fn format_of(file: &File) -> Option<Format> {
    Kind::of(&file.path).map(|kind| kind.format)
}

impl Harvest<'_> {
    fn folder_name(&self, folder: &str) -> EntityName {
        if folder.is_empty() { EntityName::new(DEFAULT_SCHEMA, &self.store.name) } else { name_of(folder) }
    }

    /// One that cannot be read is catalogued without rows, with the reason as its comment.
    async fn logged(&mut self, folder: &str, log: Log) -> Result<()> {
        let name = self.folder_name(folder);
        if !self.selection.wants(&name) {
            return Ok(());
        }
        let place =
            Some(Place { path: folder.into(), media_type: log.media_type().into(), ..Place::default() });
        let version = if log == Log::Delta {
            delta::latest(self.store, folder).await
        } else {
            Err(Error::failed(log.refusal()))
        };
        match version {
            Ok(delta::Version { mut variables, files }) => {
                self.keep_as_text(&name, &mut variables);
                let statistics = Statistics {
                    bytes: Some(files.iter().map(|(file, _)| file.size).sum()),
                    ..Statistics::default()
                };
                self.add(Entity {
                    variables,
                    statistics,
                    place,
                    ..Entity::new(name, EntityKind::TabularFile)
                });
            }
            Err(fault) => {
                self.outlast(&fault).await?;
                self.note(name.clone(), format!("it cannot be queried: {fault}"));
                self.add(Entity {
                    comment: Some(fault.redacted(|_| false).to_string()),
                    place,
                    ..Entity::new(name, EntityKind::RawFile)
                });
            }
        }
        Ok(())
    }

    /// Each of its tables is a dataset, and so is the file itself. One with none is added only if `is_kept`. Gives
    /// whether it was added.
    async fn book(&mut self, file: &File, is_kept: bool) -> Result<bool> {
        let Some((book, _)) = Book::of(&file.path) else { return Ok(false) };
        let (config, path, whole) = (self.config.clone(), file.path.clone(), name_of(&file.path));
        if [&whole, &stem_name(&path)].into_iter().any(|name| self.selection.excludes(name)) {
            return Ok(true);
        }
        let read = async {
            let bytes = self.store.whole(&file.path, books::MOST_BYTES).await?;
            blocking::run(move || {
                let mut sheets = Vec::new();
                book.visit(&path, bytes, &TextOptions::of(&config, &path, None)?, &mut |name, text| {
                    let options = TextOptions::of(&config, &path, Some(name)).map(|own| book.options(own));
                    let sample = text()
                        .and_then(books::text_of)
                        .and_then(|text| sample_text(book.format(), text, options?, u64::MAX));
                    sheets.extend(
                        (!sample.as_ref().is_ok_and(|own| own.columns.is_empty()))
                            .then(|| (name.to_owned(), sample)),
                    );
                    true
                })?;
                Ok(sheets)
            })
            .await
        };
        let sheets = match read.await {
            Ok(sheets) => sheets,
            Err(fault) => {
                self.outlast(&fault).await?;
                if is_kept {
                    self.note(whole.clone(), format!("it has no tables: {}", fault.quoting(&file.path)));
                }
                Vec::new()
            }
        };
        if sheets.is_empty() && !is_kept {
            return Ok(false);
        }
        self.raw(file);
        let is_alone = sheets.len() == 1 && !self.taken.contains(&stem_name(&file.path));
        for (sheet, sample) in sheets {
            let name = if is_alone { stem_name(&file.path) } else { sheet_name(&file.path, &sheet) };
            let place = Place {
                path: file.path.clone(),
                media_type: crate::format::raw_media_type(&file.path).into(),
                sheet: Some(sheet),
                ..Place::default()
            };
            match sample {
                Ok(sample) => self.table(
                    name,
                    place,
                    &[file],
                    &[(&file.path, Sample { dialect: None, ..sample })],
                    true,
                ),
                Err(fault) => self.warn(name, &fault.quoting(&file.path)),
            }
        }
        Ok(true)
    }

    /// A store that has gone away fails the harvest, and removes no table.
    async fn outlast(&self, fault: &Error) -> Result<()> {
        if fault.kind() == ErrorKind::Unreachable { self.store.probe().await } else { Ok(()) }
    }

    fn keep_as_text(&self, name: &EntityName, variables: &mut [Variable]) {
        let wanted =
            variables.iter_mut().filter(|variable| self.selection.reads_as_text(name, &variable.name));
        wanted.for_each(|variable| variable.data_type = DataType::Utf8);
    }

    fn place(&self, path: &str, files: &[&File]) -> Place {
        let read_whole =
            files.iter().map(|file| &file.path).filter(|own| self.doubted.contains(*own)).cloned().collect();
        let media_type = format_of(files[0]).map_or("", Format::media_type).into();
        Place { path: path.into(), media_type, read_whole, ..Place::default() }
    }

    /// Makes one table of a folder's files if they are alike. Gives back those that are to stand alone.
    async fn folder<'f>(&mut self, folder: &str, files: Vec<&'f File>) -> Result<Vec<&'f File>> {
        let name = self.folder_name(folder);
        if !self.selection.wants(&name)
            && !files.iter().any(|file| self.selection.wants(&stem_name(&file.path)))
        {
            return Ok(Vec::new());
        }
        let format =
            files.iter().find(|file| !is_doubtful(file)).map_or(Some(Format::Json), |file| format_of(file));
        let (members, mut alone): (Vec<&File>, Vec<_>) =
            files.iter().partition(|file| !is_doubtful(file) || format_of(file) == format);
        let filled: Vec<_> = members.iter().copied().filter(|file| file.size > 0).collect();
        let count = filled.len().min(SAMPLED_FILES);
        let spread = (0..count).map(|at| at * (filled.len() - 1) / (count - 1).max(1));
        let doubted = (0..filled.len()).filter(|at| self.doubted.contains(&filled[*at].path));
        let picked =
            Vec::from_iter(BTreeSet::from_iter(spread.chain(doubted)).into_iter().map(|at| filled[at]));
        let (mut samples, mut faults) = (Vec::new(), Vec::new());
        for (file, sample) in picked.iter().zip(self.sample_all(&picked).await?) {
            match sample {
                Ok(sample) => samples.push((file.path.as_str(), sample)),
                Err(fault) => faults.push(fault),
            }
        }
        samples.retain(|(_, sample)| !sample.columns.is_empty());

        let partitioned = members.iter().any(|file| layout::partitions(&file.path).next().is_some());
        let one_series = members.iter().all(|file| layout::same_series(&file.path, &members[0].path));
        let copies =
            members.iter().map(|file| stem_name(&file.path)).collect::<HashSet<_>>().len() < members.len();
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
            self.table(name, self.place(folder, &members), &members, &samples, samples.len() == filled.len());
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
            if members.len() > 1
                && format == Some(Format::Csv)
                && members.iter().all(|file| layout::is_part(&file.path))
            {
                self.note(name, "its parts differ in their columns, and so stand alone; if they have no header, set header=false".into());
            }
            alone.extend(members);
        }
        Ok(alone)
    }

    async fn single_files(&mut self, mut files: Vec<&File>) -> Result<()> {
        let mut stems = HashMap::<_, usize>::new();
        files
            .iter()
            .filter(|file| !is_doubtful(file))
            .for_each(|file| *stems.entry(stem_name(&file.path)).or_default() += 1);
        // Files that share a stem keep their extensions.
        let shared = |file: &File| {
            stems.get(&stem_name(&file.path)).is_some_and(|count| count + usize::from(is_doubtful(file)) > 1)
        };
        let name = |file: &File| if shared(file) { name_of(&file.path) } else { stem_name(&file.path) };
        files.retain(|file| self.selection.wants(&name(file)));
        for (file, sample) in files.iter().zip(self.sample_all(&files).await?) {
            // A JSON document may be one line, and have its rows within it.
            if is_doubtful(file)
                && !sample.as_ref().is_ok_and(|own| own.rows != Some(1))
                && self.book(file, false).await?
            {
                continue;
            }
            match sample {
                Ok(sample) if !sample.columns.is_empty() => self.table(
                    name(file),
                    self.place(&file.path, &[file]),
                    &[file],
                    &[(&file.path, sample)],
                    true,
                ),
                other if is_doubtful(file) => {
                    self.raw(file);
                    if let Some(fault) = other.err().filter(|own| !own.to_string().starts_with(json::NO_ROWS))
                    {
                        self.note(name_of(&file.path), format!("it is kept as a raw file: {fault}"));
                    }
                }
                Ok(_) => self.warn(name(file), &Error::failed("the file is empty").quoting(&file.path)),
                Err(fault) => self.warn(name(file), &fault),
            }
        }
        Ok(())
    }

    /// A sample or a fault for each file.
    async fn sample_all(&self, files: &[&File]) -> Result<Vec<Result<Sample>>> {
        let most = |file: &File| if self.doubted.contains(&file.path) { u64::MAX } else { SAMPLE_BYTES };
        let tasks: Vec<_> =
            files.iter().map(|file| sample(self.store, self.config, file, most(file)).boxed()).collect();
        let samples: Vec<_> =
            stream::iter(tasks).buffered(SAMPLED_AT_ONCE.min(self.store.at_once)).collect().await;
        if let Some(fault) = samples
            .iter()
            .filter_map(|own| own.as_ref().err())
            .find(|own| own.kind() == ErrorKind::Unreachable)
        {
            self.outlast(fault).await?;
        }
        Ok(samples)
    }

    fn table(
        &mut self,
        name: EntityName,
        place: Place,
        files: &[&File],
        samples: &[(&str, Sample)],
        all_sampled: bool,
    ) {
        let rows = samples.iter().map(|(_, sample)| sample.rows).sum::<Option<u64>>().filter(|_| all_sampled);
        let (mut variables, notes): (Vec<_>, Vec<_>) = match sample::variables(samples, rows.is_some()) {
            Ok(found) => found.into_iter().unzip(),
            Err(fault) => return self.warn(name, &fault),
        };
        let notes =
            variables.iter().zip(notes).filter(|(own, _)| !self.selection.reads_as_text(&name, &own.name));
        // Of a folder's files, the first stands for the others.
        let of_file = samples.iter().find(|(_, own)| !own.notes.is_empty());
        let of_file = of_file
            .into_iter()
            .flat_map(|(path, own)| own.notes.iter().map(move |note| format!("{path} {note}")));
        for note in Vec::from_iter(of_file.chain(notes.filter_map(|(_, note)| note))) {
            self.note(name.clone(), note);
        }
        if place.sheet.is_none() {
            variables.extend(partition_variables(files, &variables));
        }
        self.keep_as_text(&name, &mut variables);
        let dialect = samples.iter().find_map(|(_, own)| own.dialect.clone()).map(Box::new);
        self.add(Entity {
            variables,
            statistics: Statistics {
                rows,
                bytes: Some(files.iter().map(|file| file.size).sum()),
                ..Statistics::default()
            },
            // What restricts a workbook restricts its sheets.
            overlap: Overlap::With(Vec::from_iter(place.sheet.as_ref().map(|_| name_of(&place.path)))),
            place: Some(Place { dialect, ..place }),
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
            entity.name.name =
                place.sheet.iter().fold(place.path.clone(), |path, sheet| format!("{path}#{sheet}"));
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

/// Files are alike if they have the same columns. Those named as one series need only share most of them.
fn alike(samples: &[(&str, Sample)], one_series: bool) -> bool {
    let names =
        |sample: &'_ Sample| sample.columns.iter().map(|own| own.name.clone()).collect::<BTreeSet<_>>();
    let Some(first) = samples.first().map(|(_, sample)| names(sample)) else { return false };
    samples.iter().map(|(_, sample)| names(sample)).all(|other| {
        other == first
            || (one_series && other.intersection(&first).count() * 2 > other.len().min(first.len()))
    })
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
