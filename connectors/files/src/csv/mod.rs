//! Sampling and reading a CSV file.

mod chunks;
mod evidence;
mod footer;
mod heading;
mod records;
mod sniff;

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use vlake_connector::blocking::{self, Outlet};
use vlake_connector::{Error, Result};
use vlake_metamodel::Dialect;

use self::chunks::{Chunk, Chunks};
use self::evidence::{Evidence, Habit};
use self::heading::Heading;
use self::records::{Field, Flaw, Records, Syntax, is_blank};
use self::sniff::{Head, SNIFFED_ROWS};
use crate::options::TextOptions;
use crate::sample::Sample;
use crate::spelling::{Notation, Spelling};
use crate::text::{MOST_COLUMNS, Rows, Text};

/// How many rows must agree with the catalog on how a file spells its values.
const CHECKED_ROWS: usize = 500;
const MOST_THREADS: usize = 8;

pub struct Csv {
    layout: Layout,
    chunks: Chunks,
    dialect: Dialect,
    notes: Vec<String>,
}

/// All that is needed to parse any piece of the file.
struct Layout {
    syntax: Syntax,
    heading: Heading,
    options: TextOptions,
    is_undecided: bool,
}

/// A column of the answer.
struct Wanted {
    place: Option<usize>,
    is_text: bool,
    notation: Notation,
}

impl Layout {
    /// Makes it UTF-8, and takes off the footer. Gives how many rows that had.
    fn prepare(&self, chunk: &mut Chunk) -> Result<usize> {
        chunk.decode(self.is_undecided)?;
        if !chunk.is_last {
            return Ok(0);
        }
        let (end, rows) = footer::footer(chunk, &self.heading, self.syntax, self.options.footer_rows);
        // An open quote makes one field of all that follows it.
        let mut rest = Records::new(&chunk.text[end..], self.syntax);
        while self.options.footer_rows.is_none() && rest.advance() {
            if rest.flaw == Some(Flaw::Unclosed) {
                return Ok(0);
            }
        }
        chunk.text.truncate(end);
        Ok(rows)
    }

