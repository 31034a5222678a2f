//! MySQL and MariaDB as a source: harvested from `information_schema`, and read by ranges of the primary key.

mod connect;
mod discover;
mod error;
mod overlap;
mod pushdown;
mod scan;
mod types;
mod wire;

use std::sync::Arc;

use async_trait::async_trait;
use vlake_connector::{
    BatchStream, Capabilities, Connector, Fit, MarkedText, NativeSchema, OptionKind, OptionSpec, Request,
    Result, Source, SourceConfig, Split,
};
use vlake_metamodel::Metadata;
use vlake_net::{Pool, SERVER_OPTIONS, Server};

use crate::connect::Login;
use crate::pushdown::MySql;

pub struct MySqlConnector;

const SINGLE_STREAM: OptionSpec = OptionSpec::new(
    "single_stream",
    OptionKind::Flag,
    "Read each table by one statement, and so at one moment, rather than in parallel ranges (false)",
);

impl Connector for MySqlConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["mysql", "mariadb"]
    }

    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        [SERVER_OPTIONS, &[SINGLE_STREAM]].concat()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities {
            name: "MySQL, MariaDB",
            remote: true,
            is_metered: false,
            key_filters: Fit::Exact,
            other_filters: Fit::Exact,
            limit: true,
            splits: Some("Ranges of an integer primary key"),
            types: types::declared(),
        }
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        let server = Server::new(config, 3306)?;
        Ok(Arc::new(MySqlSource { pool: Pool::new(Login(server.clone()), config), server }))
    }
}

struct MySqlSource {
    pool: Arc<Pool<Login>>,
    server: Server,
}

#[async_trait]
impl Source for MySqlSource {
    async fn connect(&self) -> Result<()> {
        self.pool.get().await?.release().await;
        Ok(())
    }

    async fn disconnect(&self) {
        self.pool.close().await;
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        let mut connection = self.pool.get().await?;
        let catalog = discover::Catalog::read(&mut connection, self.server.database.is_some()).await?;
        connection.release().await;
        Ok(NativeSchema::new(catalog))
    }

    fn to_metadata(&self, schema: NativeSchema) -> Result<Metadata> {
        Ok(schema.take::<discover::Catalog>()?.to_metadata(&self.server.config.selection()))
    }

    fn accept(&self, request: &Request) -> Fit {
        vlake_sql::accept(&MySql, request)
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        vlake_sql::write_select(&MySql, &request.select()?, None)
    }

    async fn splits(&self, request: &Request, lanes: usize) -> Result<Vec<Split>> {
        let single = self.server.config.flag(SINGLE_STREAM.key).unwrap_or(false);
        scan::splits(&self.pool, request, if single { 1 } else { lanes }).await
    }

    fn read<'a>(&'a self, request: &'a Request, split: Split) -> BatchStream<'a> {
        scan::read(&self.pool, request, split)
    }
}
