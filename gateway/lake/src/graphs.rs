//! SPARQL on a graph dataset. Its endpoint is asked only for a caller who may read all of it. For any other, and
//! for a file, the query is answered from the rows that SQL would give them.

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use futures::{StreamExt, TryStreamExt};
use vlake_graph::{Answer, DatasetQuery, ResultFormat, Statements};
use vlake_metamodel::{EntityKind, GRAPH_COLUMNS};
use vlake_planner::Link;

use crate::door::table_name;
use crate::run::Run;
use crate::{Code, Error, Found, Question, Result, Session};

/// A query that has been checked, with its dataset.
pub struct GraphQuery {
    found: Found,
    query: DatasetQuery,
    /// For its receipt: the SQL for all of the graph, with the SPARQL as a comment.
    sql: String,
}

impl GraphQuery {
    pub fn gives_graph(&self) -> bool {
        self.query.gives_graph()
    }
}

fn add(statements: &mut Statements, batch: &RecordBatch) -> Result<()> {
    let columns = batch.columns().iter().map(|own| arrow::compute::cast(own, &DataType::Utf8));
    let columns = columns.collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
    let texts = Vec::from_iter(columns.iter().map(|own| own.as_string::<i32>()));
    let row = |at| std::array::from_fn(|column| texts[column].is_valid(at).then(|| texts[column].value(at)));
    Ok((0..batch.num_rows()).try_for_each(|at| statements.add(row(at)))?)
}

impl Session {
    pub fn parse_graph_query(&self, dataset: &str, text: &str) -> Result<GraphQuery> {
        let found = self.dataset(dataset)?;
        let table = table_name(&found.source, &found.dataset.head);
        if found.dataset.head.kind != EntityKind::Graph {
            return Err(Error::invalid(format!("{table} is no graph; query it in SQL")));
        }
        // Without these, a literal could not be told from an IRI.
        let is_spoilt = ["datatype", "language"].iter().any(|own| !found.rights.masks(own).is_empty());
        if is_spoilt || found.dataset.entity.variables.len() != GRAPH_COLUMNS.len() {
            return Err(Error::new(
                Code::Forbidden,
                format!("you may not read every column of {table}; query it in SQL"),
            ));
        }
        let comment = String::from_iter(text.split(['\r', '\n']).map(|line| format!("\n-- {line}")));
        Ok(GraphQuery {
            query: DatasetQuery::parse(text)?,
            sql: format!("SELECT * FROM {}{comment}", table.in_quotes()),
            found,
        })
    }

    pub async fn ask_graph(&self, asked: GraphQuery, format: ResultFormat) -> Result<Answer> {
        let (link, limits) = (self.link(&asked.found.source)?, self.limits());
        let rules = &link.protection;
        let is_unbounded =
            rules.max_rows.or(rules.max_bytes).is_none() && !rules.requires_key(&asked.found.dataset.entity);
        let _turn = self.lake.sparql_turns.clone().acquire_owned().await.map_err(Error::internal)?;
        if link.source.answers_sparql() && asked.found.rights.reads_all() && rules.pushdown && is_unbounded {
            let bytes = self.of_endpoint(&asked, link, limits.answer_bytes).await?;
            return crate::lake::blocking(move || Ok(asked.query.relay(bytes, limits, format)?)).await;
        }
        let mut rows = self.query(Question { sql: asked.sql, ..Question::default() }).await?.answer.items;
        let runtime = tokio::runtime::Handle::current();
        crate::lake::blocking(move || {
            let mut statements = Statements::new(limits.memory);
            while let Some(batch) = runtime.block_on(rows.try_next())? {
                add(&mut statements, &batch)?;
            }
            Ok(asked.query.run(statements, limits, format)?)
        })
        .await
    }

    async fn of_endpoint(&self, asked: &GraphQuery, link: Link, most_bytes: usize) -> Result<Vec<u8>> {
        let GraphQuery { found, query, sql } = asked;
        let mut run = Run::new(self, sql, &[]).reading_all_of(found);
        if query.has_extensions && !self.governs(&found.source) {
            let why = "only the source's steward may call functions that SPARQL does not define";
            return Err(run.refuse(Error::new(Code::Forbidden, why)));
        }
        run.sending(found, query.for_endpoint());
        run.timeout = link.protection.statement_timeout;
        let (failed, text, gives_graph) = (
            self.fault_of(&found.source, "asking the endpoint".into()),
            query.for_endpoint().to_owned(),
            query.gives_graph(),
        );
        let bytes = async_stream::try_stream! {
            let _connection = link.gate.enter().await?;
            let (mut bytes, mut length) = (link.source.ask_graph(&text, gives_graph).await.map_err(&failed)?, 0);
            while let Some(chunk) = bytes.try_next().await.map_err(&failed)? {
                length += chunk.len();
                if length > most_bytes {
                    let most = most_bytes >> 20;
                    Err(Error::new(Code::TooLarge, format!("the answer is longer than the limit of {most} MB; ask for less")))?;
                }
                yield chunk;
            }
        };
        let chunks = run.start(bytes.boxed(), None, |chunk| (0, chunk.len() as u64))?.items;
        Ok(chunks.try_collect::<Vec<_>>().await?.concat())
    }
}
