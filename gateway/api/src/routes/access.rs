//! Why a user gets what they do, and what a change would do to that.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vlake_lake::{Error, Outcome, Verdict};
use vlake_policy::{Action, Effect, Rule};

use super::Routes;
use super::curation::Curation;
use super::policies::Policy;
use super::tags::Tag;
use crate::extract::{Body, Caller, Path, Query, moment};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(why)).routes(routes!(audience)).routes(routes!(preview))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Asking {
    user: String,
    /// The time to decide at, for policies with dates. By default now.
    at: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Why {
    user: String,
    dataset: String,
    /// The decision in a sentence.
    summary: String,
    #[schema(value_type = Vec<String>)]
    actions: BTreeSet<Action>,
    columns: Vec<ColumnAccess>,
    /// The conditions that each of their rows meets.
    filters: BTreeSet<String>,
    applied: Vec<AppliedRule>,
    passed_over: Vec<PassedOver>,
}

#[derive(Serialize, ToSchema)]
struct ColumnAccess {
    name: String,
    /// `clear`, `masked` or `hidden`.
    access: &'static str,
    mask: Option<String>,
    /// The policies that mask or hide it.
    policies: BTreeSet<String>,
}

#[derive(Serialize, ToSchema)]
struct AppliedRule {
    policy: String,
    version: String,
    #[schema(value_type = String)]
    effect: Effect,
    #[schema(value_type = Vec<String>)]
    actions: BTreeSet<Action>,
    /// Those that it is confined to.
    columns: Option<BTreeSet<String>>,
    /// The base table that it is on, if this is a view or a partition.
    via: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PassedOver {
    policy: String,
    reason: &'static str,
}

fn summary(why: &vlake_lake::Why) -> String {
    let (access, all) = (&why.access, why.dataset.entity.variables.len());
    let denies =
        |rule: &&Rule| rule.is(Effect::Deny) && rule.columns.is_none() && rule.policy.bears_on_reading();
    match (why.rights.rules().iter().find(denies), &access.closed) {
        _ if why.is_disabled => "the user is disabled".into(),
        _ if why.is_admin => "administrators pass every rule".into(),
        (Some(deny), _) => format!("the policy \"{}\" denies reading it", deny.policy.name),
        (_, Some(reason)) => format!("it is closed: {reason}"),
        _ if why.rights.reads_all() => "the user reads all of it".into(),
        _ if !why.rights.may(Action::Read) => "no policy allows the user to read it".into(),
        _ if all == 0 => "a raw file cannot be filtered or masked, so it cannot be read".into(),
        _ => format!(
            "the user reads {} rows and {} of {all} columns, {} of them masked",
            if access.filters.is_empty() { "all" } else { "some" },
            access.columns.len(),
            access.columns.values().flatten().count()
        ),
    }
}

impl Why {
    fn new(user: String, why: vlake_lake::Why) -> Self {
        let rules = why.rights.rules();
        let column = |name: &String| {
            let touches = |rule: &&Rule| rule.hides(name) || (rule.is(Effect::Mask) && rule.covers(name));
            let mask = why.access.columns.get(name);
            ColumnAccess {
                name: name.clone(),
                access: mask.map_or("hidden", |mask| if mask.is_some() { "masked" } else { "clear" }),
                mask: mask.cloned().flatten(),
                policies: rules.iter().filter(touches).map(|rule| rule.policy.name.clone()).collect(),
            }
        };
        let applied = |Rule { policy, columns, via, .. }: &Rule| AppliedRule {
            policy: policy.name.clone(),
            version: policy.version.clone(),
            effect: policy.effect,
            actions: match columns {
                Some(_) => &policy.actions & &[Action::Display, Action::Read].into(),
                None => policy.actions.clone(),
            },
            columns: columns.clone(),
            via: via.as_ref().map(|via| why.source.qualify(&via.base.name)),
        };
        Self {
            user,
            dataset: why.source.qualify(&why.dataset.head.name),
            summary: summary(&why),
            columns: why.dataset.entity.variables.iter().map(|variable| column(&variable.name)).collect(),
            applied: rules.iter().map(applied).collect(),
            passed_over: why
                .passed_over
                .iter()
                .map(|(policy, reason)| PassedOver { policy: policy.name.clone(), reason })
                .collect(),
            actions: why.access.actions,
            filters: why.access.filters,
        }
    }
}

/// Show what a user gets of a dataset, and by which rules. For administrators and its stewards.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/access", tag = "access",
    params(("dataset" = String, Path, description = "Its id or name"), Asking),
    responses((status = OK, description = "The decision", body = Why))
)]
async fn why(
    Caller(session): Caller,
    Path(key): Path<String>,
    Query(asking): Query<Asking>,
) -> Answer<Json<Why>> {
    let (at, user) = (moment("at", asking.at)?, asking.user);
    Ok(Json(
        session.blocking(move |session| Ok(Why::new(user.clone(), session.why(&key, &user, at)?))).await?,
    ))
}

