//! From SKOS, RDFS or OWL to a scheme of tags. Each class and each individual of one becomes a concept, whose
//! broader concepts are its superclasses or its classes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use oxigraph::model::vocab::rdf as syntax;
use oxigraph::model::{NamedNode, Term, Triple};
use vlake_ontology::{csvw, dcat, dcpac, dct, foaf, odrl, owl, prov, rdfs, skos};
use vlake_policy::Tags;

use super::{BLANK, Document, ImportReport};
use crate::rdf::facts::is_standard;
use crate::rdf::terms::vocabulary_iri;
use crate::rdf::{self, Node, about, text};
use crate::vocabularies::split;
use crate::{Change, Error, Result, names};

const MOST_CONCEPTS: usize = 100_000;

fn node_of(iri: &str) -> NamedNode {
    NamedNode::new_unchecked(iri)
}

/// Whether it would be taken for a part of the catalog, or restates one of the standards.
fn is_out_of_place(triple: &Triple) -> bool {
    let is_of = |iri: &str, namespaces: &[&str]| namespaces.iter().any(|own| iri.starts_with(own));
    let class = match &triple.object {
        Term::NamedNode(class) if triple.predicate == syntax::TYPE => class.as_str(),
        _ => "",
    };
    is_standard(rdf::subject(triple))
        || is_of(triple.predicate.as_str(), &[dcat::NAMESPACE, odrl::NAMESPACE, csvw::NAMESPACE])
        || is_of(class, &[dcat::NAMESPACE, odrl::NAMESPACE, csvw::NAMESPACE, prov::NAMESPACE, dct::NAMESPACE])
        || class == foaf::AGENT.as_str()
}

/// With IRIs of the scheme for its blank nodes.
fn adopted(mut triple: Triple, scheme: &NamedNode) -> Result<Triple> {
    let own = |iri: &str| match iri.strip_prefix(BLANK) {
        Some(number) => Ok(node_of(&format!("{}#b{number}", scheme.as_str()))),
        None if rdf::is_own(iri) => Err(Error::Invalid(format!(
            "the document has <{iri}>, and IRIs in urn:vlake: and urn:uuid: are the lake's own; give it another"
        ))),
        None => Ok(node_of(iri)),
    };
    own(triple.predicate.as_str())?;
    triple.subject = own(rdf::subject(&triple))?.into();
    if let Term::NamedNode(object) = &triple.object {
        triple.object = own(object.as_str())?.into();
    }
    Ok(triple)
}

fn list<'n>(
    nodes: &'n BTreeMap<&str, Node>,
    head: &NamedNode,
) -> impl Iterator<Item = &'n NamedNode> + use<'n> {
    let nodes: &'n BTreeMap<&'n str, Node> = nodes;
    let next = move |cell: &&'n Node| nodes.get(cell.links(syntax::REST).next()?.as_str());
    std::iter::successors(nodes.get(head.as_str()), next)
        .take(nodes.len())
        .flat_map(|cell| cell.links(syntax::FIRST))
}

/// The SKOS that the document implies. `is_free` says whether no other vocabulary has described an IRI.
fn derived(nodes: &BTreeMap<&str, Node>, scheme: &NamedNode, is_free: impl Fn(&str) -> bool) -> Vec<Triple> {
    let is_named = |iri: &&str| !is_standard(iri) && !rdf::is_own(iri);
    let (mut classes, mut concepts, mut links) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for (iri, node) in nodes.iter().filter(|(iri, _)| is_named(iri)) {
        let is = |wanted: &[_]| wanted.iter().any(|class| node.has(syntax::TYPE, *class));
        classes.extend(is(&[owl::CLASS, rdfs::CLASS]).then_some(*iri));
        concepts.extend(is(&[skos::CONCEPT, skos::COLLECTION, skos::ORDERED_COLLECTION]).then_some(*iri));
        for broader in node.links(rdfs::SUB_CLASS_OF).map(NamedNode::as_str).filter(is_named) {
            classes.extend([*iri, broader]);
            links.insert((*iri, skos::BROADER, broader));
        }
        let members =
            node.links(skos::MEMBER_LIST).flat_map(|head| list(nodes, head)).chain(node.links(skos::MEMBER));
        links.extend(members.map(|member| (*iri, skos::MEMBER, member.as_str())));
        links.extend(node.links(skos::BROADER).map(|broader| (*iri, skos::BROADER, broader.as_str())));
        links.extend(node.links(skos::NARROWER).map(|narrower| (narrower.as_str(), skos::BROADER, *iri)));
    }
    for (iri, node) in nodes.iter().filter(|(iri, _)| is_named(iri)) {
        let own = node.links(syntax::TYPE).map(NamedNode::as_str).filter(|class| classes.contains(class));
        links.extend(own.map(|class| (*iri, skos::BROADER, class)));
    }
    concepts.extend(classes.into_iter().chain(links.iter().flat_map(|(from, _, to)| [*from, *to])));
    concepts.retain(|iri| is_named(iri) && is_free(iri));

    let mut triples = Vec::new();
    let collections: HashSet<_> =
        links.iter().filter(|(_, link, _)| *link == skos::MEMBER).map(|own| own.0).collect();
    for iri in &concepts {
        let said = |label| nodes.get(iri)?.english(label);
        let is_collection = collections.contains(iri)
            || nodes.get(iri).is_some_and(|node| node.has(syntax::TYPE, skos::COLLECTION));
        let label = || said(rdfs::LABEL).or_else(|| said(dct::TITLE)).unwrap_or_else(|| split(iri).1.into());
        about(&mut triples, node_of(iri))
            .a(if is_collection { skos::COLLECTION } else { skos::CONCEPT })
            .has(skos::IN_SCHEME, scheme.clone())
            .all(skos::PREF_LABEL, said(skos::PREF_LABEL).is_none().then(|| text(&label())));
    }
    let links = links.into_iter().filter(|(from, _, to)| concepts.contains(from) && is_named(to));
    triples.extend(links.map(|(from, link, to)| Triple::new(node_of(from), link, node_of(to))));
    triples
}

