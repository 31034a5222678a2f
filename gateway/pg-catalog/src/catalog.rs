//! The database in memory, and running a translated query on it.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch, RecordBatchOptions, StringArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{Field, Schema};
use rusqlite::Connection;
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use serde_json::Value;

use crate::kind::Kind;
use crate::model::Model;
use crate::{Database, Error, Result, Translation, fill, routines};

/// A query's work is bounded in SQLite's own steps, which bounds what it sorts and spills too.
const MOST_STEPS: u64 = 200_000_000;
const STEPS_BETWEEN_CHECKS: u16 = 10_000;
const MOST_VALUE_BYTES: i32 = 4 << 20;
const MOST_ANSWER_BYTES: usize = 256 << 20;

pub struct Catalog(Connection);

impl Catalog {
    pub fn new(database: Database) -> Result<Self> {
        let (db, model) = (Connection::open_in_memory()?, Arc::new(Model::new(database)));
        fill::fill(&db, &model)?;
        routines::register(&db, &model)?;
        db.execute_batch("PRAGMA query_only = true")?;
        db.set_limit(Limit::SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES)?;
        Ok(Self(db))
    }

    /// Blocks until the answer is whole, or until `is_unwanted` says so.
    pub fn run(
        &mut self,
        query: &Translation,
        is_unwanted: impl Fn() -> bool + Send + 'static,
    ) -> Result<RecordBatch> {
        let mut steps = 0;
        let stops = move || {
            steps += u64::from(STEPS_BETWEEN_CHECKS);
            steps > MOST_STEPS || is_unwanted()
        };
        self.0.progress_handler(STEPS_BETWEEN_CHECKS.into(), Some(stops))?;
        let too_large = || Error::new("54000", "this query on the system catalogs is too large; narrow it");
        let failed = |cause: rusqlite::Error| match cause.sqlite_error_code() {
            Some(rusqlite::ErrorCode::OperationInterrupted | rusqlite::ErrorCode::TooBig) => too_large(),
            _ => cause.into(),
        };
        let mut statement = self.0.prepare(&query.sql).map_err(failed)?;
        let (mut rows, mut columns) = (statement.query([])?, vec![Vec::new(); query.kinds.len()]);
        let (mut count, mut bytes) = (0, 0);
        while let Some(row) = rows.next().map_err(failed)? {
            for (at, values) in columns.iter_mut().enumerate() {
                let value = match row.get_ref(at)? {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(number) => number.into(),
                    ValueRef::Real(number) => number.into(),
                    ValueRef::Text(text) | ValueRef::Blob(text) => String::from_utf8_lossy(text).into(),
                };
                bytes += size_of::<Value>() + value.as_str().map_or(0, str::len);
                values.push(value);
            }
            count += 1;
            if bytes > MOST_ANSWER_BYTES {
                return Err(too_large());
            }
        }
        let arrays: Vec<_> =
            columns.iter().zip(&query.kinds).map(|(values, kind)| array(values, kind)).collect();
        let fields = arrays.iter().map(|own| Field::new("", own.data_type().clone(), true));
        let (schema, rows) =
            (Schema::new(Vec::from_iter(fields)), RecordBatchOptions::new().with_row_count(Some(count)));
        RecordBatch::try_new_with_options(schema.into(), arrays, &rows).map_err(Error::unsupported)
    }
}

fn array(values: &[Value], kind: &Kind) -> ArrayRef {
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let whole = |value: &Value| value.as_i64().or_else(|| Some(number(value)? as i64));
    match kind {
        Kind::Bool => Arc::new(BooleanArray::from_iter(values.iter().map(|own| Some(whole(own)? != 0)))),
        Kind::Integer(_) => Arc::new(Int64Array::from_iter(values.iter().map(whole))),
        Kind::Float => Arc::new(Float64Array::from_iter(values.iter().map(number))),
        Kind::Vector => array(values, &Kind::Array(Kind::INT.into())),
        Kind::Array(item) if item.item().is_none() => {
            let lists: Vec<Option<Vec<Value>>> =
                values.iter().map(|own| serde_json::from_str(own.as_str()?).ok()).collect();
            let offsets =
                OffsetBuffer::from_lengths(lists.iter().map(|list| list.as_ref().map_or(0, Vec::len)));
            let present = NullBuffer::from_iter(lists.iter().map(Option::is_some));
            let items = array(&Vec::from_iter(lists.into_iter().flatten().flatten()), item);
            Arc::new(ListArray::new(
                Field::new_list_field(items.data_type().clone(), true).into(),
                offsets,
                items,
                Some(present),
            ))
        }
        _ => Arc::new(StringArray::from_iter(values.iter().map(|value| match value {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        }))),
    }
}
