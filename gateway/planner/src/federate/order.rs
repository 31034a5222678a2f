//! Taking a tree of inner joins apart, and putting it together again in the cheapest order.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, DFSchemaRef, JoinConstraint, NullEquality, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, Projection};

use super::estimate::Estimate;
use super::search::{Class, Graph, Set};
use super::selectivity;

pub fn order(plan: LogicalPlan) -> Result<LogicalPlan> {
    let Some(mut joins) = Joins::of(&plan) else {
        let ordered = |inner| order(inner).map(Transformed::yes);
        return Ok(plan.map_children(ordered)?.data);
    };
    joins.relations = joins.relations.into_iter().map(order).collect::<Result<_>>()?;
    joins.build(&joins.graph().cheapest(), plan.schema())
}

#[derive(Default)]
struct Joins {
    relations: Vec<LogicalPlan>,
    /// Expressions that are all equal, each with the one relation that it reads.
    classes: Vec<Vec<(usize, Expr)>>,
    tests: Vec<(Set, Expr)>,
}

fn inner_join(plan: &LogicalPlan) -> Option<&Join> {
    match plan {
        LogicalPlan::Join(join) => (join.join_type == JoinType::Inner
            && join.null_equality == NullEquality::NullEqualsNothing)
            .then_some(join),
        LogicalPlan::Projection(own) if own.expr.iter().all(|expr| matches!(expr, Expr::Column(_))) => {
            inner_join(&own.input)
        }
        _ => None,
    }
}

/// Whether an expression means the same wherever, and however often, it is worked out.
pub fn is_movable(expr: &Expr) -> bool {
    let is_subquery =
        |part: &Expr| Ok(matches!(part, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)));
    !expr.is_volatile() && !expr.contains_outer() && expr.exists(is_subquery).is_ok_and(|found| !found)
}

impl Joins {
    /// `None` if the plan is no inner join, or its order must stay.
    fn of(plan: &LogicalPlan) -> Option<Self> {
        let (mut joins, mut pairs, mut tests) = (Self::default(), Vec::new(), Vec::new());
        let mut pending = vec![plan];
        while let Some(plan) = pending.pop() {
            match inner_join(plan) {
                Some(join) => {
                    pairs.extend(&join.on);
                    tests.extend(join.filter.iter().flat_map(split_conjunction));
                    pending.extend([&*join.right, &join.left]);
                }
                None if joins.relations.is_empty() && pending.is_empty() => return None,
                None if joins.relations.len() == Set::BITS as usize => return None,
                None => joins.relations.push(plan.clone()),
            }
        }
        // A projection between two joins may have kept two columns of one name apart.
        let all =
            joins.relations.iter().try_fold(DFSchema::empty(), |all, relation| all.join(relation.schema()));
        all.ok()?.check_names().ok()?;
        plan.schema().columns().iter().try_for_each(|column| joins.relation_of(column).map(drop))?;
        for (left, right) in pairs {
            let member = |expr: &Expr| {
                let reads = joins.reads(expr).filter(|reads| reads.count_ones() == 1)?;
                Some((reads.trailing_zeros() as usize, expr.clone()))
            };
            let pair = [member(left)?, member(right)?];
            let met = joins.classes.extract_if(.., |class| pair.iter().any(|own| class.contains(own)));
            let mut class: Vec<_> = met.flatten().collect();
            pair.into_iter().for_each(|own| class.extend((!class.contains(&own)).then_some(own)));
            joins.classes.push(class);
        }
        joins.tests =
            tests.into_iter().map(|test| Some((joins.reads(test)?, test.clone()))).collect::<Option<_>>()?;
        Some(joins)
    }

    fn relation_of(&self, column: &Column) -> Option<usize> {
        let has = |at: &usize| self.relations[*at].schema().maybe_index_of_column(column).is_some();
        let mut found = (0..self.relations.len()).filter(has);
        found.next().filter(|_| found.next().is_none())
    }

    fn reads(&self, expr: &Expr) -> Option<Set> {
        let each = expr.column_refs().into_iter().map(|column| Some(1 << self.relation_of(column)?));
        is_movable(expr)
            .then(|| each.collect::<Option<Vec<Set>>>())?
            .map(|each| each.iter().fold(0, |all, own| all | own))
    }

    fn graph(&self) -> Graph {
        let relations: Vec<_> = self.relations.iter().map(Estimate::of).collect();
        let member =
            |(at, expr): &(usize, Expr)| (*at, relations[*at].facts(expr, self.relations[*at].schema()));
        Graph {
            classes: self
                .classes
                .iter()
                .map(|class| Class::new(class.iter().map(member).collect()))
                .collect(),
            tests: self
                .tests
                .iter()
                .map(|(reads, test)| (*reads, selectivity::of_all([test], &|_| None)))
                .collect(),
            relations,
        }
    }

    /// Each class is joined through its members in the first relation that has any.
    fn build(&self, order: &[usize], schema: &DFSchemaRef) -> Result<LogicalPlan> {
        let members = |class: &'_ [(usize, Expr)], at: usize| -> Vec<Expr> {
            class.iter().filter(|(own, _)| *own == at).map(|(_, expr)| expr.clone()).collect()
        };
        let firsts = |class: &[(usize, Expr)], before: &[usize]| {
            before.iter().map(|at| members(class, *at)).find(|own| !own.is_empty()).unwrap_or_default()
        };
        let (mut plan, mut set): (_, Set) = (self.relations[order[0]].clone(), 1 << order[0]);
        let (mut tests, given) = (Vec::from_iter(&self.tests), schema.columns());
        for (step, &next) in order.iter().enumerate().skip(1) {
            set |= 1 << next;
            let mut on = Vec::new();
            for class in &self.classes {
                let (before, own) = (firsts(class, &order[..step]), members(class, next));
                on.extend(
                    before.iter().flat_map(|left| own.iter().map(move |right| (left.clone(), right.clone()))),
                );
            }
            let filter = conjunction(
                tests.extract_if(.., |(reads, _)| reads & !set == 0).map(|(_, test)| test.clone()),
            );
            let (left, right) = (Arc::new(plan), Arc::new(self.relations[next].clone()));
            let nulls = NullEquality::NullEqualsNothing;
            let join =
                Join::try_new(left, right, on, filter, JoinType::Inner, JoinConstraint::On, nulls, false)?;
            let join = Arc::new(LogicalPlan::Join(join));
            if step + 1 == order.len() {
                return Ok(LogicalPlan::Projection(Projection::new_from_schema(join, schema.clone())));
            }
            let open = self.classes.iter().filter(|class| class.iter().any(|(at, _)| set & (1 << at) == 0));
            let keys: Vec<_> = open.flat_map(|class| firsts(class, &order[..=step])).collect();
            let wanted = keys
                .iter()
                .chain(tests.iter().map(|(_, test)| test))
                .flat_map(Expr::column_refs)
                .chain(&given);
            let wanted: HashSet<_> =
                wanted.filter_map(|column| join.schema().maybe_index_of_column(column)).collect();
            let kept = join.schema().columns().into_iter().enumerate().filter(|(at, _)| wanted.contains(at));
            plan = LogicalPlan::Projection(Projection::try_new(
                kept.map(|(_, own)| own.into()).collect(),
                join,
            )?);
        }
        Ok(plan)
    }
}
