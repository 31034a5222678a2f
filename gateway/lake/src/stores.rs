use std::collections::BTreeSet;
use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::Store;
use vlake_policy::{Action, Resource};

use crate::{Code, Error, Result, Session};

impl Session {
    /// The stores that the caller has a right on, or may see a source in.
    pub fn stores(&self) -> Result<Vec<Arc<Store>>> {
        let sources = self.sources()?;
        let is_visible = |store: &&Arc<Store>| {
            self.rules.rights(&Resource { store: store.id, source: None, dataset: None }).may(Action::Display)
                || sources.iter().any(|source| source.store == store.id)
        };
        Ok(self.snapshot.stores.values().filter(is_visible).cloned().collect())
    }

    pub fn store(&self, name: &str) -> Result<Arc<Store>> {
        self.stores()?
            .into_iter()
            .find(|store| store.name == name)
            .ok_or_else(|| Error::missing("store", name))
    }

    pub fn store_name(&self, id: Uuid) -> String {
        self.snapshot.store_by_id(id).map(|store| store.name.clone()).unwrap_or_default()
    }

    pub fn add_store(&self, name: String, vocabularies: BTreeSet<String>) -> Result<Store> {
        self.require_admin("add a store")?;
        let store = Store { vocabularies, ..Store::new(name) };
        self.commit(|_, change| Ok(change.put_store(store.clone())?))?;
        Ok(store)
    }

    /// Says which vocabularies a store has. One cannot be taken away while a dataset there has a tag of it.
    pub fn enable_vocabularies(&self, name: &str, vocabularies: BTreeSet<String>) -> Result<Store> {
        self.commit(|session, change| {
            let store = Store { vocabularies, ..Store::clone(&*session.store(name)?) };
            if !session
                .rules
                .rights(&Resource { store: store.id, source: None, dataset: None })
                .may(Action::Govern)
            {
                return Err(Error::new(
                    Code::Forbidden,
                    "only an administrator or the store's steward may change it",
                ));
            }
            Ok(change.put_store(store.clone()).map(|()| store)?)
        })
    }

    pub fn delete_store(&self, name: &str) -> Result<()> {
        self.require_admin("delete a store")?;
        self.lake.catalog.commit(|change| {
            let store = change.snapshot().stores.get(name).ok_or_else(|| Error::missing("store", name))?;
            Ok(change.remove_store(store)?)
        })
    }
}
