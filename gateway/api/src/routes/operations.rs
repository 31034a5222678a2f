use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use vlake_connector::Verdict;
use vlake_lake::Session;

use super::Routes;
use crate::extract::{Caller, Path};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(make_backup)).routes(routes!(examine_source)).routes(routes!(list_workers))
}

/// Download a backup of the data directory.
///
/// For administrators. It is a gzipped tar for `vlake restore`. `x-vlake-has-key` says whether it holds the key to its
/// secrets, as it does unless the gateway has `--secret-key-file`.
#[utoipa::path(
    post, path = "/v1/backup", tag = "operations",
    responses((
        status = OK, description = "The archive", content_type = "application/gzip",
        headers(("x-vlake-query-id" = String), ("x-vlake-has-key" = bool))
    ))
)]
async fn make_backup(Caller(session): Caller) -> Answer<Response> {
    let (answer, has_key) = session.blocking(Session::backup).await?;
    let headers = [
        (header::CONTENT_TYPE.as_str(), "application/gzip".to_owned()),
        ("x-vlake-query-id", answer.id.to_string()),
        ("x-vlake-has-key", has_key.to_string()),
    ];
    Ok((headers, Body::from_stream(answer.items)).into_response())
}

#[derive(Serialize, ToSchema)]
struct Examination {
    /// No check has failed.
    is_well: bool,
    findings: Vec<Finding>,
}

#[derive(Serialize, ToSchema)]
struct Finding {
    /// `reach`, `version`, `rights` or `catalog`.
    check: &'static str,
    /// `ok`, `warning` or `failed`.
    verdict: &'static str,
    /// What was found, and for a fault what to do.
    detail: String,
}

/// Check a source's reach, version and rights.
///
/// For its steward. It logs in, reads the schema and the first rows of a few tables, and changes nothing.
#[utoipa::path(
    post, path = "/v1/sources/{name}/doctor", tag = "sources",
    params(("name" = String, Path)),
    responses((status = OK, description = "What was found", body = Examination))
)]
async fn examine_source(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<Examination>> {
    let found = session.examine(&name).await?;
    let is_well = found.iter().all(|own| own.verdict != Verdict::Failed);
    let finding = |vlake_connector::Finding { check, verdict, detail }| {
        let verdict = match verdict {
            Verdict::Ok => "ok",
            Verdict::Warning => "warning",
            Verdict::Failed => "failed",
        };
        Finding { check, verdict, detail }
    };
    Ok(Json(Examination { is_well, findings: found.into_iter().map(finding).collect() }))
}

#[derive(Serialize, ToSchema)]
struct Workers {
    items: Vec<Worker>,
    /// Always null, since all are on one page.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Worker {
    url: String,
    cores: usize,
    /// That it has read from sources since it joined.
    rows: u64,
}

/// List the workers that have joined.
#[utoipa::path(
    get, path = "/v1/workers", tag = "operations",
    responses((status = OK, description = "The workers", body = Workers))
)]
async fn list_workers(Caller(session): Caller) -> Answer<Json<Workers>> {
    let items = session.workers()?.into_iter().map(|own| Worker {
        url: own.url.to_string(),
        cores: own.cores,
        rows: own.rows.load(std::sync::atomic::Ordering::Relaxed),
    });
    Ok(Json(Workers { items: items.collect(), next: None }))
}
