use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use oxigraph::model::{GraphName, GraphNameRef, Triple};
use parking_lot::Mutex;
use uuid::Uuid;
use vlake_ontology::dcpac;

use crate::change::Outcome;
use crate::datasets::Caches;
use crate::feed::Feed;
use crate::journal::{Entry, Journal};
use crate::rdf::{self, Reader};
use crate::vault::Vault;
use crate::{Change, DEFAULT_STORE, DataDir, Error, Keys, Result, Snapshot, Store, Touched};

/// What Oxigraph's loader may take, which with two threads makes files of 600,000 triples.
const LOAD_MEGABYTES: usize = 1200;
/// A longer journal would slow a start after a crash.
const JOURNAL_BYTES: u64 = 48 << 20;

pub struct Catalog {
    pub(crate) graph: oxigraph::store::Store,
    pub(crate) vault: Vault,
    pub(crate) caches: Caches,
    pub(crate) feed: Mutex<Feed>,
    snapshot: ArcSwap<Snapshot>,
    /// Oxigraph detects no conflicts on disk, so there is one writer at a time: whoever holds this.
    pub(crate) journal: Mutex<Journal>,
    pub(crate) folder: PathBuf,
}

fn apply(graph: &oxigraph::store::Store, removed: &[Triple], added: &[Triple]) -> Result<()> {
    let mut transaction = graph.start_transaction()?;
    removed
        .iter()
        .for_each(|triple| transaction.remove(triple.as_ref().in_graph(GraphNameRef::DefaultGraph)));
    added.iter().for_each(|triple| transaction.insert(triple.as_ref().in_graph(GraphNameRef::DefaultGraph)));
    Ok(transaction.commit()?)
}

/// Each triple ends as the last entry that names it has left it, however many of them the graph had already.
fn replay(graph: &oxigraph::store::Store, entries: Vec<Entry>) -> Result<Feed> {
    let mut queue = Vec::new();
    for Entry { removed, added, datasets, is_load, is_indexed } in entries {
        if is_indexed {
            queue.clear();
            continue;
        }
        let mark = removed.last().filter(|_| is_load);
        if mark.map_or(Ok(true), |mark| graph.contains(mark.as_ref().in_graph(GraphNameRef::DefaultGraph)))? {
            apply(graph, &removed, &added)?;
        }
        queue.extend(datasets.into_iter().map(Touched::Changed));
    }
    Ok(Feed { urgent: queue.len(), queue })
}

impl Catalog {
    pub fn open(directory: &DataDir, keys: &Keys) -> Result<Self> {
        let vault = Vault::open(directory, keys)?;
        let folder = directory.folder("graph")?;
        let graph = oxigraph::store::Store::open(&folder).map_err(|cause| Error::file(&folder, cause))?;
        let (journal, entries) = Journal::open(directory)?;
        let feed = replay(&graph, entries)?;
        let snapshot = Snapshot::load(&Reader(graph.start_transaction()?), &vault)?;
        vault.keep_only(&snapshot.sealed.values().map(String::as_str).collect());
        let catalog = Self {
            graph,
            vault,
            caches: Caches::default(),
            feed: Mutex::new(feed),
            snapshot: ArcSwap::from_pointee(snapshot),
            journal: Mutex::new(journal),
            folder: directory.path().into(),
        };
        // A gateway whose disk is nearly full still starts, and answers queries.
        catalog.store(|change| {
            if change.snapshot().stores.is_empty() {
                change.replace(Vec::new(), rdf::service::lake());
                return change.put_store(Store::new(DEFAULT_STORE));
            }
            // Before format 3, a store did not name the lake's own tags as enabled.
            for triple in change.snapshot().stores.values().flat_map(|store| rdf::service::store(store)) {
                if !catalog.graph.contains(triple.as_ref().in_graph(GraphNameRef::DefaultGraph))? {
                    change.note(Vec::new(), vec![triple]);
                }
            }
            Ok(())
        })?;
        Ok(catalog)
    }

