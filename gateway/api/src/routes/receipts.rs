//! What has been read: the receipts of queries.

use std::collections::BTreeSet;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{Error, Part, ReceiptFilter, Session};

use super::Routes;
use crate::extract::{Caller, Path, Query};
use crate::logs::{answer, page_of, past};
use crate::paging::{Page, Paging};
use crate::problem::Answer;
use crate::rdf;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_queries))
        .routes(routes!(get_query, cancel_query))
        .routes(routes!(list_readers))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct QuerySearch {
    user: Option<String>,
    /// `running`, `succeeded`, `failed`, `cancelled` or `interrupted`.
    state: Option<String>,
    /// Its id or name.
    dataset: Option<String>,
    column: Option<String>,
    /// A time, a date, or how long ago, such as `30d`.
    since: Option<String>,
    until: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ReaderSearch {
    column: Option<String>,
    /// A time, a date, or how long ago, such as `30d`.
    since: Option<String>,
    until: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Receipt {
    id: Uuid,
    user: String,
    /// The user whose rights an administrator ran it with.
    as_user: Option<String>,
    /// `token`, `oidc` or `kerberos`.
    signed_in_by: Option<String>,
    /// `rest`, `postgres`, `flight`, `mcp` or `task`.
    protocol: Option<String>,
    sql: String,
    params: Vec<Value>,
    /// `running`, `succeeded`, `failed`, `cancelled`, or `interrupted` if the gateway stopped first.
    #[schema(value_type = String)]
    state: vlake_receipts::State,
    started_at: DateTime<Utc>,
    ended_at: Option<DateTime<Utc>>,
    rows: u64,
    /// Of the answer, before it was encoded.
    bytes: u64,
    error: Option<QueryError>,
    datasets: Vec<String>,
    /// Those that the SQL read or tested.
    columns: Vec<ColumnUse>,
    views: BTreeSet<String>,
    /// Only administrators see them.
    policies: Vec<PolicyUse>,
    scans: Vec<Scan>,
    /// For an `EXPLAIN`, which reads nothing: what it would have sent.
    planned_scans: Vec<Scan>,
    /// The root first. It is empty until the query has ended, and for one of more than 200 steps.
    plan: Vec<Step>,
}

#[derive(Serialize, ToSchema)]
struct Step {
    /// `Read` runs in a source. The others, such as `Join`, `Group` and `Sort`, run in the gateway.
    operation: String,
    /// Lines such as `on=(id = customer_id)`, cut at 240 bytes.
    detail: Option<String>,
    /// How many it gave, if it ran and they were counted.
    rows: Option<u64>,
    /// Places in `plan`.
    inputs: Vec<usize>,
    /// For a `Read`, its place in `scans` or `planned_scans`.
    scan: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct QueryError {
    code: String,
    detail: String,
}

#[derive(Serialize, ToSchema)]
struct ColumnUse {
    dataset: String,
    name: String,
    masked: bool,
}

#[derive(Serialize, ToSchema)]
struct PolicyUse {
    name: String,
    version: String,
}

#[derive(Serialize, ToSchema)]
struct Scan {
    /// Several, with commas between them, where the source did a join.
    table: String,
    source: String,
    /// Which join keys narrowed it, or why they did not.
    notes: Vec<String>,
    /// What the source was sent. Only administrators see a policy's part of it.
    statement: String,
    /// Counted after the row filters and the masks.
    rows: u64,
    bytes: u64,
    /// From having a connection until the last row was taken.
    microseconds: u64,
}

impl From<vlake_receipts::Receipt> for Receipt {
    fn from(receipt: vlake_receipts::Receipt) -> Self {
        let columns = receipt.datasets.iter().flat_map(|used| {
            let column = |name: &String| ColumnUse {
                dataset: used.name.clone(),
                name: name.clone(),
                masked: used.masked.contains(name),
            };
            used.columns.iter().flatten().map(column)
        });
        let scan = |own: vlake_receipts::ScanRecord| Scan {
            table: own.table,
            statement: own.statement,
            rows: own.rows,
            bytes: own.bytes,
            microseconds: own.microseconds,
            source: own.source,
            notes: own.notes,
        };
        let step = |vlake_receipts::StepRecord { operation, detail, rows, inputs, scan }| Step {
            operation,
            detail: Some(detail).filter(|own| !own.is_empty()),
            rows,
            inputs,
            scan,
        };
        Self {
            columns: columns.collect(),
            id: receipt.id,
            user: receipt.user,
            as_user: receipt.as_user,
            signed_in_by: receipt.signed_in_by,
            protocol: receipt.protocol,
            sql: receipt.sql,
            params: receipt.params,
            state: receipt.state,
            started_at: receipt.started_at,
            ended_at: receipt.ended_at,
            rows: receipt.rows,
            bytes: receipt.bytes,
            error: receipt.error.map(|error| QueryError { code: error.code, detail: error.detail }),
            datasets: receipt.datasets.into_iter().map(|dataset| dataset.name).collect(),
            views: receipt.views,
            policies: receipt
                .policies
                .into_iter()
                .map(|own| PolicyUse { name: own.name, version: own.version })
                .collect(),
            scans: receipt.scans.into_iter().map(scan).collect(),
            planned_scans: receipt.planned_scans.into_iter().map(scan).collect(),
            plan: receipt.plan.into_iter().map(step).collect(),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Reader {
    user: String,
    queries: u64,
    /// Those in which they read it with no mask.
    unmasked: u64,
    first_read_at: DateTime<Utc>,
    last_read_at: DateTime<Utc>,
    /// The dataset itself, or the source's views that show it.
    through: BTreeSet<String>,
}

/// List the receipts of queries, newest first: the caller's own, or all for an administrator.
#[utoipa::path(
    get, path = "/v1/queries", tag = "queries",
    params(QuerySearch),
    responses((status = OK, description = "A page", content((Page<Receipt> = "application/json"), (String = "text/turtle"), (Object = "application/ld+json"))))
)]
async fn list_queries(
    Caller(session): Caller,
    Query(search): Query<QuerySearch>,
    headers: HeaderMap,
) -> Answer<Response> {
    let QuerySearch { user, state, dataset, column, since, until, limit, cursor } = search;
    let state = state.map(|state| serde_json::from_value::<vlake_receipts::State>(state.into()));
    let state = state.transpose().map_err(|cause| Error::invalid(format!("state is not valid: {cause}")))?;
    let paging = Paging { limit, cursor };
    let filter = ReceiptFilter {
        user,
        state,
        cursor: paging.after()?,
        dataset,
        column,
        since: past("since", since)?,
        until: past("until", until)?,
    };
    let list = move |session: &Session| {
        page_of(
            paging,
            |receipt: &vlake_receipts::Receipt| receipt.id,
            |visit| session.receipts(&filter, visit),
        )
    };
    answer::<_, Receipt>(session.clone(), session.blocking(list).await?, Part::Receipts, &headers).await
}

/// Show a query's receipt, in JSON or in PROV-O.
#[utoipa::path(
    get, path = "/v1/queries/{id}", tag = "queries",
    params(("id" = Uuid, Path)),
    responses((status = OK, description = "The receipt", content((Receipt = "application/json"), (String = "text/turtle"), (Object = "application/ld+json"))))
)]
async fn get_query(Caller(session): Caller, Path(id): Path<String>, headers: HeaderMap) -> Answer<Response> {
    let receipt = session.clone().blocking(move |session| session.receipt(&id)).await?;
    match rdf::asked(&headers) {
        Some(_) => rdf::respond(session, Part::Receipts(vec![receipt]), &headers).await,
        None => Ok(Json(Receipt::from(receipt)).into_response()),
    }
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

/// List who has read a dataset, or one of its columns. For administrators and its stewards.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/readers", tag = "access",
    params(("dataset" = String, Path, description = "Its id or name"), ReaderSearch),
    responses((status = OK, description = "All of them", body = Page<Reader>))
)]
async fn list_readers(
    Caller(session): Caller,
    Path(key): Path<String>,
    Query(search): Query<ReaderSearch>,
) -> Answer<Json<Page<Reader>>> {
    let (since, until) = (past("since", search.since)?, past("until", search.until)?);
    let filter = ReceiptFilter { column: search.column, since, until, ..ReceiptFilter::default() };
    let items = session.blocking(move |session| session.readers(&key, &filter)).await?;
    let reader = |vlake_lake::Reader { user, queries, unmasked, first_read_at, last_read_at, through }| {
        Reader { user, queries, unmasked, first_read_at, last_read_at, through }
    };
    Ok(Json(Page { items, next: None }.map(reader)))
}
