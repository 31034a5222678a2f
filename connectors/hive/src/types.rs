//! Hive's types as Arrow's.

use arrow::datatypes::DataType;
use vlake_metamodel::{decimal_type, list_type, map_type, struct_type, timestamp_type};

/// Hive's text files have separators for no more.
const MOST_NESTING: usize = 7;

pub fn declared() -> Vec<(&'static str, DataType)> {
    let examples = [
        "bigint",
        "int",
        "smallint",
        "tinyint",
        "float",
        "double",
        "decimal(20,4)",
        "boolean",
        "string",
        "varchar(40)",
        "char(40)",
        "binary",
        "date",
        "timestamp",
        "array<int>",
        "map<string,int>",
        "struct<x:int,y:int>",
    ];
    examples.into_iter().filter_map(|own| Some((own, arrow_type(own)?))).collect()
}

/// `None` for one that cannot be read, such as a union.
pub fn arrow_type(native: &str) -> Option<DataType> {
    nested(native, 0)
}

/// For `char(n)` and `varchar(n)`: the length, and whether spaces at the end mean nothing.
pub fn length_of(native: &str) -> Option<(usize, bool)> {
    let (name, length) = native.strip_suffix(')')?.split_once('(')?;
    matches!(name, "char" | "varchar").then_some((length.parse().ok()?, name == "char"))
}

/// What stands between commas that are in no brackets.
fn parts(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_i32;
    text.split(move |own| {
        depth += i32::from(matches!(own, '<' | '(')) - i32::from(matches!(own, '>' | ')'));
        own == ',' && depth == 0
    })
}

fn nested(native: &str, depth: usize) -> Option<DataType> {
    let native = Some(native.trim()).filter(|_| depth <= MOST_NESTING)?;
    let (name, rest) = native.split_at(native.find(['<', '(']).unwrap_or(native.len()));
    let within = Vec::from_iter(rest.get(1..rest.len().saturating_sub(1)).into_iter().flat_map(parts));
    let inner = |own: &str| nested(own, depth + 1);
    Some(match (name.to_ascii_lowercase().as_str(), &within[..]) {
        ("tinyint", []) => DataType::Int8,
        ("smallint", []) => DataType::Int16,
        ("int" | "integer", []) => DataType::Int32,
        ("bigint", []) => DataType::Int64,
        ("float", []) => DataType::Float32,
        ("double", []) => DataType::Float64,
        ("boolean", []) => DataType::Boolean,
        ("string", []) | ("char" | "varchar", [_]) => DataType::Utf8,
        ("binary", []) => DataType::Binary,
        ("date", []) => DataType::Date32,
        ("timestamp", []) => timestamp_type(),
        ("decimal", digits) => {
            let digit = |at: usize, usual| digits.get(at).map_or(Some(usual), |own| own.trim().parse().ok());
            decimal_type(digit(0, 10)?, digit(1, 0)?)?
        }
        ("array", [item]) => list_type(inner(item)?),
        ("map", [key, value]) => map_type(inner(key)?, inner(value)?),
        ("struct", fields) => {
            let field = |own: &&str| {
                own.split_once(':').and_then(|(name, own)| Some((name.trim().to_owned(), inner(own)?)))
            };
            struct_type(fields.iter().map(field).collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}
