//! The query for a request. A filter on listed values narrows it, and the gateway checks each row again.

use arrow::datatypes::DataType;
use oxrdf::{LiteralRef, NamedNodeRef};
use vlake_connector::{Comparison, MarkedText, Predicate, Select, Value};
use vlake_metamodel::{Entity, EntityKind, Variable};

use crate::config::Declared;

const ALL_STATEMENTS: &str =
    "{ ?subject ?predicate ?object } UNION { GRAPH ?graph { ?subject ?predicate ?object } }";

/// The column of a predicate that lists its values, and those.
fn listed<'p>(entity: &'p Entity, predicate: &'p Predicate) -> Option<(&'p Variable, Vec<&'p Value>)> {
    match predicate {
        Predicate::Compare { column, comparison: Comparison::Eq, value } => {
            Some((entity.variable(column)?, vec![value]))
        }
        Predicate::In { column, values } => Some((entity.variable(column)?, values.iter().collect())),
        Predicate::Or(left, right) => {
            let ((column, first), (other, second)) = (listed(entity, left)?, listed(entity, right)?);
            (column.name == other.name).then(|| (column, [first, second].concat()))
        }
        _ => None,
    }
}

/// A pattern that keeps at least the rows that the predicate does, and whether it stands before the others.
fn narrowing(entity: &Entity, predicate: &Predicate) -> Option<(String, bool)> {
    let (column, values) = listed(entity, predicate)?;
    let mut texts = Vec::from_iter(values.iter().map(ToString::to_string));
    texts.sort_unstable();
    texts.dedup();
    // An endpoint may undo `\u` escapes before it looks for a string's end.
    if texts.iter().any(|own| own.contains(|c: char| c == '\\' || c.is_control())) {
        return None;
    }
    let is_graph = entity.kind == EntityKind::Graph;
    let name = if is_graph { &column.name } else { &column.reading };
    match (&column.data_type, name.as_str()) {
        (_, "subject" | "predicate") if is_graph => {
            // What an endpoint holds as an IRI is not always one that can be written in a query.
            let iris = texts.iter().map(|own| NamedNodeRef::new(own).ok().map(|iri| iri.to_string()));
            Some((format!("VALUES ?{name} {{ {} }} ", iris.collect::<Option<Vec<_>>>()?.join(" ")), true))
        }
        (_, "datatype" | "language") if is_graph => None,
        (DataType::Utf8, _) => {
            let literals =
                Vec::from_iter(texts.iter().map(|own| LiteralRef::new_simple_literal(own).to_string()));
            Some((format!(" FILTER(STR(?{name}) IN ({}))", literals.join(", ")), false))
        }
        (own, _) if own.is_integer() => {
            let number = format!("<http://www.w3.org/2001/XMLSchema#decimal>(STR(?{name}))");
            Some((format!(" FILTER({number} IN ({}))", texts.join(", ")), false))
        }
        _ => None,
    }
}

pub fn takes(entity: &Entity, predicate: &Predicate) -> bool {
    narrowing(entity, predicate).is_some()
}

/// `table` is `None` for the graph itself. Its own query is left out of the text that callers are shown.
pub fn write(select: &Select<'_>, table: Option<&Declared>, is_for_source: bool) -> MarkedText {
    let mut variables = match table {
        Some(_) => Vec::from_iter(select.columns.iter().map(|own| format!("?{}", own.reading))),
        None => vec!["?subject ?predicate ?object ?graph".into()],
    };
    variables.sort_unstable();
    variables.dedup();
    variables.extend(variables.is_empty().then(|| "(1 AS ?vlake_row)".into()));
    let (prologue, pattern) = match table {
        Some(own) if is_for_source => (own.prologue.as_str(), format!("{{ {}\n}}", own.body)),
        Some(own) => ("", format!("{{ the query of {} }}", own.name.name)),
        None => ("", ALL_STATEMENTS.into()),
    };
    let parts =
        select.conditions.iter().filter_map(|own| Some((own, narrowing(select.entity, &own.predicate)?)));
    let (before, after): (Vec<_>, Vec<_>) = parts.partition(|(_, (_, is_before))| *is_before);
    let mut text = MarkedText::default();
    text.push(format!("{prologue}SELECT {} WHERE {{ ", variables.join(" ")));
    before.into_iter().for_each(|(own, (part, _))| text.push_condition(own, part));
    text.push(pattern);
    after.into_iter().for_each(|(own, (part, _))| text.push_condition(own, part));
    text.push(select.limit.map_or(" }".into(), |rows| format!(" }} LIMIT {rows}")));
    text
}
