//! Running a search: who may see each match, the best of them, and the counts for facets.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};
use std::sync::Arc;

use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, SegmentReader, TERMINATED};
use uuid::Uuid;

use crate::concepts::Concepts;
use crate::index::ID;
use crate::segment::{NONE, Segment, month, text};
use crate::{Class, Entry, Index, Judge, Position, Query, Result, Seen, entry};

pub struct Hit {
    pub id: Uuid,
    pub position: Position,
}

#[derive(Default)]
pub struct Found {
    /// Best first, and then by name.
    pub hits: Vec<Hit>,
    pub total: u64,
    pub counts: Counts,
}

/// How many of the matches have each value. Only the classes are counted unless facets are asked for.
#[derive(Default)]
pub struct Counts {
    pub classes: HashMap<Arc<Class>, u64>,
    pub owners: HashMap<String, u64>,
    /// By the year and the month in which a recording began.
    pub months: BTreeMap<(u32, u32), u64>,
    /// By what [`Judge::concepts`] gives.
    pub concepts: HashMap<String, u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Out,
    In,
    /// Each dataset is to be asked about.
    Ask,
}

/// The counts of one segment, by places in its lists.
struct Tally {
    classes: Vec<u64>,
    owners: Vec<u64>,
    months: Vec<u64>,
    layouts: Vec<u64>,
}

struct Search<'a> {
    index: &'a Index,
    query: &'a Query,
    judge: &'a dyn Judge,
    exceptions: Vec<Uuid>,
    /// The sources' names, in order.
    names: Vec<&'a String>,
    /// Whether each class is wanted, and its verdict.
    verdicts: HashMap<Arc<Class>, (bool, Verdict)>,
    concepts: Concepts<'a>,
    found: Found,
}

impl Counts {
    fn add_month(&mut self, month: u32, count: u64) {
        if month != NONE && count > 0 {
            *self.months.entry((month / 12, month % 12 + 1)).or_default() += count;
        }
    }
}

impl Index {
    pub fn search(&self, query: &Query, judge: &dyn Judge) -> Result<Found> {
        let mut names: Vec<_> = query.sources.values().collect();
        names.sort();
        let (verdicts, found) = Default::default();
        let mut search = Search {
            index: self,
            query,
            judge,
            exceptions: judge.exceptions(),
            names,
            verdicts,
            concepts: Concepts::new(judge),
            found,
        };
        for reader in self.reader.searcher().segment_readers() {
            search.segment(reader, &*self.segment(reader)?)?;
        }
        let mut found = search.found;
        found.counts.concepts = search.concepts.counts();
        found.hits.sort_by(|a, b| a.position.order().cmp(&b.position.order()));
        found.hits.truncate(query.limit);
        Ok(found)
    }
}

impl Position {
    fn order(&self) -> (Reverse<u16>, &str, &str, &str) {
        (Reverse(self.score), &self.source, &self.schema, &self.name)
    }
}

