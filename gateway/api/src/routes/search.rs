use std::collections::BTreeMap;

use axum::Json;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vlake_lake::{DatasetFilter, Error, Matches, Result, Session};
use vlake_metamodel::EntityKind;

use super::Routes;
use super::datasets::{Dataset, DatasetSummary};
use crate::extract::{Caller, Query, items, moment};
use crate::paging::{Page, Paging, cursor};
use crate::problem::Answer;

/// How many of a facet's values are given.
const FACET_VALUES: usize = 100;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_datasets)).routes(routes!(list_metadata))
}

/// An empty parameter is no condition.
#[derive(Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Search {
    /// Words that must each be in a name, a text, a column or a signal, or mean one of the dataset's concepts.
    q: Option<String>,
    /// Each of these, or one beneath it, on the dataset or on a column. A dataset's type is a tag too.
    tag: Option<String>,
    /// A signal's name, or concepts that one signal or column is beneath all at once, with commas between them.
    signal: Option<String>,
    security_class: Option<String>,
    store: Option<String>,
    source: Option<String>,
    r#type: Option<String>,
    /// A media type, or a family such as `image/*`.
    content_type: Option<String>,
    owner: Option<String>,
    /// The time of recording must overlap these. A date or a month means all of it, in UTC.
    recorded_from: Option<String>,
    recorded_until: Option<String>,
    /// Count the matches by each value of each facet.
    #[serde(default)]
    facets: bool,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// The first and the last day of a month, written as its facet is.
fn month(text: &str) -> Option<[String; 2]> {
    let first: chrono::NaiveDate = format!("{text}-01").parse().ok()?;
    Some([first, first.checked_add_months(chrono::Months::new(1))?.pred_opt()?].map(|day| day.to_string()))
}

impl Search {
    pub fn filter(self) -> Result<(DatasetFilter, Paging)> {
        let given = |parameter: Option<String>| parameter.filter(|text| !text.is_empty());
        let kind = given(self.r#type).map(|name| {
            let known = || {
                Error::invalid(format!(
                    "type must be one of {}",
                    EntityKind::ALL.map(EntityKind::as_str).join(", ")
                ))
            };
            EntityKind::ALL.into_iter().find(|kind| kind.as_str() == name).ok_or_else(known)
        });
        let until = given(self.recorded_until).map(|text| month(&text).map_or(text, |[_, last]| last));
        let from = given(self.recorded_from).map(|text| month(&text).map_or(text, |[first, _]| first));
        let is_day = until.as_ref().is_some_and(|text| !text.contains(':'));
        let rest_of_day =
            if is_day { TimeDelta::days(1) - TimeDelta::milliseconds(1) } else { TimeDelta::zero() };
        let filter = DatasetFilter {
            words: self.q,
            store: given(self.store),
            source: given(self.source),
            kind: kind.transpose()?,
            content_type: given(self.content_type).map(|own| own.to_lowercase()),
            tags: items(self.tag.as_deref()),
            signal: items(self.signal.as_deref()),
            security_class: given(self.security_class).map(|class| class.to_lowercase()),
            owner: given(self.owner),
            recorded_from: moment("recorded_from", from)?,
            recorded_until: moment("recorded_until", until)?.map(|time| time + rest_of_day),
            with_facets: self.facets,
            ..DatasetFilter::default()
        };
        Ok((filter, Paging { limit: self.limit, cursor: self.cursor }))
    }

    fn run(self, session: &Session, with_rows: bool) -> Result<Matches> {
        let (filter, paging) = self.filter()?;
        session.search(&DatasetFilter { with_rows, ..filter }, paging.after()?, paging.limit()?)
    }
}

#[derive(Serialize, ToSchema)]
struct SearchPage {
    /// Best first, and then by name.
    items: Vec<DatasetSummary>,
    /// The cursor of the next page, or null on the last.
    next: Option<String>,
    total: u64,
    /// Nothing had the words as they were written, and these have words like them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    corrected: bool,
    /// By `type`, `content_type`, `tag`, `signal`, `recorded`, `owner`, `store` and `source`: the 100 commonest values.
    #[serde(skip_serializing_if = "Option::is_none")]
    facets: Option<BTreeMap<String, Vec<FacetValue>>>,
}

#[derive(Serialize, ToSchema)]
struct FacetValue {
    value: String,
    count: u64,
}

fn commonest(counts: impl IntoIterator<Item = (String, u64)>) -> Vec<FacetValue> {
    let mut values: Vec<_> = counts.into_iter().map(|(value, count)| FacetValue { value, count }).collect();
    values.sort_by(|a, b| (b.count, &a.value).cmp(&(a.count, &b.value)));
    values.truncate(FACET_VALUES);
    values
}

/// Search the datasets.
#[utoipa::path(
    get, path = "/v1/datasets", tag = "datasets",
    params(Search),
    responses((status = OK, description = "A page", body = SearchPage))
)]
async fn list_datasets(Caller(session): Caller, Query(search): Query<Search>) -> Answer<Json<SearchPage>> {
    let list = |session: &Session| {
        let Matches { datasets, next, total, is_corrected, facets } = search.run(session, false)?;
        Ok(SearchPage {
            items: datasets
                .into_iter()
                .map(|(source, head)| DatasetSummary::new(session, &source, head))
                .collect(),
            next: next.as_ref().and_then(cursor),
            total,
            corrected: is_corrected,
            facets: facets
                .map(|all| all.into_iter().map(|(name, counts)| (name.into(), commonest(counts))).collect()),
        })
    };
    Ok(Json(session.blocking(list).await?))
}

/// The global schema: every entity with its variables.
#[utoipa::path(
    get, path = "/v1/metadata", tag = "datasets",
    params(Search),
    responses((status = OK, description = "A page", body = Page<Dataset>))
)]
async fn list_metadata(Caller(session): Caller, Query(search): Query<Search>) -> Answer<Json<Page<Dataset>>> {
    let list = |session: &Session| {
        let Matches { datasets, next, .. } = search.run(session, true)?;
        let items =
            datasets.iter().map(|(_, head)| Dataset::new(session, session.dataset(&head.id.to_string())?));
        Ok(Page { items: items.collect::<Result<_>>()?, next: next.as_ref().and_then(cursor) })
    };
    Ok(Json(session.blocking(list).await?))
}
