//! Making the lake what a file says. The sources are tried first, and then all of it is one commit.

mod prune;
mod sources;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Change, Curation, Item, ItemKind, Source};
use vlake_policy::{Caller, Tag};

use self::steps::Steps;
use crate::lake::blocking;
use crate::{Error, PolicyRequest, Result, Session, SourceRequest, ViewRequest};

pub struct LakeFile {
    /// What it declares is remembered under this name, for pruning.
    pub name: String,
    /// Each with its vocabularies, or `None` to leave those as they are.
    pub stores: Vec<(String, Option<BTreeSet<String>>)>,
    pub sources: Vec<SourceRequest>,
    pub users: Vec<Declared>,
    pub tags: Vec<Tag>,
    pub datasets: Vec<DeclaredDataset>,
    pub policies: Vec<PolicyRequest>,
    pub views: Vec<ViewRequest>,
    /// Their authors are still to be filled in.
    pub templates: Vec<vlake_graph::Template>,
}

pub struct DeclaredDataset {
    pub name: String,
    /// But for its labels.
    pub curation: Curation,
    /// What the file is silent on stays, so that it never takes off a tag that a steward has set.
    pub tags: Option<BTreeSet<String>>,
    pub security_class: Option<String>,
    pub column_tags: Option<BTreeMap<String, BTreeSet<String>>>,
}

/// A user in a file.
pub struct Declared {
    pub caller: Caller,
    /// `None` leaves it as it is, so that a file never lets back in a user who was shut out by hand.
    pub disabled: Option<bool>,
}

#[derive(Clone, Copy)]
pub struct ApplyMode {
    /// Remove what the file once held and holds no longer.
    pub prune: bool,
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Add,
    Change,
    Remove,
}

pub struct Difference {
    pub step: Step,
    pub item: Item,
    /// For a change, the names of what differs. Values are left out, since they may be secrets.
    pub fields: Vec<String>,
}

#[derive(Default)]
pub struct Applied {
    pub differences: Vec<Difference>,
    pub warnings: Vec<String>,
}

/// Says which of the file's items an error is about.
fn about(kind: ItemKind, name: &str) -> impl Fn(Error) -> Error {
    move |error| error.about(format!("{} \"{name}\"", kind.as_str()))
}

/// The names of the parts that are not the same.
fn differing<'a>(parts: impl IntoIterator<Item = (&'a str, bool)>) -> Vec<String> {
    parts.into_iter().filter(|(_, is_same)| !is_same).map(|(name, _)| name.into()).collect()
}

impl Session {
    pub async fn apply(&self, mut file: LakeFile, mode: ApplyMode) -> Result<Applied> {
        self.require_admin("apply a file")?;
        let lake = self.lake.clone();
        // One file at a time, and no source of it changes or is harvested meanwhile.
        let mut turns = vec![lake.links.turn(Uuid::nil()).await];
        let snapshot = lake.catalog.snapshot();
        let held = snapshot.declared.get(&file.name).into_iter().flat_map(|items| items.iter());
        let held = held.filter(|item| mode.prune && item.kind == ItemKind::Source).map(|item| &item.name);
        let names = file.sources.iter().filter_map(|source| source.name.as_ref()).chain(held);
        let ids: BTreeSet<_> = names.filter_map(|name| Some(snapshot.source(name)?.id)).collect();
        for id in &ids {
            turns.push(lake.links.turn(*id).await);
        }

        let stores: Vec<_> = file.stores.iter().map(|(name, _)| name.clone()).collect();
        let sources = sources::try_all(&lake, std::mem::take(&mut file.sources), &stores).await?;
        let session = self.clone();
        blocking(move || {
            let _turns = turns;
            let make = |session: &Session, change: &mut Change<'_>| {
                Steps::new(session, change).take(file, sources, mode.prune)
            };
            if mode.dry_run {
                return lake.catalog.rehearse(|change| make(&session.refreshed(), change));
            }
            let mut applied = session.commit(make)?;

            let session = session.refreshed();
            let now = &session.snapshot;
            ids.iter().filter(|id| now.source_by_id(**id).is_none()).for_each(|id| lake.links.forget(*id));
            let is_shut_out = |id| now.users.values().all(|user| user.id != id || user.disabled);
            lake.running
                .cancel_where(|(_, owner)| is_shut_out(owner), "the query's user was disabled or deleted");
            for Difference { item, .. } in
                applied.differences.iter().filter(|each| each.item.kind == ItemKind::Policy)
            {
                let warnings = session.policy(&item.name).map(|saved| saved.warnings).unwrap_or_default();
                applied
                    .warnings
                    .extend(warnings.iter().map(|warning| format!("policy \"{}\": {warning}", item.name)));
            }
            Ok(applied)
        })
        .await
    }

    /// What has been said of each harvested dataset of which anything has, by its full name.
    pub fn curations(&self) -> Result<Vec<(String, Curation)>> {
        self.require_admin("export the lake")?;
        let of_source = |source: &Arc<Source>| -> Result<Vec<_>> {
            let heads = self.lake.catalog.heads(&self.snapshot, source.id)?;
            let curated = heads.iter().filter(|head| {
                head.removed_at.is_none() && head.is_harvested() && head.curation != Curation::default()
            });
            Ok(curated.map(|head| (source.qualify(&head.name), head.curation.clone())).collect())
        };
        Ok(self.snapshot.sources.values().map(of_source).collect::<Result<Vec<_>>>()?.concat())
    }
}
