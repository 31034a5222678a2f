//! A SPARQL endpoint as a source: all of its statements as one graph, and a table for each query that is declared.

mod config;
mod discover;
mod endpoint;
mod pushdown;
mod scan;

use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;
use vlake_connector::{
    BatchStream, ByteStream, Capabilities, Connector, Error, Fit, MarkedText, NativeSchema, OptionSpec,
    Request, Result, Source, SourceConfig, Split, declared,
};
use vlake_metamodel::{Entity, EntityKind};
use vlake_net::http;

use crate::config::Declared;
use crate::endpoint::Endpoint;

pub struct SparqlConnector;

impl Connector for SparqlConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["sparql+http", "sparql+https"]
    }

    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        [config::OPTIONS, &http::options()].concat()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities {
            name: "SPARQL endpoint",
            remote: true,
            is_metered: false,
            key_filters: Fit::Superset,
            other_filters: Fit::Superset,
            limit: true,
            splits: None,
            types: declared::text_types(),
        }
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        let (endpoint, tables) = (Endpoint::new(config)?, config::tables(config)?);
        Ok(Arc::new(Graph { endpoint, tables, config: config.clone() }))
    }
}

struct Graph {
    endpoint: Endpoint,
    tables: Vec<Declared>,
    config: SourceConfig,
}

impl Graph {
    /// `None` for the graph itself.
    fn declared(&self, entity: &Entity) -> Result<Option<&Declared>> {
        let found = self.tables.iter().find(|own| own.name == entity.name);
        (found.is_some() || entity.kind == EntityKind::Graph).then_some(found).ok_or_else(Error::table_gone)
    }
}

#[async_trait]
impl Source for Graph {
    async fn connect(&self) -> Result<()> {
        let rows = self.endpoint.solutions("SELECT ?s WHERE { ?s ?p ?o } LIMIT 1").await?;
        vlake_connector::blocking::run(move || rows.read()?.try_for_each(|row| row.map(drop))).await
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        self.connect().await?;
        discover::harvest(&self.endpoint, &self.config, &self.tables).await.map(NativeSchema::new)
    }

    fn accept(&self, request: &Request) -> Fit {
        match (request, request.select()) {
            (Request::Table(_) | Request::Project { .. }, _) => Fit::Exact,
            (Request::Filter { condition, .. }, Ok(select))
                if pushdown::takes(select.entity, &condition.predicate) =>
            {
                Fit::Superset
            }
            (Request::Limit { .. }, Ok(select)) if select.conditions.is_empty() => Fit::Exact,
            _ => Fit::No,
        }
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        let select = request.select()?;
        Ok(pushdown::write(&select, self.declared(select.entity)?, false))
    }

    fn read<'a>(&'a self, request: &'a Request, _: Split) -> BatchStream<'a> {
        let open = async move {
            let select = request.select()?;
            let query = pushdown::write(&select, self.declared(select.entity)?, true).for_source();
            scan::read(&self.endpoint, &query, request.clone()).await
        };
        Box::pin(futures::stream::once(open).try_flatten())
    }

    fn answers_sparql(&self) -> bool {
        true
    }

    async fn ask_graph(&self, query: &str, gives_graph: bool) -> Result<ByteStream> {
        self.endpoint.ask(query, gives_graph).await
    }
}
