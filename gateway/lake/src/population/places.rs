//! Which dataset a report means by a location: one that is known, a new file of a source, or an external one.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_connector::FileAt;
use vlake_graph::{DEFAULT_STORE, Head, Source};
use vlake_ingest::{Address, Location};
use vlake_metamodel::{Entity, EntityKind, EntityName, Overlap};
use vlake_planner::VIEWS;
use vlake_policy::Action;

use super::{Plan, Population, Target};
use crate::{Error, Result, Session};

/// The source of the datasets that jobs have reported and that no other source reaches.
pub const REPORTED: Uuid = Uuid::from_u128(0x7e57_ab1e_0000_5000_8000_0000_0000_0001);
const REPORTED_NAMES: [&str; 2] = ["external", "external-datasets"];

/// A source, with where it is.
#[derive(Clone)]
pub struct Reach {
    source: Arc<Source>,
    address: Arc<Address>,
    connector: Arc<dyn vlake_connector::Source>,
}

impl Reach {
    /// The deepest folders first.
    pub fn all(session: &Session) -> Vec<Self> {
        let reach = |source: &Arc<Source>| {
            let (address, connector) =
                (Address::of_source(&source.url)?.into(), session.link(source).ok()?.source);
            Some(Self { source: source.clone(), address, connector })
        };
        let mut all: Vec<_> = session.snapshot.sources.values().filter_map(reach).collect();
        all.sort_by_key(|own| std::cmp::Reverse(own.address.path.len()));
        all
    }
}

/// The same for what is hidden, what is absent and what the reporter may not add.
fn unknown(location: &Location) -> Error {
    Error::invalid(format!("there is no dataset \"{location}\", or you may neither see nor add it"))
}

fn existing(source: &Arc<Source>, head: Arc<Head>) -> Target {
    Target { source: source.clone(), new: Head::clone(&head), old: Some(head), is_part: false }
}

/// The tables of a database that an address may mean, as `DATABASE.schema.table` or `schema.table`, with dots or slashes.
fn table_names(source: &Source, own: &Address, address: &Address) -> Vec<EntityName> {
    let within = address.path.strip_prefix(&own.path).and_then(|rest| rest.strip_prefix(['.', '/']));
    // Without the database's name it may be another database's table, unless schemas are the databases.
    let are_schemas = own.path.is_empty() || source.default_schema.as_ref() == Some(&own.path);
    let Some(name) = within.or(are_schemas.then_some(&address.path)) else { return Vec::new() };
    let qualified = name.split_once(['.', '/']).map(|(schema, table)| EntityName::new(schema, table));
    let bare = within.and(source.default_schema.as_ref()).map(|schema| EntityName::new(schema, name));
    qualified.into_iter().chain(bare).collect()
}

pub(super) fn external_id(address: &Address) -> Uuid {
    Uuid::new_v5(&REPORTED, address.to_string().as_bytes())
}

