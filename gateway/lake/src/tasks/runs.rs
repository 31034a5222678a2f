//! The runs of writes, migrations and jobs: their progress, their cancel, and their log.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::FutureExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use uuid::Uuid;
use vlake_connector::JobParams;
use vlake_graph::{Run, RunState, Task, now};
use vlake_receipts::{Failure, Log, Record};

use crate::{Code, Error, Lake, Result, Session};

const MOST_OF_A_USER: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskRun {
    pub id: Uuid,
    pub user: String,
    pub user_id: Uuid,
    pub kind: Kind,
    pub task: Option<String>,
    pub trigger: Trigger,
    /// The table that it writes, or the scheduler.
    pub into: String,
    pub state: State,
    /// What it is doing, or the state that its scheduler last gave.
    pub phase: Option<String>,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub rows: u64,
    pub checksum: Option<String>,
    /// Its query's receipt, and its activity in the catalog.
    pub query: Option<Uuid>,
    pub activity: Option<Uuid>,
    pub job: Option<Job>,
    pub error: Option<Failure>,
    pub warnings: Vec<String>,
}

/// One that a scheduler has taken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub source: Uuid,
    pub key: String,
    pub params: JobParams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Write,
    Migration,
    Job,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Request,
    Schedule,
    Change,
}

pub use vlake_receipts::State;

pub(crate) struct Origin {
    pub task: Option<String>,
    pub trigger: Trigger,
}

#[derive(Default)]
pub struct RunFilter {
    pub task: Option<String>,
    pub state: Option<State>,
}

impl Origin {
    pub fn request() -> Self {
        Self { task: None, trigger: Trigger::Request }
    }
}

impl TaskRun {
    /// As the catalog records it, if it succeeds.
    pub(crate) fn as_activity(&self, agent: &str) -> Run {
        let job = match (&self.task, self.kind) {
            (Some(task), _) => format!("task:{task}"),
            (None, Kind::Migration) => "migration".into(),
            (None, _) => "write".into(),
        };
        let key = self.id.to_string();
        Run {
            id: Run::id_of(&job, &key),
            job,
            key,
            agent: Some(agent.into()),
            reporter: self.user.clone(),
            modifies: false,
            started_at: self.started_at,
            ended_at: None,
            state: RunState::Succeeded,
            error: None,
        }
    }
}

impl Record for TaskRun {
    fn id(&self) -> Uuid {
        self.id
    }

    /// A job goes on at its scheduler, and is followed again.
    fn orphan(&mut self) {
        if self.state == State::Running && self.job.is_none() {
            (self.state, self.phase) = (State::Interrupted, None);
        }
    }
}

/// A run that is under way.
pub(crate) struct Live {
    record: Mutex<TaskRun>,
    is_cancelled: watch::Sender<bool>,
}

impl Live {
    pub fn record(&self) -> TaskRun {
        self.record.lock().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut TaskRun)) {
        change(&mut self.record.lock());
    }

    pub fn enter(&self, phase: &str) {
        self.update(|run| run.phase = Some(phase.into()));
    }

    /// Only work that may be dropped at any point goes through this.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut is_cancelled = self.is_cancelled.subscribe();
        tokio::select! {
            biased;
            _ = is_cancelled.wait_for(|is| *is).map(drop) => Err(Error::new(Code::Cancelled, "the run was cancelled")),
            outcome = work => outcome,
        }
    }

    /// For a cancel that could not be carried out.
    pub(super) fn go_on(&self) {
        self.is_cancelled.send_replace(false);
    }
}

pub(crate) struct Runs {
    pub log: Log<TaskRun>,
    live: Mutex<HashMap<Uuid, Arc<Live>>>,
    /// By task: its last run that has ended, and when its schedule last started one.
    last: Mutex<HashMap<String, TaskRun>>,
    scheduled: Mutex<HashMap<String, DateTime<Utc>>>,
    turns: Mutex<HashMap<Uuid, Arc<tokio::sync::Mutex<()>>>>,
    /// By written table: the catalog's revision when it was last given another query.
    pub remade: Mutex<HashMap<Uuid, u64>>,
}

