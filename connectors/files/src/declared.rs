//! What the formats share that declare their columns' types.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Schema, SchemaRef};
use vlake_connector::batch::{plain_f32, plain_f64};
use vlake_connector::{Error, Result};
use vlake_metamodel::type_name;

use crate::guess::{self, Guess};
use crate::sample::{Column, Sample};

pub fn sample(schema: &Schema, rows: Option<u64>) -> Result<Sample> {
    let (mut columns, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for field in schema.fields() {
        let fault = match field.data_type() {
            DataType::Union(..) => "is a union of several types, which SQL cannot hold",
            _ if !seen.insert(field.name()) => "is there twice",
            own => {
                columns.push(Column::new(field.name(), Guess::Declared(plain(own))));
                continue;
            }
        };
        return Err(Error::failed(format!("column \"{}\" {fault}", field.name())).about(field.name()));
    }
    Ok(Sample { columns, rows, ..Sample::default() })
}

/// Fails unless each of a file's columns that is wanted is text, or of a type that holds its values.
pub fn check(own: &Schema, wanted: &Schema) -> Result<()> {
    for (wanted, found) in
        wanted.fields().iter().filter_map(|wanted| Some((wanted, own.field_with_name(wanted.name()).ok()?)))
    {
        if *wanted.data_type() != DataType::Utf8
            && !guess::widens(&plain(found.data_type()), wanted.data_type())
        {
            let change = format!(
                "has changed from {} to {}",
                type_name(wanted.data_type()),
                type_name(found.data_type())
            );
            return Err(Error::column_changed(wanted.name(), change));
        }
    }
    Ok(())
}

/// One type for those that differ only in layout.
pub fn plain(data_type: &DataType) -> DataType {
    use DataType as T;
    match data_type {
        T::LargeUtf8 | T::Utf8View => T::Utf8,
        T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => T::Binary,
        T::Float16 => T::Float32,
        T::Date64 => T::Date32,
        T::Decimal32(precision, scale) | T::Decimal64(precision, scale) => T::Decimal128(*precision, *scale),
        T::Timestamp(unit, Some(_)) => T::Timestamp(*unit, Some("UTC".into())),
        T::Dictionary(_, values) => plain(values),
        T::List(item) | T::LargeList(item) | T::FixedSizeList(item, _) => {
            T::new_list(plain(item.data_type()), true)
        }
        other => other.clone(),
    }
}

/// The batch's columns by name and in the table's types, with NULL for those that it lacks.
pub fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let exact = CastOptions { safe: false, ..CastOptions::default() };
    let columns = schema.fields().iter().map(|field| {
        let Some(column) = batch.column_by_name(field.name()) else {
            return Ok(new_null_array(field.data_type(), batch.num_rows()));
        };
        let misfit = |cause| Error::value(field.name(), "a value that does not fit its type").quoting(cause);
        cast_with_options(column, field.data_type(), &exact).map(one_nan).map_err(misfit)
    });
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_>>()?, &rows)
        .map_err(|e| Error::failed("a batch is malformed").quoting(e))
}

fn one_nan(column: ArrayRef) -> ArrayRef {
    if let Some(floats) = column.as_primitive_opt::<Float64Type>() {
        return Arc::new(floats.unary::<_, Float64Type>(plain_f64));
    }
    if let Some(floats) = column.as_primitive_opt::<Float32Type>() {
        return Arc::new(floats.unary::<_, Float32Type>(plain_f32));
    }
    column
}
