//! Standard SQL that the engine would answer wrongly, or not at all: each form is rewritten, or else refused.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator as Op, DataType, Expr, Function, FunctionArg, FunctionArguments, Ident, LimitClause,
    Query, Select, SetExpr, SetOperator, SetQuantifier, TableFactor, UnaryOperator, Value, ValueWithSpan,
    VisitMut, VisitorMut, visit_expressions_mut,
};

use super::parse::{DISTINCT, MAX_SQL_BYTES, NOT_DISTINCT};
use super::{formats, spellings};
use crate::{Error, Result};

pub fn conform(tree: &mut impl VisitMut) -> Result<()> {
    tree.visit(&mut Conform).break_value().map_or(Ok(()), Err)
}

/// An instant whose zone is named `UTC` is read in the caller's zone, so a written UTC gets another name.
pub fn pin_utc(tree: &mut impl VisitMut) {
    let _: ControlFlow<()> = visit_expressions_mut(tree, |expr| {
        if let Expr::AtTimeZone { time_zone, .. } = expr
            && time_zone.to_string().eq_ignore_ascii_case("'UTC'")
        {
            **time_zone = Expr::value(Value::SingleQuotedString("Etc/UTC".into()));
        }
        ControlFlow::Continue(())
    });
}

fn unsupported(what: &str) -> Error {
    Error::Invalid(format!("not supported: {what}"))
}

struct Conform;

impl VisitorMut for Conform {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        fetch_as_limit(query);
        check_set_operations(&query.body).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        let spread = select.projection.iter_mut().try_for_each(spellings::spread_series);
        spread.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        spellings::name_series(factor);
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        match spellings::respell(expr).and_then(|()| replacement(expr)) {
            Ok(None) => {}
            Ok(Some(other)) => *expr = other,
            Err(error) => return ControlFlow::Break(error),
        }
        ControlFlow::Continue(())
    }
}

fn fetch_as_limit(query: &mut Query) {
    if let LimitClause::LimitOffset { limit: limit @ None, .. } = query
        .limit_clause
        .get_or_insert(LimitClause::LimitOffset { limit: None, offset: None, limit_by: Vec::new() })
        && let Some(fetch) = query.fetch.take_if(|fetch| !fetch.with_ties && !fetch.percent)
    {
        *limit = Some(fetch.quantity.unwrap_or(Expr::value(Value::Number("1".into(), false))));
    }
}

/// The engine does not count duplicates.
fn check_set_operations(body: &SetExpr) -> Result<()> {
    match body {
        SetExpr::SetOperation { op, set_quantifier: SetQuantifier::All, .. } if *op != SetOperator::Union => {
            Err(unsupported(&format!("{op} ALL; leave out ALL, or compare counts")))
        }
        SetExpr::SetOperation { left, right, .. } => {
            check_set_operations(left).and_then(|()| check_set_operations(right))
        }
        _ => Ok(()),
    }
}

