//! The driver's session: opening it, and opening it anew once it is broken.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::TryStreamExt;
use quick_cache::sync::Cache;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use scylla::client::SelfIdentity;
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::deserialize::row::DeserializeRow;
use scylla::policies::host_filter::DcHostFilter;
use scylla::policies::load_balancing::{DefaultPolicy, LoadBalancingPolicy};
use scylla::statement::prepared::PreparedStatement;
use scylla::statement::{Consistency, Statement};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};
use tokio_rustls::TlsConnector;
use vlake_connector::{Error, ErrorKind, ExposeSecret, Result};
use vlake_net::{Server, TlsMode};

use crate::config::Settings;
use crate::error::{self, Fault};

const PREPARED_STATEMENTS: usize = 1024;

/// A source's way to its cluster. It connects when it is first used.
pub struct Link {
    pub settings: Settings,
    state: Mutex<Held>,
}

enum Held {
    Nothing,
    Open(Arc<Cluster>),
    /// Those who waited for an attempt share its failure, rather than each make one in turn.
    Failed(Instant, Error),
}

impl Link {
    pub fn new(settings: Settings) -> Self {
        Self { settings, state: Mutex::new(Held::Nothing) }
    }

    pub async fn cluster(&self) -> Result<Arc<Cluster>> {
        let asked_at = Instant::now();
        let mut state = self.state.lock().await;
        match &*state {
            Held::Open(cluster) => return Ok(cluster.clone()),
            Held::Failed(at, error) if *at > asked_at => return Err(error.clone()),
            Held::Nothing | Held::Failed(..) => {}
        }
        let opened = Box::pin(Cluster::open(&self.settings)).await.map(Arc::new);
        *state = match &opened {
            Ok(cluster) => Held::Open(cluster.clone()),
            Err(error) => Held::Failed(Instant::now(), error.clone()),
        };
        opened
    }

    /// Runs a read, and once more on a new session if no node could be reached. The driver would reconnect only
    /// after a pause, and with the password and certificates that it began with.
    pub async fn run<T, F>(&self, read: impl Fn(Arc<Cluster>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let cluster = self.cluster().await?;
        match read(cluster.clone()).await {
            Err(Fault::Disconnected(_)) => {
                let mut state = self.state.lock().await;
                if matches!(&*state, Held::Open(open) if Arc::ptr_eq(open, &cluster)) {
                    *state = Held::Nothing;
                }
            }
            outcome => return Ok(outcome?),
        }
        drop(cluster);
        Ok(read(self.cluster().await?).await?)
    }

    pub async fn close(&self) {
        *self.state.lock().await = Held::Nothing;
    }
}

pub struct Cluster {
    pub session: Session,
    /// Whether tokens are 64-bit hashes, as with every partitioner but two old ones.
    pub has_hashed_ring: bool,
    pub policy: Arc<dyn LoadBalancingPolicy>,
    prepared: Cache<String, PreparedStatement>,
}

impl Cluster {
    async fn open(settings: &Settings) -> Result<Self> {
        let (server, addresses) = (settings.server(), settings.addresses());
        let mut policy = DefaultPolicy::builder();
        let mut builder = SessionBuilder::new()
            .known_nodes(&addresses)
            .tls_context(encryption(settings).await?)
            .connection_timeout(server.connect_timeout())
            .custom_identity(SelfIdentity::new().with_application_name("vlake"))
            .fetch_full_schema_metadata(false);
        if let Some(name) = &settings.local_dc {
            policy = policy.prefer_datacenter(name.clone());
            builder = builder.host_filter(Arc::new(DcHostFilter::new(name.clone())));
        }
        if let Some(password) = server.config.password()? {
            builder = builder.user(&server.user, password.expose_secret());
        }
        let policy = policy.build();
        let profile = ExecutionProfile::builder()
            .consistency(settings.consistency)
            .request_timeout(Some(settings.request_timeout))
            .load_balancing_policy(policy.clone());
        builder = builder.default_execution_profile_handle(profile.build().into_handle());

        // Each contact point may take its time to fail.
        let patience = server.connect_timeout() * (addresses.len() as u32 + 1);
        let session = timeout(patience, builder.build()).await.map_err(|_| error::silent(&addresses))?;
        let session = session.map_err(|cause| error::of_login(&addresses, &cause))?;
        check_data_centre(&session, settings.local_dc.as_deref())?;
        let mut cluster =
            Self { session, has_hashed_ring: false, policy, prepared: Cache::new(PREPARED_STATEMENTS) };
        let partitioners =
            cluster.rows::<(String,)>("SELECT partitioner FROM system.local WHERE key = 'local'").await?;
        cluster.has_hashed_ring = partitioners.iter().any(|(name,)| name.ends_with("Murmur3Partitioner"));
        Ok(cluster)
    }

