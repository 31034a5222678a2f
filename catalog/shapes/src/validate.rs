//! Finding a graph's focus nodes, and checking each.

use std::collections::{HashMap, HashSet};

use oxigraph::model::vocab::rdf;
use oxigraph::model::{Dataset, GraphNameRef, NamedNode, NamedOrBlankNode, Term, Triple, Variable};
use spareval::{QueryEvaluator, QueryResults};

use crate::compile::{NodeShape, Select};
use crate::{Shapes, Violation};

/// A SPARQL constraint by its shape's name and its place there, with the focus node's own links that it follows.
type Surroundings<'s> = (&'s str, usize, Vec<(NamedNode, Term)>);

pub struct Validator<'s> {
    shapes: &'s Shapes,
    /// Most nodes have the same links as many others, and so need no query of their own.
    conforming: HashSet<Surroundings<'s>>,
}

impl<'s> Validator<'s> {
    pub fn new(shapes: &'s Shapes) -> Self {
        Self { shapes, conforming: HashSet::new() }
    }

    /// Call it when the context of later graphs may differ from that of earlier ones.
    pub fn forget(&mut self) {
        self.conforming.clear();
    }

    /// `triples` must have all that is said of each node that a shape targets. `context` gives what SPARQL
    /// constraints need to know of other nodes, and is seldom asked.
    pub fn validate(&mut self, triples: &[Triple], context: impl Fn() -> Vec<Triple>) -> Vec<Violation> {
        let (mut nodes, mut places) = (Vec::<Vec<&Triple>>::new(), HashMap::new());
        for run in triples.chunk_by(|a, b| a.subject == b.subject) {
            let place = *places.entry(&run[0].subject).or_insert(nodes.len());
            nodes.resize_with(nodes.len().max(place + 1), Vec::new);
            nodes[place].extend(run);
        }
        let (mut found, whole) = (Vec::new(), std::cell::OnceCell::new());
        let whole = || {
            whole.get_or_init(|| {
                let context = context();
                let all = triples.iter().chain(&context);
                all.map(|triple| triple.as_ref().in_graph(GraphNameRef::DefaultGraph)).collect::<Dataset>()
            })
        };
        for node in &nodes {
            let classes: Vec<_> = node.iter().filter(|triple| triple.predicate == rdf::TYPE).collect();
            let is_target = |shape: &&NodeShape| {
                classes.iter().any(
                    |triple| matches!(&triple.object, Term::NamedNode(own) if shape.classes.contains(own)),
                ) || shape.subjects_of.iter().any(|link| node.iter().any(|triple| triple.predicate == *link))
            };
            for shape in self.shapes.0.iter().filter(is_target) {
                check_properties(shape, node, &mut found);
                for (place, select) in shape.selects.iter().enumerate() {
                    let key = (shape.name.as_str(), place, links(select, node, triples));
                    if !self.conforming.contains(&key) {
                        let broken = run(shape, select, &node[0].subject, whole());
                        self.conforming.extend(broken.is_empty().then_some(key));
                        found.extend(broken);
                    }
                }
            }
        }
        found
    }
}

fn check_properties(shape: &NodeShape, node: &[&Triple], found: &mut Vec<Violation>) {
    let mut values = Vec::new();
    for (path, constraints) in &shape.properties {
        values.clear();
        values.extend(node.iter().filter(|triple| triple.predicate == *path).map(|triple| &triple.object));
        if values.len() > 1 {
            let mut seen = HashSet::new();
            values.retain(|value| seen.insert(*value));
        }
        for constraint in constraints {
            constraint.check(&values, node, |value| {
                found.push(Violation {
                    focus: node[0].subject.clone().into(),
                    title: None,
                    path: Some(path.clone()),
                    value: value.cloned(),
                    shape: shape.name.clone(),
                    component: constraint.component(),
                    message: format!("{path} {}", constraint.demand()),
                });
            });
        }
    }
}

fn links(select: &Select, node: &[&Triple], all: &[Triple]) -> Vec<(NamedNode, Term)> {
    let outward = node.iter().filter(|triple| select.outward.contains(&triple.predicate));
    let inward = all
        .iter()
        .filter(|triple| triple.object.as_ref() == node[0].subject.as_ref().into())
        .filter(|triple| select.inward.contains(&triple.predicate));
    outward
        .map(|triple| (triple.predicate.clone(), triple.object.clone()))
        .chain(inward.map(|triple| (triple.predicate.clone(), triple.subject.clone().into())))
        .collect()
}

/// A query that fails is a violation too, so that nothing gets in unchecked.
fn run(shape: &NodeShape, select: &Select, focus: &NamedOrBlankNode, graph: &Dataset) -> Vec<Violation> {
    let evaluator = QueryEvaluator::new();
    let query =
        evaluator.prepare(&select.query).substitute_variable(Variable::new_unchecked("this"), focus.clone());
    let values = match query.execute(graph) {
        Ok(QueryResults::Solutions(rows)) => rows.map(|row| row.ok()?.get("value").cloned()).collect(),
        _ => vec![None],
    };
    let violation = |value| Violation {
        focus: focus.clone().into(),
        title: None,
        path: None,
        value,
        shape: shape.name.clone(),
        component: "SPARQL",
        message: select.message.clone(),
    };
    values.into_iter().map(violation).collect()
}
