//! PostgreSQL 12 and later as a source: harvested from `pg_catalog`, and read by parallel binary COPY.

mod connect;
mod decode;
mod discover;
mod error;
mod overlap;
mod pushdown;
mod scan;
mod sink;
mod types;

use std::sync::Arc;

use async_trait::async_trait;
use vlake_connector::{
    BatchStream, Capabilities, Connector, Database, Finding, Fit, Hold, KnownAs, MarkedText, NativeSchema,
    OptionSpec, Request, Result, Sink, Source, SourceConfig, Split, Verdict,
};
use vlake_metamodel::{EntityName, Metadata, Place};
use vlake_net::{Pool, SERVER_OPTIONS, Server};

use crate::connect::Login;
use crate::pushdown::Postgres;

pub struct PostgresConnector;

impl Connector for PostgresConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["postgres", "postgresql"]
    }

    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        SERVER_OPTIONS.to_vec()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities {
            name: "PostgreSQL",
            remote: true,
            is_metered: false,
            key_filters: Fit::Exact,
            other_filters: Fit::Exact,
            limit: true,
            splits: Some("Ranges of pages, in one snapshot"),
            types: types::declared(),
        }
    }

    fn known_as(&self, config: &SourceConfig, name: &EntityName, _place: Option<&Place>) -> KnownAs {
        KnownAs::plain(config, name, None).on_server(config, "postgres", 5432).in_database(config)
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        let pool = Pool::new(Login(Server::new(config, 5432)?), config);
        Ok(Arc::new(PostgresSource { pool, config: config.clone() }))
    }
}

struct PostgresSource {
    pool: Arc<Pool<Login>>,
    config: SourceConfig,
}

impl PostgresSource {
    async fn results(&self, sql: &str) -> Result<Vec<connect::Rows>> {
        let connection = self.pool.get().await?;
        let results = connection.results(sql).await?;
        connection.release().await;
        Ok(results)
    }
}

#[async_trait]
impl Source for PostgresSource {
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
        let sql = "SELECT current_setting('server_version'), EXISTS (
                     SELECT FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND has_schema_privilege(oid, 'CREATE')), EXISTS (
                     SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
                     WHERE c.relkind IN ('r', 'p') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
                       AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'))";
        let results = self.results(sql).await?;
        let findings = |row: &connect::Row| {
            let account = match (is_output, row.flag(1)) {
                (false, _) => Finding::of_account(row.flag(2)),
                (true, true) => Finding::new("rights", Verdict::Ok, "the account may create tables"),
                (true, false) => Finding::new(
                    "rights",
                    Verdict::Failed,
                    "the account may create no table; GRANT CREATE ON SCHEMA to it",
                ),
            };
            [Finding::of_version("PostgreSQL", row.text(0), [12, 0]), account]
        };
        Ok(results.iter().flatten().flat_map(findings).collect())
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        let connection = self.pool.get().await?;
        let mut catalog = discover::Catalog::new(connection.results(&discover::statements()).await?)?;
        catalog.read_definitions(&connection).await?;
        connection.release().await;
        Ok(NativeSchema::new(catalog))
    }

    fn to_metadata(&self, schema: NativeSchema) -> Result<Metadata> {
        Ok(schema.take::<discover::Catalog>()?.to_metadata(&self.config.selection()))
    }

    fn accept(&self, request: &Request) -> Fit {
        vlake_sql::accept(&Postgres, request)
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        vlake_sql::write_select(&Postgres, &request.select()?, None)
    }

    async fn splits(&self, request: &Request, lanes: usize) -> Result<Vec<Split>> {
        scan::splits(&self.pool, request, lanes).await
    }

    async fn splits_for_workers(
        &self,
        request: &Request,
        lanes: usize,
    ) -> Result<(Vec<Split>, Option<Hold>)> {
        scan::splits_for_workers(&self.pool, request, lanes).await
    }

    fn read<'a>(&'a self, request: &'a Request, split: Split) -> BatchStream<'a> {
        scan::read(&self.pool, request, split)
    }

    fn sink(&self) -> Option<&dyn Sink> {
        Some(self)
    }

    async fn databases(&self) -> Result<Vec<Database>> {
        let sql = "SELECT datname FROM pg_catalog.pg_database \
                   WHERE datallowconn AND NOT datistemplate AND has_database_privilege(oid, 'CONNECT') ORDER BY 1";
        let database = |row: &connect::Row| {
            let mut url = self.config.url.clone();
            if let Ok(mut path) = url.path_segments_mut() {
                path.clear().push(row.text(0));
            }
            Database { name: row.text(0).into(), url: url.into() }
        };
        Ok(self.results(sql).await?.iter().flatten().map(database).collect())
    }
}
