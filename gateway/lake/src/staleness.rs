//! Which derived datasets no longer reflect what they were made from. A dataset is stale if an input of its last
//! successful run has changed or gone since that run began, or is stale itself. Hidden inputs count for nothing.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_graph::{Head, Role, Run, RunState};
use vlake_metamodel::{EntityKind, Overlap};

use crate::{Result, Session};

const MOST_INPUTS: usize = 100_000;

/// Each with its name.
type Inputs = Arc<[(Arc<Head>, String)]>;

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
    writers: HashMap<Uuid, Arc<[Run]>>,
    /// For each run, the inputs that show to the caller.
    inputs: HashMap<Uuid, Inputs>,
}

impl<'a> Staleness<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, known: HashMap::new(), writers: HashMap::new(), inputs: HashMap::new() }
    }

    /// The runs that have written a dataset. One that has only moved it has not made it anew.
    fn writers(&mut self, id: Uuid) -> Result<Arc<[Run]>> {
        if let Some(known) = self.writers.get(&id) {
            return Ok(known.clone());
        }
        let (catalog, mut all) = (&self.session.lake.catalog, Vec::new());
        for own in self.session.former_selves(id)? {
            let moved_at = catalog.head(&self.session.snapshot, own)?.and_then(|head| head.facts.moved_at());
            let is_move =
                |run: &Run| moved_at.is_some_and(|at| run.started_at <= at && Some(at) <= run.ended_at);
            all.extend(catalog.runs_of(own, Role::Output)?.into_iter().filter(|run| !is_move(run)));
        }
        Ok(self.writers.entry(id).or_insert(all.into()).clone())
    }

    fn last_run(&mut self, id: Uuid) -> Result<Option<Run>> {
        let writers = self.writers(id)?;
        let succeeded = writers.iter().filter(|run| run.state == RunState::Succeeded);
        Ok(succeeded.max_by_key(|run| (run.ended_at, run.id)).cloned())
    }

    /// With the tables that its sources' views read.
    fn inputs(&mut self, run: &Run) -> Result<Inputs> {
        if let Some(known) = self.inputs.get(&run.id) {
            return Ok(known.clone());
        }
        let (session, mut named) = (self.session, Vec::new());
        for id in session.lake.catalog.datasets_of(run.id, Role::Input, MOST_INPUTS)? {
            let Some((source, head)) = session.traced_head(id)? else { continue };
            named.push((head.clone(), source.qualify(&head.name)));
            let (EntityKind::View, Overlap::With(bases)) = (head.kind, &head.overlap) else { continue };
            for name in bases {
                let base = session.lake.catalog.exactly(&session.snapshot, source.id, name)?;
                let base = base.map_or(Ok(None), |base| session.traced_head(base.id))?;
                named.extend(base.map(|(source, base)| (base.clone(), source.qualify(&base.name))));
            }
        }
        Ok(self.inputs.entry(run.id).or_insert(named.into()).clone())
    }

    /// How an input has changed since a run read it, if it has. A run that failed may have changed it too.
    fn change(&mut self, input: &Head, run: &Run) -> Result<Option<&'static str>> {
        if self.last_run(input.id)?.is_some_and(|writer| writer.id == run.id) {
            return Ok(None);
        }
        let ended_at = self.writers(input.id)?.iter().filter_map(|own| own.ended_at).max();
        let said_at = input.facts.written_at().filter(|at| Some(*at) != input.facts.moved_at());
        Ok(match input.removed_at {
            Some(_) => Some("removed"),
            None => (ended_at.max(said_at).max(input.facts.changed_at) > Some(run.started_at))
                .then_some("changed"),
        })
    }

    /// Whether making a dataset again would read something new. An input that is only stale would not.
    pub fn has_changed_input(&mut self, id: Uuid) -> Result<bool> {
        let Some(run) = self.last_run(id)? else { return Ok(false) };
        for (head, _) in self.inputs(&run)?.iter() {
            if self.change(head, &run)? == Some("changed") {
                return Ok(true);
            }
        }
        Ok(false)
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
            let mut read = self.former_selves(input)?;
            if let Some(table) = catalog.head(&self.snapshot, input)?.filter(|head| head.kind.has_rows()) {
                read.extend(catalog.overlapping(&self.snapshot, &table)?.iter().map(|view| view.id));
            }
            let readers = read.into_iter().map(|own| catalog.runs_of(own, Role::Input));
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