    pub fn mask_key(&self) -> Result<Vec<u8>> {
        self.vault.mask_key()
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
        self.require_room()?;
        self.store(make)
    }

    pub fn require_room(&self) -> Result<()> {
        crate::directory::require_room(&self.folder)
    }

    fn store<T, E: From<Error>>(&self, make: impl FnOnce(&mut Change<'_>) -> Result<T, E>) -> Result<T, E> {
        let mut journal = self.journal.lock();
        let before = self.snapshot();
        let mut change = Change::new(self, &before);
        let outcome = make(&mut change)?;
        let Outcome { after, entry, touched, is_urgent, secrets } = change.finish()?;

        secrets.iter().try_for_each(|(name, secret)| self.vault.seal(name, secret))?;
        if !entry.removed.is_empty() || !entry.added.is_empty() {
            self.write(&mut journal, entry)?;
        }
        let mut feed = self.feed.lock();
        feed.queue.extend(touched);
        if is_urgent {
            feed.urgent = feed.queue.len();
        }
        // Whoever has the new snapshot finds its datasets in the feed, and the other way round.
        let after = Arc::new(after);
        self.snapshot.store(after.clone());
        drop((feed, journal));

        let unused = before.sealed.iter().filter(|(owner, name)| after.sealed.get(owner) != Some(name));
        unused.for_each(|(_, name)| self.vault.remove(name));
        Ok(outcome)
    }

    /// Makes a change and checks it as a commit would, and stores nothing.
    pub fn rehearse<T, E: From<Error>>(
        &self,
        make: impl FnOnce(&mut Change<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let _writer = self.journal.lock();
        let before = self.snapshot();
        let mut change = Change::new(self, &before);
        let outcome = make(&mut change)?;
        change.finish()?;
        Ok(outcome)
    }

    /// Empties the journal into the graph, so that the next start has nothing to replay. It waits for no commit.
    pub fn settle(&self) -> Result<()> {
        let journal =
            self.journal.try_lock().filter(|journal| journal.bytes() > 0 && self.require_room().is_ok());
        journal.map_or(Ok(()), |mut journal| self.checkpoint(&mut journal))
    }

    /// If the index has all, notes that, so that a start after a crash need not take it in again.
    pub(crate) fn note_indexed(&self) -> Result<()> {
        let journal = self.journal.try_lock().filter(|_| self.feed.lock().queue.is_empty());
        journal.map_or(Ok(()), |mut journal| journal.append(&Entry { is_indexed: true, ..Entry::default() }))
    }

    fn checkpoint(&self, journal: &mut Journal) -> Result<()> {
        self.graph.flush()?;
        let unindexed = self.feed.lock().queue.iter().map(Touched::id).collect();
        journal.restart(unindexed)
    }

    /// All of it or none.
    fn write(&self, journal: &mut Journal, mut entry: Entry) -> Result<()> {
        // Earlier entries must never be replayed over what a load adds.
        if entry.is_load || journal.is_astray() || journal.bytes() > JOURNAL_BYTES {
            self.checkpoint(journal)?;
        }
        if !entry.is_load {
            journal.append(&entry)?;
            return apply(&self.graph, &entry.removed, &entry.added).inspect_err(|_| journal.take_back());
        }
        let mark = Triple::new(rdf::LAKE, dcpac::LOADING, rdf::text(&Uuid::new_v4().to_string()));
        entry.removed.push(mark.clone());
        journal.append(&entry)?;
        let mut loader =
            self.graph.bulk_loader().with_num_threads(2).with_max_memory_size_in_megabytes(LOAD_MEGABYTES);
        let added = entry.added.into_iter().chain([mark]);
        loader.load_quads(added.map(|triple| triple.in_graph(GraphName::DefaultGraph)))?;
        loader.commit()?;
        apply(&self.graph, &entry.removed, &[])
    }

    pub(crate) fn reader(&self) -> Result<Reader<'_>> {
        Ok(Reader(self.graph.start_transaction()?))
    }
}
