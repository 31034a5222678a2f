//! One round of looking for relationships: which guesses are tried, in what order, and when it stops.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_graph::{Relationship, Standing};
use vlake_joins::{Guess, Tiers};

use super::proof::{Prover, Subject, Verdict};
use crate::{Code, Session};

const MOST_QUERIES: usize = 1000;
/// Unasked, a guess is not tried again sooner than this, however often its tables change.
const REST: Duration = Duration::from_secs(24 * 3600);
/// One that had too few values gets another try at the next harvest, and then one in each such time.
const SHORT_REST: Duration = Duration::from_secs(3600);

pub enum Scope {
    /// By an administrator, for every source or for one.
    Asked(Option<Uuid>),
    /// The sources that have just been harvested, each with the time of its harvest before.
    Harvested(HashMap<Uuid, Option<DateTime<Utc>>>),
}

pub struct Attempt {
    at: Instant,
    rest: Duration,
    /// It had too few values.
    is_open: bool,
}

/// The last of each guess, by the id that its relationship would have.
pub type Attempts = HashMap<Uuid, Attempt>;

#[derive(Default)]
pub struct Round {
    pub tried: usize,
    /// The relationships that hold, of those that were tried.
    pub found: HashSet<Uuid>,
    /// What could not be tried, and why.
    pub warnings: Vec<String>,
    /// It stopped, since what may be sampled has changed.
    pub(super) is_outdated: bool,
}

pub struct Search<'a> {
    session: &'a Session,
    stored: Vec<(Uuid, &'a Relationship)>,
    subjects: &'a [Subject],
    scope: Scope,
    attempts: &'a mut Attempts,
    prover: Prover<'a>,
    /// Of each relationship, as the round has left it so far.
    standings: HashMap<Uuid, Standing>,
    /// The pairs of sources of which one is down or slow.
    down: HashSet<[Uuid; 2]>,
    round: Round,
    verdicts: Vec<Relationship>,
}

impl<'a> Search<'a> {
    pub fn new(
        session: &'a Session,
        subjects: &'a [Subject],
        scope: Scope,
        attempts: &'a mut Attempts,
    ) -> Self {
        let stored = Vec::from_iter(session.snapshot.relationships.iter().map(|(id, own)| (*id, &**own)));
        Self {
            standings: stored.iter().map(|(id, own)| (*id, own.standing)).collect(),
            prover: Prover::new(session, subjects, matches!(scope, Scope::Asked(_))),
            down: HashSet::new(),
            round: Round::default(),
            verdicts: Vec::new(),
            session,
            stored,
            subjects,
            scope,
            attempts,
        }
    }

    /// Gives also each relationship that is to change: with its evidence, or with none if it does not hold.
    pub async fn run(mut self, mut columns: Vec<Tiers>) -> (Round, Vec<Relationship>) {
        let guessed: HashSet<_> =
            columns.iter().flatten().flatten().map(|own| self.proposal(own).id()).collect();
        self.attempts.retain(|id, _| guessed.contains(id));
        // So that a round which stops short is gone on with by the next.
        columns.sort_by_cached_key(|tiers| {
            self.attempts.get(&self.proposal(&tiers[0][0]).id()).map(|own| own.at)
        });
        let confirmed = self.stored.iter().filter(|(_, own)| own.standing == Standing::Confirmed);
        let settled: HashSet<_> = confirmed.map(|(_, own)| own.referring()).collect();

        let (mut likely, mut goes_on) = (HashSet::new(), true);
        for tiers in &columns {
            let is_settled = settled.contains(&self.proposal(&tiers[0][0]).referring());
            for tier in tiers {
                let mut holds = false;
                for guess in tier {
                    let id = self.proposal(guess).id();
                    if !is_settled || self.standings.get(&id) == Some(&Standing::Confirmed) {
                        likely.insert(id);
                        goes_on = goes_on && self.attempt(guess).await.is_continue();
                        holds |= self.standings.get(&id).is_some_and(|own| *own != Standing::Rejected);
                    }
                }
                if holds {
                    break;
                }
            }
        }
        // A better guess, a foreign key, a steward's word or a change of type has outdated these.
        let present: HashSet<_> = self.subjects.iter().map(|own| own.dataset.head.id).collect();
        let outdated = self.stored.iter().filter(|(id, own)| {
            own.standing == Standing::Proposed
                && !likely.contains(id)
                && present.contains(&own.from)
                && present.contains(&own.to)
        });
        self.verdicts
            .extend(outdated.map(|(_, own)| Relationship { evidence: None, ..Relationship::clone(own) }));
        (self.round, self.verdicts)
    }

