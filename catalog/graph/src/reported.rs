//! What becomes of the files that jobs have reported, when a harvest does not find them as datasets of their own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use vlake_metamodel::{Entity, EntityName, Overlap};
use vlake_policy::{Effect, Policy};

use crate::{Head, Snapshot, Source};

pub struct Folders {
    /// Those that are tables, each with its name and its media type.
    tables: HashMap<String, (EntityName, String)>,
    /// Those that have any dataset in them.
    all: HashSet<String>,
}

/// Each with its slash, from the source's own inwards.
fn above(path: &str) -> impl Iterator<Item = &str> {
    [""].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[..=at]))
}

fn file_of(head: &Head) -> Option<&vlake_metamodel::Place> {
    head.place.as_ref().filter(|_| head.removed_at.is_none() && !head.kind.has_rows())
}

impl Folders {
    pub fn of(entities: &[Entity]) -> Self {
        let (mut tables, mut all) = (HashMap::new(), HashSet::new());
        for (entity, place) in entities.iter().filter_map(|own| Some((own, own.place.as_ref()?))) {
            if entity.kind.has_rows() && place.is_folder() {
                tables.insert(place.path.clone(), (entity.name.clone(), place.media_type.clone()));
            }
            all.extend(above(&place.path));
        }
        Self { tables, all: all.into_iter().map(Into::into).collect() }
    }

    fn table_around(&self, head: &Head) -> Option<&(EntityName, String)> {
        above(&file_of(head).filter(|_| !head.is_harvested())?.path)
            .find_map(|folder| self.tables.get(folder))
    }

    /// The files that have turned out to be parts of each table, and become it. One that a policy names, or opens
    /// by its labels, stays apart, since that would then hold for the other parts.
    pub fn parts<'h>(
        &self,
        heads: &'h [Arc<Head>],
        source: &Source,
        snapshot: &Snapshot,
    ) -> HashMap<EntityName, Vec<&'h Head>> {
        let mut parts = HashMap::<_, Vec<_>>::new();
        for head in heads {
            let is_singled_out = |policy: &Arc<Policy>| {
                let by_label = policy.on.tag.is_some() || policy.on.security_class.is_some();
                policy.on.dataset == Some(head.id)
                    || (by_label
                        && policy.effect == Effect::Allow
                        && policy.on.reach(&head.resource(source), &snapshot.tags).is_some())
            };
            if let Some((table, media_type)) = self.table_around(head)
                && head.media_type() == Some(media_type)
                && !snapshot.policies.values().any(is_singled_out)
            {
                parts.entry(table.clone()).or_default().push(&**head);
            }
        }
        parts
    }

    /// Any other file in a table's folder stays, with the table's restrictions. So does a folder that has datasets
    /// in it, and a file that was written since the harvest began.
    pub fn spared(&self, head: &Head, started_at: DateTime<Utc>) -> Option<Head> {
        let is_folder = self.all.contains(&format!("{}/", file_of(head)?.path)) && !head.is_harvested();
        match self.table_around(head) {
            Some((table, _)) => Some(Head { overlap: Overlap::With(vec![table.clone()]), ..head.clone() }),
            None => (is_folder || head.facts.written_at() >= Some(started_at)).then(|| head.clone()),
        }
    }
}
