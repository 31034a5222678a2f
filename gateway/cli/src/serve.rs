//! Starting and stopping the gateway.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::serve::ListenerExt;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use vlake_connector::{LocalFiles, Registry};
use vlake_graph::DataDir;
use vlake_lake::Lake;

use crate::local::Beacon;
use crate::protocols::{self, Protocols};
use crate::settings::Gateway;
use crate::tls::{self, TlsListener};

/// Adds connectors to a registry. One that reads the gateway's own disk must keep to the [`LocalFiles`].
pub type MoreConnectors = fn(Registry, LocalFiles) -> Registry;

/// A new connector is one more line here.
fn registry(files: LocalFiles) -> Registry {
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
    signals: [Signal; 2],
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
    // Libraries' own logs quote statements and URLs, and so policies and signatures.
    let log = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false);
    tracing_subscriber::registry().with(log).with(Targets::new().with_target("vlake", gateway.log)).init();

    let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    let directory = DataDir::open(&gateway.data_dir)?;
    let files = LocalFiles::new(&gateway.allow_files, std::slice::from_ref(&gateway.data_dir))
        .context("--allow-files")?;
    let (listener, others) =
        (protocols::bind("listen", &gateway.listen).await?, Protocols::bind(&gateway).await?);
    let address = listener.local_addr()?;
    let lake = Lake::open(directory, more(registry(files.clone()), files), gateway.lake)?;
    let router = vlake_api::router(lake.clone());
    match gateway.tls {
        Some(files) => {
            let router = router.layer(axum::middleware::map_request(mark_secure));
            tokio::spawn(
                axum::serve(TlsListener::new(listener, tls::acceptor(&files, None)?), router).into_future(),
            )
        }
        None => tokio::spawn(
            axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).into_future(),
        ),
    };
    let protocols = others.serve(&lake)?;
    Ok(Serving { address, protocols, lake, signals, _beacon: Beacon::light(&gateway.data_dir, address) })
}

/// As a proxy would, so that the URLs in answers say `https`.
async fn mark_secure(mut request: Request) -> Request {
    request.headers_mut().insert("x-forwarded-proto", HeaderValue::from_static("https"));
    request
}

impl Serving {
    pub async fn until_stopped(mut self) {
        let [interrupt, terminate] = &mut self.signals;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        self.lake.shut_down().await;
    }
}
