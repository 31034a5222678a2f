//! Pages of a log, which is read from its newest record on.

use std::ops::ControlFlow;

use axum::Json;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use chrono::{DateTime, Utc};
use serde::Serialize;
use uuid::Uuid;
use vlake_lake::{Error, Part, Result, Session};

use crate::extract::moment;
use crate::paging::{Page, Paging};
use crate::problem::Answer;
use crate::rdf;

const PER_PAGE: usize = 100;

/// A page of the records that `list` visits, after the one that the cursor names.
pub fn page_of<T>(
    paging: Paging,
    id: fn(&T) -> Uuid,
    list: impl FnOnce(&mut dyn FnMut(T) -> ControlFlow<()>) -> Result<()>,
) -> Result<Page<T>> {
    let paging = Paging { limit: paging.limit.or(Some(PER_PAGE)), ..paging };
    let (mut skip_past, limit, mut found) = (paging.after::<Uuid>()?, paging.limit()?, Vec::new());
    list(&mut |record| {
        match skip_past {
            Some(last) => skip_past = skip_past.filter(|_| last != id(&record)),
            None => found.push(record),
        }
        if found.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    paging.page(found, id)
}

/// In JSON, or in PROV-O with the next page's cursor in a header.
pub async fn answer<T, W: Serialize + From<T>>(
    session: Session,
    page: Page<T>,
    part: fn(Vec<T>) -> Part,
    headers: &HeaderMap,
) -> Answer<Response> {
    if rdf::asked(headers).is_none() {
        return Ok(Json(page.map(W::from)).into_response());
    }
    let next = page.next.map(|cursor| [("x-vlake-next", cursor)]);
    Ok((next, rdf::respond(session, part(page.items), headers).await?).into_response())
}

pub fn past(field: &str, text: Option<String>) -> Result<Option<DateTime<Utc>>> {
    let ago = text
        .as_deref()
        .and_then(crate::extract::length)
        .and_then(|length| Utc::now().checked_sub_signed(length));
    let hint = |error: Error| Error::invalid(format!("{error}, or how long ago, like 30d"));
    ago.map_or_else(|| moment(field, text).map_err(hint), |time| Ok(Some(time)))
}
