//! Builds Arrow batches value by value, with no row objects in between.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryBuilder, BooleanBuilder, ListArray, MapArray, NullBufferBuilder,
    PrimitiveBuilder, RecordBatch, RecordBatchOptions, StringArray, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Decimal256Type, DurationMicrosecondType,
    FieldRef, Fields, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    IntervalMonthDayNanoType, IntervalUnit, SchemaRef, Time64MicrosecondType, Time64NanosecondType, TimeUnit,
    TimestampMicrosecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use vlake_metamodel::type_name;

use crate::{Error, Result, parse};

/// A batch ends at this many rows or bytes, so that wide rows take no more memory than narrow ones.
pub const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 2 << 20;

/// Collects the rows of one batch after another.
pub struct BatchBuilder {
    schema: SchemaRef,
    pub columns: Vec<ColumnBuilder>,
    rows: usize,
    bytes: usize,
}

impl BatchBuilder {
    pub fn new(schema: SchemaRef) -> Result<Self> {
        let columns = schema.fields().iter().map(|field| ColumnBuilder::new(field.data_type(), 0, 0));
        Ok(Self { columns: columns.collect::<Result<_>>()?, schema, rows: 0, bytes: 0 })
    }

    /// Appends a value written as text, or NULL.
    #[inline]
    pub fn append_text(&mut self, column: usize, text: Option<&[u8]>) -> Result<()> {
        match text {
            None => self.columns[column].append_null(),
            Some(text) => {
                if self.columns[column].append_text(text).is_none() {
                    let shown = String::from_utf8_lossy(&text[..text.len().min(80)]);
                    return Err(self.misfit(column).quoting(format!("\"{shown}\"")));
                }
            }
        }
        Ok(())
    }

    /// The error for a value that the column's type cannot hold.
    pub fn misfit(&self, column: usize) -> Error {
        let field = self.schema.field(column);
        Error::value(
            field.name(),
            format!("a value that does not fit its type, {}", type_name(field.data_type())),
        )
    }

    /// Counts a row of about `bytes` bytes, after each column has had its value. True if the batch is full.
    #[inline]
    pub fn end_row(&mut self, bytes: usize) -> bool {
        self.rows += 1;
        self.bytes += bytes;
        self.rows >= BATCH_ROWS || self.bytes >= BATCH_BYTES
    }

    /// Takes the rows so far, and makes room for as many again.
    pub fn finish(&mut self) -> Result<RecordBatch> {
        let mut arrays = Vec::with_capacity(self.columns.len());
        for (column, field) in self.columns.iter_mut().zip(self.schema.fields()) {
            let array =
                column.finish().ok_or_else(|| Error::value(field.name(), "text that is not valid UTF-8"))?;
            let bytes = array.as_string_opt::<i32>().map_or(0, |text| text.values().len().min(BATCH_BYTES));
            *column = ColumnBuilder::new(field.data_type(), array.len(), bytes + bytes / 16)?;
            arrays.push(array);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        (self.rows, self.bytes) = (0, 0);
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
            .map_err(|e| Error::failed(format!("a batch is malformed: {e}")))
    }
}

/// The values of one column. A connector appends to the variant that it expects.
pub enum ColumnBuilder {
    Boolean(BooleanBuilder),
    Int8(PrimitiveBuilder<Int8Type>),
    Int16(PrimitiveBuilder<Int16Type>),
    Int32(PrimitiveBuilder<Int32Type>),
    Int64(PrimitiveBuilder<Int64Type>),
    UInt8(PrimitiveBuilder<UInt8Type>),
    UInt16(PrimitiveBuilder<UInt16Type>),
    UInt32(PrimitiveBuilder<UInt32Type>),
    UInt64(PrimitiveBuilder<UInt64Type>),
    Float32(PrimitiveBuilder<Float32Type>),
    Float64(PrimitiveBuilder<Float64Type>),
    Decimal128 {
        values: PrimitiveBuilder<Decimal128Type>,
        precision: u8,
        scale: i8,
    },
    Decimal256 {
        values: PrimitiveBuilder<Decimal256Type>,
        precision: u8,
        scale: i8,
    },
    Date(PrimitiveBuilder<Date32Type>),
    Time(PrimitiveBuilder<Time64MicrosecondType>),
    TimeNanos(PrimitiveBuilder<Time64NanosecondType>),
    Timestamp {
        values: PrimitiveBuilder<TimestampMicrosecondType>,
        zoned: bool,
    },
    Duration(PrimitiveBuilder<DurationMicrosecondType>),
    Interval(PrimitiveBuilder<IntervalMonthDayNanoType>),
    /// Bytes that are checked to be UTF-8 once for the whole batch.
    Text(BinaryBuilder),
    Binary(BinaryBuilder),
    List(Box<ListBuilder>),
    /// A list whose items are structs of a key, which is never NULL, and a value.
    Map(Box<ListBuilder>),
    Struct(StructBuilder),
}

pub struct ListBuilder {
    field: FieldRef,
    pub items: ColumnBuilder,
    lengths: Vec<usize>,
    nulls: NullBufferBuilder,
}

pub struct StructBuilder {
    fields: Fields,
    pub parts: Vec<ColumnBuilder>,
    nulls: NullBufferBuilder,
}

impl StructBuilder {
    /// Closes a struct, once each of its parts has had a value.
    pub fn end_struct(&mut self) {
        self.nulls.append_non_null();
    }
}

impl ListBuilder {
    fn new(field: &FieldRef, rows: usize) -> Result<Box<Self>> {
        Ok(Box::new(Self {
            field: field.clone(),
            items: ColumnBuilder::new(field.data_type(), 0, 0)?,
            lengths: Vec::with_capacity(rows),
            nulls: NullBufferBuilder::new(rows),
        }))
    }

