//! The lake, its stores, its sources and their harvests, its users, and the files that declared them.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use oxigraph::model::{Literal, NamedNode, NamedNodeRef, Triple};
use uuid::Uuid;
use vlake_ontology::{dcat, dcpac, dct, foaf, odrl, prov};
use vlake_policy::Caller;

use super::terms::{VOCABULARY, vocabulary_iri};
use super::{GROUP, LAKE, Reader, USER, about, iri, json, named, text, time};
use crate::{Item, Result, Source, Store, User};

pub fn lake() -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, LAKE).a(dcat::CATALOG_CLASS).has(dct::TITLE, text("vlake"));
    triples
}

pub fn store(store: &Store) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, LAKE).has(dcat::CATALOG, iri(store.id));
    about(&mut triples, iri(store.id))
        .a(dcat::CATALOG_CLASS)
        .a(dcpac::STORE)
        .has(dct::IDENTIFIER, text(&store.id.to_string()))
        .has(dct::TITLE, text(&store.name))
        .all(dcat::THEME_TAXONOMY, [dcpac::KINDS, dcpac::TAGS])
        .all(dcat::THEME_TAXONOMY, store.vocabularies.iter().map(|name| vocabulary_iri(name)));
    triples
}

pub fn read_store(reader: &Reader<'_>, subject: &NamedNode) -> Result<Store> {
    let node = reader.node_with(subject, &[dct::IDENTIFIER, dct::TITLE, dcat::THEME_TAXONOMY])?;
    let vocabularies = node.names(dcat::THEME_TAXONOMY, VOCABULARY);
    Ok(Store { id: node.one(dct::IDENTIFIER)?, name: node.one(dct::TITLE)?, vocabularies })
}

/// What anyone who may see one of its datasets may know of a source.
pub fn source_outline(source: &Source) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, iri(source.store)).has(dcat::SERVICE, iri(source.id));
    about(&mut triples, iri(source.id))
        .a(dcat::DATA_SERVICE)
        .has(dct::IDENTIFIER, text(&source.id.to_string()))
        .has(dct::TITLE, text(&source.name));
    triples
}

pub fn source(source: &Source, sealed: Option<&String>) -> Vec<Triple> {
    let mut triples = source_outline(source);
    // A URL may hold characters, such as | and ^, that an IRI may not.
    let endpoint = NamedNode::new(&source.url)
        .map_or_else(|_| oxigraph::model::Term::from(text(&source.url)), Into::into);
    about(&mut triples, iri(source.id))
        .has(dcat::ENDPOINT_URL, endpoint)
        .flag(dcpac::OUTPUT, source.is_output)
        .texts(dcpac::ACCOUNT, &source.user)
        .has(dcpac::OPTIONS, json(&source.options))
        .texts(dcpac::SECRETS, sealed)
        .texts(dcpac::DEFAULT_SCHEMA, &source.default_schema)
        .has(dcpac::DATASET_COUNT, Literal::from(source.datasets))
        .all(dcpac::HARVESTED_AT, source.harvested_at.map(time))
        .texts(dcpac::WARNING, &source.warnings);
    triples
}

