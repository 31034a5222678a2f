//! Filters and masks as the planner takes them.

use vlake_planner::Expression;
use vlake_policy::{Rights, Rule};

/// A filter holds once for each column that has its tag. One that has lost its condition hides every row.
pub(crate) fn conditions(filter: &Rule) -> Vec<Expression> {
    let on = |column| Expression { column, ..expression(filter, "false") };
    match &filter.columns {
        Some(columns) => columns.iter().cloned().map(Some).map(on).collect(),
        None => vec![on(None)],
    }
}

/// Two masks that meet give NULL.
pub(crate) fn mask(rights: &Rights, column: &str) -> Option<Expression> {
    match rights.masks(column)[..] {
        [] => None,
        [only] => Some(expression(only, "null")),
        _ => Some(Expression { sql: "null".into(), ..Expression::default() }),
    }
}

pub(crate) fn expression(rule: &Rule, otherwise: &str) -> Expression {
    Expression {
        sql: rule.policy.expression.as_deref().unwrap_or(otherwise).into(),
        column: None,
        via: rule.via.as_ref().map(|via| (via.base.clone(), via.copies.clone())),
    }
}
