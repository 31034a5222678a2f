//! Which dataset each harvested entity is: the one that has or had its name, else the one that was renamed to it,
//! else the file that a job has reported in its place.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use uuid::Uuid;
use vlake_metamodel::{Entity, EntityKind, EntityName};

use crate::Head;

pub struct Matches<'a> {
    pub ids: HashMap<EntityName, Uuid>,
    pub old: HashMap<Uuid, &'a Head>,
    /// For [`Head::formerly`], where it is not empty.
    pub formerly: HashMap<Uuid, BTreeSet<Uuid>>,
    /// Each dataset's name once the harvest is stored.
    names: HashMap<Uuid, EntityName>,
}

impl<'a> Matches<'a> {
    pub fn new(heads: &'a [Arc<Head>], entities: &[Entity], protected: &[Head]) -> Self {
        let old: HashMap<_, _> = heads.iter().map(|head| (head.id, &**head)).collect();
        let by_name: HashMap<_, _> = heads.iter().map(|head| (&head.name, head.id)).collect();
        // A live dataset comes last, and so wins over a tombstone.
        let (removed, live): (Vec<_>, Vec<_>) = heads.iter().partition(|head| head.removed_at.is_some());
        let by_native_id: HashMap<_, _> = removed
            .into_iter()
            .chain(live)
            .filter_map(|head| Some((head.native_id.as_ref()?, &**head)))
            .collect();
        let same_table = |entity: &Entity| by_native_id.get(entity.native_id.as_ref()?).copied();

        let found: HashSet<_> = entities.iter().map(|entity| &entity.name).collect();
        let reported = heads.iter().filter(|head| !head.is_harvested() && !found.contains(&head.name));
        let by_path: HashMap<_, _> =
            reported.filter_map(|head| Some((&head.place.as_ref()?.path, head.id))).collect();
        let id = |entity: &Entity| {
            let placed = || by_path.get(&entity.place.as_ref()?.path).copied();
            let renamed =
                || same_table(entity).filter(|head| !found.contains(&head.name)).map(|head| head.id);
            by_name.get(&entity.name).copied().or_else(renamed).or_else(placed).unwrap_or_else(Uuid::new_v4)
        };
        let ids: HashMap<_, _> = entities.iter().map(|entity| (entity.name.clone(), id(entity))).collect();
        let mut names: HashMap<_, _> = ids.iter().map(|(name, id)| (*id, name.clone())).collect();
        let (staying, vanished): (Vec<_>, Vec<_>) =
            protected.iter().partition(|head| names.contains_key(&head.id));
        for head in heads {
            names.entry(head.id).or_insert_with(|| head.name.clone());
        }

        // Policies stay with a name while the data moves: when a table is renamed and another takes its name, and
        // when the source cannot say that a new table is an old one renamed.
        let formerly = |entity: &Entity| {
            let id = ids[&entity.name];
            let is_new = old.get(&id).is_none_or(|head| head.removed_at.is_some() || !head.is_harvested());
            let alike = vanished.iter().copied().filter(|gone| is_new && is_alike(gone, entity));
            // A migration that swaps a table for its copy leaves the old rows under a new name.
            let has_its_columns = |old: &&Head| {
                let own = entity.variables.iter().map(|variable| &variable.name);
                is_new
                    && is_anonymous(entity)
                    && own.collect::<BTreeSet<_>>() == old.last_columns.iter().collect()
            };
            let alike = alike.chain(staying.iter().copied().filter(has_its_columns));
            let earlier = old.get(&id).copied().into_iter().chain(same_table(entity)).chain(alike);
            let others: BTreeSet<_> = earlier
                .flat_map(|head| head.formerly.iter().copied().chain([head.id]))
                .filter(|other| *other != id)
                .collect();
            (!others.is_empty()).then_some((id, others))
        };
        let formerly = entities.iter().filter_map(formerly).collect();
        Self { ids, old, formerly, names }
    }

    /// The names of the datasets that these once were, which a view of them must not escape either.
    pub fn former_names(&self, bases: &[EntityName]) -> Vec<EntityName> {
        let former = bases.iter().filter_map(|base| self.formerly.get(self.ids.get(base)?)).flatten();
        former.filter_map(|id| self.names.get(id).cloned()).collect()
    }
}

/// Whether the new entity lies where the old did, has most of its columns, or is a raw file of the same size.
fn is_alike(old: &Head, new: &Entity) -> bool {
    if let (Some(old), Some(new)) = (&old.place, &new.place)
        && (new.path.starts_with(&old.path) || old.path.starts_with(&new.path))
    {
        return true;
    }
    if !old.kind.has_rows() {
        return new.kind == old.kind
            && old.statistics.bytes.is_some()
            && new.statistics.bytes == old.statistics.bytes;
    }
    old.last_columns.iter().filter(|name| new.variable(name).is_some()).count() * 2 > old.last_columns.len()
}

/// A table whose source cannot say whether it was renamed.
pub fn is_anonymous(entity: &Entity) -> bool {
    entity.native_id.is_none() && matches!(entity.kind, EntityKind::Table | EntityKind::PartitionedTable)
}
