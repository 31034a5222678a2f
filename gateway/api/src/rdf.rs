//! Answers in RDF, which are written as they are sent.

use std::io::BufWriter;

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::mpsc;
use vlake_graph::ExportFormat;
use vlake_lake::{Error, Part, Session};

use crate::extract::{base_url, negotiate};
use crate::problem::Answer;
use crate::results;
use vlake_lake::Pipe;

pub const FORMATS: [(&str, ExportFormat); 3] = [
    ("text/turtle", ExportFormat::Turtle),
    ("application/ld+json", ExportFormat::JsonLd),
    ("application/n-quads", ExportFormat::NQuads),
];

/// For a route that answers in JSON unless it is asked for RDF.
pub fn asked(headers: &HeaderMap) -> Option<ExportFormat> {
    let rdf = FORMATS.map(|(name, format)| (name, Some(format)));
    negotiate(headers, &[&[("application/json", None)], &rdf[..]].concat()).ok()??
}

pub async fn respond(session: Session, part: Part, headers: &HeaderMap) -> Answer<Response> {
    let format = negotiate(headers, &FORMATS)?.unwrap_or(ExportFormat::Turtle);
    let base = base_url(headers);
    let (sender, mut receiver) = mpsc::channel(2);
    let pipe = BufWriter::with_capacity(64 << 10, Pipe(sender));
    let export = tokio::spawn(session.blocking(move |session| session.export(part, format, &base, pipe)));
    let chunks = async_stream::try_stream! {
        while let Some(chunk) = receiver.recv().await {
            yield chunk;
        }
        export.await.map_err(Error::internal)??;
    };
    let media_type = FORMATS.iter().find(|(_, offered)| *offered == format).map_or("", |(name, _)| name);
    Ok(([(header::CONTENT_TYPE, media_type)], results::bytes(chunks).await?).into_response())
}
