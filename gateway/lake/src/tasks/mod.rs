//! Stored tasks: a template's answer written to a table, or a job handed to a scheduler. A task runs with its owner's
//! rights as they are at that time, and exists only for them and for administrators.

mod jobs;
mod runs;
mod schedule;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde_json::{Map, Value};
use vlake_graph::{Task, TaskWrite, now};

pub use self::runs::{Kind, RunFilter, State, TaskRun, Trigger};
pub(crate) use self::runs::{Live, Origin, Runs};
use self::schedule::Schedule;
pub(crate) use self::schedule::keep_schedules;
use crate::outputs::Write;
use crate::staleness::Staleness;
use crate::{Code, Error, Filled, Result, Session};

/// What receipts say of the queries of a run.
pub(crate) const PROTOCOL: &str = "task";

/// A task as a request gives it.
#[derive(Clone, Default)]
pub struct TaskRequest {
    pub description: Option<String>,
    /// Either a template and a table, or a scheduler.
    pub template: Option<String>,
    pub into: Option<String>,
    pub format: Option<String>,
    pub scheduler: Option<String>,
    pub params: Map<String, Value>,
    pub every: Option<String>,
    pub cron: Option<String>,
    pub time_zone: Option<String>,
    pub on_change: bool,
}

pub struct SavedTask {
    pub name: String,
    pub request: TaskRequest,
    /// `None` if they have been deleted.
    pub owner: Option<String>,
    pub next_run_at: Option<DateTime<Utc>>,
    pub last_run: Option<TaskRun>,
}

impl Session {
    fn own_task(&self, name: &str) -> Result<Arc<Task>> {
        let is_shown = |own: &&Arc<Task>| self.is_admin() || own.owner == self.user.id;
        self.snapshot.tasks.get(name).filter(is_shown).cloned().ok_or_else(|| Error::missing("task", name))
    }

    pub fn tasks(&self) -> Vec<SavedTask> {
        self.snapshot.tasks.keys().filter_map(|name| self.task(name).ok()).collect()
    }

    pub fn task(&self, name: &str) -> Result<SavedTask> {
        let task = self.own_task(name)?;
        let (Task { description, params, every, cron, time_zone, on_change, write, .. }, source) =
            (Task::clone(&task), self.source_now(task.source)?);
        let mut request =
            TaskRequest { description, params, every, cron, time_zone, on_change, ..TaskRequest::default() };
        match write {
            Some(TaskWrite { template, table, format }) => {
                let into = vlake_planner::TableName {
                    source: source.name.clone(),
                    schema: table.schema,
                    name: table.name,
                };
                (request.template, request.into, request.format) =
                    (Some(template), Some(into.to_string()), format);
            }
            None => request.scheduler = Some(source.name.clone()),
        }
        let last_run = self.lake.tasks.last_of(&task);
        Ok(SavedTask {
            name: name.into(),
            request,
            owner: self.snapshot.user_by_id(task.owner).map(|own| own.caller.name.clone()),
            next_run_at: Schedule::of(&task)?.and_then(|own| own.next(self.lake.tasks.scheduled_at(&task))),
            last_run,
        })
    }

    /// It is tried with its owner's rights, and runs nothing. Gives whether it is new.
    pub fn put_task(&self, name: String, request: TaskRequest) -> Result<bool> {
        let TaskRequest {
            description,
            template,
            into,
            format,
            scheduler,
            params,
            every,
            cron,
            time_zone,
            on_change,
        } = request;
        self.commit(|session, change| {
            let old = session.snapshot.tasks.get(&name);
            let taken = |_| Error::new(Code::Conflict, "another user has a task of this name");
            let owner = old.map_or(Ok(session.user.id), |_| session.own_task(&name).map(|own| own.owner).map_err(taken))?;
            // It would run with the rights that are stored for its owner, which a JWT does not give.
            if session.snapshot.user_by_id(owner).is_some_and(|own| own.caller.is_admin()) {
                session.require_admin("save a task that runs as one")?;
            }
            let (source, write) = match (template, into, scheduler) {
                (Some(template), Some(into), None) => {
                    let (source, table) = session.destination(&into)?;
                    (source, Some(TaskWrite { template, table, format }))
                }
                (None, None, Some(own)) if format.is_none() && !on_change => (session.source(&own).map_err(Error::in_body)?, None),
                _ => {
                    let why = "a task needs \"template\" and \"into\", or else \"scheduler\" without \"format\" and \"on_change\"";
                    return Err(Error::invalid(why));
                }
            };
            let (source, saved_at) = (source.id, now());
            let task = Task { name, owner, description, source, write, params, every, cron, time_zone, on_change, saved_at };
            Schedule::of(&task)?;
            let owner = session.as_owner(&task)?;
            match owner.filled(&task, &task.params).map_err(Error::in_body)? {
                Some(write) => drop(owner.draft(&write)?),
                None => owner.check_job(task.source, &task.params)?,
            }
            change.put_task(task)?;
            Ok(old.is_none())
        })
    }