    pub async fn ping(&self) -> Result<(), Fault> {
        self.rows::<(String,)>("SELECT key FROM system.local WHERE key = 'local'").await.map(drop)
    }

    /// All the rows of a statement on a node's own tables.
    pub async fn rows<R>(&self, cql: &str) -> Result<Vec<R>, Fault>
    where
        R: for<'frame, 'metadata> DeserializeRow<'frame, 'metadata> + 'static,
    {
        let mut statement = Statement::new(cql);
        statement.set_consistency(Consistency::LocalOne);
        statement.set_is_idempotent(true);
        let rows = self.session.query_iter(statement, ()).await?.rows_stream::<R>();
        Ok(rows.map_err(error::malformed)?.try_collect().await?)
    }

    pub async fn prepare(&self, cql: &str, settings: &Settings) -> Result<PreparedStatement, Fault> {
        if let Some(prepared) = self.prepared.get(cql) {
            return Ok(prepared);
        }
        // The driver puts no time limit on this.
        let prepared = timeout(settings.request_timeout, self.session.prepare(cql)).await;
        let mut prepared = prepared.map_err(|_| error::too_slow())??;
        prepared.set_is_idempotent(true);
        self.prepared.insert(cql.into(), prepared.clone());
        Ok(prepared)
    }

    /// For a statement that failed, since its table may have been made anew with other keys.
    pub fn forget(&self, cql: &str) {
        self.prepared.remove(cql);
    }
}

/// Reads are never spread over data centres unasked: one of them may be kept for analytics, or be far away.
fn check_data_centre(session: &Session, wanted: Option<&str>) -> Result<()> {
    let state = session.get_cluster_state();
    let names: BTreeSet<_> =
        state.get_nodes_info().iter().filter_map(|node| node.datacenter.as_deref()).collect();
    let list = Vec::from_iter(names.iter().copied()).join(", ");
    match wanted {
        Some(name) if !names.contains(name) => Err(Error::config(format!(
            "the cluster has no data centre \"{name}\"; local_dc must be one of {list}"
        ))),
        None if names.len() > 1 => Err(Error::config(format!(
            "the cluster has the data centres {list}; name the one to read from with the option local_dc"
        ))),
        _ => Ok(()),
    }
}

/// The TLS settings to connect with. The protocol has no way to ask for TLS, so a handshake is tried.
async fn encryption(settings: &Settings) -> Result<Option<Arc<ClientConfig>>> {
    let server = settings.server();
    if server.tls_mode == TlsMode::Disable {
        return Ok(None);
    }
    let names = settings.servers.iter().filter_map(|server| ServerName::try_from(server.host.clone()).ok());
    let config = Arc::new(server.cluster_tls_config(names.collect())?);
    let handshakes = settings.servers.iter().map(|server| Box::pin(server.login(handshake(server, &config))));
    let ((server, outcome), _) = futures::future::select_ok(handshakes).await.map_err(|last| {
        match (last.kind(), settings.servers.len()) {
            (ErrorKind::Unreachable, 2..) => Error::unreachable(format!("no contact point answered: {last}")),
            _ => last,
        }
    })?;
    let Err(cause) = outcome else { return Ok(Some(config)) };
    let speaks_tls = cause
        .get_ref()
        .and_then(|inner| inner.downcast_ref::<rustls::Error>())
        .is_some_and(|inner| !matches!(inner, rustls::Error::InvalidMessage(_)));
    match (speaks_tls, server.tls_mode) {
        (true, _) => Err(server.tls_failure(cause)),
        (false, TlsMode::Prefer) => Ok(None),
        (false, _) => Err(server.tls_failure("the server does not offer it")),
    }
}

async fn handshake<'a>(
    server: &'a Server,
    config: &Arc<ClientConfig>,
) -> Result<(&'a Server, std::io::Result<()>)> {
    let name = ServerName::try_from(server.host.clone()).map_err(|cause| server.tls_failure(cause))?;
    let socket = server.socket().await?;
    let outcome = async {
        let mut stream = TlsConnector::from(config.clone()).connect(name, socket).await?;
        // A goodbye, so that the server logs no fault.
        let _ = tokio::io::AsyncWriteExt::shutdown(&mut stream).await;
        Ok(())
    };
    Ok((server, outcome.await))
}
