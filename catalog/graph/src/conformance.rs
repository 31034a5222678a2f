//! Holding each record that a change writes against the shapes.

use std::sync::LazyLock;

use oxigraph::model::{NamedNode, Term, Triple};
use vlake_ontology::{IMPORT_SHAPES, PREFIXES, SHAPES, dcat, dcpac, dct, skos};
use vlake_policy::Tags;
use vlake_shapes::{Report, Shapes, Validator, Violation};

use crate::rdf::{self, service, terms};
use crate::{Change, Error, Result, Snapshot};

/// How many violations a report keeps.
const MOST_VIOLATIONS: usize = 200;

fn compiled(turtle: &str) -> Shapes {
    Shapes::compile(turtle).unwrap_or_else(|cause| panic!("the built-in shapes are not valid: {cause}"))
}

pub fn validator() -> Validator<'static> {
    static OWN: LazyLock<Shapes> = LazyLock::new(|| compiled(SHAPES));
    Validator::new(&OWN)
}

/// Checks another catalog's own triples.
pub fn check_import(triples: &[Triple]) -> Result<()> {
    static IMPORT: LazyLock<Shapes> = LazyLock::new(|| compiled(IMPORT_SHAPES));
    refuse(readable(Validator::new(&IMPORT).validate(triples, Vec::new), triples))
}

pub fn refuse(mut violations: Vec<Violation>) -> Result<()> {
    violations.truncate(MOST_VIOLATIONS);
    if violations.is_empty() { Ok(()) } else { Err(Error::Violations(Report(violations))) }
}

/// With the usual prefixes in the place of their namespaces.
pub fn abbreviated(text: &str) -> String {
    let others = [("rdf", rdf::SYNTAX), ("xsd", rdf::XSD)];
    PREFIXES.iter().chain(&others).fold(text.into(), |text, (prefix, namespace)| {
        let opening = format!("<{namespace}");
        let mut parts = text.split(&opening);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |all, part| format!("{all}{prefix}:{}", part.replacen('>', "", 1)))
    })
}

/// Names each focus node by its record's title.
fn readable(mut violations: Vec<Violation>, triples: &[Triple]) -> Vec<Violation> {
    violations.truncate(MOST_VIOLATIONS);
    for violation in &mut violations {
        violation.message = abbreviated(&violation.message);
        let Term::NamedNode(focus) = &violation.focus else { continue };
        let (record, part) = match focus.as_str().split_once('#') {
            Some((record, part)) if record.starts_with("urn:") => (record, format!(" ({part})")),
            _ => (focus.as_str(), String::new()),
        };
        violation.title = triples.iter().find_map(|triple| match &triple.object {
            Term::Literal(title) if triple.predicate == dct::TITLE && rdf::subject(triple) == record => {
                Some(format!("{:.200}{part}", title.value())).filter(|title| !title.is_empty())
            }
            _ => None,
        });
    }
    violations
}

/// What the constraints on tags need to know: the scheme of each tag, and the schemes of each store.
fn context(snapshot: &Snapshot, triples: &[Triple]) -> Vec<Triple> {
    let mut context = Vec::new();
    for triple in triples {
        match &triple.object {
            Term::NamedNode(tag) if triple.predicate == dcat::THEME => {
                let name = terms::tag_name(tag.as_str());
                let scheme: Option<NamedNode> = match snapshot.tags.concepts.get(&name) {
                    Some(concept) => Some(terms::vocabulary_iri(&concept.vocabulary)),
                    None if *tag != terms::tag_iri(&name) => None,
                    None if Tags::kind(&name).is_some() => Some(dcpac::KINDS.into()),
                    None => snapshot.tags.contains_key(&name).then(|| dcpac::TAGS.into()),
                };
                context.extend(scheme.map(|scheme| Triple::new(tag.clone(), skos::IN_SCHEME, scheme)));
            }
            _ if triple.predicate == dcat::DATASET => {
                let store = rdf::subject(triple).parse().ok().and_then(|id| snapshot.store_by_id(id));
                context.extend(store.into_iter().flat_map(|store| service::store(store)));
            }
            _ => {}
        }
    }
    context
}

impl Change<'_> {
    /// What is wrong with one record, in the catalog as it is so far.
    pub(crate) fn vet(&mut self, triples: &[Triple]) -> Vec<Violation> {
        let after = &self.after;
        readable(self.validator.validate(triples, || context(after, triples)), triples)
    }
}
