//! Operators, and the other expressions that are not calls.

use sqlparser::ast::{
    AccessExpr, BinaryOperator as Op, CaseWhen, Expr, Query, Subscript, TrimWhereField, UnaryOperator, Value,
};

use super::terms::{Term, literal};
use super::{Translator, folded};
use crate::kind::Kind;
use crate::{Error, Result};

const MOST_DEPTH: usize = 300;
/// Some translations repeat an operand, which would double the text at each depth.
const MOST_BYTES: usize = 1 << 20;

fn truth(sql: String) -> Term {
    Term::new(sql, Kind::Bool)
}

fn not(negated: bool) -> &'static str {
    if negated { "NOT " } else { "" }
}

impl Translator<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Term> {
        self.depth += 1;
        let term = (self.depth <= MOST_DEPTH).then(|| self.unbounded(expr)).transpose()?;
        self.depth -= 1;
        term.filter(|term| term.sql.len() <= MOST_BYTES)
            .ok_or_else(|| Error::new("54001", "the query is too complex"))
    }

    pub(super) fn each<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Term>> {
        exprs.into_iter().map(|own| self.expr(own)).collect()
    }

    fn alike<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<(Vec<String>, Kind)> {
        let terms = self.each(exprs)?;
        self.unify(terms)
    }

    fn unbounded(&mut self, expr: &Expr) -> Result<Term> {
        Ok(match expr {
            Expr::Identifier(name) => {
                let name = folded(name);
                self.column(None, &name).or_else(|missing| self.scalar(&name, Vec::new()).or(Err(missing)))?
            }
            Expr::CompoundIdentifier(parts) => match &parts[..] {
                [.., relation, name] => self.column(Some(&folded(relation)), &folded(name))?,
                _ => return Err(Error::unsupported(expr)),
            },
            Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain)?,
            Expr::Value(value) => match &value.value {
                Value::Placeholder(mark) => self.param(mark)?,
                Value::Null => Term::constant(serde_json::Value::Null),
                Value::Boolean(own) => truth(format!("({})", u8::from(*own))),
                Value::Number(own, _) if own.parse::<i32>().is_ok() => Term::new(own, Kind::INT),
                Value::Number(own, _) => {
                    Term::new(own, if own.parse::<i64>().is_ok() { Kind::LONG } else { Kind::Float })
                }
                other => Term::constant(
                    other.clone().into_string().ok_or_else(|| Error::unsupported(other))?.into(),
                ),
            },
            Expr::TypedString(own) => {
                let text = own.value.value.clone().into_string();
                self.cast(
                    Term::constant(text.into()),
                    &Kind::named(&own.data_type.to_string().to_lowercase()),
                )?
            }
            Expr::Cast { expr, data_type, .. } => {
                let term = self.expr(expr)?;
                self.cast(term, &Kind::named(&data_type.to_string().to_lowercase()))?
            }
            Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => self.expr(inner)?,
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => {
                truth(format!("(NOT {})", self.of_kind(expr, &Kind::Bool)?))
            }
            Expr::UnaryOp { op: op @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
                let term = self.expr(expr)?;
                Term::new(format!("({op} {})", term.sql), term.kind)
            }
            Expr::BinaryOp { left, op, right } => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.binary(left, op, right)?
            }
            Expr::IsNull(own) => truth(format!("({} IS NULL)", self.expr(own)?.sql)),
            Expr::IsNotNull(own) => truth(format!("({} IS NOT NULL)", self.expr(own)?.sql)),
            Expr::IsTrue(own) => truth(format!("({} IS 1)", self.expr(own)?.sql)),
            Expr::IsNotTrue(own) => truth(format!("({} IS NOT 1)", self.expr(own)?.sql)),
            Expr::IsFalse(own) => truth(format!("({} IS 0)", self.expr(own)?.sql)),
            Expr::IsNotFalse(own) => truth(format!("({} IS NOT 0)", self.expr(own)?.sql)),
            Expr::IsDistinctFrom(a, b) => truth(format!("({})", self.alike([&**a, b])?.0.join(" IS NOT "))),
            Expr::IsNotDistinctFrom(a, b) => truth(format!("({})", self.alike([&**a, b])?.0.join(" IS "))),
            Expr::Between { expr, negated, low, high } => {
                let (all, _) = self.alike([&**expr, low, high])?;
                truth(format!("({} {}BETWEEN {} AND {})", all[0], not(*negated), all[1], all[2]))
            }
            Expr::InList { expr, list, negated } => {
                let (all, _) = self.alike([&**expr].into_iter().chain(list))?;
                truth(format!("({} {}IN ({}))", all[0], not(*negated), all[1..].join(", ")))
            }
            Expr::Tuple(parts) => Term::new(
                format!("({})", Vec::from_iter(self.each(parts)?.into_iter().map(|own| own.sql)).join(", ")),
                Kind::Pair,
            ),
            Expr::InSubquery { expr, subquery, negated } => {
                let rows = self.subquery(subquery)?;
                truth(format!("({} {}IN {})", self.of_kind(expr, &rows.kind)?, not(*negated), rows.sql))
            }
            Expr::Exists { subquery, negated } => {
                truth(format!("({}EXISTS {})", not(*negated), self.subquery(subquery)?.sql))
            }
            Expr::Subquery(query) => self.subquery(query)?,
            Expr::AnyOp { left, compare_op, right, .. } => self.quantified(left, compare_op, right, true)?,
            Expr::AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, false)?,
            Expr::Like { negated, expr: text, pattern, escape_char, any: false }
            | Expr::ILike { negated, expr: text, pattern, escape_char, any: false } => {
                let (text, mut pattern) = (self.expr(text)?, self.expr(pattern)?);
                if let Some(escape) = escape_char.as_ref().and_then(|own| own.value.clone().into_string()) {
                    pattern = Term::new(
                        format!("with_backslashes({}, {})", pattern.sql, literal(&escape)),
                        Kind::TEXT,
                    );
                }
                self.fits("like", [text, pattern], matches!(expr, Expr::ILike { .. }), *negated)?
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())?
            }
            Expr::Array(array) => {
                let (items, kind) = self.alike(&array.elem)?;
                Term::new(format!("json_array({})", items.join(", ")), Kind::Array(kind.into()))
            }
            Expr::Substring { expr, substring_from, substring_for, .. } => {
                let from =
                    substring_from.as_ref().map_or(Ok("1".into()), |own| self.of_kind(own, &Kind::INT))?;
                let count = substring_for
                    .as_ref()
                    .map_or(Ok("1000000".into()), |own| self.of_kind(own, &Kind::INT))?;
                Term::new(format!("substr({}, {from}, {count})", self.expr(expr)?.sql), Kind::TEXT)
            }
            Expr::Position { expr, r#in } => {
                Term::new(format!("instr({}, {})", self.expr(r#in)?.sql, self.expr(expr)?.sql), Kind::INT)
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters: None } => {
                let side = match trim_where {
                    Some(TrimWhereField::Leading) => "l",
                    Some(TrimWhereField::Trailing) => "r",
                    _ => "",
                };
                let (operands, _) = self.alike([&**expr].into_iter().chain(trim_what.as_deref()))?;
                Term::new(format!("{side}trim({})", operands.join(", ")), Kind::TEXT)
            }
            Expr::Function(call) => self.call(call)?,
            other => return Err(Error::unsupported(other)),
        })
    }

    /// In brackets, with the kind of its first column.
    pub(super) fn subquery(&mut self, query: &Query) -> Result<Term> {
        let rows = self.query(query)?;
        let kind =
            rows.columns.into_iter().next().map(|(_, kind)| kind).filter(|kind| *kind != Kind::Unknown);
        Ok(Term::new(format!("({})", rows.sql), kind.unwrap_or(Kind::TEXT)))
    }

    fn access(&mut self, root: &Expr, mut chain: &[AccessExpr]) -> Result<Term> {
        let mut term = match (root, chain) {
            (Expr::Identifier(relation), [AccessExpr::Dot(Expr::Identifier(name)), rest @ ..]) => {
                chain = rest;
                self.column(Some(&folded(relation)), &folded(name))?
            }
            _ => self.expr(root)?,
        };
        for step in chain {
            term = match (step, term.kind.item()) {
                (AccessExpr::Subscript(Subscript::Index { index }), Some(item)) => {
                    let (index, first) =
                        (self.of_kind(index, &Kind::INT)?, u8::from(term.kind != Kind::Vector));
                    Term::new(
                        format!("(SELECT value FROM json_each({}) WHERE key = {index} - {first})", term.sql),
                        item,
                    )
                }
                (AccessExpr::Dot(Expr::Identifier(name)), _)
                    if term.kind == Kind::Pair && ["x", "n"].contains(&&*folded(name)) =>
                {
                    Term::new(format!("({} ->> '{}')", term.sql, folded(name)), Kind::INT)
                }
                _ => return Err(Error::unsupported(step)),
            };
        }
        Ok(term)
    }

    fn binary(&mut self, left: Term, op: &Op, right: Term) -> Result<Term> {
        let kind = match op {
            Op::And | Op::Or | Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq => Some(Kind::Bool),
            Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::Modulo => None,
            Op::BitwiseAnd | Op::BitwiseOr | Op::PGBitwiseShiftLeft | Op::PGBitwiseShiftRight => None,
            Op::StringConcat => return self.concatenate(left, right),
            Op::PGRegexMatch | Op::PGRegexNotMatch => {
                return self.fits("regex", [left, right], false, *op != Op::PGRegexMatch);
            }
            Op::PGRegexIMatch | Op::PGRegexNotIMatch => {
                return self.fits("regex", [left, right], true, *op != Op::PGRegexIMatch);
            }
            Op::PGLikeMatch | Op::PGNotLikeMatch => {
                return self.fits("like", [left, right], false, *op != Op::PGLikeMatch);
            }
            Op::PGILikeMatch | Op::PGNotILikeMatch => {
                return self.fits("like", [left, right], true, *op != Op::PGILikeMatch);
            }
            other => return Err(Error::unsupported(format!("the operator {other}"))),
        };
        let is_float = right.kind == Kind::Float;
        let (sides, own) = self.unify(vec![left, right])?;
        let number = match own {
            _ if is_float => Kind::Float,
            Kind::Integer(postgres_types::Type::INT2) => Kind::INT,
            other => other,
        };
        Ok(Term::new(format!("({} {op} {})", sides[0], sides[1]), kind.unwrap_or(number)))
    }

    fn concatenate(&mut self, left: Term, right: Term) -> Result<Term> {
        let Some(kind) = [&left.kind, &right.kind].into_iter().find(|kind| kind.item().is_some()).cloned()
        else {
            let (left, right) = (self.cast(left, &Kind::TEXT)?, self.cast(right, &Kind::TEXT)?);
            return Ok(Term::new(format!("({} || {})", left.sql, right.sql), Kind::TEXT));
        };
        let [left, right] = [left, right]
            .map(|own| if own.kind.item().is_some() { own.sql } else { format!("json_array({})", own.sql) });
        let items =
            format!("SELECT value FROM json_each({left}) UNION ALL SELECT value FROM json_each({right})");
        Ok(Term::new(format!("(SELECT json_group_array(value) FROM ({items}))"), kind))
    }

    fn fits(
        &mut self,
        how: &str,
        [text, pattern]: [Term; 2],
        ignores_case: bool,
        negated: bool,
    ) -> Result<Term> {
        let (text, pattern) = (self.cast(text, &Kind::TEXT)?.sql, self.cast(pattern, &Kind::TEXT)?.sql);
        Ok(truth(format!("({}fits_{how}({text}, {pattern}, {}))", not(negated), u8::from(ignores_case))))
    }

    fn quantified(&mut self, left: &Expr, op: &Op, right: &Expr, is_any: bool) -> Result<Term> {
        let (left, own) = (self.expr(left)?, self.alias());
        let (from, item) = match (right, self.expr(right)?) {
            (Expr::Subquery(_), rows) => (rows.sql, Term::new(format!("{own}.c0"), rows.kind)),
            (_, array) => {
                let kind = if left.kind == Kind::Unknown { Kind::TEXT } else { left.kind.clone() };
                let array = self.coerce(array, &Kind::Array(kind.clone().into()))?;
                (
                    format!("json_each({})", array.sql),
                    Term::new(format!("{own}.value"), array.kind.item().unwrap_or(kind)),
                )
            }
        };
        // This form can use an index.
        if is_any && *op == Op::Eq {
            return Ok(truth(format!(
                "({} IN (SELECT {} FROM {from} AS {own}))",
                self.coerce(left, &item.kind)?.sql,
                item.sql
            )));
        }
        let test = self.binary(left, op, item)?.sql;
        Ok(truth(format!("({0}EXISTS (SELECT 1 FROM {from} AS {own} WHERE {test} IS {0}1))", not(!is_any))))
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[CaseWhen],
        otherwise: Option<&Expr>,
    ) -> Result<Term> {
        let (tests, _) = self.alike(operand.into_iter().chain(branches.iter().map(|own| &own.condition)))?;
        let (results, kind) = self.alike(branches.iter().map(|own| &own.result).chain(otherwise))?;
        let (operand, tests) = tests.split_at(usize::from(operand.is_some()));
        let branches = String::from_iter(
            tests.iter().zip(&results).map(|(test, own)| format!(" WHEN {test} THEN {own}")),
        );
        let otherwise = results.get(tests.len()).map_or("NULL", String::as_str);
        Ok(Term::new(format!("CASE {}{branches} ELSE {otherwise} END", operand.concat()), kind))
    }
}
