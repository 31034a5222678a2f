//! Bringing a source's datasets in line with what a harvest found. Only what differs is written.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};
use uuid::Uuid;
use vlake_metamodel::{Entity, Metadata, Overlap};
use vlake_ontology::dcpac;

use crate::matches::{Matches, is_anonymous};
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
    /// The datasets that were added or changed.
    pub fresh: Vec<Arc<Dataset>>,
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
        let matches = Matches::new(&heads, &found.entities, &self.protected(&heads, &found.entities)?);
        let mut report = HarvestReport { datasets: found.entities.len() as u64, ..HarvestReport::default() };
        let (mut touched, mut datasets) = (false, Vec::new());

        for mut entity in found.entities {
            entity.foreign_keys.retain(|key| matches.ids.contains_key(&key.references));
            if let Overlap::With(names) = &mut entity.overlap {
                names.extend(matches.former_names(names));
                names.sort();
                names.dedup();
            }
            let (id, digest) = (matches.ids[&entity.name], digest(&mut entity));
            let old = matches.old.get(&id).copied();
            let targets = entity.foreign_keys.iter().map(|key| matches.ids[&key.references]).collect();
            if let Some(old) = old.filter(|old| old.removed_at.is_none() && old.digest == digest) {
                let head = Head { statistics: entity.statistics.clone(), ..old.clone() };
                if old.statistics != entity.statistics
                    || (&old_source.name, old_source.store) != (&source.name, source.store)
                {
                    self.replace(dataset::head(old, &old_source), dataset::head(&head, &source));
                    touched = true;
                }
                datasets.push(Arc::new(Dataset { head, entity: Arc::new(entity), targets }));
                continue;
            }
            let head = Head {
                id,
                source: source.id,
                name: entity.name.clone(),
                kind: entity.kind,
                comment: entity.comment.clone(),
                statistics: entity.statistics.clone(),
                overlap: entity.overlap.clone(),
                native_id: entity.native_id.clone(),
                place: entity.place.clone(),
                digest,
                harvest,
                modified_at: ended_at,
                formerly: matches.formerly.get(&id).cloned().unwrap_or_default(),
                removed_at: None,
                last_columns: BTreeSet::new(),
                curation: old.map(|old| old.curation.clone()).unwrap_or_default(),
            };
            let list = if old.is_some_and(|old| old.removed_at.is_none()) {
                &mut report.changed
            } else {
                &mut report.added
            };
            list.push(source.qualify(&head.name));
            let new = Dataset { head, entity: Arc::new(entity), targets };
            let mut triples = dataset::head(&new.head, &source);
            triples.extend(dataset::schema(&new));
            let old = old.map(|old| self.stored(old, &old_source)).transpose()?;
            self.replace(old.unwrap_or_default(), triples);
            datasets.push(Arc::new(new));
            report.fresh.extend(datasets.last().cloned());
        }
        self.harvested.insert(source.id, datasets);

        let kept: HashSet<_> = matches.ids.values().collect();
        for head in heads.iter().filter(|head| !kept.contains(&head.id)) {
            if head.removed_at.is_none() {
                report.removed.push(source.qualify(&head.name));
            } else if old_source.name == source.name {
                continue;
            }
            let tombstone = self.tombstone(head, ended_at)?;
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

    /// The datasets that have labels, or a policy of their own that hides data, and that a new one could have been.
    /// Each is given with its columns.
    fn protected(&self, heads: &[Arc<Head>], found: &[Entity]) -> Result<Vec<Head>> {
        let hiding = self.before.policies.values().filter(|policy| policy.hides_data());
        let ids: HashSet<_> = hiding.filter_map(|policy| policy.on.dataset).collect();
        let names: HashSet<_> = found.iter().map(|entity| &entity.name).collect();
        let known: HashSet<_> =
            heads.iter().filter(|head| head.removed_at.is_none()).map(|head| &head.name).collect();
        let may_be_swapped = found.iter().any(|entity| is_anonymous(entity) && !known.contains(&entity.name));
        let gone = heads.iter().filter(|head| may_be_swapped || !names.contains(&head.name));
        let protected = gone.filter(|head| ids.contains(&head.id) || head.curation.labels.marks_anything());
        protected.map(|head| self.tombstone(head, now())).collect()
    }
}

fn digest(entity: &mut Entity) -> String {
    let statistics = std::mem::take(&mut entity.statistics);
    let digest = Sha256::digest(serde_json::to_vec(entity).unwrap_or_default());
    entity.statistics = statistics;
    hex::encode(&digest[..16])
}
