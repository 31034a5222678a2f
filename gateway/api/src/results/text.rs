//! JSON, JSON lines and CSV.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use uuid::Uuid;
use vlake_cells::{Cells, Object, Shape};
use vlake_connector::is_formula;
use vlake_lake::{Error, Result};
use vlake_metamodel::type_name;

use super::{Encoder, distinct_names, unwritable};
use crate::problem::Problem;

#[derive(Serialize, ToSchema)]
pub struct Column {
    name: String,
    r#type: String,
}

fn columns(batch: &RecordBatch) -> Result<Vec<Cells>> {
    batch.columns().iter().map(|column| Cells::new(column).map_err(unwritable)).collect()
}

pub struct Json {
    /// The beginning, until it has been given.
    head: String,
    has_rows: bool,
}

impl Json {
    pub fn new(id: Uuid, schema: &SchemaRef) -> Self {
        let columns: Vec<_> = schema
            .fields()
            .iter()
            .map(|field| Column { name: field.name().clone(), r#type: type_name(field.data_type()) })
            .collect();
        Self {
            head: format!("{{\"query_id\":\"{id}\",\"columns\":{},\"rows\":[", json!(columns)),
            has_rows: false,
        }
    }
}

impl Encoder for Json {
    fn batch(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let (mut out, columns) = (std::mem::take(&mut self.head), columns(batch)?);
        for row in 0..batch.num_rows() {
            out.extend(std::mem::replace(&mut self.has_rows, true).then_some(','));
            Cells::json_row(&columns, row, &mut out).map_err(unwritable)?;
        }
        Ok(out.into())
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        Ok(format!("{}]}}\n", self.head).into())
    }

    /// The object is never closed.
    fn spoil(&mut self, error: &Error) -> Vec<u8> {
        format!("],\n\"error\":{}\n", json!(Problem::from(error))).into()
    }
}

pub struct Ndjson {
    keys: Vec<String>,
}

impl Ndjson {
    pub fn new(schema: &SchemaRef) -> Self {
        Self { keys: distinct_names(schema) }
    }
}

impl Encoder for Ndjson {
    fn batch(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let (mut out, object) =
            (String::new(), Object::new(&self.keys, batch.columns()).map_err(unwritable)?);
        for row in 0..batch.num_rows() {
            object.json(row, &mut out).map_err(unwritable)?;
            out.push('\n');
        }
        Ok(out.into())
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// A line that is not JSON, so that it cannot pass for a row.
    fn spoil(&mut self, error: &Error) -> Vec<u8> {
        format!("ERROR {}\n", json!(Problem::from(error))).into()
    }
}

/// NULL is an empty field, and empty text is `""`.
pub struct Csv {
    head: String,
    exact: bool,
}

impl Csv {
    pub fn new(schema: &SchemaRef, exact: bool) -> Self {
        let mut csv = Self { head: String::new(), exact };
        let names = schema.fields().iter().map(|field| {
            let mut name = String::new();
            csv.field(field.name(), Shape::Text, &mut name);
            name
        });
        csv.head = names.collect::<Vec<_>>().join(",") + "\n";
        csv
    }

    fn field(&self, text: &str, shape: Shape, out: &mut String) {
        let guard = (shape == Shape::Text && !self.exact && is_formula(text)).then_some('\'');
        if (text.is_empty() && shape != Shape::Null)
            || text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t'))
        {
            out.push('"');
            out.extend(guard);
            out.push_str(&text.replace('"', "\"\""));
            out.push('"');
        } else {
            out.extend(guard);
            out.push_str(text);
        }
    }
}

impl Encoder for Csv {
    fn batch(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let (mut out, mut text, columns) = (std::mem::take(&mut self.head), String::new(), columns(batch)?);
        for row in 0..batch.num_rows() {
            for (at, cells) in columns.iter().enumerate() {
                out.extend((at > 0).then_some(','));
                text.clear();
                let shape = cells.text(row, &mut text).map_err(unwritable)?;
                self.field(&text, shape, &mut out);
            }
            out.push('\n');
        }
        Ok(out.into())
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        Ok(std::mem::take(&mut self.head).into())
    }

    /// A quote that is never closed.
    fn spoil(&mut self, error: &Error) -> Vec<u8> {
        format!("\"ERROR: this answer is incomplete: {}\n", error.detail.replace(['"', '\n', '\r'], " "))
            .into()
    }
}
