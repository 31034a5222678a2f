use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;
use vlake_connector::Registry;
use vlake_graph::{Catalog, DataDir, Keys, Publisher, Token, User, now, write_private};
use vlake_identity::{Kerberos, Oidc, OidcSettings};
use vlake_ingest::DeadLetters;
use vlake_planner::{Capacity, Engine};
use vlake_policy::{ADMINS, Caller};
use vlake_receipts::{Log, Receipt};
use vlake_search::Index;
use vlake_telemetry::{Endpoint, Outbox};

use crate::admission::{Admission, UserLimits, shutting_down};
use crate::consumer::Consuming;
use crate::linking::Linker;
use crate::links::Links;
use crate::meaning::{Lexicon, Memo};
use crate::monitoring::Monitoring;
use crate::progress::Harvests;
use crate::relationships::Discovery;
use crate::run::Running;
use crate::tasks::Runs;
use crate::{ChangeRecord, Error, KafkaSettings, Result, background, consumer};

/// In the data directory, if the gateway made the first administrator's token itself.
pub const ADMIN_TOKEN_FILE: &str = "admin-token";
pub(crate) const ADMIN: &str = "admin";
pub(crate) const SPILL: &str = "spill";
/// The folders whose files only grow.
pub(crate) const LOGS: [&str; 4] = ["receipts", "changes", "task-runs", "dead-letters"];
/// Each has a limit of memory of its own. Others wait their turn.
const SPARQL_AT_ONCE: usize = 4;

#[derive(Clone)]
pub struct Settings {
    /// The first administrator's token. One is made if there is none.
    pub admin_token: Option<String>,
    /// Give the user `admin` that token, or a new one, although the catalog has users already.
    pub reset_admin_token: bool,
    pub keys: Keys,
    pub capacity: Capacity,
    pub user_limits: UserLimits,
    /// Where OpenTelemetry's traces go, and where OpenLineage's events.
    pub traces: Option<Endpoint>,
    pub lineage: Option<Endpoint>,
    pub query_timeout: Duration,
    /// The longest that a query waits for its client to take more of the answer.
    pub client_timeout: Duration,
    pub receipt_retention: Duration,
    /// After each harvest, it looks for relationships unasked.
    pub finds_joins: bool,
    pub oidc: Option<OidcSettings>,
    /// The identity provider's group whose members are administrators.
    pub admin_group: Option<String>,
    /// The gateway's own, if it takes Kerberos tickets.
    pub kerberos_principal: Option<String>,
    pub sparql_timeout: Duration,
    /// With one, the export meets DCAT-AP.
    pub publisher: Option<Publisher>,
    pub kafka: Option<KafkaSettings>,
}

pub struct Lake {
    pub(crate) catalog: Catalog,
    pub(crate) index: Index,
    pub(crate) lexicon: Memo<vlake_policy::Tags, Lexicon>,
    pub(crate) linker: Memo<vlake_policy::Concepts, Linker>,
    pub(crate) dead_letters: DeadLetters,
    pub(crate) consuming: Consuming,
    pub(crate) sparql_turns: Arc<tokio::sync::Semaphore>,
    pub(crate) engine: Engine,
    pub(crate) links: Links,
    pub(crate) receipts: Log<Receipt>,
    pub(crate) changes: Log<ChangeRecord>,
    pub(crate) oidc: Option<Oidc>,
    pub(crate) kerberos: Option<Kerberos>,
    pub(crate) running: Running,
    pub(crate) tasks: Runs,
    pub(crate) harvests: Harvests,
    pub(crate) discovery: Discovery,
    pub(crate) settings: Settings,
    pub(crate) admission: Admission,
    pub(crate) monitoring: Monitoring,
    pub(crate) directory: DataDir,
}

