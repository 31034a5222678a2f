//! SPARQL on a graph dataset: answered here from its statements, or by its endpoint.

use std::time::Instant;

use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::sparql::results::{QueryResultsFormat, QueryResultsParser, SliceQueryResultsParserOutput};
use spareval::{QueryEvaluationError, QueryResults, QuerySolutionIter, QueryTripleIter};
use spargebra::SparqlParser;

use super::budget::{Budget, bounded, failure};
use super::query::answer;
use super::statements::{Loaded, Statements};
use super::{Answer, Limits, Query, ResultFormat, size, unreadable};
use crate::{Error, Result};

pub struct DatasetQuery {
    query: Query,
    for_endpoint: String,
    /// It has a function that SPARQL does not define, which an endpoint might run as code of its own.
    pub has_extensions: bool,
}

impl DatasetQuery {
    /// It knows no prefixes, as an endpoint does not.
    pub fn parse(text: &str) -> Result<Self> {
        size::check(text)?;
        let parser = SparqlParser::new();
        let parsed = parser.clone().parse_query(text).map_err(|cause| match parser.parse_update(text) {
            Ok(update) if !update.operations.is_empty() => {
                Error::Invalid("this is an update; a graph is only read".into())
            }
            _ => unreadable(cause),
        })?;
        if parsed.dataset().is_some() {
            return Err(Error::Invalid(
                "FROM is refused, since an endpoint might fetch it; name a graph with GRAPH".into(),
            ));
        }
        // Another parser might find one of these where ours has found a comment or a string.
        let lower = text.to_ascii_lowercase();
        let is_doubtful = ["service", "from", "\\u", "define"].iter().any(|word| lower.contains(word));
        let for_endpoint = if is_doubtful { parsed.to_string() } else { text.into() };
        let has_extensions = Query::of(parsed.clone()).prepare(None)?.has_extensions;
        Ok(Self { query: Query::of(parsed), for_endpoint, has_extensions })
    }

    pub fn gives_graph(&self) -> bool {
        self.query.gives_graph()
    }

    pub fn for_endpoint(&self) -> &str {
        &self.for_endpoint
    }

    pub fn run(mut self, mut statements: Statements, limits: Limits, format: ResultFormat) -> Result<Answer> {
        statements.sort();
        let budget = Budget::new(limits, Instant::now(), self.query.prepare(None)?.variables);
        bounded(|| {
            let evaluator = budget.evaluator();
            let results = evaluator
                .prepare(&self.query.parsed)
                .execute(Loaded(&statements, budget))
                .map_err(failure)?;
            answer(results, format, limits)
        })
    }

    /// Writes an endpoint's answer anew, which shows that it is whole and keeps its text from being run.
    pub fn relay(&self, bytes: Vec<u8>, limits: Limits, format: ResultFormat) -> Result<Answer> {
        fn cut(cause: impl std::fmt::Display) -> QueryEvaluationError {
            QueryEvaluationError::Unexpected(
                format!("the endpoint's answer is not valid, or was cut short: {cause}").into(),
            )
        }
        let results = if self.gives_graph() {
            let triples = RdfParser::from_format(RdfFormat::Turtle).for_slice(&bytes);
            QueryResults::Graph(QueryTripleIter::new(triples.map(|own| own.map(Into::into).map_err(cut))))
        } else {
            match QueryResultsParser::from_format(QueryResultsFormat::Json)
                .for_slice(&bytes)
                .map_err(|own| failure(cut(own)))?
            {
                SliceQueryResultsParserOutput::Boolean(own) => QueryResults::Boolean(own),
                SliceQueryResultsParserOutput::Solutions(rows) => {
                    let variables = rows.variables().into();
                    QueryResults::Solutions(QuerySolutionIter::new(
                        variables,
                        rows.map(|own| own.map_err(cut)),
                    ))
                }
            }
        };
        answer(results, format, limits)
    }
}
