use axum::Json;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{Direction, LineageRequest, Node, NodeKey, Session};

use super::Routes;
use super::activities::Activity;
use crate::extract::{Caller, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_lineage)).routes(routes!(list_stale))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Reach {
    /// `up` to what it was made from, `down` to everything derived from it, or by default `both`.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    direction: Direction,
    /// The most steps from one dataset or view to the next. By default there is no bound.
    depth: Option<usize>,
    /// Only what this column is made from, or goes into.
    column: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Lineage {
    /// The id of the node that was asked about.
    root: String,
    nodes: Vec<LineageNode>,
    /// In the direction in which data flows.
    edges: Vec<Edge>,
    /// For views, of the sources and of the gateway, and for written tables.
    columns: Vec<ColumnEdge>,
    /// False if it was cut off at 10,000 nodes.
    complete: bool,
}

#[derive(Serialize, ToSchema)]
struct LineageNode {
    id: String,
    name: String,
    /// A dataset's type, `gateway_view` or `activity`.
    r#type: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    removed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stale: Option<Stale>,
    #[serde(skip_serializing_if = "Option::is_none")]
    activity: Option<Activity>,
}

#[derive(Serialize, ToSchema)]
struct Edge {
    from: String,
    to: String,
}

#[derive(Serialize, ToSchema)]
struct ColumnEdge {
    from: String,
    from_column: String,
    to: String,
    to_column: String,
}

#[derive(Serialize, ToSchema)]
struct Stale {
    id: Uuid,
    name: String,
    /// When its last successful run began.
    made_at: DateTime<Utc>,
    /// An input of that run.
    input: String,
    /// What has become of that input since: `changed`, `removed` or `stale`.
    reason: &'static str,
}

impl From<vlake_lake::Stale> for Stale {
    fn from(vlake_lake::Stale { id, name, made_at, input, reason }: vlake_lake::Stale) -> Self {
        Self { id, name, made_at, input, reason }
    }
}

fn id(key: &NodeKey) -> String {
    match key {
        NodeKey::Dataset(id) | NodeKey::Run(id) => id.to_string(),
        NodeKey::View(name) => format!("views.{name}"),
    }
}

fn node((key, node): (NodeKey, Node)) -> LineageNode {
    let plain = |name, r#type| LineageNode {
        id: id(&key),
        name,
        r#type,
        removed: false,
        stale: None,
        activity: None,
    };
    match node {
        Node::Dataset { name, kind, is_removed, stale } => {
            LineageNode { removed: is_removed, stale: stale.map(Into::into), ..plain(name, kind.as_str()) }
        }
        Node::View(view) => plain(format!("views.{}", view.name), "gateway_view"),
        Node::Run(run) => LineageNode {
            activity: Some(run.clone().into()),
            ..plain(format!("{}/{}", run.job, run.key), "activity")
        },
    }
}

/// Show what a dataset or a view was made from, and what was made from it.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/lineage", tag = "provenance",
    params(("dataset" = String, Path, description = "Its id or name, or views.NAME"), Reach),
    responses((status = OK, description = "As much as the caller may see", body = Lineage))
)]
async fn get_lineage(
    Caller(session): Caller,
    Path(key): Path<String>,
    Query(reach): Query<Reach>,
) -> Answer<Json<Lineage>> {
    let column = reach.column.filter(|name| !name.is_empty());
    let request =
        LineageRequest { direction: reach.direction, depth: reach.depth.unwrap_or(usize::MAX), column };
    let found = session.blocking(move |session| session.lineage(&key, &request)).await?;
    let column = |vlake_lake::ColumnEdge { from, to }| ColumnEdge {
        from: id(&from.0),
        from_column: from.1,
        to: id(&to.0),
        to_column: to.1,
    };
    let mut nodes: Vec<_> = found.nodes.into_iter().map(node).collect();
    nodes.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Json(Lineage {
        root: id(&found.root),
        nodes,
        edges: found.edges.iter().map(|(from, to)| Edge { from: id(from), to: id(to) }).collect(),
        columns: found.columns.into_iter().map(column).collect(),
        complete: found.is_complete,
    }))
}

/// List the derived datasets whose inputs have changed since they were made.
#[utoipa::path(
    get, path = "/v1/stale", tag = "provenance",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<Stale>))
)]
async fn list_stale(Caller(session): Caller, Query(paging): Query<Paging>) -> Answer<Json<Page<Stale>>> {
    Ok(Json(paging.by_name(session.blocking(Session::stale).await?, |own| own.name.clone())?.map(Into::into)))
}
