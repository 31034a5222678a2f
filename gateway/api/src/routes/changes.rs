//! The record of changes to who may do what.

use axum::http::HeaderMap;
use axum::response::Response;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::{ChangeFilter, ChangeRecord, Error, Part, Recorded, SavedPolicy, Session};

use super::Routes;
use super::policies::Policy;
use super::tags::Tag;
use super::views::View;
use crate::extract::{Caller, Query};
use crate::logs::{answer, page_of, past};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_changes))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ChangeSearch {
    /// `policy`, `user`, `tag`, `view`, `labels`, `template` or `vocabulary`.
    kind: Option<String>,
    name: Option<String>,
    /// Who made it.
    user: Option<String>,
    since: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Change {
    id: Uuid,
    /// Who made it.
    user: String,
    at: DateTime<Utc>,
    /// `add`, `change` or `remove`.
    action: &'static str,
    kind: String,
    name: String,
    before: Option<Value>,
    after: Option<Value>,
}

impl From<ChangeRecord> for Change {
    fn from(ChangeRecord { id, user, at, kind, name, before, after, .. }: ChangeRecord) -> Self {
        let shown = |recorded| match recorded {
            Recorded::Policy { policy, on } => {
                json!(Policy::from(SavedPolicy { policy, on: *on, warnings: Vec::new() }))
            }
            Recorded::User { caller, disabled, tokens, claims } => json!({
                "groups": caller.groups, "attributes": caller.attributes, "disabled": disabled, "tokens": tokens, "claims": claims,
            }),
            Recorded::Tag(tag) => json!(Tag::from(&*tag)),
            Recorded::View(view) => json!(View::from(&*view)),
            Recorded::Template(template) => json!(super::templates::Template::from(&*template)),
            Recorded::Vocabulary { concepts, stores } => json!({"concepts": concepts, "stores": stores}),
            Recorded::Labels { labels, formerly } => json!({
                "tags": labels.tags, "security_class": labels.security_class, "column_tags": labels.columns, "formerly": formerly,
            }),
        };
        let action = if before.is_none() { "add" } else { after.as_ref().map_or("remove", |_| "change") };
        Self { id, user, at, action, kind, name, before: before.map(shown), after: after.map(shown) }
    }
}

/// List the changes to policies, users, tags, views, templates, vocabularies and datasets' labels, newest first. For administrators.
#[utoipa::path(
    get, path = "/v1/changes", tag = "access",
    params(ChangeSearch),
    responses((status = OK, description = "A page", content((Page<Change> = "application/json"), (String = "text/turtle"), (Object = "application/ld+json"))))
)]
async fn list_changes(
    Caller(session): Caller,
    Query(search): Query<ChangeSearch>,
    headers: HeaderMap,
) -> Answer<Response> {
    let ChangeSearch { kind, name, user, since, limit, cursor } = search;
    if kind.as_deref().is_some_and(|kind| {
        !["policy", "user", "tag", "view", "labels", "template", "vocabulary"].contains(&kind)
    }) {
        return Err(
            Error::invalid("kind must be policy, user, tag, view, labels, template or vocabulary").into()
        );
    }
    let filter = ChangeFilter { kind, name, user, since: past("since", since)? };
    let list = move |session: &Session| {
        page_of(
            Paging { limit, cursor },
            |record: &ChangeRecord| record.id,
            |visit| session.changes(&filter, visit),
        )
    };
    answer::<_, Change>(session.clone(), session.blocking(list).await?, Part::Changes, &headers).await
}
