//! The names of signals, and the concepts that they are linked to. A dataset has a set of names, and each name has
//! its link, so that one decision of a steward holds for every dataset at once.

use std::collections::BTreeSet;
use std::sync::Arc;

use oxigraph::model::{NamedNode, Triple};
use uuid::Uuid;
use vlake_ontology::{dcpac, rdfs};

use crate::rdf::terms::tag_iri;
use crate::rdf::{Reader, about, named, text};
use crate::{Catalog, Change, Result};

pub const SIGNALS: &str = "urn:vlake:signals:";
pub const SIGNAL: &str = "urn:vlake:signal:";

pub fn set_iri(id: Uuid) -> NamedNode {
    named(SIGNALS, &id.to_string())
}

/// Datasets with the same names share one, which never changes.
#[derive(Debug, PartialEq)]
pub struct SignalSet {
    pub id: Uuid,
    pub names: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LinkedBy {
    Dictionary,
    Distance,
    /// Also where they have said that it means no concept. Nothing else changes it then.
    Steward,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SignalName {
    pub name: Arc<str>,
    /// At most one of each vocabulary.
    pub concepts: BTreeSet<String>,
    pub linked_by: Option<LinkedBy>,
    /// The close calls.
    pub suggestions: BTreeSet<String>,
}

impl SignalSet {
    pub fn new(names: BTreeSet<String>) -> Self {
        let all = serde_json::to_vec(&names).unwrap_or_default();
        Self { id: Uuid::new_v5(&Uuid::NAMESPACE_OID, &all), names }
    }
}

impl LinkedBy {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Dictionary => "dictionary",
            Self::Distance => "distance",
            Self::Steward => "steward",
        }
    }
}

impl SignalName {
    fn triples(&self) -> Vec<Triple> {
        let mut triples = Vec::new();
        about(&mut triples, named(SIGNAL, &self.name))
            .a(dcpac::SIGNAL_NAME)
            .has(rdfs::LABEL, text(&self.name))
            .all(dcpac::CONCEPT, self.concepts.iter().map(|concept| tag_iri(concept)))
            .all(dcpac::LINKED_BY, self.linked_by.map(|way| text(way.as_str())))
            .all(dcpac::SUGGESTION, self.suggestions.iter().map(|concept| tag_iri(concept)));
        triples
    }

    pub(crate) fn read(reader: &Reader<'_>, subject: &NamedNode) -> Result<Self> {
        let node = reader.node(subject)?;
        let mut ways = [LinkedBy::Dictionary, LinkedBy::Distance, LinkedBy::Steward].into_iter();
        Ok(Self {
            name: node.one::<String>(rdfs::LABEL)?.into(),
            concepts: node.tags(dcpac::CONCEPT),
            linked_by: ways.find(|way| node.strs(dcpac::LINKED_BY).any(|own| own == way.as_str())),
            suggestions: node.tags(dcpac::SUGGESTION),
        })
    }
}

impl Change<'_> {
    pub fn put_name(&mut self, name: SignalName) {
        let old = self.after.names.get(&name.name).cloned();
        if old.as_deref() != Some(&name) {
            self.replace(old.map(|old| old.triples()).unwrap_or_default(), name.triples());
            Arc::make_mut(&mut self.after.names).insert(name.name.clone(), name.into());
        }
    }

    /// True if the catalog did not have it.
    pub fn put_signals(&mut self, set: &SignalSet) -> Result<bool> {
        let is_new = self.signal_sets.insert(set.id) && self.catalog.signals(set.id)?.is_none();
        if is_new {
            let mut triples = Vec::new();
            about(&mut triples, set_iri(set.id))
                .a(dcpac::SIGNAL_SET)
                .all(dcpac::SIGNAL, set.names.iter().map(|name| named(SIGNAL, name)));
            self.replace(Vec::new(), triples);
        }
        Ok(is_new)
    }
}

impl Catalog {
    pub fn signals(&self, id: Uuid) -> Result<Option<Arc<SignalSet>>> {
        if let Some(set) = self.caches.signals.get(&id) {
            return Ok(Some(set));
        }
        let names = self.reader()?.node(&set_iri(id))?.names(dcpac::SIGNAL, SIGNAL);
        let set = (!names.is_empty()).then(|| Arc::new(SignalSet { id, names }));
        Ok(set.inspect(|set| self.caches.signals.insert(id, set.clone())))
    }
}
