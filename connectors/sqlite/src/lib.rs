//! An SQLite file on the gateway's own disk as a source.

mod discover;
mod pushdown;
mod scan;
mod types;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::{Connection, OpenFlags};
use vlake_connector::{
    BatchStream, Capabilities, Connector, Error, Fit, KnownAs, LocalFiles, MarkedText, NativeSchema,
    OptionSpec, Request, Result, Source, SourceConfig, Split, blocking,
};
use vlake_metamodel::{EntityName, Place};

use crate::pushdown::Sqlite;

pub struct SqliteConnector(pub LocalFiles);

impl Connector for SqliteConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["sqlite"]
    }

    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        Vec::new()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities {
            name: "SQLite",
            remote: false,
            is_metered: false,
            key_filters: Fit::Superset,
            other_filters: Fit::Superset,
            limit: true,
            splits: None,
            types: types::declared(),
        }
    }

    fn known_as(&self, config: &SourceConfig, name: &EntityName, _place: Option<&Place>) -> KnownAs {
        KnownAs::plain(config, name, None).in_database(config)
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(SqliteSource { files: self.0.clone(), config: config.clone() }))
    }
}

#[derive(Clone)]
struct SqliteSource {
    files: LocalFiles,
    config: SourceConfig,
}

impl SqliteSource {
    /// A connection of its own for each use, inside one read transaction.
    async fn connection(&self) -> Result<Connection> {
        let source = self.clone();
        blocking::run(move || {
            let path = source.files.of_source(&source.config)?;
            let open = || -> rusqlite::Result<Connection> {
                let connection = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
                connection.busy_timeout(Duration::from_secs(5))?;
                connection.execute_batch("BEGIN")?;
                connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
                Ok(connection)
            };
            open().map_err(|e| {
                Error::config(format!("cannot read {} as an SQLite database: {e}", path.display()))
            })
        })
        .await
    }
}

fn failure(error: rusqlite::Error) -> Error {
    Error::failed("SQLite failed the statement").quoting(error)
}

#[async_trait]
impl Source for SqliteSource {
    async fn connect(&self) -> Result<()> {
        self.connection().await.map(drop)
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        let (mut connection, selection) = (self.connection().await?, self.config.selection());
        let _interrupt = scan::Interrupt(connection.get_interrupt_handle());
        blocking::run(move || discover::read(&mut connection, &selection).map_err(failure))
            .await
            .map(NativeSchema::new)
    }

    fn accept(&self, request: &Request) -> Fit {
        vlake_sql::accept(&Sqlite, request)
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        vlake_sql::write_select(&Sqlite, &request.select()?, None)
    }

    fn read<'a>(&'a self, request: &'a Request, _split: Split) -> BatchStream<'a> {
        scan::read(self, request)
    }
}
