//! Changing what is said of datasets, and what awaits a steward.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vlake_lake::{Concern, DatasetChange, LabelChange, Position, Session};

use super::Routes;
use super::datasets::Dataset;
use crate::extract::{Body, Caller, Path, Query, nullable};
use crate::paging::{Page, Paging, cursor};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(change_dataset)).routes(routes!(list_reviews))
}

/// What is left out stays as it is, and null clears.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Curation {
    #[serde(default, deserialize_with = "nullable")]
    description: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    owner: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    keywords: Option<Option<BTreeSet<String>>>,
    #[serde(default, deserialize_with = "nullable")]
    tags: Option<Option<BTreeSet<String>>>,
    #[serde(default, deserialize_with = "nullable")]
    security_class: Option<Option<String>>,
    /// All the tags of each column that is named. An empty list says that it needs none.
    #[serde(default)]
    column_tags: BTreeMap<String, Option<BTreeSet<String>>>,
    /// For a possible rename: the dataset that it was, whose tags and policies it takes over, or null if it is new.
    #[serde(default, deserialize_with = "nullable")]
    renamed_from: Option<Option<String>>,
}

impl From<Curation> for DatasetChange {
    fn from(own: Curation) -> Self {
        let columns =
            own.column_tags.into_iter().map(|(name, tags)| (name, tags.unwrap_or_default())).collect();
        Self {
            description: own.description,
            owner: own.owner,
            keywords: own.keywords.map(Option::unwrap_or_default),
            labels: LabelChange {
                tags: own.tags.map(Option::unwrap_or_default),
                security_class: own.security_class,
                columns,
            },
            renamed_from: own.renamed_from,
            facts: None,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Review {
    /// `suggestion`, `new_column`, `possible_rename`, `closed` or `misfit`.
    #[schema(value_type = String)]
    kind: Concern,
    dataset: String,
    column: Option<String>,
    /// The one that is suggested.
    tag: Option<String>,
    /// The one that does not fit.
    policy: Option<String>,
    /// For a possible rename, the datasets that it may have been.
    formerly: Vec<String>,
    detail: String,
}

impl From<vlake_lake::Review> for Review {
    fn from(
        vlake_lake::Review { concern, dataset, column, tag, policy, formerly, detail }: vlake_lake::Review,
    ) -> Self {
        Self { kind: concern, dataset, column, tag, policy, formerly, detail }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ReviewSearch {
    source: Option<String>,
    cursor: Option<String>,
}

/// Describe or tag a dataset. No harvest changes what is said here.
#[utoipa::path(
    patch, path = "/v1/datasets/{dataset}", tag = "datasets",
    params(("dataset" = String, Path, description = "Its id or name")),
    request_body = Curation,
    responses((status = OK, description = "Changed", body = Dataset),
        (status = NO_CONTENT, description = "Changed, and now hidden from the caller"))
)]
async fn change_dataset(
    Caller(session): Caller,
    Path(key): Path<String>,
    Body(curation): Body<Curation>,
) -> Answer<Response> {
    let change = move |session: &Session| {
        session.change_dataset(&key, curation.into())?.map(|found| Dataset::new(session, found)).transpose()
    };
    Ok(session
        .blocking(change)
        .await?
        .map_or(StatusCode::NO_CONTENT.into_response(), |dataset| Json(dataset).into_response()))
}

/// List what awaits a steward, on the datasets that the caller governs.
///
/// A page covers up to 1,000 datasets, so one may be empty and still have a `next`.
#[utoipa::path(
    get, path = "/v1/reviews", tag = "datasets",
    params(ReviewSearch),
    responses((status = OK, description = "A page", body = Page<Review>))
)]
async fn list_reviews(
    Caller(session): Caller,
    Query(search): Query<ReviewSearch>,
) -> Answer<Json<Page<Review>>> {
    let after = Paging { limit: None, cursor: search.cursor }.after::<Position>()?;
    let source = search.source.filter(|name| !name.is_empty());
    let (items, last) = session.blocking(move |session| session.reviews(source.as_deref(), after)).await?;
    Ok(Json(Page { items, next: last.as_ref().and_then(cursor) }.map(Into::into)))
}
