//! Registering, changing, harvesting and deleting sources.

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;
use vlake_connector::{Database, ErrorKind, SecretString, SourceConfig, State};
use vlake_graph::{Change, DEFAULT_STORE, HarvestReport, Snapshot, Source, now};
use vlake_metamodel::Metadata;
use vlake_planner::Gate;
use vlake_policy::Action;

use crate::lake::blocking;
use crate::{Code, Error, Lake, Result, Session, links};

/// How long a source may take to say that it is up.
const STATE_TIME: Duration = Duration::from_secs(3);

/// A new source, or what is to change in one.
#[derive(Clone, Default)]
pub struct SourceRequest {
    pub name: Option<String>,
    pub url: Option<String>,
    pub store: Option<String>,
    pub user: Option<String>,
    pub password: Option<SecretString>,
    /// An option of `None` is removed.
    pub options: Vec<(String, Option<String>)>,
}

pub enum SourceState {
    Up,
    /// All of its connections are in use, so it was not asked.
    Busy,
    Down(String),
    /// It only holds descriptions.
    External,
}

/// While a source is being set up, its faults are the request's.
pub(crate) fn of_setup(cause: vlake_connector::Error) -> Error {
    let code = if cause.kind() == ErrorKind::Config { Code::InvalidRequest } else { Code::ConnectionFailed };
    Error::new(code, cause.to_string())
}

async fn extract(
    source: &Arc<dyn vlake_connector::Source>,
    gate: &Gate,
) -> vlake_connector::Result<Metadata> {
    let _connection = gate.enter().await;
    source.connect().await?;
    let (schema, source) = (source.extract_schema().await?, source.clone());
    vlake_connector::blocking::run(move || source.to_metadata(schema)).await
}

impl Lake {
    /// Tells a connector what the last harvest learnt of a source's files.
    async fn remind(self: &Arc<Self>, connector: &Arc<dyn vlake_connector::Source>, id: Uuid) -> Result<()> {
        let (lake, connector) = (self.clone(), connector.clone());
        blocking(move || {
            let snapshot = lake.catalog.snapshot();
            if let Some(source) = snapshot.source_by_id(id).filter(|_| connector.file_at("").is_some()) {
                let tables = lake.catalog.tables(&snapshot, source)?;
                connector.recall(&Vec::from_iter(tables.iter().filter_map(|head| head.place.as_ref())));
            }
            Ok(())
        })
        .await
    }

    /// Harvests with settings that are not saved yet, within the cap of the source that has this `id`.
    pub(crate) async fn try_source(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        id: Uuid,
        config: &SourceConfig,
    ) -> Result<Metadata> {
        let trial = self.registry().open(config).map_err(of_setup)?;
        let gate = snapshot
            .source_by_id(id)
            .and_then(|old| self.links.link(snapshot, old).ok())
            .map_or_else(|| self.links.gate(snapshot, id, config), |link| link.gate);
        // The source's idle connections would be over its cap beside the trial's.
        self.links.forget(id);
        self.remind(&trial, id).await?;
        let found = extract(&trial, &gate).await;
        trial.disconnect().await;
        found.map_err(of_setup)
    }

    /// `user` is `None` for a harvest on a schedule.
    pub(crate) async fn harvest(self: &Arc<Self>, id: Uuid, user: Option<String>) -> Result<HarvestReport> {
        let turn = self.links.turn(id).await;
        let (snapshot, started_at) = (self.catalog.snapshot(), now());
        let source = snapshot
            .source_by_id(id)
            .ok_or_else(|| Error::new(Code::NotFound, "the source has been deleted"))?;
        let failed = |cause| Error::of_source(&format!("harvesting {}", source.name), &cause);
        links::config(source).map_err(of_setup)?;
        let link = self.links.link(&snapshot, source).map_err(failed)?;
        self.remind(&link.source, id).await?;
        let found = extract(&link.source, &link.gate).await.map_err(failed)?;
        let (lake, source) = (self.clone(), Source::clone(source));
        blocking(move || {
            let _turn = turn;
            lake.catalog
                .commit(|change| lake.store_harvest(change, source, found, user.as_deref(), started_at))
        })
        .await
    }
}

impl Session {
    pub fn sources(&self) -> Result<Vec<Arc<Source>>> {
        let visible = |source: &Arc<Source>| {
            self.sees_source(source).map(|sees| sees.then(|| source.clone())).transpose()
        };
        self.snapshot.sources.values().filter_map(visible).collect()
    }

    pub fn source(&self, name: &str) -> Result<Arc<Source>> {
        match self.snapshot.source(name) {
            Some(source) if self.sees_source(source)? => Ok(source.clone()),
            _ => Err(Error::missing("source", name)),
        }
    }

    /// Whether the caller may know where the source is, how it is reached and all that it holds.
    pub fn governs(&self, source: &Source) -> bool {
        self.source_rights(source).may(Action::Govern)
    }

