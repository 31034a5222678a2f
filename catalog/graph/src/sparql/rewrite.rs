//! From an edit of triples to the record that it asks for, which is then saved as by any other route. An edit is
//! taken only if that record says exactly what the edit does, so that nothing is stored that the lake would not obey.

use std::sync::Arc;

use oxigraph::model::{GraphName, GraphNameRef, NamedNode, Triple};
use oxigraph::store::Store;
use vlake_ontology::dcat;
use vlake_policy::{Policy, Tag};

use super::update::{Edit, Record, unchangeable};
use crate::rdf::{self, Reader, dataset, terms};
use crate::window::INTERNAL;
use crate::{Change, Error, Head, Result, Window, conformance};

/// In each, `None` is a removal.
pub enum Rewrite {
    Tag(String, Option<Tag>),
    /// As the caller sees it, and as it is to be.
    Dataset(Box<Head>, Option<Box<Head>>),
    Policy(String, Option<Box<Policy>>),
}

/// In a store, so that values compare as they do in the catalog.
fn stored(triples: &[Triple]) -> Result<Store> {
    let store = Store::new()?;
    store.extend(triples.iter().map(|triple| triple.clone().in_graph(GraphName::DefaultGraph)))?;
    Ok(store)
}

fn has(store: &Store, triple: &Triple) -> Result<bool> {
    Ok(store.contains(triple.as_ref().in_graph(GraphNameRef::DefaultGraph))?)
}

/// What the edit has made of a record that could not be read back is the caller's fault.
fn incomplete(error: Error) -> Error {
    let why = error.to_string().replace("the catalog is damaged: ", "");
    Error::Invalid(format!("the update leaves a record incomplete: {}", conformance::abbreviated(&why)))
}

impl Edit {
    pub fn is_of_tag(&self) -> bool {
        matches!(self.record, Record::Tag(_))
    }

    fn refusal(&self) -> Error {
        self.added
            .iter()
            .chain(&self.removed)
            .map(unchangeable)
            .next()
            .unwrap_or_else(|| Error::Invalid(String::new()))
    }

    /// The record with the edit, validated, or `None` if nothing is left of its subject.
    fn applied(&self, change: &mut Change<'_>, subject: &NamedNode, old: &[Triple]) -> Result<Option<Store>> {
        let store = stored(old)?;
        let mut strangers = Vec::new();
        for triple in &self.removed {
            strangers.extend((!has(&store, triple)?).then_some(triple));
            store.remove(triple.as_ref().in_graph(GraphNameRef::DefaultGraph))?;
        }
        store.extend(self.added.iter().map(|triple| triple.clone().in_graph(GraphName::DefaultGraph)))?;
        let mut triples = store.iter().map(|quad| Ok(quad?.into())).collect::<Result<Vec<Triple>>>()?;
        triples.retain(|triple| !INTERNAL.contains(&triple.predicate.as_ref()));
        if self.added.is_empty() && triples.iter().all(|triple| rdf::subject(triple) != subject.as_str()) {
            return Ok(None);
        }
        conformance::refuse(change.vet(&triples))?;
        let internal = self.added.iter().filter(|triple| INTERNAL.contains(&triple.predicate.as_ref()));
        strangers
            .into_iter()
            .chain(internal)
            .next()
            .map_or(Ok(Some(store)), |triple| Err(unchangeable(triple)))
    }

    /// Fails unless the new record has all that the edit adds and nothing that it removes.
    fn require(&self, new: &[Triple]) -> Result<()> {
        let store = stored(new)?;
        for (triple, is_wanted) in
            self.added.iter().map(|own| (own, true)).chain(self.removed.iter().map(|own| (own, false)))
        {
            if has(&store, triple)? != is_wanted {
                return Err(unchangeable(triple));
            }
        }
        Ok(())
    }

    /// `window` is the caller's, on the catalog before the change.
    pub fn rewrite(&self, change: &mut Change<'_>, window: &Window<'_>) -> Result<Rewrite> {
        match &self.record {
            Record::Tag(name) => self.tag(change, name),
            Record::Dataset(id) => self.dataset(change, window, *id),
            Record::Policy(name) => self.policy(change, window, name),
        }
    }

