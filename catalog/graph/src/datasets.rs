//! Looking datasets up. Each look-up reads the graph by key, and is remembered in a bounded cache.

use std::collections::BTreeSet;
use std::sync::Arc;

use oxigraph::model::NamedNode;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use uuid::Uuid;
use vlake_metamodel::EntityName;
use vlake_ontology::{dcat, dcpac, dct};

use crate::rdf::{self, Reader};
use crate::{Catalog, Dataset, Head, Result, SignalSet, Snapshot};

/// The caches' sizes: in columns, in datasets' heads, and in the names of signals.
const COLUMNS: u64 = 400_000;
const HEADS: u64 = 400_000;
const SIGNALS: u64 = 2_000_000;
/// In a larger source, tables are found among the lake's tables rather than among its own datasets.
const FEW_DATASETS: u64 = 20_000;

/// A source, and the revision at which its datasets last changed. Entries of older ones are never found again.
type Edition = (Uuid, u64);
pub type Heads = Arc<[Arc<Head>]>;

pub struct Caches {
    datasets: Cache<(Edition, Uuid), Arc<Dataset>, Size>,
    heads: Cache<(Edition, Wanted), Heads, Size>,
    /// A dataset never moves to another source.
    sources: Cache<Uuid, Uuid>,
    pub signals: Cache<Uuid, Arc<SignalSet>, Size>,
}

/// Which of a source's heads.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Wanted {
    All,
    /// The live ones that have rows.
    Tables,
    /// The live ones with this name in lower case.
    Named(String),
    /// The dataset or the tombstone with exactly this name.
    Spelled(EntityName),
    Id(Uuid),
}

#[derive(Clone)]
pub struct Size;

impl<K> Weighter<K, Arc<SignalSet>> for Size {
    fn weight(&self, _: &K, set: &Arc<SignalSet>) -> u64 {
        set.names.len() as u64 + 4
    }
}

impl<K> Weighter<K, Arc<Dataset>> for Size {
    fn weight(&self, _: &K, dataset: &Arc<Dataset>) -> u64 {
        dataset.entity.variables.len() as u64 + 4
    }
}

/// A source too large for the cache is still kept, alone or nearly, rather than read again for each page.
impl<K> Weighter<K, Heads> for Size {
    fn weight(&self, _: &K, heads: &Heads) -> u64 {
        (heads.len() as u64 + 1).min(HEADS / 16)
    }
}

impl Default for Caches {
    fn default() -> Self {
        Self {
            datasets: Cache::with_weighter(10_000, COLUMNS, Size),
            heads: Cache::with_weighter(10_000, HEADS, Size),
            sources: Cache::new(HEADS as usize),
            signals: Cache::with_weighter(10_000, SIGNALS, Size),
        }
    }
}

impl Catalog {
    /// A dataset, or its tombstone.
    pub fn dataset(&self, snapshot: &Snapshot, id: Uuid) -> Result<Option<Arc<Dataset>>> {
        let Some(draft) = &snapshot.draft else { return self.stored_dataset(snapshot, id) };
        let harvested = draft.harvested.values().flatten().find(|dataset| dataset.head.id == id);
        let found =
            harvested.map_or_else(|| self.stored_dataset(snapshot, id), |found| Ok(Some(found.clone())))?;
        Ok(found.map(|dataset| match draft.curated.get(&id) {
            Some(head) => Arc::new(Dataset { head: Head::clone(head), ..Dataset::clone(&dataset) }),
            None => dataset,
        }))
    }

    fn stored_dataset(&self, snapshot: &Snapshot, id: Uuid) -> Result<Option<Arc<Dataset>>> {
        let key = |source| ((source, snapshot.edition(source)), id);
        if let Some(dataset) =
            self.caches.sources.get(&id).and_then(|source| self.caches.datasets.get(&key(source)))
        {
            return Ok(Some(dataset));
        }
        let reader = self.reader()?;
        // The identifier may be a store's or a run's, which has a great many links.
        if self.source_of(id)?.is_none() {
            return Ok(None);
        }
        let Some(head) = rdf::dataset::read_head(&reader, id)? else { return Ok(None) };
        let dataset = Arc::new(rdf::dataset::read(&reader, head)?);
        self.caches.datasets.insert(key(dataset.head.source), dataset.clone());
        Ok(Some(dataset))
    }