    /// A run that is under way goes on.
    pub fn delete_task(&self, name: &str) -> Result<()> {
        self.commit(|session, change| session.own_task(name).map(|task| change.remove_task(&task)))
    }

    fn as_owner(&self, task: &Task) -> Result<Self> {
        if task.owner == self.user.id {
            return Ok(self.clone());
        }
        let owner = self.snapshot.user_by_id(task.owner).filter(|own| !own.disabled);
        let gone = || {
            Error::new(
                Code::Conflict,
                "the task's owner has been disabled or deleted; delete it, and save it anew",
            )
        };
        self.lake.acting_for(&owner.ok_or_else(gone)?.caller.name)
    }

    /// `None` for a job.
    fn filled(&self, task: &Task, params: &Map<String, Value>) -> Result<Option<Write>> {
        let Some(TaskWrite { template, table, format }) = task.write.clone() else { return Ok(None) };
        let Filled::Sql(question) = self.fill_template(&template, params)? else {
            return Err(Error::invalid("a task's template must be in SQL"));
        };
        Ok(Some(Write {
            question,
            source: task.source,
            table,
            format,
            replaces: true,
            primary_key: Vec::new(),
        }))
    }

    /// `params` are laid over the task's own.
    pub async fn run_task(&self, name: &str, params: Map<String, Value>) -> Result<TaskRun> {
        let task = self.own_task(name)?;
        self.as_owner(&task)?.start_task(task, params, Trigger::Request).await
    }

    async fn start_task(
        &self,
        task: Arc<Task>,
        params: Map<String, Value>,
        trigger: Trigger,
    ) -> Result<TaskRun> {
        let (origin, source) = (Origin { task: Some(task.name.clone()), trigger }, task.source);
        let all: Map<_, _> = task.params.clone().into_iter().chain(params).collect();
        let params = all.clone();
        match self.clone().blocking(move |session| session.filled(&task, &params)).await? {
            Some(write) => self.start_write(write, origin).await,
            None => self.start_job(source, all, origin),
        }
    }

    /// Whether an input of the task's table has changed since that was written.
    fn is_outdated(&self, task: &Task) -> Result<bool> {
        let Some(write) = &task.write else { return Ok(false) };
        let table = self.lake.catalog.exactly(&self.snapshot, task.source, &write.table)?;
        table
            .filter(|own| own.removed_at.is_none())
            .map_or(Ok(false), |own| Staleness::new(self).has_changed_input(own.id))
    }

    /// Starts each of the caller's tasks whose inputs have changed. One that cannot start is a run that has failed.
    pub async fn rerun_outdated(&self) -> Result<Vec<TaskRun>> {
        let outdated = |session: &Self| {
            let tasks = session.snapshot.tasks.keys().filter_map(|name| session.own_task(name).ok());
            let owned = tasks.filter_map(|task| Some((session.as_owner(&task).ok()?, task)));
            owned
                .filter_map(|own| own.0.is_outdated(&own.1).map(|is| is.then_some(own)).transpose())
                .collect::<Result<Vec<_>>>()
        };
        let mut runs = Vec::new();
        for (owner, task) in self.clone().blocking(outdated).await? {
            if !self.lake.tasks.is_running(&task.name) {
                runs.push(owner.attempt(task, Trigger::Request).await?);
            }
        }
        Ok(runs)
    }

    async fn attempt(&self, task: Arc<Task>, trigger: Trigger) -> Result<TaskRun> {
        let error = match self.start_task(task.clone(), Map::new(), trigger).await {
            Err(error) if !self.lake.tasks.is_running(&task.name) => error,
            other => return other,
        };
        let source = self.source_now(task.source)?;
        let (kind, into) = task
            .write
            .as_ref()
            .map_or((Kind::Job, source.name.clone()), |own| (Kind::Write, source.qualify(&own.table)));
        self.spawn_run(kind, into, Origin { task: Some(task.name.clone()), trigger }, |_, _| async {
            Err(error)
        })
    }
}
