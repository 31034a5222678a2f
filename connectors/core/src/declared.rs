//! Columns as a user declares them in an option, for a source that has no types of its own.

use arrow::datatypes::DataType;
use vlake_metamodel::{Variable, decimal_type, timestamp_type, timestamptz_type, type_name};

use crate::{Error, Result};

/// The types that can be declared, with a decimal by example.
pub fn types() -> Vec<(&'static str, DataType)> {
    use DataType as T;
    vec![
        ("bigint", T::Int64),
        ("integer", T::Int32),
        ("smallint", T::Int16),
        ("real", T::Float32),
        ("double", T::Float64),
        ("decimal(20,4)", T::Decimal128(20, 4)),
        ("boolean", T::Boolean),
        ("text", T::Utf8),
        ("binary", T::Binary),
        ("date", T::Date32),
        ("timestamp", timestamp_type()),
        ("timestamptz", timestamptz_type()),
    ]
}

/// Those of [`types`] that a source can write as text.
pub fn text_types() -> Vec<(&'static str, DataType)> {
    types().into_iter().filter(|(_, own)| *own != DataType::Binary).collect()
}

/// [`columns`] of [`text_types`].
pub fn text_columns_from(text: &str) -> Result<Vec<Variable>> {
    let columns = columns(text)?;
    let is_text = columns.iter().all(|own| own.data_type != DataType::Binary);
    is_text.then_some(columns).ok_or_else(|| Error::config("this source has no binary values; declare text"))
}

/// Likewise, for a source that finds each by its name.
pub fn text_columns(text: &str) -> Result<Vec<Variable>> {
    let columns = text_columns_from(text)?;
    let is_named = columns.iter().all(|own| own.reading.is_empty());
    is_named
        .then_some(columns)
        .ok_or_else(|| Error::config("option columns takes no \"from\" for this source"))
}

/// Reads `name type [from PLACE], …`. A name or a place may be in double quotes. The place becomes the `reading`.
pub fn columns(text: &str) -> Result<Vec<Variable>> {
    let (mut columns, mut rest) = (Vec::<Variable>::new(), text);
    while !rest.trim().is_empty() {
        let wrong = |why: &str| Error::config(format!("option columns {why}, at \"{:.40}\"", rest.trim()));
        let (name, tail) = word(rest).ok_or_else(|| wrong("needs a column's name"))?;
        let known = || {
            let names = Vec::from_iter(types().into_iter().map(|(name, _)| name));
            wrong(&format!("needs a name and then one of the types {}", names.join(", ")))
        };
        let (data_type, mut tail) = data_type(tail.trim_start()).ok_or_else(known)?;
        let mut reading = String::new();
        if let Some((_, after)) = word(tail).filter(|(own, _)| own.eq_ignore_ascii_case("from")) {
            (reading, tail) = word(after).ok_or_else(|| wrong("needs a place after \"from\""))?;
        }
        if columns.iter().any(|own| own.name == name) {
            return Err(wrong("has a column twice"));
        }
        let native_type = type_name(&data_type);
        columns.push(Variable { reading, ..Variable::new(name, data_type, native_type) });
        rest = match tail.trim_start() {
            "" => "",
            more => more.strip_prefix(',').ok_or_else(|| wrong("needs a comma between columns"))?,
        };
    }
    Some(columns).filter(|own| !own.is_empty()).ok_or_else(|| Error::config("option columns is empty"))
}

/// With what follows it.
fn word(text: &str) -> Option<(String, &str)> {
    let text = text.trim_start();
    let Some(mut rest) = text.strip_prefix('"') else {
        let (word, rest) =
            text.split_at(text.find(|c: char| c.is_whitespace() || c == ',').unwrap_or(text.len()));
        return (!word.is_empty()).then(|| (word.into(), rest));
    };
    let mut word = String::new();
    loop {
        let (part, after) = rest.split_once('"')?;
        word += part;
        let Some(more) = after.strip_prefix('"') else { return (!word.is_empty()).then_some((word, after)) };
        word.push('"');
        rest = more;
    }
}

fn data_type(text: &str) -> Option<(DataType, &str)> {
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let name = match name.to_ascii_lowercase().as_str() {
        "decimal" | "numeric" => {
            let (digits, rest) = rest.trim_start().strip_prefix('(')?.split_once(')')?;
            let (precision, scale) = digits.split_once(',').unwrap_or((digits, "0"));
            return Some((decimal_type(precision.trim().parse().ok()?, scale.trim().parse().ok()?)?, rest));
        }
        "int" => "integer".into(),
        "string" | "varchar" => "text".into(),
        other => other.to_owned(),
    };
    types().into_iter().find(|(own, _)| *own == name).map(|(_, data_type)| (data_type, rest))
}
