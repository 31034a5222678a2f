//! Translated values, and conversions between their kinds.

use postgres_types::Type;
use serde_json::Value;
use sqlparser::ast::Expr;
use vlake_connector::literals::{array_items, truth};

use super::Translator;
use crate::kind::Kind;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Term {
    pub sql: String,
    pub kind: Kind,
    /// For one whose kind is unknown.
    constant: Option<Value>,
    param: Option<usize>,
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace('\0', ""))
}

impl Term {
    pub fn new(sql: impl Into<String>, kind: Kind) -> Self {
        Self { sql: sql.into(), kind, constant: None, param: None }
    }

    pub fn constant(value: Value) -> Self {
        let sql = match &value {
            Value::Null => "NULL".into(),
            Value::String(text) => literal(text),
            other => literal(&other.to_string()),
        };
        Self { constant: Some(value), ..Self::new(sql, Kind::Unknown) }
    }
}

/// A constant as SQLite holds one of the kind.
fn read(value: &Value, kind: &Kind) -> Result<Value> {
    let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
    let malformed =
        || Error::new("22P02", format!("invalid input syntax for type {}: \"{text}\"", kind.pg_type()));
    Ok(match (value, kind.item()) {
        (Value::Null, _) => Value::Null,
        (Value::Array(items), Some(item)) => {
            items.iter().map(|own| read(own, &item)).collect::<Result<_>>()?
        }
        (_, Some(_)) if *kind == Kind::Vector && !text.starts_with('{') => {
            read(&text.split_whitespace().collect(), kind)?
        }
        (_, Some(_)) => read(&array_items(&text).ok_or_else(malformed)?.into(), kind)?,
        (_, None) => match kind {
            Kind::Bool => u8::from(truth(&text).ok_or_else(malformed)?).into(),
            Kind::Integer(_) => text.trim().parse::<i64>().map_err(|_| malformed())?.into(),
            Kind::Float => text.trim().parse::<f64>().map_err(|_| malformed())?.into(),
            _ => text.into(),
        },
    })
}

impl Translator<'_> {
    pub(super) fn param(&mut self, mark: &str) -> Result<Term> {
        let missing = || Error::new("42P02", format!("there is no parameter {mark}"));
        let at = mark
            .strip_prefix('$')
            .and_then(|number| usize::from(number.parse::<u16>().ok()?).checked_sub(1))
            .ok_or_else(missing)?;
        let value = self.values.map_or(Some(&Value::Null), |values| values.get(at)).ok_or_else(missing)?;
        let term = Term { param: Some(at), ..Term::constant(value.clone()) };
        self.params.entry(at).or_insert(Type::TEXT);
        match self.types.get(at).cloned().flatten().map(|own| Kind::named(&crate::type_title(&own, -1))) {
            Some(kind) if !kind.is_text() => self.cast(term, &kind),
            _ => Ok(term),
        }
    }

    /// The SQL of an expression in a place that wants this kind.
    pub(super) fn of_kind(&mut self, expr: &Expr, kind: &Kind) -> Result<String> {
        let term = self.expr(expr)?;
        Ok(self.coerce(term, kind)?.sql)
    }

    /// Converts only what has no kind of its own.
    pub(super) fn coerce(&mut self, term: Term, kind: &Kind) -> Result<Term> {
        if term.kind == Kind::Unknown && *kind != Kind::Unknown { self.cast(term, kind) } else { Ok(term) }
    }

    /// Brings terms that meet to the kind of the first that has one.
    pub(super) fn unify(&mut self, terms: Vec<Term>) -> Result<(Vec<String>, Kind)> {
        let kind = terms
            .iter()
            .map(|term| &term.kind)
            .find(|kind| **kind != Kind::Unknown)
            .cloned()
            .unwrap_or(Kind::TEXT);
        let kind = if kind == Kind::Text(Type::CHAR) && terms.iter().any(|term| term.kind != kind) {
            Kind::TEXT
        } else {
            kind
        };
        let sqls = terms.into_iter().map(|term| Ok(self.coerce(term, &kind)?.sql)).collect::<Result<_>>()?;
        Ok((sqls, kind))
    }

    pub(super) fn cast(&mut self, term: Term, to: &Kind) -> Result<Term> {
        let Term { sql, kind, constant, param } = term;
        self.params.extend(param.map(|at| (at, to.pg_type())));
        let sql = match (constant, &kind, to) {
            (_, Kind::Text(_) | Kind::Unknown, Kind::Reg(what)) => format!("reg_oid('{what}', {sql}, 1)"),
            (Some(value), ..) => match read(&value, to)? {
                Value::Number(number) => format!("({number})"),
                other => Term::constant(other).sql,
            },
            (_, Kind::Reg(what), Kind::Text(_)) => format!("reg_name('{what}', {sql})"),
            (_, Kind::Bool, Kind::Text(_)) => {
                format!("CASE {sql} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END")
            }
            (_, Kind::Vector, Kind::Text(_)) => format!("replace(trim(json({sql}), '[]'), ',', ' ')"),
            (_, Kind::Array(_), Kind::Text(_)) => format!("array_text({sql})"),
            (_, Kind::Integer(_) | Kind::Float, Kind::Text(_)) => format!("CAST({sql} AS TEXT)"),
            (_, Kind::Text(_), Kind::Bool) => {
                format!("(lower({sql}) IN ('t', 'true', 'y', 'yes', 'on', '1'))")
            }
            (_, Kind::Integer(_), Kind::Bool) => format!("({sql} <> 0)"),
            (_, Kind::Text(_) | Kind::Float, Kind::Integer(_)) => format!("CAST(round({sql}) AS INTEGER)"),
            (_, Kind::Text(_) | Kind::Integer(_), Kind::Float) => format!("CAST({sql} AS REAL)"),
            (_, Kind::Text(_), Kind::Array(_)) => {
                return Err(Error::unsupported("a cast of a column to an array"));
            }
            _ => sql,
        };
        Ok(Term::new(sql, to.clone()))
    }
}
