//! The search for the cheapest order of inner joins. Each relation joins those before it, whose keys narrow it.

use std::collections::BTreeMap;

use super::estimate::{self, Estimate, Facts};

/// A set of relations, a bit for each.
pub type Set = u64;

/// For the gateway to put a row through a join.
const JOIN: f64 = 40.0;
/// About how many partial orders are weighed. With up to ten relations, that is all of them.
const EFFORT: usize = 40_000;

/// Columns that are all equal, each with its relation.
pub struct Class {
    members: Vec<(usize, Facts)>,
    domain: f64,
}

impl Class {
    pub fn new(members: Vec<(usize, Facts)>) -> Self {
        Self { domain: estimate::domain(members.iter().map(|(_, facts)| *facts)), members }
    }
}

pub struct Graph {
    pub relations: Vec<Estimate>,
    pub classes: Vec<Class>,
    /// The other conditions: the relations that each reads, and the share of rows that it keeps.
    pub tests: Vec<(Set, f64)>,
}

#[derive(Clone, Default)]
struct Partial {
    order: Vec<usize>,
    rows: f64,
    cost: f64,
}

impl Graph {
    pub fn cheapest(&self) -> Vec<usize> {
        let count = self.relations.len();
        let mut best = vec![(0, Partial { rows: 1.0, ..Partial::default() })];
        for _ in 0..count {
            let mut longer = BTreeMap::<Set, Partial>::new();
            for (set, partial) in &best {
                let rest = || (0..count).filter(move |next| set & (1 << next) == 0);
                // Every pair of rows is formed only where nothing is left to join on.
                let has_choice = rest().any(|next| self.links(*set, next).next().is_some());
                for next in rest().filter(|next| !has_choice || self.links(*set, *next).next().is_some()) {
                    let own = self.extended(*set, partial, next);
                    let known = longer.get(&(set | 1 << next));
                    if known.is_none_or(|known| own.cost < known.cost) {
                        longer.insert(set | 1 << next, own);
                    }
                }
            }
            best = longer.into_iter().collect();
            best.sort_by(|a, b| a.1.cost.total_cmp(&b.1.cost));
            best.truncate((EFFORT / (count * count)).max(4));
        }
        best.swap_remove(0).1.order
    }

    /// The classes that tie a relation to a set, each with the relation's own column.
    fn links(&self, set: Set, next: usize) -> impl Iterator<Item = (&Class, Facts)> {
        self.classes.iter().filter_map(move |class| {
            let (_, own) = class.members.iter().find(|(relation, _)| *relation == next)?;
            class.members.iter().any(|(relation, _)| set & (1 << relation) != 0).then_some((class, *own))
        })
    }

    fn extended(&self, set: Set, partial: &Partial, next: usize) -> Partial {
        let relation = &self.relations[next];
        let (mut reading, mut domains, mut table_rows) = (relation.cost(), Vec::new(), 1.0_f64);
        for (class, own) in self.links(set, next) {
            let before = class.members.iter().filter(|(other, _)| set & (1 << other) != 0);
            let keys = before
                .map(|(other, facts)| self.relations[*other].values(*facts))
                .fold(partial.rows, f64::min);
            reading = reading.min(relation.cost_with_keys(own, keys, class.domain));
            domains.push(class.domain);
            table_rows = table_rows.max(own.table_rows);
        }
        let pairs = partial.rows * relation.rows / estimate::thinning(&domains, table_rows);
        let completed = self.tests.iter().filter(|(reads, _)| reads & !set == 1 << next);
        let rows = completed.fold(pairs, |rows, (_, share)| rows * share).clamp(1.0, 1e30);
        let cost = partial.cost + reading + (partial.rows + pairs) * JOIN;
        Partial { order: [&partial.order[..], &[next]].concat(), rows, cost }
    }
}
