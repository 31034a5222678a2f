use std::sync::Arc;

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vlake_lake::{Decision, Error, NameState, Session};

use super::Routes;
use super::tags::Tag;
use crate::extract::{Body, Caller, Path, Query};
use crate::paging::{Page, Paging, cursor};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_signals)).routes(routes!(decide_signal, undo_signal))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SignalSearch {
    /// `linked`, `suggested`, `unmatched` or `ignored`. By default, the middle two: those that await a steward.
    #[param(value_type = Option<String>)]
    state: Option<NameState>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct SignalName {
    name: String,
    #[schema(value_type = String)]
    state: NameState,
    concepts: Vec<String>,
    /// `dictionary`, `distance` or `steward`.
    linked_by: Option<&'static str>,
    /// The close calls.
    suggestions: Vec<String>,
    /// How many of those that the caller may see have it.
    datasets: u64,
}

impl SignalName {
    fn new(session: &Session, (own, datasets): (Arc<vlake_graph::SignalName>, u64)) -> Self {
        let [concepts, suggestions] = [&own.concepts, &own.suggestions]
            .map(|all| all.iter().map(|tag| session.short(tag).into()).collect());
        let linked_by = own.linked_by.map(vlake_graph::LinkedBy::as_str);
        Self {
            name: own.name.to_string(),
            state: NameState::of(&own),
            concepts,
            linked_by,
            suggestions,
            datasets,
        }
    }
}

/// Exactly one of these.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Meaning {
    /// A concept or a tag that there is.
    concept: Option<String>,
    /// A tag to make for it, with its `name`.
    new_concept: Option<Tag>,
    /// It means no concept.
    #[serde(default)]
    ignore: bool,
}

/// List the names of signals and columns, with what they are linked to.
#[utoipa::path(
    get, path = "/v1/signals", tag = "tags",
    params(SignalSearch),
    responses((status = OK, description = "A page of up to 500", body = Page<SignalName>))
)]
async fn list_signals(
    Caller(session): Caller,
    Query(search): Query<SignalSearch>,
) -> Answer<Json<Page<SignalName>>> {
    let paging = Paging { limit: search.limit, cursor: search.cursor };
    let states = search.state.map_or(vec![NameState::Suggested, NameState::Unmatched], |state| vec![state]);
    let list = move |session: &Session| {
        let (items, last) =
            session.signal_names(&states, paging.after::<String>()?.as_deref(), paging.limit()?)?;
        Ok(Page { items, next: last.as_ref().and_then(cursor) }.map(|own| SignalName::new(session, own)))
    };
    Ok(Json(session.blocking(list).await?))
}

async fn decide(session: Session, name: String, decision: Decision) -> Answer<Json<SignalName>> {
    Ok(Json(
        session
            .blocking(move |session| Ok(SignalName::new(session, session.decide(&name, decision)?)))
            .await?,
    ))
}

/// Say what a name means, for every dataset that has it or comes to.
#[utoipa::path(
    put, path = "/v1/signals/{name}", tag = "tags",
    params(("name" = String, Path)),
    request_body = Meaning,
    responses((status = OK, description = "Decided", body = SignalName))
)]
async fn decide_signal(
    Caller(session): Caller,
    Path(name): Path<String>,
    Body(meaning): Body<Meaning>,
) -> Answer<Json<SignalName>> {
    let decision = match meaning {
        Meaning { concept: Some(concept), new_concept: None, ignore: false } => Decision::Link(concept),
        Meaning { concept: None, new_concept: Some(tag), ignore: false } => {
            let own = tag.name.clone().unwrap_or_else(|| name.clone());
            Decision::Coin(tag.named(own))
        }
        Meaning { concept: None, new_concept: None, ignore: true } => Decision::Ignore,
        _ => {
            return Err(
                Error::invalid("give exactly one of \"concept\", \"new_concept\" and \"ignore\"").into()
            );
        }
    };
    decide(session, name, decision).await
}

/// Take a steward's decision back, and leave the name to the matcher.
#[utoipa::path(
    delete, path = "/v1/signals/{name}", tag = "tags",
    params(("name" = String, Path)),
    responses((status = OK, description = "What the matcher makes of it", body = SignalName))
)]
async fn undo_signal(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<SignalName>> {
    decide(session, name, Decision::Undo).await
}
