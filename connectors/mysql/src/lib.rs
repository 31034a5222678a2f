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
    BatchStream, Capabilities, Connector, Finding, Fit, Hold, KnownAs, MarkedText, NativeSchema, OptionKind,
    OptionSpec, Request, Result, Source, SourceConfig, Split,
};
use vlake_metamodel::{EntityName, Metadata, Place};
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

    fn known_as(&self, config: &SourceConfig, name: &EntityName, _place: Option<&Place>) -> KnownAs {
        KnownAs::plain(config, name, None).on_server(config, "mysql", 3306)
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

    async fn close_idle(&self) {
        self.pool.close_idle().await;
    }

    async fn examine(&self, is_output: bool) -> Result<Vec<Finding>> {
        let mut connection = self.pool.get().await?;
        let (version, grants) =
            (connection.rows("SELECT VERSION()").await?, connection.rows("SHOW GRANTS").await?);
        connection.release().await;
        let version = version.first().map(|own| own.text(0)).unwrap_or_default();
        let (product, oldest) =
            if version.contains("MariaDB") { ("MariaDB", [10, 6]) } else { ("MySQL", [8, 0]) };
        let mut rights = grants.iter().filter_map(|own| own.text(0).split_once(" ON ")).map(|(own, _)| own);
        let may_write = rights.any(|own| {
            ["ALL PRIV", "INSERT", "UPDATE", "DELETE", "DROP", "ALTER"].iter().any(|word| own.contains(word))
        });
        let account = (!is_output).then(|| Finding::of_account(may_write));
        Ok([Finding::of_version(product, version, oldest)].into_iter().chain(account).collect())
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

    async fn splits_for_workers(
        &self,
        request: &Request,
        lanes: usize,
    ) -> Result<(Vec<Split>, Option<Hold>)> {
        let mut splits = self.splits(request, lanes).await?;
        if let Some(connection) = splits.first_mut().and_then(Split::take_held::<vlake_net::Pooled<Login>>) {
            connection.release().await;
        }
        Ok((splits, None))
    }

    fn read<'a>(&'a self, request: &'a Request, split: Split) -> BatchStream<'a> {
        scan::read(&self.pool, request, split)
    }
}
