//! Tags in SKOS, and the gateway's own views.

use oxigraph::model::{NamedNode, Triple};
use vlake_ontology::{dcpac, dct, prov, skos};
use vlake_policy::{Tag, Tags};

use super::{Reader, TAG, VIEW, about, iri, named, text};
use crate::{Result, View};

pub const VOCABULARY: &str = "urn:vlake:vocabulary:";

pub fn vocabulary_iri(name: &str) -> NamedNode {
    named(VOCABULARY, name)
}

/// Also for a kind of dataset, which the ontology defines. An imported concept's name is its IRI.
pub fn tag_iri(name: &str) -> NamedNode {
    match name.contains(':') {
        true => NamedNode::new_unchecked(name),
        false => named(if Tags::kind(name).is_some() { dcpac::NAMESPACE } else { TAG }, name),
    }
}

pub fn tag_name(iri: &str) -> String {
    [TAG, dcpac::NAMESPACE]
        .into_iter()
        .find_map(|prefix| super::name_in(iri, prefix))
        .unwrap_or_else(|| iri.into())
}

pub fn tag(tag: &Tag) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, tag_iri(&tag.name))
        .a(skos::CONCEPT)
        .has(skos::IN_SCHEME, dcpac::TAGS)
        .has(skos::NOTATION, text(&tag.name))
        .texts(skos::PREF_LABEL, &tag.label)
        .texts(skos::ALT_LABEL, &tag.aliases)
        .all(skos::BROADER, tag.broader.as_deref().map(tag_iri));
    triples
}

pub fn read_tag(reader: &Reader<'_>, subject: &NamedNode) -> Result<Tag> {
    let node = reader.node(subject)?;
    Ok(Tag {
        name: node.one(skos::NOTATION)?,
        label: node.optional(skos::PREF_LABEL)?,
        broader: node.tags(skos::BROADER).pop_first(),
        aliases: node.set(skos::ALT_LABEL),
    })
}

pub fn view(view: &View) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, named(VIEW, &view.name))
        .a(dcpac::GATEWAY_VIEW)
        .has(dct::TITLE, text(&view.name))
        .has(dcpac::STATEMENT, text(&view.sql))
        .texts(dct::DESCRIPTION, &view.description)
        .has(dcpac::AUTHOR, text(&view.author.to_string()))
        .all(prov::WAS_DERIVED_FROM, view.datasets.iter().copied().map(iri))
        .all(prov::WAS_DERIVED_FROM, view.views.iter().map(|name| named(VIEW, name)));
    triples
}

pub fn read_view(reader: &Reader<'_>, subject: &NamedNode) -> Result<View> {
    let node = reader.node(subject)?;
    Ok(View {
        name: node.one(dct::TITLE)?,
        sql: node.one(dcpac::STATEMENT)?,
        description: node.optional(dct::DESCRIPTION)?,
        author: node.one(dcpac::AUTHOR)?,
        datasets: node.strs(prov::WAS_DERIVED_FROM).filter_map(|link| link.parse().ok()).collect(),
        views: node.names(prov::WAS_DERIVED_FROM, VIEW),
    })
}
