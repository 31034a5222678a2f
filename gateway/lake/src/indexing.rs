//! Keeping the search index in step with the catalog.

use vlake_graph::{Dataset, Head, Source, Touched};
use vlake_search::{Class, Entry, Writer};

use crate::{Lake, Result};

pub(crate) fn class_of(head: &Head) -> Class {
    let labels = &head.curation.labels;
    Class {
        source: head.source,
        kind: head.kind.as_str().into(),
        media_type: head.media_type().map(Into::into),
        security_class: labels.security_class.clone(),
        tags: labels.tags.iter().chain(labels.column_tags()).cloned().collect(),
        is_special: head.overlap.shows_others()
            || head.facts.making.is_some()
            || !head.formerly.is_empty()
            || !labels.columns.is_empty(),
    }
}

impl Lake {
    pub(crate) fn entry(&self, source: &Source, Dataset { head, entity, .. }: &Dataset) -> Result<Entry> {
        let signals = head.facts.signals.map(|id| self.catalog.signals(id)).transpose()?.flatten();
        let columns = entity.variables.iter().map(|variable| &variable.name);
        let comments = entity.variables.iter().filter_map(|variable| variable.comment.as_ref());
        let foreign_id = head.facts.location.as_ref().and(head.native_id.as_ref());
        let texts = head.comment.iter().chain(&head.curation.description).chain(comments).chain(foreign_id);
        let path = head.place.as_ref().filter(|_| head.kind.has_rows()).map(|place| &place.path);
        let vlake_graph::Period { from, until } = head.facts.recorded;
        Ok(Entry {
            id: head.id,
            class: class_of(head),
            schema: head.name.schema.clone(),
            name: head.name.name.clone(),
            texts: texts.chain(path).chain([&source.name]).cloned().collect(),
            keywords: head.curation.keywords.iter().cloned().collect(),
            variables: columns.chain(signals.iter().flat_map(|set| &set.names)).cloned().collect(),
            signal_set: head.facts.signals,
            owner: head.curation.owner.clone(),
            recorded: from.or(until).zip(until.or(from)),
        })
    }

    fn add_to_index(&self, writer: &mut Writer<'_>, dataset: &Dataset) -> Result<()> {
        // A source that has been deleted since has its datasets further on in the queue.
        match self.catalog.snapshot().source_by_id(dataset.head.source) {
            Some(source) => Ok(writer.add(&self.entry(source, dataset)?)?),
            None => Ok(()),
        }
    }

    /// For an index that is missing, damaged or of another version.
    pub(crate) fn build_index(&self) -> Result<()> {
        if !self.index.is_new {
            return Ok(());
        }
        let (mut writer, ids) = (self.index.writer(), self.catalog.all_ids()?);
        if !ids.is_empty() {
            tracing::info!("building the search index of {} datasets", ids.len());
        }
        for id in ids {
            self.catalog
                .current(id)?
                .iter()
                .try_for_each(|dataset| self.add_to_index(&mut writer, dataset))?;
        }
        Ok(writer.commit()?)
    }

    /// Takes in all that has been committed.
    pub(crate) fn index_touched(&self) -> Result<()> {
        let mut writer = self.index.writer();
        let touched = self.catalog.touched();
        let changed = touched.iter().filter(|each| matches!(each, Touched::Changed(_)));
        let changed: std::collections::BTreeSet<_> = changed.map(Touched::id).collect();
        for each in &touched {
            if let Touched::New(dataset) = each
                && !changed.contains(&dataset.head.id)
            {
                self.add_to_index(&mut writer, dataset)?;
            }
        }
        for id in changed {
            writer.remove(id)?;
            self.catalog
                .current(id)?
                .iter()
                .try_for_each(|dataset| self.add_to_index(&mut writer, dataset))?;
        }
        if !touched.is_empty() {
            writer.commit()?;
            self.catalog.acknowledge(touched.len())?;
        }
        Ok(())
    }

    /// The index, with every change that a search may not miss.
    pub(crate) fn fresh_index(&self) -> Result<&vlake_search::Index> {
        if self.catalog.is_index_overdue() {
            let full = || self.catalog.require_room().err().map(Into::into);
            self.index_touched().map_err(|cause| full().unwrap_or(cause))?;
        }
        Ok(&self.index)
    }
}
