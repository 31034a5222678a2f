use std::collections::BTreeMap;

use axum::Json;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_graph::HarvestReport;
use vlake_lake::{Error, Phase, Progress, Session, SourceRequest, SourceState};

use super::Routes;
use super::curation::Review;
use crate::extract::{Body, Caller, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(add_source, list_sources))
        .routes(routes!(get_source, change_source, delete_source))
        .routes(routes!(harvest))
        .routes(routes!(list_harvests))
        .routes(routes!(test_connection))
        .routes(routes!(list_databases))
}

/// To register a source, `name` and `url` are needed. In a change, what is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SourceSettings {
    name: Option<String>,
    /// Its scheme picks the connector. Credentials and options in it are taken out and stored apart.
    url: Option<String>,
    store: Option<String>,
    /// `input`, which is the default and is only ever read, or `output`.
    role: Option<String>,
    /// An empty one removes it.
    user: Option<String>,
    #[schema(format = Password)]
    password: Option<String>,
    /// As `/v1/connectors` describes them. Null removes one.
    #[serde(default)]
    options: BTreeMap<String, Value>,
}

impl TryFrom<SourceSettings> for SourceRequest {
    type Error = Error;

    fn try_from(settings: SourceSettings) -> Result<Self, Error> {
        let SourceSettings { name, url, store, role, user, password, options } = settings;
        if role.as_deref().is_some_and(|role| !["input", "output"].contains(&role)) {
            return Err(Error::invalid("\"role\" must be \"input\" or \"output\""));
        }
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let option = |(key, value): (String, Value)| match value {
            Value::Null => (key, None),
            Value::Array(items) => (key, Some(items.iter().map(text).collect::<Vec<_>>().join(","))),
            other => (key, Some(text(&other))),
        };
        Ok(Self {
            name,
            url,
            store,
            is_output: role.map(|own| own == "output"),
            user,
            password: password.map(Into::into),
            options: options.into_iter().map(option).collect(),
        })
    }
}

#[derive(Serialize, ToSchema)]
struct Source {
    id: Uuid,
    name: String,
    store: String,
    role: &'static str,
    default_schema: Option<String>,
    /// Only for administrators and the source's stewards.
    #[serde(flatten)]
    details: Option<SourceDetails>,
}

#[derive(Serialize, ToSchema)]
struct SourceDetails {
    url: String,
    user: Option<String>,
    options: BTreeMap<String, String>,
    /// The names of the secrets that are stored. Their values are never shown.
    secrets: Vec<String>,
    /// `up`, `down`, `busy` if all its connections are in use, or `external` if it only holds descriptions.
    state: &'static str,
    /// Why it is down.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    datasets: u64,
    harvested_at: Option<DateTime<Utc>>,
    warnings: Vec<String>,
}

impl Source {
    fn new(session: &Session, source: &vlake_graph::Source, state: Option<SourceState>) -> Self {
        let details = state.map(|state| {
            let (state, error) = match state {
                SourceState::Up => ("up", None),
                SourceState::External => ("external", None),
                SourceState::Busy => ("busy", None),
                SourceState::Down(cause) => ("down", Some(cause)),
            };
            SourceDetails {
                url: source.url.clone(),
                user: source.user.clone(),
                options: source.options.clone(),
                secrets: source.secrets.keys().cloned().collect(),
                state,
                error,
                datasets: source.datasets,
                harvested_at: source.harvested_at,
                warnings: source.warnings.iter().cloned().collect(),
            }
        });
        let (store, default_schema) = (session.store_name(source.store), source.default_schema.clone());
        Self {
            id: source.id,
            name: source.name.clone(),
            store,
            role: if source.is_output { "output" } else { "input" },
            default_schema,
            details,
        }
    }

    async fn live(session: &Session, source: &vlake_graph::Source) -> Self {
        Self::new(
            session,
            source,
            if session.governs(source) { Some(session.source_state(source).await) } else { None },
        )
    }
}

#[derive(Serialize, ToSchema)]
struct Harvest {
    added: Vec<String>,
    changed: Vec<String>,
    removed: Vec<String>,
    datasets: u64,
    warnings: Vec<String>,
    /// Up to 100 of the tables whose names or columns differ, those that may break something first.
    schema_changes: Vec<super::schema_changes::SchemaChange>,
    /// Up to 100 of what now awaits a steward, such as tags that are suggested.
    reviews: Vec<Review>,
}

#[derive(Serialize, ToSchema)]
struct Registered {
    #[serde(flatten)]
    source: Source,
    /// As for a harvest.
    reviews: Vec<Review>,
}

#[derive(Serialize, ToSchema)]
struct Database {
    name: String,
    url: String,
}

/// Register a source.
///
/// It is connected to and harvested, or nothing is registered.
#[utoipa::path(
    post, path = "/v1/sources", tag = "sources",
    request_body = SourceSettings,
    responses((status = CREATED, description = "Registered", body = Registered))
)]
async fn add_source(
    Caller(session): Caller,
    Body(settings): Body<SourceSettings>,
) -> Answer<(StatusCode, Json<Registered>)> {
    let (source, report) = session.add_source(settings.try_into()?).await?;
    let reviews = reviews(&session, source.name.clone(), &report).await?;
    let source = Source::new(&session.refreshed(), &source, Some(SourceState::Up));
    Ok((StatusCode::CREATED, Json(Registered { source, reviews })))
}

