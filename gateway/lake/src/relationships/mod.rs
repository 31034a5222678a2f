//! How datasets join: by their sources' foreign keys, and by relationships that were found or that a steward has added.

mod decisions;
mod discovery;
mod paths;
mod proof;
mod round;

use std::sync::Arc;

use arrow::datatypes::DataType;
use uuid::Uuid;
use vlake_graph::{Head, Relationship, Source, Standing};
use vlake_planner::HASH;
use vlake_policy::{Action, Rights};

pub(crate) use self::discovery::{Discovery, FINDER, find_after_harvests};
pub use self::paths::JoinPath;
pub use self::round::Round;
use crate::expressions::mask;
use crate::{Found, Result, Session};

#[derive(Clone)]
pub struct End {
    pub source: Arc<Source>,
    pub head: Arc<Head>,
    /// In the same order at both ends.
    pub columns: Vec<String>,
    types: Vec<DataType>,
    rights: Rights,
}

/// A foreign key or a relationship, as the caller may see it.
#[derive(Clone)]
pub struct Join {
    pub from: End,
    pub to: End,
    /// `None` for a foreign key. It has its evidence only if the caller may read all of both datasets.
    pub relationship: Option<Relationship>,
    pub may_decide: bool,
}

fn is_comparable((a, b): &(&DataType, &DataType)) -> bool {
    a == b || (a.is_numeric() && b.is_numeric()) || (a.is_string() && b.is_string())
}

impl End {
    /// For each column that the caller may read, whether it is hashed. Under any other mask it no longer joins.
    fn readings(&self) -> Option<Vec<bool>> {
        let reading = |column: &String| {
            let is_hashed =
                mask(&self.rights, column).map_or(Some(false), |own| (own.sql == HASH).then_some(true));
            is_hashed.filter(|_| self.rights.may(Action::Read) && self.rights.sees_column(column))
        };
        self.columns.iter().map(reading).collect()
    }
}

impl Join {
    /// Whether the caller could run it, and get the rows that really belong together.
    fn is_usable(&self) -> bool {
        self.from.types.iter().zip(&self.to.types).all(|pair| is_comparable(&pair))
            && self.from.readings().is_some_and(|own| Some(own) == self.to.readings())
    }

    pub fn kind(&self) -> &'static str {
        self.relationship.as_ref().map_or("foreign_key", |own| own.standing.as_str())
    }

    fn order(&self) -> impl Ord + use<> {
        [&self.from, &self.to].map(|end| (end.source.qualify(&end.head.name), end.columns.clone()))
    }
}

impl Session {
    /// Those from a dataset and those to it, but for the rejected.
    pub fn joins(&self, key: &str) -> Result<Vec<Join>> {
        let own = self.dataset(key)?;
        let (id, mut all) = (own.dataset.head.id, self.foreign_keys(own)?);
        for other in self.lake.catalog.referrers(id)?.into_iter().filter(|other| *other != id) {
            if self.visible_head(other)?.is_some() {
                let theirs = self.foreign_keys(self.dataset(&other.to_string())?)?;
                all.extend(theirs.into_iter().filter(|each| each.to.head.id == id));
            }
        }
        let found =
            self.relationships(|own| own.standing != Standing::Rejected && [own.from, own.to].contains(&id))?;
        // The sort is stable, so of the two it is the foreign key that stays.
        all.extend(found);
        all.sort_by_cached_key(Join::order);
        all.dedup_by(|a, b| a.order() == b.order());
        Ok(all)
    }

    /// The wanted ones whose columns the caller may all read, in the order of their ends' names.
    pub fn relationships(&self, is_wanted: impl Fn(&Relationship) -> bool) -> Result<Vec<Join>> {
        let wanted = self.snapshot.relationships.values().filter(|own| is_wanted(own));
        let mut all = wanted.filter_map(|own| self.join_of(own).transpose()).collect::<Result<Vec<_>>>()?;
        all.sort_by_cached_key(Join::order);
        Ok(all)
    }

    fn join_of(&self, relationship: &Relationship) -> Result<Option<Join>> {
        let (own, theirs) = relationship.pairs.iter().cloned().unzip();
        let Some((from, to)) = self.end(relationship.from, own)?.zip(self.end(relationship.to, theirs)?)
        else {
            return Ok(None);
        };
        let evidence =
            relationship.evidence.clone().filter(|_| from.rights.reads_all() && to.rights.reads_all());
        let may_decide = self.governs_dataset(&from.source, &from.head);
        let relationship = Some(Relationship { evidence, ..relationship.clone() });
        Ok(Some(Join { from, to, relationship, may_decide }).filter(Join::is_usable))
    }

    /// `None` if the dataset is hidden or gone, or no longer has the columns.
    fn end(&self, id: Uuid, columns: Vec<String>) -> Result<Option<End>> {
        let Some((source, head, rights)) = self.visible_head(id)? else { return Ok(None) };
        let whole = self.lake.catalog.dataset(&self.snapshot, id)?;
        let variables = || whole.iter().flat_map(|own| &own.entity.variables);
        let typed =
            |name: &String| variables().find(|own| own.name == *name).map(|own| own.data_type.clone());
        let types: Option<_> = columns.iter().map(typed).collect();
        Ok(types.map(|types| End { source, head, columns, types, rights }))
    }

    fn foreign_keys(&self, Found { dataset, .. }: Found) -> Result<Vec<Join>> {
        let mut all = Vec::new();
        for (key, target) in dataset.entity.foreign_keys.iter().zip(dataset.targets) {
            let (own, theirs) = key.pairs.iter().cloned().unzip();
            let ends = self.end(dataset.head.id, own)?.zip(self.end(target, theirs)?);
            all.extend(ends.map(|(from, to)| Join { from, to, relationship: None, may_decide: false }));
        }
        Ok(all)
    }
}
