use std::ops::ControlFlow;

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{Error, Question, Session};

use super::Routes;
use crate::extract::{Caller, Path, Query, RawBody, from_json};
use crate::paging::{Page, Paging};
use crate::problem::Answer;
use crate::results::{self, Column, Format};

const RECEIPTS_PER_PAGE: usize = 100;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(run_query))
        .routes(routes!(list_queries))
        .routes(routes!(get_query, cancel_query))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct QueryRequest {
    sql: String,
    /// The values of `$1`, `$2`… or of each `?`.
    params: Option<Vec<Value>>,
    /// The source of tables that are named without one.
    source: Option<String>,
}

/// The shape of an answer in JSON, which is written as it streams.
#[derive(Serialize, ToSchema)]
struct QueryAnswer {
    query_id: Uuid,
    columns: Vec<Column>,
    /// Decimals are strings, and dates and times are in ISO 8601.
    rows: Vec<Vec<Value>>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct QuerySearch {
    user: Option<String>,
    /// `running`, `succeeded`, `failed`, `cancelled` or `interrupted`.
    state: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Receipt {
    id: Uuid,
    user: String,
    sql: String,
    params: Vec<Value>,
    /// `running`, `succeeded`, `failed`, `cancelled`, or `interrupted` if the gateway stopped first.
    #[schema(value_type = String)]
    state: vlake_receipts::State,
    started_at: DateTime<Utc>,
    ended_at: Option<DateTime<Utc>>,
    rows: u64,
    error: Option<QueryError>,
    datasets: Vec<String>,
    scans: Vec<Scan>,
}

#[derive(Serialize, ToSchema)]
struct QueryError {
    code: String,
    detail: String,
}

#[derive(Serialize, ToSchema)]
struct Scan {
    table: String,
    /// What the source was sent. Only administrators see a policy's part of it.
    statement: String,
    /// Counted after the row filters.
    rows: u64,
}

impl From<vlake_receipts::Receipt> for Receipt {
    fn from(receipt: vlake_receipts::Receipt) -> Self {
        Self {
            id: receipt.id,
            user: receipt.user,
            sql: receipt.sql,
            params: receipt.params,
            state: receipt.state,
            started_at: receipt.started_at,
            ended_at: receipt.ended_at,
            rows: receipt.rows,
            error: receipt.error.map(|error| QueryError { code: error.code, detail: error.detail }),
            datasets: receipt.datasets.into_iter().map(|dataset| dataset.name).collect(),
            scans: receipt
                .scans
                .into_iter()
                .map(|scan| Scan { table: scan.table, statement: scan.statement, rows: scan.rows })
                .collect(),
        }
    }
}

/// Run a query.
///
/// The answer streams, in the format that `Accept` asks for. If the query fails after it has begun, the body
/// ends malformed and the connection breaks; the receipt named by `x-vlake-query-id` has the cause.
#[utoipa::path(
    post,
    path = "/v1/query",
    tag = "queries",
    request_body(content((QueryRequest = "application/json"), (String = "text/plain"))),
    responses((
        status = OK,
        description = "The rows",
        headers(("x-vlake-query-id" = Uuid)),
        content(
            (QueryAnswer = "application/json"),
            ("application/x-ndjson"),
            ("text/csv"),
            ("application/vnd.apache.parquet"),
            ("application/vnd.apache.arrow.stream"),
        )
    ))
)]
async fn run_query(Caller(session): Caller, headers: HeaderMap, RawBody(body): RawBody) -> Answer<Response> {
    let format = Format::asked(&headers)?.unwrap_or(Format::Json);
    // No SQL begins with a brace, and clients such as curl send JSON under another content type.
    let says_json = headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(b"application/json"));
    let question = if says_json || body.trim_ascii_start().starts_with(b"{") {
        let QueryRequest { sql, params, source } = from_json(&body)?;
        Question { sql, params: params.unwrap_or_default(), source }
    } else {
        Question {
            sql: String::from_utf8(body).map_err(|_| Error::invalid("the SQL is not UTF-8"))?,
            ..Question::default()
        }
    };
    Ok(results::respond(session.query(question).await?, format).await)
}

/// List the receipts of queries, newest first: the caller's own, or all for an administrator.
#[utoipa::path(
    get, path = "/v1/queries", tag = "queries",
    params(QuerySearch),
    responses((status = OK, description = "A page", body = Page<Receipt>))
)]
async fn list_queries(
    Caller(session): Caller,
    Query(search): Query<QuerySearch>,
) -> Answer<Json<Page<Receipt>>> {
    let state = search.state.map(|state| serde_json::from_value::<vlake_receipts::State>(state.into()));
    let state = state.transpose().map_err(|cause| Error::invalid(format!("state is not valid: {cause}")))?;
    let paging = Paging { limit: search.limit.or(Some(RECEIPTS_PER_PAGE)), cursor: search.cursor };
    let list = move |session: &Session| {
        let (mut skip_past, limit, mut found) = (paging.after::<Uuid>()?, paging.limit()?, Vec::new());
        session.receipts(|receipt| {
            if skip_past.is_some() {
                skip_past.take_if(|last| *last == receipt.id);
            } else if state.is_none_or(|state| state == receipt.state)
                && search.user.as_ref().is_none_or(|user| *user == receipt.user)
            {
                found.push(Receipt::from(receipt));
            }
            if found.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        paging.page(found, |receipt| receipt.id)
    };
    Ok(Json(session.blocking(list).await?))
}

/// Show a query's receipt.
#[utoipa::path(
    get, path = "/v1/queries/{id}", tag = "queries",
    params(("id" = Uuid, Path)),
    responses((status = OK, description = "The receipt", body = Receipt))
)]
async fn get_query(Caller(session): Caller, Path(id): Path<String>) -> Answer<Json<Receipt>> {
    Ok(Json(session.blocking(move |session| session.receipt(&id)).await?.into()))
}

/// Cancel a query, at its sources too. Its receipt stays.
#[utoipa::path(
    delete, path = "/v1/queries/{id}", tag = "queries",
    params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It is no longer running"))
)]
async fn cancel_query(Caller(session): Caller, Path(id): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.cancel(&id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
