//! Writing a table in one transaction. A table is replaced by a new one that takes its name at the end.

use std::fmt::Write;
use std::pin::pin;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{DataType, IntervalMonthDayNanoType, IntervalUnit, TimeUnit};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use async_trait::async_trait;
use bytes::Bytes;
use futures::{SinkExt, TryStreamExt};
use tokio_postgres::error::SqlState;
use vlake_connector::{BatchStream, Error, ErrorKind, NewTable, Result, Sink, Staged};
use vlake_metamodel::{Entity, EntityKind, EntityName, OPEN_DECIMAL, Variable, type_name};
use vlake_net::Pooled;

use crate::connect::Login;
use crate::{PostgresSource, error};

/// The server would cut a longer name short.
const NAME_BYTES: usize = 63;
/// All who want a table queue behind a statement that waits to drop it.
const BEGIN: &str = "BEGIN READ WRITE; SET LOCAL lock_timeout = '5s'; SET LOCAL client_encoding = 'UTF8'";

fn quoted(name: &str) -> String {
    vlake_sql::quote(name, '"')
}

fn qualified(name: &EntityName) -> String {
    format!("{}.{}", quoted(&name.schema), quoted(&name.name))
}

fn failure(cause: tokio_postgres::Error) -> Error {
    let Some(refusal) = cause.as_db_error() else { return error::of_statement(cause) };
    let (kind, message) = match *refusal.code() {
        SqlState::DUPLICATE_TABLE => {
            (ErrorKind::Failed, "the database has a table of this name; harvest the source")
        }
        SqlState::INVALID_SCHEMA_NAME => (ErrorKind::Failed, "the database has no such schema"),
        SqlState::INSUFFICIENT_PRIVILEGE => (ErrorKind::Refused, "the source's account may not write this"),
        SqlState::LOCK_NOT_AVAILABLE => {
            (ErrorKind::Failed, "the table has been in use for 5 s; try again later")
        }
        SqlState::DEPENDENT_OBJECTS_STILL_EXIST => {
            (ErrorKind::Failed, "a view or a key of the database needs the table")
        }
        _ => return error::of_statement(cause),
    };
    Error::new(kind, message).quoting(refusal.message())
}

fn native_type(data_type: &DataType) -> Option<String> {
    use DataType as T;
    let name = match data_type {
        T::Boolean => "boolean",
        T::Int8 | T::Int16 | T::UInt8 => "smallint",
        T::Int32 | T::UInt16 => "integer",
        T::Int64 | T::UInt32 => "bigint",
        T::UInt64 => "numeric(20,0)",
        T::Float32 => "real",
        T::Float64 => "double precision",
        _ if *data_type == OPEN_DECIMAL => "numeric",
        T::Decimal128(precision, scale @ 0..) | T::Decimal256(precision, scale @ 0..) => {
            return Some(format!("numeric({precision},{scale})"));
        }
        T::Null | T::Utf8 | T::LargeUtf8 | T::Utf8View => "text",
        T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => "bytea",
        T::Date32 => "date",
        T::Time32(_) | T::Time64(_) => "time",
        T::Timestamp(_, None) => "timestamp",
        T::Timestamp(_, Some(_)) => "timestamptz",
        T::Interval(IntervalUnit::MonthDayNano) => "interval",
        T::List(item) if !item.data_type().is_nested() => return Some(native_type(item.data_type())? + "[]"),
        _ => return None,
    };
    Some(name.into())
}

/// Appends a value that is not NULL, as the server reads it. `None` if the server would round it.
type Writer<'a> = Box<dyn Fn(usize, &mut String) -> Option<()> + 'a>;

fn writer(array: &dyn Array) -> Option<Writer<'_>> {
    use DataType as T;
    const OPTIONS: FormatOptions<'static> = FormatOptions::new().with_display_error(false);
    if let Some(lists) = array.as_list_opt::<i32>() {
        let (items, nulls) = (writer(lists.values())?, lists.values().logical_nulls());
        return Some(Box::new(move |row, out| {
            let (start, mut text) = (lists.value_offsets()[row] as usize, String::new());
            out.push('{');
            for at in start..start + lists.value_length(row) as usize {
                out.extend((at > start).then_some(','));
                if nulls.as_ref().is_some_and(|own| own.is_null(at)) {
                    out.push_str("NULL");
                    continue;
                }
                text.clear();
                items(at, &mut text)?;
                write!(out, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")).ok()?;
            }
            out.write_char('}').ok()
        }));
    }
    if let Some(spans) = array.as_primitive_opt::<IntervalMonthDayNanoType>() {
        return Some(Box::new(move |row, out| {
            let own = Some(spans.value(row)).filter(|own| own.nanoseconds % 1000 == 0)?;
            write!(out, "{:+} mons {:+} days {:+} microseconds", own.months, own.days, own.nanoseconds / 1000)
                .ok()
        }));
    }
    let formatter = ArrayFormatter::try_new(array, &OPTIONS).ok()?;
    let is_fine =
        matches!(array.data_type(), T::Timestamp(TimeUnit::Nanosecond, _) | T::Time64(TimeUnit::Nanosecond));
    let prefix = if native_type(array.data_type())? == "bytea" { "\\x" } else { "" };
    Some(Box::new(move |row, out| {
        let start = out.len();
        out.push_str(prefix);
        formatter.value(row).write(out).ok()?;
        let digits = || {
            out[start..]
                .split_once('.')
                .map_or(0, |(_, own)| own.bytes().take_while(u8::is_ascii_digit).count())
        };
        (!is_fine || digits() <= 6).then_some(())
    }))
}

