use axum::Json;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::routes;
use vlake_lake::{SavedTask, TaskRequest};

use super::task_runs::{Started, TaskRun};
use super::templates::Values;
use super::{Routes, saved};
use crate::extract::{Body, Caller, OptionalBody, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tasks))
        .routes(routes!(put_task, get_task, delete_task))
        .routes(routes!(run_task))
}

/// Either `template` and `into`, or `scheduler`.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct TaskSettings {
    description: Option<String>,
    /// A template in SQL.
    template: Option<String>,
    /// The table that each run replaces, in an output source.
    into: Option<String>,
    /// For a file: `parquet`, which is the default, `csv` or `csv-exact`.
    format: Option<String>,
    /// The source that is handed the job.
    scheduler: Option<String>,
    /// Those of the template, or of the job.
    #[schema(value_type = Object)]
    params: Map<String, Value>,
    /// Such as `15m`.
    every: Option<String>,
    /// Five fields, such as `30 2 * * MON-FRI`.
    cron: Option<String>,
    /// That of `cron`, if it is not UTC.
    time_zone: Option<String>,
    /// Whether it runs again when an input of its table has changed.
    on_change: bool,
}

#[derive(Serialize, ToSchema)]
struct Task {
    name: String,
    #[serde(flatten)]
    settings: TaskSettings,
    /// The user whose rights it runs with.
    owner: Option<String>,
    next_run_at: Option<DateTime<Utc>>,
    last_run: Option<TaskRun>,
}

impl From<SavedTask> for Task {
    fn from(SavedTask { name, request, owner, next_run_at, last_run }: SavedTask) -> Self {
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
        let settings = TaskSettings {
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
        };
        Self { name, settings, owner, next_run_at, last_run: last_run.map(Into::into) }
    }
}

/// List the caller's tasks, or for an administrator everyone's.
#[utoipa::path(
    get, path = "/v1/tasks", tag = "tasks",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<Task>))
)]
async fn list_tasks(Caller(session): Caller, Query(paging): Query<Paging>) -> Answer<Json<Page<Task>>> {
    let tasks = session.blocking(|session| Ok(session.tasks())).await?;
    Ok(Json(paging.by_name(tasks, |own| own.name.clone())?.map(Into::into)))
}

/// Add or replace a task: a template's answer written to a table, or a job for an outside scheduler.
#[utoipa::path(
    put, path = "/v1/tasks/{name}", tag = "tasks",
    params(("name" = String, Path)),
    request_body = TaskSettings,
    responses((status = CREATED, description = "Added", body = Task), (status = OK, description = "Replaced", body = Task))
)]
async fn put_task(
    Caller(session): Caller,
    Path(name): Path<String>,
    Body(settings): Body<TaskSettings>,
) -> Answer<(StatusCode, Json<Task>)> {
    let TaskSettings {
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
    } = settings;
    let request = TaskRequest {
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
    };
    let put = move |session: &vlake_lake::Session| {
        Ok((session.put_task(name.clone(), request)?, session.refreshed().task(&name)?))
    };
    let (is_new, task) = session.blocking(put).await?;
    Ok((saved(is_new), Json(task.into())))
}

/// Show a task, with its last run and the time of its next.
#[utoipa::path(
    get, path = "/v1/tasks/{name}", tag = "tasks",
    params(("name" = String, Path)),
    responses((status = OK, description = "The task", body = Task))
)]
async fn get_task(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<Task>> {
    Ok(Json(session.blocking(move |session| session.task(&name)).await?.into()))
}

/// Delete a task. Its table stays.
#[utoipa::path(
    delete, path = "/v1/tasks/{name}", tag = "tasks",
    params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted"))
)]
async fn delete_task(Caller(session): Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.delete_task(&name)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Run a task now, with its owner's rights. The parameters are laid over its own.
#[utoipa::path(
    post, path = "/v1/tasks/{name}/run", tag = "tasks",
    params(("name" = String, Path)),
    request_body = Values,
    responses((status = ACCEPTED, description = "Started", body = TaskRun))
)]
async fn run_task(
    Caller(session): Caller,
    Path(name): Path<String>,
    OptionalBody(values): OptionalBody<Values>,
) -> Answer<Started> {
    Ok((StatusCode::ACCEPTED, Json(session.run_task(&name, values.params).await?.into())))
}
