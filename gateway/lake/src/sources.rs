//! Registering, changing, harvesting and deleting sources.

use std::sync::Arc;
use std::time::{Duration, Instant};

use uuid::Uuid;
use vlake_connector::{Database, ErrorKind, SecretString, SourceConfig, State};
use vlake_graph::{Change, DEFAULT_STORE, HarvestReport, Snapshot, Source, now};
use vlake_metamodel::Metadata;
use vlake_planner::Gate;
use vlake_policy::Action;

use crate::lake::blocking;
use crate::progress::Watched;
use crate::{Code, Error, Lake, Phase, Result, Session, links};

/// How long a source may take to say that it is up.
const STATE_TIME: Duration = Duration::from_secs(3);

/// A new source, or what is to change in one.
#[derive(Clone, Default)]
pub struct SourceRequest {
    pub name: Option<String>,
    pub url: Option<String>,
    pub store: Option<String>,
    pub is_output: Option<bool>,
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

pub(crate) fn deleted() -> Error {
    Error::new(Code::NotFound, "the source has been deleted")
}

async fn extract(
    source: &Arc<dyn vlake_connector::Source>,
    gate: &Gate,
    watched: &Watched,
) -> vlake_connector::Result<Metadata> {
    let _connection = gate.enter().await;
    watched.enter(Phase::Connecting);
    source.connect().await?;
    watched.enter(Phase::Reading);
    let (schema, source) = (source.extract_schema().await?, source.clone());
    let found = vlake_connector::blocking::run(move || source.to_metadata(schema)).await?;
    watched.found(found.entities.len());
    Ok(found)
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

    /// Opens a source with settings that are not saved yet, within the cap of the one that has this `id`.
    fn trial(
        &self,
        snapshot: &Snapshot,
        id: Uuid,
        config: &SourceConfig,
    ) -> Result<(Arc<dyn vlake_connector::Source>, Arc<Gate>)> {
        let trial = self.registry().open(config).map_err(of_setup)?;
        let gate = snapshot
            .source_by_id(id)
            .and_then(|old| self.links.link(snapshot, old).ok())
            .map_or_else(|| self.links.gate(snapshot, id, config), |link| link.gate);
        // The source's idle connections would be over its cap beside the trial's.
        self.links.forget(id);
        Ok((trial, gate))
    }

    pub(crate) fn check_role(&self, config: &SourceConfig) -> Result<()> {
        let source = config.is_output.then(|| self.registry().open(config)).transpose().map_err(of_setup)?;
        let why = "this kind of source cannot be an output; PostgreSQL, folders, HDFS, object stores and schedulers can";
        let can_be = source.is_none_or(|own| own.sink().is_some() || own.scheduler().is_some());
        can_be.then_some(()).ok_or_else(|| Error::invalid(why))
    }

    /// Harvests with settings that are not saved yet.
    pub(crate) async fn try_source(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        id: Uuid,
        config: &SourceConfig,
        watched: &Watched,
    ) -> Result<Metadata> {
        let (trial, gate) = self.trial(snapshot, id, config)?;
        self.remind(&trial, id).await?;
        let found = extract(&trial, &gate, watched).await;
        trial.disconnect().await;
        found.map_err(of_setup)
    }

    /// `user` is `None` for a harvest on a schedule.
    pub(crate) async fn harvest(self: &Arc<Self>, id: Uuid, user: Option<String>) -> Result<HarvestReport> {
        let watched =
            self.harvests.begin(id, &self.catalog.snapshot().source_by_id(id).ok_or_else(deleted)?.name);
        let turn = self.links.turn(id).await;
        let (snapshot, started_at) = (self.catalog.snapshot(), now());
        let source = snapshot.source_by_id(id).ok_or_else(deleted)?;
        let failed = |cause| Error::of_source(&format!("harvesting {}", source.name), &cause);
        links::config(source).map_err(of_setup)?;
        let link = self.links.link(&snapshot, source).map_err(failed)?;
        self.remind(&link.source, id).await?;
        let found = extract(&link.source, &link.gate, &watched).await.map_err(failed)?;
        let (lake, source) = (self.clone(), Source::clone(source));
        blocking(move || {
            let _held = (turn, watched);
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
        let source =
            self.clone().blocking(move |session| session.governed_source(&wanted, "harvest it")).await?;
        self.lake.harvest(source.id, Some(self.user.caller.name.clone())).await
    }

    /// `deed` is what only they may do.
    pub(crate) fn governed_source(&self, name: &str, deed: &str) -> Result<Arc<Source>> {
        let refusal = || {
            Error::new(Code::Forbidden, format!("only an administrator or the source's steward may {deed}"))
        };
        Some(self.source(name)?).filter(|own| self.governs(own)).ok_or_else(refusal)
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

    /// How long it takes to connect with these settings, over those of a source if one is named. Nothing is stored.
    pub async fn test_connection(&self, source: Option<&str>, request: SourceRequest) -> Result<Duration> {
        self.require_admin("connect to a server")?;
        let old = source.map(|name| self.source(name)).transpose()?;
        let (id, config) =
            (old.as_ref().map_or_else(Uuid::new_v4, |old| old.id), self.configure(old.as_ref(), request)?);
        let (trial, gate) = self.lake.trial(&self.lake.catalog.snapshot(), id, &config)?;
        let _connection = gate.enter().await?;
        let started = Instant::now();
        let outcome = trial.connect().await.map(|()| started.elapsed());
        trial.disconnect().await;
        outcome.map_err(of_setup)
    }

    fn configure(&self, old: Option<&Arc<Source>>, request: SourceRequest) -> Result<SourceConfig> {
        let present = old.map(|old| links::config(old)).transpose().map_err(of_setup)?;
        self.lake
            .registry()
            .configure(present, request.url.as_deref(), request.user, request.password, request.options)
            .map(|config| SourceConfig { user: config.user.filter(|user| !user.is_empty()), ..config })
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
            (None, None) if !is_new => return Err(deleted()),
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
        let is_output = request.is_output.unwrap_or(old.is_some_and(|old| old.is_output));
        let outline = Source { id, name, store, is_output, ..Source::default() };
        Change::check_source(&snapshot, &outline)?;

        let config = SourceConfig { is_output, ..self.configure(old, request)? };
        lake.check_role(&config)?;
        let watched = lake.harvests.begin(id, &outline.name);
        let found = lake.try_source(&snapshot, id, &config, &watched).await?;

        let SourceConfig { url, user, options, secrets, .. } = config;
        let source = Source { url: url.into(), user, options, secrets, ..outline };
        let by = self.user.caller.name.clone();
        blocking(move || {
            let _held = (turn, watched);
            let report = lake
                .catalog
                .commit(|change| lake.store_harvest(change, source, found, Some(&by), started_at))?;
            let saved = lake.catalog.snapshot().source_by_id(id).cloned();
            Ok((saved.ok_or_else(deleted)?, report))
        })
        .await
    }
}
