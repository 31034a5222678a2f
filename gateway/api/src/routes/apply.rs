use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, PartialSchema, ToSchema};
use utoipa_axum::routes;
use vlake_graph::{Curation, DEFAULT_STORE};
use vlake_lake::{ApplyMode, Declared, Error, Result, Session, Step};

use super::Routes;
use super::policies::Policy;
use super::sources::SourceSettings;
use super::tags::Tag;
use super::templates::Template;
use super::views::View;
use crate::extract::{Body, Caller, Query};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(apply)).routes(routes!(export)).routes(routes!(lake_file_schema))
}

/// The lake as a file.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct LakeFile {
    /// Tells this file from others that are applied to the same gateway, for pruning. By default `lake`.
    name: Option<String>,
    stores: Option<Vec<DeclaredStore>>,
    /// A source's settings replace its present ones. A stored secret stays unless another is given.
    sources: Option<Vec<SourceSettings>>,
    users: Option<Vec<DeclaredUser>>,
    tags: Option<Vec<Tag>>,
    datasets: Option<Vec<DeclaredDataset>>,
    policies: Option<Vec<Policy>>,
    views: Option<Vec<View>>,
    templates: Option<Vec<Template>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DeclaredStore {
    name: String,
    /// They must have been imported. Left out, they stay as they are.
    vocabularies: Option<BTreeSet<String>>,
}

/// A user who is added has no token yet.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DeclaredUser {
    name: String,
    #[serde(default)]
    groups: BTreeSet<String>,
    #[serde(default)]
    attributes: BTreeMap<String, String>,
    /// Left out, it stays as it is.
    disabled: Option<bool>,
}

/// What is said of a dataset.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DeclaredDataset {
    /// `source.schema.table` or `source.table`.
    name: String,
    description: Option<String>,
    owner: Option<String>,
    #[serde(default)]
    keywords: BTreeSet<String>,
    /// Each of these three stays as it is if it is left out.
    tags: Option<BTreeSet<String>>,
    security_class: Option<String>,
    /// A column that is not named loses its tags.
    column_tags: Option<BTreeMap<String, BTreeSet<String>>>,
}

impl TryFrom<LakeFile> for vlake_lake::LakeFile {
    type Error = Error;

