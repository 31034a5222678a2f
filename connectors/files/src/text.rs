//! What text formats share: decompression, decoding to UTF-8, and rows of text into batches.

use std::io::{self, Cursor, Read};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use futures::TryStreamExt;
use tokio_util::io::{StreamReader, SyncIoBridge};
use vlake_connector::batch::{BatchBuilder, ColumnBuilder};
use vlake_connector::{ByteStream, Error, ErrorKind, Result, parse};
use vlake_metamodel::type_name;

use crate::format::Compression;
use crate::guess;
use crate::options::TextOptions;

/// How much of a file's text a harvest reads to find its types.
pub const SAMPLE_BYTES: u64 = 8 << 20;
/// The longest row. It bounds the memory that an unclosed quote or a file with no line breaks can take.
pub const ROW_BYTES: u64 = 64 << 20;
/// The cure for a value that does not fit.
pub const HARVEST: &str = "harvest the source again, which widens the type";
pub const MOST_COLUMNS: usize = 10_000;
/// How much is looked at to find an encoding or a dialect.
const HEAD_BYTES: u64 = 1 << 20;

/// It blocks, so use it off the async threads.
pub fn blocking_reader(bytes: ByteStream) -> impl io::BufRead {
    SyncIoBridge::new(StreamReader::new(bytes.map_err(io::Error::other)))
}

/// Likewise.
pub fn decompressed(bytes: ByteStream, compression: Option<Compression>) -> Result<Box<dyn Read>> {
    let raw = blocking_reader(bytes);
    Ok(match compression {
        None => Box::new(raw),
        Some(Compression::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(raw)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::new(raw).map_err(unreadable)?),
        Some(Compression::Bzip2) => Box::new(bzip2::read::MultiBzDecoder::new(raw)),
        Some(Compression::Xz) => Box::new(liblzma::read::XzDecoder::new_multi_decoder(raw)),
    })
}

/// A file's text in UTF-8: its beginning, and a reader of the rest.
pub struct Text {
    pub head: Vec<u8>,
    pub rest: Box<dyn Read>,
    /// The head is all of it.
    pub is_whole: bool,
    /// As the file has it.
    pub encoding: &'static Encoding,
    /// The head is ASCII, and nothing says what the rest is.
    pub is_undecided: bool,
}

impl Text {
    /// Blocks, so call it off the async threads.
    pub fn open(bytes: ByteStream, compression: Option<Compression>, options: &TextOptions) -> Result<Self> {
        let plain = Self::with_head(decompressed(bytes, compression)?)?;
        let marked = Encoding::for_bom(&plain.head);
        let encoding = marked
            .map(|(encoding, _)| encoding)
            .or(options.encoding)
            .map_or_else(|| detect(&plain.head), Ok)?;
        let mut text = plain;
        text.is_undecided = marked.is_none() && options.encoding.is_none() && text.head.is_ascii();
        text.head.drain(..marked.map_or(0, |(_, length)| length));
        // UTF-8 is checked as it is read, where a decoder would put a replacement for what is wrong.
        if encoding != UTF_8 {
            text = Self::with_head(Box::new(
                DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(text.into_reader()),
            ))?;
        }
        text.encoding = encoding;
        if text.head.iter().take(4096).any(|&byte| byte == 0) {
            return Err(Error::failed(
                "the file is not text; it may be compressed or a spreadsheet under another name",
            ));
        }
        Ok(text)
    }

    pub fn with_head(mut rest: Box<dyn Read>) -> Result<Self> {
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
        Ok(Self {
            is_whole: (head.len() as u64) < HEAD_BYTES,
            head,
            rest,
            encoding: UTF_8,
            is_undecided: false,
        })
    }

    pub fn into_reader(self) -> impl Read {
        Cursor::new(self.head).chain(self.rest)
    }
}

/// Western words have a letter with an accent here and there. Those of other scripts have no other.
pub fn is_western(text: &[u8]) -> bool {
    let runs = text.split(u8::is_ascii).map(<[u8]>::len);
    runs.clone().filter(|length| *length > 3).sum::<usize>() * 2 <= runs.sum()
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
    if valid.is_ascii() && !is_western(head) {
        let why = "the file is in neither UTF-8 nor a Western encoding; set encoding to its own, such as windows-1251 or shift_jis";
        return Err(Error::failed(why));
    }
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

/// The digits of a number that has at most 18, as most have, and how many of them follow its point.
#[inline]
fn short_number(text: &[u8]) -> Option<(i64, u32)> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (mut value, mut scale) = (0, 0);
    for (at, byte) in Some(unsigned).filter(|own| (1..=18).contains(&own.len()))?.iter().enumerate() {
        match byte {
            b'0'..=b'9' => value = value * 10 + i64::from(byte - b'0'),
            b'.' if scale == 0 && at + 1 < unsigned.len() => scale = (unsigned.len() - at - 1) as u32,
            _ => return None,
        }
    }
    Some((if unsigned.len() < text.len() { -value } else { value }, scale))
}

/// As a count of its last place, if that has at most 18 digits.
#[inline]
fn short_decimal(text: &[u8], scale: i8) -> Option<i64> {
    let (value, own) = short_number(text)?;
    let value = match u32::try_from(scale).ok()?.checked_sub(own)? {
        0 => value,
        missing => value.checked_mul(10_i64.checked_pow(missing)?)?,
    };
    (value.unsigned_abs() < 10_u64.pow(18)).then_some(value)
}

/// Takes values as text in UTF-8, and makes batches of them.
pub struct Rows {
    batch: BatchBuilder,
    schema: SchemaRef,
    is_numeric: Vec<bool>,
}

impl Rows {
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        let is_numeric = schema.fields().iter().map(|field| field.data_type().is_numeric()).collect();
        Ok(Self { batch: BatchBuilder::new(schema.clone())?, schema: schema.clone(), is_numeric })
    }

    /// For NULL, and for a column of text.
    #[inline]
    pub fn append_text(&mut self, column: usize, text: Option<&[u8]>) -> Result<()> {
        self.batch.append_text(column, text)
    }

    /// `None` if the type would change it.
    #[inline]
    pub fn append_value(&mut self, column: usize, plain: &[u8]) -> Option<()> {
        if self.is_numeric[column] && guess::is_padded(plain) {
            return None;
        }
        let builder = &mut self.batch.columns[column];
        let quick = match builder {
            ColumnBuilder::Int64(values) => short_decimal(plain, 0).map(|own| values.append_value(own)),
            ColumnBuilder::Decimal128 { values, precision: 18.., scale } => {
                short_decimal(plain, *scale).map(|own| values.append_value(own.into()))
            }
            ColumnBuilder::Date(values) => parse::date(plain).map(|own| values.append_value(own)),
            _ => None,
        };
        quick.or_else(|| builder.append_text(plain))
    }

    pub fn misfit(&self, column: usize, written: &[u8], cure: &str) -> Error {
        let field = self.schema.field(column);
        let why = format!(
            "column \"{}\" holds a value that does not fit its type, {}; {cure}",
            field.name(),
            type_name(field.data_type())
        );
        Error::new(ErrorKind::Value, why)
            .about(field.name())
            .quoting(format!("\"{:.80}\"", String::from_utf8_lossy(written)))
    }

    /// Gives the batch if it is full.
    #[inline]
    pub fn end_row(&mut self, bytes: usize) -> Result<Option<RecordBatch>> {
        if self.batch.end_row(bytes) { self.finish().map(Some) } else { Ok(None) }
    }

    pub fn finish(&mut self) -> Result<RecordBatch> {
        self.batch.finish()
    }
}
