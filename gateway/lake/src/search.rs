//! Finding datasets. The index is asked with the caller's own rules, so no hit, total or facet counts what is hidden.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_graph::{Head, Source};
use vlake_metamodel::EntityKind;
use vlake_policy::{Action, Labels, Resource, Tags, Target, Traits, is_media};
pub use vlake_search::Position;
use vlake_search::{Class, Clause, Counts, Found, Judge, Leniency, Query, Seen, Want, words};

use crate::{Code, Error, Result, Session};

pub(crate) const MOST_WORDS: usize = 24;
/// With more bytes of tags than this, the index may not have them all.
const INDEXED_TAG_BYTES: usize = 50_000;

#[derive(Clone, Default, PartialEq)]
pub struct DatasetFilter {
    /// Each must be in a name, a text, a column or a signal, or mean one of the dataset's concepts.
    pub words: Option<String>,
    pub store: Option<String>,
    pub source: Option<String>,
    pub kind: Option<EntityKind>,
    /// A media type, or a family such as `image/*`.
    pub content_type: Option<String>,
    /// Each, or one beneath it, on the dataset or on a column.
    pub tags: Vec<String>,
    /// Concepts that one of its signals or columns is beneath, all at once.
    pub signal: Vec<String>,
    pub security_class: Option<String>,
    pub owner: Option<String>,
    pub recorded_from: Option<DateTime<Utc>>,
    pub recorded_until: Option<DateTime<Utc>>,
    pub with_rows: bool,
    pub with_facets: bool,
    /// Never read a word as a typo.
    pub exactly: bool,
}

/// For each facet, the count of each of its values.
pub type Facets = BTreeMap<&'static str, HashMap<String, u64>>;

pub struct Matches {
    /// Without their columns.
    pub datasets: Vec<(Arc<Source>, Head)>,
    pub next: Option<Position>,
    pub total: u64,
    /// Nothing had the words as they were written, and these have words like them.
    pub is_corrected: bool,
    pub facets: Option<Facets>,
}

/// Decides as the caller's session does.
struct Caller<'a> {
    session: &'a Session,
    /// Whether to pass over their rights.
    sees_all: bool,
    wants: &'a dyn Fn(&Class) -> bool,
}

impl Session {
    /// Asks something of a class, as of a dataset that no policy names.
    fn of_class<T>(&self, class: &Class, ask: impl FnOnce(&Resource<'_>) -> T) -> Option<T> {
        let (source, kind) = (self.snapshot.source_by_id(class.source)?, Tags::kind(&class.kind)?);
        let labels = Labels {
            tags: class.tags.clone(),
            security_class: class.security_class.clone(),
            ..Labels::default()
        };
        let traits =
            Traits { id: Uuid::nil(), kind, media_type: class.media_type.as_deref(), labels: &labels };
        Some(ask(&Resource { dataset: Some(traits), ..source.resource() }))
    }
}

impl Caller<'_> {
    fn seen(&self, id: Uuid) -> Result<Seen> {
        let Session { lake, snapshot, .. } = self.session;
        let Some(head) = lake.catalog.head(snapshot, id)?.filter(|head| head.removed_at.is_none()) else {
            return Ok(Seen::Not);
        };
        let Some(source) = snapshot.source_by_id(head.source) else { return Ok(Seen::Not) };
        let rights = if self.sees_all { None } else { Some(self.session.rights(source, &head)?) };
        if rights.as_ref().is_some_and(|rights| !rights.may(Action::Display)) {
            return Ok(Seen::Not);
        }
        let labels = &head.curation.labels;
        let is_abridged =
            labels.tags.iter().chain(labels.column_tags()).map(|tag| tag.len() + 3).sum::<usize>()
                > INDEXED_TAG_BYTES;
        let rights = rights.filter(crate::datasets::may_hide_columns);
        let Some(whole) = (is_abridged || rights.is_some())
            .then(|| lake.catalog.dataset(snapshot, id))
            .transpose()?
            .flatten()
        else {
            return Ok(Seen::Whole);
        };
        let shown = rights.map(|rights| self.session.redacted(source, &whole, &rights)).transpose()?;
        Ok(Seen::InPart(lake.entry(source, shown.as_ref().unwrap_or(&whole))?.into()))
    }
}

