//! A graph dataset's statements in memory, for one query. Terms are numbered, and the statements sorted three ways.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use oxigraph::model::{BlankNode, Literal, NamedNode, Term};
use spareval::{InternalQuad, QueryableDataset};

use super::budget::{Budget, Held};
use crate::{Error, Result};

/// What a term costs beside its text, which is kept twice, and what a statement does.
const TERM_BYTES: usize = 200;
const STATEMENT_BYTES: usize = 64;
const DEFAULT_GRAPH: u32 = u32::MAX;

/// A subject, a predicate, an object and a graph.
type Numbers = [u32; 4];

pub struct Statements {
    numbers: HashMap<Term, u32>,
    terms: Vec<Term>,
    /// By subject, by predicate and by object. Until they are sorted, all are in the first.
    orders: [Vec<Numbers>; 3],
    bytes: usize,
    most_bytes: usize,
}

/// A mask may have made it no IRI. It is then a blank node, which still joins.
fn resource(text: &str) -> Term {
    let own = match text.strip_prefix("_:") {
        Some(label) => BlankNode::new(label).map(Term::from).ok(),
        None => NamedNode::new(text).map(Term::from).ok(),
    };
    own.unwrap_or_else(|| {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        BlankNode::new_unchecked(format!("masked{:x}", hasher.finish())).into()
    })
}

impl Statements {
    pub fn new(most_bytes: usize) -> Self {
        Self { numbers: HashMap::new(), terms: Vec::new(), orders: Default::default(), bytes: 0, most_bytes }
    }

    /// Takes a row of [`vlake_metamodel::GRAPH_COLUMNS`]. One that a mask has left without a part is passed over.
    pub fn add(&mut self, row: [Option<&str>; 6]) -> Result<()> {
        let [Some(subject), Some(predicate), Some(object), datatype, language, graph] = row else {
            return Ok(());
        };
        let Ok(predicate) = NamedNode::new(predicate) else { return Ok(()) };
        let value = match (datatype.map(NamedNode::new), language) {
            (_, Some(tag)) => {
                Literal::new_language_tagged_literal(object, tag).unwrap_or_else(|_| object.into()).into()
            }
            (Some(Ok(own)), None) => Literal::new_typed_literal(object, own).into(),
            (Some(Err(_)), None) => Literal::from(object).into(),
            (None, None) => resource(object),
        };
        let parts = [(resource(subject), subject.len()), (predicate.into(), 50), (value, object.len())];
        let [subject, predicate, object] = parts.map(|(term, length)| self.number(term, length));
        let graph = graph.map_or(DEFAULT_GRAPH, |own| self.number(resource(own), own.len()));
        self.orders[0].push([subject, predicate, object, graph]);
        self.bytes += STATEMENT_BYTES;
        let why = || {
            let most = self.most_bytes >> 20;
            format!(
                "the graph takes more than the limit of {most} MB; query it in SQL, or put it behind an endpoint"
            )
        };
        (self.bytes <= self.most_bytes).then_some(()).ok_or_else(|| Error::TooLarge(why()))
    }

    fn number(&mut self, term: Term, length: usize) -> u32 {
        *self.numbers.entry(term).or_insert_with_key(|term| {
            self.bytes += TERM_BYTES + 2 * length;
            self.terms.push(term.clone());
            self.terms.len() as u32 - 1
        })
    }

    pub(super) fn sort(&mut self) {
        self.orders[0].sort_unstable();
        self.orders[0].dedup();
        for part in [1, 2] {
            self.orders[part] = self.orders[0].clone();
            self.orders[part].sort_unstable_by_key(|own| own[part]);
        }
    }

    /// The fewest that include all with these parts.
    fn candidates(&self, wanted: [Option<u32>; 4]) -> &[Numbers] {
        let with = |part: usize| {
            let (all, number) = (&self.orders[part], wanted[part]?);
            Some(
                &all[all.partition_point(|own| own[part] < number)
                    ..all.partition_point(|own| own[part] <= number)],
            )
        };
        (0..3).filter_map(with).min_by_key(|own| own.len()).unwrap_or(&self.orders[0])
    }
}

/// Sorted statements as the engine reads them.
pub(super) struct Loaded<'s>(pub &'s Statements, pub Rc<Budget>);

impl<'s> QueryableDataset<'s> for Loaded<'s> {
    type InternalTerm = Held;
    type Error = Error;

    fn internal_quads_for_pattern(
        &self,
        subject: Option<&Held>,
        predicate: Option<&Held>,
        object: Option<&Held>,
        graph: Option<Option<&Held>>,
    ) -> impl Iterator<Item = Result<InternalQuad<Held>>> + use<'s> {
        let (all, budget) = (self.0, self.1.clone());
        // No statement has a term that has no number.
        let number = |held: &Held| all.numbers.get(&*held.term).copied().unwrap_or(DEFAULT_GRAPH - 1);
        let graph = graph.map(|own| own.map_or(DEFAULT_GRAPH, number));
        let wanted = [subject.map(number), predicate.map(number), object.map(number), graph];
        budget.step();
        all.candidates(wanted).iter().filter_map(move |own| {
            budget.step();
            let fits = own.iter().zip(wanted).all(|(own, wanted)| wanted.is_none_or(|wanted| wanted == *own));
            let term = |part: usize| budget.hold(Rc::new(all.terms[own[part] as usize].clone()));
            let is_named = own[3] != DEFAULT_GRAPH;
            (fits && (graph.is_some() || is_named)).then(|| {
                Ok(InternalQuad {
                    subject: term(0),
                    predicate: term(1),
                    object: term(2),
                    graph_name: is_named.then(|| term(3)),
                })
            })
        })
    }

    fn internalize_term(&self, term: Term) -> Result<Held> {
        Ok(self.1.hold(term.into()))
    }

    fn externalize_term(&self, held: Held) -> Result<Term> {
        self.1.step();
        Ok(Term::clone(&held.term))
    }
}