/// The source without its secrets, and the name that they are sealed under.
pub fn read_source(reader: &Reader<'_>, subject: &NamedNode) -> Result<(Source, Option<String>)> {
    const PREDICATES: &[NamedNodeRef<'_>] = &[
        dct::IDENTIFIER,
        dct::TITLE,
        dcat::ENDPOINT_URL,
        dcpac::ACCOUNT,
        dcpac::OUTPUT,
        dcpac::OPTIONS,
        dcpac::SECRETS,
        dcpac::DEFAULT_SCHEMA,
        dcpac::DATASET_COUNT,
        dcpac::HARVESTED_AT,
        dcpac::WARNING,
    ];
    let node = reader.node_with(subject, PREDICATES)?;
    let store =
        reader.subjects(dcat::SERVICE, subject)?.first().and_then(|store| store.as_str().parse().ok());
    let source = Source {
        id: node.one(dct::IDENTIFIER)?,
        name: node.one(dct::TITLE)?,
        store: store.ok_or_else(|| node.damaged(dcat::SERVICE))?,
        is_output: node.flag(dcpac::OUTPUT),
        url: node.one(dcat::ENDPOINT_URL)?,
        user: node.optional(dcpac::ACCOUNT)?,
        options: node.json(dcpac::OPTIONS)?,
        secrets: Default::default(),
        default_schema: node.optional(dcpac::DEFAULT_SCHEMA)?,
        datasets: node.one(dcpac::DATASET_COUNT)?,
        harvested_at: node.optional(dcpac::HARVESTED_AT)?,
        warnings: node.set(dcpac::WARNING),
    };
    Ok((source, node.optional(dcpac::SECRETS)?))
}

pub struct Activity<'a> {
    pub id: Uuid,
    pub class: NamedNodeRef<'static>,
    /// None for what the gateway does by itself.
    pub user: Option<&'a str>,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub used: &'a [Uuid],
}

pub fn activity(activity: &Activity<'_>) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, iri(activity.id))
        .a(prov::ACTIVITY)
        .a(activity.class)
        .all(prov::WAS_ASSOCIATED_WITH, activity.user.map(|user| named(USER, user)))
        .has(prov::STARTED_AT_TIME, time(activity.started_at))
        .all(prov::ENDED_AT_TIME, activity.ended_at.map(time))
        .all(prov::USED, activity.used.iter().copied().map(iri));
    triples
}

pub fn user(user: &User, sealed: Option<&String>) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, named(USER, &user.caller.name))
        .a(prov::AGENT)
        .has(dct::IDENTIFIER, text(&user.id.to_string()))
        .has(foaf::ACCOUNT_NAME, text(&user.caller.name))
        .all(odrl::PART_OF, user.caller.groups.iter().map(|group| named(GROUP, group)))
        .has(dcpac::ATTRIBUTES, json(&user.caller.attributes))
        .flag(dcpac::DISABLED, user.disabled)
        .all(dcpac::CLAIMS, user.claims.as_ref().map(json))
        .texts(dcpac::SECRETS, sealed);
    triples
}

/// The user without tokens, and the name that those are sealed under.
pub fn read_user(reader: &Reader<'_>, subject: &NamedNode) -> Result<(User, Option<String>)> {
    let node = reader.node(subject)?;
    let caller = Caller {
        name: node.one(foaf::ACCOUNT_NAME)?,
        groups: node.names(odrl::PART_OF, GROUP),
        attributes: node.json(dcpac::ATTRIBUTES)?,
    };
    let user = User {
        id: node.one(dct::IDENTIFIER)?,
        caller,
        disabled: node.flag(dcpac::DISABLED),
        tokens: Vec::new(),
        claims: (!node.terms(dcpac::CLAIMS).is_empty()).then(|| node.json(dcpac::CLAIMS)).transpose()?,
    };
    Ok((user, node.optional(dcpac::SECRETS)?))
}

pub fn group(name: &str) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, named(GROUP, name)).a(odrl::PARTY_COLLECTION).has(foaf::NAME, text(name));
    triples
}

pub fn lake_file(name: &str, items: &BTreeSet<Item>) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, named("urn:vlake:file:", name))
        .a(dcpac::LAKE_FILE)
        .has(dct::TITLE, text(name))
        .all(dcpac::DECLARES, items.iter().map(json));
    triples
}

pub fn read_lake_file(reader: &Reader<'_>, subject: &NamedNode) -> Result<(String, BTreeSet<Item>)> {
    let node = reader.node(subject)?;
    let items: Result<_, _> = node.strs(dcpac::DECLARES).map(serde_json::from_str).collect();
    Ok((node.one(dct::TITLE)?, items.map_err(|_| node.damaged(dcpac::DECLARES))?))
}
