//! The concepts of imported vocabularies. Each is a tag, whose name is its IRI.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Concept {
    pub iri: String,
    /// Such as `vsso:WindowPosition`, or the IRI where that would not tell it from another.
    pub short: String,
    pub vocabulary: String,
    pub label: String,
    /// Its other labels, in any language, and its notations.
    pub aliases: BTreeSet<String>,
    pub definition: Option<String>,
    /// Its broader concepts and its superclasses.
    pub broader: BTreeSet<String>,
    /// `Some` for a collection.
    pub members: Option<BTreeSet<String>>,
    /// What the ontology's own relations lead to from it. Search follows these, and policies do not.
    pub related: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct Concepts {
    by_iri: BTreeMap<String, Arc<Concept>>,
    /// As it is spelled, and in lower case unless that would mean two.
    by_short: HashMap<String, Option<Arc<Concept>>>,
    /// The collections that each is a member of.
    collections: HashMap<String, Vec<String>>,
}

impl Deref for Concepts {
    type Target = BTreeMap<String, Arc<Concept>>;

    fn deref(&self) -> &Self::Target {
        &self.by_iri
    }
}

impl FromIterator<Arc<Concept>> for Concepts {
    fn from_iter<I: IntoIterator<Item = Arc<Concept>>>(all: I) -> Self {
        let by_iri: BTreeMap<_, _> = all.into_iter().map(|concept| (concept.iri.clone(), concept)).collect();
        let (mut by_short, mut collections) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for concept in by_iri.values() {
            by_short
                .entry(concept.short.to_lowercase())
                .and_modify(|own| *own = None)
                .or_insert(Some(concept.clone()));
            for member in concept.members.iter().flatten() {
                collections.entry(member.clone()).or_default().push(concept.iri.clone());
            }
        }
        by_short.extend(by_iri.values().map(|concept| (concept.short.clone(), Some(concept.clone()))));
        Self { by_iri, by_short, collections }
    }
}

/// Adds all that `next` leads to from those in `found`, at any depth. A vocabulary may have circles.
fn close<'a, I: Iterator<Item = &'a String>>(found: &mut BTreeSet<&'a str>, next: impl Fn(&str) -> I) {
    let mut pending = Vec::from_iter(found.iter().copied());
    while let Some(each) = pending.pop() {
        pending.extend(next(each).map(String::as_str).filter(|other| found.insert(other)));
    }
}

impl Concepts {
    /// By its IRI or its short name.
    pub fn find(&self, name: &str) -> Option<&Arc<Concept>> {
        let by_short =
            || self.by_short.get(name).or_else(|| self.by_short.get(&name.to_lowercase()))?.as_ref();
        self.get(name).or_else(by_short)
    }

    /// All that something with this tag counts as having: the tag, a collection's members, each broader concept,
    /// and each collection that has any of these.
    pub(crate) fn upwards<'a>(&'a self, iri: &'a str, with_members: bool) -> BTreeSet<&'a str> {
        let mut found = BTreeSet::from([iri]);
        if with_members {
            close(&mut found, |each| self.get(each).into_iter().flat_map(|own| own.members.iter().flatten()));
        }
        close(&mut found, |each| self.get(each).into_iter().flat_map(|own| &own.broader));
        close(&mut found, |each| self.collections.get(each).into_iter().flatten());
        found
    }
}
