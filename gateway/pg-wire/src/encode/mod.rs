//! Arrow's values in PostgreSQL's text and binary formats, written straight into the socket's buffer.

mod numbers;
mod times;

use arrow::array::timezone::Tz;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::NullBuffer;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{ArrowPrimitiveType, DataType};
use postgres_types::{Kind, Type};
use vlake_cells::Cells;
use vlake_pg_catalog::{Column, quote_item};

pub use self::times::EPOCH_DAYS;
use crate::failure::{Failure, Result};

/// Appends a row's value, which is not NULL, or says why it cannot.
type Writer = Box<dyn Fn(usize, &mut Vec<u8>) -> Written + Send + Sync>;
type Written<T = ()> = std::result::Result<T, String>;

#[derive(Clone, Copy)]
struct Manner {
    is_binary: bool,
    zone: Option<Tz>,
}

/// For the rows of one batch.
pub struct Encoder(Vec<(String, Option<NullBuffer>, Writer)>);

fn unwritable(column: &str, why: &str) -> Failure {
    Failure::new("22000", format!("the column {column} cannot be sent: {why}"))
}

/// Writes a message, or nothing of it.
pub fn framed(tag: u8, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>) -> Result) -> Result {
    let start = out.len();
    out.extend_from_slice(&[tag, 0, 0, 0, 0]);
    let too_long = |_| Failure::new("54000", "a row is longer than the protocol's limit of 2 GiB");
    let length = body(out).and_then(|()| i32::try_from(out.len() - start - 1).map_err(too_long));
    let length = length.inspect_err(|_| out.truncate(start))?;
    out[start + 1..start + 5].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

/// A value with its length before it, or the mark of a NULL.
#[inline]
fn counted(nulls: Option<&NullBuffer>, write: &Writer, row: usize, out: &mut Vec<u8>) -> Written {
    let start = out.len();
    out.extend_from_slice(&[0xff; 4]);
    if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
        write(row, out)?;
        let length = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    }
    Ok(())
}

impl Encoder {
    pub fn new(batch: &RecordBatch, columns: &[Column], binary: &[bool], zone: Option<Tz>) -> Result<Self> {
        let each = batch.columns().iter().zip(columns).zip(binary).map(|((array, column), &is_binary)| {
            let write = writer(array, &column.r#type, Manner { is_binary, zone });
            Ok((
                column.name.clone(),
                array.logical_nulls(),
                write.map_err(|why| unwritable(&column.name, &why))?,
            ))
        });
        each.collect::<Result<_>>().map(Self)
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// The body of a row's message.
    pub fn values(&self, row: usize, out: &mut Vec<u8>) -> Result {
        out.extend_from_slice(&(self.0.len() as u16).to_be_bytes());
        self.0.iter().try_for_each(|(name, nulls, write)| {
            counted(nulls.as_ref(), write, row, out).map_err(|why| unwritable(name, &why))
        })
    }

    /// Gives false for NULL.
    pub fn cell(&self, column: usize, row: usize, out: &mut Vec<u8>) -> Result<bool> {
        let (name, nulls, write) = &self.0[column];
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(false);
        }
        write(row, out).map(|()| true).map_err(|why| unwritable(name, &why))
    }
}

fn cast(array: &ArrayRef, to: &DataType) -> Written<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
        .map_err(|cause| cause.to_string())
}

fn infallible(write: impl Fn(usize, &mut Vec<u8>) + Send + Sync + 'static) -> Writer {
    Box::new(move |row, out| {
        write(row, out);
        Ok(())
    })
}

/// For the array's values as those of `T`.
fn primitive<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    write: impl Fn(T::Native, &mut Vec<u8>) + Send + Sync + 'static,
) -> Written<Writer> {
    let array = if array.as_primitive_opt::<T>().is_some() { array } else { &cast(array, &T::DATA_TYPE)? };
    let values = array.as_primitive::<T>().values().clone();
    Ok(infallible(move |row, out| write(values[row], out)))
}

fn writer(array: &ArrayRef, r#type: &Type, manner: Manner) -> Written<Writer> {
    if let DataType::Dictionary(_, values) = array.data_type() {
        return writer(&cast(array, values)?, r#type, manner);
    }
    if let Kind::Array(item) = r#type.kind() {
        return list(array, item, *r#type == Type::INT2_VECTOR, manner);
    }
    Ok(match (r#type, manner.is_binary) {
        (&Type::BOOL, is_binary) => {
            let (values, marks) = (
                cast(array, &DataType::Boolean)?.as_boolean().values().clone(),
                if is_binary { [0, 1] } else { *b"ft" },
            );
            infallible(move |row, out| out.push(marks[usize::from(values.value(row))]))
        }
        (
            &Type::INT2
            | &Type::INT4
            | &Type::INT8
            | &Type::OID
            | &Type::FLOAT4
            | &Type::FLOAT8
            | &Type::NUMERIC,
            is_binary,
        ) => numbers::writer(array, r#type, is_binary)?,
        (&Type::DATE | &Type::TIME | &Type::TIMESTAMP | &Type::TIMESTAMPTZ | &Type::INTERVAL, _) => {
            times::writer(array, r#type, manner)?
        }
        (&Type::BYTEA, is_binary) => {
            let values = cast(array, &DataType::LargeBinary)?.as_binary::<i64>().clone();
            infallible(move |row, out| match is_binary {
                true => out.extend_from_slice(values.value(row)),
                false => out.extend(b"\\x".iter().chain(hex::encode(values.value(row)).as_bytes())),
            })
        }
        _ => {
            let texts =
                if array.data_type().is_string() { cast(array, &DataType::Utf8)? } else { as_text(array)? };
            let texts = texts.as_string::<i32>().clone();
            infallible(move |row, out| out.extend_from_slice(texts.value(row).as_bytes()))
        }
    })
}

/// As REST gives it, which for nested values is JSON.
fn as_text(array: &ArrayRef) -> Written<ArrayRef> {
    Cells::texts(array).map_err(|cause| cause.to_string())
}

/// The catalogs' vectors count from 0, and are written with spaces.
fn list(array: &ArrayRef, item_type: &Type, is_vector: bool, manner: Manner) -> Written<Writer> {
    let (DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _)) =
        array.data_type()
    else {
        return Err("it is not a list".into());
    };
    let lists = cast(array, &DataType::List(item.clone()))?;
    let (offsets, items) = (lists.as_list::<i32>().offsets().clone(), lists.as_list::<i32>().values());
    let (nulls, write, oid) = (items.logical_nulls(), writer(items, item_type, manner)?, item_type.oid());
    Ok(Box::new(move |row, out| {
        let mut items = offsets[row] as usize..offsets[row + 1] as usize;
        let is_null = |item: usize| nulls.as_ref().is_some_and(|nulls| nulls.is_null(item));
        if manner.is_binary {
            let header = [
                u32::from(!items.is_empty()),
                items.clone().any(is_null).into(),
                oid,
                items.len() as u32,
                (!is_vector).into(),
            ];
            out.extend(
                header[..if items.is_empty() { 3 } else { 5 }].iter().flat_map(|word| word.to_be_bytes()),
            );
            return items.try_for_each(|item| counted(nulls.as_ref(), &write, item, out));
        }
        out.extend((!is_vector).then_some(b'{'));
        for item in items.clone() {
            out.extend((item > items.start).then_some(if is_vector { b' ' } else { b',' }));
            let start = out.len();
            if is_null(item) {
                out.extend(b"NULL")
            } else {
                write(item, out).map(|()| quote_item(out, start))?
            }
        }
        out.extend((!is_vector).then_some(b'}'));
        Ok(())
    }))
}