impl Lake {
    /// Touches no source, so it opens while any is down. Call it within a runtime whose threads have stacks of
    /// [`crate::STACK_BYTES`].
    pub fn open(directory: DataDir, registry: Registry, settings: Settings) -> Result<Arc<Self>> {
        // What a crash left of spilled rows must not outlive it.
        std::fs::remove_dir_all(directory.folder(SPILL)?).map_err(Error::internal)?;
        let catalog = Catalog::open(&directory, &settings.keys)?;
        let [receipts, changes, task_runs, dead_letters] = LOGS;
        let lake = Arc::new(Self {
            engine: Engine::new(&directory.folder(SPILL)?, settings.capacity.clone(), &catalog.mask_key()?)?,
            catalog,
            index: Index::open(&directory.folder("index")?)?,
            lexicon: Memo::default(),
            linker: Memo::default(),
            dead_letters: DeadLetters(directory.folder(dead_letters)?),
            consuming: Consuming::default(),
            sparql_turns: tokio::sync::Semaphore::new(SPARQL_AT_ONCE).into(),
            changes: Log::open(&directory.folder(changes)?),
            oidc: settings.oidc.clone().map(Oidc::new).transpose()?,
            kerberos: settings.kerberos_principal.clone().map(Kerberos::new).transpose()?,
            links: Links::new(registry),
            receipts: Log::open(&directory.folder(receipts)?),
            running: Running::default(),
            tasks: Runs::open(&directory.folder(task_runs)?),
            harvests: Harvests::default(),
            discovery: Discovery::default(),
            admission: Admission::new(settings.user_limits),
            monitoring: Monitoring::new(&settings)?,
            settings,
            directory,
        });
        lake.ensure_admin()?;
        lake.build_index()?;
        background::start(&lake);
        consumer::start(&lake)?;
        Ok(lake)
    }

    pub fn admin_token_file(&self) -> PathBuf {
        self.directory.path().join(ADMIN_TOKEN_FILE)
    }

    pub fn registry(&self) -> &Registry {
        &self.links.registry
    }

    /// Fails once the gateway is shutting down.
    pub fn require_ready(&self) -> Result<()> {
        self.admission.require_open()
    }

    /// Refuses new queries, and completes when those that are under way, and writes, have ended.
    pub async fn drain(&self) {
        self.admission.close();
        until(|| self.admission.levels() == (0, 0) && !self.tasks.is_writing()).await;
    }

    /// Cancels the queries, gives the cancels time to reach the sources, and says goodbye to those.
    pub async fn shut_down(&self) {
        self.admission.close();
        if self.running.fail_where(|_| true, &shutting_down()) > 0 {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        self.consuming.stop().await;
        self.links.close().await;
        let delivered = until(|| self.monitoring.outboxes().all(Outbox::is_empty));
        let _ = tokio::time::timeout(Duration::from_secs(2), delivered).await;
        if let Err(cause) = self.index_touched().and_then(|()| Ok(self.catalog.settle()?)) {
            tracing::warn!("the next start will replay the journal: {cause}");
        }
        if let Err(cause) = self.receipts.sync().and_then(|()| self.tasks.log.sync()) {
            tracing::error!("the last receipts were not synced: {cause}");
        }
    }

    fn ensure_admin(&self) -> Result<()> {
        let (snapshot, given) = (self.catalog.snapshot(), self.settings.admin_token.as_deref());
        if !snapshot.users.is_empty() && !self.settings.reset_admin_token {
            if given.is_some_and(|token| snapshot.user_by_digest(&vlake_identity::digest(token)).is_none()) {
                tracing::warn!(
                    "the administrator's token is only set by the first start; add --reset-admin-token to change it"
                );
            }
            return Ok(());
        }
        let token = match given {
            Some(token) if vlake_identity::is_well_formed(token) => {
                let _ = std::fs::remove_file(self.admin_token_file());
                token.to_owned()
            }
            Some(_) => {
                return Err(Error::invalid(
                    "the administrator's token must be printable ASCII with no spaces",
                ));
            }
            None => {
                let token = vlake_identity::new_token().map_err(Error::internal)?;
                write_private(&self.admin_token_file(), format!("{token}\n").as_bytes())?;
                token
            }
        };
        let old = snapshot.users.get(ADMIN);
        let mut caller =
            old.map_or_else(|| Caller { name: ADMIN.into(), ..Caller::default() }, |old| old.caller.clone());
        caller.groups.insert(ADMINS.into());
        let digest = vlake_identity::digest(&token);
        let tokens = vec![Token { id: Uuid::new_v4(), digest, created_at: now(), expires_at: None }];
        let user = User { id: old.map_or_else(Uuid::new_v4, |old| old.id), tokens, ..User::new(caller) };
        self.catalog.commit(|change| {
            change.put_user(user.clone())?;
            self.record(&user, change)
        })
    }
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Runs work that blocks on a thread that may.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
