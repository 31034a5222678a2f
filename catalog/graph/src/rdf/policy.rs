//! A policy as ODRL: one permission or prohibition, with terms of our profile where ODRL has none.

use std::collections::BTreeSet;
use std::sync::Arc;

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, NamedNodeRef, Term, Triple};
use sha2::{Digest, Sha256};
use vlake_ontology::{dcpac, dct, odrl};
use vlake_policy::{Action, Effect, ONE_USER, Policy, Target};

use super::terms::{tag_iri, tag_name};
use super::{GROUP, LAKE, Node, POLICY, Reader, USER, about, iri, named, text, time};
use crate::Result;

pub const ACTIONS: [(Action, NamedNodeRef<'static>); 5] = [
    (Action::Display, odrl::DISPLAY),
    (Action::Read, odrl::READ),
    (Action::Modify, odrl::MODIFY),
    (Action::Delete, odrl::DELETE),
    (Action::Govern, dcpac::GOVERN),
];

/// A rule has the class of its effect, and filters and masks are prohibitions too.
pub const EFFECTS: [(Effect, NamedNodeRef<'static>); 4] = [
    (Effect::Filter, dcpac::ROW_FILTER),
    (Effect::Mask, dcpac::MASK),
    (Effect::Deny, odrl::PROHIBITION_CLASS),
    (Effect::Allow, odrl::PERMISSION_CLASS),
];

fn part(policy: &NamedNode, name: &str) -> NamedNode {
    NamedNode::new_unchecked(format!("{}#{name}", policy.as_str()))
}

fn party(group: &str) -> NamedNode {
    group.strip_prefix(ONE_USER).map_or_else(|| named(GROUP, group), |user| named(USER, user))
}

pub fn parties(rule: &Node, predicate: NamedNodeRef<'_>) -> BTreeSet<String> {
    let users = rule.names(predicate, USER).into_iter().map(|user| format!("{ONE_USER}{user}"));
    rule.names(predicate, GROUP).into_iter().chain(users).collect()
}

/// The IRI of a policy as it was at one time.
pub fn version_iri(name: &str, version: &str) -> NamedNode {
    part(&named(POLICY, name), &format!("version/{version}"))
}

/// The policy with a version, which is a digest of its triples, and those.
pub fn versioned(own: Policy) -> (Arc<Policy>, Vec<Triple>) {
    let triples = policy(&own);
    let lines: BTreeSet<_> = triples.iter().map(ToString::to_string).collect();
    let version = hex::encode(&Sha256::digest(String::from_iter(lines))[..6]);
    (Arc::new(Policy { version, ..own }), triples)
}

pub fn policy(policy: &Policy) -> Vec<Triple> {
    let mut triples = Vec::new();
    let subject = named(POLICY, &policy.name);
    let rule = part(&subject, "rule");
    let (link, class) = match policy.effect {
        Effect::Allow => (odrl::PERMISSION, odrl::PERMISSION_CLASS),
        _ => (odrl::PROHIBITION, odrl::PROHIBITION_CLASS),
    };
    about(&mut triples, subject.clone())
        .a(odrl::POLICY)
        .has(odrl::UID, subject.clone())
        .has(odrl::PROFILE, NamedNodeRef::new_unchecked(dcpac::NAMESPACE))
        .has(dct::TITLE, text(&policy.name))
        .has(link, rule.clone());
    let on = &policy.on;
    let within = on.dataset.or(on.source).or(on.store).map_or(LAKE.into(), iri);
    let selectors = [
        ("tag", dcpac::TAG, odrl::IS_A, on.tag.as_deref().map(|tag| Term::from(tag_iri(tag)))),
        (
            "class",
            dcpac::SECURITY_CLASS,
            odrl::EQ,
            on.security_class.as_deref().map(|class| text(class).into()),
        ),
        ("content", dcpac::CONTENT_TYPE, odrl::EQ, on.content_type.as_deref().map(|kind| text(kind).into())),
    ];
    let target = if on.selects() { part(&subject, "target") } else { within.clone() };
    if on.selects() {
        about(&mut triples, target.clone()).a(odrl::ASSET_COLLECTION).has(odrl::SOURCE, within);
    }
    for (name, operand, operator, value) in selectors {
        let Some(value) = value else { continue };
        about(&mut triples, target.clone()).has(odrl::REFINEMENT, part(&subject, name));
        constraint(&mut triples, part(&subject, name), operand, operator, value);
    }
    about(&mut triples, rule.clone())
        .a(class)
        .all(
            rdf::TYPE,
            EFFECTS
                .iter()
                .filter(|(effect, own)| *effect == policy.effect && *own != class)
                .map(|(_, class)| *class),
        )
        .all(odrl::ASSIGNEE, policy.to.iter().map(|group| party(group)))
        .all(dcpac::EXCEPT, policy.except.iter().map(|group| party(group)))
        .all(
            odrl::ACTION,
            ACTIONS.iter().filter(|(action, _)| policy.actions.contains(action)).map(|(_, term)| *term),
        )
        .has(odrl::TARGET, target)
        .all(dcpac::ON_STORE, on.store.map(iri))
        .all(dcpac::ON_SOURCE, on.source.map(iri))
        .all(dcpac::ON_DATASET, on.dataset.map(iri))
        .texts(dcpac::ON_COLUMN, &policy.columns)
        .texts(dcpac::KNOWN_COLUMN, &policy.known_columns)
        .texts(dcpac::EXPRESSION, &policy.expression)
        .texts(dcpac::TRUSTED_STATE, &policy.trusted_state)
        .flag(dcpac::TRUST_VIEW, policy.trust_view);
    for (name, operator, bound) in
        [("from", odrl::GTEQ, policy.valid_from), ("until", odrl::LT, policy.valid_until)]
    {
        let Some(bound) = bound else { continue };
        about(&mut triples, rule.clone()).has(odrl::CONSTRAINT, part(&subject, name));
        constraint(&mut triples, part(&subject, name), odrl::DATE_TIME, operator, time(bound).into());
    }
    triples
}

fn constraint(
    triples: &mut Vec<Triple>,
    subject: NamedNode,
    operand: NamedNodeRef<'_>,
    operator: NamedNodeRef<'_>,
    value: Term,
) {
    about(triples, subject)
        .a(odrl::CONSTRAINT_CLASS)
        .has(odrl::LEFT_OPERAND, operand)
        .has(odrl::OPERATOR, operator)
        .has(odrl::RIGHT_OPERAND, value);
}

/// The name of the tag that a constraint's value is.
pub fn tag_of(constraint: &Node) -> Option<String> {
    constraint.links(odrl::RIGHT_OPERAND).next().map(|tag| tag_name(tag.as_str()))
}

pub fn read(reader: &Reader<'_>, subject: &NamedNode) -> Result<Policy> {
    let rule = reader.node(&part(subject, "rule"))?;
    let effect = EFFECTS
        .iter()
        .find(|(_, class)| rule.has(rdf::TYPE, *class))
        .ok_or_else(|| rule.damaged(rdf::TYPE))?
        .0;
    Ok(Policy {
        name: reader.node(subject)?.one(dct::TITLE)?,
        effect,
        to: parties(&rule, odrl::ASSIGNEE),
        except: parties(&rule, dcpac::EXCEPT),
        actions: ACTIONS
            .iter()
            .filter(|(_, term)| rule.has(odrl::ACTION, *term))
            .map(|(action, _)| *action)
            .collect(),
        on: Target {
            store: rule.optional(dcpac::ON_STORE)?,
            source: rule.optional(dcpac::ON_SOURCE)?,
            dataset: rule.optional(dcpac::ON_DATASET)?,
            tag: tag_of(&reader.node(&part(subject, "tag"))?),
            security_class: reader.node(&part(subject, "class"))?.optional(odrl::RIGHT_OPERAND)?,
            content_type: reader.node(&part(subject, "content"))?.optional(odrl::RIGHT_OPERAND)?,
        },
        columns: rule.set(dcpac::ON_COLUMN),
        known_columns: rule.set(dcpac::KNOWN_COLUMN),
        expression: rule.optional(dcpac::EXPRESSION)?,
        trust_view: rule.flag(dcpac::TRUST_VIEW),
        trusted_state: rule.optional(dcpac::TRUSTED_STATE)?,
        valid_from: reader.node(&part(subject, "from"))?.optional(odrl::RIGHT_OPERAND)?,
        valid_until: reader.node(&part(subject, "until"))?.optional(odrl::RIGHT_OPERAND)?,
        version: String::new(),
    })
}
