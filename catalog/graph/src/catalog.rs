use std::sync::Arc;

use arc_swap::ArcSwap;
use oxigraph::model::GraphNameRef;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::datasets::Caches;
use crate::rdf::{self, Reader};
use crate::vault::Vault;
use crate::{Change, DEFAULT_STORE, DataDir, Error, Result, Snapshot, Store};

pub struct Catalog {
    pub(crate) graph: oxigraph::store::Store,
    pub(crate) vault: Vault,
    pub(crate) caches: Caches,
    snapshot: ArcSwap<Snapshot>,
    /// Oxigraph detects no conflicts on disk, so there is one writer at a time.
    writer: Mutex<()>,
    /// The last revision that is on the disk itself.
    synced: Mutex<u64>,
}

impl Catalog {
    pub fn open(directory: &DataDir) -> Result<Self> {
        let folder = directory.folder("graph")?;
        let graph = oxigraph::store::Store::open(&folder).map_err(|cause| Error::file(&folder, cause))?;
        let vault = Vault::open(directory)?;
        let snapshot = Snapshot::load(&Reader(graph.start_transaction()?), &vault)?;
        vault.keep_only(&snapshot.sealed.values().map(String::as_str).collect());
        let catalog = Self {
            graph,
            vault,
            caches: Caches::default(),
            snapshot: ArcSwap::from_pointee(snapshot),
            writer: Mutex::new(()),
            synced: Mutex::new(0),
        };
        if catalog.snapshot().stores.is_empty() {
            catalog.commit(|change| {
                change.replace(Vec::new(), rdf::service::lake());
                change.add_store(Store { id: Uuid::new_v4(), name: DEFAULT_STORE.into() })
            })?;
        }
        Ok(catalog)
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// The one way to change the catalog. `make` sees the latest state and nobody else's changes; if it fails,
    /// nothing is stored. This blocks, and returns once the change is on the disk.
    pub fn commit<T, E: From<Error>>(
        &self,
        make: impl FnOnce(&mut Change<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let writer = self.writer.lock();
        let before = self.snapshot();
        let mut change = Change::new(self, &before);
        let outcome = make(&mut change)?;
        let (after, removed, added) = change.finish()?;

        let mut transaction = self.graph.start_transaction().map_err(Error::from)?;
        for triple in removed {
            transaction.remove(triple.as_ref().in_graph(GraphNameRef::DefaultGraph));
        }
        for triple in added {
            transaction.insert(triple.as_ref().in_graph(GraphNameRef::DefaultGraph));
        }
        transaction.commit().map_err(Error::from)?;
        let after = Arc::new(after);
        self.snapshot.store(after.clone());
        drop(writer);

        self.sync(after.revision)?;
        let unused = before.sealed.iter().filter(|(owner, name)| after.sealed.get(owner) != Some(name));
        unused.for_each(|(_, name)| self.vault.remove(name));
        Ok(outcome)
    }

    /// A flush is costly, so the commits that are made during one share the next.
    fn sync(&self, revision: u64) -> Result<()> {
        let mut synced = self.synced.lock();
        if *synced < revision {
            let latest = self.snapshot().revision;
            self.graph.flush()?;
            *synced = latest;
        }
        Ok(())
    }

    pub(crate) fn reader(&self) -> Result<Reader<'_>> {
        Ok(Reader(self.graph.start_transaction()?))
    }
}
