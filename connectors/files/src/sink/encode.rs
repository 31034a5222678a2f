//! Batches as the bytes of a file, a piece at a time.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use vlake_connector::{Error, Result, is_formula};
use vlake_metamodel::type_name;

use crate::declared;
use crate::format::Format;

/// A row group is held in memory until it is whole.
const GROUP_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Parquet,
    /// Unless it is exact, text that a spreadsheet would run gets a `'` before it.
    Csv {
        is_exact: bool,
    },
}

impl Encoding {
    pub fn named(name: Option<&str>) -> Result<Self> {
        match name.unwrap_or("parquet") {
            "parquet" => Ok(Self::Parquet),
            "csv" => Ok(Self::Csv { is_exact: false }),
            "csv-exact" => Ok(Self::Csv { is_exact: true }),
            other => {
                Err(Error::config(format!("the format must be parquet, csv or csv-exact, not \"{other}\"")))
            }
        }
    }

    pub fn extension(self) -> &'static str {
        if self == Self::Parquet { "parquet" } else { "csv" }
    }

    pub fn media_type(self) -> &'static str {
        if self == Self::Parquet { Format::Parquet } else { Format::Csv }.media_type()
    }
}

pub enum Encoder {
    Parquet(Box<ArrowWriter<Vec<u8>>>, SchemaRef),
    /// With the text that has not been given yet.
    Csv(String, bool),
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::failed("the rows cannot be written in this format").quoting(cause)
}

/// Text is always quoted, so that an empty one differs from NULL.
fn field(text: &str, is_text: bool, is_exact: bool, out: &mut String) {
    if !is_text && !text.contains([',', '"', '\n', '\r']) {
        return out.push_str(text);
    }
    out.push('"');
    out.extend((!is_exact && is_formula(text)).then_some('\''));
    out.push_str(&text.replace('"', "\"\""));
    out.push('"');
}

impl Encoder {
    pub fn new(encoding: Encoding, schema: &Schema) -> Result<Self> {
        let is_unfit = |own: &&Arc<Field>| match own.data_type() {
            DataType::Interval(_) | DataType::Union(..) => true,
            other => encoding != Encoding::Parquet && other.is_nested(),
        };
        if let Some(field) = schema.fields().iter().find(is_unfit) {
            let (name, kind) = (field.name(), type_name(field.data_type()));
            return Err(Error::config(format!(
                "this format cannot hold column \"{name}\", {kind}; cast it to text"
            )));
        }
        if let Encoding::Csv { is_exact } = encoding {
            let mut header = String::new();
            for (at, own) in schema.fields().iter().enumerate() {
                header.extend((at > 0).then_some(','));
                field(own.name(), true, is_exact, &mut header);
            }
            return Ok(Self::Csv(header + "\n", is_exact));
        }
        let fields =
            schema.fields().iter().map(|own| Field::new(own.name(), declared::plain(own.data_type()), true));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let writer =
            ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties)).map_err(unwritable)?;
        Ok(Self::Parquet(writer.into(), schema))
    }

    /// Gives the bytes that are ready, which may be none.
    pub fn add(&mut self, batch: &RecordBatch) -> Result<Bytes> {
        match self {
            Self::Parquet(writer, schema) => {
                writer.write(&declared::conform(batch, schema)?).map_err(unwritable)?;
                if writer.memory_size() > GROUP_BYTES {
                    writer.flush().map_err(unwritable)?;
                }
                Ok(std::mem::take(writer.inner_mut()).into())
            }
            Self::Csv(out, is_exact) => {
                let (options, mut columns, mut text) =
                    (FormatOptions::new().with_display_error(false), Vec::new(), String::new());
                for own in batch.columns() {
                    let is_text = declared::plain(own.data_type()) == DataType::Utf8;
                    columns.push((
                        ArrayFormatter::try_new(own, &options).map_err(unwritable)?,
                        own.logical_nulls(),
                        is_text,
                    ));
                }
                for row in 0..batch.num_rows() {
                    for (at, (formatter, nulls, is_text)) in columns.iter().enumerate() {
                        out.extend((at > 0).then_some(','));
                        if nulls.as_ref().is_none_or(|own| own.is_valid(row)) {
                            text.clear();
                            formatter.value(row).write(&mut text).map_err(unwritable)?;
                            field(&text, *is_text, *is_exact, out);
                        } else if columns.len() == 1 {
                            // Readers pass over a line that has nothing on it.
                            out.push_str("\"\"");
                        }
                    }
                    out.push('\n');
                }
                Ok(std::mem::take(out).into())
            }
        }
    }

    pub fn finish(self) -> Result<Bytes> {
        match self {
            Self::Parquet(writer, _) => writer.into_inner().map(Into::into).map_err(unwritable),
            Self::Csv(rest, _) => Ok(rest.into()),
        }
    }
}