    /// A dataset without its columns, or its tombstone.
    pub fn head(&self, snapshot: &Snapshot, id: Uuid) -> Result<Option<Arc<Head>>> {
        if let Some(head) = snapshot.draft.as_ref().and_then(|draft| draft.curated.get(&id)) {
            return Ok(Some(head.clone()));
        }
        let Some(source) = self.source_of(id)? else { return Ok(None) };
        Ok(self.find(snapshot, source, Wanted::Id(id))?.first().cloned())
    }

    fn source_of(&self, id: Uuid) -> Result<Option<Uuid>> {
        if let Some(source) = self.caches.sources.get(&id) {
            return Ok(Some(source));
        }
        let source = self.reader()?.node_with(&rdf::iri(id), &[dcpac::SOURCE])?.optional(dcpac::SOURCE)?;
        Ok(source.inspect(|source| self.caches.sources.insert(id, *source)))
    }

    /// The datasets that have a foreign key to this one.
    pub fn referrers(&self, id: Uuid) -> Result<BTreeSet<Uuid>> {
        let columns = self.reader()?.subjects(dcpac::REFERENCES, &rdf::iri(id))?;
        Ok(columns.iter().filter_map(|column| rdf::record_id(column.as_str())).collect())
    }

    /// What a dataset has become, by however many moves, or else it or its tombstone.
    pub fn successor(&self, snapshot: &Snapshot, id: Uuid) -> Result<Option<Arc<Head>>> {
        let (mut found, mut seen) = (self.head(snapshot, id)?, BTreeSet::from([id]));
        while let Some(next) = found.as_ref().and_then(|head| head.removed_at.and(head.facts.replaced_by))
            && seen.insert(next)
        {
            found = self.head(snapshot, next)?;
        }
        Ok(found)
    }

    /// A source's datasets, in any schema, whose name equals this one but for case.
    pub fn named(&self, snapshot: &Snapshot, source: Uuid, name: &str) -> Result<Heads> {
        self.find(snapshot, source, Wanted::Named(name.to_lowercase()))
    }

    /// The dataset or the tombstone that has exactly this name.
    pub fn exactly(&self, snapshot: &Snapshot, source: Uuid, name: &EntityName) -> Result<Option<Arc<Head>>> {
        Ok(self.find(snapshot, source, Wanted::Spelled(name.clone()))?.first().cloned())
    }

    /// Whether a source's datasets have changed since a snapshot, so that a name in one may no longer find another.
    pub fn has_moved_on(&self, snapshot: &Snapshot, source: Uuid) -> bool {
        self.snapshot().edition(source) != snapshot.edition(source)
    }

    /// All of a source's datasets and tombstones, in the order of their names.
    pub fn heads(&self, snapshot: &Snapshot, source: Uuid) -> Result<Heads> {
        self.find(snapshot, source, Wanted::All)
    }

    /// A source's live datasets that have rows, likewise. It may have millions of others.
    pub fn tables(&self, snapshot: &Snapshot, source: &crate::Source) -> Result<Heads> {
        let wanted = if source.datasets > FEW_DATASETS { Wanted::Tables } else { Wanted::All };
        let heads = self.find(snapshot, source.id, wanted)?;
        Ok(heads.iter().filter(|head| head.kind.has_rows() && head.removed_at.is_none()).cloned().collect())
    }

    /// The live datasets of a source through which data of this one shows.
    pub fn overlapping(&self, snapshot: &Snapshot, base: &Head) -> Result<Vec<Arc<Head>>> {
        let mut heads =
            self.labelled(snapshot, self.reader()?.subjects(dcpac::OVERLAPS, &rdf::json(&base.name))?)?;
        heads.retain(|head| {
            let shows_it =
                matches!(&head.overlap, vlake_metamodel::Overlap::With(all) if all.contains(&base.name));
            shows_it && head.source == base.source && head.id != base.id && head.removed_at.is_none()
        });
        Ok(heads)
    }

