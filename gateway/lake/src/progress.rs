//! The harvests that are in progress, and how far each has come.

use std::sync::{Arc, Weak};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use uuid::Uuid;
use vlake_graph::now;

use crate::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// For another harvest of the source, or for one of its connections.
    Waiting,
    Connecting,
    Reading,
    Storing,
}

#[derive(Clone)]
pub struct Progress {
    id: Uuid,
    pub source: String,
    pub phase: Phase,
    pub started_at: DateTime<Utc>,
    /// How many it has found, once the source has been read.
    pub datasets: Option<usize>,
}

#[derive(Default)]
pub struct Harvests(Mutex<Vec<Weak<Mutex<Progress>>>>);

/// A harvest is listed for as long as this lives, however it ends.
pub struct Watched(Arc<Mutex<Progress>>);

impl Harvests {
    pub fn begin(&self, id: Uuid, source: &str) -> Watched {
        let own =
            Progress { id, source: source.into(), phase: Phase::Waiting, started_at: now(), datasets: None };
        let (own, mut all) = (Arc::new(Mutex::new(own)), self.0.lock());
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&own));
        Watched(own)
    }
}

impl Watched {
    pub fn enter(&self, phase: Phase) {
        self.0.lock().phase = phase;
    }

    pub fn found(&self, datasets: usize) {
        let mut own = self.0.lock();
        (own.phase, own.datasets) = (Phase::Storing, Some(datasets));
    }
}

impl Session {
    /// Those of the sources that the caller governs, oldest first. An administrator also sees those of new sources.
    pub fn harvests(&self) -> Vec<Progress> {
        let all = Vec::from_iter(self.lake.harvests.0.lock().iter().filter_map(Weak::upgrade));
        let is_theirs = |own: &Progress| {
            self.snapshot.source_by_id(own.id).map_or(self.is_admin(), |source| self.governs(source))
        };
        all.iter().map(|own| own.lock().clone()).filter(is_theirs).collect()
    }
}
