//! Key shipping in the plan: which side of each join gives keys, which scans they reach, and which side is kept
//! in memory.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, NullEquality, Result};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, Filter, Join, JoinType, LogicalPlan, Operator, Projection,
};

use super::estimate::{self, Estimate};
use super::nodes::{KeysNode, ReadNode};
use super::order::is_movable;
use super::{Notes, names, tables};
use crate::keys::{self, KeyUse, Shipment};
use crate::scan::{Opened, predicate};

/// Keys, by their place among their join's, each with a column that need have no other values.
type Wanted = Vec<(usize, usize)>;

pub fn ship(plan: LogicalPlan, notes: &Notes) -> Result<LogicalPlan> {
    ship_within(plan, true, notes)
}

fn ship_within(plan: LogicalPlan, runs_once: bool, notes: &Notes) -> Result<LogicalPlan> {
    let runs_once = runs_once && !matches!(plan, LogicalPlan::RecursiveQuery(_));
    let inner = |inner| ship_within(inner, runs_once, notes).map(Transformed::yes);
    let plan = plan.map_children(inner)?.data;
    let mut join = match plan {
        LogicalPlan::Join(join) => join,
        LogicalPlan::Filter(filter) if runs_once => return by_subqueries(filter, notes),
        other => return Ok(other),
    };
    let (left, right) = (Estimate::of(&join.left), Estimate::of(&join.right));
    // A join in which NULL matters, as it does to INTERSECT and NOT IN, needs rows that no key would find.
    if runs_once && join.null_equality == NullEquality::NullEqualsNothing && !join.null_aware {
        let (left_keys, right_keys): (Vec<_>, Vec<_>) = join.on.iter().cloned().unzip();
        let mut sides = [Side::new(join.left, left_keys, &left), Side::new(join.right, right_keys, &right)];
        let [to_right, to_left] = match join.join_type {
            JoinType::Inner | JoinType::LeftSemi | JoinType::RightSemi => [true, true],
            JoinType::Left | JoinType::LeftAnti | JoinType::LeftMark => [true, false],
            JoinType::Right | JoinType::RightAnti | JoinType::RightMark => [false, true],
            JoinType::Full => [false, false],
        };
        let [own, other] = &mut sides;
        // The order of the joins counts on keys going from left to right.
        let is_better_turned = match (left.lacks_key(), right.lacks_key()) {
            (own, other) if own != other => own,
            _ => right.rows < left.rows && !own.would_narrow(other),
        };
        match to_left && (!to_right || is_better_turned) {
            true => other.narrow(own, notes)?,
            false if to_right => own.narrow(other, notes)?,
            false => {}
        }
        [join.left, join.right] = sides.map(|side| side.plan);
    }
    if matches!(join.join_type, JoinType::Right | JoinType::Full) {
        join.left = without_constants(join.left);
    }
    if matches!(join.join_type, JoinType::Left | JoinType::Full) {
        join.right = without_constants(join.right);
    }
    if right.rows < left.rows { swapped(join) } else { Ok(LogicalPlan::Join(join)) }
}

/// The engine goes on taking a column for constant after an outer join has made it NULL in some rows, and then
/// does not sort by it. It knows of no constants above one of our own nodes.
fn without_constants(side: Arc<LogicalPlan>) -> Arc<LogicalPlan> {
    match &*side {
        LogicalPlan::Extension(_) => side,
        _ => Arc::new(
            KeysNode { input: Arc::unwrap_or_clone(side), keys: Vec::new(), shipment: Shipment::empty() }
                .into(),
        ),
    }
}

/// A scalar subquery, ready to give its value as a key.
pub fn as_keys(input: LogicalPlan) -> LogicalPlan {
    let keys = input.schema().columns().into_iter().map(Expr::Column).collect();
    KeysNode { shipment: Shipment::new(names(&input)), input, keys }.into()
}

/// `column = (SELECT …)` narrows the filter's input as a join would.
fn by_subqueries(mut filter: Filter, notes: &Notes) -> Result<LogicalPlan> {
    for test in split_conjunction(&filter.predicate) {
        let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = test else { continue };
        if let (column, Expr::ScalarSubquery(own)) | (Expr::ScalarSubquery(own), column) = (&**left, &**right)
            && let Some((column, node)) =
                column_at(column, filter.input.schema()).zip(KeysNode::of(&own.subquery))
        {
            let delivery = Delivery::new(node.shipment.clone(), &node.input, notes);
            filter.input =
                Arc::new(delivery.deliver(LogicalPlan::clone(&filter.input), &vec![(0, column)])?.data);
        }
    }
    Ok(LogicalPlan::Filter(filter))
}

