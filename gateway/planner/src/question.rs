//! A query, with all that its meaning hangs on but the caller's rights.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::datatypes::{DataType, SchemaRef};

#[derive(Clone, Debug, Default)]
pub struct Question {
    pub sql: String,
    /// The values of `$1`, `$2`… or of each `?`.
    pub params: Vec<serde_json::Value>,
    /// The types of the first parameters, where they are known. Such a value may be its type's text, with bytes in
    /// hexadecimal, or an array for a list. A decimal keeps the digits that its value has.
    pub types: Vec<Option<DataType>>,
    /// The source of tables that are named without one.
    pub source: Option<String>,
    /// The value of each `$name`.
    pub named: Vec<(String, Constant)>,
    /// Where a bare name is looked for: each is a schema of that source, or else a source. With a path, so is the
    /// first of a name's two parts.
    pub search_path: Option<Vec<String>>,
    /// The zone of times without an offset, and of an instant's day and hour, if it is not UTC. Policies keep UTC.
    pub time_zone: Option<Arc<str>>,
    /// The longest that it may run, if that is less than the gateway allows.
    pub timeout: Option<Duration>,
    /// As a `LIMIT` around the whole query.
    pub most_rows: Option<usize>,
}

/// What is known of a query before it runs.
#[derive(Clone, Debug)]
pub struct Description {
    pub params: Vec<DataType>,
    pub schema: SchemaRef,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constant {
    Boolean(bool),
    Integer(String),
    /// With a point, and all its digits.
    Decimal(String),
    Double(String),
    Text(String),
    Date(String),
    Timestamp(String),
}

impl Question {
    /// Its parameters as a receipt keeps them: named ones are one object, which no other parameter can be.
    pub fn recorded_params(&self) -> Vec<serde_json::Value> {
        let named = self.named.iter().map(|(name, value)| (name.clone(), serde_json::json!(value)));
        if self.named.is_empty() {
            self.params.clone()
        } else {
            vec![serde_json::Value::Object(named.collect())]
        }
    }

    pub fn of_record(sql: String, params: Vec<serde_json::Value>, source: Option<String>) -> Self {
        let named = params
            .first()
            .and_then(|own| serde_json::from_value::<std::collections::BTreeMap<_, _>>(own.clone()).ok());
        match named {
            Some(named) => Self { sql, source, named: Vec::from_iter(named), ..Self::default() },
            None => Self { sql, params, source, ..Self::default() },
        }
    }
}
