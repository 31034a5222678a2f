//! An answer that is being sent, perhaps a few rows at a time.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Schema};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use pgwire::messages::data::{FieldDescription, RowDescription};
use uuid::Uuid;
use vlake_lake::{Rows, Session};
use vlake_pg_catalog::Column;

use crate::connection::Connection;
use crate::copy::Format;
use crate::encode::{Encoder, framed};
use crate::failure::{Failure, Result};

/// Small enough to stay in the processor's cache.
const FLUSH_BYTES: usize = 128 << 10;

pub struct Cursor {
    pub columns: Vec<Column>,
    batches: BoxStream<'static, vlake_lake::Result<RecordBatch>>,
    /// What is left of the last batch.
    rest: Option<RecordBatch>,
    /// Its query, if it has a receipt.
    query: Option<(Session, Uuid)>,
}

/// How rows go to the client.
pub enum Delivery<'a> {
    /// With whether each column is binary.
    Rows(&'a [bool]),
    Copy(&'a mut Format),
    Dropped,
}

pub fn columns_of(schema: &Schema) -> Vec<Column> {
    schema.fields().iter().map(|field| Column::of(field.name(), field.data_type())).collect()
}

pub fn text_columns(names: &[&str]) -> Vec<Column> {
    names.iter().map(|name| Column::of(name, &DataType::Utf8)).collect()
}

pub fn description(columns: &[Column], binary: &[bool]) -> Result<RowDescription> {
    i16::try_from(columns.len()).map_err(|_| Failure::new("54011", "an answer has at most 32767 columns"))?;
    let field = |(at, own): (usize, &Column)| {
        let format = binary.get(at).copied().unwrap_or(false).into();
        FieldDescription::new(
            own.name.replace('\0', " "),
            0,
            0,
            own.r#type.oid(),
            own.length(),
            own.modifier,
            format,
        )
    };
    Ok(RowDescription::new(columns.iter().enumerate().map(field).collect()))
}

impl Cursor {
    pub fn of_query(session: Session, Rows { schema, answer }: Rows) -> Self {
        Self {
            columns: columns_of(&schema),
            batches: answer.items.fuse().boxed(),
            rest: None,
            query: Some((session, answer.id)),
        }
    }

    pub fn of_batch(columns: Vec<Column>, batch: RecordBatch) -> Self {
        Self { columns, batches: futures::stream::empty().boxed(), rest: Some(batch), query: None }
    }

    pub fn of_texts(columns: Vec<Column>, rows: &[Vec<String>]) -> Result<Self> {
        let column = |at: usize| {
            (
                at.to_string(),
                Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row[at]))) as ArrayRef,
            )
        };
        let batch = RecordBatch::try_from_iter((0..columns.len()).map(column));
        Ok(Self::of_batch(columns, batch.map_err(|cause| Failure::new("XX000", cause.to_string()))?))
    }
}

impl Connection {
    /// Sends up to `most` rows, and counts them. With fewer, there are no more.
    pub async fn deliver(
        &mut self,
        cursor: &mut Cursor,
        most: Option<u64>,
        mut delivery: Delivery<'_>,
    ) -> Result<u64> {
        let zone = self.login.settings.zone().and_then(|zone| zone.parse().ok());
        let binary = match &delivery {
            Delivery::Rows(binary) => binary.to_vec(),
            Delivery::Copy(format) => vec![format.is_binary; cursor.columns.len()],
            Delivery::Dropped => Vec::new(),
        };
        let (mut sent, most) = (0, most.unwrap_or(u64::MAX));
        while sent < most {
            let Some(batch) = self.next_batch(cursor).await? else { break };
            let count = (most - sent).min(batch.num_rows() as u64) as usize;
            cursor.rest = (count < batch.num_rows()).then(|| batch.slice(count, batch.num_rows() - count));
            let encoder = Encoder::new(&batch.slice(0, count), &cursor.columns, &binary, zone)?;
            for row in 0..count {
                match &mut delivery {
                    Delivery::Rows(_) => framed(b'D', &mut self.wire.outbox, |out| encoder.values(row, out))?,
                    Delivery::Copy(format) => format.row(&encoder, row, &mut self.wire.outbox)?,
                    Delivery::Dropped => break,
                }
                if self.wire.outbox.len() >= FLUSH_BYTES {
                    self.wire.flush().await?;
                }
            }
            sent += count as u64;
        }
        Ok(sent)
    }

    async fn next_batch(&mut self, cursor: &mut Cursor) -> Result<Option<RecordBatch>> {
        if let Some(rest) = cursor.rest.take() {
            return Ok(Some(rest));
        }
        let stop = |reason| cursor.query.iter().for_each(|(session, id)| session.interrupt(*id, reason));
        Ok(self.attend(cursor.batches.next().map(Option::transpose), stop).await??)
    }
}