impl Search<'_> {
    fn verdict(&mut self, class: &Arc<Class>) -> (bool, Verdict) {
        let (query, judge) = (self.query, self.judge);
        *self.verdicts.entry(class.clone()).or_insert_with(|| {
            let is_wanted =
                query.sources.contains_key(&class.source) && (class.is_abridged() || judge.wants(class));
            let shows =
                if is_wanted { judge.shows(class).filter(|_| !class.is_abridged()) } else { Some(false) };
            (is_wanted, shows.map_or(Verdict::Ask, |shows| if shows { Verdict::In } else { Verdict::Out }))
        })
    }

    fn excepted(&self, reader: &SegmentReader) -> Result<HashSet<usize>> {
        let (ids, mut documents) = (reader.inverted_index(self.index.schema.get_field(ID)?)?, HashSet::new());
        for id in &self.exceptions {
            let term = self.index.term(ID, &id.simple().to_string())?;
            let Some(mut postings) = ids.read_postings(&term, IndexRecordOption::Basic)? else { continue };
            while postings.doc() != TERMINATED {
                documents.insert(postings.doc() as usize);
                postings.advance();
            }
        }
        Ok(documents)
    }

    /// Hits sort as these do, least first.
    fn rank(score: u16, source: usize, key: u32) -> u128 {
        u128::from(!score) << 64 | (source as u128) << 32 | u128::from(key)
    }

    /// The least rank, in a segment, of a hit that comes after the query's position.
    fn least_rank(&self, segment: &Segment) -> Result<u128> {
        let Some(after) = &self.query.after else { return Ok(0) };
        Ok(match self.names.binary_search(&&after.source) {
            Ok(source) => {
                Self::rank(after.score, source, segment.key_after(&entry::key(&after.schema, &after.name))?)
            }
            Err(next) => Self::rank(after.score, next, 0),
        })
    }

    fn segment(&mut self, reader: &SegmentReader, segment: &Segment) -> Result<()> {
        let query = self.query;
        let verdicts: Vec<_> = segment.classes.iter().map(|class| self.verdict(class)).collect();
        let owner = query.owner.as_ref().map(|owner| segment.owners.binary_search(owner).map(|at| at as u32));
        if verdicts.iter().all(|(is_wanted, _)| !is_wanted) || owner.is_some_and(|found| found.is_err()) {
            return Ok(());
        }
        let (scores, excepted) = (self.index.scores(query, reader, segment)?, self.excepted(reader)?);
        let source_of =
            |class: &Arc<Class>| self.names.binary_search(&query.sources.get(&class.source)?).ok();
        let sources: Vec<_> = segment.classes.iter().map(|class| source_of(class).unwrap_or(0)).collect();
        let period = query.recorded.map(|(from, until)| (from.timestamp_millis(), until.timestamp_millis()));
        let (least, mut best) = (self.least_rank(segment)?, BinaryHeap::<(u128, usize)>::new());
        // No rank from this on can be among the best.
        let mut worst = u128::MAX;
        let mut tally = Tally::new(segment, query.with_facets);
        let mut is_excepted = vec![false; if excepted.is_empty() { 0 } else { scores.len() }];
        excepted.iter().for_each(|document| is_excepted[*document] = true);

        for (document, mut score) in scores.into_iter().enumerate() {
            let class = segment.class[document] as usize;
            let verdict = match verdicts[class] {
                _ if score == 0 => continue,
                (true, _) if is_excepted.get(document) == Some(&true) => Verdict::Ask,
                (_, verdict) => verdict,
            };
            let overlaps =
                |(from, until)| segment.recorded[document].0 <= until && from <= segment.recorded[document].1;
            if verdict == Verdict::Out
                || owner.is_some_and(|owner| owner != Ok(segment.owner[document]))
                || !period.is_none_or(overlaps)
                || reader.is_deleted(document as u32)
            {
                continue;
            }
            match if verdict == Verdict::Ask {
                self.judge.dataset(segment.id(document))?
            } else {
                Seen::Whole
            } {
                Seen::Not => continue,
                Seen::Whole => tally.add(segment, document),
                Seen::InPart(entry) => {
                    score = query.score(&entry);
                    if score == 0 || !self.judge.wants(&entry.class) {
                        continue;
                    }
                    self.count(*entry);
                }
            }
            self.found.total += 1;
            let rank = Self::rank(score, sources[class], segment.key[document]);
            if (least..worst).contains(&rank) {
                best.push((rank, document));
                if best.len() > query.limit {
                    worst = best.pop().map_or(worst, |(rank, _)| rank);
                }
            }
        }
        for (rank, document) in best {
            let key = text(&segment.keys, segment.key[document].into())?;
            let (schema, name) = key.split_once('\0').unwrap_or((&key, ""));
            let source = self.names[sources[segment.class[document] as usize]].clone();
            let position =
                Position { score: !((rank >> 64) as u16), source, schema: schema.into(), name: name.into() };
            self.found.hits.push(Hit { id: segment.id(document), position });
        }
        self.take(segment, tally);
        Ok(())
    }

    fn count(&mut self, entry: Entry) {
        let counts = &mut self.found.counts;
        if self.query.with_facets {
            entry.owner.into_iter().for_each(|owner| *counts.owners.entry(owner).or_default() += 1);
            counts.add_month(entry.recorded.map_or(NONE, |(from, _)| month(from.timestamp_millis())), 1);
            let named = Vec::from_iter(
                entry.variables.iter().map(|name| (self.concepts.number(name), name.as_str())),
            );
            self.concepts.add(entry.class.source, named.into_iter(), 1);
        }
        *counts.classes.entry(entry.class.into()).or_default() += 1;
    }

    fn take(&mut self, segment: &Segment, tally: Tally) {
        let counts = &mut self.found.counts;
        for (class, count) in segment.classes.iter().zip(tally.classes).filter(|(_, count)| *count > 0) {
            *counts.classes.entry(class.clone()).or_default() += count;
        }
        for (owner, count) in segment.owners.iter().zip(tally.owners).filter(|(_, count)| *count > 0) {
            *counts.owners.entry(owner.clone()).or_default() += count;
        }
        tally.months.into_iter().zip(0..).for_each(|(count, month)| counts.add_month(month, count));
        let mut layouts =
            tally.layouts.into_iter().zip(&segment.layouts).filter(|(count, _)| *count > 0).peekable();
        let names = if layouts.peek().is_some() { &segment.variable_names[..] } else { &[] };
        let numbers = Vec::from_iter(names.iter().map(|name| self.concepts.number(name)));
        for (count, (source, places)) in layouts {
            let variables =
                places.iter().map(|place| (numbers[*place as usize], names[*place as usize].as_str()));
            self.concepts.add(*source, variables, count);
        }
    }
}

impl Tally {
    fn new(segment: &Segment, with_facets: bool) -> Self {
        let size = |count: usize| if with_facets { count } else { 0 };
        Self {
            classes: vec![0; segment.classes.len()],
            owners: vec![0; size(segment.owners.len())],
            months: vec![0; size(segment.months)],
            layouts: vec![0; size(segment.layouts.len())],
        }
    }

    fn add(&mut self, segment: &Segment, document: usize) {
        self.classes[segment.class[document] as usize] += 1;
        // Without facets the lists are empty, and the columns are not read.
        let raise = |counts: &mut [u64], places: &[u32]| {
            if !counts.is_empty() {
                counts.get_mut(places[document] as usize).into_iter().for_each(|count| *count += 1);
            }
        };
        raise(&mut self.owners, &segment.owner);
        raise(&mut self.months, &segment.month);
        raise(&mut self.layouts, &segment.layout);
    }
}