#[derive(Serialize, ToSchema)]
struct Member {
    user: String,
    /// With those that the identity provider last gave.
    groups: BTreeSet<String>,
    #[schema(value_type = Vec<String>)]
    actions: BTreeSet<Action>,
    /// The decision in a sentence.
    summary: String,
    /// They read it with a filter, a mask or a hidden column.
    restricted: bool,
    /// Those that applied.
    policies: BTreeSet<String>,
}

/// List the users who may see a dataset, each with what they get. For administrators and its stewards.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/audience", tag = "access",
    params(("dataset" = String, Path, description = "Its id or name"), Paging),
    responses((status = OK, description = "A page", body = Page<Member>))
)]
async fn audience(
    Caller(session): Caller,
    Path(key): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Member>>> {
    let (after, most) = (paging.after()?, paging.limit()? + 1);
    let found = session.blocking(move |session| session.audience(&key, after, most)).await?;
    Ok(Json(paging.page(found, |(user, _)| user.caller.name.clone())?.map(|(user, why)| Member {
        user: user.caller.name.clone(),
        groups: user.with_claims(user.claims.as_ref()).caller.groups,
        summary: summary(&why),
        restricted: why.access.actions.contains(&Action::Read) && !why.rights.reads_all(),
        policies: why.rights.rules().iter().map(|rule| rule.policy.name.clone()).collect(),
        actions: why.access.actions,
    })))
}

/// Each member is keyed by name, and has what its own route takes. Null deletes a tag or a policy.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Proposal {
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Tag>)]
    tags: BTreeMap<String, Option<Tag>>,
    #[serde(default)]
    datasets: BTreeMap<String, Curation>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Policy>)]
    policies: BTreeMap<String, Option<Policy>>,
}

#[derive(Serialize, ToSchema)]
struct Preview {
    datasets: Vec<Impact>,
    views: Vec<Impact>,
    /// Those of the last 30 days, each named by its id.
    queries: Vec<Impact>,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Impact {
    name: String,
    users: BTreeSet<String>,
    /// `breaks`, `narrows`, `widens`, or `changes` if it both narrows and widens.
    #[schema(value_type = String)]
    effect: Verdict,
    details: BTreeSet<String>,
}

/// Show which users, views and recent queries a change would break, narrow or widen. Nothing is stored.
#[utoipa::path(
    post, path = "/v1/preview", tag = "access",
    request_body = Proposal,
    responses((status = OK, description = "What it would do", body = Preview))
)]
async fn preview(Caller(session): Caller, Body(wanted): Body<Proposal>) -> Answer<Json<Preview>> {
    let policy = |(name, policy): (String, Option<Policy>)| {
        Ok((name.clone(), policy.map(|own| own.request(name)).transpose()?))
    };
    let proposal = vlake_lake::Proposal {
        tags: wanted
            .tags
            .into_iter()
            .map(|(name, tag)| (name.clone(), tag.map(|tag| tag.named(name))))
            .collect(),
        datasets: wanted.datasets.into_iter().map(|(name, curation)| (name, curation.into())).collect(),
        policies: wanted.policies.into_iter().map(policy).collect::<Result<_, Error>>()?,
    };
    let found = session.blocking(|session| session.preview(proposal)).await?;
    let impact = |Outcome { name, users, verdict, details }| Impact { name, users, effect: verdict, details };
    let [datasets, views, queries] =
        [found.datasets, found.views, found.queries].map(|all| all.into_iter().map(impact).collect());
    Ok(Json(Preview { datasets, views, queries, warnings: found.warnings }))
}
