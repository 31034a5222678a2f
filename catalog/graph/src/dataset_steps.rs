//! The steps of a change that add, restate or remove one dataset.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use oxigraph::model::Triple;
use uuid::Uuid;
use vlake_metamodel::EntityName;
use vlake_ontology::dcat;

use crate::rdf::{self, dataset, terms};
use crate::{
    Change, Curation, Dataset, Error, Head, Result, Source, Touched, conformance, datasets, names, now,
};

/// A dataset's new record, validated and not yet part of the change.
pub struct Staged {
    old: Option<(Arc<Head>, Vec<Triple>)>,
    new: (Arc<Head>, Vec<Triple>),
}

impl Change<'_> {
    /// A dataset or a tombstone with what this change has said of it so far, or as it has harvested it.
    pub fn head(&self, id: Uuid) -> Result<Option<Arc<Head>>> {
        if let Some(head) = self.created.get(&id).or(self.curated.get(&id).map(|(_, now)| now)) {
            return Ok(Some(head.clone()));
        }
        let harvested = || self.harvested.values().flatten().find(|dataset| dataset.head.id == id);
        Ok(self
            .catalog
            .head(self.before, id)?
            .or_else(|| harvested().map(|dataset| dataset.head.clone().into())))
    }

    /// A dataset with what this change has said of it so far.
    pub fn latest(&self, head: &Head) -> Head {
        self.curated.get(&head.id).map_or(head, |(_, now)| now).clone()
    }

    /// Each dataset that this change has curated, as it was and as it is.
    pub fn curated(&self) -> impl Iterator<Item = &(Arc<Head>, Arc<Head>)> {
        self.curated.values()
    }

    /// The dataset or the tombstone that has exactly this name, in a source that this change has not harvested.
    pub fn exactly(&mut self, source: &Source, name: &EntityName) -> Result<Option<Arc<Head>>> {
        let key = (source.id, name.clone());
        if let Some(known) = self.spelled.get(&key) {
            return known.map_or(Ok(None), |id| self.head(id));
        }
        let found = datasets::titled(self.reader()?, source.id, &source.name, name)?;
        self.spelled.insert(key, found.as_ref().map(|head| head.id));
        Ok(found.map(|head| self.latest(&head).into()))
    }

    /// `old` is the latest that the change knows. Neither may have columns that the other lacks.
    pub fn stage(&mut self, old: Option<Arc<Head>>, new: Head, source: &Source) -> Result<Staged> {
        let Curation { owner, labels, .. } = &new.curation;
        owner.iter().try_for_each(|owner| names::check_label("dataset's owner", owner))?;
        labels.security_class.iter().try_for_each(|class| names::check_label("security class", class))?;
        let mut triples = dataset::head(&new, source);
        conformance::refuse(self.vet_dataset(&new, &mut triples))?;
        Ok(Staged {
            old: old.map(|old| (old.clone(), dataset::head(&old, source))),
            new: (new.into(), triples),
        })
    }

    pub fn accept(&mut self, Staged { old, new: (head, triples) }: Staged) {
        let is_live = |head: &Head| i64::from(head.removed_at.is_none());
        let more = is_live(&head) - old.as_ref().map_or(0, |(old, _)| is_live(old));
        if more != 0 {
            *self.counts.entry(head.source).or_default() += more;
        }
        self.touch(head.source);
        match old {
            Some((old, old_triples)) => {
                self.note(old_triples, triples);
                self.touched.push(Touched::Changed(head.id));
                let id = head.id;
                match self.created.get_mut(&id) {
                    Some(created) => *created = head,
                    None => self.curated.entry(id).or_insert_with(|| (old.clone(), old)).1 = head,
                }
            }
            None => {
                self.note(Vec::new(), triples);
                let is_shown = head.removed_at.is_none();
                self.touched.extend(is_shown.then(|| Touched::New(Arc::new(Head::clone(&head).into()))));
                self.spelled.insert((head.source, head.name.clone()), Some(head.id));
                self.created.insert(head.id, head);
            }
        }
    }

    pub fn curate(&mut self, head: &Head, source: &Source, curation: Curation) -> Result<()> {
        self.restate(head, source, Head { curation, ..head.clone() })
    }

    /// Stores what may change of a dataset between harvests.
    pub fn restate(&mut self, old: &Head, source: &Source, new: Head) -> Result<()> {
        let staged = self.stage(Some(old.clone().into()), new, source)?;
        self.accept(staged);
        Ok(())
    }

    /// Leaves a tombstone, which a harvest that finds the entity again revives.
    pub fn remove_dataset(&mut self, head: &Head, source: &Source) -> Result<()> {
        self.retire(head, source, now(), None)
    }

    /// Likewise, as of some time, for a dataset that may have become another.
    pub fn retire(
        &mut self,
        head: &Head,
        source: &Source,
        at: DateTime<Utc>,
        successor: Option<Uuid>,
    ) -> Result<()> {
        let mut tombstone = self.tombstone(head, at)?;
        tombstone.facts.replaced_by = successor;
        let columns = dataset::schema(&dataset::read(self.reader()?, head.clone())?);
        self.restate(head, source, tombstone)?;
        self.note(columns, Vec::new());
        Ok(())
    }

    pub(crate) fn tombstone(&self, head: &Head, at: DateTime<Utc>) -> Result<Head> {
        let mut tombstone = Head { removed_at: head.removed_at.or(Some(at)), ..head.clone() };
        if head.kind.has_rows()
            && let Some(dataset) = self.catalog.dataset(self.before, head.id)?
        {
            tombstone
                .last_columns
                .extend(dataset.entity.variables.iter().map(|variable| variable.name.clone()));
        }
        Ok(tombstone)
    }

    /// All of a dataset's triples.
    pub(crate) fn stored(&self, head: &Head, source: &Source) -> Result<Vec<Triple>> {
        let whole: Dataset = dataset::read(self.reader()?, head.clone())?;
        Ok([dataset::head(head, source), dataset::schema(&whole)].concat())
    }

    /// For a dataset that the index may hold.
    pub(crate) fn replace_dataset(&mut self, id: Uuid, old: Vec<Triple>, new: Vec<Triple>) {
        self.replace(old, new);
        self.touched.push(Touched::Changed(id));
    }

    /// A head's triples do not say that its tagged columns are its own, so that is added for the check.
    pub(crate) fn vet_dataset(
        &mut self,
        head: &Head,
        triples: &mut Vec<Triple>,
    ) -> Vec<vlake_shapes::Violation> {
        let own = triples.len();
        triples.extend(dataset::column_links(head.id, head.curation.labels.columns.keys()));
        let found = self.vet(triples);
        triples.truncate(own);
        found
    }

    /// For tags that are no longer enabled, in one store or in any. A dataset that still has one breaks the shapes.
    /// A tombstone loses them, so that it can return.
    pub(crate) fn withdraw_tags(&mut self, names: &[&str], store: Option<Uuid>) -> Result<()> {
        self.validator.forget();
        for name in names {
            for subject in self.reader()?.subjects(dcat::THEME, &terms::tag_iri(name))? {
                let Some(head) = rdf::record_id(subject.as_str()).map_or(Ok(None), |id| self.head(id))?
                else {
                    continue;
                };
                let source = self.after.source_by_id(head.source).cloned();
                let Some(source) = source.filter(|source| store.is_none_or(|id| id == source.store)) else {
                    continue;
                };
                if head.removed_at.is_none() {
                    conformance::refuse(self.vet_dataset(&head, &mut dataset::head(&head, &source)))?;
                    continue;
                }
                let mut curation = head.curation.clone();
                for tags in curation.labels.columns.values_mut().chain([&mut curation.labels.tags]) {
                    tags.remove(*name);
                }
                self.curate(&head, &source, curation)?;
            }
        }
        Ok(())
    }

    /// Fails if a step so far has broken a shape.
    pub(crate) fn check_shapes(&self) -> Result<(), Error> {
        conformance::refuse(self.violations.clone())
    }
}