async fn reviews(session: &Session, source: String, report: &HarvestReport) -> Answer<Vec<Review>> {
    let fresh = report.fresh.clone();
    let found =
        session.refreshed().blocking(move |session| session.reviews_of(&*session.source(&source)?, &fresh));
    Ok(found.await?.into_iter().map(Into::into).collect())
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// With `false`, no source is asked for its state, and each has only what any user is shown.
    details: Option<bool>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List the sources, with their live state.
#[utoipa::path(
    get, path = "/v1/sources", tag = "sources",
    params(Listing),
    responses((status = OK, description = "A page", body = Page<Source>))
)]
async fn list_sources(Caller(session): Caller, Query(listing): Query<Listing>) -> Answer<Json<Page<Source>>> {
    let paging = Paging { limit: listing.limit, cursor: listing.cursor };
    let page = paging.by_name(session.clone().blocking(|session| session.sources()).await?, |source| {
        source.name.clone()
    })?;
    if listing.details == Some(false) {
        return Ok(Json(page.map(|source| Source::new(&session, &source, None))));
    }
    Ok(Json(Page {
        items: join_all(page.items.iter().map(|source| Source::live(&session, source))).await,
        next: page.next,
    }))
}

/// Show a source, with its live state.
#[utoipa::path(
    get, path = "/v1/sources/{name}", tag = "sources",
    params(("name" = String, Path)),
    responses((status = OK, description = "The source", body = Source))
)]
async fn get_source(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<Source>> {
    let source = session.clone().blocking(move |session| session.source(&name)).await?;
    Ok(Json(Source::live(&session, &source).await))
}

/// Change a source.
///
/// The change is tried by a harvest before it is saved. Running queries finish.
#[utoipa::path(
    patch, path = "/v1/sources/{name}", tag = "sources",
    params(("name" = String, Path)),
    request_body = SourceSettings,
    responses((status = OK, description = "Changed", body = Source))
)]
async fn change_source(
    Caller(session): Caller,
    Path(name): Path<String>,
    Body(settings): Body<SourceSettings>,
) -> Answer<Json<Source>> {
    let (source, _) = session.change_source(&name, settings.try_into()?).await?;
    Ok(Json(Source::new(&session.refreshed(), &source, Some(SourceState::Up))))
}

/// Delete a source that no policy or view names, and its datasets. Its data is not touched.
#[utoipa::path(
    delete, path = "/v1/sources/{name}", tag = "sources",
    params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted"))
)]
async fn delete_source(Caller(session): Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    session.delete_source(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Harvest a source again.
#[utoipa::path(
    post, path = "/v1/sources/{name}/harvest", tag = "sources",
    params(("name" = String, Path)),
    responses((status = OK, description = "What differed", body = Harvest))
)]
async fn harvest(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<Harvest>> {
    let report = session.harvest(&name).await?;
    let reviews = reviews(&session, name, &report).await?;
    let HarvestReport { added, changed, removed, datasets, warnings, schema_changes: mut changes, .. } =
        report;
    changes.sort_by_key(|change| !change.may_break());
    changes.truncate(100);
    let breakages = session.refreshed().blocking(|session| session.breakages(changes)).await?;
    let schema_changes = breakages.into_iter().map(Into::into).collect();
    Ok(Json(Harvest { added, changed, removed, datasets, warnings, schema_changes, reviews }))
}

#[derive(Serialize, ToSchema)]
struct HarvestProgress {
    source: String,
    /// `waiting`, `connecting`, `reading` or `storing`.
    #[schema(value_type = String)]
    phase: Phase,
    started_at: DateTime<Utc>,
    /// How many it has found, once the source has been read.
    datasets: Option<usize>,
}

/// List the harvests in progress, of the sources that the caller governs and of those that are being added.
#[utoipa::path(
    get, path = "/v1/harvests", tag = "sources",
    responses((status = OK, description = "All of them, oldest first", body = Page<HarvestProgress>))
)]
async fn list_harvests(Caller(session): Caller) -> Json<Page<HarvestProgress>> {
    let shown = |Progress { source, phase, started_at, datasets, .. }| HarvestProgress {
        source,
        phase,
        started_at,
        datasets,
    };
    Json(Page { items: session.harvests(), next: None }.map(shown))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Testing {
    /// A source whose settings hold for what the body leaves out.
    source: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Connected {
    milliseconds: f64,
}

/// Connect with a source's settings. Nothing is harvested or stored.
#[utoipa::path(
    post, path = "/v1/connection-test", tag = "sources",
    params(Testing),
    request_body = SourceSettings,
    responses((status = OK, description = "It connected", body = Connected))
)]
async fn test_connection(
    Caller(session): Caller,
    Query(testing): Query<Testing>,
    Body(settings): Body<SourceSettings>,
) -> Answer<Json<Connected>> {
    let time = session.test_connection(testing.source.as_deref(), settings.try_into()?).await?;
    Ok(Json(Connected { milliseconds: time.as_micros() as f64 / 1e3 }))
}

/// List the databases of a server, each of which could be a source. Nothing is registered.
#[utoipa::path(
    post, path = "/v1/databases", tag = "sources",
    request_body = SourceSettings,
    responses((status = OK, description = "All of them", body = Page<Database>))
)]
async fn list_databases(
    Caller(session): Caller,
    Body(settings): Body<SourceSettings>,
) -> Answer<Json<Page<Database>>> {
    let items = session.databases(settings.try_into()?).await?;
    Ok(Json(Page { items, next: None }.map(|database| Database { name: database.name, url: database.url })))
}
