//! PostgreSQL's operators on any text that holds JSON, and the tests among them that a source may be sent.

mod functions;
mod value;

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::{DFSchema, Result, plan_datafusion_err};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, ScalarUDF, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator;
use vlake_connector::{JsonTest, Predicate};

use self::functions::Kind;
use self::value::Json;
use crate::scan::predicate::operand;

/// A longer document might be too deep for a source, or have a number too long for it.
const LONGEST_SENT: usize = 1000;

/// Those that can be called by name.
pub fn functions() -> impl Iterator<Item = Arc<ScalarUDF>> {
    [Kind::Elements, Kind::ElementsText].into_iter().map(|kind| Arc::new(kind.function()))
}

/// What the operators become, which SQL cannot call by name.
pub fn of_operators() -> impl Iterator<Item = Arc<ScalarUDF>> {
    [Kind::Get, Kind::GetText, Kind::Contains].into_iter().map(|kind| Arc::new(kind.function()))
}

#[derive(Debug)]
pub struct Operators;

impl ExprPlanner for Operators {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        let is_text = |side: &Expr| side.get_type(schema).is_ok_and(|own| own.is_string());
        let (kind, operands) = match raw.op {
            BinaryOperator::Arrow => (Kind::Get, path(raw.left, raw.right)?),
            BinaryOperator::LongArrow => (Kind::GetText, path(raw.left, raw.right)?),
            BinaryOperator::AtArrow if is_text(&raw.left) => (Kind::Contains, vec![raw.left, raw.right]),
            BinaryOperator::ArrowAt if is_text(&raw.right) => (Kind::Contains, vec![raw.right, raw.left]),
            _ => return Ok(PlannerResult::Original(raw)),
        };
        Ok(PlannerResult::Planned(kind.function().call(operands)))
    }
}

/// A chain of arrows is one call. A constant such as `$.a[0]` is a whole path, as it is in MySQL and SQLite.
fn path(document: Expr, step: Expr) -> Result<Vec<Expr>> {
    let mut operands = Kind::Get.operands(&document).map(<[Expr]>::to_vec).unwrap_or_else(|| vec![document]);
    match text(&step).and_then(|text| text.strip_prefix('$')).filter(|rest| rest.starts_with(['.', '['])) {
        Some(rest) => operands.extend(steps(rest).ok_or_else(|| {
            plan_datafusion_err!(
                "not supported: the JSON path ${rest}; write only keys and places, as in $.a.\"b c\"[0]"
            )
        })?),
        None => operands.push(step),
    }
    Ok(operands)
}

fn steps(mut path: &str) -> Option<Vec<Expr>> {
    let mut steps = Vec::new();
    while !path.is_empty() {
        let (step, rest) = if let Some(quoted) = path.strip_prefix(".\"") {
            quoted
                .split_once('"')
                .filter(|(key, _)| !key.contains('\\'))
                .map(|(key, rest)| (lit(key), rest))?
        } else if let Some(bare) = path.strip_prefix('.') {
            let (key, rest) = bare.split_at(bare.find(['.', '[']).unwrap_or(bare.len()));
            (!key.is_empty() && !key.contains(['*', '"', ' '])).then(|| (lit(key), rest))?
        } else {
            let (place, rest) = path.strip_prefix('[')?.split_once(']')?;
            (lit(i64::from(place.trim().parse::<u32>().ok()?)), rest)
        };
        steps.push(step);
        path = rest;
    }
    Some(steps)
}

fn text(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

fn column(expr: &Expr, schema: &Schema) -> Option<String> {
    operand(expr, schema).filter(|(_, own)| **own == DataType::Utf8).map(|(column, _)| column)
}

/// `column -> 'a' ->> 'b' IN (values)`.
pub fn equality(tested: &Expr, values: &[Expr], schema: &Schema) -> Option<Predicate> {
    let texts = |exprs: &[Expr]| {
        exprs
            .iter()
            .map(|expr| text(expr).map(Into::into))
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
    };
    let (document, path) = Kind::GetText.operands(tested)?.split_first()?;
    let test = JsonTest::Text { path: texts(path)?, among: texts(values)? };
    Some(Predicate::Json { column: column(document, schema)?, test })
}

/// `column @> 'document'`.
pub fn containment(test: &Expr, schema: &Schema) -> Option<Predicate> {
    let [document, wanted] = Kind::Contains.operands(test)? else { return None };
    let wanted = text(wanted).filter(|own| own.len() <= LONGEST_SENT && !own.contains("\\u"))?;
    let has_exponent = wanted.as_bytes().windows(2).any(|pair| matches!(pair, [b'0'..=b'9', b'e' | b'E']));
    Json::parse(wanted).ok().filter(|_| !has_exponent)?;
    Some(Predicate::Json { column: column(document, schema)?, test: JsonTest::Contains(wanted.into()) })
}
