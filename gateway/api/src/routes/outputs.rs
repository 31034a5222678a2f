//! Writing to output sources, and migrating datasets to them.

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;
use vlake_lake::Question;

use super::Routes;
use super::task_runs::{Started, TaskRun};
use crate::extract::{Body, Caller, Path};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(write)).routes(routes!(migrate, migrate_back))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Write {
    sql: String,
    /// The values of `$1`, `$2`… or of each `?`.
    #[serde(default)]
    params: Vec<Value>,
    /// `source.table` or `source.schema.table`, in an output source.
    into: String,
    /// For a file: `parquet`, which is the default, `csv` or `csv-exact`.
    format: Option<String>,
    /// Whether a table of that name is replaced.
    #[serde(default)]
    replace: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Migration {
    /// An output source, or a new table in one.
    into: String,
}

/// Write a query's answer to an output source, whole or not at all.
#[utoipa::path(
    post, path = "/v1/writes", tag = "outputs",
    request_body = Write,
    responses((status = ACCEPTED, description = "Started", body = TaskRun))
)]
async fn write(Caller(session): Caller, Body(write): Body<Write>) -> Answer<Started> {
    let question = Question { sql: write.sql, params: write.params, ..Question::default() };
    Ok((
        StatusCode::ACCEPTED,
        Json(session.write(question, write.into, write.format, write.replace).await?.into()),
    ))
}

/// Copy a table to an output source, verify the copy, and read the table from there under its own name.
#[utoipa::path(
    post, path = "/v1/datasets/{dataset}/migration", tag = "outputs",
    params(("dataset" = String, Path, description = "Its id or name")),
    request_body = Migration,
    responses((status = ACCEPTED, description = "Started", body = TaskRun))
)]
async fn migrate(
    Caller(session): Caller,
    Path(key): Path<String>,
    Body(migration): Body<Migration>,
) -> Answer<Started> {
    Ok((StatusCode::ACCEPTED, Json(session.migrate(key, migration.into).await?.into())))
}

/// Read a migrated table from its own source again. The copy stays.
#[utoipa::path(
    delete, path = "/v1/datasets/{dataset}/migration", tag = "outputs",
    params(("dataset" = String, Path, description = "Its id or name")),
    responses((status = NO_CONTENT, description = "It is read from its own source"))
)]
async fn migrate_back(Caller(session): Caller, Path(key): Path<String>) -> Answer<StatusCode> {
    session.migrate_back(key).await?;
    Ok(StatusCode::NO_CONTENT)
}
