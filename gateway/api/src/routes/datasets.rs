use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_graph::{Head, Source};
use vlake_lake::{Content, Found, Result, Session, sql_name};
use vlake_metamodel::{Access, VariableType, type_name};
use vlake_policy::Action;

use super::Routes;
use crate::extract::{Caller, Path};
use crate::problem::Answer;
use crate::results::{self, Format, QUERY_ID};

const ESCAPED_IN_FILE_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_dataset, delete_dataset)).routes(routes!(get_content, delete_content))
}

#[derive(Serialize, ToSchema)]
pub(super) struct DatasetSummary {
    id: Uuid,
    /// `source.schema.table`, without quotes.
    name: String,
    /// As it is written in SQL, if it has rows.
    sql_name: Option<String>,
    r#type: &'static str,
    /// Its type, and then those that it has been given.
    tags: Vec<String>,
    security_class: Option<String>,
    /// For each column that has been decided on.
    column_tags: BTreeMap<String, BTreeSet<String>>,
    store: String,
    source: String,
    /// The source's own.
    comment: Option<String>,
    description: Option<String>,
    owner: Option<String>,
    keywords: BTreeSet<String>,
    /// The source's estimates, for a caller who may read all of it.
    rows: Option<u64>,
    bytes: Option<u64>,
    media_type: Option<String>,
    /// When its data was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    recorded_from: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    recorded_until: Option<DateTime<Utc>>,
    /// Where an external dataset is.
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    /// When a harvest last found it changed, or else when a job last wrote it.
    modified_at: DateTime<Utc>,
}

