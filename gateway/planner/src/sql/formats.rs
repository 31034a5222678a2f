//! Formats of dates and times in PostgreSQL's letters, which the engine would print as they are.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Value,
};

use super::literals;
use super::spellings::taken;
use crate::{Error, Result};

/// One that begins another comes after it.
const PATTERNS: [(&str, &str); 19] = [
    ("YYYY", "%Y"),
    ("YY", "%y"),
    ("IYYY", "%G"),
    ("IW", "%V"),
    ("MM", "%m"),
    ("FMMonth", "%B"),
    ("Mon", "%b"),
    ("DDD", "%j"),
    ("DD", "%d"),
    ("FMDay", "%A"),
    ("Dy", "%a"),
    ("HH24", "%H"),
    ("HH12", "%I"),
    ("HH", "%I"),
    ("MI", "%M"),
    ("SS", "%S"),
    ("MS", "%3f"),
    ("US", "%6f"),
    ("AM", "%p"),
];

/// The call with its format in the manner of strftime, if it has one in the other manner.
pub fn in_strftime(function: &str, call: &Function) -> Result<Option<Expr>> {
    if !["to_char", "date_format", "to_date", "to_timestamp"].contains(&function) {
        return Ok(None);
    }
    let mut call = call.clone();
    let FunctionArguments::List(list) = &mut call.args else { return Ok(None) };
    let [FunctionArg::Unnamed(FunctionArgExpr::Expr(value)), others @ ..] = &mut list.args[..] else {
        return Ok(None);
    };
    let (count, mut formats) = (others.len(), Vec::from_iter(others.iter_mut().filter_map(constant)));
    for format in &mut formats {
        if !format.contains('%') && !matches!(format.as_str(), "pretty" | "ISO8601") {
            let unknown = || {
                let known = PATTERNS.map(|(own, _)| own).join(", ");
                Error::Invalid(format!(
                    "{function} takes a format in the manner of strftime, such as '%Y-%m-%d', or of {known}"
                ))
            };
            **format = translated(format).ok_or_else(unknown)?;
        }
    }
    if formats.is_empty() {
        return Ok(None);
    }
    if matches!(function, "to_date" | "to_timestamp") && formats.len() == count {
        complete(value, &mut formats);
    }
    Ok(Some(Expr::Function(call)))
}

fn constant(operand: &mut FunctionArg) -> Option<&mut String> {
    let FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(own))) = operand else { return None };
    if let Value::SingleQuotedString(text) = &mut own.value { Some(text) } else { None }
}

/// The engine reads no month without its day, and passes over an hour that has no minutes. What is added to the value
/// for one format is plain text to the others.
fn complete(value: &mut Expr, formats: &mut [&mut String]) {
    for (given, wanted, part, first) in [
        ("Yy", "mbBhjUWVFDvxcs", " %m", " 01"),
        ("Yy", "dejUWVFDvxcs", " %d", " 01"),
        ("HkIl", "M", " %M", " 00"),
    ] {
        let lacks = |format: &str| {
            let letters =
                format.split('%').skip(1).filter_map(|own| own.chars().find(char::is_ascii_alphabetic));
            letters.clone().any(|own| given.contains(own)) && !letters.clone().any(|own| wanted.contains(own))
        };
        if formats.iter().any(|format| lacks(format)) {
            for format in &mut *formats {
                let added = if lacks(format) { part } else { first };
                format.push_str(added);
            }
            let (left, right) = (Expr::Nested(taken(value).into()).into(), literals::text(first).into());
            *value = Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right };
        }
    }
}

fn translated(mut rest: &str) -> Option<String> {
    let mut format = String::new();
    while let Some(next) = rest.chars().next() {
        let (written, own) = match PATTERNS.iter().find(|(pattern, _)| rest.starts_with(pattern)) {
            _ if rest.starts_with("SSSS") => return None,
            Some((pattern, own)) => (pattern.len(), *own),
            None if next == '"' => rest[1..].split_once('"').map(|(text, _)| (text.len() + 2, text))?,
            None if next.is_alphanumeric() => return None,
            None => (next.len_utf8(), &rest[..next.len_utf8()]),
        };
        format += own;
        rest = &rest[written..];
    }
    Some(format)
}
