//! Filters as reads of partitions.
//!
//! A filter becomes a union of regions, each with one span for each key column, that covers every row it may
//! keep. If each region fixes the whole partition key, they are cut into slices that do not overlap, so that no
//! row comes twice. Otherwise the table is scanned: nothing here ever needs `ALLOW FILTERING`.

use std::cmp::{max, min};

use scylla::frame::response::result::NativeType;
use vlake_connector::{Comparison, Predicate, Select, Value};
use vlake_metamodel::{Entity, EntityKind};

use crate::keys::{self, Key, LONGEST_KEY, Place};

/// A condition that would take the count of regions past this is left to the gateway.
const MOST_REGIONS: usize = 20_000;

/// A place between two values of a column.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cut {
    Least,
    Beside(Key, Side),
    Greatest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Before,
    After,
}

/// The values between two cuts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub from: Cut,
    pub to: Cut,
}

impl Span {
    const ALL: Self = Self { from: Cut::Least, to: Cut::Greatest };

    fn point(&self) -> Option<&Key> {
        match (&self.from, &self.to) {
            (Cut::Beside(from, _), Cut::Beside(to, _)) if from == to => Some(from),
            _ => None,
        }
    }

    fn meet(&self, other: &Self) -> Option<Self> {
        let (from, to) = (max(&self.from, &other.from), min(&self.to, &other.to));
        (from < to).then(|| Self { from: from.clone(), to: to.clone() })
    }
}

/// One statement's rows: the values of the partition key and of some clustering columns, and a span of the next.
#[derive(Debug)]
pub struct Slice {
    pub fixed: Vec<Key>,
    pub next: Span,
}

type Region = Vec<Span>;

/// A table's key columns, each with its type if a filter on it can be sent.
struct Columns<'a> {
    columns: Vec<(&'a str, Option<NativeType>)>,
    partition: usize,
}

impl<'a> Columns<'a> {
    fn of(entity: &'a Entity) -> Self {
        let partition = entity.access.partition_key.len();
        let column = |(at, name): (usize, &'a String)| {
            (
                name.as_str(),
                entity.variable(name).and_then(|variable| keys::comparable(variable, at < partition)),
            )
        };
        Self { columns: entity.primary_key.iter().enumerate().map(column).collect(), partition }
    }

    fn everything(&self) -> Vec<Region> {
        vec![vec![Span::ALL; self.columns.len()]]
    }

