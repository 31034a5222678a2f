//! The runs of writes, migrations and tasks.

use axum::Json;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{RunFilter, RunKind, RunState, Trigger};

use super::Routes;
use crate::extract::{Caller, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub(super) type Started = (StatusCode, Json<TaskRun>);

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_task_runs, rerun_outdated))
        .routes(routes!(get_task_run, cancel_task_run))
}

#[derive(Serialize, ToSchema)]
pub(super) struct TaskRun {
    id: Uuid,
    /// `write`, `migration` or `job`.
    #[schema(value_type = String)]
    kind: RunKind,
    task: Option<String>,
    /// `request`, `schedule` or `change`.
    #[schema(value_type = String)]
    trigger: Trigger,
    /// Whose rights it has.
    user: String,
    /// The table that it writes, or the scheduler.
    into: String,
    /// `running`, `succeeded`, `failed`, `cancelled`, or `interrupted` if the gateway stopped first.
    #[schema(value_type = String)]
    state: RunState,
    /// `waiting`, `writing`, `cataloguing` or `verifying`, or the state that a job's scheduler last gave.
    phase: Option<String>,
    /// Those that have been sent so far. None is kept unless it succeeds.
    rows: u64,
    started_at: DateTime<Utc>,
    ended_at: Option<DateTime<Utc>>,
    /// Of a migration that has been verified.
    checksum: Option<String>,
    /// Its receipt, and its activity in the catalog.
    query_id: Option<Uuid>,
    activity_id: Option<Uuid>,
    /// The scheduler's own name for the job.
    job_id: Option<String>,
    error: Option<RunError>,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct RunError {
    code: String,
    detail: String,
}

impl From<vlake_lake::TaskRun> for TaskRun {
    fn from(run: vlake_lake::TaskRun) -> Self {
        Self {
            id: run.id,
            kind: run.kind,
            task: run.task,
            trigger: run.trigger,
            user: run.user,
            into: run.into,
            state: run.state,
            phase: run.phase,
            rows: run.rows,
            started_at: run.started_at,
            ended_at: run.ended_at,
            checksum: run.checksum,
            query_id: run.query,
            activity_id: run.activity,
            job_id: run.job.map(|own| own.key),
            error: run.error.map(|own| RunError { code: own.code, detail: own.detail }),
            warnings: run.warnings,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RunSearch {
    task: Option<String>,
    #[param(value_type = Option<String>)]
    state: Option<RunState>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List the caller's runs, or for an administrator everyone's, newest first.
#[utoipa::path(
    get, path = "/v1/task-runs", tag = "tasks",
    params(RunSearch),
    responses((status = OK, description = "A page", body = Page<TaskRun>))
)]
async fn list_task_runs(
    Caller(session): Caller,
    Query(search): Query<RunSearch>,
) -> Answer<Json<Page<TaskRun>>> {
    let (paging, filter) = (
        Paging { limit: search.limit, cursor: search.cursor },
        RunFilter { task: search.task, state: search.state },
    );
    let (before, limit) = (paging.after()?, paging.limit()? + 1);
    let runs = session.blocking(move |session| session.task_runs(&filter, before, limit)).await?;
    Ok(Json(paging.page(runs, |own| own.id)?.map(Into::into)))
}

/// Run again each of the caller's tasks whose inputs have changed since it wrote its table.
#[utoipa::path(
    post, path = "/v1/task-runs", tag = "tasks",
    responses((status = ACCEPTED, description = "The runs that were started", body = Page<TaskRun>))
)]
async fn rerun_outdated(Caller(session): Caller) -> Answer<(StatusCode, Json<Page<TaskRun>>)> {
    let items = session.rerun_outdated().await?.into_iter().map(Into::into).collect();
    Ok((StatusCode::ACCEPTED, Json(Page { items, next: None })))
}

/// Show a run, with its progress.
#[utoipa::path(
    get, path = "/v1/task-runs/{id}", tag = "tasks",
    params(("id" = Uuid, Path)),
    responses((status = OK, description = "The run", body = TaskRun))
)]
async fn get_task_run(Caller(session): Caller, Path(id): Path<String>) -> Answer<Json<TaskRun>> {
    Ok(Json(session.blocking(move |session| session.task_run(&id)).await?.into()))
}

/// Cancel a run. Its state says when that has happened.
#[utoipa::path(
    delete, path = "/v1/task-runs/{id}", tag = "tasks",
    params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It is told to stop, or has ended"))
)]
async fn cancel_task_run(Caller(session): Caller, Path(id): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.cancel_run(&id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
