//! Parameters and the caller's identity become constants in the parsed tree, so they are never read as SQL.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Value, VisitMut, visit_expressions_mut,
};
use serde_json::Value as Json;

use super::parse;
use crate::{Constant, Error, Identity, Result};

/// A double holds any number of this many digits.
const FLOAT_DIGITS: usize = 15;

/// Puts each named parameter's value in the place of its `$name`.
pub fn bind(tree: &mut impl VisitMut, named: &[(String, Constant)]) -> Result<()> {
    let mut unused: std::collections::BTreeSet<_> = named.iter().map(|(name, _)| name).collect();
    let _: ControlFlow<()> = visit_expressions_mut(tree, |expr| {
        if let Expr::Value(value) = expr
            && let Value::Placeholder(mark) = &value.value
            && let Some((name, constant)) =
                named.iter().find(|(name, _)| mark.strip_prefix('$') == Some(name))
        {
            unused.remove(name);
            *expr = constant.expression();
        }
        ControlFlow::Continue(())
    });
    unused
        .first()
        .map_or(Ok(()), |name| Err(Error::Invalid(format!("the SQL does not use the parameter ${name}"))))
}

impl Constant {
    fn expression(&self) -> Expr {
        use datafusion::sql::sqlparser::ast::{DataType, TimezoneInfo, TypedString};
        let typed = |data_type, text: &String| {
            let value = Value::SingleQuotedString(text.clone()).with_empty_span();
            Expr::TypedString(TypedString { data_type, value, uses_odbc_syntax: false })
        };
        match self {
            Self::Boolean(own) => Expr::value(Value::Boolean(*own)),
            // Neither takes a sign before it for its own, or counts as a column's position.
            Self::Integer(own) => typed(DataType::BigInt(None), own),
            Self::Decimal(own) => Expr::Nested(Expr::value(Value::Number(own.clone(), false)).into()),
            Self::Text(own) => Expr::value(Value::SingleQuotedString(own.clone())),
            Self::Double(own) => typed(DataType::DoublePrecision, own),
            Self::Date(own) => typed(DataType::Date, own),
            Self::Timestamp(own) => typed(DataType::Timestamp(None, TimezoneInfo::Tz), own),
        }
    }
}

pub fn substitute(tree: &mut impl VisitMut, params: &[Json], identity: &Identity) -> Result<()> {
    // A select is not visited in the order of its text, so each ? is numbered by its place.
    let mut marks = Vec::new();
    let _: ControlFlow<()> = visit_expressions_mut(tree, |expr| {
        if let Expr::Value(value) = expr
            && matches!(&value.value, Value::Placeholder(mark) if mark == "?")
        {
            marks.push(value.span.start);
        }
        ControlFlow::Continue(())
    });
    marks.sort();
    let mut highest = 0;
    let mut replace = |expr: &mut Expr| -> Result<()> {
        if let Expr::Value(value) = expr
            && let Value::Placeholder(mark) = &value.value
        {
            let number = marks
                .binary_search(&value.span.start)
                .ok()
                .map(|at| at + 1)
                .or_else(|| mark.strip_prefix('$')?.parse().ok());
            let param = number.and_then(|number: usize| params.get(number.checked_sub(1)?));
            let remedy = match number {
                Some(_) => "give \"params\" as a list, for $1, $2… or each ?",
                None => "only a template can name one, and must list it among its parameters",
            };
            let missing = || Error::Invalid(format!("the parameter {mark} has no value; {remedy}"));
            *expr = Expr::value(constant(param.ok_or_else(missing)?)?);
            highest = highest.max(number.unwrap_or(0));
        }
        let replacement = match &*expr {
            Expr::Function(call) => of_identity(call, identity)?,
            Expr::Value(value) => long_number(&value.value)?,
            _ => None,
        };
        if let Some(replacement) = replacement {
            *expr = replacement;
        }
        Ok(())
    };
    if let ControlFlow::Break(error) = visit_expressions_mut(tree, |expr| {
        replace(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }) {
        return Err(error);
    }
    match highest < params.len() {
        true => {
            Err(Error::Invalid(format!("{} parameters were given, and the SQL uses {highest}", params.len())))
        }
        false => Ok(()),
    }
}

/// Puts a column in the place of each `$value`.
pub fn name_value(tree: &mut Expr, column: Option<&str>) -> Result<()> {
    let outcome = visit_expressions_mut(tree, |expr| {
        if matches!(expr, Expr::Value(value) if value.value == Value::Placeholder("$value".into())) {
            let Some(column) = column else { return ControlFlow::Break(()) };
            *expr = Expr::Identifier(super::exactly(column));
        }
        ControlFlow::Continue(())
    });
    let no_column = || Error::Invalid("$value needs a column that has the policy's tag".into());
    outcome.continue_value().ok_or_else(no_column)
}

fn text(text: &str) -> Expr {
    Expr::value(Value::SingleQuotedString(text.into()))
}

fn constant(param: &Json) -> Result<Value> {
    Ok(match param {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Boolean(*flag),
        Json::Number(number) => Value::Number(number.to_string(), false),
        Json::String(text) => Value::SingleQuotedString(text.clone()),
        Json::Array(_) | Json::Object(_) => {
            return Err(Error::Invalid("a parameter must be text, a number, a boolean or null".into()));
        }
    })
}

/// A number with more digits than the engine's own types for constants keep, as a decimal.
fn long_number(value: &Value) -> Result<Option<Expr>> {
    let Value::Number(number, _) = value else { return Ok(None) };
    let digits = number.bytes().filter(u8::is_ascii_digit).count();
    let is_kept = number.parse::<i64>().is_ok()
        || number.parse::<u64>().is_ok()
        || number.parse::<f64>().is_ok_and(|float| float.to_string() == *number && number.contains('.'));
    if digits <= FLOAT_DIGITS || digits > 76 || is_kept || number.contains(['e', 'E']) {
        return Ok(None);
    }
    let scale = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    parse::expression(&format!("CAST('{number}' AS DECIMAL({digits}, {scale}))")).map(Some)
}

/// `current_user()`, `is_member('group')` and `user_attribute('name')`.
fn of_identity(call: &Function, identity: &Identity) -> Result<Option<Expr>> {
    let name = call.name.to_string().to_ascii_lowercase();
    let argument = || {
        if let FunctionArguments::List(list) = &call.args
            && let [FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(value)))] = list.args.as_slice()
            && let Value::SingleQuotedString(text) = &value.value
        {
            return Ok(text);
        }
        Err(Error::Invalid(format!("{name} takes one constant, as in {name}('north')")))
    };
    Ok(Some(match name.as_str() {
        "current_user" => text(&identity.name),
        "is_member" => Expr::value(Value::Boolean(identity.groups.contains(argument()?))),
        "user_attribute" => identity
            .attributes
            .get(argument()?)
            .map_or_else(|| parse::expression("CAST(NULL AS TEXT)"), |value| Ok(text(value)))?,
        _ => return Ok(None),
    }))
}