/// In the text format of COPY.
fn lines(batch: &RecordBatch) -> Result<Bytes> {
    let misfit = |at: usize| {
        let name = batch.schema_ref().field(at).name();
        Error::new(
            ErrorKind::Value,
            format!("column \"{name}\" holds a value that PostgreSQL cannot keep exactly"),
        )
    };
    let columns = batch
        .columns()
        .iter()
        .enumerate()
        .map(|(at, own)| Ok((writer(own).ok_or_else(|| misfit(at))?, own.logical_nulls())));
    let (columns, mut out, mut text) = (columns.collect::<Result<Vec<_>>>()?, Vec::new(), String::new());
    for row in 0..batch.num_rows() {
        for (at, (write, nulls)) in columns.iter().enumerate() {
            out.extend((at > 0).then_some(b'\t'));
            if nulls.as_ref().is_some_and(|own| own.is_null(row)) {
                out.extend(b"\\N");
                continue;
            }
            text.clear();
            write(row, &mut text).ok_or_else(|| misfit(at))?;
            for byte in text.bytes() {
                match byte {
                    0 => return Err(misfit(at)),
                    b'\\' => out.extend(b"\\\\"),
                    b'\t' => out.extend(b"\\t"),
                    b'\n' => out.extend(b"\\n"),
                    b'\r' => out.extend(b"\\r"),
                    other => out.push(other),
                }
            }
        }
        out.push(b'\n');
    }
    Ok(out.into())
}

/// A transaction that lacks only its last statements.
struct Pending(Pooled<Login>, String);

#[async_trait]
impl Staged for Pending {
    async fn publish(self: Box<Self>) -> Result<()> {
        self.0.client.batch_execute(&self.1).await.map_err(failure)?;
        self.0.release().await;
        Ok(())
    }
}

#[async_trait]
impl Sink for PostgresSource {
    fn foresee(&self, table: &NewTable) -> Result<Entity> {
        if table.format.is_some() {
            return Err(Error::config("a table of PostgreSQL has no format"));
        }
        let mut names =
            table.schema.fields().iter().map(|own| own.name()).chain([&table.name.name, &table.name.schema]);
        if let Some(name) = names.find(|own| !(1..=NAME_BYTES).contains(&own.len()) || own.contains('\0')) {
            return Err(Error::config(format!(
                "PostgreSQL takes names of 1 to {NAME_BYTES} bytes, and not \"{name}\""
            )));
        }
        let variables = table.schema.fields().iter().map(|field| {
            let (name, own) = (field.name(), field.data_type());
            let unknown = || {
                Error::config(format!(
                    "PostgreSQL has no type for column \"{name}\", {}; cast it to text",
                    type_name(own)
                ))
            };
            Ok(Variable::new(name, own.clone(), native_type(own).ok_or_else(unknown)?))
        });
        Ok(Entity {
            variables: variables.collect::<Result<_>>()?,
            ..Entity::new(table.name.clone(), EntityKind::Table)
        })
    }

    async fn stage(
        &self,
        table: &NewTable,
        replaces: bool,
        mut rows: BatchStream<'_>,
    ) -> Result<Box<dyn Staged>> {
        let variables = self.foresee(table)?.variables;
        let columns =
            Vec::from_iter(variables.iter().map(|own| format!("{} {}", quoted(&own.name), own.native_type)));
        let (target, connection) = (qualified(&table.name), self.pool.get().await?);
        let own = match replaces {
            true => qualified(&EntityName::new(
                &table.name.schema,
                format!("vlake_{}", uuid::Uuid::new_v4().simple()),
            )),
            false => target.clone(),
        };
        let create = format!("{BEGIN}; CREATE TABLE {own} ({})", columns.join(", "));
        connection.client.batch_execute(&create).await.map_err(failure)?;
        // Frozen rows show also to a reader whose snapshot is older, and who would otherwise find the table empty.
        let copy = connection.client.copy_in(&format!("COPY {own} FROM STDIN (FREEZE)")).await;
        let mut copy = pin!(copy.map_err(failure)?);
        while let Some(batch) = rows.try_next().await? {
            copy.send(lines(&batch)?).await.map_err(failure)?;
        }
        copy.finish().await.map_err(failure)?;
        let key = Vec::from_iter(table.primary_key.iter().map(|own| quoted(own))).join(", ");
        let keyed = if key.is_empty() { key } else { format!("ALTER TABLE {own} ADD PRIMARY KEY ({key}); ") };
        connection.client.batch_execute(&format!("{keyed}ANALYZE {own}")).await.map_err(failure)?;
        let swap = format!(
            "DROP TABLE IF EXISTS {target}; ALTER TABLE {own} RENAME TO {}; ",
            quoted(&table.name.name)
        );
        Ok(Box::new(Pending(connection, format!("{}COMMIT", if replaces { &swap } else { "" }))))
    }

    async fn delete(&self, entity: &Entity) -> Result<()> {
        if entity.kind != EntityKind::Table {
            return Err(Error::config("only a plain table can be deleted"));
        }
        let drop = format!("{BEGIN}; DROP TABLE IF EXISTS {}; COMMIT", qualified(&entity.name));
        Box::new(Pending(self.pool.get().await?, drop)).publish().await
    }
}
