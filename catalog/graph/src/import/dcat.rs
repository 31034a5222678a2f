//! Another DCAT catalog's datasets, as the external datasets of one source.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta, Utc};
use oxigraph::model::{NamedNode, NamedNodeRef, Term};
use uuid::Uuid;
use vlake_metamodel::{Entity, EntityKind, EntityName};
use vlake_ontology::{dcat, dcpac, dct, foaf, prov, rdfs, skos};

use super::{BLANK, Document, ImportReport, is_dataset};
use crate::facts::Copy;
use crate::rdf::facts::{NOTED, notes};
use crate::rdf::{self, Node, service};
use crate::vocabularies::split;
use crate::{Change, Error, Head, Period, Result, Source, Statement, conformance, names, now};

const SCHEMA: &str = "public";
const MOST_WARNINGS: usize = 20;
/// As DCAT-AP's first version had a period's bounds.
const OLD_BOUNDS: [&str; 2] = ["http://schema.org/startDate", "http://schema.org/endDate"];
/// Portals often give a format's name and no media type.
const FORMATS: [(&str, &str); 8] = [
    ("csv", "text/csv"),
    ("json", "application/json"),
    ("xml", "application/xml"),
    ("pdf", "application/pdf"),
    ("zip", "application/zip"),
    ("html", "text/html"),
    ("parquet", "application/vnd.apache.parquet"),
    ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
];

fn media_type(written: &str) -> Option<String> {
    let named = FORMATS.iter().find(|(name, _)| split(written).1.eq_ignore_ascii_case(name));
    let stated = names::check_media_type(written.rsplit("media-types/").next().unwrap_or(written));
    stated.ok().or(named.map(|(_, own)| String::from(*own)))
}

/// The first and the last moment of a time, a day, a month or a year.
fn span(text: &str) -> Option<[DateTime<Utc>; 2]> {
    let zoneless = || text.parse::<NaiveDateTime>().map(|time| time.and_utc());
    if let Ok(time) = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc()).or_else(|_| zoneless()) {
        return (1..=9999).contains(&time.year()).then_some([time.trunc_subsecs(3); 2]);
    }
    let day = |text: &str| text.parse::<NaiveDate>().ok().filter(|day| (1..9999).contains(&day.year()));
    let (first, next) = match text.len() {
        4 => day(&format!("{text}-01-01")).map(|first| (first, first + Months::new(12)))?,
        7 => day(&format!("{text}-01")).map(|first| (first, first + Months::new(1)))?,
        _ => day(text.get(..10).filter(|_| !text.contains('T'))?)
            .map(|first| (first, first + TimeDelta::days(1)))?,
    };
    let [first, next] = [first, next].map(|day| day.and_time(NaiveTime::MIN).and_utc());
    Some([first, next - TimeDelta::milliseconds(1)])
}

struct Reading<'a> {
    nodes: &'a BTreeMap<&'a str, Node>,
    warnings: BTreeSet<String>,
}

impl<'a> Reading<'a> {
    fn linked(&self, node: &'a Node, link: NamedNodeRef<'a>) -> impl Iterator<Item = &'a Node> + use<'a> {
        let nodes = self.nodes;
        node.links(link).filter_map(move |other| nodes.get(other.as_str()))
    }

    fn label(&self, iri: &str) -> String {
        let labels = [skos::PREF_LABEL, foaf::NAME, rdfs::LABEL];
        let said =
            self.nodes.get(iri).and_then(|node| labels.into_iter().find_map(|label| node.english(label)));
        said.unwrap_or_else(|| split(iri).1.into())
    }

    fn moment(&mut self, text: Option<&str>, end: usize) -> Option<DateTime<Utc>> {
        let span = span(text?.trim());
        self.warnings.extend(
            span.is_none()
                .then(|| format!("\"{:.50}\" is no date, and was left out", text.unwrap_or_default())),
        );
        Some(span?[end])
    }

