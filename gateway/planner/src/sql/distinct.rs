//! The engine tells expressions apart by names that leave out casts and subqueries, and refuses two of one name.
//! These rewrites keep ordinary SQL clear of that.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, OrderByKind, Query, SelectItem, SetExpr, Value, visit_expressions, visit_expressions_mut,
};

use super::{coalesce, declared};
use crate::{Error, Result};

/// For each column of an answer, the name that replaces the engine's own.
pub type Headings = Vec<Option<String>>;

/// Once [`headings`] has renamed the second of two columns with one alias, the order would quietly be the first's.
pub fn check_order(query: &Query) -> Result<()> {
    let (SetExpr::Select(select), Some(OrderByKind::Expressions(keys))) =
        (&*query.body, query.order_by.as_ref().map(|own| &own.kind))
    else {
        return Ok(());
    };
    let (mut meanings, mut ambiguous) = (HashMap::new(), HashSet::new());
    for item in &select.projection {
        if let SelectItem::ExprWithAlias { expr, alias } = item
            && meanings.insert(declared(alias), expr).is_some_and(|other| other != expr)
        {
            ambiguous.insert(declared(alias));
        }
    }
    let names = keys
        .iter()
        .filter_map(|key| if let Expr::Identifier(name) = &key.expr { Some(declared(name)) } else { None });
    let refusal =
        |name| Err(Error::Invalid(format!("ORDER BY {name} is ambiguous: two columns have that name")));
    names.into_iter().find(|name| ambiguous.contains(name)).map_or(Ok(()), refusal)
}

/// An expression without an alias is headed by its own text, and gets an alias that the heading then hides. So
/// does a column with the name of an earlier one.
pub fn headings(query: &mut Query) -> Option<Headings> {
    let mut body = &mut *query.body;
    let select = loop {
        body = match body {
            SetExpr::Select(select) => break select,
            SetExpr::Query(inner) => &mut inner.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return None,
        };
    };
    if !select
        .projection
        .iter()
        .all(|item| matches!(item, SelectItem::UnnamedExpr(_) | SelectItem::ExprWithAlias { .. }))
    {
        return None;
    }
    let (mut seen, mut aliases) = (HashSet::new(), HashSet::new());
    let heading = |(at, item): (usize, &mut SelectItem)| {
        let hidden = Ident::with_quote('"', format!("#{}", at + 1));
        let expr = match item {
            SelectItem::UnnamedExpr(expr) => expr,
            SelectItem::ExprWithAlias { alias, .. } if !aliases.insert(declared(alias)) => {
                return Some(declared(&std::mem::replace(alias, hidden)));
            }
            _ => return None,
        };
        let text = expr.to_string();
        let column = match expr {
            Expr::Identifier(name) => Some(name.value.clone()),
            Expr::CompoundIdentifier(parts) => parts.last().map(|name| name.value.clone()),
            _ => None,
        };
        if column.as_ref().is_some_and(|name| seen.insert(name.to_lowercase())) {
            return None;
        }
        *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: hidden };
        Some(column.unwrap_or(text))
    };
    Some(select.projection.iter_mut().enumerate().map(heading).collect())
}

/// Where two calls differ only by casts, as `max(at)` and `max(at::date)` do, puts every cast into a `coalesce`
/// that changes no value and has as many NULLs as tell its type from the others.
pub fn tell_casts_apart(query: &mut Query) -> Result<()> {
    let mut calls = HashMap::new();
    let clash = visit_expressions(query, |expr| {
        let clashes = matches!(expr, Expr::Function(_))
            && calls
                .insert(without_casts(expr), expr.to_string())
                .is_some_and(|other| other != expr.to_string());
        if clashes { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    if clash.is_continue() {
        return Ok(());
    }
    let mut types = HashMap::new();
    let wrapped = visit_expressions_mut(query, |expr| {
        let Expr::Cast { data_type, kind, .. } = expr else { return ControlFlow::Continue(()) };
        let next = types.len();
        let nulls = *types.entry((data_type.clone(), kind.clone())).or_insert(next);
        let operands = std::iter::once(expr.clone()).chain(vec![Expr::value(Value::Null); nulls]);
        coalesce(operands).map(|call| *expr = call).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    wrapped.break_value().map_or(Ok(()), Err)
}

fn without_casts(expr: &Expr) -> String {
    let mut bare = expr.clone();
    let _: ControlFlow<()> = visit_expressions_mut(&mut bare, |part| {
        if let Expr::Cast { expr: inner, .. } | Expr::Nested(inner) = part {
            *part = (**inner).clone();
        }
        ControlFlow::Continue(())
    });
    bare.to_string()
}