impl DatasetSummary {
    pub fn new(session: &Session, source: &Source, head: Head) -> Self {
        let short = |tags: &BTreeSet<String>| {
            BTreeSet::from_iter(tags.iter().map(|tag| session.short(tag).to_owned()))
        };
        Self {
            sql_name: sql_name(source, &head),
            media_type: head.media_type().map(Into::into),
            recorded_from: head.facts.recorded.from,
            recorded_until: head.facts.recorded.until,
            bytes: head.statistics.bytes.or(head.facts.copies.iter().find_map(|copy| copy.bytes)),
            location: head.facts.location,
            id: head.id,
            name: source.qualify(&head.name),
            r#type: head.kind.as_str(),
            tags: [head.kind.as_str().into()].into_iter().chain(short(&head.curation.labels.tags)).collect(),
            security_class: head.curation.labels.security_class,
            column_tags: head
                .curation
                .labels
                .columns
                .iter()
                .map(|(name, tags)| (name.clone(), short(tags)))
                .collect(),
            store: session.store_name(source.store),
            source: source.name.clone(),
            comment: head.comment,
            description: head.curation.description,
            owner: head.curation.owner,
            keywords: head.curation.keywords,
            rows: head.statistics.rows,
            modified_at: head.modified_at,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Dataset {
    #[serde(flatten)]
    summary: DatasetSummary,
    /// What the caller may do with it.
    #[schema(value_type = Vec<String>)]
    actions: BTreeSet<Action>,
    /// Its content comes to the caller as a file's own bytes.
    is_file: bool,
    /// It is read from a copy in an output source, which is named if the caller may see it.
    is_migrated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    migrated_to: Option<String>,
    variables: Vec<Variable>,
    /// As jobs have reported them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    signals: Vec<Signal>,
    primary_key: Vec<String>,
    foreign_keys: Vec<ForeignKey>,
    /// The columns that together select one partition of a Cassandra table.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    partition_key: Vec<String>,
    /// The columns that order the rows of a partition.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    clustering_key: Vec<Clustering>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    indexes: Vec<Index>,
    /// Of its file or folder within the source, for whoever governs that. A folder's is empty or ends with `/`.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// Which of the file's tables it is, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    sheet: Option<String>,
    /// How a CSV file is written, or the first of a folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    dialect: Option<Box<vlake_metamodel::Dialect>>,
}

#[derive(Serialize, ToSchema)]
struct Signal {
    name: String,
    /// What its name is linked to.
    concepts: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Clustering {
    column: String,
    descending: bool,
}

#[derive(Serialize, ToSchema)]
struct Index {
    name: String,
    columns: Vec<String>,
    /// In the source's own words.
    kind: String,
}

#[derive(Serialize, ToSchema)]
struct Variable {
    name: String,
    /// The type of its values in SQL.
    r#type: String,
    native_type: String,
    nullable: bool,
    /// For the caller.
    masked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    tags: BTreeSet<String>,
    /// What its name is linked to. No policy selects by these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    concepts: Vec<String>,
    /// For a foreign key, the entity that it points to, which in the meta-model is its type.
    #[serde(skip_serializing_if = "Option::is_none")]
    references: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ForeignKey {
    columns: Vec<String>,
    references: String,
    /// In the order of `columns`.
    referenced_columns: Vec<String>,
}

impl Dataset {
    pub fn new(session: &Session, found: Found) -> Result<Self> {
        let Found { source, dataset, .. } = &found;
        let entity = &dataset.entity;
        let concepts = |name: &str| {
            session.concepts_of(source, name).iter().map(|own| session.short(own).into()).collect()
        };
        let signals = session
            .signals(&dataset.head)?
            .into_iter()
            .map(|name| Signal { concepts: concepts(&name), name });
        let tags = |name| dataset.head.curation.labels.columns.get(name).into_iter().flatten();
        let variables = entity.variables.iter().map(|variable| Variable {
            name: variable.name.clone(),
            r#type: type_name(&variable.data_type),
            native_type: variable.native_type.clone(),
            nullable: variable.nullable,
            masked: found.is_masked(&variable.name),
            comment: variable.comment.clone(),
            tags: tags(&variable.name).map(|tag| session.short(tag).into()).collect(),
            concepts: concepts(&variable.name),
            references: match entity.variable_type(variable) {
                VariableType::Entity { entity, .. } => Some(source.qualify(entity)),
                VariableType::Value(_) => None,
            },
        });
        let foreign_keys = entity.foreign_keys.iter().map(|key| {
            let (columns, referenced_columns) = key.pairs.iter().cloned().unzip();
            ForeignKey { columns, references: source.qualify(&key.references), referenced_columns }
        });
        let Access { partition_key, clustering_key, indexes } = entity.access.clone();
        let clustering_key = clustering_key
            .into_iter()
            .map(|part| Clustering { column: part.column, descending: part.descending });
        let indexes = indexes.into_iter().map(|index| Index {
            name: index.name,
            columns: index.columns,
            kind: index.kind,
        });
        let place = dataset.head.place.as_ref().filter(|_| session.governs(source));
        Ok(Self {
            is_migrated: found.is_migrated,
            migrated_to: found.migrated_to.clone(),
            path: place.map(|place| place.path.clone()),
            sheet: place.and_then(|place| place.sheet.clone()),
            signals: signals.collect(),
            dialect: dataset.head.place.as_ref().and_then(|place| place.dialect.clone()),
            partition_key,
            clustering_key: clustering_key.collect(),
            indexes: indexes.collect(),
            variables: variables.collect(),
            primary_key: entity.primary_key.clone(),
            foreign_keys: foreign_keys.collect(),
            actions: found.actions(),
            is_file: found.own_file().is_some(),
            summary: DatasetSummary::new(session, source, dataset.head.clone()),
        })
    }
}

/// Show a dataset.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}", tag = "datasets",
    params(("dataset" = String, Path, description = "Its id or name")),
    responses((status = OK, description = "The dataset", body = Dataset))
)]
async fn get_dataset(Caller(session): Caller, Path(key): Path<String>) -> Answer<Json<Dataset>> {
    Ok(Json(session.blocking(move |session| Dataset::new(session, session.dataset(&key)?)).await?))
}

/// Take a dataset out of the catalog, until a harvest finds it again.
#[utoipa::path(
    delete, path = "/v1/datasets/{dataset}", tag = "datasets",
    params(("dataset" = String, Path, description = "Its id or name")),
    responses((status = NO_CONTENT, description = "Removed"))
)]
async fn delete_dataset(Caller(session): Caller, Path(key): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.delete_dataset(&key)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Download a dataset.
///
/// A single file comes as its own bytes, unless `Accept` names a format of `/v1/query` or a policy hides part of
/// it. Anything else comes as rows.
#[utoipa::path(
    get, path = "/v1/datasets/{dataset}/content", tag = "datasets",
    params(("dataset" = String, Path, description = "Its id or name")),
    responses((status = OK, description = "Its bytes or rows", content(
        ("application/octet-stream"),
        ("application/json"),
        ("application/x-ndjson"),
        ("text/csv"),
        ("application/vnd.apache.parquet"),
        ("application/vnd.apache.arrow.stream"))))
)]
async fn get_content(
    Caller(session): Caller,
    Path(key): Path<String>,
    headers: HeaderMap,
) -> Answer<Response> {
    let format = Format::asked(&headers);
    Ok(match session.content(key, matches!(format, Ok(Some(_)))).await? {
        Content::Rows(rows) => results::respond(rows, format?.unwrap_or(Format::Json)).await,
        Content::Bytes { path, answer } => {
            let name = utf8_percent_encode(path.rsplit('/').next().unwrap_or_default(), ESCAPED_IN_FILE_NAME);
            let headers = [
                (header::CONTENT_TYPE, "application/octet-stream".into()),
                (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
                (QUERY_ID, answer.id.to_string()),
            ];
            (headers, results::bytes(answer.items).await?).into_response()
        }
    })
}

/// Delete a table or a file of an output source, with its rows.
#[utoipa::path(
    delete, path = "/v1/datasets/{dataset}/content", tag = "outputs",
    params(("dataset" = String, Path, description = "Its id or name")),
    responses((status = NO_CONTENT, description = "Deleted"))
)]
async fn delete_content(Caller(session): Caller, Path(key): Path<String>) -> Answer<StatusCode> {
    session.erase(key).await?;
    Ok(StatusCode::NO_CONTENT)
}
