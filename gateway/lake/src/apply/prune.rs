//! Removing what a file once held, each before what it may name.

use std::collections::BTreeSet;

use vlake_graph::{Curation, DEFAULT_STORE, Item, ItemKind};

use super::steps::Steps;
use super::{Difference, Step, about};
use crate::{Error, Result};

impl Steps<'_, '_> {
    /// Spares what another file holds too.
    pub(super) fn prune(&mut self, file: &str, mut dropped: Vec<Item>) -> Result<()> {
        let before = self.change.snapshot();
        let others = before.declared.iter().filter(|(name, _)| *name != file);
        let others: BTreeSet<_> = others.flat_map(|(_, items)| items.iter()).collect();
        dropped.retain(|item| !others.contains(item));
        // The order of the kinds is that of adding.
        dropped.sort_by_cached_key(|item| {
            (item.kind, if item.kind == ItemKind::Tag { before.tags.upwards(&item.name).count() } else { 0 })
        });
        dropped.iter().rev().try_for_each(|item| self.remove(item).map_err(about(item.kind, &item.name)))
    }

    /// What has gone already is passed over.
    fn remove(&mut self, item: &Item) -> Result<()> {
        let (before, name) = (self.change.snapshot(), &item.name);
        let removed = match item.kind {
            ItemKind::View => {
                before.view(name).filter(|view| view.name == *name).map(|view| self.change.remove_view(view))
            }
            ItemKind::Template => before.templates.get(name).map(|own| self.change.remove_template(own)),
            ItemKind::Policy => before.policies.get(name).map(|policy| self.change.remove_policy(policy)),
            ItemKind::Tag => before.tags.get(name).map(|tag| self.change.remove_tag(tag)).transpose()?,
            ItemKind::User => before.users.get(name).map(|user| self.change.remove_user(user)),
            ItemKind::Store => {
                let store = before.stores.get(name).filter(|_| name != DEFAULT_STORE);
                store.map(|store| self.change.remove_store(store)).transpose()?
            }
            ItemKind::Source => {
                let prefix = format!("{name}.");
                let is_in_it = |item: &Item| {
                    matches!(item.kind, ItemKind::Dataset | ItemKind::Labels)
                        && item.name.starts_with(&prefix)
                };
                if self.declared.iter().any(is_in_it) {
                    return Err(Error::invalid("it cannot be pruned while the file describes its datasets"));
                }
                // One that the file now spells otherwise has been renamed, and is not found.
                let source = self.change.so_far().sources.get(name).cloned();
                source.map(|source| self.change.remove_source(&source)).transpose()?
            }
            ItemKind::Dataset | ItemKind::Labels => {
                let Some((source, dataset)) = self.find_dataset(name)? else { return Ok(()) };
                let head = self.change.latest(&dataset.head);
                let cleared = match item.kind {
                    ItemKind::Labels => Curation { labels: Default::default(), ..head.curation.clone() },
                    _ => Curation { labels: head.curation.labels.clone(), ..Curation::default() },
                };
                let differs = source.qualify(&head.name) == *name && cleared != head.curation;
                differs.then(|| self.change.curate(&head, &source, cleared)).transpose()?
            }
        };
        let difference = Difference { step: Step::Remove, item: item.clone(), fields: Vec::new() };
        self.applied.differences.extend(removed.map(|()| difference));
        Ok(())
    }
}
