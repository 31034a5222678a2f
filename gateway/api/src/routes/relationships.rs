use axum::Json;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_graph::Standing;
use vlake_lake::{End, Join, JoinPath, Session, sql_name};

use super::Routes;
use crate::extract::{Body, Caller, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(relationships_of_dataset))
        .routes(routes!(list_relationships, add_relationship))
        .routes(routes!(decide_relationship))
        .routes(routes!(find_relationships))
        .routes(routes!(join_path))
}

/// Columns of one dataset that refer to a key of another.
#[derive(Serialize, ToSchema)]
struct Relationship {
    /// Null for a foreign key.
    id: Option<Uuid>,
    from: RelationshipEnd,
    to: RelationshipEnd,
    /// `foreign_key` if the source declares it; else `proposed`, `confirmed` or `rejected`.
    kind: &'static str,
    /// For a caller who may read all of both datasets, if it held when it was last tried.
    evidence: Option<Evidence>,
    decided_by: Option<String>,
    /// The caller may confirm or reject it.
    may_decide: bool,
}

#[derive(Serialize, ToSchema)]
struct RelationshipEnd {
    id: Uuid,
    dataset: String,
    sql_name: String,
    /// In the same order at both ends.
    columns: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Evidence {
    /// Why it was tried.
    reason: String,
    /// Different values of the referring columns, and how many of them the key has.
    sampled: u64,
    found: u64,
    /// The share that was found.
    overlap: f64,
    checked_at: DateTime<Utc>,
}

impl From<End> for RelationshipEnd {
    fn from(End { source, head, columns, .. }: End) -> Self {
        let sql_name = sql_name(&source, &head).unwrap_or_default();
        Self { id: head.id, dataset: source.qualify(&head.name), sql_name, columns }
    }
}

impl From<Join> for Relationship {
    fn from(join: Join) -> Self {
        let evidence = |vlake_graph::Evidence { reason, sampled, found, checked_at }| Evidence {
            reason,
            sampled,
            found,
            overlap: found as f64 / sampled as f64,
            checked_at,
        };
        let stored = join.relationship.as_ref();
        Self {
            id: stored.map(vlake_graph::Relationship::id),
            kind: join.kind(),
            evidence: stored.and_then(|own| own.evidence.clone()).map(evidence),
            decided_by: stored.and_then(|own| own.decided_by.clone()),
            may_decide: join.may_decide,
            from: join.from.into(),
            to: join.to.into(),
        }
    }
}

fn shown(joins: Vec<Join>) -> Vec<Relationship> {
    joins.into_iter().map(Into::into).collect()
}

/// List the joins from a dataset and to it: its foreign keys, and the relationships that are not rejected.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/relationships", tag = "relationships",
    params(("dataset" = String, Path, description = "Its id or name")),
    responses((status = OK, description = "All that the caller may see", body = Page<Relationship>))
)]
async fn relationships_of_dataset(
    Caller(session): Caller,
    Path(key): Path<String>,
) -> Answer<Json<Page<Relationship>>> {
    Ok(Json(Page { items: shown(session.blocking(move |session| session.joins(&key)).await?), next: None }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// `proposed`, `confirmed` or `rejected`.
    #[param(value_type = Option<String>)]
    kind: Option<Standing>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List the relationships whose columns the caller may read. Foreign keys are not among them.
#[utoipa::path(
    get, path = "/v1/relationships", tag = "relationships",
    params(Listing),
    responses((status = OK, description = "A page", body = Page<Relationship>))
)]
async fn list_relationships(
    Caller(session): Caller,
    Query(listing): Query<Listing>,
) -> Answer<Json<Page<Relationship>>> {
    let Listing { kind, limit, cursor } = listing;
    let wanted =
        move |session: &Session| session.relationships(|own| kind.is_none_or(|kind| kind == own.standing));
    let (paging, mut all) = (Paging { limit, cursor }, shown(session.blocking(wanted).await?));
    let key = |own: &Relationship| [&own.from, &own.to].map(|end| (end.dataset.clone(), end.columns.clone()));
    let after = paging.after()?;
    all.retain(|own| Some(key(own)) > after);
    Ok(Json(paging.page(all, key)?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRelationship {
    from: NewEnd,
    to: NewEnd,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewEnd {
    /// Its id or name.
    dataset: String,
    columns: Vec<String>,
}

/// Add a relationship, as confirmed. For a steward of the dataset that refers.
#[utoipa::path(
    post, path = "/v1/relationships", tag = "relationships",
    request_body = NewRelationship,
    responses((status = CREATED, description = "Added", body = Relationship))
)]
async fn add_relationship(
    Caller(session): Caller,
    Body(new): Body<NewRelationship>,
) -> Answer<(StatusCode, Json<Relationship>)> {
    let [from, to] = [new.from, new.to].map(|end| (end.dataset, end.columns));
    Ok((
        StatusCode::CREATED,
        Json(session.blocking(|session| session.add_relationship(from, to)).await?.into()),
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Ruling {
    /// `confirmed`, `rejected`, or `proposed` to take either back. One that has no evidence is then removed.
    #[schema(value_type = String)]
    kind: Standing,
}

/// Confirm or reject a relationship. For a steward of the dataset that refers.
#[utoipa::path(
    patch, path = "/v1/relationships/{id}", tag = "relationships",
    params(("id" = String, Path)),
    request_body = Ruling,
    responses((status = OK, description = "Decided", body = Relationship))
)]
async fn decide_relationship(
    Caller(session): Caller,
    Path(id): Path<String>,
    Body(ruling): Body<Ruling>,
) -> Answer<Json<Relationship>> {
    Ok(Json(session.blocking(move |session| session.decide_relationship(&id, ruling.kind)).await?.into()))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Finding {
    /// Only those with an end in this source.
    source: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Findings {
    /// How many guesses were tried on the values.
    tried: usize,
    /// Those that hold.
    relationships: Vec<Relationship>,
    /// What could not be tried, and why.
    warnings: Vec<String>,
}

/// Look for relationships now, by sampling the sources. For administrators.
#[utoipa::path(
    post, path = "/v1/relationships/find", tag = "relationships",
    params(Finding),
    responses((status = OK, description = "What was found", body = Findings))
)]
async fn find_relationships(
    Caller(session): Caller,
    Query(finding): Query<Finding>,
) -> Answer<Json<Findings>> {
    let vlake_lake::Round { tried, found, warnings, .. } =
        session.find_relationships(finding.source.as_deref()).await?;
    let found =
        session.refreshed().blocking(move |session| session.relationships(|own| found.contains(&own.id())));
    Ok(Json(Findings { tried, relationships: shown(found.await?), warnings }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Between {
    /// A dataset's id or name.
    from: String,
    to: String,
}

#[derive(Serialize, ToSchema)]
struct Joining {
    /// It gives the columns of the two datasets.
    sql: String,
    /// In the order in which the SQL has them.
    joins: Vec<Relationship>,
    /// Of joins that are unconfirmed, that repeat rows, or that have a rival.
    warnings: Vec<String>,
}

/// Show the joins that lead from one dataset to another, as SQL that the caller can run.
#[utoipa::path(
    get, path = "/v1/join", tag = "relationships",
    params(Between),
    responses((status = OK, description = "The path", body = Joining))
)]
async fn join_path(
    Caller(session): Caller,
    Query(Between { from, to }): Query<Between>,
) -> Answer<Json<Joining>> {
    let JoinPath { joins, sql, warnings } =
        session.blocking(move |session| session.join_path(&from, &to)).await?;
    Ok(Json(Joining { sql, joins: shown(joins), warnings }))
}
