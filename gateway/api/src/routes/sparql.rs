//! The SPARQL 1.1 protocol.

use axum::extract::RawQuery;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;
use vlake_graph::{Query, ResultFormat};
use vlake_lake::{Error, Result, Session};

use super::Routes;
use crate::extract::{Caller, Path, RawBody, base_url, media_type, negotiate};
use crate::problem::Answer;
use vlake_connector::is_formula;

const OF_ROWS: [(&str, ResultFormat); 6] = [
    ("application/sparql-results+json", ResultFormat::Json),
    ("application/sparql-results+xml", ResultFormat::Xml),
    ("text/csv", ResultFormat::Csv(is_formula)),
    ("text/tab-separated-values", ResultFormat::Tsv),
    ("application/json", ResultFormat::Json),
    ("application/xml", ResultFormat::Xml),
];
const OF_GRAPHS: [(&str, ResultFormat); 6] = [
    ("text/turtle", ResultFormat::Turtle),
    ("application/n-triples", ResultFormat::NTriples),
    ("application/ld+json", ResultFormat::JsonLd),
    ("application/rdf+xml", ResultFormat::RdfXml),
    ("application/json", ResultFormat::JsonLd),
    ("application/xml", ResultFormat::RdfXml),
];

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_sparql, post_sparql))
        .routes(routes!(get_graph_sparql, post_graph_sparql))
}

enum Operation {
    Query(String),
    Update(String),
}

/// Other parameters are passed over, as clients add their own.
fn operations(encoded: &[u8]) -> Result<Vec<Operation>> {
    let operation = |(name, value): (std::borrow::Cow<'_, str>, std::borrow::Cow<'_, str>)| match &*name {
        "query" => Some(Ok(Operation::Query(value.into()))),
        "update" => Some(Ok(Operation::Update(value.into()))),
        _ if name.ends_with("-graph-uri") && !value.is_empty() => {
            Some(Err(Error::invalid(format!("no other graphs can be chosen, so give no {name}"))))
        }
        _ => None,
    };
    url::form_urlencoded::parse(encoded).filter_map(operation).collect()
}

fn format_of(headers: &HeaderMap, gives_graph: bool) -> Result<ResultFormat> {
    let format =
        negotiate(headers, if gives_graph { &OF_GRAPHS } else { &OF_ROWS }).map_err(|failure| failure.0)?;
    let is_exact = headers
        .get(header::ACCEPT)
        .and_then(|own| own.to_str().ok())
        .is_some_and(|own| own.contains("exact=true"));
    Ok(match format.unwrap_or(ResultFormat::Json) {
        ResultFormat::Csv(_) if is_exact => ResultFormat::Csv(|_| false),
        other => other,
    })
}

/// Those of a URL's query, and of a body.
fn all_operations(query: Option<String>, headers: &HeaderMap, body: &[u8]) -> Result<Vec<Operation>> {
    let mut all = operations(query.unwrap_or_default().as_bytes())?;
    let text = || String::from_utf8(body.into()).map_err(|_| Error::invalid("the SPARQL is not UTF-8"));
    match media_type(headers).as_deref() {
        Some("application/sparql-query") => all.push(Operation::Query(text()?)),
        Some("application/sparql-update") => all.push(Operation::Update(text()?)),
        Some("application/x-www-form-urlencoded") => all.extend(operations(body)?),
        _ => {}
    }
    Ok(all)
}

/// `query` makes the query, on a thread whose stack is deep enough for it.
pub(super) async fn respond(
    session: Session,
    headers: HeaderMap,
    query: impl FnOnce(&Session) -> Result<Query> + Send + 'static,
) -> Answer<Response> {
    let run = move |session: &Session| {
        let query = query(session)?;
        let format = format_of(&headers, query.gives_graph())?;
        session.sparql(query, &base_url(&headers), format)
    };
    let answer = session.in_turn(run).await?;
    Ok(([(header::CONTENT_TYPE, answer.media_type)], answer.bytes).into_response())
}

