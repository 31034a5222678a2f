//! Batches as Flight's messages.

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use arrow_flight::FlightData;
use arrow_flight::encode::{DictionaryHandling, FlightDataEncoderBuilder};
use arrow_flight::error::FlightError;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::calls::Result;

pub type Messages<T> = BoxStream<'static, Result<T>>;

/// Clients take 4 MiB unless they are told otherwise.
const MOST_BATCH_BYTES: usize = 3 << 20;

fn encoder(schema: SchemaRef) -> FlightDataEncoderBuilder {
    let encoder = FlightDataEncoderBuilder::new().with_dictionary_handling(DictionaryHandling::Hydrate);
    encoder.with_max_flight_data_size(usize::MAX).with_schema(schema)
}

/// The schema that a stream of these columns will have.
pub fn as_sent(schema: SchemaRef) -> Schema {
    Schema::clone(&encoder(schema.clone()).build(stream::empty()).known_schema().unwrap_or(schema))
}

/// The library would count the whole of a buffer that a batch is only a slice of, and split far too finely.
fn split(batch: RecordBatch, pieces: &mut Vec<RecordBatch>) {
    let bytes =
        batch.columns().iter().map(|own| own.to_data().get_slice_memory_size().unwrap_or(0)).sum::<usize>();
    let rows = batch.num_rows().div_ceil(bytes / MOST_BATCH_BYTES + 1).max(1);
    let is_flat = batch.columns().iter().all(|own| !own.data_type().is_nested());
    for start in (0..batch.num_rows()).step_by(rows) {
        let piece = batch.slice(start, rows.min(batch.num_rows() - start));
        // Rows may differ in size. A slice of a list is counted with all of its items, so that is split only once.
        if is_flat && rows < batch.num_rows() { split(piece, pieces) } else { pieces.push(piece) }
    }
}

pub fn encoded(
    schema: SchemaRef,
    batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
) -> Messages<FlightData> {
    let pieces = batches.map_ok(|batch| {
        let mut pieces = Vec::new();
        split(batch, &mut pieces);
        stream::iter(pieces).map(Ok::<_, FlightError>)
    });
    encoder(schema).build(pieces.map_err(FlightError::from).try_flatten()).err_into().boxed()
}

pub fn one<T: Send + 'static>(message: T) -> Messages<T> {
    stream::iter([Ok(message)]).boxed()
}
