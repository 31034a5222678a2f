//! One change to the catalog: each step is validated, applied to a copy of the snapshot, and noted as the triples
//! that it removes and adds.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use oxigraph::model::{Literal, Triple};
use secrecy::ExposeSecret;
use uuid::Uuid;
use vlake_metamodel::EntityName;
use vlake_ontology::{dcpac, prov};
use vlake_policy::Policy;
use vlake_shapes::{Validator, Violation};

use crate::journal::Entry;
use crate::rdf::{self, Reader, service};
use crate::snapshot::Draft;
use crate::{
    Catalog, DEFAULT_STORE, Dataset, Error, Head, Item, ItemKind, Result, Run, Snapshot, Source, Store,
    Touched, conformance, names,
};

/// From how many triples a change goes into the graph as ready-made files, which is several times faster. Those
/// make work for RocksDB later, so a stream of reports needs more of them than a harvest does.
const HARVEST_LOAD: usize = 20_000;
const OTHER_LOAD: usize = 150_000;

pub struct Change<'a> {
    pub(crate) catalog: &'a Catalog,
    /// Datasets are read as they were before the change, but through [`Self::draft`].
    pub(crate) before: &'a Snapshot,
    pub(crate) after: Snapshot,
    removed: Vec<Triple>,
    added: Vec<Triple>,
    /// Each removed triple with how many had been added by then, any of which it takes back.
    withdrawn: HashMap<Triple, usize>,
    /// The secrets to store, by their new names.
    secrets: Vec<(String, Vec<u8>)>,
    /// The datasets of each source that this change has harvested.
    pub(crate) harvested: HashMap<Uuid, Vec<Arc<Dataset>>>,
    /// Each dataset that it has curated, before and after.
    pub(crate) curated: BTreeMap<Uuid, (Arc<Head>, Arc<Head>)>,
    /// The datasets that it has added without a harvest.
    pub(crate) created: HashMap<Uuid, Arc<Head>>,
    /// What names have been found to mean, or to have no dataset.
    pub(crate) spelled: HashMap<(Uuid, EntityName), Option<Uuid>>,
    /// By how much it has changed each source's count of datasets.
    pub(crate) counts: BTreeMap<Uuid, i64>,
    pub(crate) runs: HashMap<Uuid, Run>,
    pub(crate) signal_sets: HashSet<Uuid>,
    pub(crate) touched: Vec<Touched>,
    pub(crate) validator: Validator<'static>,
    pub(crate) violations: Vec<Violation>,
    is_leisurely: bool,
    reader: OnceCell<Reader<'a>>,
}

/// What a change comes to.
pub(crate) struct Outcome {
    pub after: Snapshot,
    pub entry: Entry,
    pub touched: Vec<Touched>,
    /// No search may miss it.
    pub is_urgent: bool,
    pub secrets: Vec<(String, Vec<u8>)>,
}

impl<'a> Change<'a> {
    pub(crate) fn new(catalog: &'a Catalog, before: &'a Snapshot) -> Self {
        let after = Snapshot { revision: before.revision + 1, ..before.clone() };
        Self {
            catalog,
            before,
            after,
            removed: Vec::new(),
            added: Vec::new(),
            withdrawn: HashMap::new(),
            secrets: Vec::new(),
            harvested: HashMap::new(),
            curated: BTreeMap::new(),
            created: HashMap::new(),
            spelled: HashMap::new(),
            counts: BTreeMap::new(),
            runs: HashMap::new(),
            signal_sets: HashSet::new(),
            touched: Vec::new(),
            validator: conformance::validator(),
            violations: Vec::new(),
            is_leisurely: false,
            reader: OnceCell::new(),
        }
    }