    fn ends(&self, guess: &Guess) -> [&'a Subject; 2] {
        [&guess.from, &guess.to].map(|side| &self.subjects[side.table])
    }

    fn proposal(&self, guess: &Guess) -> Relationship {
        let [from, to] = self.ends(guess).map(|own| own.dataset.head.id);
        let pairs = guess.from.columns.iter().cloned().zip(guess.to.columns.iter().cloned()).collect();
        Relationship { from, to, pairs, standing: Standing::Proposed, evidence: None, decided_by: None }
    }

    fn is_due(&self, ends: [&Subject; 2], last: Option<&Attempt>) -> bool {
        match &self.scope {
            Scope::Asked(source) => source.is_none_or(|id| ends.iter().any(|own| own.source.id == id)),
            Scope::Harvested(sources) => {
                let is_open = last.is_some_and(|own| own.is_open);
                let has_news = |end: &&Subject| {
                    sources
                        .get(&end.source.id)
                        .is_some_and(|before| is_open || Some(end.dataset.head.modified_at) > *before)
                };
                ends.iter().any(has_news) && last.is_none_or(|own| own.at.elapsed() >= own.rest)
            }
        }
    }

    /// Whether something has changed since the round began that might forbid sampling these.
    fn is_outdated(&self, ends: [&Subject; 2]) -> bool {
        let catalog = &self.session.lake.catalog;
        let (then, now) = (&self.session.snapshot, catalog.snapshot());
        let is_same = |end: &&Subject| {
            let head = catalog.head(&now, end.dataset.head.id).ok().flatten();
            now.source_by_id(end.source.id).is_some_and(|own| own.options == end.source.options)
                && head.is_some_and(|own| own.curation.labels == end.dataset.head.curation.labels)
        };
        !(std::sync::Arc::ptr_eq(&then.policies, &now.policies)
            && std::sync::Arc::ptr_eq(&then.tags, &now.tags)
            && ends.iter().all(is_same))
    }

    async fn attempt(&mut self, guess: &Guess) -> ControlFlow<()> {
        let (proposed, ends) = (self.proposal(guess), self.ends(guess));
        let (id, sources) = (proposed.id(), ends.map(|own| own.source.id));
        // Two keys that match one to one are one relationship, whichever way it was found first.
        if self.standings.get(&id) == Some(&Standing::Rejected)
            || self.standings.contains_key(&proposed.reversed().id())
            || self.down.contains(&sources)
            || !self.is_due(ends, self.attempts.get(&id))
        {
            return ControlFlow::Continue(());
        }
        if self.is_outdated(ends) {
            self.round.is_outdated = true;
            self.round
                .warnings
                .push("it stopped, as a policy, a tag or a source's settings changed meanwhile".into());
            return ControlFlow::Break(());
        }
        if self.prover.queries >= MOST_QUERIES {
            let stopped = format!(
                "it stopped after {MOST_QUERIES} queries; `vlake relationship find` goes on with the rest"
            );
            self.round.warnings.push(stopped);
            return ControlFlow::Break(());
        }
        let verdict = self.prover.prove(guess).await;
        let is_open = matches!(verdict, Ok(Verdict::Open));
        let rest = match (is_open, self.attempts.get(&id).is_some_and(|own| own.is_open)) {
            (true, false) => Duration::ZERO,
            (true, true) => SHORT_REST,
            (false, _) => REST,
        };
        self.attempts.insert(id, Attempt { at: Instant::now(), rest, is_open });
        let evidence = match verdict {
            Ok(Verdict::Holds(evidence)) => Some(evidence),
            Ok(Verdict::Fails | Verdict::Open) => None,
            Err(error) if error.code == Code::Cancelled => return ControlFlow::Break(()),
            Err(error) => {
                let [from, to] = [(ends[0], &guess.from), (ends[1], &guess.to)].map(|(end, side)| {
                    format!("{} ({})", end.source.qualify(&end.dataset.head.name), side.columns.join(", "))
                });
                let is_down = matches!(error.code, Code::SourceUnreachable | Code::TimedOut);
                self.down.extend(is_down.then_some(sources));
                let others = if is_down { ", nor any more between those sources" } else { "" };
                self.round.warnings.push(format!("{from} to {to} was not tried{others}: {}", error.detail));
                return ControlFlow::Continue(());
            }
        };
        if evidence.is_some() {
            self.standings.entry(id).or_insert(Standing::Proposed);
            self.round.found.insert(id);
        } else if self.standings.get(&id) == Some(&Standing::Proposed) {
            self.standings.remove(&id);
        }
        self.round.tried += 1;
        self.verdicts.push(Relationship { evidence, ..proposed });
        ControlFlow::Continue(())
    }
}