    pub async fn source_state(&self, source: &Source) -> SourceState {
        if source.is_external() {
            return SourceState::External;
        }
        let latest = self.lake.catalog.snapshot();
        let link = match latest.source_by_id(source.id).map(|source| self.lake.links.link(&latest, source)) {
            Some(Ok(link)) => link,
            Some(Err(cause)) => return SourceState::Down(cause.to_string()),
            None => return SourceState::Down("it has been deleted".into()),
        };
        let Ok(_connection) = tokio::time::timeout(STATE_TIME / 3, link.gate.enter()).await else {
            return SourceState::Busy;
        };
        match tokio::time::timeout(STATE_TIME, link.source.state()).await {
            Ok(State::Up) => SourceState::Up,
            Ok(State::Down(cause)) => SourceState::Down(cause.to_string()),
            Err(_) => SourceState::Down(format!("it did not answer in {} s", STATE_TIME.as_secs())),
        }
    }

    /// Connects and harvests, or registers nothing.
    pub async fn add_source(&self, request: SourceRequest) -> Result<(Arc<Source>, HarvestReport)> {
        self.require_admin("register a source")?;
        self.save_source(Uuid::new_v4(), true, request).await
    }

    /// The change is tried by a harvest before it is saved. Queries that are running finish as they began.
    pub async fn change_source(
        &self,
        name: &str,
        request: SourceRequest,
    ) -> Result<(Arc<Source>, HarvestReport)> {
        self.require_admin("change a source")?;
        self.save_source(self.source(name)?.id, false, request).await
    }

    pub async fn harvest(&self, name: &str) -> Result<HarvestReport> {
        let wanted = name.to_owned();
        let source = self.clone().blocking(move |session| session.source(&wanted)).await?;
        if !self.governs(&source) {
            return Err(Error::new(
                Code::Forbidden,
                "only an administrator or the source's steward may harvest it",
            ));
        }
        self.lake.harvest(source.id, Some(self.user.caller.name.clone())).await
    }

    pub async fn delete_source(&self, name: &str) -> Result<()> {
        self.require_admin("delete a source")?;
        let (lake, id) = (self.lake.clone(), self.source(name)?.id);
        let turn = lake.links.turn(id).await;
        blocking(move || {
            let _turn = turn;
            lake.catalog.commit(|change| {
                change.snapshot().source_by_id(id).map_or(Ok(()), |source| change.remove_source(source))
            })?;
            lake.links.forget(id);
            Ok(())
        })
        .await
    }

    /// The databases of the server that the request describes. Nothing is registered.
    pub async fn databases(&self, request: SourceRequest) -> Result<Vec<Database>> {
        self.require_admin("connect to a server")?;
        let source = self.lake.registry().open(&self.configure(None, request)?).map_err(of_setup)?;
        let databases = source.databases().await;
        source.disconnect().await;
        databases.map_err(of_setup)
    }

    fn configure(&self, old: Option<&Arc<Source>>, request: SourceRequest) -> Result<SourceConfig> {
        let present = old.map(|old| links::config(old)).transpose().map_err(of_setup)?;
        self.lake
            .registry()
            .configure(present, request.url.as_deref(), request.user, request.password, request.options)
            .map_err(of_setup)
    }

    async fn save_source(
        &self,
        id: Uuid,
        is_new: bool,
        mut request: SourceRequest,
    ) -> Result<(Arc<Source>, HarvestReport)> {
        let lake = self.lake.clone();
        let turn = if is_new { None } else { Some(lake.links.turn(id).await) };
        let (snapshot, started_at) = (lake.catalog.snapshot(), now());
        let old = snapshot.source_by_id(id);
        let store = match (request.store.as_deref(), old) {
            (None, None) if !is_new => return Err(Error::new(Code::NotFound, "the source has been deleted")),
            (None, Some(old)) => old.store,
            (name, _) => {
                let name = name.unwrap_or(DEFAULT_STORE);
                snapshot
                    .stores
                    .get(name)
                    .ok_or_else(|| Error::invalid(format!("there is no store \"{name}\"; add it first")))?
                    .id
            }
        };
        let name = request.name.take().or_else(|| old.map(|old| old.name.clone())).unwrap_or_default();
        let outline = Source { id, name, store, ..Source::default() };
        Change::check_source(&snapshot, &outline)?;

        let config = self.configure(old, request)?;
        let found = lake.try_source(&snapshot, id, &config).await?;

        let SourceConfig { url, user, options, secrets } = config;
        let source = Source { url: url.into(), user, options, secrets, ..outline };
        let by = self.user.caller.name.clone();
        blocking(move || {
            let _turn = turn;
            let report = lake
                .catalog
                .commit(|change| lake.store_harvest(change, source, found, Some(&by), started_at))?;
            let saved = lake.catalog.snapshot().source_by_id(id).cloned();
            Ok((saved.ok_or_else(|| Error::new(Code::NotFound, "the source has been deleted"))?, report))
        })
        .await
    }
}
