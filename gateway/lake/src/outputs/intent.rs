//! Bringing the catalog up to date with a change to an output source, even if the gateway is killed in between.
//!
//! An intent is a file that is written before the source changes, and removed once the catalog agrees with that. A
//! source has at most one, since whoever takes its turn first finishes any that was left.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;
use uuid::Uuid;
use vlake_graph::{Head, Making, Role, Run, now, write_private};
use vlake_metamodel::EntityName;

use crate::lake::blocking;
use crate::{Error, Lake, Result, TaskRun};

const FOLDER: &str = "intents";
const PAUSE: Duration = Duration::from_secs(30);

/// A table that is being published. For one that is being deleted there is none, as a harvest is enough.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Written {
    pub table: EntityName,
    pub columns: Vec<String>,
    pub making: Making,
    pub run: TaskRun,
    /// The columns of the table that it replaces.
    pub replaced: Option<Vec<String>>,
    /// The source has said that it is.
    pub is_published: bool,
}

impl Lake {
    fn intent_of(&self, source: Uuid) -> Result<PathBuf> {
        Ok(self.directory.folder(FOLDER)?.join(source.to_string()))
    }

    pub(super) async fn intend(self: &Arc<Self>, source: Uuid, written: Option<&Written>) -> Result<()> {
        let (path, text) = (self.intent_of(source)?, serde_json::to_vec(&written).map_err(Error::internal)?);
        blocking(move || Ok(write_private(&path, &text)?)).await
    }

    /// For good, or a power cut could bring it back after the next change.
    pub(super) async fn drop_intent(&self, source: Uuid) -> Result<()> {
        let path = self.intent_of(source)?;
        let remove = move || {
            fs::remove_file(&path).and_then(|()| fs::File::open(path.with_file_name("."))?.sync_all())
        };
        blocking(move || remove().map_err(Error::internal)).await
    }

    /// An output source is changed by one run at a time.
    pub(super) async fn output_turn(self: &Arc<Self>, source: Uuid) -> Result<OwnedMutexGuard<()>> {
        let lake = self.clone();
        // A run that is cancelled while it waits must not leave this half done.
        let take = async move {
            let turn = lake.tasks.turn(source).await;
            match tokio::fs::read(lake.intent_of(source)?).await {
                Ok(text) => {
                    drop(lake.finish(source, serde_json::from_slice(&text).map_err(Error::internal)?).await?)
                }
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
                Err(cause) => return Err(Error::internal(cause)),
            }
            Ok(turn)
        };
        tokio::spawn(take).await.map_err(Error::internal)?
    }

    /// Harvests the source, and records the write that was intended, if that took place. Gives its table.
    pub(super) async fn finish(
        self: &Arc<Self>,
        source: Uuid,
        written: Option<Written>,
    ) -> Result<Option<Settled>> {
        let mut settled = Ok(None);
        if self.catalog.snapshot().source_by_id(source).is_some() {
            self.harvest(source, written.as_ref().map(|own| own.run.user.clone())).await?;
            let lake = self.clone();
            settled = blocking(move || written.map_or(Ok(None), |own| lake.settle(source, &own))).await;
        }
        // One that can never be recorded must not hold up the source's other writes.
        if !settled.as_ref().is_err_and(Error::is_the_gateways) {
            self.drop_intent(source).await?;
        }
        settled
    }

    /// Where only the rows could tell the old table from the new, it stays bound by the inputs of both.
    fn settle(&self, source: Uuid, written: &Written) -> Result<Option<Settled>> {
        self.catalog.commit(|change| {
            let snapshot = self.catalog.snapshot();
            let source = snapshot.source_by_id(source);
            let source = source.ok_or_else(crate::sources::deleted)?;
            let Some(old) = change.exactly(source, &written.table)?.filter(|own| own.removed_at.is_none())
            else {
                return Ok(None);
            };
            let (columns, run) = (self.columns_of(&old)?, written.run.as_activity("vlake"));
            let is_as_written = columns == written.columns;
            if !written.is_published && (!is_as_written || written.replaced.as_ref() == Some(&columns)) {
                return Ok(None);
            }
            let mut making = written.making.clone();
            if !is_as_written {
                // Which column is which is then unknown, so none may be read by anyone for whom some are hidden.
                making
                    .inputs
                    .iter_mut()
                    .for_each(|own| own.decisive.extend(own.columns.values().flatten().cloned()));
            }
            let mut new = Head { activity: Some(run.id), formerly: Default::default(), ..Head::clone(&old) };
            (new.facts.making, new.facts.rewritten) =
                (Some(making), old.facts.rewritten || written.replaced.is_some());
            change.restate(&old, source, new.clone())?;
            if self.catalog.run(run.id)?.is_none() {
                change.put_run(None, Run { ended_at: Some(now()), ..run.clone() })?;
            }
            written.making.inputs.iter().for_each(|own| change.link(run.id, Role::Input, own.dataset));
            change.link(run.id, Role::Output, new.id);
            Ok(Some(Settled { head: new.into(), is_as_written }))
        })
    }

    pub(super) fn columns_of(&self, head: &Head) -> Result<Vec<String>> {
        let dataset = self.catalog.dataset(&self.catalog.snapshot(), head.id)?;
        Ok(dataset.iter().flat_map(|own| &own.entity.variables).map(|own| own.name.clone()).collect())
    }
}

pub(super) struct Settled {
    pub head: Arc<Head>,
    /// It reads back under the names that it was written with.
    pub is_as_written: bool,
}

/// Those that the last process left, each as soon as its source answers.
pub(crate) fn finish_intents(lake: &Arc<Lake>) {
    let files = lake.directory.path().join(FOLDER).read_dir().into_iter().flatten().flatten();
    for source in files.filter_map(|own| own.file_name().to_str()?.parse().ok()) {
        tokio::spawn(keep_trying(Arc::downgrade(lake), source));
    }
}

async fn keep_trying(lake: Weak<Lake>, source: Uuid) {
    while let Some(own) = lake.upgrade() {
        let Err(cause) = own.output_turn(source).await else { return };
        tracing::warn!("a change to an output source is not in the catalog yet: {cause}");
        drop(own);
        tokio::time::sleep(PAUSE).await;
    }
}
