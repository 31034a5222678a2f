//! The REST gateway: a thin adapter on the [`Lake`] service, with an OpenAPI document made from its own code.

mod extract;
mod logs;
mod mcp;
mod paging;
mod problem;
mod rdf;
mod results;
mod routes;
mod sign_in;
mod web;

use std::sync::Arc;

use axum::http::{HeaderValue, Method, Uri, header};
use axum::response::Response;
use axum::routing::{any, get};
use axum::{Json, Router, middleware};
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use vlake_lake::{Code, Error, Lake};

use crate::problem::Failure;

#[derive(OpenApi)]
#[openapi(
    info(title = "vlake", description = "A virtual data lake: SQL across registered sources, under one catalog's access rules."),
    security(("token" = [])),
    components(schemas(problem::Problem))
)]
struct Document;

pub fn router(lake: Arc<Lake>) -> Router {
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).merge(routes::all()).split_for_parts();
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document.info.license = None;
    problem::document(&mut document);
    router
        .route("/openapi.json", get(async move || Json(document)))
        .route("/mcp", any(mcp::answer))
        .merge(web::routes())
        .fallback(async |uri: Uri| {
            Failure(Error::new(
                Code::NotFound,
                format!("there is no route {}; /openapi.json lists them", uri.path()),
            ))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            Failure(Error::new(Code::MethodNotAllowed, format!("{} does not take {method}", uri.path())))
        })
        .layer(middleware::from_fn_with_state(lake.clone(), sign_in::negotiate))
        .layer(middleware::map_response(guard_answer))
        .with_state(lake)
}

/// An answer is for one caller unless it says otherwise, and a browser must not take a source's text for a page.
async fn guard_answer(mut answer: Response) -> Response {
    answer.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    answer.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    answer
}