    fn try_from(file: LakeFile) -> Result<Self> {
        let user = |DeclaredUser { name, groups, attributes, disabled }| Declared {
            caller: vlake_policy::Caller { name, groups, attributes },
            disabled,
        };
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let dataset =
            |DeclaredDataset { name, description, owner, keywords, tags, security_class, column_tags }| {
                let curation = Curation {
                    description: given(description),
                    owner: given(owner),
                    keywords,
                    ..Curation::default()
                };
                vlake_lake::DeclaredDataset { name, curation, tags, security_class, column_tags }
            };
        let name = |name: &Option<String>, list| {
            name.clone().ok_or_else(|| Error::invalid(format!("each of \"{list}\" needs a \"name\"")))
        };
        let tag = |tag: Tag| name(&tag.name, "tags").map(|name| tag.named(name));
        let view = |view: View| name(&view.name, "views").map(|name| view.request(name));
        let template = |own: Template| name(&own.name, "templates").and_then(|name| own.named(name));
        let policy = |policy: Policy| {
            let name = name(&policy.name, "policies")?;
            policy
                .request(name.clone())
                .map_err(|cause| Error::invalid(format!("policy \"{name}\": {cause}")))
        };
        Ok(Self {
            name: file.name.unwrap_or_else(|| "lake".into()),
            stores: file.stores.into_iter().flatten().map(|store| (store.name, store.vocabularies)).collect(),
            templates: file.templates.into_iter().flatten().map(template).collect::<Result<_>>()?,
            sources: file.sources.into_iter().flatten().map(TryInto::try_into).collect::<Result<_>>()?,
            users: file.users.into_iter().flatten().map(user).collect(),
            tags: file.tags.into_iter().flatten().map(tag).collect::<Result<_>>()?,
            views: file.views.into_iter().flatten().map(view).collect::<Result<_>>()?,
            datasets: file.datasets.into_iter().flatten().map(dataset).collect(),
            policies: file.policies.into_iter().flatten().map(policy).collect::<Result<_>>()?,
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Mode {
    /// Remove what a file of this name once held, and this one does not.
    #[serde(default)]
    prune: bool,
    /// Try it, with the sources that differ, and store nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, ToSchema)]
struct Applied {
    changes: Vec<Difference>,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Difference {
    /// `add`, `change` or `remove`.
    action: &'static str,
    /// `store`, `source`, `user`, `tag`, `dataset`, `labels`, `policy`, `view` or `template`.
    kind: &'static str,
    name: String,
    /// For a change, what differs.
    fields: Vec<String>,
}

/// Make the lake what a file says, wholly or not at all.
#[utoipa::path(
    post, path = "/v1/apply", tag = "lake files",
    params(Mode),
    request_body = LakeFile,
    responses((status = OK, description = "What differed", body = Applied))
)]
async fn apply(
    Caller(session): Caller,
    Query(mode): Query<Mode>,
    Body(file): Body<LakeFile>,
) -> Answer<Json<Applied>> {
    let applied =
        session.apply(file.try_into()?, ApplyMode { prune: mode.prune, dry_run: mode.dry_run }).await?;
    let difference = |vlake_lake::Difference { step, item, fields }| {
        let action = match step {
            Step::Add => "add",
            Step::Change => "change",
            Step::Remove => "remove",
        };
        Difference { action, kind: item.kind.as_str(), name: item.name, fields }
    };
    Ok(Json(Applied {
        changes: applied.differences.into_iter().map(difference).collect(),
        warnings: applied.warnings,
    }))
}

/// The lake as a file. Each secret is given as empty text, which keeps the stored one.
#[utoipa::path(
    get, path = "/v1/export", tag = "lake files",
    responses((status = OK, description = "The file", body = LakeFile))
)]
async fn export(Caller(session): Caller) -> Answer<Json<Value>> {
    Ok(Json(session.blocking(as_file).await?))
}

fn as_file(session: &Session) -> Result<Value> {
    let datasets = session.curations()?.into_iter().map(|(name, Curation { description, owner, keywords, labels })| {
        json!({
            "name": name, "description": description, "owner": owner, "keywords": keywords, "tags": labels.tags,
            "security_class": labels.security_class, "column_tags": labels.columns,
        })
    });
    let stores = session
        .stores()?
        .into_iter()
        .filter(|store| store.name != DEFAULT_STORE || !store.vocabularies.is_empty());
    let sources = session.sources()?.into_iter().filter(|source| !source.is_external()).map(|source| {
        let (mut options, mut secrets) = (source.options.clone(), source.secrets.clone());
        let password = secrets.remove("password").map(|_| "");
        options.extend(secrets.into_keys().map(|key| (key, String::new())));
        let store = Some(session.store_name(source.store)).filter(|name| name != DEFAULT_STORE);
        json!({
            "name": source.name, "store": store, "role": source.is_output.then_some("output"), "url": source.url, "user": source.user, "password": password,
            "options": options,
        })
    });
    let users = session.users().into_iter().map(|user| {
        let vlake_policy::Caller { name, groups, attributes } = &user.caller;
        json!({"name": name, "groups": groups, "attributes": attributes, "disabled": user.disabled.then_some(true)})
    });
    let policies = session.policies(None, usize::MAX)?.into_iter().map(|saved| {
        let mut policy = Policy::from(saved);
        policy.version.clear();
        json!(policy)
    });
    Ok(tidy(json!({
        "stores": stores.map(|store| tidy(json!({"name": store.name, "vocabularies": store.vocabularies}))).collect::<Value>(),
        "sources": sources.map(tidy).collect::<Value>(),
        "users": users.map(tidy).collect::<Value>(),
        "tags": session.tags().iter().map(|tag| tidy(json!(Tag::from(&**tag)))).collect::<Value>(),
        "datasets": datasets.map(tidy).collect::<Value>(),
        "policies": policies.map(tidy).collect::<Value>(),
        "templates": session.templates().iter().map(|own| tidy(json!(Template::from(&**own)))).collect::<Value>(),
        "views": session.views().iter().map(|saved| tidy(json!(View::from(&*saved.view)))).collect::<Value>(),
    })))
}

/// An object without the members that say nothing.
fn tidy(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
    }
    object
}

/// The JSON Schema of a lake file, for editors.
#[utoipa::path(
    get, path = "/lake.schema.json", tag = "lake files",
    security(()),
    responses((status = OK, description = "The schema", body = Object))
)]
async fn lake_file_schema() -> Json<Value> {
    let mut parts = Vec::new();
    LakeFile::schemas(&mut parts);
    let mut schema =
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "vlake lake file"});
    let own = json!(LakeFile::schema());
    own.as_object().into_iter().flatten().for_each(|(key, value)| schema[key] = value.clone());
    schema["components"] = json!({"schemas": BTreeMap::from_iter(parts)});
    Json(schema)
}
