//! Storing what a harvest found, and saying what its changes of schema break.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use uuid::Uuid;
use vlake_graph::{Change, HarvestReport, SchemaChange, Source};
use vlake_metamodel::Metadata;
use vlake_policy::{Action, Policy, Rule};
use vlake_receipts::{Receipt, State};

use crate::{Error, Lake, Result, Session};

/// A query is recent if it ran so shortly before a change.
const RECENT: TimeDelta = TimeDelta::days(7);
const MOST_QUERIES: usize = 20;

pub struct Breakage {
    pub change: SchemaChange,
    /// The recent queries that read what it has removed, renamed or retyped: of each text, the last.
    pub queries: Vec<BrokenQuery>,
}

/// It has no SQL, since a steward may not see another's.
pub struct BrokenQuery {
    pub id: Uuid,
    pub user: String,
    pub started_at: DateTime<Utc>,
}

impl Lake {
    pub(crate) fn store_harvest(
        self: &Arc<Self>,
        change: &mut Change<'_>,
        source: Source,
        found: Metadata,
        user: Option<&str>,
        started_at: DateTime<Utc>,
    ) -> Result<HarvestReport> {
        let mut report = change.harvest(source.clone(), found, user, started_at)?;
        crate::population::join_twins(&self.catalog, change, &source, &mut report)?;
        let columns = report.fresh.iter().flat_map(|dataset| &dataset.entity.variables);
        self.link_names(
            change,
            columns.map(|variable| variable.name.as_str()).collect::<HashSet<_>>(),
            false,
        );
        if report.schema_changes.iter().any(SchemaChange::may_break) {
            let sessions = [self.catalog.snapshot(), change.draft()].map(|snapshot| self.overseer(snapshot));
            for each in report.schema_changes.iter_mut().filter(|each| each.may_break()) {
                name_broken(each, &sessions)?;
                let (name, broken) = (
                    each.old_name.as_deref().unwrap_or_default(),
                    Vec::from_iter(&each.views | &each.policies),
                );
                if user.is_none() && !broken.is_empty() {
                    tracing::warn!(
                        "a change of {name} breaks these views and policies: {}",
                        broken.join(", ")
                    );
                }
            }
        }
        change.put_schema_changes(&report.schema_changes);
        Ok(report)
    }
}

/// The sessions see the catalog before the change and after it.
fn name_broken(change: &mut SchemaChange, sessions: &[Session; 2]) -> Result<()> {
    let [before, after] = sessions;
    for view in before.snapshot.views.values().filter(|view| view.datasets.contains(&change.dataset)) {
        if after.try_view(&view.name, &view.sql).is_err() && before.try_view(&view.name, &view.sql).is_ok() {
            change.views.insert(view.name.clone());
        }
    }
    let [old, new] = sessions.each_ref().map(|own| own.lake.catalog.dataset(&own.snapshot, change.dataset));
    let Some((old, source)) =
        old?.and_then(|old| Some((old.clone(), before.snapshot.source_by_id(old.head.source)?)))
    else {
        return Ok(());
    };
    let new = new?.filter(|_| change.new_name.is_some());
    // A mask that has come to give NULL is broken too.
    let faults =
        |rule: &Rule, entity| before.check(rule, entity).map_or(usize::MAX, |warnings| warnings.len());
    for rule in before.rules.for_anyone().rights(&old.head.resource(source)).rules() {
        let is_broken = match &new {
            Some(new) => faults(rule, &new.entity) > faults(rule, &old.entity),
            None => rule.policy.on.dataset.is_some(),
        };
        change.policies.extend(is_broken.then(|| rule.policy.name.clone()));
    }
    Ok(())
}

fn breaks(change: &SchemaChange, receipt: &Receipt) -> bool {
    let touched = || change.dropped.iter().chain(change.retyped.iter().map(|each| &each.column));
    let reads_it = |columns: &BTreeSet<String>| touched().any(|column| columns.contains(column));
    let mut uses = receipt.datasets.iter().filter(|used| used.id == change.dataset);
    (change.at - RECENT..change.at).contains(&receipt.started_at)
        && change.may_break()
        && uses.any(|used| change.loses_name() || used.columns.as_ref().is_none_or(reads_it))
}

impl Session {
    /// Newest first. They name columns and policies, and so are for the source's stewards.
    pub fn changes_of_source(&self, name: &str) -> Result<Vec<SchemaChange>> {
        let source = self.governed_source(name, "see how its schema has changed")?;
        Ok(self.lake.catalog.changes_of_source(source.id)?)
    }

    pub fn changes_of_dataset(&self, key: &str) -> Result<Vec<SchemaChange>> {
        let (source, dataset) = self.whole_dataset(key)?;
        self.require(Action::Govern, "see the history of", &source, &dataset.head)?;
        Ok(self.lake.catalog.changes_of_dataset(dataset.head.id)?)
    }

    /// Those that are of datasets that the caller governs, each with the queries that it breaks.
    pub fn breakages(&self, changes: Vec<SchemaChange>) -> Result<Vec<Breakage>> {
        let mut all = Vec::new();
        for mut change in changes {
            let head = self.lake.catalog.head(&self.snapshot, change.dataset)?;
            // A broken view cannot be tried, so it is shown to whoever sees all that it read.
            let sees = |view: &Arc<vlake_graph::View>| {
                self.owns(view) || view.datasets.iter().all(|id| matches!(self.traced_head(*id), Ok(Some(_))))
            };
            change.views.retain(|name| self.is_admin() || self.snapshot.view(name).is_some_and(sees));
            let is_shown = |policy: &Arc<Policy>| self.governs_target(&policy.on).unwrap_or(false);
            change
                .policies
                .retain(|name| self.is_admin() || self.snapshot.policies.get(name).is_some_and(is_shown));
            all.extend(
                head.filter(|own| self.governs_head(own))
                    .map(|_| (Breakage { change, queries: Vec::new() }, HashSet::new())),
            );
        }
        let breaking: Vec<_> =
            all.iter().map(|(own, _)| &own.change).filter(|change| change.may_break()).collect();
        let marks: Vec<_> = breaking.iter().map(|change| change.dataset).collect();
        if let Some(since) = breaking.iter().map(|change| change.at - RECENT).min() {
            let visit = |receipt: Receipt| {
                for (own, texts) in all.iter_mut().filter(|(own, _)| breaks(&own.change, &receipt)) {
                    if receipt.state == State::Succeeded
                        && receipt.user != crate::relationships::FINDER
                        && texts.len() < MOST_QUERIES
                        && texts.insert(receipt.sql.clone())
                    {
                        own.queries.push(BrokenQuery {
                            id: receipt.id,
                            user: receipt.user.clone(),
                            started_at: receipt.started_at,
                        });
                    }
                }
                ControlFlow::Continue(())
            };
            self.lake.receipts.visit(&marks, Some(since), visit).map_err(Error::internal)?;
        }
        Ok(all.into_iter().map(|(own, _)| own).collect())
    }
}
