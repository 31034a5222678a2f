//! Arrow's stream format, and Parquet.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::writer::StreamWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use vlake_cells::Cells;
use vlake_lake::{Error, Result};

use super::{Encoder, distinct_names, unwritable};

/// A row group is held in memory until it is this large.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub struct Arrow(StreamWriter<Vec<u8>>);

impl Arrow {
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        StreamWriter::try_new(Vec::new(), schema).map(Self).map_err(unwritable)
    }
}

impl Encoder for Arrow {
    fn batch(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        self.0.write(batch).map_err(unwritable)?;
        let room = Vec::with_capacity(self.0.get_ref().len() * 9 / 8);
        Ok(std::mem::replace(self.0.get_mut(), room))
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.0.finish().map_err(unwritable)?;
        Ok(std::mem::take(self.0.get_mut()))
    }

    /// Readers take a stream that stops between two messages for whole, so this begins one and breaks off.
    fn spoil(&mut self, error: &Error) -> Vec<u8> {
        let words = format!("\nERROR: this answer is incomplete: {error}\n");
        [&[0xff; 4], &(words.len().next_multiple_of(8) as u32 + 8).to_le_bytes(), words.as_bytes()].concat()
    }
}

pub struct Parquet {
    writer: ArrowWriter<Vec<u8>>,
    schema: SchemaRef,
}

/// Parquet's own interval has no sign, and counts only milliseconds.
fn goes_as_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Interval(_) | DataType::Union(..) => true,
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => goes_as_text(item.data_type()),
        DataType::Struct(fields) => {
            fields.is_empty() || fields.iter().any(|field| goes_as_text(field.data_type()))
        }
        _ => false,
    }
}

impl Parquet {
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        let fields = schema.fields().iter().zip(distinct_names(schema)).map(|(field, name)| {
            Field::new(
                name,
                if goes_as_text(field.data_type()) { DataType::Utf8 } else { field.data_type().clone() },
                true,
            )
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        Ok(Self {
            writer: ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties)).map_err(unwritable)?,
            schema,
        })
    }
}

impl Encoder for Parquet {
    fn batch(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let columns = batch.columns().iter().map(|column| {
            if goes_as_text(column.data_type()) { Cells::texts(column) } else { Ok(column.clone()) }
        });
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let batch = columns
            .collect::<std::result::Result<_, _>>()
            .and_then(|columns| RecordBatch::try_new_with_options(self.schema.clone(), columns, &rows));
        self.writer.write(&batch.map_err(unwritable)?).map_err(unwritable)?;
        if self.writer.memory_size() >= ROW_GROUP_BYTES {
            self.writer.flush().map_err(unwritable)?;
        }
        Ok(std::mem::take(self.writer.inner_mut()))
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.writer.finish().map_err(unwritable)?;
        Ok(std::mem::take(self.writer.inner_mut()))
    }

    /// Without its footer no reader opens the file.
    fn spoil(&mut self, error: &Error) -> Vec<u8> {
        format!("\nERROR: this answer is incomplete: {error}\n").into()
    }
}