    /// From the first start of its periods to the last end.
    fn period(&mut self, node: &'a Node) -> Period {
        let mut bounds = |link, end: usize| -> Vec<_> {
            let periods: Vec<_> = self.linked(node, dct::TEMPORAL).collect();
            periods
                .iter()
                .filter_map(|period| {
                    self.moment(
                        period
                            .strs(link)
                            .chain(period.strs(NamedNodeRef::new_unchecked(OLD_BOUNDS[end])))
                            .next(),
                        end,
                    )
                })
                .collect()
        };
        Period {
            from: bounds(dcat::START_DATE, 0).into_iter().min(),
            until: bounds(dcat::END_DATE, 1).into_iter().max(),
        }
    }

    fn copies(&self, node: &'a Node) -> Vec<Copy> {
        let copy = |own: &Node| Copy {
            url: [dcat::DOWNLOAD_URL, dcat::ACCESS_URL].into_iter().find_map(|link| {
                own.strs(link)
                    .filter(|url| !rdf::is_own(url))
                    .filter_map(|url| NamedNode::new(url).ok())
                    .min()
            }),
            media_type: own
                .strs(dcat::MEDIA_TYPE)
                .chain(own.strs(NamedNodeRef::new_unchecked("http://purl.org/dc/terms/format")))
                .find_map(media_type),
            bytes: own.strs(dcat::BYTE_SIZE).next().and_then(|size| size.trim_end_matches(".0").parse().ok()),
        };
        let copies: BTreeSet<_> = self.linked(node, dcat::DISTRIBUTION).map(copy).collect();
        Vec::from_iter(copies)
    }
}

/// Without the notes that lead to blank nodes or into the lake, or that DCAT-AP would not allow.
fn kept_notes(node: &Node) -> Vec<(NamedNode, Term)> {
    let mut kept = notes(node);
    kept.retain(|(link, value)| {
        let is_literal = [dct::ISSUED, dcat::VERSION].contains(&link.as_ref());
        match value {
            Term::NamedNode(iri) => {
                !is_literal && !rdf::is_own(iri.as_str()) && NOTED.iter().any(|(own, _)| own == link)
            }
            _ => is_literal,
        }
    });
    let single = [dct::ISSUED, dcat::VERSION, dct::ACCESS_RIGHTS, dct::ACCRUAL_PERIODICITY];
    kept.dedup_by(|a, b| a.0 == b.0 && single.contains(&a.0.as_ref()));
    kept
}

