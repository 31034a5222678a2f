use std::collections::BTreeSet;

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use crate::extract::{Body, Caller, Path, Query};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(add_store, list_stores)).routes(routes!(
        get_store,
        change_store,
        delete_store
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewStore {
    name: String,
    #[serde(default)]
    vocabularies: BTreeSet<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct StoreChange {
    /// All of them.
    vocabularies: BTreeSet<String>,
}

#[derive(Serialize, ToSchema)]
struct Store {
    id: Uuid,
    name: String,
    /// Those whose concepts its datasets may have, beside the lake's own tags.
    vocabularies: BTreeSet<String>,
}

impl From<&vlake_graph::Store> for Store {
    fn from(store: &vlake_graph::Store) -> Self {
        Self { id: store.id, name: store.name.clone(), vocabularies: store.vocabularies.clone() }
    }
}

/// Add a store.
#[utoipa::path(
    post, path = "/v1/stores", tag = "stores",
    request_body = NewStore,
    responses((status = CREATED, description = "Added", body = Store))
)]
async fn add_store(Caller(session): Caller, Body(new): Body<NewStore>) -> Answer<(StatusCode, Json<Store>)> {
    Ok((
        StatusCode::CREATED,
        Json((&session.blocking(|session| session.add_store(new.name, new.vocabularies)).await?).into()),
    ))
}

/// List the stores.
#[utoipa::path(
    get, path = "/v1/stores", tag = "stores",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<Store>))
)]
async fn list_stores(Caller(session): Caller, Query(paging): Query<Paging>) -> Answer<Json<Page<Store>>> {
    let stores = session.blocking(|session| session.stores()).await?;
    Ok(Json(paging.by_name(stores, |store| store.name.clone())?.map(|store| (&*store).into())))
}

/// Show a store.
#[utoipa::path(
    get, path = "/v1/stores/{name}", tag = "stores",
    params(("name" = String, Path)),
    responses((status = OK, description = "The store", body = Store))
)]
async fn get_store(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<Store>> {
    Ok(Json((&*session.blocking(move |session| session.store(&name)).await?).into()))
}

/// Say which vocabularies a store has.
#[utoipa::path(
    patch, path = "/v1/stores/{name}", tag = "stores",
    params(("name" = String, Path)),
    request_body = StoreChange,
    responses((status = OK, description = "Changed", body = Store))
)]
async fn change_store(
    Caller(session): Caller,
    Path(name): Path<String>,
    Body(change): Body<StoreChange>,
) -> Answer<Json<Store>> {
    Ok(Json(
        (&session.blocking(move |session| session.enable_vocabularies(&name, change.vocabularies)).await?)
            .into(),
    ))
}

/// Delete a store that has no sources or policies.
#[utoipa::path(
    delete, path = "/v1/stores/{name}", tag = "stores",
    params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted"))
)]
async fn delete_store(Caller(session): Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.delete_store(&name)).await?;
    Ok(StatusCode::NO_CONTENT)
}
