use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_graph::{Language, ParameterType};
use vlake_lake::{Error, Filled, Result};

use super::{Routes, saved, sparql};
use crate::extract::{Body, Caller, OptionalBody, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;
use crate::results::{self, Format};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_templates))
        .routes(routes!(put_template, get_template, delete_template))
        .routes(routes!(run_template))
}

/// What a GET gives can be PUT again.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Template {
    /// Needed in a lake file. Elsewhere the path names it.
    pub name: Option<String>,
    /// One of these two, with `$name` for each parameter.
    #[serde(skip_serializing_if = "Option::is_none")]
    sql: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sparql: Option<String>,
    description: Option<String>,
    #[serde(default)]
    parameters: Vec<Parameter>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Parameter {
    name: String,
    /// `text`, `integer`, `decimal`, `double`, `boolean`, `date` or `timestamp`; in SPARQL also `iri`, `tag` or `dataset`.
    #[schema(value_type = String)]
    r#type: ParameterType,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// Without one, it must be given.
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<Value>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Values {
    /// The value of each parameter, by its name.
    #[schema(value_type = Object)]
    pub params: Map<String, Value>,
}

impl Template {
    pub fn named(self, name: String) -> Result<vlake_graph::Template> {
        let (language, text) = match (self.sql, self.sparql) {
            (Some(text), None) => (Language::Sql, text),
            (None, Some(text)) => (Language::Sparql, text),
            _ => return Err(Error::invalid("a template needs either \"sql\" or \"sparql\"")),
        };
        let parameter = |Parameter { name, r#type, description, default }| vlake_graph::Parameter {
            name,
            kind: r#type,
            description,
            default,
        };
        let (description, parameters) = (
            self.description.filter(|own| !own.is_empty()),
            self.parameters.into_iter().map(parameter).collect(),
        );
        Ok(vlake_graph::Template { name, language, text, description, parameters, author: Uuid::nil() })
    }
}

impl From<&vlake_graph::Template> for Template {
    fn from(template: &vlake_graph::Template) -> Self {
        let vlake_graph::Template { name, language, text, description, parameters, .. } = template.clone();
        let [sql, sparql] =
            [Language::Sql, Language::Sparql].map(|own| (own == language).then(|| text.clone()));
        let parameter = |vlake_graph::Parameter { name, kind, description, default }| Parameter {
            name,
            r#type: kind,
            description,
            default,
        };
        Self {
            name: Some(name),
            sql,
            sparql,
            description,
            parameters: parameters.into_iter().map(parameter).collect(),
        }
    }
}

/// List the templates that the caller could run.
#[utoipa::path(
    get, path = "/v1/templates", tag = "templates",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<Template>))
)]
async fn list_templates(
    Caller(session): Caller,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Template>>> {
    let templates = session.blocking(|session| Ok(session.templates())).await?;
    Ok(Json(paging.by_name(templates, |own| own.name.clone())?.map(|own| (&*own).into())))
}

/// Add or replace a template: a query in SQL or SPARQL with typed parameters.
#[utoipa::path(
    put, path = "/v1/templates/{name}", tag = "templates",
    params(("name" = String, Path)),
    request_body = Template,
    responses((status = CREATED, description = "Added", body = Template), (status = OK, description = "Replaced", body = Template))
)]
async fn put_template(
    Caller(session): Caller,
    Path(name): Path<String>,
    Body(template): Body<Template>,
) -> Answer<(StatusCode, Json<Template>)> {
    let template = template.named(name)?;
    let shown = Template::from(&template);
    Ok((saved(session.blocking(|session| session.put_template(template)).await?), Json(shown)))
}

/// Show a template.
#[utoipa::path(
    get, path = "/v1/templates/{name}", tag = "templates",
    params(("name" = String, Path)),
    responses((status = OK, description = "The template", body = Template))
)]
async fn get_template(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<Template>> {
    Ok(Json((&*session.blocking(move |session| session.template(&name)).await?).into()))
}

/// Delete a template.
#[utoipa::path(
    delete, path = "/v1/templates/{name}", tag = "templates",
    params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted"))
)]
async fn delete_template(Caller(session): Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.delete_template(&name)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Run a template, with the caller's own rights.
#[utoipa::path(
    post, path = "/v1/templates/{name}/run", tag = "templates",
    params(("name" = String, Path)),
    request_body = Values,
    responses((status = OK, description = "As /v1/query or /sparql would answer, in the format that Accept asks for"))
)]
async fn run_template(
    Caller(session): Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
    OptionalBody(values): OptionalBody<Values>,
) -> Answer<Response> {
    match session.clone().blocking(move |session| session.fill_template(&name, &values.params)).await? {
        Filled::Sql(question) => {
            let format = Format::asked(&headers)?.unwrap_or(Format::Json);
            Ok(results::respond(session.query(question).await?, format).await)
        }
        Filled::Sparql(query) => sparql::respond(session, headers, |_| Ok(*query)).await,
    }
}
