//! Counting matches by the concepts of their variables. Many layouts share few names, so each name is looked up once.

use std::collections::HashMap;

use uuid::Uuid;

use crate::Judge;

pub struct Concepts<'a> {
    judge: &'a dyn Judge,
    names: HashMap<String, usize>,
    /// For each source and each name, the places of its concepts among `counts`, once they have been asked for.
    linked: HashMap<Uuid, Vec<Option<Vec<usize>>>>,
    places: HashMap<&'a str, usize>,
    /// Each with the last turn in which it was raised, since two variables of a dataset may mean one concept.
    counts: Vec<(u64, usize)>,
    turn: usize,
}

impl<'a> Concepts<'a> {
    pub fn new(judge: &'a dyn Judge) -> Self {
        let (names, linked, places, counts) = Default::default();
        Self { judge, names, linked, places, counts, turn: 0 }
    }

    /// What [`Self::add`] knows a name by.
    pub fn number(&mut self, name: &str) -> usize {
        let next = self.names.len();
        self.names.get(name).copied().unwrap_or_else(|| *self.names.entry(name.into()).or_insert(next))
    }

    /// So many datasets of a source have these variables, each with its number.
    pub fn add<'n>(&mut self, source: Uuid, variables: impl Iterator<Item = (usize, &'n str)>, count: u64) {
        let Self { judge, names, linked, places, counts, turn } = self;
        let linked = linked.entry(source).or_default();
        linked.resize(names.len(), None);
        *turn += 1;
        for (number, name) in variables {
            let own = linked[number].get_or_insert_with(|| {
                let place = |concept| {
                    *places.entry(concept).or_insert_with(|| {
                        counts.push((0, 0));
                        counts.len() - 1
                    })
                };
                judge.concepts(source, name).into_iter().map(place).collect()
            });
            for place in own {
                let (total, last) = &mut counts[*place];
                *total += if std::mem::replace(last, *turn) == *turn { 0 } else { count };
            }
        }
    }

    pub fn counts(self) -> HashMap<String, u64> {
        self.places.into_iter().map(|(concept, place)| (concept.into(), self.counts[place].0)).collect()
    }
}
