//! The parts of a request. Whatever is wrong with one is answered as a problem document.

use std::io::{self, Read};

use axum::body::{BodyDataStream, Bytes};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use tokio::time::timeout;
use vlake_lake::{Code, Error};

use crate::problem::{Answer, Failure};
pub use crate::sign_in::Caller;

/// Room for the longest SQL, with its escapes and parameters.
const BODY_BYTES: usize = 4 * vlake_lake::MAX_SQL_BYTES;
const LARGE_BODY_BYTES: usize = 64 << 20;
const BODY_SILENCE: std::time::Duration = std::time::Duration::from_secs(60);

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|cause| Error::invalid(cause.body_text()))?.0))
    }
}

pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _state: &S) -> Answer<Self> {
        Ok(Self(
            axum::extract::Query::try_from_uri(&parts.uri)
                .map_err(|cause| Error::invalid(cause.body_text()))?
                .0,
        ))
    }
}

pub struct RawBody(pub Vec<u8>);

impl<S: Send + Sync> FromRequest<S> for RawBody {
    type Rejection = Failure;

    async fn from_request(request: Request, _state: &S) -> Answer<Self> {
        body(request, BODY_BYTES).await.map(Self)
    }
}

/// For a document to import, or a batch of reports.
pub struct LargeBody(pub Vec<u8>);

impl<S: Send + Sync> FromRequest<S> for LargeBody {
    type Rejection = Failure;

    async fn from_request(request: Request, _state: &S) -> Answer<Self> {
        body(request, LARGE_BODY_BYTES).await.map(Self)
    }
}

/// A body as it comes. It fails if its sender falls silent.
pub fn chunks(request: Request) -> BoxStream<'static, io::Result<Bytes>> {
    let next = |mut body: BodyDataStream| async move {
        let chunk = timeout(BODY_SILENCE, body.try_next()).await;
        let chunk =
            chunk.map_err(|_| io::Error::other("nothing came for 60 s"))?.map_err(io::Error::other)?;
        Ok(chunk.map(|own| (own, body)))
    };
    futures::stream::try_unfold(request.into_body().into_data_stream(), next).fuse().boxed()
}

/// One that is somewhat too long is read and dropped, since a client that is still sending would find its
/// connection closed and never see why.
async fn body(request: Request, limit: usize) -> Answer<Vec<u8>> {
    let is_gzip = request.headers().get(header::CONTENT_ENCODING).is_some_and(|own| own == "gzip");
    let (mut chunks, mut bytes, mut length) = (chunks(request), Vec::new(), 0);
    let unread =
        |cause: &dyn std::fmt::Display| Error::invalid(format!("the body was not received: {cause}"));
    while length <= limit + 7 * BODY_BYTES
        && let Some(chunk) = chunks.try_next().await.map_err(|cause| unread(&cause))?
    {
        length += chunk.len();
        if length <= limit {
            bytes.extend(&chunk);
        }
    }
    if is_gzip && length <= limit {
        let packed = std::mem::take(&mut bytes);
        let mut plain = flate2::read::MultiGzDecoder::new(&packed[..]).take(limit as u64 + 1);
        length = plain.read_to_end(&mut bytes).map_err(|cause| unread(&cause))?;
    }
    if length > limit {
        return Err(Error::new(
            Code::TooLarge,
            format!("the body is longer than the limit of {limit} bytes"),
        )
        .into());
    }
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).map(Vec::from).unwrap_or(bytes))
}

/// The gateway's URL, as the caller has reached it.
pub fn base_url(headers: &HeaderMap) -> String {
    let text = |name| headers.get(name).and_then(|value: &header::HeaderValue| value.to_str().ok());
    let scheme = if text("x-forwarded-proto") == Some("https") { "https" } else { "http" };
    format!("{scheme}://{}", text("host").unwrap_or("localhost"))
}

/// Without its parameters, and in lower case.
pub fn media_type(headers: &HeaderMap) -> Option<String> {
    Some(headers.get(header::CONTENT_TYPE)?.to_str().ok()?.split(';').next()?.trim().to_ascii_lowercase())
}

/// The items of a parameter that has commas between them.
pub fn items(text: Option<&str>) -> Vec<String> {
    text.into_iter()
        .flat_map(|text| text.split(','))
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .map(Into::into)
        .collect()
}

/// A JSON body, whatever its content type says.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        from_json(&RawBody::from_request(request, state).await?.0).map(Self)
    }
}

