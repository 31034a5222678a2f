//! Formats of dates and times in PostgreSQL's letters, which the engine would print as they are.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Value,
};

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
    let [
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)),
        FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(format))),
        ..,
    ] = &mut list.args[..]
    else {
        return Ok(None);
    };
    match &mut format.value {
        Value::SingleQuotedString(text)
            if !text.contains('%') && !matches!(text.as_str(), "pretty" | "ISO8601") =>
        {
            let unknown = || {
                let known = PATTERNS.map(|(own, _)| own).join(", ");
                Error::Invalid(format!(
                    "{function} takes a format in the manner of strftime, such as '%Y-%m-%d', or of {known}"
                ))
            };
            *text = translated(text).ok_or_else(unknown)?;
        }
        Value::SingleQuotedString(_) => {}
        _ => return Ok(None),
    }
    if let ("to_date" | "to_timestamp", Value::SingleQuotedString(format)) = (function, &mut format.value) {
        complete(value, format);
    }
    Ok(Some(Expr::Function(call)))
}

/// The engine reads no month without its day, and passes over an hour that has no minutes.
fn complete(value: &mut Expr, format: &mut String) {
    let letters: String =
        format.split('%').skip(1).filter_map(|own| own.chars().find(char::is_ascii_alphabetic)).collect();
    for (given, wanted, part, first) in [
        ("Yy", "mbBhjUWVFDvxcs", " %m", " 01"),
        ("Yy", "dejUWVFDvxcs", " %d", " 01"),
        ("HkIl", "M", " %M", " 00"),
    ] {
        if letters.contains(|own| given.contains(own)) && !letters.contains(|own| wanted.contains(own)) {
            *format += part;
            let (left, right) =
                (Expr::Nested(taken(value).into()), Expr::value(Value::SingleQuotedString(first.into())));
            *value =
                Expr::BinaryOp { left: left.into(), op: BinaryOperator::StringConcat, right: right.into() };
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
