//! What text formats share: decompression, decoding to UTF-8, and rows of text into batches.

use std::io::{self, Cursor, Read};

use arrow::datatypes::SchemaRef;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use futures::TryStreamExt;
use tokio_util::io::{StreamReader, SyncIoBridge};
use vlake_connector::batch::{BatchBuilder, ColumnBuilder};
use vlake_connector::blocking::Outlet;
use vlake_connector::{ByteStream, Error, Result, SourceConfig};

use crate::format::Compression;
use crate::guess;

/// How much of a file's text a harvest reads to find its types.
pub const SAMPLE_BYTES: u64 = 8 << 20;
/// The longest row. It bounds the memory that an unclosed quote or a file with no line breaks can take.
pub const ROW_BYTES: u64 = 64 << 20;
/// How much is looked at to find an encoding or a dialect.
const HEAD_BYTES: u64 = 1 << 20;

pub struct TextOptions {
    pub delimiter: Option<u8>,
    pub header: Option<bool>,
    encoding: Option<&'static Encoding>,
    null_values: Vec<String>,
}

impl TextOptions {
    pub fn new(config: &SourceConfig) -> Result<Self> {
        let delimiter = config.text("delimiter").map(|text| match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            [one] if !b"\"\r\n".contains(one) => Ok(*one),
            _ => Err(Error::config(format!(
                "option delimiter must be one ASCII character or tab, not \"{text}\""
            ))),
        });
        let encoding = config.text("encoding").map(|label| {
            let unknown = || {
                Error::config(format!(
                    "option encoding must be one like utf-8 or windows-1250, not \"{label}\""
                ))
            };
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
        });
        Ok(Self {
            delimiter: delimiter.transpose()?,
            header: config.flag("header"),
            encoding: encoding.transpose()?,
            null_values: config.list("null_values").map(Into::into).collect(),
        })
    }

    pub fn is_null(&self, field: &[u8]) -> bool {
        field.is_empty() || self.null_values.iter().any(|marker| marker.as_bytes() == field)
    }
}

/// A file's text in UTF-8: its beginning, and a reader of the rest.
pub struct Text {
    pub head: Vec<u8>,
    pub rest: Box<dyn Read>,
}

impl Text {
    /// Blocks, so call it off the async threads.
    pub fn open(bytes: ByteStream, compression: Option<Compression>, options: &TextOptions) -> Result<Self> {
        let raw = SyncIoBridge::new(StreamReader::new(bytes.map_err(io::Error::other)));
        let plain = Self::with_head(match compression {
            None => Box::new(raw),
            Some(Compression::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(raw)),
            Some(Compression::Zstd) => Box::new(zstd::Decoder::new(raw).map_err(unreadable)?),
            Some(Compression::Bzip2) => Box::new(bzip2::read::MultiBzDecoder::new(raw)),
            Some(Compression::Xz) => Box::new(liblzma::read::XzDecoder::new_multi_decoder(raw)),
        })?;
        let marked = Encoding::for_bom(&plain.head);
        let encoding = marked
            .map(|(encoding, _)| encoding)
            .or(options.encoding)
            .map_or_else(|| detect(&plain.head), Ok)?;
        let mut text = plain;
        text.head.drain(..marked.map_or(0, |(_, length)| length));
        // UTF-8 is checked as it is read, where a decoder would put a replacement for what is wrong.
        if encoding != UTF_8 {
            text = Self::with_head(Box::new(
                DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(text.into_reader()),
            ))?;
        }
        if text.head.iter().take(4096).any(|&byte| byte == 0) {
            return Err(Error::failed(
                "the file is not text; it may be compressed or a spreadsheet under another name",
            ));
        }
        Ok(text)
    }

    fn with_head(mut rest: Box<dyn Read>) -> Result<Self> {
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
        Ok(Self { head, rest })
    }

    pub fn into_reader(self) -> impl Read {
        Cursor::new(self.head).chain(self.rest)
    }
}

fn detect(head: &[u8]) -> Result<&'static Encoding> {
    let valid = match (head, std::str::from_utf8(head)) {
        ([1..=0xff, 0, 1..=0xff, 0, ..], _) => return Ok(UTF_16LE),
        ([0, 1..=0xff, 0, 1..=0xff, ..], _) => return Ok(UTF_16BE),
        (_, Ok(_)) => return Ok(UTF_8),
        // The head may end inside a character.
        (_, Err(fault)) if fault.error_len().is_none() && head.len() as u64 == HEAD_BYTES => {
            return Ok(UTF_8);
        }
        (_, Err(fault)) => &head[..fault.valid_up_to()],
    };
    if valid.is_ascii() {
        return Ok(WINDOWS_1252);
    }
    let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
    Err(Error::failed("the file mixes UTF-8 with another encoding; save it again in one")
        .quoting(format!("line {line}")))
}

pub fn unreadable(error: io::Error) -> Error {
    error
        .downcast::<Error>()
        .unwrap_or_else(|error| Error::failed("the file is damaged or cut short").quoting(error))
}

pub fn row_too_long() -> Error {
    Error::failed(format!(
        "a row is longer than the limit of {} MiB; a quote may be unclosed",
        ROW_BYTES >> 20
    ))
}

/// Takes values as text, and sends them on in batches.
pub struct Rows<'a> {
    batch: BatchBuilder,
    schema: SchemaRef,
    outlet: &'a Outlet,
}

impl<'a> Rows<'a> {
    pub fn new(schema: &SchemaRef, outlet: &'a Outlet) -> Result<Self> {
        Ok(Self { batch: BatchBuilder::new(schema.clone())?, schema: schema.clone(), outlet })
    }

    pub fn append(&mut self, column: usize, value: Option<&[u8]>) -> Result<()> {
        if let ColumnBuilder::Text(_) = self.batch.columns[column] {
            if value.is_some_and(|text| !text.is_ascii() && std::str::from_utf8(text).is_err()) {
                return Err(Error::failed("the text is not UTF-8; set the source's encoding option"));
            }
            return self.batch.append_text(column, value);
        }
        match value.map(<[u8]>::trim_ascii).filter(|text| !text.is_empty()) {
            Some(text) if guess::is_padded(text) && self.schema.field(column).data_type().is_numeric() => {
                Err(self.batch.misfit(column).quoting(format!("\"{}\"", String::from_utf8_lossy(text))))
            }
            value => self.batch.append_text(column, value),
        }
    }

    pub fn end_row(&mut self, bytes: usize) -> Result<()> {
        if self.batch.end_row(bytes) { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.outlet.send(self.batch.finish()?)
    }
}
