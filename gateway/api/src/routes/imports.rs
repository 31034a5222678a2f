use std::collections::BTreeSet;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vlake_graph::ImportReport;
use vlake_lake::{Error, ImportKind, ImportRequest, Session};

use super::Routes;
use crate::extract::{Caller, LargeBody, Path, Query, items, media_type};
use crate::paging::{Page, Paging, cursor};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(import))
        .routes(routes!(list_vocabularies))
        .routes(routes!(delete_vocabulary))
        .routes(routes!(list_concepts))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ImportOptions {
    /// Of the vocabulary, or of the source that a catalog becomes. An import of the same name is replaced.
    name: Option<String>,
    /// `vocabulary` or `catalog`. By default, a document with datasets is a catalog.
    #[param(value_type = Option<String>)]
    kind: Option<ImportKind>,
    /// The stores to enable a vocabulary for, with commas between them, or the one that a catalog goes into.
    store: Option<String>,
    /// Check it all, and store nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, ToSchema)]
struct Imported {
    name: String,
    #[schema(value_type = String)]
    kind: ImportKind,
    /// Its concepts or its datasets, and how many of them are new.
    count: usize,
    added: usize,
    /// Those of an earlier import that it lacks.
    removed: usize,
    warnings: Vec<String>,
}

/// Import a SKOS scheme, an ontology or a DCAT catalog, wholly or not at all.
#[utoipa::path(
    post, path = "/v1/import", tag = "catalog",
    params(ImportOptions),
    request_body(content((String = "text/turtle"), (String = "application/ld+json"), (String = "application/rdf+xml"), (String = "application/n-quads"))),
    responses((status = OK, description = "Imported", body = Imported))
)]
async fn import(
    Caller(session): Caller,
    Query(options): Query<ImportOptions>,
    headers: HeaderMap,
    LargeBody(body): LargeBody,
) -> Answer<Json<Imported>> {
    let (ImportOptions { name, kind, store, dry_run }, media_type) = (options, media_type(&headers));
    session.require_import()?;
    let name = name.ok_or_else(|| Error::invalid("give the import a name, as in /v1/import?name=vsso"))?;
    let request = ImportRequest {
        name: name.clone(),
        kind,
        stores: BTreeSet::from_iter(items(store.as_deref())),
        dry_run,
    };
    let (kind, ImportReport { count, added, removed, warnings }) =
        session.blocking(move |session| session.import(&request, &body, media_type.as_deref())).await?;
    Ok(Json(Imported { name, kind, count, added, removed, warnings }))
}

#[derive(Serialize, ToSchema)]
struct Vocabulary {
    name: String,
    title: String,
    /// The one that most of its concepts are in. In SPARQL, the vocabulary's name is a prefix for it.
    namespace: String,
    concepts: usize,
    /// Those of the caller's stores that have it.
    stores: Vec<String>,
}

/// List the imported vocabularies.
#[utoipa::path(
    get, path = "/v1/vocabularies", tag = "tags",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<Vocabulary>))
)]
async fn list_vocabularies(
    Caller(session): Caller,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Vocabulary>>> {
    let page = paging.by_name(session.blocking(Session::vocabularies).await?, |(own, _)| own.name.clone())?;
    Ok(Json(page.map(|(own, stores)| Vocabulary {
        name: own.name.clone(),
        title: own.title.clone(),
        namespace: own.namespace.clone(),
        concepts: own.concepts.len(),
        stores,
    })))
}

/// Delete a vocabulary whose concepts no policy, dataset or tag uses.
#[utoipa::path(
    delete, path = "/v1/vocabularies/{name}", tag = "tags",
    params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted"))
)]
async fn delete_vocabulary(Caller(session): Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.delete_vocabulary(&name)).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ConceptSearch {
    /// Words of its labels, or of those of the concepts that it is beneath.
    q: Option<String>,
    vocabulary: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Concept {
    /// It or the IRI serves wherever a tag is named.
    name: String,
    iri: String,
    vocabulary: String,
    label: String,
    aliases: BTreeSet<String>,
    definition: Option<String>,
    broader: Vec<String>,
    /// By the ontology's own relations.
    related: Vec<String>,
    /// For a collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    members: Option<Vec<String>>,
}

/// Search the imported concepts, nearest first.
#[utoipa::path(
    get, path = "/v1/concepts", tag = "tags",
    params(ConceptSearch),
    responses((status = OK, description = "A page", body = Page<Concept>))
)]
async fn list_concepts(
    Caller(session): Caller,
    Query(search): Query<ConceptSearch>,
) -> Answer<Json<Page<Concept>>> {
    let paging = Paging { limit: search.limit, cursor: search.cursor };
    let (start, limit) = (paging.after::<usize>()?.unwrap_or(0), paging.limit()?);
    let list = move |session: &Session| {
        let all = session.concepts(
            search.q.as_deref().unwrap_or_default(),
            search.vocabulary.as_deref().filter(|own| !own.is_empty()),
        );
        let short = |iris: &BTreeSet<String>| iris.iter().map(|iri| session.short(iri).to_owned()).collect();
        let items = all.iter().skip(start).take(limit).map(|own| Concept {
            name: own.short.clone(),
            iri: own.iri.clone(),
            vocabulary: own.vocabulary.clone(),
            label: own.label.clone(),
            aliases: own.aliases.clone(),
            definition: own.definition.clone(),
            broader: short(&own.broader),
            related: short(&own.related),
            members: own.members.as_ref().map(short),
        });
        let end = start.saturating_add(limit);
        Ok(Page { items: items.collect(), next: cursor(&end).filter(|_| end < all.len()) })
    };
    Ok(Json(session.blocking(list).await?))
}
