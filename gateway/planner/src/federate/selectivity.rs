//! The share of rows that conditions are taken to keep. No value of any column is known, only counts of them.

use std::collections::HashSet;

use datafusion::common::Column;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use crate::exactness::shielded;

/// For equality where the count of values is unknown, for a pattern, and for a range with two ends.
const NARROW: f64 = 0.05;
/// For a range with one end, and for whatever else.
const WIDE: f64 = 1.0 / 3.0;

/// The count of a column's different values, where it is known.
pub type Distinct<'a> = dyn Fn(&Column) -> Option<f64> + 'a;

/// The column beneath any aliases and casts.
pub fn column(expr: &Expr) -> Option<&Column> {
    match expr {
        Expr::Column(column) => Some(column),
        Expr::Alias(alias) => column(&alias.expr),
        Expr::Cast(cast) => column(&cast.expr),
        _ => None,
    }
}

pub fn of_all<'a>(tests: impl IntoIterator<Item = &'a Expr>, distinct: &Distinct<'_>) -> f64 {
    let mut bounded = HashSet::new();
    let share = |test: &'a Expr| match test {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq,
            right,
        }) if right.as_literal().is_some() && column(left).is_some_and(|own| !bounded.insert(own)) => {
            NARROW / WIDE
        }
        _ => of(test, distinct),
    };
    tests.into_iter().flat_map(split_conjunction).map(share).product()
}

fn of(test: &Expr, distinct: &Distinct<'_>) -> f64 {
    let equal =
        |operand: &Expr| column(operand).and_then(distinct).map_or(NARROW, |count| 1.0 / count.max(1.0));
    let unless = |negated: bool, share: f64| if negated { 1.0 - share } else { share };
    let share = match shielded(test).unwrap_or(test) {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::And => of_all([&**left, right], distinct),
            Operator::Or => 1.0 - (1.0 - of(left, distinct)) * (1.0 - of(right, distinct)),
            Operator::Eq | Operator::NotEq => unless(*op == Operator::NotEq, equal(left)),
            _ => WIDE,
        },
        Expr::InList(list) => unless(list.negated, (equal(&list.expr) * list.list.len() as f64).min(0.9)),
        Expr::Like(like) => unless(like.negated, NARROW),
        Expr::Not(inner) => 1.0 - of(inner, distinct),
        Expr::IsNull(_) => NARROW,
        Expr::IsNotNull(_) => 1.0 - NARROW,
        _ => WIDE,
    };
    share.clamp(1e-12, 1.0)
}
