//! What an export adds to the graph so that it meets DCAT-AP, which asks for more than the lake has a use for.

use std::collections::HashSet;

use oxigraph::model::vocab::{rdf as syntax, xsd};
use oxigraph::model::{Literal, NamedNode, NamedNodeRef, Term, Triple};
use vlake_ontology::{dcat, dct, foaf, rdfs, skos};

use crate::Window;
use crate::rdf::facts::NOTED;
use crate::rdf::{self, Node, about, text};
use crate::vocabularies::split;

const PUBLISHER: NamedNodeRef<'static> = NamedNodeRef::new_unchecked("urn:vlake:publisher");

/// Who answers for the catalog.
#[derive(Clone, Debug)]
pub struct Publisher(pub String);

pub struct Profile<'a> {
    window: &'a Window<'a>,
    /// The values that have been given their class.
    typed: HashSet<(NamedNode, NamedNodeRef<'static>)>,
}

impl Publisher {
    pub(crate) fn triples(&self) -> Vec<Triple> {
        let mut triples = Vec::new();
        about(&mut triples, PUBLISHER).a(foaf::AGENT).has(foaf::NAME, text(&self.0));
        triples
    }
}

impl<'a> Profile<'a> {
    pub fn new(window: &'a Window<'a>) -> Self {
        Self { window, typed: HashSet::new() }
    }

    /// Completes the triples of one subject.
    pub fn complete(&mut self, triples: &mut Vec<Triple>) {
        let Some(node) = rdf::nodes(triples).into_values().next() else { return };
        let (subject, is) = (node.subject.clone(), |class| node.has(syntax::TYPE, class));
        let lacks = |property| node.terms(property).is_empty();
        let name = || {
            let said = [dct::TITLE, skos::PREF_LABEL, skos::NOTATION, rdfs::LABEL]
                .into_iter()
                .find_map(|own| node.english(own));
            said.unwrap_or_else(|| split(subject.as_str()).1.into())
        };
        let description = || text(&node.english(rdfs::COMMENT).unwrap_or_else(name));
        let gateway = || NamedNode::new(format!("{}/v1/query", self.window.base)).ok();
        let record = || {
            let id = rdf::record_id(subject.as_str())?;
            NamedNode::new(format!("{}/v1/datasets/{id}", self.window.base)).ok()
        };
        let is_catalog = is(dcat::CATALOG_CLASS);
        let needs_endpoint = is(dcat::DATA_SERVICE) && node.links(dcat::ENDPOINT_URL).next().is_none();
        let endpoint = needs_endpoint.then(gateway).flatten();
        let needs_access = is(dcat::DISTRIBUTION_CLASS) && lacks(dcat::ACCESS_URL);
        let access =
            needs_access.then(|| self.window.download_url(subject.as_str()).or_else(record)).flatten();

        triples.retain(|triple| !(needs_endpoint && triple.predicate == dcat::ENDPOINT_URL));
        let mut members = Vec::new();
        for triple in triples.iter_mut() {
            self.respell(triple, &mut members);
        }
        about(triples, subject.clone())
            .all(dcat::THEME, members)
            .all(dct::PUBLISHER, is_catalog.then_some(PUBLISHER))
            .all(
                dct::DESCRIPTION,
                ((is_catalog || is(dcat::DATASET_CLASS)) && lacks(dct::DESCRIPTION)).then(description),
            )
            .all(skos::PREF_LABEL, (is(skos::CONCEPT) && lacks(skos::PREF_LABEL)).then(|| text(&name())))
            .all(dct::TITLE, (is(skos::CONCEPT_SCHEME) && lacks(dct::TITLE)).then(|| text(&name())))
            .all(dcat::ENDPOINT_URL, endpoint.clone())
            .all(dcat::ACCESS_URL, access);
        self.classify(&node, endpoint, triples);
    }

    /// A theme must be a concept, so a collection becomes a subject and its members the themes.
    fn respell(&self, triple: &mut Triple, themes: &mut Vec<NamedNode>) {
        let concepts = &self.window.snapshot.tags.concepts;
        match &triple.object {
            Term::Literal(size) if triple.predicate == dcat::BYTE_SIZE => {
                triple.object = Literal::new_typed_literal(size.value(), xsd::NON_NEGATIVE_INTEGER).into();
            }
            Term::NamedNode(tag) if triple.predicate == dcat::THEME => {
                let Some(members) = concepts.get(tag.as_str()).and_then(|own| own.members.as_ref()) else {
                    return;
                };
                let is_concept = |iri: &&String| concepts.get(*iri).is_some_and(|own| own.members.is_none());
                themes.extend(members.iter().filter(is_concept).map(NamedNode::new_unchecked));
                triple.predicate = dct::SUBJECT.into();
            }
            _ => {}
        }
    }

    fn classify(&mut self, node: &Node, endpoint: Option<NamedNode>, triples: &mut Vec<Triple>) {
        let own = [(dcat::MEDIA_TYPE, dct::MEDIA_TYPE), (dcat::ENDPOINT_URL, rdfs::RESOURCE)];
        let ranges = NOTED.iter().filter_map(|(link, class)| Some((*link, (*class)?))).chain(own);
        let values =
            ranges.flat_map(|(link, class)| node.links(link).map(move |value| (value.clone(), class)));
        for (value, class) in values.chain(endpoint.map(|own| (own, rdfs::RESOURCE))) {
            if self.typed.insert((value.clone(), class)) {
                about(triples, value).a(class);
            }
        }
    }
}