    /// The graph as it was before this change.
    pub(crate) fn reader(&self) -> Result<&Reader<'a>> {
        if let Some(reader) = self.reader.get() {
            return Ok(reader);
        }
        let reader = self.catalog.reader()?;
        Ok(self.reader.get_or_init(|| reader))
    }

    /// Lets searches go on without the new datasets until they are indexed, since nobody waits to see them.
    pub fn at_leisure(&mut self) {
        self.is_leisurely = true;
    }

    /// The catalog as it was before this change.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.before
    }

    /// The catalog with the steps so far. Look its datasets up through [`Self::named`].
    pub fn so_far(&self) -> &Snapshot {
        &self.after
    }

    /// The catalog as it would be, for trying a change out. Its datasets are read as ever, with what has been
    /// harvested or curated so far laid over them.
    pub fn draft(&self) -> Arc<Snapshot> {
        let harvested = self.harvested.iter().map(|(source, datasets)| (*source, datasets.clone())).collect();
        let curated = self.curated.iter().map(|(id, (_, now))| (*id, now.clone())).collect();
        let draft = Some(Arc::new(Draft { harvested, curated }));
        Arc::new(Snapshot { editions: self.before.editions.clone(), draft, ..self.after.clone() })
    }

    /// A source's datasets whose name equals this one but for case, with what this change has harvested.
    pub fn named(&self, source: Uuid, name: &str) -> Result<Vec<Arc<Dataset>>> {
        let name = name.to_lowercase();
        if let Some(datasets) = self.harvested.get(&source) {
            return Ok(datasets
                .iter()
                .filter(|dataset| dataset.head.name.name.to_lowercase() == name)
                .cloned()
                .collect());
        }
        let heads = self.catalog.named(self.before, source, &name)?;
        heads.iter().filter_map(|head| self.catalog.dataset(self.before, head.id).transpose()).collect()
    }

    /// For a record that is written before the commit. A change that is not stored leaves its number to the next.
    pub fn take_number(&mut self) -> u64 {
        let count = |own: u64| vec![Triple::new(rdf::LAKE, dcpac::RECORDED_COMMITS, Literal::from(own))];
        self.note(count(self.after.recorded_commits), count(self.after.recorded_commits + 1));
        self.after.recorded_commits += 1;
        self.after.recorded_commits
    }

    /// Records all that a lake file has declared and not since had pruned.
    pub fn put_declared(&mut self, file: &str, items: BTreeSet<Item>) -> Result<()> {
        names::check_label("lake file", file)?;
        let old = self.before.declared.get(file).map(|old| service::lake_file(file, old));
        self.replace(old.unwrap_or_default(), service::lake_file(file, &items));
        self.after.declared.insert(file.into(), items.into());
        Ok(())
    }

    /// Adds a store, or changes which vocabularies it has.
    pub fn put_store(&mut self, store: Store) -> Result<()> {
        names::check_identifier("store", &store.name)?;
        let old = self.after.stores.get(&store.name).cloned();
        if old.as_ref().is_some_and(|old| old.id != store.id) {
            return Err(Error::Conflict(format!("there is already a store named \"{}\"", store.name)));
        }
        if let Some(name) =
            store.vocabularies.iter().find(|name| !self.after.vocabularies.contains_key(*name))
        {
            return Err(Error::Invalid(format!("there is no vocabulary \"{name}\"; import it first")));
        }
        self.replace(old.iter().flat_map(|old| service::store(old)).collect(), service::store(&store));
        let dropped = old.map(|old| &old.vocabularies - &store.vocabularies).unwrap_or_default();
        let id = store.id;
        self.after.stores.insert(store.name.clone(), store.into());
        let concepts = dropped.iter().filter_map(|name| self.before.vocabularies.get(name));
        let concepts: Vec<_> = concepts.flat_map(|own| &own.concepts).map(|own| own.iri.as_str()).collect();
        self.withdraw_tags(&concepts, Some(id))
    }

    pub fn remove_store(&mut self, store: &Store) -> Result<()> {
        if store.name == DEFAULT_STORE {
            return Err(Error::Conflict("the default store cannot be deleted".into()));
        }
        let sources = self.after.sources.values().filter(|source| source.store == store.id);
        refuse_if_any("store", "sources", sources.map(|source| &source.name))?;
        let policies = self.after.policies.values().filter(|policy| policy.on.store == Some(store.id));
        refuse_if_any("store", "policies", policies.map(|policy| &policy.name))?;
        self.replace(service::store(store), Vec::new());
        self.after.stores.remove(&store.name);
        Ok(())
    }

    /// Whether a source could have this name and store.
    pub fn check_source(snapshot: &Snapshot, source: &Source) -> Result<()> {
        names::check_source(&source.name)?;
        if let Some(other) = snapshot.source(&source.name).filter(|other| other.id != source.id) {
            return Err(Error::Conflict(format!("there is already a source named \"{}\"", other.name)));
        }
        snapshot
            .store_by_id(source.store)
            .map(drop)
            .ok_or_else(|| Error::Conflict("the store has been deleted".into()))
    }

    /// Stores the source's own record. [`Self::harvest`] is the public way, since its datasets must follow.
    pub(crate) fn put_source(&mut self, source: Source) -> Result<()> {
        Self::check_source(&self.after, &source)?;
        let plain = |source: &Source| {
            let secrets: BTreeMap<_, _> =
                source.secrets.iter().map(|(key, secret)| (key, secret.expose_secret())).collect();
            serde_json::to_vec(&secrets).ok().filter(|_| !secrets.is_empty())
        };
        let old = self.after.source_by_id(source.id).cloned();
        let old_triples = old.as_ref().map(|old| service::source(old, self.after.sealed.get(&old.id)));
        self.seal(source.id, old.and_then(|old| plain(&old)), plain(&source));
        self.replace(
            old_triples.unwrap_or_default(),
            service::source(&source, self.after.sealed.get(&source.id)),
        );
        self.after.sources.retain(|_, other| other.id != source.id);
        self.after.sources.insert(source.name.clone(), source.into());
        Ok(())
    }

    /// Adds a source that only holds descriptions, unless it is there.
    pub fn add_external_source(&mut self, source: Source) -> Result<()> {
        match self.after.source_by_id(source.id) {
            None if source.is_external() => self.put_source(source),
            _ => Ok(()),
        }
    }

    pub fn remove_source(&mut self, source: &Source) -> Result<()> {
        let heads = self.catalog.heads(self.before, source.id)?;
        let ids: HashSet<_> = heads.iter().map(|head| head.id).collect();
        let names_it = |policy: &&Arc<Policy>| {
            policy.on.source == Some(source.id) || policy.on.dataset.is_some_and(|id| ids.contains(&id))
        };
        refuse_if_any(
            "source",
            "policies",
            self.after.policies.values().filter(names_it).map(|policy| &policy.name),
        )?;
        let views = self.after.views.values().filter(|view| view.datasets.iter().any(|id| ids.contains(id)));
        refuse_if_any("source", "views", views.map(|view| &view.name))?;
        let tasks = self.after.tasks.values().filter(|task| task.source == source.id);
        refuse_if_any("source", "tasks", tasks.map(|task| &task.name))?;
        for head in heads.iter().filter(|head| head.removed_at.is_none()) {
            if head.facts.read_from.is_some() || self.catalog.served_by(self.before, head)?.is_some() {
                let name = source.qualify(&head.name);
                return Err(Error::Conflict(format!(
                    "{name} is one end of a migration, so take that back first"
                )));
            }
        }
        self.remove_relationships(|_, own| ids.contains(&own.from) || ids.contains(&own.to));
        for head in heads.iter() {
            let old = self.stored(&self.latest(head), source)?;
            self.replace_dataset(head.id, old, Vec::new());
        }
        let reader = self.catalog.reader()?;
        for harvest in reader.subjects(prov::USED, &rdf::iri(source.id))? {
            for subject in reader.node(&harvest)?.links(dcpac::CHANGE).chain([&harvest]) {
                self.removed.extend(reader.triples(subject)?);
            }
        }
        self.replace(service::source(source, self.before.sealed.get(&source.id)), Vec::new());
        self.after.sources.remove(&source.name);
        self.after.sealed.remove(&source.id);
        self.touch(source.id);
        Ok(())
    }

    /// Validates a record's new rendering, and notes its difference from the old.
    pub(crate) fn replace(&mut self, old: Vec<Triple>, new: Vec<Triple>) {
        let found = self.vet(&new);
        self.violations.extend(found);
        self.note(old, new);
    }

    /// Likewise, for triples that have been validated.
    pub(crate) fn note(&mut self, old: Vec<Triple>, mut new: Vec<Triple>) {
        if !old.is_empty() {
            let (old, kept): (HashSet<_>, HashSet<_>) =
                (old.into_iter().collect(), new.iter().cloned().collect());
            new.retain(|triple| !old.contains(triple));
            let gone: Vec<_> = old.into_iter().filter(|triple| !kept.contains(triple)).collect();
            if !self.added.is_empty() {
                self.withdrawn.extend(gone.iter().map(|triple| (triple.clone(), self.added.len())));
            }
            self.removed.extend(gone);
        }
        self.added.extend(new);
    }

    /// Notes that a source's datasets have changed, so that none is taken from a cache.
    pub(crate) fn touch(&mut self, source: Uuid) {
        self.after.editions.insert(source, self.after.revision);
    }

    pub(crate) fn seal(&mut self, owner: Uuid, old: Option<Vec<u8>>, new: Option<Vec<u8>>) {
        if old != new {
            self.after.sealed.remove(&owner);
            if let Some(secret) = new {
                let name = Uuid::new_v4().to_string();
                self.after.sealed.insert(owner, name.clone());
                self.secrets.push((name, secret));
            }
        }
    }

    /// What is deleted is no longer a lake file's, so that pruning spares another of its name that is made by hand.
    fn release_claims(&mut self) {
        let has = |snapshot: &Snapshot, Item { kind, name }: &Item| match kind {
            ItemKind::Store => snapshot.stores.contains_key(name),
            ItemKind::Source => snapshot.sources.contains_key(name),
            ItemKind::User => snapshot.users.contains_key(name),
            ItemKind::Tag => snapshot.tags.contains_key(name),
            ItemKind::Policy => snapshot.policies.contains_key(name),
            ItemKind::View => snapshot.view(name).is_some(),
            ItemKind::Template => snapshot.templates.contains_key(name),
            ItemKind::Dataset | ItemKind::Labels => true,
        };
        for (file, items) in self.after.declared.clone() {
            if !items.iter().all(|item| has(&self.after, item)) {
                let kept: BTreeSet<_> = items.iter().filter(|item| has(&self.after, item)).cloned().collect();
                self.replace(service::lake_file(&file, &items), service::lake_file(&file, &kept));
                self.after.declared.insert(file, kept.into());
            }
        }
    }

    pub(crate) fn finish(mut self) -> Result<Outcome> {
        for (id, more) in std::mem::take(&mut self.counts) {
            if let Some(source) = self.after.source_by_id(id).map(|source| Source::clone(source)) {
                self.put_source(Source { datasets: source.datasets.saturating_add_signed(more), ..source })?;
            }
        }
        self.check()?;
        self.release_claims();
        if !self.withdrawn.is_empty() {
            let mut places = 0..;
            self.added.retain(|triple| places.next() >= self.withdrawn.get(triple).copied());
        }
        let has_same_users = Arc::ptr_eq(&self.before.users, &self.after.users);
        if !has_same_users || !Arc::ptr_eq(&self.before.policies, &self.after.policies) {
            let (old, new) = (self.before.groups(), self.after.groups());
            self.removed.extend(old.difference(&new).flat_map(|group| service::group(group)));
            self.added.extend(new.difference(&old).flat_map(|group| service::group(group)));
        }
        if !has_same_users {
            self.after.index_tokens();
        }
        // A load adds before it removes, which no reader of a dataset, a policy or a tag may see.
        let only_adds = self.touched.iter().all(|each| matches!(each, Touched::New(_)));
        let is_bookkeeping = |triple: &Triple| {
            let id = rdf::subject(triple).parse().ok();
            id.is_some_and(|id| self.runs.contains_key(&id) || self.after.source_by_id(id).is_some())
        };
        let least = if self.harvested.is_empty() { OTHER_LOAD } else { HARVEST_LOAD };
        let is_load = self.added.len() >= least && only_adds && self.removed.iter().all(is_bookkeeping) && {
            let removed: HashSet<_> = self.removed.iter().collect();
            let subjects: HashSet<_> = self.removed.iter().map(|triple| &triple.subject).collect();
            !self.added.iter().any(|triple| subjects.contains(&triple.subject) && removed.contains(triple))
        };
        let datasets = self.touched.iter().map(Touched::id).collect();
        Ok(Outcome {
            after: self.after,
            entry: Entry { removed: self.removed, added: self.added, datasets, is_load, is_indexed: false },
            is_urgent: !(self.touched.is_empty() || (only_adds && self.is_leisurely)),
            touched: self.touched,
            secrets: self.secrets,
        })
    }
}

pub(crate) fn refuse_if_any<'n>(
    what: &str,
    users: &str,
    names: impl Iterator<Item = &'n String>,
) -> Result<()> {
    let names: Vec<_> = names.cloned().collect();
    match names.is_empty() {
        true => Ok(()),
        false => Err(Error::Conflict(format!(
            "the {what} is in use by these {users}, so delete them first: {}",
            names::some_of(&names)
        ))),
    }
}
