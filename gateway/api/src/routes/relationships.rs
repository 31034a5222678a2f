use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{End, sql_name};

use super::Routes;
use crate::extract::{Caller, Path};
use crate::paging::Page;
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_relationships))
}

#[derive(Serialize, ToSchema)]
struct Relationship {
    from: RelationshipEnd,
    to: RelationshipEnd,
    /// `foreign_key`: the source declares it.
    kind: &'static str,
}

#[derive(Serialize, ToSchema)]
struct RelationshipEnd {
    id: Uuid,
    dataset: String,
    sql_name: String,
    /// In the same order at both ends.
    columns: Vec<String>,
}

impl From<End> for RelationshipEnd {
    fn from(End { source, head, columns }: End) -> Self {
        let sql_name = sql_name(&source, &head).unwrap_or_default();
        Self { id: head.id, dataset: source.qualify(&head.name), sql_name, columns }
    }
}

/// List the joins from a dataset and to it.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/relationships", tag = "datasets",
    params(("dataset" = String, Path, description = "Its id or name")),
    responses((status = OK, description = "All whose two ends the caller may see", body = Page<Relationship>))
)]
async fn list_relationships(
    Caller(session): Caller,
    Path(key): Path<String>,
) -> Answer<Json<Page<Relationship>>> {
    let found = session.blocking(move |session| session.relationships(&key)).await?;
    let shown = |own: vlake_lake::Relationship| Relationship {
        from: own.from.into(),
        to: own.to.into(),
        kind: "foreign_key",
    };
    let mut items = Vec::from_iter(found.into_iter().map(shown));
    items.sort_by(|a, b| (&a.from.dataset, &a.from.columns).cmp(&(&b.from.dataset, &b.from.columns)));
    Ok(Json(Page { items, next: None }))
}