impl Runs {
    pub fn open(folder: &Path) -> Self {
        let (live, last, scheduled, turns, remade) = Default::default();
        Self { log: Log::open(folder), live, last, scheduled, turns, remade }
    }

    /// Learns from the log when each task last ran, and gives the jobs that were still running.
    pub(super) fn recall(&self) -> Result<Vec<TaskRun>> {
        let mut jobs = Vec::new();
        let visit = |run: TaskRun| {
            if let Some(task) = run.task.clone().filter(|_| run.trigger == Trigger::Schedule) {
                self.scheduled.lock().entry(task).or_insert(run.started_at);
            }
            match run.task.clone() {
                _ if run.state == State::Running => {
                    jobs.extend(Some(run).filter(|own| !self.live.lock().contains_key(&own.id)))
                }
                Some(task) => drop(self.last.lock().entry(task).or_insert(run)),
                None => {}
            }
            ControlFlow::Continue(())
        };
        self.log.visit(&[], None, visit).map_err(Error::internal).map(|()| jobs)
    }

    pub async fn turn(&self, source: Uuid) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = self.turns.lock().entry(source).or_default().clone();
        turn.lock_owned().await
    }

    fn running(&self, task: &str) -> Option<TaskRun> {
        self.live.lock().values().map(|own| own.record()).find(|own| own.task.as_deref() == Some(task))
    }

    /// A job is no write, since it goes on without the gateway.
    pub fn is_writing(&self) -> bool {
        self.live.lock().values().any(|own| own.record().kind != Kind::Job)
    }

    pub fn is_running(&self, task: &str) -> bool {
        self.running(task).is_some()
    }

    /// Another user may once have had a task of its name.
    pub(super) fn last_of(&self, task: &Task) -> Option<TaskRun> {
        self.running(&task.name)
            .or_else(|| self.last.lock().get(&task.name).cloned())
            .filter(|own| own.user_id == task.owner)
    }

    /// The time that its schedule counts from.
    pub(super) fn scheduled_at(&self, task: &Task) -> DateTime<Utc> {
        self.scheduled.lock().get(&task.name).map_or(task.saved_at, |own| task.saved_at.max(*own))
    }

    pub(super) fn note_scheduled(&self, task: &Task, at: DateTime<Utc>) {
        self.scheduled.lock().insert(task.name.clone(), at);
    }

    pub(super) fn write(&self, run: &TaskRun, is_first: bool) -> Result<()> {
        self.log
            .append(run, is_first)
            .map_err(|cause| Error::unwritten(&format!("run {} cannot be recorded", run.id), cause))
    }
}

impl Lake {
    /// Does a run's work in a task of its own, and records how it ends.
    pub(super) fn drive(
        self: &Arc<Self>,
        live: Arc<Live>,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) {
        let lake = self.clone();
        tokio::spawn(async move {
            let panicked = |_| Err(Error::internal("the run stopped unexpectedly"));
            let error = AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(panicked).err();
            let mut run = live.record();
            run.state = match error.as_ref().map(|own| own.code) {
                None => State::Succeeded,
                Some(Code::Cancelled) => State::Cancelled,
                Some(_) => State::Failed,
            };
            run.error = error.map(|own| Failure { code: own.code.name(), detail: own.detail });
            (run.ended_at, run.phase) = (Some(now()), run.phase.filter(|_| run.job.is_some()));
            // A failure is logged as the error is made.
            let _ = lake.tasks.write(&run, false);
            lake.tasks.last.lock().extend(run.task.clone().map(|task| (task, run.clone())));
            lake.tasks.live.lock().remove(&run.id);
        });
    }

    /// Takes up a run that is in the log already.
    pub(super) fn enlist(&self, run: TaskRun) -> Arc<Live> {
        let live =
            Arc::new(Live { record: Mutex::new(run.clone()), is_cancelled: watch::Sender::new(false) });
        self.tasks.live.lock().insert(run.id, live.clone());
        live
    }
}

