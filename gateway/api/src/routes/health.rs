use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use vlake_lake::Lake;

use super::Routes;
use crate::extract::Caller;
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(alive)).routes(routes!(ready)).routes(routes!(metrics))
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

const WELL: Health = Health { status: "ok", version: env!("CARGO_PKG_VERSION") };

/// Whether the process answers.
#[utoipa::path(
    get, path = "/healthz", tag = "health",
    security(()),
    responses((status = OK, description = "It does", body = Health))
)]
async fn alive() -> Json<Health> {
    Json(WELL)
}

/// Whether it takes requests.
///
/// It listens only once its catalog is open, and is unready while it shuts down. A source that is down does not count.
#[utoipa::path(
    get, path = "/readyz", tag = "health",
    security(()),
    responses((status = OK, description = "It does", body = Health))
)]
async fn ready(State(lake): State<Arc<Lake>>) -> Answer<Json<Health>> {
    Ok(lake.require_ready().map(|()| Json(WELL))?)
}

/// Metrics for Prometheus.
///
/// With the token of an administrator or of a member of `monitors`, they include those of each source and worker.
#[utoipa::path(
    get, path = "/metrics", tag = "health",
    security((), ("token" = [])),
    responses((status = OK, description = "The metrics", content_type = "application/openmetrics-text"))
)]
async fn metrics(
    State(lake): State<Arc<Lake>>,
    headers: HeaderMap,
    caller: Answer<Caller>,
) -> Answer<impl IntoResponse> {
    let caller = headers.contains_key(header::AUTHORIZATION).then_some(caller).transpose()?;
    let text = lake.metrics(caller.as_ref().map(|own| &own.0))?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