    fn tag(&self, change: &mut Change<'_>, name: &str) -> Result<Rewrite> {
        let subject = rdf::named(rdf::TAG, name);
        // A new one need not repeat what its IRI says.
        let old = change
            .so_far()
            .tags
            .get(name)
            .cloned()
            .unwrap_or_else(|| Arc::new(Tag { name: name.into(), ..Tag::default() }));
        let Some(store) = self.applied(change, &subject, &terms::tag(&old))? else {
            return Ok(Rewrite::Tag(name.into(), None));
        };
        let tag = Tag {
            name: name.into(),
            ..terms::read_tag(&Reader(store.start_transaction()?), &subject).map_err(incomplete)?
        };
        self.require(&terms::tag(&tag)).map(|()| Rewrite::Tag(name.into(), Some(tag)))
    }

    fn policy(&self, change: &mut Change<'_>, window: &Window<'_>, name: &str) -> Result<Rewrite> {
        let (subject, is_seen) =
            (rdf::named(rdf::POLICY, name), window.sight.map_or(Ok(true), |own| own.policy(name))?);
        let old = change.so_far().policies.get(name).filter(|_| is_seen).map(|old| rdf::policy::policy(old));
        let Some(store) = self.applied(change, &subject, &old.unwrap_or_default())? else {
            return Ok(Rewrite::Policy(name.into(), None));
        };
        let reader = Reader(store.start_transaction()?);
        let policy =
            Policy { name: name.into(), ..rdf::policy::read(&reader, &subject).map_err(incomplete)? };
        // All of it must agree: a rule that is moved to another target says so twice, in ODRL and in the profile.
        let whole = store.iter().map(|quad| Ok(quad?.into())).collect::<Result<_>>()?;
        let whole = Self { record: self.record.clone(), removed: self.removed.clone(), added: whole };
        whole
            .require(&rdf::policy::policy(&policy))
            .map(|()| Rewrite::Policy(name.into(), Some(policy.into())))
    }

    fn dataset(&self, change: &mut Change<'_>, window: &Window<'_>, id: uuid::Uuid) -> Result<Rewrite> {
        let (old, mut triples) = window.rendering(id)?.ok_or_else(|| self.refusal())?;
        // A link to what the caller may not see is no part of the record for them, and so they cannot remove it.
        let is_removal = self.added.is_empty() && {
            let shown = window.triples(Some(rdf::iri(id).as_ref()), None, None).filter_map(Result::transpose);
            shown.collect::<Result<Vec<_>>>()?.iter().all(|triple| self.removed.contains(triple))
        };
        triples.retain(|triple| !is_removal || rdf::subject(triple) != rdf::iri(id).as_str());
        let Some(store) = self.applied(change, &rdf::iri(id), &triples)? else {
            return Ok(Rewrite::Dataset(old.head.into(), None));
        };
        let reader = Reader(store.start_transaction()?);
        let said = dataset::read_head(&reader, id).map_err(incomplete)?.ok_or_else(|| self.refusal())?;
        let mut new = old.clone();
        (new.head.facts.recorded, new.head.facts.notes) = (said.facts.recorded, said.facts.notes);
        new.head.curation = said.curation;
        let columns = &mut new.head.curation.labels.columns;
        columns.clone_from(&old.head.curation.labels.columns);
        for name in old.entity.variables.iter().map(|variable| &variable.name) {
            let tags = reader.node_with(&dataset::column(id, name), &[dcat::THEME])?.tags(dcat::THEME);
            if !tags.is_empty() || columns.contains_key(name) {
                columns.insert(name.clone(), tags);
            }
        }
        let source = window.snapshot.source_by_id(old.head.source).ok_or_else(|| self.refusal())?;
        self.require(&[dataset::head(&new.head, source), dataset::schema(&new)].concat())?;
        Ok(Rewrite::Dataset(old.head.into(), Some(new.head.into())))
    }
}
