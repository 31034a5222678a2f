//! The limits of a query. The engine has none of its own, and checks for a cancel only when it reads the graph, so
//! each term that it holds is counted as it is copied and dropped. Past a limit, the engine's stack is unwound.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use oxigraph::model::{NamedNodeRef, Term};
use spareval::{InternalQuad, QueryEvaluationError, QueryEvaluator, QueryableDataset};

use crate::{Error, Result, Window};

/// A function that gives its first argument, and counts it and as many bytes more as its second says.
pub const METER: NamedNodeRef<'static> = NamedNodeRef::new_unchecked("urn:vlake:function:meter");
/// One that gives its first argument if it is no longer than its second says.
pub const CAP: NamedNodeRef<'static> = NamedNodeRef::new_unchecked("urn:vlake:function:cap");
const STEPS_BETWEEN_CLOCKS: u32 = 64;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Bytes for the rows that a query holds, and again for all the text that it builds.
    pub memory: usize,
    pub answer_bytes: usize,
}

pub struct Budget {
    limits: Limits,
    deadline: Instant,
    /// What a term costs beside its text: its share of a row.
    row_bytes: usize,
    held: Cell<usize>,
    steps: Cell<u32>,
}

pub fn stop(error: Error) -> ! {
    resume_unwind(Box::new(error))
}

/// Runs work that may [`stop`].
pub fn bounded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        Err(cause
            .downcast()
            .map_or_else(|_| Error::Storage("the SPARQL engine failed".into()), |error| *error))
    })
}

pub fn failure(cause: QueryEvaluationError) -> Error {
    match cause {
        QueryEvaluationError::Dataset(cause) => Error::Storage(cause.to_string()),
        other => Error::Invalid(format!("the SPARQL failed: {other}")),
    }
}

fn length(term: &Term) -> usize {
    match term {
        Term::NamedNode(own) => own.as_str().len(),
        Term::BlankNode(own) => own.as_str().len(),
        Term::Literal(own) => own.value().len() + own.datatype().as_str().len(),
    }
}

fn out_of_memory(limits: Limits) -> Error {
    Error::TooLarge(format!(
        "the query needs more than the limit of {} MB; match fewer triples before sorting, grouping or joining them",
        limits.memory >> 20
    ))
}

impl Budget {
    pub fn new(limits: Limits, started: Instant, variables: usize) -> Rc<Self> {
        let (held, steps) = Default::default();
        Rc::new(Self { limits, deadline: started + limits.time, row_bytes: 32 + 8 * variables, held, steps })
    }

    pub fn evaluator(&self) -> QueryEvaluator {
        let (built, limits) = (AtomicUsize::new(0), self.limits);
        let number = |term: &Term| {
            if let Term::Literal(own) = term { own.value().parse::<usize>().ok() } else { None }
        };
        let meter = move |arguments: &[Term]| {
            let [text, more] = arguments else { return None };
            let bytes = length(text).saturating_add(number(more)?).min(limits.memory + 1);
            if built.fetch_add(bytes, Ordering::Relaxed) + bytes > limits.memory {
                stop(out_of_memory(limits));
            }
            Some(text.clone())
        };
        let cap = move |arguments: &[Term]| {
            let [text, most] = arguments else { return None };
            let most = number(most)?;
            if length(text) > most {
                stop(Error::TooLarge(format!(
                    "an argument of REPLACE is longer than the limit of {most} bytes"
                )));
            }
            Some(text.clone())
        };
        QueryEvaluator::new().with_custom_function(METER.into(), meter).with_custom_function(CAP.into(), cap)
    }

    pub fn step(&self) {
        self.steps.set(self.steps.get().wrapping_add(1));
        if self.steps.get().is_multiple_of(STEPS_BETWEEN_CLOCKS) && Instant::now() > self.deadline {
            let time = self.limits.time;
            stop(Error::TimedOut(format!(
                "the query ran longer than the gateway's --sparql-timeout of {time:?}"
            )));
        }
    }

    pub fn hold(self: &Rc<Self>, term: Rc<Term>) -> Held {
        self.held.set(self.held.get() + self.row_bytes + length(&term));
        let held = Held { term, budget: self.clone() };
        self.step();
        if self.held.get() > self.limits.memory {
            stop(out_of_memory(self.limits));
        }
        held
    }
}

pub struct Held {
    pub term: Rc<Term>,
    budget: Rc<Budget>,
}

impl Clone for Held {
    fn clone(&self) -> Self {
        self.budget.hold(self.term.clone())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let Budget { held, row_bytes, .. } = &*self.budget;
        held.set(held.get() - row_bytes - length(&self.term));
    }
}

impl PartialEq for Held {
    fn eq(&self, other: &Self) -> bool {
        self.budget.step();
        self.term == other.term
    }
}

impl Eq for Held {}

impl Hash for Held {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.term.hash(state);
    }
}

/// A window as the engine reads it.
pub struct Metered<'w, 'a> {
    pub window: &'w Window<'a>,
    pub budget: Rc<Budget>,
}

impl<'w, 'a: 'w> QueryableDataset<'w> for Metered<'w, 'a> {
    type InternalTerm = Held;
    type Error = Error;

    fn internal_quads_for_pattern(
        &self,
        subject: Option<&Held>,
        predicate: Option<&Held>,
        object: Option<&Held>,
        graph: Option<Option<&Held>>,
    ) -> impl Iterator<Item = Result<InternalQuad<Held>>> + use<'w, 'a> {
        fn iri(held: Option<&Held>) -> Option<Option<NamedNodeRef<'_>>> {
            held.map_or(Some(None), |held| {
                if let Term::NamedNode(own) = &*held.term { Some(Some(own.as_ref())) } else { None }
            })
        }
        let (budget, window) = (self.budget.clone(), self.window);
        budget.step();
        let wanted = iri(subject).zip(iri(predicate)).filter(|_| matches!(graph, Some(None)));
        let object = object.map(|held| Term::as_ref(&held.term));
        let triples = wanted.map(|(subject, predicate)| window.triples(subject, predicate, object));
        triples.into_iter().flatten().filter_map(move |triple| {
            budget.step();
            Some(triple.transpose()?.map(|triple| InternalQuad {
                subject: budget.hold(Rc::new(triple.subject.into())),
                predicate: budget.hold(Rc::new(triple.predicate.into())),
                object: budget.hold(Rc::new(triple.object)),
                graph_name: None,
            }))
        })
    }

    fn internalize_term(&self, term: Term) -> Result<Held> {
        Ok(self.budget.hold(term.into()))
    }

    fn externalize_term(&self, held: Held) -> Result<Term> {
        self.budget.step();
        Ok(Term::clone(&held.term))
    }
}
