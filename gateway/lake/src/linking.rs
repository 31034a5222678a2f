//! Linking the names of signals and columns to concepts, and a steward's decisions on them. A link is for finding
//! data: no policy selects by it, so no guess and no reporter can change who may read what.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use vlake_graph::{Change, LinkedBy, SignalName, Snapshot, Source};
use vlake_ingest::{Match, Matcher};
use vlake_policy::{Concept, Tag};
use vlake_search::Want;

use crate::policies::known_tag;
use crate::{Code, Error, Lake, Result, Session};

/// Each name on a page costs a search.
const LARGEST_PAGE: usize = 500;
const LONGEST_NAME: usize = 512;

/// A matcher for each vocabulary, with the concepts that it was made from.
pub struct Linker(Vec<(Vec<Arc<Concept>>, Matcher)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NameState {
    Linked,
    Suggested,
    Unmatched,
    /// A steward has said that it means no concept.
    Ignored,
}

pub enum Decision {
    Link(String),
    /// Make this tag, and link to it.
    Coin(Tag),
    Ignore,
    /// Leave it to the matcher again.
    Undo,
}

impl NameState {
    pub fn of(name: &SignalName) -> Self {
        match name.linked_by {
            _ if !name.concepts.is_empty() => Self::Linked,
            Some(LinkedBy::Steward) => Self::Ignored,
            _ if name.suggestions.is_empty() => Self::Unmatched,
            _ => Self::Suggested,
        }
    }
}

impl Linker {
    fn new(snapshot: &Snapshot) -> Self {
        let matchers = snapshot.vocabularies.values().map(|vocabulary| {
            let concepts: Vec<_> =
                vocabulary.concepts.iter().filter(|own| own.members.is_none()).cloned().collect();
            let matcher = Matcher::new(
                concepts.iter().map(|own| own.aliases.iter().chain([&own.label]).map(String::as_str)),
            );
            (concepts, matcher)
        });
        Self(matchers.collect())
    }

    fn link(&self, name: &str) -> SignalName {
        let mut linked = SignalName { name: name.into(), ..SignalName::default() };
        for (concepts, matcher) in &self.0 {
            let (found, way) = match matcher.link(name) {
                Match::Dictionary(found) => (found, LinkedBy::Dictionary),
                Match::Distance(found) => (found, LinkedBy::Distance),
                Match::Close(close) => {
                    linked.suggestions.extend(close.into_iter().map(|each| concepts[each].iri.clone()));
                    continue;
                }
                Match::None => continue,
            };
            linked.concepts.insert(concepts[found].iri.clone());
            linked.linked_by = linked.linked_by.max(Some(way));
        }
        linked
    }
}

impl Lake {
    fn linker(&self, snapshot: &Snapshot) -> Arc<Linker> {
        self.linker.of(&snapshot.tags.concepts, || Linker::new(snapshot))
    }

    /// Records the names that are new. A column's is left out if it is like no concept, as most are.
    pub(crate) fn link_names<'n>(
        &self,
        change: &mut Change<'_>,
        names: impl IntoIterator<Item = &'n str>,
        are_signals: bool,
    ) {
        let linker = self.linker(change.so_far());
        for name in names.into_iter().filter(|name| (1..=LONGEST_NAME).contains(&name.len())) {
            if !change.so_far().names.contains_key(name) {
                let linked = linker.link(name);
                if are_signals || NameState::of(&linked) != NameState::Unmatched {
                    change.put_name(linked);
                }
            }
        }
    }

    /// For a change of the vocabularies. What stewards have decided stays.
    pub(crate) fn link_all_names(&self, change: &mut Change<'_>) -> Result<()> {
        let (linker, known) = (self.linker(change.so_far()), change.so_far().names.clone());
        for name in known.values().filter(|name| name.linked_by != Some(LinkedBy::Steward)) {
            change.put_name(linker.link(&name.name));
        }
        self.link_names(change, self.fresh_index()?.variables()?.iter().map(String::as_str), false);
        Ok(())
    }
}

