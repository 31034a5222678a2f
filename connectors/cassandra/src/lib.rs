//! Cassandra and ScyllaDB as a source: harvested from `system_schema`, and read by partition or by token range.

mod cluster;
mod config;
mod decode;
mod discover;
mod error;
mod grants;
mod keys;
mod pushdown;
mod routing;
mod scan;
mod statement;
mod types;

use std::sync::Arc;

use async_trait::async_trait;
use vlake_connector::{
    BatchStream, Capabilities, Connector, Finding, Fit, MarkedText, NativeSchema, OptionSpec, Request,
    Result, Source, SourceConfig, Split,
};
use vlake_metamodel::Metadata;

use crate::cluster::Link;
use crate::config::Settings;

pub struct CassandraConnector;

impl Connector for CassandraConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["cassandra", "scylla"]
    }

    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        config::options()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities {
            name: "Cassandra, ScyllaDB",
            remote: true,
            is_metered: false,
            key_filters: Fit::Superset,
            other_filters: Fit::No,
            limit: true,
            splits: Some("Token ranges, or lists of partitions"),
            types: types::declared(),
        }
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(CassandraSource(Link::new(Settings::new(config)?))))
    }
}

struct CassandraSource(Link);

#[async_trait]
impl Source for CassandraSource {
    async fn connect(&self) -> Result<()> {
        self.0.run(async |cluster| cluster.ping().await).await
    }

    async fn disconnect(&self) {
        self.0.close().await;
    }

    async fn examine(&self, _is_output: bool) -> Result<Vec<Finding>> {
        let cql = "SELECT release_version FROM system.local WHERE key = 'local'";
        let versions = self.0.run(async |cluster| cluster.rows::<(String,)>(cql).await).await?;
        Ok(versions.iter().map(|(own,)| Finding::of_version("Cassandra", own, [3, 0])).collect())
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        let settings = &self.0.settings;
        self.0
            .run(async |cluster| discover::Catalog::read(&cluster, settings).await)
            .await
            .map(NativeSchema::new)
    }

    fn to_metadata(&self, schema: NativeSchema) -> Result<Metadata> {
        Ok(schema.take::<discover::Catalog>()?.to_metadata(&self.0.settings.server().config.selection()))
    }

    /// No filter is exact. One on part of a key may go unused, and an empty value, which is read as NULL, sorts
    /// before all others at the server.
    fn accept(&self, request: &Request) -> Fit {
        match (request, request.select()) {
            (_, Err(_)) | (Request::Computed(_) | Request::Top { .. }, _) => Fit::No,
            (Request::Filter { condition, .. }, Ok(select)) => {
                if pushdown::may_help(select.entity, &condition.predicate) { Fit::Superset } else { Fit::No }
            }
            (Request::Limit { .. }, Ok(select)) if !select.conditions.is_empty() => Fit::No,
            (Request::Table(_) | Request::Project { .. } | Request::Limit { .. }, Ok(_)) => Fit::Exact,
        }
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        Ok(statement::describe(&request.select()?))
    }

    async fn splits(&self, request: &Request, lanes: usize) -> Result<Vec<Split>> {
        scan::splits(&self.0, &request.select()?, lanes).await
    }

    fn read<'a>(&'a self, request: &'a Request, split: Split) -> BatchStream<'a> {
        scan::read(&self.0, request, split)
    }
}
