use std::io::{self, BufWriter, Write};

use axum::body::Bytes;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tokio::sync::mpsc;
use utoipa::IntoParams;
use utoipa_axum::routes;
use vlake_graph::ExportFormat;
use vlake_lake::Error;

use super::Routes;
use crate::extract::{Caller, Query, negotiate};
use crate::problem::Answer;
use crate::results;

const FORMATS: [(&str, ExportFormat); 3] = [
    ("text/turtle", ExportFormat::Turtle),
    ("application/ld+json", ExportFormat::JsonLd),
    ("application/n-quads", ExportFormat::NQuads),
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(export_catalog))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ExportOptions {
    /// Add the receipts of queries, in PROV-O.
    #[serde(default)]
    queries: bool,
}

struct Pipe(mpsc::Sender<Bytes>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Bytes::copy_from_slice(bytes)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The catalog as RDF, as far as the caller may see it, with its ontology.
#[utoipa::path(
    get, path = "/v1/catalog", tag = "catalog",
    params(ExportOptions),
    responses((status = OK, description = "The graph", content(
        ("text/turtle"),
        ("application/ld+json"),
        ("application/n-quads"))))
)]
async fn export_catalog(
    Caller(session): Caller,
    Query(options): Query<ExportOptions>,
    headers: HeaderMap,
) -> Answer<Response> {
    let format = negotiate(&headers, &FORMATS)?.unwrap_or(ExportFormat::Turtle);
    let text = |name| headers.get(name).and_then(|value: &header::HeaderValue| value.to_str().ok());
    let scheme = if text("x-forwarded-proto") == Some("https") { "https" } else { "http" };
    let base = format!("{scheme}://{}", text("host").unwrap_or("localhost"));
    let (sender, mut receiver) = mpsc::channel(2);
    let pipe = BufWriter::with_capacity(64 << 10, Pipe(sender));
    let export =
        tokio::spawn(session.blocking(move |session| session.export(format, &base, options.queries, pipe)));
    let chunks = async_stream::try_stream! {
        while let Some(chunk) = receiver.recv().await {
            yield chunk;
        }
        export.await.map_err(Error::internal)??;
    };
    let media_type = FORMATS.iter().find(|(_, offered)| *offered == format).map_or("", |(name, _)| name);
    Ok(([(header::CONTENT_TYPE, media_type)], results::bytes(chunks).await?).into_response())
}
