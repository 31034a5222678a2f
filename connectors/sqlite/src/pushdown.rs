//! The tests that SQLite is sent. They are exact on values of the declared type, and let some others through,
//! which the gateway then reads and refuses.

use vlake_connector::{Fit, Value};
use vlake_metamodel::Variable;
use vlake_sql::{Dialect, Operands, quote};

use crate::types::{AS_TEXT, COMPARABLE};

pub struct Sqlite;

impl Dialect for Sqlite {
    const FILTERS: Fit = Fit::Superset;

    /// A name in double quotes that matches no column would be taken for a string.
    fn identifier(&self, name: &str) -> String {
        quote(name, '`')
    }

    fn read(&self, variable: &Variable) -> String {
        let column = self.identifier(&variable.name);
        if variable.reading == AS_TEXT { format!("CAST({column} AS TEXT)") } else { column }
    }

    /// Text is not ordered there, since the file may be in UTF-16. SQLite may round a float's digits otherwise.
    fn exact(&self, variable: &Variable, values: &[Value], ordered: bool) -> Option<Operands> {
        let write = |value: &Value| match value {
            Value::Number(number) => Some(number.clone()),
            Value::Text(text) if !ordered && !text.contains('\0') => Some(quote(text, '\'')),
            _ => None,
        };
        let collation = if matches!(values.first(), Some(Value::Text(_))) { " COLLATE BINARY" } else { "" };
        let values = values.iter().map(write).collect::<Option<_>>()?;
        (variable.reading == COMPARABLE)
            .then(|| Operands { column: format!("{}{collation}", self.read(variable)), values })
    }
}