    /// Calls `visit` with each row's fields and where it lies.
    fn for_each_row(
        &self,
        chunk: &Chunk,
        mut visit: impl FnMut(&[Field<'_>], usize, usize) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let (mut records, names) = (Records::new(&chunk.text, self.syntax), self.heading.names.len());
        while records.advance() {
            let fields = &records.fields[..];
            let step = match records.flaw {
                Some(Flaw::Unclosed) => Err(Error::failed(
                    "a quote is opened and never closed; if quotes are only text here, set quote=none",
                )),
                Some(Flaw::Escaped) if self.options.has_backslash.is_none() => Err(Error::failed(
                    "a quote follows a backslash; set escape=backslash if that escapes it, or else escape=double",
                )),
                _ if self.options.is_as_written && names > 1 && fields.len() == names => {
                    visit(fields, records.start, records.end)
                }
                // In a table of one column, only quotes tell an empty value from an empty line.
                _ if is_blank(fields) && (names > 1 || !fields[0].is_quoted) => continue,
                _ if fields.len() < self.heading.least_fields
                    || fields.len() > MOST_COLUMNS
                    || !is_blank(fields.get(names..).unwrap_or_default()) =>
                {
                    Err(Error::failed(format!(
                        "a row has {} fields where the first has {names}; check its quotes, or set delimiter, skip_rows or footer_rows",
                        fields.len()
                    )))
                }
                _ => visit(fields, records.start, records.end),
            };
            if step
                .map_err(|error| error.quoting(format!("line {}", chunk.line_at(records.start))))?
                .is_break()
            {
                break;
            }
        }
        Ok(())
    }

    /// Adds what up to `most` rows say, and gives how many there were.
    fn weigh(&self, chunk: &Chunk, columns: &mut [Evidence], most: usize) -> Result<u64> {
        let (mut rows, mut buffers) = (0, Default::default());
        self.for_each_row(chunk, |fields, start, _| {
            for (column, field) in
                columns.iter_mut().zip(fields).filter(|(_, field)| !self.options.is_null(field.trimmed()))
            {
                column.see(field, &mut buffers, || chunk.line_at(start));
            }
            rows += 1;
            Ok(if rows < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(rows as u64)
    }

    fn no_evidence(&self) -> Vec<Evidence> {
        vec![Evidence::new(&self.options); self.heading.names.len()]
    }

    fn habit(&self, columns: &[Evidence]) -> Habit {
        Habit::new(columns, self.syntax.delimiter, &self.options)
    }

    /// The files of one table may spell its values differently, and the catalog decides only where a file does not.
    fn settle(&self, chunk: &Chunk, wanted: &mut [Wanted], is_usual: bool) -> Result<()> {
        for most in [CHECKED_ROWS, usize::MAX] {
            let mut columns = self.no_evidence();
            let mut typed = wanted
                .iter_mut()
                .filter(|own| !own.is_text)
                .filter_map(|own| Some((own.place?, &mut own.notation.spelling)))
                .peekable();
            if typed.peek().is_none() {
                break;
            }
            self.weigh(chunk, &mut columns, most)?;
            let (habit, mut is_settled) = (self.habit(&columns), true);
            for (place, spelling) in typed.filter(|(place, own)| !columns[*place].agrees(**own, is_usual)) {
                is_settled = false;
                if most == usize::MAX {
                    *spelling = columns[place].choose(*spelling, habit).map_err(|why| {
                        let name = &self.heading.names[place];
                        Error::failed(format!(
                            "column \"{name}\" is written in several ways, and in one file {why}"
                        ))
                        .about(name)
                    })?;
                }
            }
            if is_settled {
                break;
            }
        }
        Ok(())
    }

    fn batches(&self, chunk: &Chunk, wanted: &[Wanted], schema: &SchemaRef) -> Result<Vec<RecordBatch>> {
        let (mut rows, mut batches, mut buffer) = (Rows::new(schema)?, Vec::new(), Vec::new());
        self.for_each_row(chunk, |fields, start, end| {
            for (column, Wanted { place, is_text, notation }) in wanted.iter().enumerate() {
                let Some(field) = place.and_then(|place| fields.get(place)) else {
                    rows.append_text(column, None)?;
                    continue;
                };
                if *is_text {
                    let text =
                        if self.syntax.is_spaced && !field.is_quoted { field.trimmed() } else { &field.text };
                    let is_null = self.options.is_null(text) || (text == b"\\N" && !field.is_quoted);
                    let is_stated =
                        text.is_empty() && field.is_quoted && fields.len() > 1 && self.options.is_as_written;
                    rows.append_text(column, Some(text).filter(|_| is_stated || !is_null))?;
                    continue;
                }
                let written = field.trimmed();
                if self.options.is_null(written) || notation.is_null(written) {
                    rows.append_text(column, None)?;
                    continue;
                }
                let plain = match notation.spelling {
                    Spelling::Plain => Some(written),
                    other => other.plain(written, &mut buffer),
                };
                plain
                    .and_then(|plain| rows.append_value(column, plain))
                    .ok_or_else(|| rows.misfit(column, written, crate::text::HARVEST))?;
            }
            batches.extend(rows.end_row(end - start)?);
            Ok(ControlFlow::Continue(()))
        })?;
        batches.push(rows.finish()?);
        Ok(batches)
    }
}

impl Csv {
    pub fn open(text: Text, options: TextOptions) -> Result<Self> {
        let options = options.for_csv(&text.head);
        let (announced, offset) = sniff::announced(&text.head).unzip();
        let mut offset = offset.unwrap_or(0);
        let head = |offset| Head { text: &text.head[offset..], is_whole: text.is_whole };
        let delimiter = options.delimiter.or(announced);
        let stated = options.skip_rows.unwrap_or(0);
        // Rows are skipped before the delimiter is looked for, since they may have another.
        let bare = Syntax {
            delimiter: delimiter.unwrap_or(b','),
            quote: options.quote.unwrap_or(Some(b'"')),
            has_backslash: false,
            is_spaced: false,
        };
        offset += head(offset).rows(bare).take(stated).last().map_or(0, |row| row.end);
        let syntax = head(offset).syntax(delimiter, &options);
        let rows = Vec::from_iter(head(offset).rows(syntax).take(SNIFFED_ROWS));
        if rows.iter().all(|row| row.filled() == 0) && !text.is_whole {
            return Err(Error::failed(
                "the first MiB of the file has no whole row; a quote may be unclosed, or set skip_rows",
            ));
        }
        if rows.iter().any(|row| row.fields.len() > MOST_COLUMNS) {
            return Err(Error::failed(format!("a row has more than the limit of {MOST_COLUMNS} columns")));
        }
        let heading = Heading::of(&rows, &options);
        let start = offset + rows[..heading.rows.end].last().map_or(0, |row| row.end);
        let mut header = Records::new(&text.head[offset..start], syntax);
        while header.advance() {
            if header.flaw == Some(Flaw::Unclosed) {
                return Err(Error::failed("a quote is opened in the header and never closed"));
            }
        }
        let line_end = match memchr::memchr(b'\n', &text.head) {
            _ if rows.first().is_some_and(|row| text.head[..offset + row.end].ends_with(b"\r")) => "\r",
            Some(at) if text.head[..at].ends_with(b"\r") => "\r\n",
            _ => "\n",
        };
        let dialect = Dialect {
            delimiter: syntax.delimiter.into(),
            quote: syntax.quote.map(Into::into),
            double_quote: !syntax.has_backslash,
            encoding: text.encoding.name().to_lowercase(),
            line_terminator: line_end.into(),
            skip_rows: (usize::from(announced.is_some()) + stated + heading.rows.start) as u64,
            header_rows: heading.rows.len() as u64,
            skip_initial_space: syntax.is_spaced,
        };
        // One cell above names that no value could be is surely a title. Anything else might have been data.
        let is_notable = heading.rows.len() > 1
            || rows[..heading.rows.start].iter().any(|row| {
                row.filled() > 1
                    || (row.filled() == 1 && (heading.rows.is_empty() || !heading.typed.contains(&true)))
            });
        let note = format!(
            "is read with skip_rows={} and header_rows={}; set those to confirm or change that",
            heading.rows.start, dialect.header_rows
        );
        let notes = Vec::from_iter((is_notable && options.header_rows.is_none()).then_some(note));
        let layout = Layout { syntax, heading, options, is_undecided: text.is_undecided };
        let chunks = Chunks::new(text, start, syntax, if line_end == "\r" { b'\r' } else { b'\n' });
        Ok(Self { layout, chunks, dialect, notes })
    }

    pub fn names(&self) -> &[String] {
        &self.layout.heading.names
    }

    /// From about so many bytes.
    pub fn sample(self, most_bytes: u64) -> Result<Sample> {
        let Self { layout, mut chunks, dialect, mut notes } = self;
        let (mut columns, mut rows, mut bytes, mut is_complete) = (layout.no_evidence(), 0, 0, false);
        while bytes < most_bytes
            && let Some(mut chunk) = chunks.next()?
        {
            let footer = layout.prepare(&mut chunk)?;
            if footer > 0 && layout.options.footer_rows.is_none() {
                notes.push(format!("ends in notes or totals, and is read with footer_rows={footer}; set that to confirm or change it"));
            }
            rows += layout.weigh(&chunk, &mut columns, usize::MAX)?;
            (bytes, is_complete) = (bytes + chunk.text.len() as u64, chunk.is_last);
        }
        let habit = layout.habit(&columns);
        let columns = layout
            .heading
            .names
            .into_iter()
            .zip(columns)
            .map(|(name, own)| own.column(name, habit))
            .collect();
        Ok(Sample { columns, rows: is_complete.then_some(rows), notes, dialect: Some(dialect) })
    }

    /// Sends the columns of `schema`, in the file's order. One that the file lacks is NULL. `usual` is the table's.
    pub fn read(
        self,
        schema: SchemaRef,
        notations: &[Notation],
        usual: Option<&Dialect>,
        outlet: &Outlet,
    ) -> Result<()> {
        let Self { layout, mut chunks, dialect, .. } = self;
        let mut wanted =
            Vec::from_iter(schema.fields().iter().zip(notations).map(|(field, notation)| Wanted {
                place: layout.heading.names.iter().position(|name| name == field.name()),
                is_text: *field.data_type() == DataType::Utf8,
                notation: *notation,
            }));
        let Some(mut first) = chunks.next()? else { return Ok(()) };
        layout.prepare(&mut first)?;
        layout.settle(&first, &mut wanted, usual.is_none_or(|own| own.delimiter == dialect.delimiter))?;
        let send = |batches: Vec<RecordBatch>| batches.into_iter().try_for_each(|batch| outlet.send(batch));
        send(layout.batches(&first, &wanted, &schema)?)?;

        let (shared, runtime, mut parsing) =
            (Arc::new((layout, wanted, schema)), tokio::runtime::Handle::current(), VecDeque::new());
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        loop {
            let next = chunks.next()?;
            let is_over = next.is_none();
            parsing.extend(next.map(|mut chunk| {
                let shared = shared.clone();
                runtime.spawn(blocking::run(move || {
                    let (layout, wanted, schema) = &*shared;
                    layout.prepare(&mut chunk).and_then(|_| layout.batches(&chunk, wanted, schema))
                }))
            }));
            while let Some(oldest) =
                (is_over || parsing.len() > threads).then(|| parsing.pop_front()).flatten()
            {
                send(
                    runtime
                        .block_on(oldest)
                        .map_err(|cause| Error::failed("the reader stopped").quoting(cause))??,
                )?;
            }
            if is_over {
                return Ok(());
            }
        }
    }
}
