use std::collections::BTreeSet;

use axum::Json;
use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{Breakage, Result, Session};

use super::Routes;
use crate::extract::{Caller, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(changes_of_source)).routes(routes!(changes_of_dataset))
}

#[derive(Serialize, ToSchema)]
pub(super) struct SchemaChange {
    /// When a harvest found it.
    at: DateTime<Utc>,
    dataset: String,
    dataset_id: Uuid,
    /// `added`, `removed`, `renamed` or `changed`.
    change: &'static str,
    renamed_from: Option<String>,
    added_columns: Vec<String>,
    dropped_columns: Vec<String>,
    retyped_columns: Vec<Retyped>,
    breaks: Broken,
}

#[derive(Serialize, ToSchema)]
struct Retyped {
    column: String,
    from: String,
    to: String,
}

#[derive(Serialize, ToSchema)]
struct Broken {
    views: BTreeSet<String>,
    policies: BTreeSet<String>,
    /// Up to 20 that succeeded in the 7 days before, and read what was removed, renamed or retyped.
    queries: Vec<BrokenQuery>,
}

#[derive(Serialize, ToSchema)]
struct BrokenQuery {
    id: Uuid,
    user: String,
    started_at: DateTime<Utc>,
}

impl From<Breakage> for SchemaChange {
    fn from(Breakage { change: own, queries }: Breakage) -> Self {
        let change = match (&own.old_name, &own.new_name) {
            (None, _) => "added",
            (_, None) => "removed",
            (old, new) if old != new => "renamed",
            _ => "changed",
        };
        let queries = queries.into_iter().map(|own| BrokenQuery {
            id: own.id,
            user: own.user,
            started_at: own.started_at,
        });
        Self {
            at: own.at,
            renamed_from: own.old_name.clone().filter(|_| change == "renamed"),
            dataset: own.new_name.or(own.old_name).unwrap_or_default(),
            dataset_id: own.dataset,
            change,
            added_columns: own.added,
            dropped_columns: own.dropped,
            retyped_columns: own
                .retyped
                .into_iter()
                .map(|own| Retyped { column: own.column, from: own.from, to: own.to })
                .collect(),
            breaks: Broken { views: own.views, policies: own.policies, queries: queries.collect() },
        }
    }
}

fn page(
    session: &Session,
    mut changes: Vec<vlake_graph::SchemaChange>,
    paging: &Paging,
) -> Result<Page<SchemaChange>> {
    let after: Option<(Uuid, Uuid)> = paging.after()?;
    changes.retain(|own| after.is_none_or(|after| (own.harvest, own.dataset) < after));
    let Page { items, next } = paging.page(changes, |own| (own.harvest, own.dataset))?;
    Ok(Page { items: session.breakages(items)?, next }.map(Into::into))
}

/// List how a source's tables have changed, newest first, with what each change broke.
#[utoipa::path(
    get, path = "/v1/sources/{name}/changes", tag = "sources",
    params(("name" = String, Path), Paging),
    responses((status = OK, description = "A page", body = Page<SchemaChange>))
)]
async fn changes_of_source(
    Caller(session): Caller,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<SchemaChange>>> {
    Ok(Json(
        session.blocking(move |session| page(session, session.changes_of_source(&name)?, &paging)).await?,
    ))
}

/// List how one table has changed, likewise.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/changes", tag = "datasets",
    params(("dataset" = String, Path, description = "Its id or name"), Paging),
    responses((status = OK, description = "A page", body = Page<SchemaChange>))
)]
async fn changes_of_dataset(
    Caller(session): Caller,
    Path(key): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<SchemaChange>>> {
    Ok(Json(
        session.blocking(move |session| page(session, session.changes_of_dataset(&key)?, &paging)).await?,
    ))
}
