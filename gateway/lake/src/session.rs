//! One caller's view of the catalog at one moment. It is a function of the snapshot, not a copy of it.

use std::sync::{Arc, OnceLock};

use chrono::Utc;
use vlake_graph::{Head, Snapshot, Source, User};
use vlake_metamodel::Overlap;
use vlake_policy::{Action, Resource, Rights, Rules};

use crate::{Code, Error, Lake, Result, lake};

#[derive(Clone)]
pub struct Session {
    pub(crate) lake: Arc<Lake>,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) user: Arc<User>,
    pub(crate) rules: Rules,
    /// The datasets that are wholly or partly hidden from the caller by policies of their own.
    restricted: OnceLock<Result<Vec<Head>>>,
}

impl Session {
    pub(crate) fn new(lake: Arc<Lake>, snapshot: Arc<Snapshot>, user: Arc<User>) -> Self {
        let rules = Rules::new(snapshot.policies.values(), &user.caller, Utc::now());
        Self { lake, snapshot, user, rules, restricted: OnceLock::new() }
    }

    /// Runs work that may block on the disk on a thread that may.
    pub async fn blocking<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        lake::blocking(move || work(&self)).await
    }

    pub fn caller(&self) -> &Arc<User> {
        &self.user
    }

    pub fn is_admin(&self) -> bool {
        self.user.caller.is_admin()
    }

    /// The same caller, seeing the catalog as it is now.
    pub fn refreshed(&self) -> Self {
        Self::new(self.lake.clone(), self.lake.catalog.snapshot(), self.user.clone())
    }

    pub(crate) fn require_admin(&self, to: &str) -> Result<()> {
        self.is_admin()
            .then_some(())
            .ok_or_else(|| Error::new(Code::Forbidden, format!("only an administrator may {to}")))
    }

    pub(crate) fn rights(&self, source: &Source, head: &Head) -> Result<Rights> {
        let is_shown = |other: &Head| {
            let overlaps = match &head.overlap {
                Overlap::With(names) => names.binary_search(&other.name).is_ok(),
                Overlap::Untraced => true,
            };
            other.id != head.id
                && other.source == head.source
                && (overlaps || head.formerly.contains(&other.id))
        };
        let resource = Resource { store: source.store, source: Some(source.id), dataset: Some(head.id) };
        Ok(self.rules.rights(&resource, self.restricted()?.iter().any(is_shown)))
    }

    pub(crate) fn sees(&self, source: &Source, head: &Head) -> Result<bool> {
        Ok(head.removed_at.is_none() && self.rights(source, head)?.may(Action::Display))
    }

    pub(crate) fn source_rights(&self, source: &Source) -> Rights {
        self.rules.rights(&Resource { store: source.store, source: Some(source.id), dataset: None }, false)
    }

    /// Whether the caller may see the source itself, or a dataset in it. It lists no tables.
    pub(crate) fn sees_source(&self, source: &Source) -> Result<bool> {
        if self.source_rights(source).may(Action::Display) {
            return Ok(true);
        }
        for id in self.rules.allowed_datasets() {
            let dataset = self
                .lake
                .catalog
                .dataset(&self.snapshot, id)?
                .filter(|dataset| dataset.head.source == source.id);
            if dataset.map_or(Ok(false), |dataset| self.sees(source, &dataset.head))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn restricted(&self) -> Result<&[Head]> {
        let load = || {
            let datasets = self
                .rules
                .restricted_datasets()
                .filter_map(|id| self.lake.catalog.dataset(&self.snapshot, id).transpose());
            datasets.map(|dataset| Ok(dataset?.head.clone())).collect()
        };
        self.restricted.get_or_init(load).as_deref().map_err(Clone::clone)
    }
}
