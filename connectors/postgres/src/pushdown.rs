//! The tests that PostgreSQL does exactly as the gateway would.

use arrow::datatypes::DataType;
use vlake_connector::{JsonTest, Value};
use vlake_metamodel::Variable;
use vlake_sql::{Dialect, Operands, is_exact_number, is_plainly_ordered, quote};

use crate::types::{Form, Reading};

pub struct Postgres;

const LONG_LIST: usize = 100;

/// A string that reads the same whatever `standard_conforming_strings` is.
pub fn literal(text: &str) -> String {
    match text.contains('\\') {
        true => format!("E{}", quote(&text.replace('\\', "\\\\"), '\'')),
        false => quote(text, '\''),
    }
}

impl Postgres {
    /// The column as the text that the gateway sees.
    fn text(&self, variable: &Variable) -> String {
        match Reading::of(variable).form {
            Form::Padded | Form::Uuid => format!("{}::pg_catalog.text", self.identifier(&variable.name)),
            _ => self.read(variable),
        }
    }

    fn exact_text(&self, variable: &Variable, values: &[Value], ordered: bool) -> Option<Operands> {
        let reading = Reading::of(variable);
        let texts: Vec<_> = values.iter().map(|value| sendable(value, reading)).collect::<Option<_>>()?;
        if ordered && reading.recoded {
            return None;
        }
        let compares_itself = match reading.form {
            Form::Plain => true,
            Form::Padded => texts.iter().all(|text| !text.ends_with(' ')),
            Form::Uuid => texts.iter().all(|text| is_uuid(text)),
            _ => false,
        };
        let column = match compares_itself && !ordered && !reading.loose {
            true => self.identifier(&variable.name),
            false => format!("{} COLLATE \"C\"", self.text(variable)),
        };
        Some(Operands { column, values: texts.into_iter().map(literal).collect() })
    }
}

impl Dialect for Postgres {
    const COMPUTES: bool = true;

    fn read(&self, variable: &Variable) -> String {
        let column = self.identifier(&variable.name);
        let cast = match Reading::of(variable).form {
            Form::Plain | Form::Padded | Form::Uuid => return column,
            Form::Address => return format!("pg_catalog.textin(pg_catalog.inet_out({column}))"),
            Form::AsText => "text",
            Form::AsNumeric => "numeric",
            Form::AsBigint => "int8",
        };
        let list = if matches!(variable.data_type, DataType::List(_)) { "[]" } else { "" };
        format!("{column}::pg_catalog.{cast}{list}")
    }

    fn exact(&self, variable: &Variable, values: &[Value], ordered: bool) -> Option<Operands> {
        if variable.data_type == DataType::Utf8 {
            return self.exact_text(variable, values, ordered);
        }
        let write = |value: &Value| match (value, &variable.data_type) {
            (Value::Boolean(_) | Value::Number(_), _) => Some(value.to_string()),
            (Value::Float(_), _) => Some(format!("'{value}'::float8")),
            (Value::Date(_), _) => Some(format!("DATE '{value}'")),
            (Value::Timestamp(_), DataType::Timestamp(_, None)) => Some(format!("TIMESTAMP '{value}'")),
            (Value::Timestamp(_), _) => Some(format!("TIMESTAMPTZ '{value}+00'")),
            (Value::Text(_) | Value::Time(_) | Value::Bytes(_), _) => None,
        };
        Some(Operands {
            column: self.read(variable),
            values: values.iter().map(write).collect::<Option<_>>()?,
        })
    }

    fn indexed(&self, variable: &Variable, values: &[Value]) -> Option<Operands> {
        let reading = Reading::of(variable);
        if !reading.loose || reading.form != Form::Plain {
            return None;
        }
        let values =
            values.iter().map(|value| sendable(value, reading).map(literal)).collect::<Option<_>>()?;
        Some(Operands { column: self.identifier(&variable.name), values })
    }

    fn like(&self, variable: &Variable, pattern: &str) -> Option<String> {
        let reading = Reading::of(variable);
        let collation = if reading.loose { " COLLATE \"C\"" } else { "" };
        (!reading.recoded && !pattern.contains('\0'))
            .then(|| format!("{}{collation} LIKE {}", self.text(variable), literal(pattern)))
    }

    /// An array is one constant to the parser, however long it is.
    fn among(&self, variable: &Variable, values: &[Value]) -> Option<String> {
        if values.len() < LONG_LIST || !is_exact_number(&variable.data_type) {
            return None;
        }
        let mut test = format!("{} = ANY ('{{", self.read(variable));
        for value in values {
            let Value::Number(number) = value else { return None };
            test.extend([number, ","]);
        }
        test.pop();
        Some(test + "}')")
    }

    /// Only `jsonb`, whose parts print as they do within the whole, and on which no operator fails.
    fn json(&self, variable: &Variable, test: &JsonTest) -> Option<String> {
        let (reading, column) = (Reading::of(variable), self.identifier(&variable.name));
        if variable.native_type != "jsonb" || reading.recoded {
            return None;
        }
        let literals = |texts: &[String]| -> Option<Vec<_>> {
            texts.iter().map(|text| (!text.contains('\0')).then(|| literal(text))).collect()
        };
        Some(match test {
            JsonTest::Text { path, among } => {
                let path = literals(path)?;
                let (last, before) = path.split_last()?;
                let before: String = before.iter().map(|key| format!(" -> {key}")).collect();
                format!("({column}{before} ->> {last}) IN ({})", literals(among)?.join(", "))
            }
            JsonTest::Contains(document) => format!("{column} @> {}::pg_catalog.jsonb", literal(document)),
        })
    }

    fn comparable(&self, variable: &Variable) -> Option<String> {
        match variable.data_type {
            DataType::Utf8 if Reading::of(variable).recoded => None,
            DataType::Utf8 => Some(format!("{} COLLATE \"C\"", self.text(variable))),
            ref other => is_plainly_ordered(other).then(|| self.read(variable)),
        }
    }

    fn pair(&self, left: &Variable, right: &Variable, ordered: bool) -> Option<(String, String)> {
        let (own, other) = (Reading::of(left), Reading::of(right));
        let is_alike = left.data_type == right.data_type;
        let collation = match (&left.data_type, own.form) {
            (DataType::Utf8, _) if !is_alike || ordered || own.form != other.form => return None,
            (DataType::Utf8, Form::Uuid) => "",
            // A database's own collation takes only the same bytes for equal, and it settles a clash of two.
            (DataType::Utf8, Form::Plain | Form::Padded) => " COLLATE pg_catalog.\"default\"",
            (own, _) if is_exact_number(own) && is_exact_number(&right.data_type) => "",
            (own, _) if is_alike && is_plainly_ordered(own) => "",
            _ => return None,
        };
        Some((self.read(left), format!("{}{collation}", self.read(right))))
    }

    fn sum(&self, term: &str) -> String {
        format!("SUM({term})::pg_catalog.numeric")
    }
}

/// The text of a value, unless the server might refuse it.
fn sendable(value: &Value, reading: Reading) -> Option<&str> {
    let Value::Text(text) = value else { return None };
    (!text.contains('\0') && (text.is_ascii() || !reading.recoded)).then_some(text)
}

/// Whether this is a UUID as the server prints one. It reads other spellings too, which as text are unequal.
fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f' | b'-'))
}
