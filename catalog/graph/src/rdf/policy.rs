//! A policy as ODRL: one permission or prohibition, with terms of our profile where ODRL has none.

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, NamedNodeRef, Triple};
use vlake_ontology::{dcpac, dct, odrl};
use vlake_policy::{Action, Effect, Policy, Target};

use super::{GROUP, Reader, about, iri, named, text, time};
use crate::Result;

const ACTIONS: [(Action, NamedNodeRef<'static>); 5] = [
    (Action::Display, odrl::DISPLAY),
    (Action::Read, odrl::READ),
    (Action::Modify, odrl::MODIFY),
    (Action::Delete, odrl::DELETE),
    (Action::Govern, dcpac::GOVERN),
];

/// A rule has the class of its effect, and filters and masks are prohibitions too.
const EFFECTS: [(Effect, NamedNodeRef<'static>); 4] = [
    (Effect::Filter, dcpac::ROW_FILTER),
    (Effect::Mask, dcpac::MASK),
    (Effect::Deny, odrl::PROHIBITION_CLASS),
    (Effect::Allow, odrl::PERMISSION_CLASS),
];

fn part(policy: &NamedNode, name: &str) -> NamedNode {
    NamedNode::new_unchecked(format!("{}#{name}", policy.as_str()))
}

pub fn policy(policy: &Policy) -> Vec<Triple> {
    let mut triples = Vec::new();
    let subject = named("urn:vlake:policy:", &policy.name);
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
    let on = policy.on;
    about(&mut triples, rule.clone())
        .a(class)
        .all(
            rdf::TYPE,
            EFFECTS.iter().filter(|(effect, _)| *effect == policy.effect).map(|(_, class)| *class),
        )
        .all(odrl::ASSIGNEE, policy.to.iter().map(|group| named(GROUP, group)))
        .all(dcpac::EXCEPT, policy.except.iter().map(|group| named(GROUP, group)))
        .all(
            odrl::ACTION,
            ACTIONS.iter().filter(|(action, _)| policy.actions.contains(action)).map(|(_, term)| *term),
        )
        .all(odrl::TARGET, on.dataset.or(on.source).or(on.store).map(iri))
        .all(dcpac::ON_STORE, on.store.map(iri))
        .all(dcpac::ON_SOURCE, on.source.map(iri))
        .all(dcpac::ON_DATASET, on.dataset.map(iri))
        .texts(dcpac::ON_COLUMN, &policy.columns)
        .texts(dcpac::KNOWN_COLUMN, &policy.known_columns)
        .texts(dcpac::EXPRESSION, &policy.expression)
        .flag(dcpac::TRUST_VIEW, policy.trust_view);
    for (name, operator, bound) in
        [("from", odrl::GTEQ, policy.valid_from), ("until", odrl::LT, policy.valid_until)]
    {
        let Some(bound) = bound else { continue };
        about(&mut triples, rule.clone()).has(odrl::CONSTRAINT, part(&subject, name));
        about(&mut triples, part(&subject, name))
            .a(odrl::CONSTRAINT_CLASS)
            .has(odrl::LEFT_OPERAND, odrl::DATE_TIME)
            .has(odrl::OPERATOR, operator)
            .has(odrl::RIGHT_OPERAND, time(bound));
    }
    triples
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
        to: rule.names(odrl::ASSIGNEE, GROUP),
        except: rule.names(dcpac::EXCEPT, GROUP),
        actions: ACTIONS
            .iter()
            .filter(|(_, term)| rule.has(odrl::ACTION, *term))
            .map(|(action, _)| *action)
            .collect(),
        on: Target {
            store: rule.optional(dcpac::ON_STORE)?,
            source: rule.optional(dcpac::ON_SOURCE)?,
            dataset: rule.optional(dcpac::ON_DATASET)?,
        },
        columns: rule.set(dcpac::ON_COLUMN),
        known_columns: rule.set(dcpac::KNOWN_COLUMN),
        expression: rule.optional(dcpac::EXPRESSION)?,
        trust_view: rule.flag(dcpac::TRUST_VIEW),
        valid_from: reader.node(&part(subject, "from"))?.optional(odrl::RIGHT_OPERAND)?,
        valid_until: reader.node(&part(subject, "until"))?.optional(odrl::RIGHT_OPERAND)?,
    })
}
