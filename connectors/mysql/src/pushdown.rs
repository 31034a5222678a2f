//! The tests that MySQL does exactly as the gateway would.

use arrow::datatypes::DataType;
use chrono::{Datelike, Timelike};
use vlake_connector::{Order, Value};
use vlake_metamodel::Variable;
use vlake_sql::{Dialect, Operands, is_plainly_ordered, quote};

use crate::types::{AS_DOUBLE, AS_INTEGER, AS_TEXT, KEYED, KEYED_ASCII};

pub struct MySql;

/// For a session in which backslashes escape.
fn literal(text: &str) -> String {
    quote(&text.replace('\\', "\\\\").replace('\0', "\\0"), '\'')
}

impl MySql {
    fn unicode(&self, variable: &Variable) -> String {
        format!("CONVERT({} USING utf8mb4)", self.read(variable))
    }

    fn bytes(&self, variable: &Variable) -> String {
        format!("CAST({} AS BINARY)", self.unicode(variable))
    }
}

/// The server sorts and groups by a value's first `max_sort_length` bytes, which the session sets to hold this
/// many characters.
const SORTED_CHARACTERS: usize = 255;

fn is_sorted_whole(variable: &Variable) -> bool {
    let length = variable.native_type.trim_start_matches("var").strip_prefix("char(");
    let length = length.and_then(|rest| rest.split(')').next()?.parse::<usize>().ok());
    length.is_some_and(|length| length <= SORTED_CHARACTERS)
}

impl Dialect for MySql {
    const COMPUTES: bool = true;

    fn identifier(&self, name: &str) -> String {
        quote(name, '`')
    }

    fn read(&self, variable: &Variable) -> String {
        let column = self.identifier(&variable.name);
        match variable.reading.as_str() {
            AS_INTEGER => format!("({column} + 0)"),
            AS_DOUBLE => format!("({column} * 1e0)"),
            AS_TEXT => format!("CAST({column} AS CHAR)"),
            _ => column,
        }
    }

    /// Text is compared as bytes, since every collation but a few ignores case, accents or trailing spaces.
    fn exact(&self, variable: &Variable, values: &[Value], _ordered: bool) -> Option<Operands> {
        let write = |value: &Value| match value {
            Value::Number(_) | Value::Float(_) => Some(value.to_string()),
            Value::Text(text) => Some(literal(text)),
            Value::Date(_) => Some(format!("DATE '{value}'")),
            // An index is searched for the constant as the column would store it, so it must be able to.
            Value::Timestamp(time) => {
                let in_range =
                    !variable.native_type.starts_with("timestamp") || (1971..=2037).contains(&time.year());
                let precise = time.nanosecond() == 0 || variable.native_type.contains("(6)");
                (in_range && precise).then(|| format!("TIMESTAMP '{value}'"))
            }
            Value::Boolean(_) | Value::Time(_) | Value::Bytes(_) => None,
        };
        let column = match variable.data_type {
            DataType::Utf8 => self.bytes(variable),
            _ => self.read(variable),
        };
        Some(Operands { column, values: values.iter().map(write).collect::<Option<_>>()? })
    }

    fn indexed(&self, variable: &Variable, values: &[Value]) -> Option<Operands> {
        let write = |value: &Value| match (value, variable.reading.as_str()) {
            (Value::Text(text), KEYED) => Some(literal(text)),
            (Value::Text(text), KEYED_ASCII) if text.is_ascii() => Some(literal(text)),
            _ => None,
        };
        Some(Operands {
            column: self.identifier(&variable.name),
            values: values.iter().map(write).collect::<Option<_>>()?,
        })
    }

    fn like(&self, variable: &Variable, pattern: &str) -> Option<String> {
        Some(format!("{} COLLATE utf8mb4_bin LIKE {}", self.unicode(variable), literal(pattern)))
    }

    fn comparable(&self, variable: &Variable) -> Option<String> {
        match variable.data_type {
            DataType::Utf8 => is_sorted_whole(variable).then(|| self.bytes(variable)),
            ref other => is_plainly_ordered(other).then(|| self.read(variable)),
        }
    }

    /// An index is searched for a value as its own column would store it, so only integers may differ in type.
    fn pair(&self, left: &Variable, right: &Variable, _ordered: bool) -> Option<(String, String)> {
        let is_alike = (left.data_type.is_integer() && right.data_type.is_integer())
            || (&left.data_type, &left.native_type) == (&right.data_type, &right.native_type);
        (is_alike && is_plainly_ordered(&left.data_type)).then(|| (self.read(left), self.read(right)))
    }

    /// NULL is the least value here. The server drops the test for it where the column can hold none.
    fn order(&self, variable: &Variable, key: &str, order: &Order) -> String {
        let direction = |descending| if descending { "DESC" } else { "ASC" };
        let value = format!("{key} {}", direction(order.descending));
        match order.nulls_first == order.descending {
            true => format!(
                "{} IS NULL {}, {value}",
                self.identifier(&variable.name),
                direction(order.nulls_first)
            ),
            false => value,
        }
    }

    /// `IS NULL` also finds the zero date.
    fn is_null(&self, variable: &Variable) -> String {
        let is_dated =
            variable.native_type.starts_with("date") || variable.native_type.starts_with("timestamp");
        format!("{} {} NULL", self.identifier(&variable.name), if is_dated { "<=>" } else { "IS" })
    }
}