impl Change<'_> {
    /// Brings an external source in line with the document, as a harvest would.
    pub fn import_catalog(
        &mut self,
        source: Source,
        document: &Document,
        user: &str,
    ) -> Result<ImportReport> {
        conformance::check_import(&document.triples)?;
        let (nodes, at, activity) = (rdf::nodes(&document.triples), now(), Uuid::now_v7());
        let class = if source.harvested_at.is_none() {
            dcpac::GENERATION_ACTIVITY
        } else {
            dcpac::MODIFICATION_ACTIVITY
        };
        let source = Source { default_schema: Some(SCHEMA.into()), harvested_at: Some(at), ..source };
        self.put_source(source.clone())?;
        let heads = self.catalog.heads(self.before, source.id)?;
        let mut old: HashMap<_, _> = heads.iter().map(|head| (head.id, head.clone())).collect();
        let mut taken: HashSet<_> = heads.iter().map(|head| head.name.name.clone()).collect();
        let (mut reading, mut report) = (
            Reading { nodes: &nodes, warnings: BTreeSet::from_iter(document.warnings()) },
            ImportReport::default(),
        );
        let (mut seen, mut has_changed) = (HashSet::new(), false);

        for (iri, node) in nodes.iter().filter(|(_, node)| is_dataset(node)) {
            let (title, identifier) =
                (node.english(dct::TITLE).unwrap_or_default(), node.strs(dct::IDENTIFIER).min());
            let location = if iri.starts_with(BLANK) { identifier.unwrap_or(&title) } else { iri };
            let id = Uuid::new_v5(&source.id, location.as_bytes());
            if !seen.insert(id) {
                return Err(Error::Invalid(format!(
                    "two datasets are known only as \"{location}\"; give each an IRI"
                )));
            }
            let old = old.remove(&id);
            let name = match old.as_ref().map(|old| &old.name.name) {
                Some(own)
                    if own.strip_suffix(&format!(" ({:.8})", id.to_string())).unwrap_or(own) == title =>
                {
                    own.clone()
                }
                _ if taken.insert(title.clone()) => title.clone(),
                _ => format!("{title} ({:.8})", id.to_string()),
            };
            let entity = Entity::new(EntityName::new(SCHEMA, name), EntityKind::ExternalDataset);
            let mut head = old.as_deref().cloned().unwrap_or_else(|| Head::new(id, source.id, &entity, at));
            let (tags, others): (BTreeSet<_>, BTreeSet<_>) =
                node.set(dcat::THEME).into_iter().partition(|tag| self.after.is_enabled(tag, source.store));
            let others =
                others.iter().filter(|tag| !tag.starts_with(dcpac::NAMESPACE)).map(|tag| reading.label(tag));
            let other_titles =
                node.strs(dct::TITLE).map(|own| own.trim().to_owned()).filter(|own| *own != title);
            let keywords = others
                .chain(other_titles)
                .chain(node.set(dcat::KEYWORD))
                .filter(|keyword| !keyword.is_empty())
                .collect();
            let owner = [dct::PUBLISHER, prov::WAS_ATTRIBUTED_TO]
                .into_iter()
                .find_map(|link| node.links(link).next());
            let owner =
                owner.map(|owner| reading.label(owner.as_str())).or_else(|| node.english(dct::PUBLISHER));
            let owner = owner.map(|owner| owner.replace(['/', '*'], " "));
            let owner = owner.filter(|owner| names::check_label("", owner).is_ok());
            // Each import corrects the last, whatever times the two give.
            let description = node.english(dct::DESCRIPTION);
            head.take(&Statement {
                corrects: true,
                description,
                owner,
                tags,
                keywords,
                ..Statement::default()
            });
            head.modified_at = reading
                .moment(node.strs(dct::MODIFIED).max(), 0)
                .or(old.as_ref().map(|old| old.modified_at))
                .unwrap_or(at);
            head.locate(location);
            head.facts.copies =
                Some(reading.copies(node)).filter(|all| !all.is_empty()).unwrap_or(head.facts.copies);
            head.facts.recorded = reading.period(node);
            head.facts.notes.retain(|(link, _)| NOTED.iter().all(|(own, _)| own != link));
            head.facts.notes.extend(kept_notes(node));
            head.facts.notes.sort_by_cached_key(|(link, value)| (link.clone(), value.to_string()));
            (head.name, head.native_id, head.removed_at) = (entity.name, identifier.map(Into::into), None);

            report.count += 1;
            report.added += usize::from(old.as_ref().is_none_or(|old| old.removed_at.is_some()));
            if old.as_deref() != Some(&head) {
                let staged = self.stage(old, Head { activity: Some(activity), ..head }, &source)?;
                self.accept(staged);
                has_changed = true;
            }
        }
        if report.count == 0 {
            return Err(Error::Invalid("the document has no dcat:Dataset".into()));
        }
        for gone in old.values().filter(|head| head.removed_at.is_none()) {
            self.remove_dataset(gone, &source)?;
            report.removed += 1;
        }
        if has_changed || report.removed > 0 {
            let (user, used) = (Some(user), &[source.id]);
            let activity =
                service::Activity { id: activity, class, user, started_at: at, ended_at: Some(at), used };
            self.replace(Vec::new(), service::activity(&activity));
        }
        report.warnings = reading.warnings.into_iter().take(MOST_WARNINGS).collect();
        Ok(report)
    }
}
