use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio_util::io::{StreamReader, SyncIoBridge};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{Code, ConsumerState, ConsumerStatus, Error, Result, Session};

use super::Routes;
use crate::extract::{Caller, LargeBody, Path, Query, chunks};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

const MOST_REPORTS: usize = 10_000;
/// Each may be as long as a message.
const MOST_LETTERS: usize = 100;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(send_events))
        .routes(routes!(send_lineage))
        .routes(routes!(send_manifest))
        .routes(routes!(consumer_status))
        .routes(routes!(list_dead_letters))
        .routes(routes!(retry_dead_letter))
        .routes(routes!(delete_dead_letter))
}

#[derive(Serialize, ToSchema)]
struct Taken {
    accepted: usize,
    /// Each is also a dead letter.
    refused: Vec<Refusal>,
}

#[derive(Serialize, ToSchema)]
struct Refusal {
    /// Its place in the batch, from 0.
    index: usize,
    code: String,
    detail: String,
}

/// The reports in a body, and whether it is a batch: an array, or an object on each line.
fn reports(body: &[u8]) -> (Vec<&[u8]>, bool) {
    if let Ok(all) = serde_json::from_slice::<Vec<&RawValue>>(body) {
        return (all.into_iter().map(|own| own.get().as_bytes()).collect(), true);
    }
    let lines: Vec<_> =
        body.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect();
    let is_whole = |line: &&[u8]| line.starts_with(b"{") && serde_json::from_slice::<&RawValue>(line).is_ok();
    let is_batch = lines.len() > 1 && [lines.first(), lines.last()].into_iter().flatten().any(is_whole);
    if is_batch { (lines, true) } else { (vec![body], false) }
}

fn take(session: &Session, body: &[u8]) -> Result<Taken> {
    let (messages, is_batch) = reports(body);
    if messages.len() > MOST_REPORTS {
        return Err(Error::new(Code::TooLarge, format!("a batch has at most {MOST_REPORTS} reports")));
    }
    let outcomes = session.report(&messages)?.into_iter().enumerate();
    let mut refused: Vec<_> = outcomes.filter_map(|(index, outcome)| Some((index, outcome.err()?))).collect();
    if let Some((_, error)) = refused.pop_if(|_| !is_batch) {
        return Err(error);
    }
    let refusal =
        |(index, error): (usize, Error)| Refusal { index, code: error.code.name(), detail: error.detail };
    Ok(Taken {
        accepted: messages.len() - refused.len(),
        refused: refused.into_iter().map(refusal).collect(),
    })
}

/// Report on a job: one report, an array of them, or one on each line, in vlake's format or OpenLineage's.
///
/// A single report that is refused is answered as a problem. In a batch, each stands alone.
#[utoipa::path(
    post, path = "/v1/events", tag = "events",
    request_body(content((Object = "application/json"), (String = "application/x-ndjson"))),
    responses((status = OK, description = "Stored", body = Taken))
)]
async fn send_events(Caller(session): Caller, LargeBody(body): LargeBody) -> Answer<Json<Taken>> {
    Ok(Json(session.blocking(move |session| take(session, &body)).await?))
}

/// The same, where OpenLineage's clients send their events.
#[utoipa::path(
    post, path = "/api/v1/lineage", tag = "events",
    request_body = Object,
    responses((status = OK, description = "Stored", body = Taken))
)]
async fn send_lineage(caller: Caller, body: LargeBody) -> Answer<Json<Taken>> {
    send_events(caller, body).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Trial {
    /// Check it all, and store nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, ToSchema)]
struct Backfill {
    rows: u64,
    refused: u64,
    /// The first 100.
    faults: Vec<Fault>,
}

#[derive(Serialize, ToSchema)]
struct Fault {
    line: u64,
    reason: String,
}

/// Add past data from a CSV manifest of any size. A row that is refused holds up no other.
#[utoipa::path(
    post, path = "/v1/manifest", tag = "events",
    params(Trial),
    request_body(content((String = "text/csv"))),
    responses((status = OK, description = "Read to its end", body = Backfill))
)]
async fn send_manifest(
    Caller(session): Caller,
    Query(trial): Query<Trial>,
    request: Request,
) -> Answer<Json<Backfill>> {
    let mut body = SyncIoBridge::new(StreamReader::new(chunks(request)));
    let read = move |session: &Session| {
        // A client that is still sending would never see why it was refused.
        let outcome = session.backfill(&mut body, trial.dry_run);
        let _ = std::io::copy(&mut std::io::Read::take(body, 64 << 20), &mut std::io::sink());
        outcome
    };
    let vlake_lake::Backfill { rows, refused, faults } = session.blocking(read).await?;
    Ok(Json(Backfill {
        rows,
        refused,
        faults: faults.into_iter().map(|(line, reason)| Fault { line, reason }).collect(),
    }))
}

#[derive(Serialize, ToSchema)]
struct Consumer {
    /// `off`, `waiting` for its user, `consuming` or `failing`.
    #[schema(value_type = String)]
    state: ConsumerState,
    reason: Option<String>,
    /// Messages, since the gateway started.
    accepted: u64,
    refused: u64,
}

/// Show the state of the Kafka consumer.
#[utoipa::path(
    get, path = "/v1/events/status", tag = "events",
    responses((status = OK, description = "Its state", body = Consumer))
)]
async fn consumer_status(Caller(session): Caller) -> Answer<Json<Consumer>> {
    let ConsumerStatus { state, reason, accepted, refused } = session.consumer_status()?;
    Ok(Json(Consumer { state, reason, accepted, refused }))
}

#[derive(Serialize, ToSchema)]
struct DeadLetter {
    id: Uuid,
    at: DateTime<Utc>,
    /// `TOPIC/PARTITION@OFFSET`, or `http`.
    origin: String,
    user: String,
    reason: String,
    message: String,
}

/// List the messages that were refused, newest first, up to 100 a page.
#[utoipa::path(
    get, path = "/v1/events/dead", tag = "events",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<DeadLetter>))
)]
async fn list_dead_letters(
    Caller(session): Caller,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<DeadLetter>>> {
    let paging = Paging { limit: Some(paging.limit()?.min(MOST_LETTERS)), ..paging };
    let list = move |session: &Session| {
        paging.page(session.dead_letters(paging.after()?, paging.limit()? + 1)?, |(place, _)| *place)
    };
    let shown = |(_, vlake_lake::DeadLetter { id, at, origin, user, reason, message })| DeadLetter {
        id,
        at,
        origin,
        user,
        reason,
        message,
    };
    Ok(Json(session.blocking(list).await?.map(shown)))
}

/// Try a refused message again, with the rights that its user has now.
#[utoipa::path(
    post, path = "/v1/events/dead/{id}/retry", tag = "events",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT, description = "Stored, and no longer a dead letter"))
)]
async fn retry_dead_letter(Caller(session): Caller, Path(id): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.retry_dead_letter(&id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Forget a refused message.
#[utoipa::path(
    delete, path = "/v1/events/dead/{id}", tag = "events",
    params(("id" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted"))
)]
async fn delete_dead_letter(Caller(session): Caller, Path(id): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.delete_dead_letter(&id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