    /// Closes a list whose `length` items have been appended.
    pub fn end_list(&mut self, length: usize) {
        self.lengths.push(length);
        self.nulls.append_non_null();
    }
}

/// Runs `$plain` on the Arrow builder of whichever variant has one.
macro_rules! with_builder {
    ($column:expr, $values:ident => $plain:expr, $($other:pat => $then:expr),+) => {
        match $column {
            $($other => $then,)+
            Self::Boolean($values) => $plain,
            Self::Int8($values) => $plain,
            Self::Int16($values) => $plain,
            Self::Int32($values) => $plain,
            Self::Int64($values) => $plain,
            Self::UInt8($values) => $plain,
            Self::UInt16($values) => $plain,
            Self::UInt32($values) => $plain,
            Self::UInt64($values) => $plain,
            Self::Float32($values) => $plain,
            Self::Float64($values) => $plain,
            Self::Decimal128 { values: $values, .. } => $plain,
            Self::Decimal256 { values: $values, .. } => $plain,
            Self::Date($values) => $plain,
            Self::Time($values) => $plain,
            Self::TimeNanos($values) => $plain,
            Self::Timestamp { values: $values, .. } => $plain,
            Self::Duration($values) => $plain,
            Self::Interval($values) => $plain,
            Self::Binary($values) => $plain,
        }
    };
}

impl ColumnBuilder {
    /// A builder with room for `rows` values, and for `bytes` of text.
    pub fn new(data_type: &DataType, rows: usize, bytes: usize) -> Result<Self> {
        fn of<T: ArrowPrimitiveType>(data_type: &DataType, rows: usize) -> PrimitiveBuilder<T> {
            PrimitiveBuilder::with_capacity(rows).with_data_type(data_type.clone())
        }
        Ok(match data_type {
            DataType::Boolean => Self::Boolean(BooleanBuilder::with_capacity(rows)),
            DataType::Int8 => Self::Int8(of(data_type, rows)),
            DataType::Int16 => Self::Int16(of(data_type, rows)),
            DataType::Int32 => Self::Int32(of(data_type, rows)),
            DataType::Int64 => Self::Int64(of(data_type, rows)),
            DataType::UInt8 => Self::UInt8(of(data_type, rows)),
            DataType::UInt16 => Self::UInt16(of(data_type, rows)),
            DataType::UInt32 => Self::UInt32(of(data_type, rows)),
            DataType::UInt64 => Self::UInt64(of(data_type, rows)),
            DataType::Float32 => Self::Float32(of(data_type, rows)),
            DataType::Float64 => Self::Float64(of(data_type, rows)),
            &DataType::Decimal128(precision, scale) => {
                Self::Decimal128 { values: of(data_type, rows), precision, scale }
            }
            &DataType::Decimal256(precision, scale) => {
                Self::Decimal256 { values: of(data_type, rows), precision, scale }
            }
            DataType::Date32 => Self::Date(of(data_type, rows)),
            DataType::Time64(TimeUnit::Microsecond) => Self::Time(of(data_type, rows)),
            DataType::Time64(TimeUnit::Nanosecond) => Self::TimeNanos(of(data_type, rows)),
            DataType::Timestamp(TimeUnit::Microsecond, zone) => {
                Self::Timestamp { values: of(data_type, rows), zoned: zone.is_some() }
            }
            DataType::Duration(TimeUnit::Microsecond) => Self::Duration(of(data_type, rows)),
            DataType::Interval(IntervalUnit::MonthDayNano) => Self::Interval(of(data_type, rows)),
            DataType::Utf8 => Self::Text(BinaryBuilder::with_capacity(rows, bytes)),
            DataType::Binary => Self::Binary(BinaryBuilder::with_capacity(rows, bytes)),
            DataType::List(field) => Self::List(ListBuilder::new(field, rows)?),
            DataType::Map(entries, false) => Self::Map(ListBuilder::new(entries, rows)?),
            DataType::Struct(fields) => Self::Struct(StructBuilder {
                fields: fields.clone(),
                parts: fields
                    .iter()
                    .map(|field| Self::new(field.data_type(), rows, 0))
                    .collect::<Result<_>>()?,
                nulls: NullBufferBuilder::new(rows),
            }),
            other => {
                return Err(Error::failed(format!("values of type {} cannot be built", type_name(other))));
            }
        })
    }

