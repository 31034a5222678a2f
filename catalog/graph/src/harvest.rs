//! Bringing a source's datasets in line with what a harvest found. Only what differs is written.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use oxigraph::model::Triple;
use sha2::{Digest, Sha256};
use uuid::Uuid;
use vlake_metamodel::{Entity, Metadata, Overlap};
use vlake_ontology::dcpac;
use vlake_policy::{Policy, Target};

use crate::matches::{Matches, is_anonymous};
use crate::rdf::{dataset, service};
use crate::reported::Folders;
use crate::{Change, Dataset, Error, Head, Result, SchemaChange, Source, Touched, now};

/// The most warnings that a source keeps.
const WARNINGS: usize = 100;
/// What a harvest says of a file whose name tells it nothing.
const UNKNOWN_MEDIA: &str = "application/octet-stream";

/// Datasets by their names in SQL.
#[derive(Debug, Default)]
pub struct HarvestReport {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    pub datasets: u64,
    pub warnings: Vec<String>,
    /// The datasets that were added or changed.
    pub fresh: Vec<Arc<Dataset>>,
    /// How tables differ from those of the harvest before. [`Change::put_schema_changes`] stores them.
    pub schema_changes: Vec<SchemaChange>,
}

impl Change<'_> {
    /// Stores a source, new or changed, with what a harvest by `user` found in it.
    pub fn harvest(
        &mut self,
        mut source: Source,
        mut found: Metadata,
        user: Option<&str>,
        started_at: DateTime<Utc>,
    ) -> Result<HarvestReport> {
        let old_source =
            self.before.source_by_id(source.id).map_or_else(|| source.clone(), |old| Source::clone(old));
        let heads = self.catalog.heads(self.before, source.id)?;
        if source.store != old_source.store {
            // These would match nothing afterwards, and so stop hiding what they do.
            let is_bound = |policy: &&Arc<Policy>| {
                let Target { store, source: named, dataset, .. } = policy.on;
                let is_here = named == Some(source.id) || heads.iter().any(|head| dataset == Some(head.id));
                policy.hides_data() && store == Some(old_source.store) && is_here
            };
            let names =
                Vec::from_iter(self.after.policies.values().filter(is_bound).map(|own| own.name.clone()));
            if !names.is_empty() {
                return Err(Error::Conflict(format!(
                    "these policies name the source's present store too, so take that out of them first: {}",
                    crate::names::some_of(&names)
                )));
            }
        }
        // A dataset that has been migrated stays as it was, whatever becomes of its old table.
        for head in heads.iter().filter(|head| head.removed_at.is_none() && head.facts.read_from.is_some()) {
            found.entities.retain(|entity| entity.name != head.name);
            found
                .entities
                .extend(self.catalog.dataset(self.before, head.id)?.map(|own| Entity::clone(&own.entity)));
        }
        let (harvest, ended_at) = (Uuid::now_v7(), now());
        let folders = Folders::of(&found.entities);
        let parts = folders.parts(&heads, &source, self.before);
        let wholes: HashMap<_, _> =
            parts.iter().flat_map(|(table, own)| own.iter().map(move |part| (part.id, table))).collect();
        let mut protected = self.protected(&heads, &found.entities)?;
        protected.retain(|head| !wholes.contains_key(&head.id));
        let matches = Matches::new(&heads, &found.entities, &protected);
        let mut report = HarvestReport { datasets: found.entities.len() as u64, ..HarvestReport::default() };
        let (mut touched, mut datasets, is_first) = (false, Vec::new(), old_source.harvested_at.is_none());
        let has_moved = (&old_source.name, old_source.store) != (&source.name, source.store);
        // A change that a job has reported was made when the job says, and not when it is found.
        let is_unexplained = |old: &Head| old.facts.written_at() < old_source.harvested_at;

        for mut entity in found.entities {
            entity.foreign_keys.retain(|key| matches.ids.contains_key(&key.references));
            if let Overlap::With(names) = &mut entity.overlap {
                names.extend(matches.former_names(names));
                names.sort();
                names.dedup();
            }
            let (id, digest) = (matches.ids[&entity.name], digest(&mut entity));
            let old = matches.old.get(&id).copied();
            let reported =
                old.filter(|old| old.facts.has_reported_media_type()).and_then(|old| old.place.as_ref());
            if let Some((place, reported)) = entity.place.as_mut().zip(reported)
                && place.media_type == UNKNOWN_MEDIA
            {
                place.media_type.clone_from(&reported.media_type);
            }
            let targets = entity.foreign_keys.iter().map(|key| matches.ids[&key.references]).collect();
            let own_parts = parts.get(&entity.name).map_or(&[][..], Vec::as_slice);
            if let Some(old) =
                old.filter(|old| old.removed_at.is_none() && old.digest == digest && own_parts.is_empty())
            {
                let mut head = Head { statistics: entity.statistics.clone(), ..old.clone() };
                if head.place.is_some()
                    && old.statistics.bytes != head.statistics.bytes
                    && is_unexplained(old)
                {
                    head.facts.changed_at = Some(ended_at);
                }
                if old.statistics != entity.statistics || has_moved {
                    self.reharvested(
                        &head,
                        dataset::head(old, &old_source),
                        dataset::head(&head, &source),
                        None,
                    );
                    touched = true;
                }
                datasets.push(Arc::new(Dataset { head, entity: Arc::new(entity), targets }));
                continue;
            }
            let mut head = Head {
                digest,
                activity: own_parts
                    .iter()
                    .copied()
                    .chain(old)
                    .filter(|old| !old.is_harvested())
                    .find_map(|old| old.activity)
                    .or(Some(harvest)),
                formerly: matches.formerly.get(&id).cloned().unwrap_or_default(),
                curation: old.map(|old| old.curation.clone()).unwrap_or_default(),
                facts: old.map(|old| old.facts.clone()).unwrap_or_default(),
                ..Head::new(id, source.id, &entity, ended_at)
            };
            head.facts.replaced_by = None;
            for part in own_parts {
                head.inherit(part);
                head.facts.rewritten |= part.facts.rewritten;
            }
            if old.is_some_and(|old| old.is_harvested() && is_unexplained(old)) {
                head.facts.changed_at = Some(ended_at);
            }
            let list = if old.is_some_and(|old| old.removed_at.is_none() && old.is_harvested()) {
                &mut report.changed
            } else {
                &mut report.added
            };
            list.push(source.qualify(&head.name));
            let new = Arc::new(Dataset { head, entity: Arc::new(entity), targets });
            let mut triples = dataset::head(&new.head, &source);
            triples.extend(dataset::schema(&new));
            if !is_first {
                let known = old.filter(|old| old.removed_at.is_none() && old.kind.has_rows());
                let known = known.map(|old| self.catalog.dataset(self.before, old.id)).transpose()?.flatten();
                report.schema_changes.extend(SchemaChange::of(
                    harvest,
                    ended_at,
                    &source,
                    known.as_deref(),
                    Some(&new),
                ));
            }
            let stored = old.map(|old| self.stored(old, &old_source)).transpose()?;
            self.reharvested(
                &new.head,
                stored.unwrap_or_default(),
                triples,
                old.is_none().then(|| new.clone()),
            );
            report.fresh.push(new.clone());
            datasets.push(new);
        }
        self.harvested.insert(source.id, datasets);

        let kept: HashSet<_> = matches.ids.values().collect();
        for head in heads.iter().filter(|head| !kept.contains(&head.id)) {
            if let Some(table) = wholes.get(&head.id) {
                let mut tombstone = self.tombstone(head, ended_at)?;
                tombstone.facts.replaced_by = Some(matches.ids[*table]);
                self.replace_dataset(
                    head.id,
                    dataset::head(head, &old_source),
                    dataset::head(&tombstone, &source),
                );
                continue;
            }
            if let Some(spared) = folders.spared(head, started_at) {
                if spared != **head || has_moved {
                    self.reharvested(
                        &spared,
                        dataset::head(head, &old_source),
                        dataset::head(&spared, &source),
                        None,
                    );
                    touched = true;
                }
                report.datasets += 1;
                continue;
            }
            if head.removed_at.is_none() {
                report.removed.push(source.qualify(&head.name));
                let known = head.kind.has_rows().then(|| self.catalog.dataset(self.before, head.id));
                let known = known.transpose()?.flatten();
                report.schema_changes.extend(SchemaChange::of(
                    harvest,
                    ended_at,
                    &source,
                    known.as_deref(),
                    None,
                ));
            } else if old_source.name == source.name {
                continue;
            }
            let tombstone = self.tombstone(head, ended_at)?;
            let old = self.stored(head, &old_source)?;
            self.replace_dataset(head.id, old, dataset::head(&tombstone, &source));
            touched = true;
        }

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

    /// `first` is the dataset, if the catalog has never had it.
    fn reharvested(
        &mut self,
        head: &Head,
        old: Vec<Triple>,
        mut new: Vec<Triple>,
        first: Option<Arc<Dataset>>,
    ) {
        let found = self.vet_dataset(head, &mut new);
        self.violations.extend(found);
        self.note(old, new);
        self.touched.push(first.map_or(Touched::Changed(head.id), Touched::New));
    }

    /// The datasets that have labels, or a policy of their own that hides data, and that a new one could have been.
    /// Each is given with its columns.
    fn protected(&self, heads: &[Arc<Head>], found: &[Entity]) -> Result<Vec<Head>> {
        let hiding = self.before.policies.values().filter(|policy| policy.hides_data());
        let ids: HashSet<_> = hiding.filter_map(|policy| policy.on.dataset).collect();
        let names: HashSet<_> = found.iter().map(|entity| &entity.name).collect();
        let known: HashSet<_> = heads
            .iter()
            .filter(|head| head.removed_at.is_none() && head.is_harvested())
            .map(|head| &head.name)
            .collect();
        let may_be_swapped = found.iter().any(|entity| is_anonymous(entity) && !known.contains(&entity.name));
        let gone = heads.iter().filter(|head| may_be_swapped || !names.contains(&head.name));
        // One that has moved has taken its restrictions along.
        let protected = gone.filter(|head| head.facts.replaced_by.is_none()).filter(|head| {
            ids.contains(&head.id) || head.curation.labels.marks_anything() || head.facts.making.is_some()
        });
        protected.map(|head| self.tombstone(head, now())).collect()
    }
}

fn digest(entity: &mut Entity) -> String {
    let statistics = std::mem::take(&mut entity.statistics);
    let digest = Sha256::digest(serde_json::to_vec(entity).unwrap_or_default());
    entity.statistics = statistics;
    hex::encode(&digest[..16])
}
