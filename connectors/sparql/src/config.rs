//! The tables that are declared as queries.

use spargebra::algebra::GraphPattern;
use spargebra::{Query, SparqlParser};
use vlake_connector::OptionKind::Text;
use vlake_connector::{Error, OptionSpec, Result, SourceConfig, declared};
use vlake_metamodel::{EntityName, Variable};

pub const SCHEMA: &str = "public";
pub const GRAPH: &str = "triples";
/// The parser descends once for each.
const MOST_BRACKETS: usize = 200;

pub const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("query", Text, "As NAME.query, a table: a SELECT whose variables are its columns")
        .by_table(),
    OptionSpec::new(
        "columns",
        Text,
        "Its columns, such as `id bigint, name text` (found from its first rows)",
    )
    .by_table(),
];

pub struct Declared {
    pub name: EntityName,
    /// The query's `PREFIX` and `BASE` lines, and the rest of it.
    pub prologue: String,
    pub body: String,
    pub variables: Vec<String>,
    /// Each with its variable as its `reading`.
    pub columns: Option<Vec<Variable>>,
}

pub fn tables(config: &SourceConfig) -> Result<Vec<Declared>> {
    let lacks_query = |name: &str| config.text(&format!("{name}.query")).is_none();
    if config.text("query").or(config.text("columns")).is_some()
        || config.table_options().any(|(name, ..)| lacks_query(name))
    {
        return Err(Error::config("declare a table as NAME.query, and any columns for it as NAME.columns"));
    }
    let table = |(name, _, query): (&str, _, &String)| {
        Declared::new(name, query, config.text(&format!("{name}.columns")))
            .map_err(|error| Error::config(format!("table {name}: {error}")))
    };
    config.table_options().filter(|(_, key, _)| *key == "query").map(table).collect()
}

impl Declared {
    fn new(name: &str, query: &str, columns: Option<&str>) -> Result<Self> {
        if name == GRAPH {
            return Err(Error::config("that is the name of the graph itself"));
        }
        if query.matches(['(', '{', '[']).count() > MOST_BRACKETS {
            return Err(Error::config(format!(
                "its query has more than the limit of {MOST_BRACKETS} brackets"
            )));
        }
        let parsed = SparqlParser::new().parse_query(query);
        let parsed = parsed
            .map_err(|cause| Error::config(format!("its query is not valid: {:.300}", cause.to_string())))?;
        let Query::Select { dataset: None, pattern, .. } = parsed else {
            return Err(Error::config("its query must be a SELECT with no FROM; name a graph with GRAPH"));
        };
        let variables = Vec::from_iter(projected(&pattern).iter().map(|own| own.as_str().to_owned()));
        let mut columns = columns.map(declared::text_columns_from).transpose()?;
        for column in columns.iter_mut().flatten() {
            let place = if column.reading.is_empty() { &column.name } else { &column.reading };
            column.reading = place.trim_start_matches(['?', '$']).into();
            if !variables.contains(&column.reading) {
                return Err(Error::config(format!("its query gives no variable ?{}", column.reading)));
            }
        }
        let body = after_prologue(query);
        let prologue = query[..query.len() - body.len()].into();
        Ok(Self { name: EntityName::new(SCHEMA, name), prologue, body: body.into(), variables, columns })
    }
}

fn projected(pattern: &GraphPattern) -> &[spargebra::term::Variable] {
    match pattern {
        GraphPattern::Project { variables, .. } => variables,
        GraphPattern::Slice { inner, .. }
        | GraphPattern::Distinct { inner }
        | GraphPattern::Reduced { inner } => projected(inner),
        _ => &[],
    }
}

/// In a valid query, each declaration ends with the first IRI that is in no comment.
fn after_prologue(query: &str) -> &str {
    let (mut rest, mut is_within) = (query, false);
    loop {
        rest = rest.trim_start();
        let skipped = match rest.chars().next() {
            Some('#') => rest.find(['\r', '\n']).unwrap_or(rest.len()),
            Some('<') => rest.find('>').map_or(rest.len(), |end| end + 1),
            Some('s' | 'S') if !is_within => return rest,
            Some(other) => other.len_utf8(),
            None => return rest,
        };
        is_within = !rest.starts_with('<') && (is_within || !rest.starts_with('#'));
        rest = &rest[skipped..];
    }
}