/// The engine keeps a join's left side in memory.
fn swapped(join: Join) -> Result<LogicalPlan> {
    // A name that fits columns of both sides means the left one, and would come to mean the other.
    let [left, right] = [&join.left, &join.right].map(|side| side.schema());
    let is_ambiguous = [(left, right), (right, left)]
        .iter()
        .any(|(own, other)| own.columns().iter().any(|column| other.maybe_index_of_column(column).is_some()));
    if is_ambiguous || join.null_aware || matches!(join.join_type, JoinType::LeftMark | JoinType::RightMark) {
        return Ok(LogicalPlan::Join(join));
    }
    let Join { left, right, on, filter, join_type, join_constraint, schema, null_equality, .. } = join;
    let on = on.into_iter().map(|(left, right)| (right, left)).collect();
    let join =
        Join::try_new(right, left, on, filter, join_type.swap(), join_constraint, null_equality, false)?;
    Ok(LogicalPlan::Projection(Projection::new_from_schema(Arc::new(LogicalPlan::Join(join)), schema)))
}

struct Side<'a> {
    plan: Arc<LogicalPlan>,
    keys: Vec<Expr>,
    estimate: &'a Estimate,
}

impl<'a> Side<'a> {
    fn new(plan: Arc<LogicalPlan>, keys: Vec<Expr>, estimate: &'a Estimate) -> Self {
        Self { plan, keys, estimate }
    }

    fn would_narrow(&self, other: &Self) -> bool {
        self.keys.iter().zip(&other.keys).any(|(own, theirs)| {
            let own = self.estimate.facts(own, self.plan.schema());
            let theirs = other.estimate.facts(theirs, other.plan.schema());
            let (keys, domain) = (self.estimate.values(own), estimate::domain([own, theirs].into_iter()));
            other.estimate.cost_with_keys(theirs, keys, domain) < other.estimate.cost()
        })
    }

    fn narrow(&mut self, other: &mut Self, notes: &Notes) -> Result<()> {
        let (mut keys, mut wanted) = (Vec::new(), Wanted::new());
        for (own, theirs) in self.keys.iter().zip(&other.keys).filter(|(own, _)| is_movable(own)) {
            let Some(column) = column_at(theirs, other.plan.schema()) else { continue };
            wanted.push((keys.len(), column));
            keys.push(own.clone());
        }
        let delivery = Delivery::new(Shipment::new(names(&self.plan)), &self.plan, notes);
        let narrowed = delivery.deliver(LogicalPlan::clone(&other.plan), &wanted)?;
        if narrowed.transformed {
            let (input, shipment) = (LogicalPlan::clone(&self.plan), delivery.shipment);
            self.plan = Arc::new(KeysNode { input, keys, shipment }.into());
            other.plan = Arc::new(narrowed.data);
        }
        Ok(())
    }
}

/// The column that an expression gives, with every value kept.
fn column_at(expr: &Expr, schema: &DFSchema) -> Option<usize> {
    match expr {
        Expr::Column(column) => schema.maybe_index_of_column(column),
        Expr::Alias(alias) => column_at(&alias.expr, schema),
        Expr::Cast(cast)
            if predicate::is_lossless(&cast.expr.get_type(schema).ok()?, cast.field.data_type()) =>
        {
            column_at(&cast.expr, schema)
        }
        _ => None,
    }
}

struct Delivery<'a> {
    shipment: Arc<Shipment>,
    /// The tables behind the keys whose values must stay in their own source.
    private: Vec<Arc<Opened>>,
    notes: &'a Notes,
}

impl<'a> Delivery<'a> {
    /// Which of a table's rows are left tells of every table that it was joined to or compared with.
    fn new(shipment: Arc<Shipment>, from: &LogicalPlan, notes: &'a Notes) -> Self {
        let mut private = tables(from);
        private.retain(|table| !table.link.protection.shares_keys);
        Self { shipment, private, notes }
    }

