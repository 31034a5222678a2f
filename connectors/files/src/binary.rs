//! Avro, ORC and Arrow IPC. Their readers block, so all of this runs off the async threads.

use std::io::{self, BufRead, Cursor, Read};

use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::ipc::reader::StreamDecoder;
use bytes::Bytes;
use orc_rust::projection::ProjectionMask;
use orc_rust::{ArrowReaderBuilder, TimestampPrecision};
use tokio::runtime::Handle;
use vlake_connector::batch::BATCH_ROWS;
use vlake_connector::{Error, ErrorKind, Result};

use crate::format::Format;
use crate::store::{File, Store};
use crate::text;

const ARROW_MAGIC: &[u8] = b"ARROW1";

pub struct Opened {
    pub schema: SchemaRef,
    pub rows: Option<u64>,
    pub batches: Box<dyn Iterator<Item = Result<RecordBatch>>>,
}

#[derive(Clone)]
pub struct Binary {
    pub store: Store,
    pub file: File,
}

fn damaged(format: &str, cause: impl std::error::Error + 'static) -> Error {
    let mut causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |own| own.source());
    let own =
        causes.find_map(|own| own.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref::<Error>()).cloned();
    own.unwrap_or_else(|| {
        Error::failed(format!("the file is not {format}, or is damaged or cut short")).quoting(cause)
    })
}

fn of_orc(cause: arrow::error::ArrowError) -> Error {
    let why = "a timestamp has nanoseconds, or lies too far off, and cannot be read exactly";
    if cause.to_string().contains("while decoding timestamp") {
        Error::new(ErrorKind::Value, why)
    } else {
        damaged("ORC", cause)
    }
}

impl Binary {
    /// Where the format allows it, only the `wanted` columns are read.
    pub fn open(self, format: Format, wanted: Option<&Schema>) -> Result<Opened> {
        match format {
            Format::Avro => self.avro(),
            Format::Orc => self.orc(wanted),
            _ => self.arrow(),
        }
    }

    fn stream(&self) -> Result<impl BufRead + use<>> {
        Ok(text::blocking_reader(Handle::current().block_on(self.store.bytes(&self.file.path))?)
            .take(self.file.size))
    }

    fn range(&self, start: u64, length: u64) -> Result<Bytes> {
        let end = start.checked_add(length).filter(|end| *end <= self.file.size);
        let end = end.ok_or_else(|| Error::failed("the file is damaged or cut short"))?;
        if length == 0 {
            Ok(Bytes::new())
        } else {
            Handle::current().block_on(self.store.range(&self.file, start..end))
        }
    }

    fn tail(&self, length: u64) -> Result<Bytes> {
        self.range(self.file.size.saturating_sub(length), length)
    }

    fn avro(self) -> Result<Opened> {
        // One request at a time, since a store may have one connection.
        let tail = self.tail(self.file.size.min(16))?;
        let reader =
            arrow_avro::reader::ReaderBuilder::new().with_batch_size(BATCH_ROWS).build(self.stream()?);
        let reader = reader.map_err(|cause| damaged("Avro", cause))?;
        // The reader takes half a block for the end of the file. Each whole one ends in the header's marker.
        if *tail != reader.avro_header().sync() {
            return Err(Error::failed("the file is cut short"));
        }
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let notes = reader.avro_header().metadata().map(|(key, value)| (text(key), text(value))).collect();
        let schema = Schema::new_with_metadata(reader.schema().fields().clone(), notes).into();
        Ok(Opened {
            schema,
            rows: None,
            batches: Box::new(reader.map(|batch| batch.map_err(|cause| damaged("Avro", cause)))),
        })
    }

    fn orc(self, wanted: Option<&Schema>) -> Result<Opened> {
        let builder = ArrowReaderBuilder::try_new(self).map_err(|cause| damaged("ORC", cause))?;
        let mut builder =
            builder.with_batch_size(BATCH_ROWS).with_timestamp_precision(TimestampPrecision::Microsecond);
        let (schema, rows) = (builder.schema(), Some(builder.file_metadata().number_of_rows()));
        if let Some(wanted) = wanted {
            let names = Vec::from_iter(wanted.fields().iter().map(|field| field.name()));
            let columns = ProjectionMask::named_roots(builder.file_metadata().root_data_type(), &names);
            builder = builder.with_projection(columns);
        }
        Ok(Opened { schema, rows, batches: Box::new(builder.build().map(|batch| batch.map_err(of_orc))) })
    }

    /// The file format is the stream format between a mark and a footer.
    fn arrow(self) -> Result<Opened> {
        let (start, mut end) = (self.range(0, self.file.size.min(72))?, self.file.size);
        let padding = start
            .strip_prefix(ARROW_MAGIC)
            .map(|rest| ARROW_MAGIC.len() + rest.iter().take_while(|byte| **byte == 0).count());
        if padding.is_some() {
            let tail = self.tail(10)?;
            let footer = tail
                .split_first_chunk()
                .filter(|(_, mark)| *mark == ARROW_MAGIC)
                .map(|(length, _)| u32::from_le_bytes(*length));
            end = footer
                .and_then(|length| end.checked_sub(u64::from(length) + 10))
                .ok_or_else(|| Error::failed("the file is cut short"))?;
        }
        let mut input = self.stream()?.take(end);
        io::copy(&mut input.by_ref().take(padding.unwrap_or(0) as u64 / 8 * 8), &mut io::sink())
            .map_err(text::unreadable)?;
        let mut stream = IpcStream { input, decoder: StreamDecoder::new(), pending: Buffer::default() };
        let first = stream.batch()?;
        let schema =
            stream.decoder.schema().ok_or_else(|| Error::failed("the file is not Arrow, or is cut short"))?;
        let rest = std::iter::from_fn(move || stream.batch().transpose());
        Ok(Opened { schema, rows: None, batches: Box::new(first.map(Ok).into_iter().chain(rest)) })
    }
}

/// It is pushed what there is, so no length that a damaged file claims is ever set aside.
struct IpcStream<R> {
    input: R,
    decoder: StreamDecoder,
    pending: Buffer,
}

impl<R: Read> IpcStream<R> {
    fn batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if self.pending.is_empty() {
                let mut more = Vec::new();
                if self.input.by_ref().take(1 << 20).read_to_end(&mut more).map_err(text::unreadable)? == 0 {
                    return self.decoder.finish().map(|()| None).map_err(|cause| damaged("Arrow", cause));
                }
                self.pending = more.into();
            }
            if let Some(batch) =
                self.decoder.decode(&mut self.pending).map_err(|cause| damaged("Arrow", cause))?
            {
                return Ok(Some(batch));
            }
        }
    }
}

impl orc_rust::reader::ChunkReader for Binary {
    type T = Cursor<Bytes>;

    fn len(&self) -> u64 {
        self.file.size
    }

    fn get_read(&self, start: u64) -> io::Result<Self::T> {
        self.get_bytes(start, self.file.size.saturating_sub(start)).map(Cursor::new)
    }

    fn get_bytes(&self, start: u64, length: u64) -> io::Result<Bytes> {
        self.range(start, length).map_err(io::Error::other)
    }
}
