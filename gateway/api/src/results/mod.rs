//! An answer's rows as a streamed body. One that is cut short is malformed in its format and in HTTP alike.

mod columnar;
mod text;

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::time::{Instant, timeout_at};
use uuid::Uuid;
use vlake_lake::{Code, Error, Result, Rows};

pub use self::text::Column;
use crate::extract::negotiate;
use crate::problem::{Answer, Failure};

pub const QUERY_ID: HeaderName = HeaderName::from_static("x-vlake-query-id");

/// The answer begins only after this many batches, or this long after the first, so that most failures still get
/// a status of their own.
const HELD_BATCHES: usize = 3;
const HELD_TIME: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Ndjson,
    Csv { exact: bool },
    Parquet,
    Arrow,
}

const FORMATS: [(&str, Format); 8] = [
    ("application/json", Format::Json),
    ("application/x-ndjson", Format::Ndjson),
    ("text/csv", Format::Csv { exact: false }),
    ("application/vnd.apache.parquet", Format::Parquet),
    ("application/vnd.apache.arrow.stream", Format::Arrow),
    ("application/ndjson", Format::Ndjson),
    ("application/jsonl", Format::Ndjson),
    ("application/x-parquet", Format::Parquet),
];

impl Format {
    /// `None` if the client takes anything.
    pub fn asked(headers: &HeaderMap) -> Answer<Option<Self>> {
        let exact = headers
            .get_all(header::ACCEPT)
            .iter()
            .any(|value| value.to_str().is_ok_and(|value| value.contains("exact=true")));
        Ok(negotiate(headers, &FORMATS)?
            .map(|format| if let Self::Csv { .. } = format { Self::Csv { exact } } else { format }))
    }

    fn media_type(self) -> &'static str {
        FORMATS
            .iter()
            .find(|(_, format)| *format == self && !matches!(self, Self::Csv { .. }))
            .map_or("text/csv; charset=utf-8", |(name, _)| name)
    }

    fn encoder(self, id: Uuid, schema: &SchemaRef) -> Result<Box<dyn Encoder>> {
        Ok(match self {
            Self::Json => Box::new(text::Json::new(id, schema)),
            Self::Ndjson => Box::new(text::Ndjson::new(schema)),
            Self::Csv { exact } => Box::new(text::Csv::new(schema, exact)),
            Self::Parquet => Box::new(columnar::Parquet::new(schema)?),
            Self::Arrow => Box::new(columnar::Arrow::new(schema)?),
        })
    }
}

/// Each method gives the bytes that are ready, starting with the format's own beginning.
trait Encoder: Send {
    fn batch(&mut self, batch: &RecordBatch) -> Result<Vec<u8>>;

    fn finish(&mut self) -> Result<Vec<u8>>;

    /// An ending that says what went wrong, and that the format's readers refuse.
    fn spoil(&mut self, error: &Error) -> Vec<u8>;
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::NotAcceptable, format!("the answer cannot be written in this format: {cause}"))
}

/// For formats that find a column by its name: a repeated name gets a number.
fn distinct_names(schema: &SchemaRef) -> Vec<String> {
    let (own, mut seen): (HashSet<_>, _) =
        (schema.fields().iter().map(|field| field.name().clone()).collect(), HashSet::new());
    let name = |name: &String| {
        let numbered = (2..).map(|number| format!("{name}_{number}")).filter(|other| !own.contains(other));
        std::iter::once(name.clone())
            .chain(numbered)
            .find(|candidate| seen.insert(candidate.clone()))
            .unwrap_or_default()
    };
    schema.fields().iter().map(|field| field.name()).map(name).collect()
}

pub async fn respond(Rows { schema, answer }: Rows, format: Format) -> Response {
    let id = [(QUERY_ID, answer.id.to_string())];
    let body = async {
        let (mut encoder, mut batches) = (format.encoder(answer.id, &schema)?, answer.items.fuse());
        let (mut held, mut next) = (Vec::new(), batches.try_next().await?);
        let deadline = Instant::now() + HELD_TIME;
        for count in 1.. {
            let Some(batch) = next else {
                held.extend(encoder.finish()?);
                return Ok(Body::from(held));
            };
            held.extend(encoder.batch(&batch)?);
            match if count < HELD_BATCHES {
                timeout_at(deadline, batches.try_next()).await.ok()
            } else {
                None
            } {
                Some(more) => next = more?,
                None => break,
            }
        }
        Ok(Body::from_stream(async_stream::stream! {
            yield Ok(Bytes::from(held));
            let error = loop {
                match batches.try_next().await.and_then(|batch| batch.map(|batch| encoder.batch(&batch)).transpose()) {
                    Ok(Some(bytes)) => yield Ok(bytes.into()),
                    Ok(None) => match encoder.finish() {
                        Ok(bytes) => return yield Ok(bytes.into()),
                        Err(error) => break error,
                    },
                    Err(error) => break error,
                }
            };
            drop(batches);
            yield Ok(encoder.spoil(&error).into());
            yield Err(broken(error).await);
        }))
    };
    match body.await {
        Ok(body) => (id, [(header::CONTENT_TYPE, format.media_type())], body).into_response(),
        Err(error) => (id, Failure(error)).into_response(),
    }
}

/// A body of bytes that fails as a problem if it does so at once, and otherwise by a broken connection.
pub async fn bytes(chunks: impl Stream<Item = Result<Bytes>> + Send + 'static) -> Answer<Body> {
    let mut chunks = chunks.boxed().fuse();
    let first = chunks.try_next().await?;
    Ok(Body::from_stream(
        futures::stream::iter(first.map(Ok)).chain(chunks).or_else(async |error| Err(broken(error).await)),
    ))
}

/// The error that makes the server drop the connection, after a pause in which it sends what it has.
async fn broken(error: Error) -> io::Error {
    tokio::time::sleep(Duration::from_millis(100)).await;
    io::Error::other(error)
}
