//! The routes. Each module has the wire types of its own resource.

mod access;
mod activities;
mod apply;
mod batch;
mod catalog;
mod changes;
mod connectors;
mod curation;
mod datasets;
mod events;
mod health;
mod imports;
mod lineage;
mod odrl;
mod operations;
mod outputs;
mod policies;
mod queries;
mod receipts;
mod relationships;
mod schema_changes;
mod search;
mod sign_in;
mod signals;
mod sources;
mod sparql;
mod stores;
mod tags;
mod task_runs;
mod tasks;
mod templates;
mod users;
mod views;

use std::sync::Arc;

use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use vlake_lake::Lake;

type Routes = OpenApiRouter<Arc<Lake>>;

/// Of a PUT.
fn saved(is_new: bool) -> StatusCode {
    if is_new { StatusCode::CREATED } else { StatusCode::OK }
}

pub fn all() -> Routes {
    let resources = [
        health::routes,
        sign_in::routes,
        stores::routes,
        sources::routes,
        connectors::routes,
        search::routes,
        datasets::routes,
        curation::routes,
        batch::routes,
        tags::routes,
        imports::routes,
        signals::routes,
        events::routes,
        activities::routes,
        lineage::routes,
        relationships::routes,
        schema_changes::routes,
        views::routes,
        templates::routes,
        outputs::routes,
        tasks::routes,
        task_runs::routes,
        sparql::routes,
        queries::routes,
        receipts::routes,
        changes::routes,
        users::routes,
        policies::routes,
        odrl::routes,
        access::routes,
        catalog::routes,
        apply::routes,
        operations::routes,
    ];
    resources.into_iter().fold(Routes::new(), |all, routes| all.merge(routes()))
}
