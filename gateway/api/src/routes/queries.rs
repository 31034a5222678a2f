use axum::http::{HeaderMap, header};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{Error, Question};

use super::Routes;
use crate::extract::{Caller, RawBody, from_json};
use crate::problem::Answer;
use crate::results::{self, Column, Format};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(run_query))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct QueryRequest {
    sql: String,
    /// The values of `$1`, `$2`… or of each `?`.
    params: Option<Vec<Value>>,
    /// The source of tables that are named without one.
    source: Option<String>,
    /// For an administrator: the user whose rights to run it with. The receipt names both.
    as_user: Option<String>,
}

/// The shape of an answer in JSON, which is written as it streams.
#[derive(Serialize, ToSchema)]
struct QueryAnswer {
    query_id: Uuid,
    columns: Vec<Column>,
    /// Decimals are strings, and dates and times are in ISO 8601.
    rows: Vec<Vec<Value>>,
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
async fn run_query(
    Caller(mut session): Caller,
    headers: HeaderMap,
    RawBody(body): RawBody,
) -> Answer<Response> {
    let format = Format::asked(&headers)?.unwrap_or(Format::Json);
    // No SQL begins with a brace, and clients such as curl send JSON under another content type.
    let says_json = headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(b"application/json"));
    let question = if says_json || body.trim_ascii_start().starts_with(b"{") {
        let QueryRequest { sql, params, source, as_user } = from_json(&body)?;
        if let Some(user) = as_user {
            session = session.as_user(&user, &sql)?;
        }
        Question { sql, params: params.unwrap_or_default(), source, ..Question::default() }
    } else {
        Question {
            sql: String::from_utf8(body).map_err(|_| Error::invalid("the SQL is not UTF-8"))?,
            ..Question::default()
        }
    };
    Ok(results::respond(session.query(question).await?, format).await)
}
