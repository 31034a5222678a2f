//! Finding a dataset by a name that has no quotes.

use std::sync::Arc;

use vlake_graph::{Head, Snapshot, Source};
use vlake_metamodel::EntityName;

use crate::{Error, Result};

/// A name as SQL writes it, without its quotes.
pub fn unquoted(name: &str) -> String {
    Vec::from_iter(name.split("\"\"").map(|part| part.replace('"', ""))).join("\"")
}

/// The ways to read `source.schema.name` or `source.name`. Schemas and names may have dots of their own, so each dot
/// is tried.
pub fn splits<'a>(
    snapshot: &'a Snapshot,
    name: &'a str,
) -> impl Iterator<Item = (&'a Arc<Source>, EntityName)> {
    let named = name.split_once('.').and_then(|(source, rest)| Some((snapshot.source(source)?, rest)));
    named.into_iter().flat_map(|(source, rest)| {
        let own = rest.match_indices('.').take(16).map(|(at, _)| (&rest[..at], &rest[at + 1..]));
        let all = own.chain(source.default_schema.as_deref().map(|schema| (schema, rest)));
        all.map(move |(schema, table)| (source, EntityName::new(schema, table)))
    })
}

/// The dataset that such a name means, among those that `named` gives for a table's name. An exact spelling wins.
pub fn find<T>(
    snapshot: &Snapshot,
    name: &str,
    named: impl Fn(&Source, &str) -> Result<Vec<T>>,
    head: impl Fn(&T) -> &Head,
) -> Result<Option<(Arc<Source>, T)>> {
    let mut alike = Vec::new();
    for (source, wanted) in splits(snapshot, name) {
        for found in named(source, &wanted.name)? {
            if head(&found).name == wanted {
                return Ok(Some((source.clone(), found)));
            }
            if head(&found).name.schema.to_lowercase() == wanted.schema.to_lowercase() {
                alike.push((source.clone(), found));
            }
        }
    }
    if alike.len() > 1 {
        let names: Vec<_> = alike.iter().map(|(source, found)| source.qualify(&head(found).name)).collect();
        return Err(Error::invalid(format!(
            "\"{name}\" could mean {}; spell it exactly",
            names.join(" or ")
        )));
    }
    Ok(alike.pop())
}

/// The parts of a name as SQL reads them: in lower case, unless they are in quotes.
pub fn parts(name: &str) -> Option<Vec<String>> {
    let mut is_quoted = false;
    let part = |written: &str| match written.trim().strip_prefix('"') {
        Some(rest) => Some(rest.strip_suffix('"')?.replace("\"\"", "\"")).filter(|own| !own.is_empty()),
        None => Some(written.trim().to_lowercase()).filter(|own| !own.is_empty() && !own.contains('"')),
    };
    let is_dot = |own| {
        is_quoted ^= own == '"';
        own == '.' && !is_quoted
    };
    name.split(is_dot).map(part).collect()
}