impl Judge for Caller<'_> {
    fn wants(&self, class: &Class) -> bool {
        (self.wants)(class)
    }

    fn shows(&self, class: &Class) -> Option<bool> {
        let shows =
            || self.session.of_class(class, |own| self.session.rules.rights(own).may(Action::Display));
        if self.sees_all { Some(true) } else { (!class.is_special).then(|| shows().unwrap_or(false)) }
    }

    fn exceptions(&self) -> Vec<Uuid> {
        let policies = self.session.rules.all().take_while(|_| !self.sees_all);
        Vec::from_iter(policies.filter_map(|policy| policy.on.dataset).collect::<HashSet<_>>())
    }

    fn dataset(&self, id: Uuid) -> vlake_search::Result<Seen> {
        self.seen(id).map_err(|cause| vlake_search::Error(cause.detail))
    }

    fn concepts(&self, source: Uuid, variable: &str) -> Vec<&str> {
        let source = self.session.snapshot.source_by_id(source);
        source.map(|source| self.session.concepts_of(source, variable)).unwrap_or_default()
    }
}

impl DatasetFilter {
    pub(crate) fn is_empty(&self) -> bool {
        let words = self.words.clone().filter(|text| !text.trim().is_empty());
        Self { words, with_facets: false, ..self.clone() } == Self::default()
    }

    fn wants(&self, class: &Class) -> bool {
        let has_content =
            |wanted: &String| class.media_type.as_deref().is_some_and(|own| is_media(own, wanted));
        self.kind.is_none_or(|kind| kind.as_str() == class.kind)
            && (!self.with_rows || Tags::kind(&class.kind).is_some_and(EntityKind::has_rows))
            && (self.security_class.is_none() || self.security_class == class.security_class)
            && self.content_type.as_ref().is_none_or(has_content)
    }

    /// The ways to read its words, of which the first that finds anything is taken.
    fn readings(&self) -> Result<Vec<(Vec<String>, Leniency)>> {
        let text = self.words.as_deref().unwrap_or_default().trim();
        let (parts, wholes) = (words(text, false), words(&text.to_lowercase(), false));
        if parts.len().max(self.tags.len()).max(self.signal.len()) > MOST_WORDS {
            return Err(Error::new(
                Code::TooLarge,
                format!("a search has at most {MOST_WORDS} words, tags or signals"),
            ));
        }
        let mut readings = vec![(parts.clone(), Leniency::Strict), (wholes, Leniency::Strict)];
        readings.extend((!self.exactly && !parts.is_empty()).then_some((parts, Leniency::Typos)));
        readings.dedup();
        readings.retain(|(words, _)| !words.is_empty() || text.is_empty() || text == "*");
        Ok(readings)
    }
}

impl Session {
    /// For all sources.
    fn everywhere(&self, limit: usize) -> Query {
        let sources = self.snapshot.sources.values().map(|source| (source.id, source.name.clone())).collect();
        Query { sources, limit, ..Query::default() }
    }

    fn ask_index(&self, query: &Query, sees_all: bool, wants: &dyn Fn(&Class) -> bool) -> Result<Found> {
        Ok(self.lake.fresh_index()?.search(query, &Caller { session: self, sees_all, wants })?)
    }

    /// Up to `limit` datasets after a position, best first and then by name.
    pub fn search(&self, filter: &DatasetFilter, after: Option<Position>, limit: usize) -> Result<Matches> {
        self.search_among(filter, after, limit, &|_| true)
    }

