//! The datasets that commits have touched, until the search index has taken them in.

use std::sync::Arc;

use uuid::Uuid;
use vlake_ontology::dcpac;

use crate::{Catalog, Dataset, Result, rdf};

/// Fewer datasets are indexed again in no time.
const WORTH_NOTING: usize = 1_000;

#[derive(Clone)]
pub enum Touched {
    /// One that the index has never held.
    New(Arc<Dataset>),
    /// Read it again: it may have changed or gone.
    Changed(Uuid),
}

#[derive(Default)]
pub struct Feed {
    pub queue: Vec<Touched>,
    /// How much of the queue a search must wait for.
    pub urgent: usize,
}

impl Touched {
    pub fn id(&self) -> Uuid {
        match self {
            Self::New(dataset) => dataset.head.id,
            Self::Changed(id) => *id,
        }
    }
}

impl Catalog {
    /// Whether the index lags in a way that a search may not.
    pub fn is_index_overdue(&self) -> bool {
        self.feed.lock().urgent > 0
    }

    pub fn unindexed(&self) -> usize {
        self.feed.lock().queue.len()
    }

    /// Oldest first. They stay until they are acknowledged, so there must be one reader.
    pub fn touched(&self) -> Vec<Touched> {
        self.feed.lock().queue.clone()
    }

    pub fn acknowledge(&self, count: usize) -> Result<()> {
        let mut feed = self.feed.lock();
        feed.queue.drain(..count);
        feed.urgent = feed.urgent.saturating_sub(count);
        drop(feed);
        if count >= WORTH_NOTING { self.note_indexed() } else { Ok(()) }
    }

    /// As it is stored now, and past the caches. A tombstone is none.
    pub fn current(&self, id: Uuid) -> Result<Option<Dataset>> {
        let reader = self.reader()?;
        let head = rdf::dataset::read_head(&reader, id)?.filter(|head| head.removed_at.is_none());
        head.map(|head| rdf::dataset::read(&reader, head)).transpose()
    }

    /// Every dataset and tombstone, for building the index anew.
    pub fn all_ids(&self) -> Result<Vec<Uuid>> {
        self.reader()?.having(dcpac::ENTITY_NAME).collect()
    }
}
