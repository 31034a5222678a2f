//! Records as triples, and back. A change is stored as the difference between two renderings, so what is read
//! must render as it was written.

pub mod dataset;
mod dialect;
pub mod facts;
pub mod policy;
pub mod service;
pub mod terms;

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;

use chrono::{DateTime, SecondsFormat, Utc};
use oxigraph::model::vocab::{rdf, xsd};
use oxigraph::model::{
    GraphNameRef, Literal, NamedNode, NamedNodeRef, NamedOrBlankNode, Term, TermRef, Triple,
};
use oxigraph::store::Transaction;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::{Error, Result};

pub const LAKE: NamedNodeRef<'static> = NamedNodeRef::new_unchecked("urn:vlake:lake");
pub const USER: &str = "urn:vlake:user:";
pub const GROUP: &str = "urn:vlake:group:";
pub const TAG: &str = "urn:vlake:tag:";
pub const VIEW: &str = "urn:vlake:view:";
pub const POLICY: &str = "urn:vlake:policy:";
pub const SYNTAX: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema#";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

pub fn iri(id: Uuid) -> NamedNode {
    NamedNode::new_unchecked(id.urn().to_string())
}

pub fn named(prefix: &str, name: &str) -> NamedNode {
    NamedNode::new_unchecked(format!("{prefix}{}", utf8_percent_encode(name, ESCAPED)))
}

/// The name that [`named`] made an IRI of, and of whose record the IRI may be a part.
pub fn name_in(iri: &str, prefix: &str) -> Option<String> {
    Some(percent_decode_str(iri.strip_prefix(prefix)?.split('#').next()?).decode_utf8_lossy().into_owned())
}

/// The identifier of the record that an IRI is of, or is a part of.
pub fn record_id(iri: &str) -> Option<Uuid> {
    iri.strip_prefix("urn:uuid:")?.split('#').next()?.parse().ok()
}

/// Whether the lake makes IRIs like this one.
pub fn is_own(iri: &str) -> bool {
    iri.starts_with("urn:vlake:") || iri.starts_with("urn:uuid:")
}

pub fn subject(triple: &Triple) -> &str {
    match &triple.subject {
        NamedOrBlankNode::NamedNode(own) => own.as_str(),
        NamedOrBlankNode::BlankNode(own) => own.as_str(),
    }
}

/// What some triples say of each subject, in the order of the subjects' IRIs.
pub fn nodes(triples: &[Triple]) -> std::collections::BTreeMap<&str, Node> {
    let mut nodes = std::collections::BTreeMap::new();
    for triple in triples {
        let node = nodes
            .entry(subject(triple))
            .or_insert_with(|| Node::new(NamedNode::new_unchecked(subject(triple))));
        node.add(triple.predicate.clone(), triple.object.clone());
    }
    nodes
}

pub fn time(time: DateTime<Utc>) -> Literal {
    Literal::new_typed_literal(time.to_rfc3339_opts(SecondsFormat::AutoSi, true), xsd::DATE_TIME)
}

pub fn text(text: &str) -> Literal {
    Literal::new_simple_literal(text)
}

pub fn json(value: &impl Serialize) -> Literal {
    Literal::new_simple_literal(serde_json::to_string(value).unwrap_or_default())
}

/// Adds triples with one subject.
pub struct About<'a> {
    subject: NamedNode,
    triples: &'a mut Vec<Triple>,
}

pub fn about(triples: &mut Vec<Triple>, subject: impl Into<NamedNode>) -> About<'_> {
    About { subject: subject.into(), triples }
}

impl About<'_> {
    pub fn a(self, class: NamedNodeRef<'_>) -> Self {
        self.has(rdf::TYPE, class)
    }

    pub fn has(self, predicate: NamedNodeRef<'_>, object: impl Into<Term>) -> Self {
        self.triples.push(Triple::new(self.subject.clone(), predicate, object));
        self
    }

    pub fn all(
        self,
        predicate: NamedNodeRef<'_>,
        objects: impl IntoIterator<Item = impl Into<Term>>,
    ) -> Self {
        objects.into_iter().fold(self, |about, object| about.has(predicate, object))
    }

    pub fn texts<'t>(self, predicate: NamedNodeRef<'_>, texts: impl IntoIterator<Item = &'t String>) -> Self {
        self.all(predicate, texts.into_iter().map(|each| text(each)))
    }

    pub fn flag(self, predicate: NamedNodeRef<'_>, set: bool) -> Self {
        self.all(predicate, set.then(|| Literal::from(true)))
    }
}

/// The graph as it was at one moment.
pub struct Reader<'a>(pub Transaction<'a>);

