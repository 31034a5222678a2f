use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;
use vlake_connector::{Fit, OptionKind, OptionSpec};
use vlake_lake::Lake;
use vlake_metamodel::type_name;

use super::Routes;
use crate::extract::Caller;
use crate::paging::Page;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_connectors))
}

#[derive(Serialize, ToSchema)]
struct Connector {
    scheme: &'static str,
    /// A JSON Schema.
    options: Value,
    capabilities: Capabilities,
}

/// What the connector is held to by the conformance suite.
#[derive(Serialize, ToSchema)]
struct Capabilities {
    name: &'static str,
    /// It is reached over a network.
    remote: bool,
    /// How it takes a filter on the primary key: `exact`, `superset` (the gateway checks again) or `no`.
    key_filters: &'static str,
    other_filters: &'static str,
    limit: bool,
    /// What it divides a table by, to read it in parallel.
    splits: Option<&'static str>,
    /// A type with parameters is given by example.
    types: Vec<TypeMapping>,
}

#[derive(Serialize, ToSchema)]
struct TypeMapping {
    native_type: &'static str,
    r#type: String,
}

impl From<vlake_connector::Capabilities> for Capabilities {
    fn from(own: vlake_connector::Capabilities) -> Self {
        let fit = |fit| match fit {
            Fit::Exact => "exact",
            Fit::Superset => "superset",
            Fit::No => "no",
        };
        let mapping = |(native_type, data_type)| TypeMapping { native_type, r#type: type_name(&data_type) };
        Self {
            name: own.name,
            remote: own.remote,
            key_filters: fit(own.key_filters),
            other_filters: fit(own.other_filters),
            limit: own.limit,
            splits: own.splits,
            types: own.types.into_iter().map(mapping).collect(),
        }
    }
}

/// List the URL schemes, with their options and capabilities.
#[utoipa::path(
    get, path = "/v1/connectors", tag = "sources",
    responses((status = OK, description = "All of them", body = Page<Connector>))
)]
async fn list_connectors(_: Caller, State(lake): State<Arc<Lake>>) -> Json<Page<Connector>> {
    let connector = |scheme| {
        let specs = lake.registry().options(scheme).unwrap_or_default();
        let properties: serde_json::Map<_, _> =
            specs.iter().map(|spec| (spec.key.to_owned(), option_schema(spec))).collect();
        let by_table = specs.iter().filter(|spec| spec.is_by_table);
        let patterns: serde_json::Map<_, _> =
            by_table.map(|spec| (format!(r"^.+\.{}$", spec.key), option_schema(spec))).collect();
        Connector {
            scheme,
            capabilities: lake.registry().capabilities(scheme).unwrap_or_default().into(),
            options: json!({"type": "object", "properties": properties, "patternProperties": patterns, "additionalProperties": false}),
        }
    };
    Json(Page { items: lake.registry().schemes().map(connector).collect(), next: None })
}

fn option_schema(spec: &OptionSpec) -> Value {
    let mut schema = match spec.kind {
        OptionKind::Text | OptionKind::Duration => json!({"type": "string"}),
        OptionKind::Size => json!({"type": ["string", "integer"]}),
        OptionKind::Secret => json!({"type": "string", "format": "password", "writeOnly": true}),
        OptionKind::Flag => json!({"type": "boolean"}),
        OptionKind::Count(least, most) => json!({"type": "integer", "minimum": least, "maximum": most}),
        OptionKind::List => json!({"type": ["array", "string"], "items": {"type": "string"}}),
        OptionKind::Choice(choices) => json!({"type": "string", "enum": choices}),
    };
    schema["description"] = spec.help.into();
    schema
}