    fn deliver(&self, plan: LogicalPlan, wanted: &Wanted) -> Result<Transformed<LogicalPlan>> {
        if wanted.is_empty() {
            return Ok(Transformed::no(plan));
        }
        // Once it is narrowed, it no longer has the rows of those that it was like.
        if let Some(shared) = KeysNode::of(&plan).filter(|node| node.keys.is_empty()) {
            let narrowed = self.deliver(shared.input.clone(), wanted)?;
            return Ok(if narrowed.transformed { narrowed } else { Transformed::no(plan) });
        }
        let Some(node) = ReadNode::of(&plan) else {
            let mut beneath = beneath(&plan, wanted).into_iter();
            return plan.map_children(|child| self.deliver(child, &beneath.next().unwrap_or_default()));
        };
        let (mut node, mut is_narrowed) = (node.clone(), false);
        let (name, from) = (node.read.name(), &self.shipment.from);
        if let Some(private) = self.private.iter().find(|own| own.link.name != node.read.first().link.name) {
            let source = &private.link.name;
            self.notes.add(|| {
                format!("Keys from {from} do not go to {name}, since share_keys is off for {source}.")
            });
            return Ok(Transformed::no(plan));
        }
        for &(key, at) in wanted {
            let place = node.read.origins[at].clone();
            match place.filter(|(table, column)| keys::limit(&node.read.tables[*table].table, column).is_some()) {
                Some((table, column)) => {
                    if node.read.tables[table].table.is_lookup_key(&column) {
                        node.estimate.give_key();
                    }
                    node.read.tables[table].keys.push(KeyUse { shipment: self.shipment.clone(), key, column });
                    is_narrowed = true;
                }
                None => self.notes.add(|| {
                    format!("Keys from {from} do not go to {name}, since its source would not take them for that column, or a mask or a limit comes first.")
                }),
            }
        }
        Ok(if is_narrowed { Transformed::yes(node.into()) } else { Transformed::no(plan) })
    }
}

/// For each input of a node, the columns by which it can lose rows without changing the rows that have the keys.
fn beneath(plan: &LogicalPlan, wanted: &Wanted) -> Vec<Wanted> {
    let through = |exprs: &[Expr], input: &LogicalPlan| {
        wanted
            .iter()
            .filter_map(|(key, at)| Some((*key, column_at(exprs.get(*at)?, input.schema())?)))
            .collect()
    };
    match plan {
        LogicalPlan::Projection(projection) => vec![through(&projection.expr, &projection.input)],
        LogicalPlan::Aggregate(aggregate) if !matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]) => {
            vec![through(&aggregate.group_expr, &aggregate.input)]
        }
        LogicalPlan::Sort(sort) if sort.fetch.is_some() => Vec::new(),
        LogicalPlan::Filter(_)
        | LogicalPlan::SubqueryAlias(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Union(_) => {
            vec![wanted.clone(); plan.inputs().len()]
        }
        LogicalPlan::Join(join) => beneath_join(join, wanted).into(),
        _ if KeysNode::of(plan).is_some() => vec![wanted.clone()],
        _ => Vec::new(),
    }
}

fn beneath_join(join: &Join, wanted: &Wanted) -> [Wanted; 2] {
    let (left, right) = (join.left.schema(), join.right.schema());
    let part = |from: usize, schema: &DFSchema| -> Wanted {
        let own = wanted.iter().filter(|(_, at)| (from..from + schema.fields().len()).contains(at));
        own.map(|(key, at)| (*key, at - from)).collect()
    };
    let width = left.fields().len();
    let [mut of_left, mut of_right] = match join.join_type {
        JoinType::Inner => [part(0, left), part(width, right)],
        JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => {
            [part(0, left), Vec::new()]
        }
        JoinType::Right => [Vec::new(), part(width, right)],
        JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => [Vec::new(), part(0, right)],
        JoinType::Full => Default::default(),
    };
    if matches!(join.join_type, JoinType::Inner | JoinType::LeftSemi | JoinType::RightSemi) {
        let equal =
            join.on.iter().filter_map(|(own, other)| column_at(own, left).zip(column_at(other, right)));
        for (own, other) in equal {
            for (key, _) in wanted {
                match (of_left.contains(&(*key, own)), of_right.contains(&(*key, other))) {
                    (true, false) => of_right.push((*key, other)),
                    (false, true) => of_left.push((*key, own)),
                    _ => {}
                }
            }
        }
    }
    [of_left, of_right]
}