fn replacement(expr: &Expr) -> Result<Option<Expr>> {
    let rewritten = match expr {
        Expr::SimilarTo { .. } => {
            return Err(unsupported("SIMILAR TO; use LIKE, or ~ with a regular expression"));
        }
        Expr::BinaryOp { op: Op::BitwiseXor, .. } => {
            return Err(unsupported("^, which is a power in some dialects and not in others; use power()"));
        }
        Expr::Cast { expr: text, data_type: DataType::Bytea, .. } => {
            let Expr::Value(ValueWithSpan { value: Value::SingleQuotedString(text), .. }) = &**text else {
                return Ok(None);
            };
            text.strip_prefix("\\x").map(|digits| Expr::value(Value::HexStringLiteral(digits.into())))
        }
        Expr::Function(call) => {
            let name = call.name.to_string().to_ascii_lowercase();
            return Ok(formats::in_strftime(&name, call)?.or_else(|| elements(&name, call)));
        }
        Expr::BinaryOp { left, op: Op::Custom(name), right } if name == DISTINCT => {
            return Ok(Some(Expr::IsDistinctFrom(left.clone(), right.clone())));
        }
        Expr::BinaryOp { left, op: Op::Custom(name), right } if name == NOT_DISTINCT => {
            return Ok(Some(Expr::IsNotDistinctFrom(left.clone(), right.clone())));
        }
        Expr::BinaryOp { left, op, right } => compare_rows(left, op, right)?,
        Expr::IsNull(row) | Expr::IsNotNull(row) => {
            let Expr::Tuple(parts) = &**row else { return Ok(None) };
            let test = if matches!(expr, Expr::IsNull(_)) { Expr::IsNull } else { Expr::IsNotNull };
            joined(parts.iter().map(|part| test(Box::new(part.clone()))).collect(), &Op::And)
        }
        Expr::InList { expr: row, list, negated } if matches!(**row, Expr::Tuple(_)) => {
            let tests = list
                .iter()
                .map(|item| compare_rows(row, &Op::Eq, item))
                .collect::<Result<Option<Vec<_>>>>()?;
            tests.and_then(|tests| joined(tests, &Op::Or)).map(|any| if *negated { not(any) } else { any })
        }
        _ => None,
    };
    // A row's parts are repeated, which would double the size at each depth of nesting.
    match rewritten {
        Some(expr) if expr.to_string().len() > 4 * MAX_SQL_BYTES => {
            Err(Error::TooLarge("a comparison of rows is too large".into()))
        }
        other => Ok(other),
    }
}

/// A function that gives a row for each element of a JSON array is the unnesting of a list.
fn elements(function: &str, call: &Function) -> Option<Expr> {
    let list = match function {
        "json_array_elements" | "jsonb_array_elements" => "json_to_list",
        "json_array_elements_text" | "jsonb_array_elements_text" => "json_to_text_list",
        _ => return None,
    };
    let named = |name: &str| Function { name: Ident::new(name).into(), ..call.clone() };
    let mut unnest = named("unnest");
    let FunctionArguments::List(operands) = &mut unnest.args else { return None };
    operands.args = vec![FunctionArg::Unnamed(Expr::Function(named(list)).into())];
    Some(Expr::Function(unnest))
}

/// Part by part, so that a NULL part makes the outcome unknown. The engine compares NULL as a value there.
fn compare_rows(left: &Expr, op: &Op, right: &Expr) -> Result<Option<Expr>> {
    let (Expr::Tuple(left), Expr::Tuple(right)) = (left, right) else { return Ok(None) };
    if left.len() != right.len()
        || left.len() > 32
        || left.iter().chain(right).any(|part| matches!(part, Expr::Tuple(_)))
    {
        return Err(Error::Invalid(
            "rows that are compared must have the same number of parts, at most 32, and none of them a row"
                .into(),
        ));
    }
    let test = |at: usize, op: &Op| binary(left[at].clone(), op, right[at].clone());
    let each = |op| (0..left.len()).map(|at| test(at, op)).collect();
    let strict = match op {
        Op::Eq => return Ok(joined(each(op), &Op::And)),
        Op::NotEq => return Ok(joined(each(op), &Op::Or)),
        Op::Lt | Op::LtEq => Op::Lt,
        Op::Gt | Op::GtEq => Op::Gt,
        _ => return Ok(None),
    };
    let Some(last) = left.len().checked_sub(1) else { return Ok(None) };
    Ok(Some((0..last).rfold(test(last, op), |rest, at| {
        binary(test(at, &strict), &Op::Or, binary(test(at, &Op::Eq), &Op::And, rest))
    })))
}

fn binary(left: Expr, op: &Op, right: Expr) -> Expr {
    Expr::Nested(Box::new(Expr::BinaryOp { left: Box::new(left), op: op.clone(), right: Box::new(right) }))
}

fn not(expr: Expr) -> Expr {
    Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(expr) }
}

/// A balanced tree, so that a long list is not deep.
fn joined(mut tests: Vec<Expr>, op: &Op) -> Option<Expr> {
    if tests.len() < 2 {
        return tests.pop();
    }
    let second_half = tests.split_off(tests.len() / 2);
    Some(binary(joined(tests, op)?, op, joined(second_half, op)?))
}
