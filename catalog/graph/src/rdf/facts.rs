//! What jobs and other catalogs have said of a dataset.

use oxigraph::model::{Literal, NamedNode, NamedNodeRef, Term, Triple};
use uuid::Uuid;
use vlake_ontology::{PREFIXES, dcat, dcpac, dct, rdfs};

use super::dataset::{MEDIA_TYPES, part};
use super::{Node, Reader, SYNTAX, about, iri, json, time};
use crate::facts::{Copy, Reported};
use crate::signals::{SIGNALS, set_iri};
use crate::{Facts, Period, Result};

/// The properties of the catalog's own vocabularies that a dataset may have as notes, each with the class of its
/// values where DCAT-AP asks for one.
pub const NOTED: [(NamedNodeRef<'static>, Option<NamedNodeRef<'static>>); 11] = [
    (dct::ACCESS_RIGHTS, Some(dct::RIGHTS_STATEMENT)),
    (dct::ACCRUAL_PERIODICITY, Some(dct::FREQUENCY)),
    (dct::CONFORMS_TO, Some(dct::STANDARD)),
    (dct::LANGUAGE, Some(dct::LINGUISTIC_SYSTEM)),
    (dct::LICENSE, Some(dct::LICENSE_DOCUMENT)),
    (dct::SPATIAL, Some(dct::LOCATION)),
    (dcat::LANDING_PAGE, Some(vlake_ontology::foaf::DOCUMENT)),
    (dct::ISSUED, None),
    (dct::RELATION, None),
    (dcat::VERSION, None),
    (rdfs::SEE_ALSO, None),
];

/// Whether a term is of a vocabulary that the catalog itself uses.
pub fn is_standard(iri: &str) -> bool {
    PREFIXES
        .iter()
        .map(|(_, namespace)| *namespace)
        .chain([SYNTAX, super::XSD])
        .any(|own| iri.starts_with(own))
}

pub fn is_note(predicate: &str) -> bool {
    NOTED.iter().any(|(own, _)| own.as_str() == predicate)
        || !(is_standard(predicate) || super::is_own(predicate))
}

pub fn notes(node: &Node) -> Vec<(NamedNode, Term)> {
    let mut notes = Vec::new();
    for predicate in node.predicates().filter(|predicate| is_note(predicate)).map(NamedNodeRef::new_unchecked)
    {
        notes.extend(node.terms(predicate).iter().map(|value| (predicate.into_owned(), value.clone())));
    }
    notes.sort_by_cached_key(|(predicate, value)| (predicate.clone(), value.to_string()));
    notes
}

pub fn write(triples: &mut Vec<Triple>, id: Uuid, facts: &Facts) {
    let is_recorded = facts.recorded != Period::default();
    let own = about(triples, iri(id))
        .all(dct::TEMPORAL, is_recorded.then(|| part(id, "recorded")))
        .all(dcpac::SIGNALS, facts.signals.map(set_iri))
        .all(dcpac::CHANGED_AT, facts.changed_at.map(time))
        .flag(dcpac::REWRITTEN, facts.rewritten)
        .all(dct::IS_REPLACED_BY, facts.replaced_by.map(iri))
        .all(dcpac::MAKING, facts.making.iter().map(json))
        .all(dcpac::READ_FROM, facts.read_from.map(iri))
        .texts(dcpac::LOCATION, &facts.location)
        .all(dcpac::REPORTED, (facts.reported != Reported::default()).then(|| json(&facts.reported)));
    facts.notes.iter().fold(own, |own, (predicate, value)| own.has(predicate.as_ref(), value.clone()));
    if is_recorded {
        about(triples, part(id, "recorded"))
            .a(dct::PERIOD_OF_TIME)
            .all(dcat::START_DATE, facts.recorded.from.map(time))
            .all(dcat::END_DATE, facts.recorded.until.map(time));
    }
}

fn copy_iri(id: Uuid, number: usize) -> NamedNode {
    part(id, &format!("distribution/{number}"))
}

pub fn write_copies(triples: &mut Vec<Triple>, id: Uuid, copies: &[Copy]) {
    for (copy, number) in copies.iter().zip(1..) {
        let media_type = |own: &String| NamedNode::new_unchecked(format!("{MEDIA_TYPES}{own}"));
        about(triples, iri(id)).has(dcat::DISTRIBUTION, copy_iri(id, number));
        about(triples, copy_iri(id, number))
            .a(dcat::DISTRIBUTION_CLASS)
            .all(dcat::ACCESS_URL, copy.url.clone())
            .all(dcat::MEDIA_TYPE, copy.media_type.as_ref().map(media_type))
            .all(dcat::BYTE_SIZE, copy.bytes.map(Literal::from));
    }
}

pub fn read(reader: &Reader<'_>, id: Uuid, node: &Node) -> Result<Facts> {
    let period = node.links(dct::TEMPORAL).next().map(|period| reader.node(period)).transpose()?;
    let bound = |end| period.as_ref().map_or(Ok(None), |period| period.optional(end));
    let (location, mut copies) = (node.optional::<String>(dcpac::LOCATION)?, Vec::new());
    for copy in (1..).map(|number| copy_iri(id, number)) {
        if location.is_none() || !node.has(dcat::DISTRIBUTION, copy.as_ref()) {
            break;
        }
        let copy = reader.node(&copy)?;
        copies.push(Copy {
            url: copy.links(dcat::ACCESS_URL).next().cloned(),
            media_type: copy.names(dcat::MEDIA_TYPE, MEDIA_TYPES).pop_first(),
            bytes: copy.optional(dcat::BYTE_SIZE)?,
        });
    }
    Ok(Facts {
        recorded: Period { from: bound(dcat::START_DATE)?, until: bound(dcat::END_DATE)? },
        signals: node.names(dcpac::SIGNALS, SIGNALS).first().and_then(|id| id.parse().ok()),
        changed_at: node.optional(dcpac::CHANGED_AT)?,
        rewritten: node.flag(dcpac::REWRITTEN),
        replaced_by: node.optional(dct::IS_REPLACED_BY)?,
        making: (!node.terms(dcpac::MAKING).is_empty()).then(|| node.json(dcpac::MAKING)).transpose()?,
        read_from: node.optional(dcpac::READ_FROM)?,
        location,
        copies,
        notes: notes(node),
        reported: if node.terms(dcpac::REPORTED).is_empty() {
            Reported::default()
        } else {
            node.json(dcpac::REPORTED)?
        },
    })
}
