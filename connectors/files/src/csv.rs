//! Sampling and reading a CSV file.

use std::io::{self, Read};

use arrow::datatypes::{DataType, FieldRef, SchemaRef};
use csv::{ByteRecord, Reader};
use vlake_connector::blocking::Outlet;
use vlake_connector::{Error, Result};

use crate::dialect::{self, Dialect};
use crate::guess::{Guess, Sample};
use crate::strays::Strays;
use crate::text::{self, ROW_BYTES, Rows, SAMPLE_BYTES, Text, TextOptions};

/// A last line of our own. The parser ends an unclosed quote at the end of its input without a word, and this
/// line is then found inside a field instead of on its own.
const LAST_LINE: &[u8] = b"\n\xff\xfe\xff\n";

pub struct Csv<'a> {
    reader: Reader<Bounded>,
    dialect: Dialect,
    record: ByteRecord,
    options: &'a TextOptions,
    line_end: LineEnd,
}

/// The parser counts line feeds as it passes them, so the line of a record depends on how lines end.
#[derive(Clone, Copy)]
enum LineEnd {
    Lf,
    CrLf,
    Cr,
}

/// Fails when too much is read for one row.
struct Bounded {
    input: Box<dyn Read>,
    in_row: u64,
}

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.in_row > ROW_BYTES {
            return Err(io::Error::other(text::row_too_long()));
        }
        self.input.read(buffer).inspect(|bytes| self.in_row += *bytes as u64)
    }
}

impl<'a> Csv<'a> {
    pub fn open(text: Text, options: &'a TextOptions) -> Result<Self> {
        let dialect = Dialect::sniff(&text.head, options);
        let line_end = match text.head.iter().position(|&byte| byte == b'\n') {
            Some(at) if text.head[..at].ends_with(b"\r") => LineEnd::CrLf,
            Some(_) => LineEnd::Lf,
            None => LineEnd::Cr,
        };
        let input = Bounded { input: Box::new(text.into_reader().chain(LAST_LINE)), in_row: 0 };
        let reader = dialect::reader(input, dialect.delimiter);
        let mut csv = Self { reader, dialect, record: ByteRecord::new(), options, line_end };
        for _ in 0..csv.dialect.preamble {
            csv.next_record()?;
        }
        Ok(csv)
    }

    pub fn names(&self) -> &[String] {
        &self.dialect.names
    }

    pub fn sample(mut self) -> Result<Sample> {
        let mut columns = vec![(Guess::Nothing, Strays::default()); self.names().len()];
        let mut rows = Some(0);
        while rows.is_some() && self.next_row()? {
            for ((column, strays), field) in
                columns.iter_mut().zip(self.record.iter().map(<[u8]>::trim_ascii))
            {
                if !self.options.is_null(field) {
                    let guess = Guess::of(field);
                    strays.see(field, &guess, || self.line());
                    column.widen(&guess);
                }
            }
            rows = rows.map(|rows| rows + 1).filter(|_| self.reader.position().byte() < SAMPLE_BYTES);
        }
        let (guesses, strays): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let notes = self
            .names()
            .iter()
            .zip(strays)
            .filter_map(|(name, strays)| Some((name.clone(), strays.note()?)))
            .collect();
        Ok(Sample { columns: self.dialect.names.into_iter().zip(guesses).collect(), rows, notes })
    }

    /// Sends the columns of `schema`. One that the file lacks is NULL.
    pub fn read(mut self, schema: &SchemaRef, outlet: &Outlet) -> Result<()> {
        let place = |field: &FieldRef| {
            (self.names().iter().position(|name| name == field.name()), *field.data_type() == DataType::Utf8)
        };
        let places: Vec<_> = schema.fields().iter().map(place).collect();
        let mut rows = Rows::new(schema, outlet)?;
        while self.next_row()? {
            for (column, &(place, is_text)) in places.iter().enumerate() {
                let field = place
                    .and_then(|place| self.record.get(place))
                    .map(|field| if is_text && !self.dialect.is_spaced { field } else { field.trim_ascii() });
                rows.append(column, field.filter(|field| !self.options.is_null(field)))
                    .map_err(|e| self.here(e))?;
            }
            rows.end_row(self.record.as_slice().len())?;
        }
        rows.flush()
    }

    fn next_row(&mut self) -> Result<bool> {
        if !self.next_record()? {
            return Ok(false);
        }
        let (fields, names) = (self.record.len(), self.names().len());
        if fields < self.dialect.least_fields
            || self.record.iter().skip(names).any(|extra| !extra.trim_ascii().is_empty())
        {
            let message = format!(
                "a row has {fields} fields where the first has {names}; check its quotes and separators"
            );
            return Err(self.here(Error::failed(message)));
        }
        Ok(true)
    }

    /// Moves to the next record that is not blank.
    fn next_record(&mut self) -> Result<bool> {
        loop {
            self.reader.get_mut().in_row = 0;
            let found =
                self.reader.read_byte_record(&mut self.record).map_err(|error| match error.into_kind() {
                    csv::ErrorKind::Io(error) => self.here(text::unreadable(error)),
                    other => Error::failed("the file is not CSV").quoting(format!("{other:?}")),
                })?;
            if !found || self.record.as_slice() == LAST_LINE.trim_ascii() {
                return Ok(false);
            }
            if self.record.as_slice().ends_with(LAST_LINE) {
                return Err(self.here(Error::failed("a quote is opened and never closed")));
            }
            if !dialect::is_blank(&self.record) {
                return Ok(true);
            }
        }
    }

    fn here(&self, error: Error) -> Error {
        error.quoting(format!("line {}", self.line()))
    }

    /// Where the record begins.
    fn line(&self) -> u64 {
        let bytes = self.record.as_slice();
        let (inside, end) =
            (bytes.iter().filter(|&&byte| byte == b'\n').count() as u64, self.reader.position());
        match self.line_end {
            LineEnd::Cr => end.record(),
            LineEnd::Lf if !bytes.ends_with(LAST_LINE) => end.line().saturating_sub(inside + 1),
            LineEnd::Lf | LineEnd::CrLf => end.line().saturating_sub(inside),
        }
    }
}