/// Likewise, where no body at all says the same as `{}`.
pub struct OptionalBody<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Default> FromRequest<S> for OptionalBody<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        match RawBody::from_request(request, state).await?.0.trim_ascii() {
            b"" | b"null" => Ok(Self(T::default())),
            body => from_json(body).map(Self),
        }
    }
}

pub fn from_json<T: DeserializeOwned>(body: &[u8]) -> Answer<T> {
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid("the body must be a JSON object").into());
    }
    let mut json = serde_json::Deserializer::from_slice(body);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let (place, cause) = (error.path().to_string(), error.inner().to_string());
        // In a body of one line, as a program writes it, only the path says where the fault is.
        let position = format!(" at line {} column {}", error.inner().line(), error.inner().column());
        let cause = if error.inner().is_data() { cause.trim_end_matches(&position) } else { &cause };
        // The parser quotes a value of the wrong type, which may be a password.
        let detail = match cause.rsplit_once(", expected ").filter(|_| cause.starts_with("invalid ")) {
            Some((_, "a string")) => format!("\"{place}\" must be a string; put it in quotes"),
            Some((_, expected)) if expected.starts_with("struct ") => {
                format!("\"{place}\" must have keys and values")
            }
            // Without a space after its colon, YAML takes a value for a part of its key.
            None if place.contains(':') && cause.starts_with("unknown field") => {
                format!("\"{}\" needs a space after its colon", place.split(':').next().unwrap_or_default())
            }
            Some((_, expected)) => format!("\"{place}\" must be {expected}"),
            None if place == "." || !error.inner().is_data() => format!("the body is not valid: {cause}"),
            None => format!("\"{place}\" is not valid: {cause}"),
        };
        let has_lines = error.inner().is_data() && body.trim_ascii().contains(&b'\n');
        Error::invalid(if has_lines { format!("line {}: {detail}", error.inner().line()) } else { detail })
    })?;
    json.end().map_err(|cause| Error::invalid(format!("the body is not valid: {cause}")))?;
    Ok(value)
}

/// A time in RFC 3339, or a date for its first moment in UTC.
pub fn moment(field: &str, text: Option<String>) -> Result<Option<DateTime<Utc>>, Error> {
    let parse = |text: String| {
        let date = || text.parse::<NaiveDate>().map(|date| date.and_time(NaiveTime::MIN).and_utc());
        let moment = DateTime::parse_from_rfc3339(&text).map(|time| time.to_utc()).or_else(|_| date()).ok();
        moment.filter(|time| {
            (1..=9999).contains(&chrono::Datelike::year(time)) && time.timestamp_subsec_millis() < 1000
        })
    };
    let refused = || Error::invalid(format!("\"{field}\" must be like 2030-01-31 or 2030-01-31T09:00:00Z"));
    text.map(|text| parse(text).ok_or_else(refused)).transpose()
}

/// Such as `90m` or `30d`.
pub fn length(text: &str) -> Option<TimeDelta> {
    TimeDelta::from_std(humantime::parse_duration(text).ok()?).ok()
}

/// For a field of a PATCH, in which null clears and absence keeps.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

/// What the `Accept` header likes best of what is offered, or `None` if anything will do.
pub fn negotiate<T: Copy>(headers: &HeaderMap, offers: &[(&str, T)]) -> Answer<Option<T>> {
    let ranges = headers
        .get_all(header::ACCEPT)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    let mut ranges: Vec<(f32, String)> = ranges
        .filter(|range| !range.trim().is_empty())
        .map(|range| {
            let weight =
                range.split(';').find_map(|parameter| parameter.trim().strip_prefix("q=")?.parse().ok());
            (weight.unwrap_or(1.0), range.split(';').next().unwrap_or_default().trim().to_ascii_lowercase())
        })
        .collect();
    ranges.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.matches('*').count().cmp(&b.1.matches('*').count())));
    for (_, range) in ranges.iter().filter(|(weight, _)| *weight > 0.0) {
        let fits = |offer: &str| {
            offer == range || range.strip_suffix('*').is_some_and(|family| offer.starts_with(family))
        };
        match offers.iter().find(|(offer, _)| fits(offer)) {
            Some((_, chosen)) => return Ok(Some(*chosen)),
            None if range == "*/*" => return Ok(None),
            None => {}
        }
    }
    let offered: Vec<_> = offers.iter().map(|(offer, _)| *offer).collect();
    match ranges.is_empty() {
        true => Ok(None),
        false => {
            Err(Error::new(Code::NotAcceptable, format!("Accept must allow one of {}", offered.join(", ")))
                .into())
        }
    }
}
