//! The SPARQL 1.1 protocol. Rows come as JSON, in which an answer that is cut short cannot look whole.

use std::io;

use futures::{StreamExt, TryStreamExt};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use sparesults::{
    QueryResultsFormat, QueryResultsParseError, QueryResultsParser, QuerySolution,
    ReaderQueryResultsParserOutput,
};
use tokio::sync::oneshot;
use tokio_util::io::{StreamReader, SyncIoBridge};
use vlake_connector::{ByteStream, Error, Result, SourceConfig};
use vlake_net::http::{Http, Retry};

/// Headers by which Virtuoso says that it has stopped at its limit of rows or of time.
const SIGNS_OF_A_CUT: [&str; 2] = ["x-sparql-maxrows", "x-sql-state"];

pub struct Endpoint(Http);

/// An answer whose rows are yet to be read.
pub struct Solutions(ByteStream);

impl Endpoint {
    pub fn new(config: &SourceConfig) -> Result<Self> {
        Http::new(config).map(Self)
    }

    /// Turtle if the query gives a graph, and otherwise JSON.
    pub async fn ask(&self, query: &str, gives_graph: bool) -> Result<ByteStream> {
        let wanted = if gives_graph { "text/turtle" } else { "application/sparql-results+json" };
        let request = self.0.request(Method::POST, self.0.base.clone()).header(ACCEPT, wanted);
        // A query that has timed out at a proxy may still be running, so it is not sent again.
        let reply = self.0.send(request.form(&[("query", query)]), Retry::Never).await?.ok().await?;
        if SIGNS_OF_A_CUT.iter().any(|name| reply.header(*name).is_some()) {
            return Err(Error::failed(
                "the endpoint cut its answer short at a limit of its own; ask for fewer rows",
            ));
        }
        let kind = reply.header(CONTENT_TYPE).unwrap_or_default();
        if !kind.contains(if gives_graph { "turtle" } else { "json" }) {
            return Err(Error::config(format!(
                "the server did not answer with {wanted}; check that the URL is an endpoint's"
            )));
        }
        Ok(reply.stream())
    }

    pub async fn solutions(&self, query: &str) -> Result<Solutions> {
        self.ask(query, false).await.map(Solutions)
    }
}

fn failure(error: QueryResultsParseError) -> Error {
    let cut = |cause: &dyn std::fmt::Display| {
        Error::failed("the endpoint's answer is not valid, or was cut short by a failure or a time limit")
            .quoting(cause)
    };
    match error {
        QueryResultsParseError::Io(cause) => cause.downcast().unwrap_or_else(|cause| cut(&cause)),
        other => cut(&other),
    }
}

impl Solutions {
    /// The answer is broken off when the sender is dropped, even while a thread waits for it.
    pub fn with_tether(self) -> (Self, oneshot::Sender<()>) {
        let (tether, dropped) = oneshot::channel();
        (Self(self.0.take_until(dropped).boxed()), tether)
    }

    /// It blocks, so use it off the async threads.
    pub fn read(self) -> Result<impl Iterator<Item = Result<QuerySolution>>> {
        let reader = SyncIoBridge::new(StreamReader::new(self.0.map_err(io::Error::other)));
        match QueryResultsParser::from_format(QueryResultsFormat::Json).for_reader(reader).map_err(failure)? {
            ReaderQueryResultsParserOutput::Solutions(rows) => Ok(rows.map(|row| row.map_err(failure))),
            ReaderQueryResultsParserOutput::Boolean(_) => {
                Err(Error::failed("the endpoint gave no rows, but a boolean"))
            }
        }
    }
}
