//! Bringing a source's datasets in line with what a harvest found. Only what differs is written.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};
use uuid::Uuid;
use vlake_metamodel::{Entity, EntityName, Metadata, Overlap};
use vlake_ontology::dcpac;

use crate::rdf::{dataset, service};
use crate::{Change, Dataset, Head, Result, Source, now};

/// The most warnings that a source keeps.
const WARNINGS: usize = 100;

/// Datasets by their names in SQL.
#[derive(Debug, Default)]
pub struct HarvestReport {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    pub datasets: u64,
    pub warnings: Vec<String>,
}

impl Change<'_> {
    /// Stores a source, new or changed, with what a harvest by `user` found in it.
    pub fn harvest(
        &mut self,
        mut source: Source,
        found: Metadata,
        user: Option<&str>,
        started_at: DateTime<Utc>,
    ) -> Result<HarvestReport> {
        let old_source =
            self.before.source_by_id(source.id).map_or_else(|| source.clone(), |old| Source::clone(old));
        let heads = self.catalog.heads(self.before, source.id)?;
        let (harvest, ended_at) = (Uuid::now_v7(), now());
        let matches = Matches::new(&heads, &found.entities);
        let mut report = HarvestReport { datasets: found.entities.len() as u64, ..HarvestReport::default() };
        let mut touched = false;

        for mut entity in found.entities {
            entity.foreign_keys.retain(|key| matches.ids.contains_key(&key.references));
            if let Overlap::With(names) = &mut entity.overlap {
                names.sort();
                names.dedup();
            }
            let (id, digest) = (matches.ids[&entity.name], digest(&mut entity));
            let old = matches.old.get(&id).copied();
            if let Some(old) = old.filter(|old| old.removed_at.is_none() && old.digest == digest) {
                if old.statistics != entity.statistics
                    || (&old_source.name, old_source.store) != (&source.name, source.store)
                {
                    let head = Head { statistics: entity.statistics, ..old.clone() };
                    self.replace(dataset::head(old, &old_source), dataset::head(&head, &source));
                    touched = true;
                }
                continue;
            }
            let head = Head {
                id,
                source: source.id,
                name: entity.name.clone(),
                kind: entity.kind,
                comment: entity.comment.clone(),
                statistics: entity.statistics,
                overlap: entity.overlap.clone(),
                native_id: entity.native_id.clone(),
                place: entity.place.clone(),
                digest,
                harvest,
                modified_at: ended_at,
                formerly: matches.formerly(id, &entity),
                removed_at: None,
                curation: old.map(|old| old.curation.clone()).unwrap_or_default(),
            };
            let list = if old.is_some_and(|old| old.removed_at.is_none()) {
                &mut report.changed
            } else {
                &mut report.added
            };
            list.push(source.qualify(&head.name));
            let targets = entity.foreign_keys.iter().map(|key| matches.ids[&key.references]).collect();
            let new = Dataset { head, entity: Arc::new(entity), targets };
            let mut triples = dataset::head(&new.head, &source);
            triples.extend(dataset::schema(&new));
            let old = old.map(|old| self.stored(old, &old_source)).transpose()?;
            self.replace(old.unwrap_or_default(), triples);
        }

        let kept: HashSet<_> = matches.ids.values().collect();
        for head in heads.iter().filter(|head| !kept.contains(&head.id)) {
            if head.removed_at.is_none() {
                report.removed.push(source.qualify(&head.name));
            } else if old_source.name == source.name {
                continue;
            }
            let tombstone = Head { removed_at: head.removed_at.or(Some(ended_at)), ..Head::clone(head) };
            let old = self.stored(head, &old_source)?;
            self.replace(old, dataset::head(&tombstone, &source));
            touched = true;
        }

        let is_first = old_source.harvested_at.is_none();
        if is_first || !(report.added.is_empty() && report.changed.is_empty() && report.removed.is_empty()) {
            let class = if is_first { dcpac::GENERATION_ACTIVITY } else { dcpac::MODIFICATION_ACTIVITY };
            let activity = service::Activity {
                id: harvest,
                class,
                user,
                started_at,
                ended_at: Some(ended_at),
                used: &[source.id],
            };
            self.replace(Vec::new(), service::activity(&activity));
            touched = true;
        }
        if touched {
            self.touch(source.id);
        }
        report.warnings = found.warnings.iter().take(WARNINGS).map(ToString::to_string).collect();
        if found.warnings.len() > WARNINGS {
            report.warnings.push(format!(
                "… and {} more; the include and exclude options narrow a harvest",
                found.warnings.len() - WARNINGS
            ));
        }
        (source.default_schema, source.datasets) = (found.default_schema, report.datasets);
        (source.harvested_at, source.warnings) = (Some(ended_at), report.warnings.iter().cloned().collect());
        self.put_source(source)?;
        Ok(report)
    }
}

/// Which dataset each entity is: the one that has or had its name, else the one that was renamed to it.
struct Matches<'a> {
    ids: HashMap<EntityName, Uuid>,
    old: HashMap<Uuid, &'a Head>,
    by_native_id: HashMap<&'a str, &'a Head>,
}

impl<'a> Matches<'a> {
    fn new(heads: &'a [Arc<Head>], entities: &[Entity]) -> Self {
        let heads = || heads.iter().map(AsRef::as_ref);
        let by_name: HashMap<_, _> = heads().map(|head| (&head.name, head.id)).collect();
        // A live dataset comes last, and so wins over a tombstone.
        let by_age = heads()
            .filter(|head| head.removed_at.is_some())
            .chain(heads().filter(|head| head.removed_at.is_none()));
        let by_native_id: HashMap<_, _> =
            by_age.filter_map(|head| Some((head.native_id.as_deref()?, head))).collect();
        let names: HashSet<_> = entities.iter().map(|entity| &entity.name).collect();
        let renamed = |entity: &Entity| {
            by_native_id.get(entity.native_id.as_deref()?).filter(|old| !names.contains(&old.name))
        };
        let id = |entity: &Entity| {
            by_name.get(&entity.name).copied().or_else(|| renamed(entity).map(|old| old.id))
        };
        let ids = entities
            .iter()
            .map(|entity| (entity.name.clone(), id(entity).unwrap_or_else(Uuid::new_v4)))
            .collect();
        Self { ids, old: heads().map(|head| (head.id, head)).collect(), by_native_id }
    }

    /// When a table is renamed and another takes its name, the policies stay with the name, and the data moves.
    fn formerly(&self, id: Uuid, entity: &Entity) -> BTreeSet<Uuid> {
        let moved = entity.native_id.as_deref().and_then(|native_id| self.by_native_id.get(native_id));
        let earlier = self
            .old
            .get(&id)
            .into_iter()
            .chain(moved)
            .flat_map(|head| head.formerly.iter().copied().chain([head.id]));
        earlier.filter(|other| *other != id).collect()
    }
}

fn digest(entity: &mut Entity) -> String {
    let statistics = std::mem::take(&mut entity.statistics);
    let digest = Sha256::digest(serde_json::to_vec(entity).unwrap_or_default());
    entity.statistics = statistics;
    hex::encode(&digest[..16])
}
