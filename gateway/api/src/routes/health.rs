use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(alive)).routes(routes!(ready))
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
/// It listens only once its catalog is open. A source that is down does not make it unready.
#[utoipa::path(
    get, path = "/readyz", tag = "health",
    security(()),
    responses((status = OK, description = "It does", body = Health))
)]
async fn ready() -> Json<Health> {
    Json(WELL)
}