impl Session {
    pub(crate) fn spawn_run<F: Future<Output = Result<()>> + Send + 'static>(
        &self,
        kind: Kind,
        into: String,
        Origin { task, trigger }: Origin,
        work: impl FnOnce(Self, Arc<Live>) -> F,
    ) -> Result<TaskRun> {
        self.lake.require_ready()?;
        self.lake.catalog.require_room()?;
        let run = TaskRun {
            id: Uuid::now_v7(),
            user: self.user.caller.name.clone(),
            user_id: self.user.id,
            kind,
            task,
            trigger,
            into,
            state: State::Running,
            phase: Some("waiting".into()),
            started_at: now(),
            ended_at: None,
            rows: 0,
            checksum: None,
            query: None,
            activity: None,
            job: None,
            error: None,
            warnings: Vec::new(),
        };
        let live =
            Arc::new(Live { record: Mutex::new(run.clone()), is_cancelled: watch::Sender::new(false) });
        let mut all = self.lake.tasks.live.lock();
        let others = Vec::from_iter(all.values().map(|own| own.record()));
        if let Some(other) = others.iter().find(|own| run.task.is_some() && own.task == run.task) {
            return Err(Error::new(Code::Conflict, format!("the task is running already, as {}", other.id)));
        }
        if others.iter().filter(|own| own.user_id == run.user_id).count() >= MOST_OF_A_USER {
            return Err(Error::new(
                Code::TooLarge,
                format!("a user may have {MOST_OF_A_USER} runs at once; wait for some to end"),
            ));
        }
        self.lake.tasks.write(&run, true)?;
        all.insert(run.id, live.clone());
        drop(all);
        self.lake.drive(live.clone(), work(self.clone().over(super::PROTOCOL), live));
        Ok(run)
    }

    /// The same caller in the catalog as it is now, for work that outlasts their request.
    pub(crate) fn current(&self) -> Result<Self> {
        let snapshot = self.lake.catalog.snapshot();
        let user = snapshot.user_by_id(self.user.id).filter(|own| !own.disabled);
        let user = user.ok_or_else(|| Error::new(Code::Cancelled, "its user has been disabled"))?;
        let user = self.sign_in.user(user, user.claims.as_ref());
        Ok(Self { user, ..self.clone() }.seeing(snapshot))
    }

    fn latest(&self, run: TaskRun) -> Option<TaskRun> {
        let live = self.lake.tasks.live.lock().get(&run.id).map(|own| own.record());
        Some(live.unwrap_or(run)).filter(|own| self.is_admin() || own.user_id == self.user.id)
    }

    pub fn task_run(&self, key: &str) -> Result<TaskRun> {
        let id = key.parse().map_err(|_| Error::missing("run", key))?;
        let live = self.lake.tasks.live.lock().get(&id).map(|own| own.record());
        let run =
            live.map_or_else(|| self.lake.tasks.log.get(id), |own| Ok(Some(own))).map_err(Error::internal)?;
        run.and_then(|own| self.latest(own)).ok_or_else(|| Error::missing("run", key))
    }

    /// Newest first, from before one.
    pub fn task_runs(&self, filter: &RunFilter, before: Option<Uuid>, limit: usize) -> Result<Vec<TaskRun>> {
        let mut runs = Vec::new();
        let is_wanted = |own: &TaskRun| {
            (filter.task.is_none() || filter.task == own.task)
                && filter.state.is_none_or(|state| state == own.state)
                && before.is_none_or(|id| own.id < id)
        };
        let visit = |run| {
            runs.extend(self.latest(run).filter(is_wanted));
            if runs.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        self.lake.tasks.log.visit(&[], None, visit).map_err(Error::internal).map(|()| runs)
    }

    /// One that has ended, or is publishing its table, is left as it is.
    pub fn cancel_run(&self, key: &str) -> Result<()> {
        let id = self.task_run(key)?.id;
        self.lake.tasks.live.lock().get(&id).map(|own| own.is_cancelled.send_replace(true));
        Ok(())
    }
}
