//! Reading a table or a view.

use async_stream::try_stream;
use futures::{StreamExt, TryStreamExt};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, InterruptHandle};
use vlake_connector::batch::{BatchBuilder, ColumnBuilder};
use vlake_connector::blocking::{self, Outlet};
use vlake_connector::{BatchStream, Error, Request, Result, Select};
use vlake_sql::{check_columns, write_select};

use crate::pushdown::Sqlite;
use crate::{SqliteSource, discover, failure};

/// Stops the statement when the reader goes away.
pub struct Interrupt(pub InterruptHandle);

impl Drop for Interrupt {
    fn drop(&mut self) {
        self.0.interrupt();
    }
}

pub fn read<'a>(source: &'a SqliteSource, request: &'a Request) -> BatchStream<'a> {
    let batches = try_stream! {
        let (connection, request) = (source.connection().await?, request.clone());
        let _interrupt = Interrupt(connection.get_interrupt_handle());
        let mut batches = blocking::stream(move |outlet| send_rows(&connection, &request.select()?, outlet));
        while let Some(batch) = batches.try_next().await? {
            yield batch;
        }
    };
    batches.boxed()
}

fn send_rows(connection: &Connection, select: &Select<'_>, outlet: &Outlet) -> Result<()> {
    let columns = discover::columns(connection, &select.entity.name.name).map_err(failure)?;
    if columns.is_empty() {
        return Err(Error::table_gone());
    }
    check_columns(select, &columns.into_iter().map(|column| (column.name, column.declared)).collect())?;
    let mut statement =
        connection.prepare(&write_select(&Sqlite, select, None)?.for_source()).map_err(failure)?;
    let mut rows = statement.query([]).map_err(failure)?;
    let mut batch = BatchBuilder::new(select.schema())?;
    while let Some(row) = rows.next().map_err(failure)? {
        let mut bytes = 0;
        for column in 0..select.columns.len() {
            let value = row.get_ref(column).map_err(failure)?;
            bytes += value.as_bytes().map_or(8, <[u8]>::len);
            append(&mut batch, column, value)?;
        }
        if batch.end_row(bytes) {
            outlet.send(batch.finish()?)?;
        }
    }
    outlet.send(batch.finish()?)
}

fn append(batch: &mut BatchBuilder, column: usize, value: ValueRef<'_>) -> Result<()> {
    match (&mut batch.columns[column], value) {
        (builder, ValueRef::Null) => builder.append_null(),
        (ColumnBuilder::Int64(values), ValueRef::Integer(number)) => values.append_value(number),
        (ColumnBuilder::Float64(values), ValueRef::Real(number)) => values.append_value(number),
        (ColumnBuilder::Float64(values), ValueRef::Integer(number)) if number.unsigned_abs() <= 1 << 53 => {
            values.append_value(number as f64);
        }
        (ColumnBuilder::Binary(values), ValueRef::Blob(bytes) | ValueRef::Text(bytes)) => {
            values.append_value(bytes)
        }
        (ColumnBuilder::Binary(_) | ColumnBuilder::Float64(_), _) | (_, ValueRef::Blob(_)) => {
            return Err(batch.misfit(column));
        }
        (_, ValueRef::Text(text)) => batch.append_text(column, Some(text))?,
        (_, ValueRef::Integer(number)) => batch.append_text(column, Some(number.to_string().as_bytes()))?,
        (ColumnBuilder::Text(values), ValueRef::Real(number)) => values.append_value(format!("{number:?}")),
        (_, ValueRef::Real(number)) => batch.append_text(column, Some(number.to_string().as_bytes()))?,
    }
    Ok(())
}