    /// Regions that cover the rows for which the predicate is true, or false if `negated`. `None` is everything.
    fn cover(&self, predicate: &Predicate, negated: bool) -> Option<Vec<Region>> {
        match (predicate, negated) {
            (Predicate::Not(inner), _) => self.cover(inner, !negated),
            (Predicate::And(left, right), false) | (Predicate::Or(left, right), true) => {
                match (self.cover(left, negated), self.cover(right, negated)) {
                    (Some(left), Some(right)) => Some(meet(&left, &right).unwrap_or(left)),
                    (left, right) => left.or(right),
                }
            }
            (Predicate::Or(left, right), false) | (Predicate::And(left, right), true) => {
                let mut regions = self.cover(left, negated)?;
                regions.extend(self.cover(right, negated)?);
                (regions.len() <= MOST_REGIONS).then_some(regions)
            }
            (Predicate::Compare { column, comparison, value }, _) => {
                self.compare(column, if negated { opposite(*comparison) } else { *comparison }, value)
            }
            (Predicate::In { column, values }, false) => {
                let regions = values.iter().map(|value| self.compare(column, Comparison::Eq, value));
                Some(regions.collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }

    fn compare(&self, column: &str, comparison: Comparison, value: &Value) -> Option<Vec<Region>> {
        if let (Comparison::NotEq, Value::Boolean(flag)) = (comparison, value) {
            return self.compare(column, Comparison::Eq, &Value::Boolean(!flag));
        }
        let at = self.columns.iter().position(|(name, _)| *name == column)?;
        let native = self.columns[at].1.as_ref()?;
        if comparison != Comparison::Eq && (at < self.partition || !keys::is_ordered(native)) {
            return None;
        }
        let (before, after) = match keys::place(native, value)? {
            Place::At(key) => (Cut::Beside(key.clone(), Side::Before), Cut::Beside(key, Side::After)),
            Place::After(key) => (Cut::Beside(key.clone(), Side::After), Cut::Beside(key, Side::After)),
            Place::Nowhere => return (comparison == Comparison::Eq).then(Vec::new),
        };
        let spans = match comparison {
            Comparison::Eq => vec![(before, after)],
            Comparison::NotEq => vec![(Cut::Least, before), (after, Cut::Greatest)],
            Comparison::Lt => vec![(Cut::Least, before)],
            Comparison::LtEq => vec![(Cut::Least, after)],
            Comparison::Gt => vec![(after, Cut::Greatest)],
            Comparison::GtEq => vec![(before, Cut::Greatest)],
        };
        let region = |(from, to)| {
            let mut region = vec![Span::ALL; self.columns.len()];
            region[at] = Span { from, to };
            region
        };
        Some(spans.into_iter().filter(|(from, to)| from < to).map(region).collect())
    }
}

fn opposite(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Eq => Comparison::NotEq,
        Comparison::NotEq => Comparison::Eq,
        Comparison::Lt => Comparison::GtEq,
        Comparison::LtEq => Comparison::Gt,
        Comparison::Gt => Comparison::LtEq,
        Comparison::GtEq => Comparison::Lt,
    }
}

/// What both unions cover, unless that would take too many regions.
fn meet(left: &[Region], right: &[Region]) -> Option<Vec<Region>> {
    let both = |a: &Region, b: &Region| a.iter().zip(b).map(|(a, b)| a.meet(b)).collect();
    (left.len() * right.len() <= MOST_REGIONS)
        .then(|| left.iter().flat_map(|a| right.iter().filter_map(move |b| both(a, b))).collect())
}

/// Whether the predicate could narrow a read, alone or with others.
pub fn may_help(entity: &Entity, predicate: &Predicate) -> bool {
    Columns::of(entity).cover(predicate, false).is_some()
}

/// The slices that hold every row the select may keep, in the order of their keys; `None` if it needs a scan.
pub fn slices(select: &Select<'_>) -> Option<Vec<Slice>> {
    let columns = Columns::of(select.entity);
    let partition = columns.partition;
    let mut covers: Vec<_> =
        select.conditions.iter().filter_map(|condition| columns.cover(&condition.predicate, false)).collect();
    // Those that select partitions go first, so that it is never they that are left out for making too many.
    let selects = |region: &Region| region[..partition].iter().any(|span| span.point().is_some());
    covers.sort_by_cached_key(|cover| (!cover.iter().all(selects), cover.len()));
    let mut regions =
        covers.iter().fold(columns.everything(), |so_far, cover| meet(&so_far, cover).unwrap_or(so_far));

    let key_length = |region: &Region| -> Option<usize> {
        // Each part of a key of several columns takes a length and an end mark.
        let framing = if partition > 1 { 3 } else { 0 };
        region[..partition].iter().map(|span| Some(span.point()?.bytes.len() + framing)).sum()
    };
    let lengths: Vec<_> = regions.iter().map(key_length).collect::<Option<_>>()?;
    // The server refuses to look for an empty key. Only a view can have one.
    if lengths.contains(&0) && select.entity.kind == EntityKind::MaterializedView {
        return None;
    }
    regions.retain(|region| matches!(key_length(region), Some(1..=LONGEST_KEY)));
    let mut slices = Vec::new();
    divide(&mut regions, Vec::new(), &mut slices);
    Some(slices)
}

/// Merges the regions' spans of the column after the `fixed` ones. Where that leaves one value, the next column
/// can narrow it further.
fn divide(mut regions: &mut [Region], fixed: Vec<Key>, slices: &mut Vec<Slice>) {
    let at = fixed.len();
    if regions.first().is_some_and(|region| region.len() == at) {
        return slices.push(Slice { fixed, next: Span::ALL });
    }
    regions.sort_by(|a, b| a[at].from.cmp(&b[at].from));
    while let Some(first) = regions.first() {
        let (mut span, mut count) = (first[at].clone(), 1);
        while let Some(next) = regions.get(count).map(|region| &region[at]).filter(|next| next.from < span.to)
        {
            span.to = max(&span.to, &next.to).clone();
            count += 1;
        }
        let merged;
        (merged, regions) = regions.split_at_mut(count);
        match span.point() {
            Some(key) => divide(merged, [&fixed[..], std::slice::from_ref(key)].concat(), slices),
            None => slices.push(Slice { fixed: fixed.clone(), next: span }),
        }
    }
}
