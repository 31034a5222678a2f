//! The tables of a Hive Metastore, as Hive and Impala keep them. The metastore says where their files are, and those
//! are read here, so neither engine need run.

mod columnar;
mod delimited;
mod discover;
mod locations;
mod metastore;
mod scan;
mod storage;
mod types;
mod wire;

use std::sync::Arc;

use async_trait::async_trait;
use chrono_tz::Tz;
use vlake_connector::OptionKind::{Count, List, Text};
use vlake_connector::{
    BatchStream, Capabilities, Connector, Error, Fit, KnownAs, LocalFiles, MarkedText, NativeSchema,
    OptionSpec, Request, Result, Source, SourceConfig, Split,
};
use vlake_files::FilesConnector;
use vlake_metamodel::{EntityName, Place};
use vlake_net::Server;

use crate::locations::Locations;
use crate::metastore::Metastore;

const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "locations",
        List,
        "The URLs below which tables' files may be read, such as hdfs://nn/warehouse",
    ),
    OptionSpec::new(
        "time_zone",
        Text,
        "The zone of the Hive that wrote files which do not name their own (UTC)",
    ),
    OptionSpec::new("connect_timeout", Count(1, 600), "Seconds to wait for a connection (10)"),
];

pub struct HiveConnector(pub LocalFiles);

impl Connector for HiveConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["hive"]
    }

    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        let stores =
            ["hdfs", "s3"].into_iter().flat_map(|scheme| FilesConnector(self.0.clone()).options(scheme));
        OPTIONS.iter().copied().chain(stores.filter(|own| !own.is_by_table)).collect()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities {
            name: "Hive and Impala (the claims are for Parquet)",
            remote: true,
            is_metered: false,
            key_filters: Fit::Superset,
            other_filters: Fit::Superset,
            limit: false,
            splits: Some("Files, and their row groups"),
            types: types::declared(),
        }
    }

    fn known_as(&self, config: &SourceConfig, name: &EntityName, _place: Option<&Place>) -> KnownAs {
        KnownAs::plain(config, name, None)
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        let zone = config.text("time_zone").map_or(Ok(Tz::UTC), str::parse);
        Ok(Arc::new(Hive {
            server: Server::perhaps_anonymous(config, 9083)?,
            max_connections: config.max_connections(),
            locations: Locations::new(config, &self.0)?,
            zone: zone.map_err(|_| Error::config("option time_zone must be a zone such as Europe/Berlin"))?,
        }))
    }
}

struct Hive {
    server: Server,
    locations: Locations,
    zone: Tz,
    max_connections: usize,
}

#[async_trait]
impl Source for Hive {
    async fn connect(&self) -> Result<()> {
        Metastore::with(&self.server, |metastore| metastore.databases().map(drop)).await
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        discover::harvest(self).await.map(NativeSchema::new)
    }

    /// A filter skips the partitions and row groups that cannot match it.
    fn accept(&self, request: &Request) -> Fit {
        match (request, request.select()) {
            (Request::Table(_) | Request::Project { .. }, _) => Fit::Exact,
            (Request::Filter { condition, .. }, Ok(select))
                if scan::prunes(select.entity, &condition.predicate) =>
            {
                Fit::Superset
            }
            _ => Fit::No,
        }
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        let select = request.select()?;
        Ok(vlake_files::prune::describe(&select, &format!("the files of {}", select.entity.name)))
    }

    async fn splits(&self, request: &Request, _lanes: usize) -> Result<Vec<Split>> {
        scan::splits(self, request).await
    }

    fn read<'a>(&'a self, request: &'a Request, split: Split) -> BatchStream<'a> {
        scan::read(self, request, split)
    }
}