async fn perform(
    session: Session,
    headers: HeaderMap,
    mut operations: Vec<Operation>,
    may_update: bool,
) -> Answer<Response> {
    match operations.pop().filter(|_| operations.is_empty()) {
        Some(Operation::Query(text)) => respond(session, headers, move |session| session.parse_sparql(&text)).await,
        Some(Operation::Update(text)) if may_update => {
            let changed = session.in_turn(move |session| session.sparql_update(&text, &base_url(&headers))).await?;
            Ok((StatusCode::NO_CONTENT, [("x-vlake-changed", changed.to_string())]).into_response())
        }
        Some(_) => Err(Error::invalid("an update must be sent by POST").into()),
        None => Err(Error::invalid(
            "give one query or one update, as a parameter or as a body of application/sparql-query or application/sparql-update",
        )
        .into()),
    }
}

/// Run a SPARQL query on as much of the catalog as the caller may see.
#[utoipa::path(
    get, path = "/sparql", tag = "catalog",
    params(("query" = String, Query)),
    responses((status = OK, description = "The answer", content(
        ("application/sparql-results+json"), ("application/sparql-results+xml"), ("text/csv"), ("text/tab-separated-values"),
        ("text/turtle"), ("application/n-triples"), ("application/ld+json"), ("application/rdf+xml"))))
)]
async fn get_sparql(
    Caller(session): Caller,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Answer<Response> {
    perform(session, headers, operations(query.unwrap_or_default().as_bytes())?, false).await
}

/// Run a SPARQL query, or an update within the caller's rights.
#[utoipa::path(
    post, path = "/sparql", tag = "catalog",
    request_body(content((String = "application/sparql-query"), (String = "application/sparql-update"), (String = "application/x-www-form-urlencoded"))),
    responses(
        (status = OK, description = "A query's answer, as for GET"),
        (status = NO_CONTENT, description = "Updated", headers(("x-vlake-changed" = u64, description = "How many tags, datasets and policies"))))
)]
async fn post_sparql(
    Caller(session): Caller,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    RawBody(body): RawBody,
) -> Answer<Response> {
    let all = all_operations(query, &headers, &body)?;
    perform(session, headers, all, true).await
}

async fn ask_graph(
    session: Session,
    key: String,
    headers: HeaderMap,
    all: Vec<Operation>,
) -> Answer<Response> {
    let Ok([Operation::Query(text)]) = <[_; 1]>::try_from(all) else {
        let why =
            "give one query, as a parameter or as a body of application/sparql-query; a graph is only read";
        return Err(Error::invalid(why).into());
    };
    let query = session.clone().blocking(move |session| session.parse_graph_query(&key, &text)).await?;
    let format = format_of(&headers, query.gives_graph())?;
    let answer = session.ask_graph(query, format).await?;
    Ok(([(header::CONTENT_TYPE, answer.media_type)], answer.bytes).into_response())
}

/// Run a SPARQL query on a graph dataset.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/sparql", tag = "datasets",
    params(("dataset" = String, Path, description = "Its id or name"), ("query" = String, Query)),
    responses((status = OK, description = "The answer, as /sparql gives one"))
)]
async fn get_graph_sparql(
    Caller(session): Caller,
    Path(key): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Answer<Response> {
    ask_graph(session, key, headers, operations(query.unwrap_or_default().as_bytes())?).await
}

/// Run a SPARQL query on a graph dataset, from the body.
#[utoipa::path(
    post, path = "/v1/datasets/{dataset}/sparql", tag = "datasets",
    params(("dataset" = String, Path, description = "Its id or name")),
    request_body(content((String = "application/sparql-query"), (String = "application/x-www-form-urlencoded"))),
    responses((status = OK, description = "The answer, as /sparql gives one"))
)]
async fn post_graph_sparql(
    Caller(session): Caller,
    Path(key): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    RawBody(body): RawBody,
) -> Answer<Response> {
    let all = all_operations(query, &headers, &body)?;
    ask_graph(session, key, headers, all).await
}