impl Session {
    /// Those of the vocabularies that the source's store has.
    pub fn concepts_of(&self, source: &Source, name: &str) -> Vec<&str> {
        let linked = self.snapshot.names.get(name).into_iter().flat_map(|own| &own.concepts);
        linked.filter(|concept| self.snapshot.is_enabled(concept, source.store)).map(String::as_str).collect()
    }

    /// A tag as people write it.
    pub fn short<'a>(&'a self, tag: &'a str) -> &'a str {
        self.snapshot.tags.short(tag)
    }

    /// The names of the signals of a dataset that has been given to the caller.
    pub fn signals(&self, head: &vlake_graph::Head) -> Result<Vec<String>> {
        let set = head.facts.signals.map(|id| self.lake.catalog.signals(id)).transpose()?.flatten();
        Ok(set.iter().flat_map(|set| &set.names).cloned().collect())
    }

    /// How many of the datasets that the caller may see have a column or a signal of this name.
    pub(crate) fn uses(&self, name: &str) -> Result<u64> {
        self.count(Want::Variables([(name.into(), 1)].into(), None))
    }

    /// The names in these states after one, each with its count of datasets, and where to go on from.
    #[allow(clippy::type_complexity, reason = "a page and its cursor")]
    pub fn signal_names(
        &self,
        states: &[NameState],
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<(Arc<SignalName>, u64)>, Option<String>)> {
        let rest = self
            .snapshot
            .names
            .range::<str, _>((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        let mut found = Vec::new();
        for name in rest.map(|(_, name)| name).filter(|name| states.contains(&NameState::of(name))) {
            // A cursor must be a name that the caller has been shown.
            if found.len() == limit.min(LARGEST_PAGE) {
                let last = found.last().map(|(name, _): &(Arc<SignalName>, _)| name.name.to_string());
                return Ok((found, last));
            }
            let uses = self.uses(&name.name)?;
            found.extend(
                (uses > 0 || self.is_admin() && name.linked_by == Some(LinkedBy::Steward))
                    .then(|| (name.clone(), uses)),
            );
        }
        Ok((found, None))
    }

    /// It holds for every dataset that has the name, or comes to.
    pub fn decide(&self, name: &str, decision: Decision) -> Result<(Arc<SignalName>, u64)> {
        self.require_steward("say what a name means")?;
        if !(1..=LONGEST_NAME).contains(&name.len()) {
            return Err(Error::invalid(format!("a name must be 1 to {LONGEST_NAME} bytes")));
        }
        let decided = self.commit(|session, change| {
            let concept = match decision {
                Decision::Link(tag) => Some(known_tag(&session.snapshot.tags, &tag)?),
                Decision::Coin(tag) if session.snapshot.tags.resolve(&tag.name).is_some() => {
                    return Err(Error::new(
                        Code::Conflict,
                        format!("there is a tag \"{}\" already; link to it", tag.name),
                    ));
                }
                Decision::Coin(tag) => {
                    session.save_tag(change, tag.clone())?;
                    Some(tag.name)
                }
                Decision::Ignore => None,
                Decision::Undo => {
                    change.put_name(self.lake.linker(change.so_far()).link(name));
                    return Ok(change.so_far().names[name].clone());
                }
            };
            if concept.as_ref().is_some_and(|own| !change.so_far().tags.knows(own)) {
                return Err(Error::invalid("a name cannot mean a kind of dataset"));
            }
            let (concepts, linked_by) = (BTreeSet::from_iter(concept), Some(LinkedBy::Steward));
            change.put_name(SignalName {
                name: name.into(),
                concepts,
                linked_by,
                suggestions: BTreeSet::new(),
            });
            Ok(change.so_far().names[name].clone())
        })?;
        Ok((decided, self.uses(name)?))
    }
}