    #[inline]
    pub fn append_null(&mut self) {
        with_builder!(self, values => values.append_null(),
            Self::Text(values) => values.append_null(),
            Self::List(list) | Self::Map(list) => {
                list.lengths.push(0);
                list.nulls.append_null();
            },
            Self::Struct(parts) => {
                parts.parts.iter_mut().for_each(Self::append_null);
                parts.nulls.append_null();
            }
        );
    }

    /// Appends a value written as text, unless the type cannot hold it exactly. A time without an offset is
    /// taken as UTC in a column with a time zone.
    #[inline]
    pub fn append_text(&mut self, text: &[u8]) -> Option<()> {
        match self {
            Self::Text(values) | Self::Binary(values) => values.append_value(text),
            Self::Boolean(values) => values.append_value(parse::boolean(text)?),
            Self::Int8(values) => values.append_value(parse::number(text)?),
            Self::Int16(values) => values.append_value(parse::number(text)?),
            Self::Int32(values) => values.append_value(parse::number(text)?),
            Self::Int64(values) => values.append_value(parse::number(text)?),
            Self::UInt8(values) => values.append_value(parse::number(text)?),
            Self::UInt16(values) => values.append_value(parse::number(text)?),
            Self::UInt32(values) => values.append_value(parse::number(text)?),
            Self::UInt64(values) => values.append_value(parse::number(text)?),
            Self::Float32(values) => {
                let wide = parse::float(text)?;
                values.append_value(Some(wide as f32).filter(|own| own.is_finite() == wide.is_finite())?);
            }
            Self::Float64(values) => values.append_value(parse::float(text)?),
            Self::Decimal128 { values, precision, scale } => {
                values.append_value(parse::decimal(text, *precision, *scale)?)
            }
            Self::Decimal256 { values, precision, scale } => {
                values.append_value(parse::decimal(text, *precision, *scale)?)
            }
            Self::Date(values) => values.append_value(parse::date(text)?),
            Self::Time(values) => {
                values.append_value(
                    parse::span(text).filter(|time| (0..parse::MICROS_PER_DAY).contains(time))?,
                );
            }
            Self::Timestamp { values, zoned } => {
                let (micros, has_offset) = parse::timestamp(text)?;
                values.append_value((*zoned || !has_offset).then_some(micros)?);
            }
            Self::Duration(values) => values.append_value(parse::span(text)?),
            Self::TimeNanos(_) | Self::Interval(_) | Self::List(_) | Self::Map(_) | Self::Struct(_) => {
                return None;
            }
        }
        Some(())
    }

    /// The values so far, unless some text among them is not UTF-8.
    pub fn finish(&mut self) -> Option<ArrayRef> {
        Some(with_builder!(self, values => Arc::new(values.finish()),
            Self::Text(values) => Arc::new(StringArray::try_from_binary(values.finish()).ok()?),
            Self::List(list) => {
                let offsets = OffsetBuffer::from_lengths(list.lengths.drain(..));
                Arc::new(ListArray::try_new(list.field.clone(), offsets, list.items.finish()?, list.nulls.finish()).ok()?)
            },
            Self::Map(map) => {
                let offsets = OffsetBuffer::from_lengths(map.lengths.drain(..));
                let entries = map.items.finish()?.as_struct_opt()?.clone();
                Arc::new(MapArray::try_new(map.field.clone(), offsets, entries, map.nulls.finish(), false).ok()?)
            },
            Self::Struct(StructBuilder { fields, parts, nulls }) => {
                let parts = parts.iter_mut().map(Self::finish).collect::<Option<_>>()?;
                Arc::new(StructArray::try_new(fields.clone(), parts, nulls.finish()).ok()?)
            }
        ))
    }
}

/// A NaN with its sign set would sort first, and be unequal to other NaNs.
pub fn plain_f64(float: f64) -> f64 {
    if float.is_nan() { f64::NAN } else { float }
}

pub fn plain_f32(float: f32) -> f32 {
    if float.is_nan() { f32::NAN } else { float }
}
