//! The open sources and their caps. Each is opened on first use, and again when its settings have changed.

use std::collections::HashMap;
use std::sync::Arc;

use futures::TryStreamExt;
use parking_lot::Mutex;
use uuid::Uuid;
use vlake_connector::{Address, ExposeSecret, Registry, Result, SourceConfig};
use vlake_connector::{Fit, Request};
use vlake_graph::{Snapshot, Source};
use vlake_metamodel::Entity;
use vlake_planner::{Gate, Link};

pub struct Links {
    pub registry: Registry,
    open: Mutex<HashMap<Uuid, Open>>,
    /// By connection group, or else by source.
    gates: Mutex<HashMap<String, Arc<Gate>>>,
    /// One change or harvest of a source at a time, so that an older finding never replaces a newer.
    turns: Mutex<HashMap<Uuid, Arc<tokio::sync::Mutex<()>>>>,
}

#[derive(Clone)]
struct Open {
    config: Arc<SourceConfig>,
    is_for_workers: bool,
    source: Arc<dyn vlake_connector::Source>,
}

pub fn config(source: &Source) -> Result<SourceConfig> {
    if source.is_external() {
        let why =
            "it only describes datasets that are kept elsewhere; import its catalog again, or report them";
        return Err(vlake_connector::Error::config(why));
    }
    let url = Address::parse(&source.url)?.url;
    Ok(SourceConfig {
        url,
        user: source.user.clone(),
        options: source.options.clone(),
        secrets: source.secrets.clone(),
        is_output: source.is_output,
    })
}

fn is_same(a: &SourceConfig, b: &SourceConfig) -> bool {
    fn secrets(config: &SourceConfig) -> impl Iterator<Item = (&String, &str)> {
        config.secrets.iter().map(|(key, secret)| (key, secret.expose_secret()))
    }
    (&a.url, &a.user, &a.options, a.is_output) == (&b.url, &b.user, &b.options, b.is_output)
        && secrets(a).eq(secrets(b))
}

impl Links {
    pub fn new(registry: Registry) -> Self {
        Self { registry, open: Mutex::default(), gates: Mutex::default(), turns: Mutex::default() }
    }

    /// Give it the latest snapshot, or it would go back to older settings.
    pub fn link(&self, snapshot: &Snapshot, source: &Source) -> Result<Link> {
        let config = config(source)?;
        let (gate, protection) = (self.gate(snapshot, source.id, &config), config.protection());
        let is_remote = || self.registry.capabilities(config.url.scheme()).is_ok_and(|own| own.remote);
        let (mut all, name) = (self.open.lock(), source.name.clone());
        let open = match all.get(&source.id).filter(|open| is_same(&open.config, &config)) {
            Some(open) => open.clone(),
            None => {
                let is_for_workers = config.flag("workers").unwrap_or_else(is_remote);
                let open =
                    Open { source: self.registry.open(&config)?, config: config.into(), is_for_workers };
                disconnect(all.insert(source.id, open.clone()));
                open
            }
        };
        Ok(Link {
            name,
            source: open.source,
            gate,
            protection,
            for_workers: open.is_for_workers.then_some(open.config),
        })
    }

    /// For a source that is not stored yet. It is not kept, and nothing is read by it.
    pub fn for_planning(&self, source: &Source) -> Result<Link> {
        let config = config(source)?;
        Ok(Link {
            name: source.name.clone(),
            source: self.registry.open(&config)?,
            gate: Gate::new(1),
            protection: config.protection(),
            for_workers: None,
        })
    }

    pub fn gate(&self, snapshot: &Snapshot, source: Uuid, own: &SourceConfig) -> Arc<Gate> {
        let group = own.text("connection_group");
        let others = snapshot.sources.values().filter(|other| {
            other.id != source
                && group.is_some()
                && other.options.get("connection_group").map(String::as_str) == group
        });
        let cap = others
            .filter_map(|other| config(other).ok())
            .fold(own.max_connections(), |cap, other| cap.min(other.max_connections()));
        let mut gates = self.gates.lock();
        // A gate that only this map holds has nobody in it, and is made again when it is next needed.
        gates.retain(|_, gate| Arc::strong_count(gate) > 1 || !gate.is_idle());
        let gate = gates
            .entry(group.map_or_else(|| source.to_string(), |group| format!("group {group}")))
            .or_insert_with(|| Gate::new(cap));
        if gate.cap() != cap {
            *gate = Gate::new(cap);
        }
        gate.clone()
    }

    pub async fn turn(&self, source: Uuid) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = self.turns.lock().entry(source).or_default().clone();
        turn.lock_owned().await
    }

    /// Closes a source's idle connections. Queries that are running finish.
    pub fn forget(&self, source: Uuid) {
        disconnect(self.open.lock().remove(&source));
    }

    pub async fn close(&self) {
        let open = std::mem::take(&mut *self.open.lock());
        futures::future::join_all(open.values().map(|open| open.source.disconnect())).await;
    }
}

fn disconnect(open: Option<Open>) {
    if let Some(open) = open {
        tokio::spawn(async move { open.source.disconnect().await });
    }
}

/// The least read that shows that a table answers.
pub async fn first_rows(link: &Link, entity: &Arc<Entity>) -> vlake_connector::Result<()> {
    let whole = Request::Table(entity.clone());
    let limited = Request::Limit { input: Arc::new(whole.clone()), rows: 1 };
    let request = if link.source.accept(&limited) == Fit::Exact { limited } else { whole };
    match link.source.splits(&request, 1).await?.into_iter().next() {
        Some(split) => link.source.read(&request, split).try_next().await.map(drop),
        None => Ok(()),
    }
}
