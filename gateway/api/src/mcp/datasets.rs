//! The tools that find and describe datasets.

use std::collections::BTreeSet;

use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;
use vlake_graph::{Head, Source};
use vlake_lake::{DatasetFilter, End, Error, Join, Result, SavedView, Session, VIEWS, quoted, sql_name};
use vlake_metamodel::{Variable, type_name};

use super::tool;

pub const SEARCH: &str = "search_datasets";
pub const DESCRIBE: &str = "describe_dataset";
pub const JOIN: &str = "join_datasets";
const USUAL_MATCHES: usize = 20;
const MOST_MATCHES: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    query: Option<String>,
    tag: Option<String>,
    source: Option<String>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Between {
    from: String,
    to: String,
}

pub fn tools() -> [Tool; 3] {
    let search = json!({
        "query": {"type": "string", "description": "Words that must each be in a name, a description or a column"},
        "tag": {"type": "string", "description": "This tag, or one beneath it, on the dataset or on a column"},
        "source": {"type": "string"},
        "limit": {"type": "integer", "minimum": 1, "maximum": MOST_MATCHES, "default": USUAL_MATCHES},
    });
    let name = json!({"type": "string", "description": "As search_datasets gives it"});
    [
        tool(
            SEARCH,
            "Find the tables, files and views that you may see, best first. With no arguments it lists them.",
            &[],
            search,
        ),
        tool(
            DESCRIBE,
            "Show a dataset's columns, tags and keys, its name as SQL, and the conditions that join it to others. \
             In a join of a table to itself, the side that is referred to has the alias parent. A join whose kind is proposed fits sampled values, but no steward has confirmed it. A masked column does not give its real values.",
            &["name"],
            json!({"name": name}),
        ),
        tool(
            JOIN,
            "Give the SQL that joins two datasets, through others if need be and across sources. Heed its warnings.",
            &["from", "to"],
            json!({"from": name, "to": name}),
        ),
    ]
}

fn tags<'a>(session: &'a Session, own: impl IntoIterator<Item = &'a String>) -> BTreeSet<&'a str> {
    own.into_iter().map(|tag| session.short(tag)).collect()
}

fn summary(session: &Session, source: &Source, head: &Head) -> Value {
    json!({
        "name": source.qualify(&head.name),
        "type": head.kind.as_str(),
        "description": head.curation.description.as_ref().or(head.comment.as_ref()),
        "tags": tags(session, &head.curation.labels.tags),
    })
}

fn view_summary(SavedView { view, .. }: &SavedView) -> Value {
    json!({"name": format!("{VIEWS}.{}", view.name), "type": "view", "description": view.description, "tags": []})
}

pub fn search(session: &Session, Search { query, tag, source, limit }: Search) -> Result<Value> {
    let limit = Some(limit.unwrap_or(USUAL_MATCHES)).filter(|limit| (1..=MOST_MATCHES).contains(limit));
    let limit = limit.ok_or_else(|| Error::invalid(format!("limit must be from 1 to {MOST_MATCHES}")))?;
    let [query, tag, source] = [query, tag, source].map(|own| own.filter(|text| !text.trim().is_empty()));
    // The gateway's own views are not in the index.
    let (words, only_views) =
        (query.as_deref().unwrap_or_default().to_lowercase(), source.as_deref() == Some(VIEWS));
    let has_words = |SavedView { view, .. }: &SavedView| {
        let text =
            format!("{} {}", view.name, view.description.as_deref().unwrap_or_default()).to_lowercase();
        words.split_whitespace().all(|word| text.contains(word))
    };
    let views = if tag.is_none() && (source.is_none() || only_views) { session.views() } else { Vec::new() };
    let views: Vec<_> = views.iter().filter(|own| has_words(own)).map(view_summary).collect();
    let filter =
        DatasetFilter { words: query, tags: Vec::from_iter(tag), source, ..DatasetFilter::default() };
    let found = (!only_views).then(|| session.search(&filter, None, limit)).transpose()?;
    let total = found.as_ref().map_or(0, |own| own.total) + views.len() as u64;
    let datasets =
        found.iter().flat_map(|own| &own.datasets).map(|(source, head)| summary(session, source, head));
    Ok(json!({"datasets": Value::from_iter(datasets.chain(views).take(limit)), "total": total}))
}

fn column(variable: &Variable, tags: BTreeSet<&str>, masked: Option<bool>) -> Value {
    let Variable { name, data_type, nullable, comment, .. } = variable;
    json!({"name": name, "type": type_name(data_type), "nullable": nullable, "description": comment, "tags": tags, "masked": masked})
}

/// By its name, or by its name as SQL.
pub fn describe(session: &Session, Describe { name }: Describe) -> Result<Value> {
    // No gateway view has a quote in its name.
    if let Some(name) = name.replace('"', "").strip_prefix(VIEWS).and_then(|rest| rest.strip_prefix('.')) {
        let saved = session.view(name.strip_prefix("public.").unwrap_or(name))?;
        let (mut answer, schema) = (view_summary(&saved), saved.columns?);
        let columns =
            schema.fields().iter().map(|own| Variable::new(own.name(), own.data_type().clone(), ""));
        answer["sql_name"] = format!("{VIEWS}.{}", quoted(&saved.view.name)).into();
        answer["columns"] = columns.map(|own| column(&own, BTreeSet::new(), None)).collect();
        (answer["primary_key"], answer["joins"]) = (json!([]), json!([]));
        return Ok(answer);
    }
    let found = session.dataset(&name)?;
    let (head, entity) = (&found.dataset.head, &found.dataset.entity);
    let own_tags = |name| tags(session, head.curation.labels.columns.get(name).into_iter().flatten());
    let mut answer = summary(session, &found.source, head);
    answer["sql_name"] = sql_name(&found.source, head).into();
    answer["columns"] = entity
        .variables
        .iter()
        .map(|own| column(own, own_tags(&own.name), Some(found.is_masked(&own.name))))
        .collect();
    answer["primary_key"] = json!(entity.primary_key);
    answer["joins"] =
        session.joins(&head.id.to_string())?.iter().map(|join| condition(head.id, join)).collect();
    Ok(answer)
}

fn condition(id: Uuid, join: &Join) -> Value {
    let Join { from, to, .. } = join;
    let table = |end: &End| sql_name(&end.source, &end.head).unwrap_or_default();
    let (child, parent) = (table(from), if from.head.id == to.head.id { "parent".into() } else { table(to) });
    let equal =
        |(own, theirs): (&String, &String)| format!("{child}.{} = {parent}.{}", quoted(own), quoted(theirs));
    let (on, other) = (
        Vec::from_iter(from.columns.iter().zip(&to.columns).map(equal)),
        if from.head.id == id { to } else { from },
    );
    json!({"dataset": other.source.qualify(&other.head.name), "on": on.join(" AND "), "kind": join.kind()})
}

pub fn join(session: &Session, Between { from, to }: Between) -> Result<Value> {
    let path = session.join_path(&from, &to)?;
    Ok(json!({"sql": path.sql, "warnings": path.warnings}))
}