    pub(crate) fn search_among(
        &self,
        filter: &DatasetFilter,
        after: Option<Position>,
        limit: usize,
        also: &dyn Fn(&Class) -> bool,
    ) -> Result<Matches> {
        let store = filter.store.as_ref().map(|name| self.store(name)).transpose()?;
        let source = filter.source.as_ref().map(|name| self.source(name)).transpose()?;
        let (from, until) = (filter.recorded_from, filter.recorded_until);
        let mut query = Query {
            owner: filter.owner.clone(),
            recorded: from.or(until).map(|_| {
                (from.unwrap_or(DateTime::<Utc>::MIN_UTC), until.unwrap_or(DateTime::<Utc>::MAX_UTC))
            }),
            after,
            with_facets: filter.with_facets,
            ..self.everywhere(limit + 1)
        };
        query.sources.retain(|id, _| {
            let is_in_store = |store: &Arc<vlake_graph::Store>| {
                self.snapshot.source_by_id(*id).is_some_and(|own| own.store == store.id)
            };
            source.as_ref().is_none_or(|source| source.id == *id) && store.as_ref().is_none_or(is_in_store)
        });
        let (readings, mut found) = (filter.readings()?, Found::default());
        let mut filters: Vec<_> = filter.tags.iter().map(|tag| self.tag_clause(tag)).collect();
        filters.extend((!filter.signal.is_empty()).then(|| self.signal_clause(&filter.signal)));
        for (words, leniency) in readings {
            (query.clauses, query.leniency) =
                ([filters.clone(), self.word_clauses(&words, leniency)].concat(), leniency);
            found = self.ask_index(&query, self.is_admin(), &|class| filter.wants(class) && also(class))?;
            if found.total > 0 {
                break;
            }
        }
        let has_more = found.hits.len() > limit;
        found.hits.truncate(limit);
        let mut datasets = Vec::new();
        // The index may be ahead of the session, so each hit is decided on again.
        for hit in &found.hits {
            if let Some((source, head, rights)) = self.visible_head(hit.id)? {
                datasets.push((source, self.redacted_head(&head, &rights)));
            }
        }
        Ok(Matches {
            datasets,
            next: found.hits.pop().filter(|_| has_more).map(|last| last.position),
            total: found.total,
            is_corrected: query.leniency == Leniency::Typos && found.total > 0,
            facets: filter.with_facets.then(|| self.facets(found.counts)),
        })
    }

    fn facets(&self, Counts { classes, owners, months, concepts }: Counts) -> Facets {
        let tags = &self.snapshot.tags;
        let mut facets = Facets::from(
            ["type", "content_type", "tag", "store", "source"].map(|name| (name, HashMap::new())),
        );
        for (class, count) in classes {
            let Some(source) = self.snapshot.source_by_id(class.source) else { continue };
            let own = [
                ("type", class.kind.clone()),
                ("store", self.store_name(source.store)),
                ("source", source.name.clone()),
            ];
            let media = class.media_type.iter().map(|own| ("content_type", own.clone()));
            for (facet, value) in own
                .into_iter()
                .chain(media)
                .chain(class.tags.iter().map(|tag| ("tag", tags.short(tag).into())))
            {
                *facets.entry(facet).or_default().entry(value).or_default() += count;
            }
        }
        facets.insert("owner", owners);
        facets.insert(
            "signal",
            concepts.into_iter().map(|(tag, count)| (tags.short(&tag).into(), count)).collect(),
        );
        facets.insert(
            "recorded",
            months
                .into_iter()
                .map(|((year, month), count)| (format!("{year:04}-{month:02}"), count))
                .collect(),
        );
        facets
    }

    /// The sources in which the caller may see a dataset.
    pub(crate) fn peopled_sources(&self) -> Result<&HashSet<Uuid>> {
        if let Some(known) = self.peopled.get() {
            return Ok(known);
        }
        let found = self.ask_index(&self.everywhere(0), self.is_admin(), &|_| true)?;
        Ok(self.peopled.get_or_init(|| found.counts.classes.keys().map(|class| class.source).collect()))
    }

    /// How many datasets that the caller may see meet a want.
    pub(crate) fn count(&self, want: Want) -> Result<u64> {
        let query = Query { clauses: vec![Clause(vec![want])], ..self.everywhere(0) };
        Ok(self.ask_index(&query, self.is_admin(), &|_| true)?.total)
    }

    /// Up to `most` of the live datasets that a target is on, whoever may see them.
    pub(crate) fn some_selected(&self, on: &Target, most: usize) -> Result<Vec<Uuid>> {
        if self.snapshot.is_draft() || on.dataset.is_some() {
            return Ok(self.selected(on, None)?.iter().take(most).map(|(_, head)| head.id).collect());
        }
        let wants = |class: &Class| {
            self.of_class(class, |own| on.reach(own, &self.snapshot.tags)).flatten().is_some()
        };
        Ok(self.ask_index(&self.everywhere(most), true, &wants)?.hits.iter().map(|hit| hit.id).collect())
    }
}
