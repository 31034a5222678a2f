//! The record of each change to who may do what, by whichever route it came.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vlake_graph::{Asset, Change, Claims, User, View, now};
use vlake_policy::{Caller, Labels, Policy, Tag};
use vlake_receipts::Commit;

use crate::policies::asset;
use crate::{Error, Lake, Result, Session};

pub type ChangeRecord = vlake_receipts::ChangeRecord<Recorded>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recorded {
    Policy {
        policy: Arc<Policy>,
        on: Box<Asset>,
    },
    /// With the ids of their tokens.
    User {
        caller: Caller,
        disabled: bool,
        tokens: Vec<Uuid>,
        claims: Option<Claims>,
    },
    Tag(Arc<Tag>),
    View(Arc<View>),
    Template(Arc<vlake_graph::Template>),
    /// With the stores that have it.
    Vocabulary {
        concepts: usize,
        stores: BTreeSet<String>,
    },
    /// With the datasets that it is taken to have been.
    Labels {
        labels: Labels,
        formerly: BTreeSet<Uuid>,
    },
}

#[derive(Default)]
pub struct ChangeFilter {
    pub kind: Option<String>,
    pub name: Option<String>,
    pub user: Option<String>,
    pub since: Option<DateTime<Utc>>,
}

type Both<'a, T> = (&'a String, [Option<&'a Arc<T>>; 2]);

/// Each name whose value differs, with that before and after.
pub(crate) fn differences<'a, T: PartialEq>(
    before: &'a BTreeMap<String, Arc<T>>,
    after: &'a BTreeMap<String, Arc<T>>,
) -> Vec<Both<'a, T>> {
    if std::ptr::eq(before, after) {
        return Vec::new();
    }
    let names = before.keys().chain(after.keys().filter(|name| !before.contains_key(*name)));
    let is_same =
        |both: &[Option<&Arc<T>>; 2]| matches!(both, [Some(a), Some(b)] if Arc::ptr_eq(a, b) || a == b);
    names.map(|name| (name, [before.get(name), after.get(name)])).filter(|(_, both)| !is_same(both)).collect()
}