impl Reader<'_> {
    pub fn node(&self, subject: &NamedNode) -> Result<Node> {
        self.read(subject, [None])
    }

    /// For a subject that also has a link to each of a great many datasets.
    pub fn node_with(&self, subject: &NamedNode, predicates: &[NamedNodeRef<'static>]) -> Result<Node> {
        self.read(subject, predicates.iter().copied().map(Some))
    }

    fn read<'p>(
        &self,
        subject: &NamedNode,
        predicates: impl IntoIterator<Item = Option<NamedNodeRef<'p>>>,
    ) -> Result<Node> {
        let mut node = Node::new(subject.clone());
        for predicate in predicates {
            for quad in self.0.quads_for_pattern(
                Some(subject.into()),
                predicate,
                None,
                Some(GraphNameRef::DefaultGraph),
            ) {
                let quad = quad?;
                node.add(quad.predicate, quad.object);
            }
        }
        Ok(node)
    }

    pub fn subjects<'o>(
        &self,
        predicate: NamedNodeRef<'_>,
        object: impl Into<TermRef<'o>>,
    ) -> Result<Vec<NamedNode>> {
        let triples = self.matching(None, Some(predicate), Some(object.into()));
        triples.map(|triple| Ok(NamedNode::new_unchecked(subject(&triple?)))).collect()
    }

    pub fn matching(
        &self,
        subject: Option<NamedNodeRef<'_>>,
        predicate: Option<NamedNodeRef<'_>>,
        object: Option<TermRef<'_>>,
    ) -> impl Iterator<Item = Result<Triple>> + use<'_> {
        let graph = Some(GraphNameRef::DefaultGraph);
        self.0
            .quads_for_pattern(subject.map(Into::into), predicate, object, graph)
            .map(|quad| Ok(quad?.into()))
    }

    pub fn triples(&self, subject: &NamedNode) -> Result<Vec<Triple>> {
        self.matching(Some(subject.as_ref()), None, None).collect()
    }

    /// The records that have a property.
    pub fn having(&self, predicate: NamedNodeRef<'_>) -> impl Iterator<Item = Result<Uuid>> + use<'_> {
        let triples = self.matching(None, Some(predicate), None);
        triples.filter_map(|triple| triple.map(|triple| record_id(subject(&triple))).transpose())
    }

    pub fn instances(&self, class: NamedNodeRef<'_>) -> Result<Vec<NamedNode>> {
        self.subjects(rdf::TYPE, class)
    }
}

/// What the graph says of one subject.
#[derive(Clone)]
pub struct Node {
    pub subject: NamedNode,
    values: HashMap<String, Vec<Term>>,
}

impl Node {
    pub fn new(subject: NamedNode) -> Self {
        Self { subject, values: HashMap::new() }
    }

    pub fn add(&mut self, predicate: NamedNode, object: Term) {
        self.values.entry(predicate.into_string()).or_default().push(object);
    }

    pub fn predicates(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    pub fn terms(&self, predicate: NamedNodeRef<'_>) -> &[Term] {
        self.values.get(predicate.as_str()).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, predicate: NamedNodeRef<'_>, object: NamedNodeRef<'_>) -> bool {
        self.links(predicate).any(|link| *link == object)
    }

    pub fn links(&self, predicate: NamedNodeRef<'_>) -> impl Iterator<Item = &NamedNode> {
        self.terms(predicate)
            .iter()
            .filter_map(|term| if let Term::NamedNode(link) = term { Some(link) } else { None })
    }

    /// The literals' values and the links' IRIs.
    pub fn strs(&self, predicate: NamedNodeRef<'_>) -> impl Iterator<Item = &str> {
        self.terms(predicate).iter().filter_map(|term| match term {
            Term::Literal(literal) => Some(literal.value()),
            Term::NamedNode(link) => Some(link.as_str()),
            _ => None,
        })
    }

    pub fn set(&self, predicate: NamedNodeRef<'_>) -> BTreeSet<String> {
        self.strs(predicate).map(Into::into).collect()
    }

    /// The names that [`named`] made the links of.
    pub fn names(&self, predicate: NamedNodeRef<'_>, prefix: &str) -> BTreeSet<String> {
        self.strs(predicate).filter_map(|link| name_in(link, prefix)).collect()
    }

    /// The names of the tags that it links to, but for kinds of dataset.
    pub fn tags(&self, predicate: NamedNodeRef<'_>) -> BTreeSet<String> {
        let links = self.links(predicate).map(NamedNode::as_str);
        links
            .filter(|link| !link.starts_with(vlake_ontology::dcpac::NAMESPACE))
            .map(terms::tag_name)
            .collect()
    }

    /// The text in English, else that with no language, else the first in order.
    pub fn english(&self, predicate: NamedNodeRef<'_>) -> Option<String> {
        let literals = self.terms(predicate).iter().filter_map(|term| match term {
            Term::Literal(own) if !own.value().trim().is_empty() => Some(own),
            _ => None,
        });
        let rank = |own: &Literal| {
            own.language().map_or(1, |tag| if tag.split('-').next() == Some("en") { 0 } else { 2 })
        };
        literals
            .min_by_key(|own| (rank(own), own.language(), own.value()))
            .map(|own| own.value().trim().into())
    }

    pub fn flag(&self, predicate: NamedNodeRef<'_>) -> bool {
        self.strs(predicate).any(|value| value == "true")
    }

    /// A value that is there but cannot be read is an error, so that a damaged policy is never a wider one.
    pub fn optional<T: FromStr>(&self, predicate: NamedNodeRef<'_>) -> Result<Option<T>> {
        self.strs(predicate)
            .next()
            .map(|value| value.parse().map_err(|_| self.damaged(predicate)))
            .transpose()
    }

    pub fn one<T: FromStr>(&self, predicate: NamedNodeRef<'_>) -> Result<T> {
        self.optional(predicate)?.ok_or_else(|| self.damaged(predicate))
    }

    pub fn json<T: DeserializeOwned>(&self, predicate: NamedNodeRef<'_>) -> Result<T> {
        self.strs(predicate)
            .next()
            .and_then(|json| serde_json::from_str(json).ok())
            .ok_or_else(|| self.damaged(predicate))
    }

    pub fn damaged(&self, predicate: NamedNodeRef<'_>) -> Error {
        Error::Storage(format!("the catalog is damaged: {} has no valid {predicate}", self.subject))
    }
}
