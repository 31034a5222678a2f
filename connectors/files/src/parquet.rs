//! Describing and reading a Parquet file.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::basic::Type as Physical;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use vlake_connector::batch::BATCH_ROWS;
use vlake_connector::{BatchStream, Error, Result, Select};
use vlake_metamodel::{list_type, map_type, struct_type, timestamp_type, timestamptz_type};

use crate::sample::Sample;
use crate::store::{File, Store};
use crate::{declared, prune};

pub struct Parquet {
    reader: Reader,
    metadata: ArrowReaderMetadata,
}

impl Parquet {
    pub async fn open(store: &Store, file: &File) -> Result<Self> {
        let mut reader = Reader { store: store.clone(), file: file.clone() };
        let footer = reader.get_metadata(None).await.map_err(failure)?;
        let metadata =
            ArrowReaderMetadata::try_new(footer.clone(), ArrowReaderOptions::new()).map_err(failure)?;
        let is_wide = Vec::from_iter(
            metadata.parquet_schema().columns().iter().map(|own| own.physical_type() == Physical::INT96),
        );
        if !is_wide.contains(&true) {
            return Ok(Self { reader, metadata });
        }
        let mut is_wide = is_wide.into_iter();
        let fields = metadata.schema().fields().iter().map(|field| in_microseconds(field, &mut is_wide));
        let options =
            ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        Ok(Self { reader, metadata: ArrowReaderMetadata::try_new(footer, options).map_err(failure)? })
    }

    pub fn schema(&self) -> &Schema {
        self.metadata.schema()
    }

    /// What its writer says of it, with `created_by`, and `int96` if it has such timestamps.
    pub fn notes(&self) -> HashMap<String, String> {
        let (file, columns) =
            (self.metadata.metadata().file_metadata(), self.metadata.parquet_schema().columns());
        let own = file
            .key_value_metadata()
            .into_iter()
            .flatten()
            .map(|own| (own.key.as_str(), own.value.as_deref()));
        let is_wide = columns.iter().any(|own| own.physical_type() == Physical::INT96);
        let all = own.chain([("created_by", file.created_by()), ("int96", is_wide.then_some(""))]);
        all.filter_map(|(key, value)| Some((key.into(), value?.into()))).collect()
    }

    pub fn sample(&self) -> Result<Sample> {
        declared::sample(
            self.metadata.schema(),
            self.metadata.metadata().file_metadata().num_rows().try_into().ok(),
        )
    }

    /// The columns of `schema`, from the row groups that begin within `bytes` and may match the select.
    pub fn read(
        self,
        select: &Select<'_>,
        schema: SchemaRef,
        bytes: &Range<u64>,
    ) -> Result<BatchStream<'static>> {
        let own = self.metadata.schema();
        let roots =
            Vec::from_iter(schema.fields().iter().filter_map(|wanted| own.index_of(wanted.name()).ok()));
        let groups = self.metadata.metadata().row_groups().iter().enumerate().filter(|(_, group)| {
            let start = group.columns().first().map_or(0, |column| column.byte_range().0);
            bytes.contains(&start) && prune::may_match(select, &|column| self.bounds(column, group))
        });
        let groups = groups.map(|(at, _)| at).collect();
        let columns = ProjectionMask::roots(self.metadata.parquet_schema(), roots);
        let builder = ParquetRecordBatchStreamBuilder::new_with_metadata(self.reader, self.metadata);
        let batches = builder
            .with_projection(columns)
            .with_row_groups(groups)
            .with_batch_size(BATCH_ROWS)
            .build()
            .map_err(failure)?;
        Ok(batches.map(move |batch| declared::conform(&batch.map_err(failure)?, &schema)).boxed())
    }

    /// A column's least and greatest value in a row group. Old writers ordered bytes and unsigned numbers wrongly.
    fn bounds(&self, column: &str, group: &RowGroupMetaData) -> Option<(ArrayRef, ArrayRef)> {
        let statistics =
            StatisticsConverter::try_new(column, self.metadata.schema(), self.metadata.parquet_schema())
                .ok()?;
        if group.column(statistics.parquet_column_index()?).statistics()?.is_min_max_deprecated() {
            return None;
        }
        let known = |bound: ParquetResult<ArrayRef>| bound.ok().filter(|bound| bound.is_valid(0));
        known(statistics.row_group_mins([group])).zip(known(statistics.row_group_maxes([group])))
    }
}

