//! The web application, under `/ui/`. Its files are the same for everyone, and so need no token.

use std::io::Read;

use axum::Router;
use axum::http::{HeaderMap, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use flate2::read::GzDecoder;
use uuid::Uuid;
use vlake_lake::{Code, Error};
use vlake_ui::{NONCE, PAGE, POLICY};

use crate::problem::Answer;

const BASE: &str = "/ui/";
/// The names of the files in it change with their content.
const ASSETS: &str = "assets/";

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let home = get(async || Redirect::temporary(BASE));
    Router::new()
        .route("/", home.clone())
        .route("/ui", home)
        .route(BASE, get(serve))
        .route("/ui/{*path}", get(serve))
}

async fn serve(uri: Uri, headers: HeaderMap) -> Answer<Response> {
    let path = uri.path().strip_prefix(BASE).unwrap_or_default();
    match vlake_ui::file(path) {
        Some(packed) => file(path, packed, &headers),
        None if path.starts_with(ASSETS) => {
            Err(Error::new(Code::NotFound, "this gateway has another version of the page; reload it").into())
        }
        // The application knows its own addresses.
        None => Ok(page()),
    }
}

fn page() -> Response {
    let nonce = Uuid::new_v4().simple().to_string();
    let guards = [
        ("content-security-policy", POLICY.replace(NONCE, &nonce)),
        ("referrer-policy", "no-referrer".into()),
        ("cross-origin-opener-policy", "same-origin".into()),
    ];
    (guards, Html(PAGE.replace(NONCE, &nonce))).into_response()
}

fn file(path: &str, packed: &'static [u8], asked: &HeaderMap) -> Answer<Response> {
    let media_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("woff2") => "font/woff2",
        _ => "text/plain; charset=utf-8",
    };
    let keeping =
        if path.starts_with(ASSETS) { "public, max-age=31536000, immutable" } else { "max-age=3600" };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, keeping),
        (header::VARY, "accept-encoding"),
    ];
    let codings = asked.get(header::ACCEPT_ENCODING).and_then(|own| own.to_str().ok()).unwrap_or_default();
    if codings.split(',').any(|coding| coding.trim() == "gzip") {
        return Ok((headers, [(header::CONTENT_ENCODING, "gzip")], packed).into_response());
    }
    let mut plain = Vec::new();
    GzDecoder::new(packed)
        .read_to_end(&mut plain)
        .map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
    Ok((headers, plain).into_response())
}
