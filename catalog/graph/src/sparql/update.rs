//! What an update comes to: the triples that it would remove and add, record by record. Nothing is stored here.

use std::collections::BTreeMap;
use std::time::Instant;

use oxigraph::model::{GraphName, NamedNodeRef, Term, Triple};
use spareval::DeleteInsertQuad;
use spargebra::GraphUpdateOperation as Operation;
use uuid::Uuid;
use vlake_ontology::dcat;

use super::algebra::Pass;
use super::budget::{Budget, Metered, bounded, failure};
use super::{Limits, no_graphs, parser, unreadable};
use crate::conformance::abbreviated;
use crate::rdf;
use crate::{Error, Result, Snapshot, Window};

const MOST_TRIPLES: usize = 500_000;
const MOST_OPERATIONS: usize = 1_000;

pub struct Update(spargebra::Update);

/// In the order in which they can be saved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Record {
    Tag(String),
    Dataset(Uuid),
    Policy(String),
}

pub struct Edit {
    pub(super) record: Record,
    pub(super) removed: Vec<Triple>,
    pub(super) added: Vec<Triple>,
}

/// The same for a record that is hidden, absent or of another kind.
pub fn unchangeable(triple: &Triple) -> Error {
    Error::Invalid(format!(
        "an update cannot change {:.300}: it changes tags, policies, and what is said of the datasets that you may see",
        abbreviated(&triple.to_string())
    ))
}

fn record_of(triple: &Triple) -> Result<Record> {
    let subject = match &triple.object {
        Term::NamedNode(own)
            if [dcat::DATASET, dcat::SERVES_DATASET].contains(&triple.predicate.as_ref()) =>
        {
            own.as_str()
        }
        _ => rdf::subject(triple),
    };
    let named = |prefix, record: fn(String) -> Record| rdf::name_in(subject, prefix).map(record);
    let record = rdf::record_id(subject).map(Record::Dataset).or_else(|| named(rdf::TAG, Record::Tag));
    record.or_else(|| named(rdf::POLICY, Record::Policy)).ok_or_else(|| unchangeable(triple))
}

impl Update {
    pub fn parse(text: &str, snapshot: &Snapshot) -> Result<Self> {
        let update = parser(text, snapshot)?.parse_update(text).map_err(unreadable)?;
        if update.operations.len() > MOST_OPERATIONS {
            return Err(Error::TooLarge(format!(
                "the update has more than the limit of {MOST_OPERATIONS} operations"
            )));
        }
        Ok(Self(update))
    }

    /// Each operation sees what those before it have done.
    pub fn edits(self, mut window: Window<'_>, limits: Limits) -> Result<Vec<Edit>> {
        let started = Instant::now();
        for operation in self.0.operations {
            let steps = bounded(|| steps(operation, self.0.base_iri.as_deref(), &window, limits, started))?;
            for (triple, is_wanted) in steps {
                if triple.subject.is_blank_node() || triple.object.is_blank_node() {
                    return Err(Error::Invalid(
                        "an update cannot add blank nodes; a policy with them can be imported as ODRL".into(),
                    ));
                }
                let subject = Some(NamedNodeRef::new_unchecked(rdf::subject(&triple)));
                let found =
                    window.triples(subject, Some(triple.predicate.as_ref()), Some(triple.object.as_ref()));
                let found = found.filter_map(Result::transpose).next().transpose()?;
                let overlay = &mut window.overlay;
                match found {
                    None if is_wanted && !overlay.removed.remove(&triple) => {
                        overlay.added.insert(&triple);
                    }
                    Some(found) if !is_wanted && !overlay.added.remove(&found) => {
                        overlay.removed.insert(&found);
                    }
                    _ => {}
                }
            }
            if window.overlay.added.len() + window.overlay.removed.len() > MOST_TRIPLES {
                return Err(too_many());
            }
        }
        let mut edits = BTreeMap::new();
        for (graph, is_added) in [(&window.overlay.removed, false), (&window.overlay.added, true)] {
            for triple in graph.iter().map(|triple| triple.into_owned()) {
                let record = record_of(&triple)?;
                let edit = edits.entry(record.clone()).or_insert(Edit {
                    record,
                    removed: Vec::new(),
                    added: Vec::new(),
                });
                (if is_added { &mut edit.added } else { &mut edit.removed }).push(triple);
            }
        }
        Ok(edits.into_values().collect())
    }
}

fn too_many() -> Error {
    Error::TooLarge(format!("the update changes more than the limit of {MOST_TRIPLES} triples"))
}

/// Each triple of an operation with whether it is to be there, the deletions first.
fn steps<'a>(
    operation: Operation,
    base: Option<&str>,
    window: &'a Window<'a>,
    limits: Limits,
    started: Instant,
) -> Result<Vec<(Triple, bool)>> {
    let of_data = |graph: spargebra::term::GraphName, triple, is_wanted| match graph {
        spargebra::term::GraphName::DefaultGraph => Ok((triple, is_wanted)),
        _ => Err(no_graphs()),
    };
    match operation {
        Operation::InsertData { data } => data
            .into_iter()
            .map(|own| of_data(own.graph_name, Triple::new(own.subject, own.predicate, own.object), true))
            .collect(),
        Operation::DeleteData { data } => data
            .into_iter()
            .map(|own| {
                of_data(
                    own.graph_name,
                    Triple::new(own.subject, own.predicate, Term::from(own.object)),
                    false,
                )
            })
            .collect(),
        Operation::DeleteInsert { delete, insert, using: None, mut pattern } => {
            let mut pass = Pass::default();
            pass.reader = Some(&window.reader);
            pass.pattern(&mut pattern, true)?;
            let budget = Budget::new(limits, started, pass.variables.len());
            let (evaluator, mut steps, mut bytes) = (budget.evaluator(), Vec::new(), 0);
            let prepared = evaluator.prepare_delete_insert(
                delete,
                insert,
                base.and_then(|own| own.parse().ok()),
                None,
                &pattern,
            );
            for step in prepared.execute(Metered { window, budget }).map_err(failure)? {
                let (quad, is_wanted) = match step.map_err(failure)? {
                    DeleteInsertQuad::Delete(quad) => (quad, false),
                    DeleteInsertQuad::Insert(quad) => (quad, true),
                };
                (quad.graph_name == GraphName::DefaultGraph).then_some(()).ok_or_else(no_graphs)?;
                bytes += quad.to_string().len();
                (steps.len() < MOST_TRIPLES && bytes < limits.memory).then_some(()).ok_or_else(too_many)?;
                steps.push((quad.into(), is_wanted));
            }
            steps.sort_by_key(|(_, is_wanted)| *is_wanted);
            Ok(steps)
        }
        Operation::DeleteInsert { .. } => Err(no_graphs()),
        Operation::Load { .. } => {
            Err(Error::Invalid("LOAD is refused: the gateway fetches nothing; import the file".into()))
        }
        _ => Err(Error::Invalid(
            "CLEAR, CREATE and DROP are refused: the catalog is one graph that always stays".into(),
        )),
    }
}