/// Spark's and Hive's 96-bit timestamps would wrap around in nanoseconds, as 9999-12-31 does. `is_wide` tells of each
/// of the file's leaves in turn whether it is one.
fn in_microseconds(field: &FieldRef, is_wide: &mut dyn Iterator<Item = bool>) -> FieldRef {
    use DataType as T;
    let data_type = match field.data_type() {
        T::Struct(fields) => T::Struct(fields.iter().map(|own| in_microseconds(own, is_wide)).collect()),
        T::List(item) => T::List(in_microseconds(item, is_wide)),
        T::LargeList(item) => T::LargeList(in_microseconds(item, is_wide)),
        T::ListView(item) => T::ListView(in_microseconds(item, is_wide)),
        T::LargeListView(item) => T::LargeListView(in_microseconds(item, is_wide)),
        T::FixedSizeList(item, size) => T::FixedSizeList(in_microseconds(item, is_wide), *size),
        T::Map(entry, is_sorted) => T::Map(in_microseconds(entry, is_wide), *is_sorted),
        _ if is_wide.next() == Some(true) => timestamp_type(),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

pub fn declared_types() -> Vec<(&'static str, DataType)> {
    use DataType as T;
    vec![
        ("BOOLEAN", T::Boolean),
        ("INT32", T::Int32),
        ("INT64", T::Int64),
        ("INT(8, true)", T::Int8),
        ("INT(16, true)", T::Int16),
        ("INT(64, false)", T::UInt64),
        ("FLOAT", T::Float32),
        ("DOUBLE", T::Float64),
        ("DECIMAL(20, 4)", T::Decimal128(20, 4)),
        ("STRING", T::Utf8),
        ("BYTE_ARRAY", T::Binary),
        ("DATE", T::Date32),
        ("TIME(NANOS)", T::Time64(TimeUnit::Nanosecond)),
        ("TIMESTAMP(MICROS, false)", timestamp_type()),
        ("TIMESTAMP(MICROS, true)", timestamptz_type()),
        ("LIST of INT32", list_type(T::Int32)),
        ("MAP of STRING to INT32", map_type(T::Utf8, T::Int32)),
        ("group of INT32 x and y", struct_type([("x", T::Int32), ("y", T::Int32)])),
    ]
}

fn failure(error: ParquetError) -> Error {
    if let ParquetError::External(cause) = &error
        && let Some(own) = cause.downcast_ref::<Error>()
    {
        return own.clone();
    }
    Error::failed("the file is not Parquet, or is damaged or cut short").quoting(error)
}

struct Reader {
    store: Store,
    file: File,
}

impl Reader {
    async fn range(&self, range: Range<u64>) -> ParquetResult<Bytes> {
        self.store.range(&self.file, range).await.map_err(|error| ParquetError::External(Box::new(error)))
    }
}

impl AsyncFileReader for Reader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        self.range(range).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, ParquetResult<Vec<Bytes>>> {
        let reader = &*self;
        async move { object_store::coalesce_ranges(&ranges, |range| reader.range(range), 256 << 10).await }
            .boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, ParquetResult<Arc<ParquetMetaData>>> {
        let (footer, size) =
            (ParquetMetaDataReader::new().with_prefetch_hint(Some(64 << 10)), self.file.size);
        async move { footer.load_and_finish(self, size).await.map(Arc::new) }.boxed()
    }
}
