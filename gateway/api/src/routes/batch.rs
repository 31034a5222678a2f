use std::collections::BTreeSet;

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use vlake_lake::{BatchOutcome, DatasetChange, Error, LabelChange};
use vlake_policy::Action;

use super::Routes;
use super::search::Search;
use crate::extract::{Body, Caller, nullable};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(change_datasets))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch {
    /// Their ids or names.
    datasets: Option<BTreeSet<String>>,
    /// All that this finds, with no word read as a typo.
    search: Option<Search>,
    /// How many datasets there must be, as a dry run has counted them.
    expect: Option<usize>,
    #[serde(default)]
    add: Marks,
    #[serde(default)]
    remove: Marks,
    #[serde(default, deserialize_with = "nullable")]
    owner: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    security_class: Option<Option<String>>,
    grant: Option<Grant>,
    /// Takes back what batches have granted.
    revoke: Option<Grant>,
    /// Take them out of the catalog. Their data is not touched.
    #[serde(default)]
    delete: bool,
    /// Check and count, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Marks {
    tags: BTreeSet<String>,
    keywords: BTreeSet<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Grant {
    /// Groups, `user/NAME` for one user, or `*` for everyone.
    to: BTreeSet<String>,
    /// By default `read` for a grant, and all for a revocation.
    #[schema(value_type = Option<Vec<String>>)]
    actions: Option<BTreeSet<Action>>,
}

#[derive(Serialize, ToSchema)]
struct Changed {
    datasets: usize,
    /// In a dry run, the names of up to 20 of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sample: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Change the tags, keywords, owner, class or permissions of many datasets, or delete them. All change, or none.
#[utoipa::path(
    post, path = "/v1/datasets/batch", tag = "datasets",
    request_body = Batch,
    responses((status = OK, description = "Changed", body = Changed))
)]
async fn change_datasets(Caller(session): Caller, Body(own): Body<Batch>) -> Answer<Json<Changed>> {
    if own.datasets.is_none() && own.search.is_none() {
        return Err(Error::invalid("a batch needs \"datasets\" or \"search\"").into());
    }
    let grant = |grant: Option<Grant>, usual: &[Action]| {
        let filled = |Grant { to, actions }| vlake_lake::Grant {
            to,
            actions: actions.unwrap_or_else(|| usual.iter().copied().collect()),
        };
        grant.map(filled).unwrap_or_default()
    };
    let (search, paging) = own.search.map(Search::filter).transpose()?.unzip();
    if paging.is_some_and(|own| own.limit.is_some() || own.cursor.is_some()) {
        return Err(
            Error::invalid("a batch takes all that its search finds, so give no limit or cursor").into()
        );
    }
    let labels = LabelChange { security_class: own.security_class, ..LabelChange::default() };
    let batch = vlake_lake::Batch {
        datasets: own.datasets.unwrap_or_default(),
        search,
        expected: own.expect,
        change: DatasetChange { owner: own.owner, labels, ..DatasetChange::default() },
        tags: [own.add.tags, own.remove.tags],
        keywords: [own.add.keywords, own.remove.keywords],
        grants: [grant(own.grant, &[Action::Read]), grant(own.revoke, &Action::ALL)],
        delete: own.delete,
        dry_run: own.dry_run,
    };
    let BatchOutcome { datasets, sample, warnings } =
        session.blocking(|session| session.change_datasets(batch)).await?;
    Ok(Json(Changed { datasets, sample, warnings }))
}