    /// The datasets and tombstones that have exactly this tag, themselves or on a column.
    pub fn tagged(&self, snapshot: &Snapshot, tag: &str) -> Result<Vec<Arc<Head>>> {
        self.labelled(snapshot, self.reader()?.subjects(dcat::THEME, &rdf::terms::tag_iri(tag))?)
    }

    pub fn classed(&self, snapshot: &Snapshot, class: &str) -> Result<Vec<Arc<Head>>> {
        self.labelled(snapshot, self.reader()?.subjects(dcpac::SECURITY_CLASS, &rdf::text(class))?)
    }

    /// A column's IRI begins with its dataset's. In a draft, any dataset that it has curated may be among them.
    fn labelled(&self, snapshot: &Snapshot, subjects: Vec<NamedNode>) -> Result<Vec<Arc<Head>>> {
        let ids = subjects.iter().filter_map(|subject| rdf::record_id(subject.as_str()));
        let drafted = snapshot.draft.iter().flat_map(|draft| draft.curated.keys().copied());
        ids.chain(drafted)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(|id| self.head(snapshot, id).transpose())
            .collect()
    }

    fn find(&self, snapshot: &Snapshot, source: Uuid, wanted: Wanted) -> Result<Heads> {
        let stored = self.caches.heads.get_or_insert_with(
            &((source, snapshot.edition(source)), wanted.clone()),
            || {
                let reader = self.reader()?;
                let subjects = match &wanted {
                    Wanted::All => reader.subjects(dcpac::SOURCE, &rdf::iri(source))?,
                    Wanted::Named(name) => {
                        reader.subjects(dcpac::LOOKUP_KEY, &rdf::dataset::lookup_key(source, name))?
                    }
                    Wanted::Tables => {
                        let classes =
                            [dcpac::RELATIONAL_TABLE, dcpac::VIEW, dcpac::TABULAR_FILE, dcpac::GRAPH];
                        let mut own = Vec::new();
                        for subject in classes.map(|class| reader.instances(class)) {
                            for subject in subject? {
                                let node = reader.node_with(&subject, &[dcpac::SOURCE])?;
                                own.extend(
                                    node.has(dcpac::SOURCE, rdf::iri(source).as_ref()).then_some(subject),
                                );
                            }
                        }
                        own
                    }
                    Wanted::Spelled(name) => {
                        // The snapshot may be of before or after the source's rename.
                        let own = reader
                            .node_with(&rdf::iri(source), &[dct::TITLE])?
                            .optional::<String>(dct::TITLE)?;
                        let found = titled(&reader, source, &own.unwrap_or_default(), name)?;
                        return Ok(found.into_iter().collect());
                    }
                    Wanted::Id(id) => vec![rdf::iri(*id)],
                };
                read_heads(&reader, subjects)
            },
        )?;
        let Some(draft) = &snapshot.draft else { return Ok(stored) };
        let heads = match (draft.harvested.get(&source), &wanted) {
            (Some(datasets), Wanted::Named(name)) => {
                let named = datasets.iter().filter(|dataset| dataset.head.name.name.to_lowercase() == *name);
                named.map(|dataset| dataset.head.clone().into()).collect()
            }
            _ => stored,
        };
        Ok(heads.iter().map(|head| draft.curated.get(&head.id).unwrap_or(head).clone()).collect())
    }
}

/// By its title, which few others share, whereas every folder may have a file of one name.
pub fn titled(
    reader: &Reader<'_>,
    source: Uuid,
    source_name: &str,
    name: &EntityName,
) -> Result<Option<Arc<Head>>> {
    let heads =
        read_heads(reader, reader.subjects(dct::TITLE, &rdf::text(&format!("{source_name}.{name}")))?)?;
    let own = heads.iter().filter(|head| head.source == source && head.name == *name);
    Ok(own.min_by_key(|head| head.removed_at).cloned())
}

fn read_heads(reader: &Reader<'_>, subjects: Vec<NamedNode>) -> Result<Heads> {
    let mut heads = Vec::new();
    for id in subjects.iter().filter_map(|subject| subject.as_str().parse().ok()) {
        heads.extend(rdf::dataset::read_head(reader, id)?.map(Arc::new));
    }
    heads.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(heads.into())
}
