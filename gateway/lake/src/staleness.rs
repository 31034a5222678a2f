//! Which derived datasets no longer reflect what they were made from. A dataset is stale if an input of its last
//! successful run has changed or gone since that run began, or is stale itself. Hidden inputs count for nothing.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_graph::{Head, Role, Run, RunState};

use crate::{Result, Session};

const MOST_INPUTS: usize = 100_000;

#[derive(Clone)]
pub struct Stale {
    pub id: Uuid,
    pub name: String,
    /// When its last successful run began.
    pub made_at: DateTime<Utc>,
    /// The name of an input that has changed.
    pub input: String,
    /// `changed`, `removed` or `stale`.
    pub reason: &'static str,
}

/// Remembers its findings, for one request.
pub(crate) struct Staleness<'a> {
    session: &'a Session,
    known: HashMap<Uuid, Option<Stale>>,
    last_runs: HashMap<Uuid, Option<Run>>,
    /// For each run, the inputs that show to the caller.
    inputs: HashMap<Uuid, Arc<[(Arc<Head>, String)]>>,
}

impl<'a> Staleness<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, known: HashMap::new(), last_runs: HashMap::new(), inputs: HashMap::new() }
    }

    /// A run that has only moved a dataset has not made it anew.
    fn last_run(&mut self, id: Uuid) -> Result<Option<Run>> {
        if let Some(known) = self.last_runs.get(&id) {
            return Ok(known.clone());
        }
        let (catalog, mut last) = (&self.session.lake.catalog, None);
        let selves = self.session.former_selves(id)?;
        for (at, own) in selves.iter().enumerate() {
            let moved_at = selves
                .get(at + 1)
                .map(|earlier| catalog.head(&self.session.snapshot, *earlier))
                .transpose()?;
            let moved_at = moved_at.flatten().and_then(|head| head.removed_at);
            let is_move =
                |run: &Run| moved_at.is_some_and(|at| run.started_at <= at && Some(at) <= run.ended_at);
            let runs = catalog
                .runs_of(*own, Role::Output)?
                .into_iter()
                .filter(|run| run.state == RunState::Succeeded && !is_move(run));
            last = runs.chain(last).max_by_key(|run| (run.ended_at, run.id));
        }
        Ok(self.last_runs.entry(id).or_insert(last).clone())
    }

    fn inputs(&mut self, run: &Run) -> Result<Arc<[(Arc<Head>, String)]>> {
        if let Some(known) = self.inputs.get(&run.id) {
            return Ok(known.clone());
        }
        let ids = self.session.lake.catalog.datasets_of(run.id, Role::Input, MOST_INPUTS)?.into_iter();
        let seen =
            ids.filter_map(|id| self.session.traced_head(id).transpose()).collect::<Result<Vec<_>>>()?;
        let named = seen.into_iter().map(|(source, head)| (head.clone(), source.qualify(&head.name)));
        Ok(self.inputs.entry(run.id).or_insert(named.collect()).clone())
    }

    /// How an input has changed since a run read it, if it has.
    fn change(&mut self, input: &Head, run: &Run) -> Result<Option<&'static str>> {
        let writer = self.last_run(input.id)?;
        if writer.as_ref().is_some_and(|writer| writer.id == run.id) {
            return Ok(None);
        }
        let has_moved = self.session.former_selves(input.id)?.len() > 1;
        let written_at = writer
            .map_or(input.facts.written_at().filter(|_| input.activity.is_none() && !has_moved), |own| {
                own.ended_at
            });
        Ok(match input.removed_at {
            Some(_) => Some("removed"),
            None => (written_at.max(input.facts.changed_at) > Some(run.started_at)).then_some("changed"),
        })
    }

    /// Lineage may be long and may have circles, so this keeps a stack of its own.
    pub fn of(&mut self, id: Uuid, name: &str) -> Result<Option<Stale>> {
        let mut pending = vec![(id, name.to_owned(), false)];
        while let Some((id, name, is_ready)) = pending.pop() {
            if !is_ready && self.known.contains_key(&id) {
                continue;
            }
            self.known.entry(id).or_insert(None);
            let Some(run) = self.last_run(id)? else { continue };
            let inputs = self.inputs(&run)?;
            if !is_ready {
                pending.push((id, name, true));
                pending.extend(inputs.iter().map(|(head, name)| (head.id, name.clone(), false)));
                continue;
            }
            for (head, input) in inputs.iter().filter(|(head, _)| head.id != id) {
                let is_stale = self.known.get(&head.id).is_some_and(Option::is_some);
                if let Some(reason) = self.change(head, &run)?.or(is_stale.then_some("stale")) {
                    self.known.insert(
                        id,
                        Some(Stale { id, name, made_at: run.started_at, input: input.clone(), reason }),
                    );
                    break;
                }
            }
        }
        Ok(self.known.get(&id).cloned().flatten())
    }
}

impl Session {
    /// By name. It starts from the datasets that have changed, and so looks at no others.
    pub fn stale(&self) -> Result<Vec<Stale>> {
        let (catalog, mut staleness) = (&self.lake.catalog, Staleness::new(self));
        let (mut pending, mut found) = (VecDeque::from(catalog.unsettled()?), BTreeMap::new());
        let mut seen = std::collections::HashSet::new();
        while let Some(input) = pending.pop_front() {
            let readers = self.former_selves(input)?.into_iter().map(|own| catalog.runs_of(own, Role::Input));
            for run in
                readers.collect::<Result<Vec<_>, _>>()?.concat().into_iter().filter(|run| seen.insert(run.id))
            {
                for output in catalog.datasets_of(run.id, Role::Output, usize::MAX)? {
                    let Some((source, head)) =
                        self.traced_head(output)?.filter(|(_, head)| head.removed_at.is_none())
                    else {
                        continue;
                    };
                    if let Some(stale) = staleness.of(head.id, &source.qualify(&head.name))?
                        && found.insert(stale.name.clone(), stale).is_none()
                    {
                        pending.push_back(head.id);
                    }
                }
            }
        }
        Ok(found.into_values().collect())
    }
}
