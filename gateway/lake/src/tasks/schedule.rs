//! Starting tasks when they are due, or when their inputs have changed. Times that were missed make one run.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use croner::Cron;
use vlake_graph::{Task, now};

use super::{State, Trigger};
use crate::lake::blocking;
use crate::{Error, Lake, Result};

const TICK: Duration = Duration::from_secs(1);
/// After a run that did not succeed, a change starts no other for so long.
const REST: TimeDelta = TimeDelta::minutes(10);

pub enum Schedule {
    Every(TimeDelta),
    Cron(Box<Cron>, Tz),
}

impl Schedule {
    pub fn of(task: &Task) -> Result<Option<Self>> {
        match (&task.every, &task.cron, &task.time_zone) {
            (None, None, None) => Ok(None),
            (Some(text), None, None) => {
                let length = humantime::parse_duration(text).ok().filter(|own| *own >= TICK);
                let length = length.and_then(|own| TimeDelta::from_std(own).ok()).map(Self::Every);
                length
                    .map(Some)
                    .ok_or_else(|| Error::invalid("\"every\" must be a second or more, such as 15m or 6h"))
            }
            (None, Some(text), zone) => {
                let wrong = |why: String| {
                    Error::invalid(format!("\"cron\" must be five fields such as 30 2 * * MON-FRI{why}"))
                };
                let is_usual = text.split_whitespace().count() == 5 || text.starts_with('@');
                let cron = is_usual.then_some(text).ok_or_else(|| wrong(String::new()))?.parse::<Cron>();
                let zone = zone.as_deref().map_or(Ok(Tz::UTC), str::parse);
                let zone =
                    zone.map_err(|_| Error::invalid("\"time_zone\" must be a zone such as Europe/Berlin"))?;
                let own = Self::Cron(cron.map_err(|cause| wrong(format!(": {cause}")))?.into(), zone);
                own.next(task.saved_at)
                    .map(|_| Some(own))
                    .ok_or_else(|| wrong(", and name a day that comes".into()))
            }
            _ => Err(Error::invalid("give \"every\", or else \"cron\" with any \"time_zone\"")),
        }
    }

    pub fn next(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        match self {
            Self::Every(length) => after.checked_add_signed(*length),
            Self::Cron(cron, zone) => {
                let whole = DateTime::from_timestamp(after.timestamp(), 0)?.with_timezone(zone);
                cron.find_next_occurrence(&whole, false).ok().map(|own| own.to_utc())
            }
        }
    }
}

pub async fn keep_schedules(lake: Weak<Lake>) {
    if let Some(lake) = lake.upgrade() {
        let own = lake.clone();
        for run in blocking(move || own.tasks.recall()).await.unwrap_or_default() {
            let live = lake.enlist(run);
            lake.drive(live.clone(), lake.clone().follow(live));
        }
    }
    // For each task, the revision of the catalog in which its table was last found to be up to date.
    let mut checked = HashMap::new();
    loop {
        tokio::time::sleep(TICK).await;
        let Some(lake) = lake.upgrade() else { return };
        let snapshot = lake.catalog.snapshot();
        checked.retain(|name, _| snapshot.tasks.contains_key(name));
        for task in snapshot.tasks.values() {
            let is_checked = checked.insert(task.name.clone(), snapshot.revision) == Some(snapshot.revision);
            match lake.tend(task, is_checked).await {
                Ok(true) => {}
                Ok(false) => drop(checked.remove(&task.name)),
                Err(cause) => tracing::warn!("the task {} was not started: {cause}", task.name),
            }
        }
    }
}

impl Lake {
    /// Starts a task if it is to run now. Gives whether it is known to have no changed input.
    async fn tend(self: &Arc<Self>, task: &Arc<Task>, is_checked: bool) -> Result<bool> {
        let snapshot = self.catalog.snapshot();
        let owner =
            snapshot.user_by_id(task.owner).filter(|own| !own.disabled && !self.tasks.is_running(&task.name));
        let Some(owner) = owner else { return Ok(false) };
        let next = Schedule::of(task)?.and_then(|own| own.next(self.tasks.scheduled_at(task)));
        if let Some(due) = next.filter(|own| *own <= now()) {
            // An interval does not drift by the ticks, unless it has fallen behind.
            self.tasks.note_scheduled(task, if now() - due < TimeDelta::seconds(2) { due } else { now() });
            return self
                .acting_for(&owner.caller.name)?
                .attempt(task.clone(), Trigger::Schedule)
                .await
                .map(|_| false);
        }
        if is_checked || !task.on_change {
            return Ok(true);
        }
        let last = self.tasks.last_of(task).filter(|own| own.started_at >= task.saved_at);
        if last.is_some_and(|own| own.state != State::Succeeded && now() - own.started_at < REST) {
            return Ok(false);
        }
        let (session, own) = (self.acting_for(&owner.caller.name)?, task.clone());
        match session.clone().blocking(move |session| session.is_outdated(&own)).await? {
            true => session.attempt(task.clone(), Trigger::Change).await.map(|_| false),
            false => Ok(true),
        }
    }
}
