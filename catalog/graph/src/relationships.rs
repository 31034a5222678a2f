//! Joins that no source declares. Each is a record of its own, so no harvest changes what a steward has said of it.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use oxigraph::model::{NamedNode, Triple};
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vlake_ontology::dcpac;

use crate::rdf::{Reader, about, iri, json, named, text};
use crate::{Change, Result};

const RELATIONSHIP: &str = "urn:vlake:relationship:";

#[derive(Clone, Debug, PartialEq)]
pub struct Relationship {
    pub from: Uuid,
    pub to: Uuid,
    /// Each column with the one that it refers to.
    pub pairs: Vec<(String, String)>,
    pub standing: Standing,
    /// None for one that a steward has added.
    pub evidence: Option<Evidence>,
    pub decided_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Proposed,
    Confirmed,
    Rejected,
}

impl Standing {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Proposed => "proposed",
            Self::Confirmed => "confirmed",
            Self::Rejected => "rejected",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Why it was tried.
    pub reason: String,
    /// Different values of the referring columns, and how many of them the key has.
    pub sampled: u64,
    pub found: u64,
    pub checked_at: DateTime<Utc>,
}

impl Relationship {
    /// The same for the same ends, so that one that was rejected is not proposed anew.
    pub fn id(&self) -> Uuid {
        let mut pairs = self.pairs.clone();
        pairs.sort();
        Uuid::new_v5(&self.from, json(&(self.to, pairs)).value().as_bytes())
    }

    /// The dataset and the columns that refer.
    pub fn referring(&self) -> (Uuid, Vec<String>) {
        (self.from, self.pairs.iter().map(|(own, _)| own.clone()).collect())
    }

    pub fn reversed(&self) -> Self {
        let pairs = self.pairs.iter().cloned().map(|(own, theirs)| (theirs, own)).collect();
        Self { from: self.to, to: self.from, pairs, ..self.clone() }
    }

    fn triples(&self) -> Vec<Triple> {
        let mut triples = Vec::new();
        about(&mut triples, named(RELATIONSHIP, &self.id().to_string()))
            .a(dcpac::RELATIONSHIP)
            .has(dcpac::FROM_DATASET, iri(self.from))
            .has(dcpac::TO_DATASET, iri(self.to))
            .has(dcpac::COLUMN_PAIRS, json(&self.pairs))
            .has(dcpac::STANDING, text(self.standing.as_str()))
            .all(dcpac::EVIDENCE, self.evidence.iter().map(json))
            .texts(dcpac::DECIDED_BY, &self.decided_by);
        triples
    }

    pub(crate) fn read(reader: &Reader<'_>, subject: &NamedNode) -> Result<Self> {
        let node = reader.node(subject)?;
        let has_evidence = !node.terms(dcpac::EVIDENCE).is_empty();
        let standing = serde_json::from_value(node.one::<String>(dcpac::STANDING)?.into());
        Ok(Self {
            from: node.one(dcpac::FROM_DATASET)?,
            to: node.one(dcpac::TO_DATASET)?,
            pairs: node.json(dcpac::COLUMN_PAIRS)?,
            standing: standing.map_err(|_| node.damaged(dcpac::STANDING))?,
            evidence: has_evidence.then(|| node.json(dcpac::EVIDENCE)).transpose()?,
            decided_by: node.optional(dcpac::DECIDED_BY)?,
        })
    }
}

impl Change<'_> {
    pub fn put_relationship(&mut self, relationship: Relationship) {
        let (id, triples) = (relationship.id(), relationship.triples());
        let old = Arc::make_mut(&mut self.after.relationships).insert(id, relationship.into());
        self.replace(old.map(|old| old.triples()).unwrap_or_default(), triples);
    }

    pub fn remove_relationships(&mut self, is_unwanted: impl Fn(Uuid, &Relationship) -> bool) {
        for (id, old) in self.after.relationships.clone().iter().filter(|(id, own)| is_unwanted(**id, own)) {
            self.replace(old.triples(), Vec::new());
            Arc::make_mut(&mut self.after.relationships).remove(id);
        }
    }
}