impl Lake {
    /// Nothing changes unless its record is on the disk, so this is a commit's last step.
    pub(crate) fn record(&self, by: &User, change: &mut Change<'_>) -> Result<()> {
        change.check()?;
        let (old, new, mut found) = (change.snapshot(), change.so_far(), Vec::new());
        let user = |user: &Arc<User>| Recorded::User {
            caller: user.caller.clone(),
            disabled: user.disabled,
            tokens: user.tokens.iter().map(|token| token.id).collect(),
            claims: user.claims.clone(),
        };
        for (name, both) in differences(&old.users, &new.users) {
            found.push(("user", name.clone(), both.map(|each| each.map(user))));
        }
        for (name, both) in differences(&old.tags, &new.tags) {
            found.push(("tag", name.clone(), both.map(|each| each.cloned().map(Recorded::Tag))));
        }
        for (before, after) in change.curated() {
            let name =
                new.source_by_id(after.source).map(|source| source.qualify(&after.name)).unwrap_or_default();
            if (&before.curation.labels, &before.formerly) != (&after.curation.labels, &after.formerly) {
                let labels = |head: &Arc<vlake_graph::Head>| {
                    Some(Recorded::Labels {
                        labels: head.curation.labels.clone(),
                        formerly: head.formerly.clone(),
                    })
                };
                found.push(("labels", name, [labels(before), labels(after)]));
            }
        }
        for (name, [before, after]) in differences(&old.policies, &new.policies) {
            let named = |policy: &Arc<Policy>, snapshot| -> Result<_> {
                let head = policy.on.dataset.map(|id| change.head(id)).transpose()?.flatten();
                Ok(Recorded::Policy {
                    policy: policy.clone(),
                    on: asset(snapshot, &policy.on, head.as_deref()).into(),
                })
            };
            let both = [
                before.map(|each| named(each, old)).transpose()?,
                after.map(|each| named(each, new)).transpose()?,
            ];
            found.push(("policy", name.clone(), both));
        }
        for (name, both) in differences(&old.views, &new.views) {
            found.push(("view", name.clone(), both.map(|each| each.cloned().map(Recorded::View))));
        }
        for (name, both) in differences(&old.templates, &new.templates) {
            found.push(("template", name.clone(), both.map(|each| each.cloned().map(Recorded::Template))));
        }
        let enabled = differences(&old.stores, &new.stores).into_iter().flat_map(|(_, both)| {
            let [before, after] =
                both.map(|store| store.map(|own| own.vocabularies.clone()).unwrap_or_default());
            &before ^ &after
        });
        let imported =
            differences(&old.vocabularies, &new.vocabularies).into_iter().map(|(name, _)| name.clone());
        for name in imported.chain(enabled).collect::<BTreeSet<_>>() {
            let state = |snapshot: &vlake_graph::Snapshot| {
                let stores = snapshot.stores.values().filter(|store| store.vocabularies.contains(&name));
                let stores = stores.map(|store| store.name.clone()).collect();
                Some(Recorded::Vocabulary {
                    concepts: snapshot.vocabularies.get(&name)?.concepts.len(),
                    stores,
                })
            };
            found.push(("vocabulary", name.clone(), [old, new].map(state)));
        }
        if found.is_empty() {
            return Ok(());
        }

        let unwritten = |cause| Error::unwritten("the change cannot be recorded, so it was not made", cause);
        let commit = Some(Commit { number: change.take_number(), attempt: Uuid::new_v4() });
        for (kind, name, [before, after]) in found {
            let (id, user, user_id) = (Uuid::now_v7(), by.caller.name.clone(), by.id);
            let record =
                ChangeRecord { id, user, user_id, at: now(), kind: kind.into(), name, before, after, commit };
            self.changes.append(&record, true).map_err(unwritten)?;
        }
        self.changes.sync().map_err(unwritten)
    }
}

impl Session {
    /// The one way for a caller to change who may do what. `make` is given their session on the latest catalog.
    pub(crate) fn commit<T>(&self, make: impl FnOnce(&Self, &mut Change<'_>) -> Result<T>) -> Result<T> {
        self.lake.catalog.commit(|change| {
            let outcome = make(&self.refreshed(), change)?;
            self.lake.record(&self.user, change).map(|()| outcome)
        })
    }

    /// Likewise, or for a dry run with every check and nothing stored.
    pub(crate) fn commit_unless<T>(
        &self,
        dry_run: bool,
        make: impl FnOnce(&Self, &mut Change<'_>) -> Result<T>,
    ) -> Result<T> {
        if dry_run {
            self.lake.catalog.rehearse(|change| make(&self.refreshed(), change))
        } else {
            self.commit(make)
        }
    }

    /// Visits the changes, newest first.
    pub fn changes(
        &self,
        filter: &ChangeFilter,
        mut visit: impl FnMut(ChangeRecord) -> ControlFlow<()>,
    ) -> Result<()> {
        self.require_admin("see the record of changes")?;
        let is_wanted = |record: &ChangeRecord| {
            let parts =
                [(&filter.kind, &record.kind), (&filter.name, &record.name), (&filter.user, &record.user)];
            parts.iter().all(|(wanted, own)| wanted.as_ref().is_none_or(|wanted| wanted == *own))
                && filter.since.is_none_or(|since| since <= record.at)
        };
        let mut is_stored = vlake_receipts::stored(self.lake.catalog.snapshot().recorded_commits);
        let each = |record| {
            if is_stored(&record) && is_wanted(&record) { visit(record) } else { ControlFlow::Continue(()) }
        };
        self.lake.changes.visit(&[], filter.since, each).map_err(Error::internal)
    }
}
