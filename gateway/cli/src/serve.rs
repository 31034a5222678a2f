//! Starting and stopping the gateway.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::serve::ListenerExt;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use vlake_connector::{LocalFiles, Registry};
use vlake_graph::DataDir;
use vlake_lake::Lake;

use crate::local::Beacon;
use crate::protocols::{self, Protocols};
use crate::settings::Gateway;
use crate::stopping::Signals;
use crate::tls::{self, TlsListener};

/// Adds connectors to a registry. One that reads the gateway's own disk must keep to the [`LocalFiles`].
pub type MoreConnectors = fn(Registry, LocalFiles) -> Registry;

/// A new connector is one more line here.
pub fn registry(files: LocalFiles) -> Registry {
    Registry::default()
        .with(vlake_postgres::PostgresConnector)
        .with(vlake_mysql::MySqlConnector)
        .with(vlake_cassandra::CassandraConnector)
        .with(vlake_hbase::HBaseConnector)
        .with(vlake_hive::HiveConnector(files.clone()))
        .with(vlake_json_api::JsonApiConnector)
        .with(vlake_scheduler::SchedulerConnector)
        .with(vlake_sparql::SparqlConnector)
        .with(vlake_sqlite::SqliteConnector(files.clone()))
        .with(vlake_files::FilesConnector(files))
}

pub struct Serving {
    pub address: SocketAddr,
    /// The others that are served, each by its name.
    pub protocols: Vec<(&'static str, SocketAddr)>,
    pub lake: Arc<Lake>,
    signals: Signals,
    /// What closes the REST listener, and its task.
    rest: (CancellationToken, JoinHandle<std::io::Result<()>>),
    grace: Duration,
    _beacon: Option<Beacon>,
}

pub async fn run(gateway: Gateway, more: MoreConnectors) -> Result<()> {
    let has_tls = gateway.tls.is_some();
    let serving = start(gateway, more).await?;
    if serving.lake.admin_token_file().exists() {
        tracing::info!("the administrator's token is in {}", serving.lake.admin_token_file().display());
    }
    if !has_tls && !serving.address.ip().is_loopback() {
        tracing::warn!(
            "tokens and rows travel in plain HTTP; give --tls-cert and --tls-key, or put a TLS proxy in front"
        );
    }
    for (name, address) in &serving.protocols {
        tracing::info!("{name} is on {address}");
    }
    let url = format!("http{}://{}", if has_tls { "s" } else { "" }, serving.address);
    tracing::info!("the web application is at {url}/ui/");
    tracing::info!("listening on {url}");
    serving.until_stopped().await;
    Ok(())
}

pub async fn start(gateway: Gateway, more: MoreConnectors) -> Result<Serving> {
    gateway.log.start();
    let (signals, directory) = (Signals::new()?, DataDir::open(&gateway.data_dir)?);
    let private = Vec::from_iter(gateway.secret_files.iter().chain([&gateway.data_dir]).cloned());
    let files = LocalFiles::new(&gateway.allow_files, &private).context("--allow-files")?;
    let (listener, others) =
        (protocols::bind("listen", &gateway.listen).await?, Protocols::bind(&gateway).await?);
    let address = listener.local_addr()?;
    let lake = Lake::open(directory, more(registry(files.clone()), files), gateway.lake)?;
    let (router, closing) = (vlake_api::router(lake.clone()), CancellationToken::new());
    let closed = closing.clone().cancelled_owned();
    let rest = match gateway.tls {
        Some(files) => {
            let router = router.layer(axum::middleware::map_request(mark_secure));
            let listener = TlsListener::new(listener, tls::acceptor(&files, None)?);
            tokio::spawn(axum::serve(listener, router).with_graceful_shutdown(closed).into_future())
        }
        None => {
            let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
            tokio::spawn(axum::serve(listener, router).with_graceful_shutdown(closed).into_future())
        }
    };
    let (protocols, _beacon) = (others.serve(&lake)?, Beacon::light(&gateway.data_dir, address));
    Ok(Serving {
        address,
        protocols,
        lake,
        signals,
        rest: (closing, rest),
        grace: gateway.shutdown_grace,
        _beacon,
    })
}

/// As a proxy would, so that the URLs in answers say `https`.
async fn mark_secure(mut request: Request) -> Request {
    request.headers_mut().insert("x-forwarded-proto", HeaderValue::from_static("https"));
    request
}

impl Serving {
    pub async fn until_stopped(mut self) {
        let (closing, rest) = self.rest;
        let drain = async {
            self.lake.drain().await;
            closing.cancel();
            // The other protocols have this long to send the ends of their answers.
            let _ = tokio::join!(rest, tokio::time::sleep(Duration::from_millis(100)));
        };
        self.signals.stop(self.grace, drain).await;
        self.lake.shut_down().await;
    }
}
