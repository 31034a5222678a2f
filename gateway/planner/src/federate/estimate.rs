//! How many rows a plan gives, and what it costs to get them from their sources.
//!
//! Costs are in rough nanoseconds, and only their ratios matter. A wrong estimate picks a slower order or side, but
//! whether keys are sent is decided by those that are found.

use datafusion::common::DFSchema;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, FetchType, Join, JoinType, LogicalPlan, expr_rewriter};

use super::nodes::{KeysNode, ReadNode};
use super::selectivity::{self, column};
use crate::keys::{self, FEW_KEYS, LARGEST_SHARE, MOST_KEYS};
use crate::scan::{Opened, Read};

/// For a source to test a row in a scan; to search an index for a key; and to fetch a row that it found so.
const SCAN: f64 = 60.0;
const LOOKUP: f64 = 2000.0;
const FETCH: f64 = 300.0;
/// To bring a row to the gateway, and each of its values.
const MOVE_ROW: f64 = 150.0;
const MOVE_VALUE: f64 = 60.0;
/// A scan that would be refused is dearer than any plan without it.
const REFUSED: f64 = 1e18;

const UNKNOWN_GROUPS: f64 = 200.0;

#[derive(Clone, Debug)]
pub struct Estimate {
    pub rows: f64,
    /// For the sources to find the rows, and for those to be moved.
    finding: f64,
    moving: f64,
    pub columns: Vec<Facts>,
}

/// Of a column in its own table, before any filter.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub distinct: Option<f64>,
    pub table_rows: f64,
    pub keys: Keys,
}

/// What a column's source would do with join keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    Nothing,
    Filter,
    Lookup,
}

pub fn moving(columns: usize) -> f64 {
    MOVE_ROW + MOVE_VALUE * columns as f64
}

fn distinct(table: &Opened, column: &str) -> Option<f64> {
    match table.statistics()? {
        _ if table.entity.primary_key == [column] => Some(table.rows()),
        statistics => statistics.distinct.get(column).map(|count| (*count).max(1) as f64),
    }
}

/// How many different values equal columns share: the most that any is known to have.
pub fn domain(columns: impl Iterator<Item = Facts> + Clone) -> f64 {
    let known = columns.clone().filter_map(|facts| facts.distinct).reduce(f64::max);
    known.or_else(|| columns.map(|facts| facts.table_rows).reduce(f64::min)).unwrap_or(1.0).max(1.0)
}

/// By how much a join on columns with these domains thins the pairs of its rows. Several columns are seldom
/// independent, so together they have no more values than their table has rows.
pub fn thinning(domains: &[f64], table_rows: f64) -> f64 {
    domains.iter().product::<f64>().min(domains.iter().copied().fold(table_rows, f64::max))
}

impl Estimate {
    pub fn of_table(read: &Read, filters: &[Expr]) -> Self {
        let (table, select) = (read.first(), read.request.select().ok());
        let all = table.rows();
        let kept = (all * selectivity::of_all(filters, &|column| distinct(table, &column.name))).max(1.0);
        let rows =
            select.as_ref().and_then(|select| select.limit).map_or(kept, |limit| kept.min(limit as f64));
        let finding = match select.and_then(|select| select.lookup()) {
            Some((_, count)) => (count as f64 * LOOKUP + rows * FETCH).min(all * SCAN),
            None if table.requires_key => REFUSED,
            None => all * SCAN * rows / kept,
        };
        let facts = |origin: &Option<(usize, String)>| match origin {
            Some((_, column)) => Facts {
                distinct: distinct(table, column),
                table_rows: all,
                keys: match keys::limit(table, column) {
                    Some(_) if table.is_lookup_key(column) => Keys::Lookup,
                    Some(_) => Keys::Filter,
                    None => Keys::Nothing,
                },
            },
            None => Facts { distinct: None, table_rows: all, keys: Keys::Nothing },
        };
        let moving = rows * moving(read.origins.len());
        Self { rows, finding, moving, columns: read.origins.iter().map(facts).collect() }
    }

