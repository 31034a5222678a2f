//! What files and folders are called as datasets, and which of them hold one another's rows.

use std::collections::HashMap;

use vlake_connector::{Error, FileAt, Result, Selection};
use vlake_metamodel::{Entity, EntityKind, EntityName, Overlap, Place, Statistics};

use crate::format::{Book, Kind, raw_media_type};
use crate::layout;
use crate::rdf::Rdf;

pub const DEFAULT_SCHEMA: &str = "public";

/// A raw file in a table's folder, or named after its file as `staff.csv.bak` is, may hold that table's rows.
/// A workbook holds those of its sheets.
pub fn link_raw_files(entities: &mut [Entity]) {
    let mut tables = HashMap::<_, Vec<_>>::new();
    for (table, place) in
        entities.iter().filter(|own| own.kind.has_rows()).filter_map(|own| Some((own, own.place.as_ref()?)))
    {
        tables.entry(place.path.clone()).or_default().push(table.name.clone());
    }
    for raw in entities.iter_mut().filter(|entity| !entity.kind.has_rows()) {
        let path = raw.place.as_ref().map_or("", |place| &place.path);
        let beginnings = beginnings(path).chain(layout::table_folder(path)).chain([path]);
        raw.overlap = Overlap::With(
            beginnings.filter_map(|beginning| tables.get(beginning)).flatten().cloned().collect(),
        );
    }
}

fn beginnings(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices(['.', '~']).map(|(at, _)| &path[..at])
}

pub fn raw_file(path: &str, bytes: Option<u64>) -> Entity {
    Entity {
        statistics: Statistics { bytes, ..Statistics::default() },
        place: Some(Place { path: path.into(), media_type: raw_media_type(path).into(), ..Place::default() }),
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
    tables.extend(folder.into_iter().chain(Rdf::of(path).map(|_| stem_name(path))));
    tables.retain(|name| *name != raw.name);
    if let Some((place, kind)) = raw.place.as_mut().zip(kind.filter(|kind| !kind.doubtful)) {
        place.media_type = kind.format.media_type().into();
    }
    Ok(FileAt {
        raw,
        tables,
        has_rows: kind.is_some_and(|kind| !kind.doubtful),
        may_have_rows: kind.is_some() || Book::of(path).is_some() || Rdf::of(path).is_some(),
    })
}

/// The last part of a path, in the schema that is named by the rest.
pub fn name_of(path: &str) -> EntityName {
    let path = path.trim_end_matches('/');
    EntityName::new(
        Some(layout::parent(path)).filter(|parent| !parent.is_empty()).unwrap_or(DEFAULT_SCHEMA),
        layout::file_name(path),
    )
}

pub fn stem_name(path: &str) -> EntityName {
    let stem = Kind::of(path).map(|kind| kind.stem).or(Book::of(path).map(|(_, stem)| stem));
    let stem = stem.or(Rdf::of(path).map(|own| own.stem));
    EntityName { name: stem.unwrap_or(path).into(), ..name_of(path) }
}

/// One of several tables in a file, which is then their schema.
pub fn sheet_name(path: &str, sheet: &str) -> EntityName {
    let stem = stem_name(path).name;
    EntityName::new(if path.contains('/') { format!("{}/{stem}", layout::parent(path)) } else { stem }, sheet)
}

/// All that a file, or one of its tables, can be meant by in an option.
pub fn names_of(path: &str, sheet: Option<&str>) -> Vec<EntityName> {
    let others =
        layout::table_folder(path).map(name_of).into_iter().chain(sheet.map(|own| sheet_name(path, own)));
    [name_of(path), stem_name(path)].into_iter().chain(others).collect()
}