impl Change<'_> {
    /// A warning of the policies that a tag has come under, or out from.
    fn shifted_policies(&self, old: &Tags) -> Option<String> {
        let (new, mut shifted) = (&self.after.tags, BTreeSet::new());
        for name in old.keys().chain(old.concepts.keys()).filter(|name| new.knows(name)) {
            shifted.extend(&BTreeSet::from_iter(old.upwards(name)) ^ &BTreeSet::from_iter(new.upwards(name)));
        }
        let policies = self
            .after
            .policies
            .values()
            .filter(|own| own.on.tag.as_deref().is_some_and(|tag| shifted.contains(tag)));
        let policies = Vec::from_iter(policies.map(|policy| policy.name.clone()));
        (!policies.is_empty()).then(|| {
            format!(
                "concepts have moved, so these policies cover other tags than before: {}",
                names::some_of(&policies)
            )
        })
    }

    /// It replaces what an earlier import under this name gave.
    pub fn import_vocabulary(&mut self, name: &str, document: Document) -> Result<ImportReport> {
        names::check_identifier("vocabulary", name)?;
        if self.after.vocabularies.keys().any(|other| other != name && other.eq_ignore_ascii_case(name)) {
            return Err(Error::Conflict("another vocabulary has this name in another case".into()));
        }
        document.require_whole_iris()?;
        let (scheme, mut taken) = (vocabulary_iri(name), HashSet::new());
        let mut report = ImportReport { warnings: document.warnings(), ..ImportReport::default() };
        for other in self.after.vocabularies.keys().filter(|other| *other != name) {
            taken.extend(
                self.reader()?.node_with(&vocabulary_iri(other), &[dcpac::DESCRIBES])?.set(dcpac::DESCRIBES),
            );
        }
        let own = document.triples.into_iter().filter(|triple| !is_out_of_place(triple));
        let own = own.map(|triple| adopted(triple, &scheme)).collect::<Result<Vec<_>>>()?;
        let (others, mut triples): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|triple| taken.contains(rdf::subject(triple)));
        if let Some(first) = others.first() {
            let count = others.iter().map(rdf::subject).collect::<HashSet<_>>().len();
            report.warnings.push(format!(
                "{count} subjects, such as {}, stay as another vocabulary describes them; import both as one to merge them",
                first.subject
            ));
        }

        let nodes = rdf::nodes(&triples);
        let mut more = derived(&nodes, &scheme, |iri| !taken.contains(iri));
        report.count = more.iter().filter(|triple| triple.predicate == skos::IN_SCHEME).count();
        if report.count == 0 {
            return Err(Error::Invalid("the document has no new SKOS concept, class or DCAT dataset".into()));
        }
        if report.count > MOST_CONCEPTS {
            return Err(Error::TooLarge(format!(
                "the document has more than the limit of {MOST_CONCEPTS} concepts"
            )));
        }
        let wholes = nodes.values().filter(|node| {
            node.has(syntax::TYPE, skos::CONCEPT_SCHEME) || node.has(syntax::TYPE, owl::ONTOLOGY)
        });
        let mut titles = wholes.filter_map(|node| {
            [dct::TITLE, skos::PREF_LABEL, rdfs::LABEL].into_iter().find_map(|own| node.english(own))
        });
        let title = titles.next_back().unwrap_or_else(|| name.into());
        let subjects: BTreeSet<_> =
            triples.iter().chain(&more).map(|triple| node_of(rdf::subject(triple))).collect();
        about(&mut more, scheme)
            .a(skos::CONCEPT_SCHEME)
            .a(dcpac::VOCABULARY)
            .has(dct::TITLE, text(&title))
            .all(dcpac::DESCRIBES, subjects);
        triples.extend(more);

        let old = self.after.tags.clone();
        self.put_vocabulary(name, triples)?;
        report.warnings.extend(self.shifted_policies(&old));
        let (before, after) = (&old.concepts, &self.after.tags.concepts);
        report.added = after.keys().filter(|iri| !before.contains_key(*iri)).count();
        report.removed = before.keys().filter(|iri| !after.contains_key(*iri)).count();
        Ok(report)
    }
}