    pub fn of(plan: &LogicalPlan) -> Self {
        if let Some(node) = ReadNode::of(plan) {
            return node.estimate.clone();
        }
        let inputs = plan.inputs();
        let mut estimates: Vec<_> = inputs.iter().map(|input| Self::of(input)).collect();
        let (rows, columns) = match (plan, &mut estimates[..]) {
            (LogicalPlan::Join(join), [left, right]) => Self::joined(join, left, right),
            (LogicalPlan::Filter(filter), [input]) => {
                let sent = ReadNode::of(inputs[0]).map_or(&[][..], |node| &node.filters);
                let is_new = |test: &&Expr| !sent.contains(&expr_rewriter::unnormalize_col((*test).clone()));
                let tests = split_conjunction(&filter.predicate).into_iter().filter(is_new);
                (input.rows * input.share(tests, inputs[0].schema()), input.columns.clone())
            }
            (LogicalPlan::Projection(projection), [input]) => (
                input.rows,
                projection.expr.iter().map(|expr| input.facts(expr, inputs[0].schema())).collect(),
            ),
            (LogicalPlan::Aggregate(aggregate), [input]) => {
                let keys: Vec<_> =
                    aggregate.group_expr.iter().map(|key| input.facts(key, inputs[0].schema())).collect();
                let groups: f64 = keys.iter().map(|key| key.distinct.unwrap_or(UNKNOWN_GROUPS)).product();
                (groups.min(input.rows), keys)
            }
            (LogicalPlan::Limit(limit), [input]) => match limit.get_fetch_type() {
                Ok(FetchType::Literal(Some(rows))) => (input.rows.min(rows as f64), Vec::new()),
                _ => (input.rows, Vec::new()),
            },
            (LogicalPlan::Sort(sort), [input]) if sort.fetch.is_some() => {
                (input.rows.min(sort.fetch.unwrap_or_default() as f64), Vec::new())
            }
            (LogicalPlan::Sort(_) | LogicalPlan::SubqueryAlias(_), [input]) => {
                (input.rows, input.columns.clone())
            }
            (_, [input]) if KeysNode::of(plan).is_some() => (input.rows, input.columns.clone()),
            (LogicalPlan::Union(_), all @ [_, ..]) => {
                (all.iter().map(|own| own.rows).sum(), all[0].columns.clone())
            }
            (LogicalPlan::Values(values), _) => (values.values.len() as f64, Vec::new()),
            (LogicalPlan::EmptyRelation(_), _) => (1.0, Vec::new()),
            (_, []) => (FEW_KEYS as f64, Vec::new()),
            (_, all) => (all.iter().map(|own| own.rows).sum(), Vec::new()),
        };
        let (finding, moving) =
            estimates.iter().fold((0.0, 0.0), |all, own| (all.0 + own.finding, all.1 + own.moving));
        let mut estimate = Self { rows: rows.clamp(1.0, 1e30), finding, moving, columns };
        estimate.columns.resize(plan.schema().fields().len(), estimate.unknown());
        estimate
    }

    fn joined(join: &Join, left: &Self, right: &Self) -> (f64, Vec<Facts>) {
        let pairs = join.on.iter().map(|(own, other)| {
            [left.facts(own, join.left.schema()), right.facts(other, join.right.schema())]
        });
        let pairs: Vec<_> = pairs.collect();
        let domains: Vec<_> = pairs.iter().map(|pair| domain(pair.iter().copied())).collect();
        let largest =
            pairs.iter().map(|[own, other]| own.table_rows.min(other.table_rows)).fold(1.0, f64::max);
        let inner = left.rows * right.rows / thinning(&domains, largest)
            * selectivity::of_all(&join.filter, &|_| None);
        let both = || [&left.columns[..], &right.columns].concat();
        match join.join_type {
            JoinType::Inner => (inner, both()),
            JoinType::Left => (inner.max(left.rows), both()),
            JoinType::Right => (inner.max(right.rows), both()),
            JoinType::Full => (inner.max(left.rows + right.rows), both()),
            JoinType::LeftSemi => (inner.min(left.rows), left.columns.clone()),
            JoinType::RightSemi => (inner.min(right.rows), right.columns.clone()),
            JoinType::LeftAnti | JoinType::LeftMark => (left.rows, left.columns.clone()),
            JoinType::RightAnti | JoinType::RightMark => (right.rows, right.columns.clone()),
        }
    }

    /// The same rows, with these columns, when their source does all the work.
    pub fn pushed(&self, columns: Vec<Facts>) -> Self {
        Self { moving: self.rows * moving(columns.len()), columns, ..*self }
    }

    pub fn unknown(&self) -> Facts {
        Facts { distinct: None, table_rows: self.rows, keys: Keys::Nothing }
    }

    pub fn facts(&self, expr: &Expr, schema: &DFSchema) -> Facts {
        let at = column(expr).and_then(|column| schema.maybe_index_of_column(column));
        at.and_then(|at| self.columns.get(at).copied()).unwrap_or(self.unknown())
    }

    fn share<'a>(&self, tests: impl IntoIterator<Item = &'a Expr>, schema: &DFSchema) -> f64 {
        selectivity::of_all(tests, &|column| {
            self.columns.get(schema.maybe_index_of_column(column)?)?.distinct
        })
    }

    /// How many different values a column has in these rows.
    pub fn values(&self, column: Facts) -> f64 {
        column.distinct.unwrap_or(column.table_rows).min(self.rows)
    }

    /// Some table in it may only be read by key, and has none yet.
    pub fn lacks_key(&self) -> bool {
        self.finding >= REFUSED
    }

    /// Notes that its one table is sent keys that it can look up.
    pub fn give_key(&mut self) {
        if self.lacks_key() {
            self.finding = self.rows * FETCH;
        }
    }

    pub fn cost(&self) -> f64 {
        self.finding + self.moving
    }

    /// The cost when a column is narrowed to `keys` of its `domain` values.
    pub fn cost_with_keys(&self, column: Facts, keys: f64, domain: f64) -> f64 {
        let share = (keys / domain).min(1.0);
        let are_few = keys <= FEW_KEYS as f64 || (share <= LARGEST_SHARE && keys <= MOST_KEYS as f64);
        let finding = match column.keys {
            Keys::Lookup if are_few || self.lacks_key() => {
                self.finding.min(keys * LOOKUP + share * column.table_rows * FETCH)
            }
            Keys::Filter if are_few => self.finding,
            _ => return self.cost(),
        };
        finding + share * self.moving
    }
}
