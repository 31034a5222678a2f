//! Looking datasets up. Each look-up reads the graph by key, and is remembered in a bounded cache.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use uuid::Uuid;
use vlake_ontology::dcpac;

use crate::rdf::{self, Reader};
use crate::{Catalog, Dataset, Head, Result, Snapshot};

/// The caches' sizes: in columns, and in datasets' heads.
const COLUMNS: u64 = 400_000;
const HEADS: u64 = 400_000;

/// A source, and the revision at which its datasets last changed. Entries of older ones are never found again.
type Edition = (Uuid, u64);
pub type Heads = Arc<[Arc<Head>]>;

pub struct Caches {
    datasets: Cache<(Edition, Uuid), Arc<Dataset>, Size>,
    /// All of a source's heads, or those with one name.
    heads: Cache<(Edition, Option<String>), Heads, Size>,
    /// A dataset never moves to another source.
    sources: Cache<Uuid, Uuid>,
}

#[derive(Clone)]
struct Size;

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
            heads: Cache::with_weighter(128, HEADS, Size),
            sources: Cache::new(10_000),
        }
    }
}

impl Catalog {
    /// A dataset, or its tombstone.
    pub fn dataset(&self, snapshot: &Snapshot, id: Uuid) -> Result<Option<Arc<Dataset>>> {
        let key = |source| ((source, snapshot.edition(source)), id);
        if let Some(dataset) =
            self.caches.sources.get(&id).and_then(|source| self.caches.datasets.get(&key(source)))
        {
            return Ok(Some(dataset));
        }
        let reader = self.reader()?;
        let Some(head) = rdf::dataset::read_head(&reader, id)? else { return Ok(None) };
        let dataset = Arc::new(rdf::dataset::read(&reader, head)?);
        self.caches.sources.insert(id, dataset.head.source);
        self.caches.datasets.insert(key(dataset.head.source), dataset.clone());
        Ok(Some(dataset))
    }

    /// A source's datasets, in any schema, whose name equals this one but for case.
    pub fn named(&self, snapshot: &Snapshot, source: Uuid, name: &str) -> Result<Heads> {
        self.caches.heads.get_or_insert_with(
            &((source, snapshot.edition(source)), Some(name.to_lowercase())),
            || {
                let reader = self.reader()?;
                read_heads(
                    &reader,
                    reader.subjects(dcpac::LOOKUP_KEY, &rdf::dataset::lookup_key(source, name))?,
                )
            },
        )
    }

    /// All of a source's datasets and tombstones, in the order of their names. Planning never needs it.
    pub fn heads(&self, snapshot: &Snapshot, source: Uuid) -> Result<Heads> {
        self.caches.heads.get_or_insert_with(&((source, snapshot.edition(source)), None), || {
            let reader = self.reader()?;
            read_heads(&reader, reader.subjects(dcpac::SOURCE, &rdf::iri(source))?)
        })
    }
}

fn read_heads(reader: &Reader<'_>, subjects: Vec<oxigraph::model::NamedNode>) -> Result<Heads> {
    let mut heads = Vec::new();
    for id in subjects.iter().filter_map(|subject| subject.as_str().parse().ok()) {
        heads.extend(rdf::dataset::read_head(reader, id)?.map(Arc::new));
    }
    heads.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(heads.into())
}
