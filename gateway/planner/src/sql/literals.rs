//! Parameters and the caller's identity become constants in the parsed tree, so they are never read as SQL.

use std::ops::ControlFlow;

use datafusion::arrow::datatypes::DataType;
use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Value, VisitMut, visit_expressions_mut,
};
use serde_json::Value as Json;

use super::{parse, typed};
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

/// The values of the parameters that are named by their numbers.
#[derive(Clone, Copy, Default)]
pub struct Numbered<'a> {
    /// Without them, a parameter that has a type is a NULL of it, and any other stays a placeholder.
    pub values: Option<&'a [Json]>,
    pub types: &'a [Option<DataType>],
}

impl Numbered<'_> {
    pub const NONE: Self = Self { values: Some(&[]), types: &[] };

    fn constant(&self, mark: &str, number: Option<usize>) -> Result<Option<Expr>> {
        let data_type = number.and_then(|number| self.types.get(number - 1)?.as_ref());
        let Some(values) = self.values else {
            return data_type.map(|data_type| typed::constant(&Json::Null, data_type)).transpose();
        };
        let remedy = match number {
            Some(_) => "give \"params\" as a list, for $1, $2… or each ?",
            None => "only a template can name one, and must list it among its parameters",
        };
        let missing = || Error::Invalid(format!("the parameter {mark} has no value; {remedy}"));
        let value = number.and_then(|number| values.get(number - 1)).ok_or_else(missing)?;
        data_type
            .map_or_else(|| constant(value).map(Expr::value), |own| typed::constant(value, own))
            .map(Some)
    }
}

pub fn substitute(tree: &mut impl VisitMut, numbered: Numbered<'_>, identity: &Identity) -> Result<()> {
    typed::number(tree);
    let (mut highest, params) = (0, numbered.values.unwrap_or_default());
    let mut replace = |expr: &mut Expr| -> Result<()> {
        let number = typed::number_of(expr);
        if let Expr::Value(value) = expr
            && let Value::Placeholder(mark) = &value.value
            && let Some(constant) = numbered.constant(mark, number)?
        {
            *expr = constant;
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
    match highest.max(numbered.types.len()) < params.len() {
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

pub fn text(text: &str) -> Expr {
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