impl Population<'_, '_> {
    /// Puts it in the plan, unless it is there.
    pub(super) fn target<'p>(
        &mut self,
        plan: &'p mut Plan,
        location: &Location,
        at: DateTime<Utc>,
    ) -> Result<&'p mut Target> {
        let target = match location {
            Location::Key(key) => self.by_key(key)?,
            Location::At(address) => self.by_address(address, at).map_err(|error| error.about(location))?,
        };
        let target = target.ok_or_else(|| unknown(location))?;
        let action = if target.old.is_some() { Action::Display } else { Action::Modify };
        // Any address that no source reaches can be named, so that naming one tells nothing.
        if target.source.id != REPORTED || matches!(location, Location::Key(_)) {
            self.require(action, "", &target).map_err(|_| unknown(location))?;
        }
        let is_part = target.is_part;
        let planned = plan.targets.entry(target.new.id).or_insert(target);
        planned.is_part = is_part;
        Ok(planned)
    }

    /// With what each of the gateway's views reads in its place.
    pub(super) fn through_views(&self, inputs: &[Location]) -> Result<Vec<Location>> {
        let (mut all, mut pending, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
        for location in inputs {
            let name = if let Location::Key(key) = location { key.split_once('.') } else { None };
            match name.filter(|(source, _)| source.eq_ignore_ascii_case(VIEWS)) {
                Some((_, name)) => pending.push(self.session.view(name).map_err(|_| unknown(location))?.view),
                None => all.push(location.clone()),
            }
        }
        while let Some(view) = pending.pop() {
            all.extend(view.datasets.iter().map(|id| Location::Key(id.to_string())));
            let inner = view.views.iter().filter(|name| seen.insert(String::clone(name)));
            pending.extend(inner.filter_map(|name| self.session.snapshot.view(name).cloned()));
        }
        Ok(all)
    }

    /// Puts in the plan a dataset that the catalog has, whoever may see it.
    pub(super) fn known(&self, plan: &mut Plan, id: Uuid) -> Result<()> {
        let target = self.by_id(id)?.ok_or_else(|| unknown(&Location::Key(id.to_string())))?;
        plan.targets.entry(id).or_insert(target);
        Ok(())
    }

    fn by_id(&self, id: Uuid) -> Result<Option<Target>> {
        Ok(self
            .change
            .head(id)?
            .and_then(|head| Some(existing(self.change.so_far().source_by_id(head.source)?, head))))
    }

    fn by_key(&mut self, key: &str) -> Result<Option<Target>> {
        if let Ok(id) = key.parse() {
            let moved = self.session.lake.catalog.successor(&self.session.snapshot, id)?;
            return self.by_id(moved.map_or(id, |head| head.id));
        }
        for (source, name) in crate::names::splits(&self.session.snapshot, key) {
            if let Some(head) = self.change.exactly(source, &name)? {
                return Ok(Some(existing(source, head)));
            }
        }
        self.session.whole_dataset(key).map_or(Ok(None), |(_, dataset)| self.by_id(dataset.head.id))
    }

    fn by_address(&mut self, address: &Address, at: DateTime<Utc>) -> Result<Option<Target>> {
        let near: Vec<_> =
            self.reaches.iter().filter(|own| address.is_on_server_of(&own.address)).cloned().collect();
        // A table that is hidden fares as one that is absent: external for whoever may see its source, and else unknown.
        let mut is_barred = false;
        for Reach { source, address: own, connector } in near {
            let (below, rights) = (address.below(&own), self.session.source_rights(&source));
            let found = match below.and_then(|path| Some((path, connector.file_at(path)?))) {
                Some(("", _)) => self.whole_source(&source)?,
                Some((path, Ok(file))) => return self.file(&source, path, file, at),
                // The source passes over it.
                Some(_) => {
                    is_barred |= !rights.may(Action::Modify);
                    None
                }
                None if connector.file_at("").is_some() => None,
                None => {
                    let names = table_names(&source, &own, address);
                    is_barred |= !names.is_empty() && !rights.may(Action::Display);
                    self.table(&source, &names)?
                }
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        (!is_barred).then(|| self.external(address, at)).transpose()
    }

    /// The one table of a source whose URL names a file, or a folder of parts.
    fn whole_source(&self, source: &Arc<Source>) -> Result<Option<Target>> {
        let tables = self.session.lake.catalog.tables(&self.session.snapshot, source)?;
        let is_whole = |head: &&Arc<Head>| {
            head.place
                .as_ref()
                .is_some_and(|own| own.path.is_empty() || source.url.ends_with(&format!("/{}", own.path)))
        };
        tables.iter().find(is_whole).map_or(Ok(None), |head| self.by_id(head.id))
    }

    fn table(&mut self, source: &Arc<Source>, names: &[EntityName]) -> Result<Option<Target>> {
        for name in names {
            if let Some(head) = self.change.exactly(source, name)?
                && self.session.rights(source, &head)?.may(Action::Display)
            {
                return Ok(Some(existing(source, head)));
            }
        }
        Ok(None)
    }

    /// A file that is part of a table means the table. Any other has the restrictions of those that it is like.
    fn file(
        &mut self,
        source: &Arc<Source>,
        path: &str,
        file: FileAt,
        at: DateTime<Utc>,
    ) -> Result<Option<Target>> {
        let FileAt { mut raw, tables, has_rows, .. } = file;
        let is_here =
            |head: &Head| head.place.as_ref().is_none_or(|own| own.path.trim_end_matches('/') == path);
        let mut named = self.change.exactly(source, &raw.name)?;
        if named.as_ref().is_some_and(|head| !is_here(head)) {
            raw.name.name = path.into();
            named = self.change.exactly(source, &raw.name)?;
        }
        let mut like = Vec::new();
        for name in tables {
            like.extend(self.change.exactly(source, &name)?.filter(|head| head.kind.has_rows()));
        }
        let holds_it = |table: &&Arc<Head>| match &table.place {
            Some(own) => own.path == path || (has_rows && own.is_folder() && path.starts_with(&own.path)),
            None => has_rows,
        };
        let live = like.iter().filter(|table| table.removed_at.is_none()).find(holds_it);
        let known = match named {
            Some(own) if own.removed_at.is_none() || live.is_none() => Some(own),
            _ => live.or_else(|| like.iter().find(holds_it)).cloned(),
        };
        raw.overlap = Overlap::With(
            like.iter().map(|table| table.name.clone()).collect::<BTreeSet<_>>().into_iter().collect(),
        );
        let Some(known) = known else {
            let id = Uuid::new_v5(&source.id, path.as_bytes());
            let is_taken = has_rows && self.change.head(id)?.is_some();
            let new = Head::new(if is_taken { Uuid::new_v4() } else { id }, source.id, &raw, at);
            return Ok(Some(Target { source: source.clone(), old: None, new, is_part: false }));
        };
        // A tombstone keeps no place, and may be about to return.
        let mut target = existing(source, known);
        target.is_part = target
            .new
            .place
            .as_ref()
            .is_some_and(|own| own.is_folder() && own.path.trim_end_matches('/') != path);
        if target.new.removed_at.is_some() && !target.new.kind.has_rows() {
            (target.new.place, target.new.overlap) = (raw.place, raw.overlap);
        }
        Ok(Some(target))
    }

    fn external(&mut self, address: &Address, at: DateTime<Utc>) -> Result<Target> {
        let (snapshot, location) = (self.change.so_far(), address.to_string());
        let id = external_id(address);
        let source = match snapshot.source_by_id(REPORTED) {
            Some(source) => source.clone(),
            None => {
                let name = REPORTED_NAMES.into_iter().find(|name| snapshot.source(name).is_none());
                let name = name.ok_or_else(|| {
                    Error::invalid("no source reaches it, and the name \"external\" is taken")
                })?;
                let store = snapshot
                    .stores
                    .get(DEFAULT_STORE)
                    .ok_or_else(|| Error::internal("the default store is missing"))?;
                Source::external(REPORTED, name.into(), store.id).into()
            }
        };
        let mut target = self.change.head(id)?.map(|head| existing(&source, head)).unwrap_or_else(|| {
            let entity =
                Entity::new(EntityName::new(address.origin(), &address.path), EntityKind::ExternalDataset);
            Target { source, old: None, new: Head::new(id, REPORTED, &entity, at), is_part: false }
        });
        if target.new.facts.copies.is_empty() {
            target.new.locate(&location);
        }
        Ok(target)
    }
}
