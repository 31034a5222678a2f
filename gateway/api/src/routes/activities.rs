use axum::Json;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_graph::Run;
use vlake_lake::{RunDetails, Session};

use super::Routes;
use crate::extract::{Caller, OptionalBody, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_activities))
        .routes(routes!(get_activity))
        .routes(routes!(undo_activity))
}

/// One run of a job.
#[derive(Serialize, ToSchema)]
pub(super) struct Activity {
    id: Uuid,
    job: String,
    run: String,
    /// `running`, `succeeded`, `failed` or `aborted`.
    state: &'static str,
    agent: Option<String>,
    reported_by: String,
    started_at: DateTime<Utc>,
    ended_at: Option<DateTime<Utc>>,
    error: Option<String>,
}

impl From<Run> for Activity {
    fn from(Run { id, job, key, agent, reporter, started_at, ended_at, state, error, .. }: Run) -> Self {
        Self {
            id,
            job,
            run: key,
            state: state.as_str(),
            agent,
            reported_by: reporter,
            started_at,
            ended_at,
            error,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct ActivityDetails {
    #[serde(flatten)]
    activity: Activity,
    /// The names of up to 1,000 of each.
    inputs: Vec<String>,
    outputs: Vec<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ActivitySearch {
    /// One of these two is needed.
    job: Option<String>,
    /// One that it has read or written.
    dataset: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Undo {
    /// Without it, this is a dry run.
    confirm: bool,
    /// Also what later runs have made from its outputs.
    derived: bool,
}

#[derive(Serialize, ToSchema)]
struct Undone {
    dry_run: bool,
    removed: Vec<String>,
    kept: Vec<Kept>,
}

#[derive(Serialize, ToSchema)]
struct Kept {
    name: String,
    reason: &'static str,
}

/// List the runs of a job, or those that have touched a dataset, newest first.
#[utoipa::path(
    get, path = "/v1/activities", tag = "provenance",
    params(ActivitySearch),
    responses((status = OK, description = "A page", body = Page<Activity>))
)]
async fn list_activities(
    Caller(session): Caller,
    Query(search): Query<ActivitySearch>,
) -> Answer<Json<Page<Activity>>> {
    let paging = Paging { limit: search.limit, cursor: search.cursor };
    let list = move |session: &Session| {
        let runs = session.runs(
            search.job.as_deref(),
            search.dataset.as_deref(),
            paging.after()?,
            paging.limit()? + 1,
        )?;
        paging.page(runs, |run| (run.started_at, run.id))
    };
    Ok(Json(session.blocking(list).await?.map(Into::into)))
}

/// Show a run, with what it read and wrote.
#[utoipa::path(
    get, path = "/v1/activities/{activity}", tag = "provenance",
    params(("activity" = String, Path, description = "Its id, its own UUID, or JOB/RUN")),
    responses((status = OK, description = "The run", body = ActivityDetails))
)]
async fn get_activity(Caller(session): Caller, Path(key): Path<String>) -> Answer<Json<ActivityDetails>> {
    let RunDetails { run, inputs, outputs } =
        session.blocking(move |session| session.run_details(&key)).await?;
    Ok(Json(ActivityDetails { activity: run.into(), inputs, outputs }))
}

/// Take all that a run made out of the catalog. It is a dry run unless it is confirmed, and touches no source.
#[utoipa::path(
    post, path = "/v1/activities/{activity}/undo", tag = "provenance",
    params(("activity" = String, Path, description = "Its id, its own UUID, or JOB/RUN")),
    request_body = Undo,
    responses((status = OK, description = "What goes, and what stays", body = Undone))
)]
async fn undo_activity(
    Caller(session): Caller,
    Path(key): Path<String>,
    OptionalBody(undo): OptionalBody<Undo>,
) -> Answer<Json<Undone>> {
    let dry_run = !undo.confirm;
    let vlake_lake::Undone { removed, kept } =
        session.blocking(move |session| session.undo(&key, undo.derived, dry_run)).await?;
    Ok(Json(Undone {
        dry_run,
        removed,
        kept: kept.into_iter().map(|(name, reason)| Kept { name, reason }).collect(),
    }))
}
