//! What the gateway does unasked: syncing and forgetting receipts, indexing, harvests and tasks on a schedule, and looking for
//! relationships.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use chrono::{DateTime, Utc};
use tokio::task::JoinHandle;
use uuid::Uuid;

use crate::lake::blocking;
use crate::{Error, Lake, links};

const TICK: Duration = Duration::from_secs(1);
const TICKS_BETWEEN_RETENTIONS: u64 = 600;
/// After so many with no commit, the journal is emptied into the graph.
const QUIET_TICKS: u32 = 10;

pub fn start(lake: &Arc<Lake>) {
    tokio::spawn(tend_receipts(Arc::downgrade(lake)));
    tokio::spawn(tend_catalog(Arc::downgrade(lake)));
    tokio::spawn(harvest_when_due(Arc::downgrade(lake)));
    tokio::spawn(crate::tasks::keep_schedules(Arc::downgrade(lake)));
    crate::outputs::finish_intents(lake);
    if lake.settings.finds_joins {
        tokio::spawn(crate::relationships::find_after_harvests(lake));
    }
}

async fn tend_receipts(lake: Weak<Lake>) {
    for tick in 0_u64.. {
        let Some(lake) = lake.upgrade() else { return };
        // A failure is logged as the error is made.
        let _ = blocking(move || {
            if tick.is_multiple_of(TICKS_BETWEEN_RETENTIONS) {
                lake.receipts.forget(lake.settings.receipt_retention).map_err(Error::internal)?;
                lake.changes.forget(lake.settings.receipt_retention).map_err(Error::internal)?;
                lake.tasks.log.forget(lake.settings.receipt_retention).map_err(Error::internal)?;
                lake.dead_letters.forget(lake.settings.receipt_retention).map_err(Error::internal)?;
            }
            lake.receipts.sync().and_then(|()| lake.tasks.log.sync()).map_err(Error::internal)
        })
        .await;
        tokio::time::sleep(TICK).await;
    }
}

async fn tend_catalog(lake: Weak<Lake>) {
    let (mut revision, mut quiet) = (0, 0);
    loop {
        tokio::time::sleep(TICK).await;
        let Some(lake) = lake.upgrade() else { return };
        let latest = lake.catalog.snapshot().revision;
        (revision, quiet) = (latest, if latest == revision { quiet + 1 } else { 0 });
        let _ = blocking(move || {
            // A write that fails half way could leave the index without a writer.
            if lake.catalog.require_room().is_ok() {
                lake.index_touched()?;
            }
            if quiet == QUIET_TICKS { lake.catalog.settle().map_err(Error::internal) } else { Ok(()) }
        })
        .await;
    }
}

/// A harvest that fails is tried again after the same interval.
async fn harvest_when_due(lake: Weak<Lake>) {
    let mut attempts: HashMap<Uuid, (DateTime<Utc>, JoinHandle<()>)> = HashMap::new();
    loop {
        tokio::time::sleep(TICK).await;
        let Some(lake) = lake.upgrade() else { return };
        let snapshot = lake.catalog.snapshot();
        attempts.retain(|id, _| snapshot.source_by_id(*id).is_some());
        for source in snapshot.sources.values() {
            let Some(interval) =
                links::config(source).ok().and_then(|config| config.duration("harvest_every"))
            else {
                continue;
            };
            let attempt = attempts.get(&source.id);
            let last = source.harvested_at.max(attempt.map(|(at, _)| *at));
            let is_due =
                last.is_none_or(|last| (Utc::now() - last).to_std().is_ok_and(|elapsed| elapsed >= interval));
            if is_due && attempt.is_none_or(|(_, task)| task.is_finished()) {
                let (lake, id, name) = (lake.clone(), source.id, source.name.clone());
                let task = tokio::spawn(async move {
                    if let Err(cause) = lake.harvest(id, None).await {
                        tracing::warn!("the scheduled harvest of {name} failed: {cause}");
                    }
                });
                attempts.insert(id, (Utc::now(), task));
            }
        }
    }
}
