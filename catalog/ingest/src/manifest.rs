//! A CSV file with a row for each dataset of the past, read as spreadsheets save it and as it streams.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, BufReader, Cursor, Read};

use chrono::DateTime;
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Location, Output, Report, RunReport, State, moment};

const COLUMNS: [&str; 16] = [
    "location",
    "bytes",
    "rows",
    "media_type",
    "description",
    "owner",
    "recorded_from",
    "recorded_until",
    "signals",
    "tags",
    "keywords",
    "job",
    "run",
    "agent",
    "time",
    "inputs",
];
const DELIMITERS: [u8; 4] = *b",;\t|";
/// A quote that is never closed would otherwise take in the whole file.
const LONGEST_ROW: usize = 4 << 20;

/// The text with every line ending in LF, the last too. It counts what the parser has had since its last row.
struct Lines<'a> {
    text: Box<dyn Read + 'a>,
    last: u8,
    given: usize,
    /// Only a row whose quote is still open makes the parser read past the last line.
    has_ended: bool,
}

impl Read for Lines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.given > LONGEST_ROW {
            let why =
                format!("a row is longer than {LONGEST_ROW} bytes; look for a quote that is not closed");
            return Err(io::Error::other(why));
        }
        let mut kept = 0;
        while kept == 0 {
            let mut count = self.text.read(buffer)?;
            if count == 0 {
                let Some(first) = buffer.first_mut().filter(|_| !b"\r\n".contains(&self.last)) else {
                    self.has_ended = true;
                    return Ok(0);
                };
                (*first, count) = (b'\n', 1);
            }
            for at in 0..count {
                let (last, own) = (self.last, buffer[at]);
                (self.last, buffer[kept]) = (own, if own == b'\r' { b'\n' } else { own });
                kept += usize::from((last, own) != (b'\r', b'\n'));
            }
        }
        self.given += kept;
        Ok(kept)
    }
}

pub struct Manifest<'a> {
    reader: csv::Reader<Lines<'a>>,
    /// Where each of [`COLUMNS`] is.
    places: [Option<usize>; COLUMNS.len()],
    /// Up to the last that has a name.
    width: usize,
    delimiter: char,
    row: ByteRecord,
}

/// UTF-8, or else as Windows saves Western text.
fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes)
        .map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

/// With separators between thousands, too.
fn count(column: &str, text: &str) -> Result<u64, String> {
    let groups: Vec<_> = text.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    let is_grouped =
        groups.len() == 1 || (groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3));
    let count =
        groups.concat().parse().ok().filter(|_| is_grouped).or_else(|| text.strip_suffix(".0")?.parse().ok());
    count.ok_or_else(|| {
        format!("\"{column}\" is \"{text:.40}\", and must be a whole number with all its digits")
    })
}

impl<'a> Manifest<'a> {
    pub fn open(input: impl Read + 'a) -> Result<Self, String> {
        let unreadable = |cause: &dyn std::fmt::Display| format!("the manifest cannot be read: {cause}");
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let (mut text, mut start) = (BufReader::new(text), Vec::new());
        text.by_ref().take(4096).read_to_end(&mut start).map_err(|cause| unreadable(&cause))?;
        let is_heading = |line: &&[u8]| line.to_ascii_lowercase().windows(8).any(|word| word == b"location");
        let heading = start.split(|byte| b"\r\n".contains(byte)).find(is_heading);
        let heading = heading.ok_or("the manifest needs a heading with the column \"location\"")?;
        let delimiter =
            DELIMITERS.into_iter().rev().max_by_key(|own| heading.iter().filter(|byte| *byte == own).count());
        let lines = Lines {
            text: Box::new(Cursor::new(start.clone()).chain(text)),
            last: b'\n',
            given: 0,
            has_ended: false,
        };
        let mut builder = csv::ReaderBuilder::new();
        let delimiter = delimiter.unwrap_or(b',');
        let reader = builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(lines);
        let mut manifest = Self {
            reader,
            places: Default::default(),
            width: 0,
            delimiter: delimiter.into(),
            row: ByteRecord::new(),
        };

        // Excel's sep= line and titles come before the heading.
        let name = |cell: &[u8]| decoded(cell).trim().to_lowercase().replace([' ', '-'], "_");
        while !manifest.row.iter().any(|cell| name(cell) == COLUMNS[0]) {
            if !manifest.advance().map_err(|cause| unreadable(&cause))?
                || manifest.reader.position().byte() > 8192
            {
                return Err("the manifest needs a heading with the column \"location\"".into());
            }
        }
        for (at, name) in manifest.row.iter().map(name).enumerate().filter(|(_, name)| !name.is_empty()) {
            manifest.width = at + 1;
            if name.starts_with('#') {
                continue;
            }
            let known = COLUMNS.join(", ");
            let unknown = || {
                format!("the column \"{name:.60}\" is none of {known}; put # before its name to pass it over")
            };
            let place = COLUMNS.iter().position(|own| *own == name).ok_or_else(unknown)?;
            if manifest.places[place].replace(at).is_some() {
                return Err(format!("the manifest has the column \"{name}\" twice"));
            }
        }
        Ok(manifest)
    }

    fn advance(&mut self) -> csv::Result<bool> {
        self.reader.get_mut().given = 0;
        self.reader.read_byte_record(&mut self.row)
    }

    fn cell(&self, column: &str) -> Option<String> {
        let place = self.places[COLUMNS.iter().position(|own| *own == column)?]?;
        Some(decoded(self.row.get(place)?).trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Commas and semicolons part the items only where nothing else does, and never within a location.
    fn list(&self, column: &str) -> BTreeSet<String> {
        let text = self.cell(column).unwrap_or_default();
        let is_whole =
            |item: &str| column != "inputs" || item.contains("://") || item.trim().starts_with('/');
        let is_loose = !text.contains(['|', '\n']) && text.split([',', ';']).all(is_whole);
        let items = text.split(if is_loose { [',', ';'] } else { ['|', '\n'] });
        items.map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
    }

    /// Whether a cell has what looks like another row in it, as between two stray quotes.
    fn has_swallowed(&self) -> bool {
        let is_row = |line: &str| {
            (line.starts_with('/')
                || line
                    .split(self.delimiter)
                    .next()
                    .is_some_and(|own| own.contains("://") && !own.contains(' ')))
                && line.contains(self.delimiter)
        };
        let mut cells = self.row.iter().filter(|cell| cell.contains(&b'\n'));
        self.delimiter != '|' && cells.any(|cell| decoded(cell).lines().skip(1).any(is_row))
    }

    fn report(&self) -> Result<Report, String> {
        if self.reader.get_ref().has_ended || self.has_swallowed() {
            return Err("a quote in this row is not closed, and takes in the rows after it".into());
        }
        if self.row.iter().skip(self.width).any(|cell| !cell.trim_ascii().is_empty()) {
            return Err(
                "the row has more cells than the heading; put a cell with the delimiter in it in quotes"
                    .into(),
            );
        }
        let time = |column, end| self.cell(column).map(|text| moment(column, &text, end)).transpose();
        let number = |column| self.cell(column).map(|text| count(column, &text)).transpose();
        let output = Output {
            bytes: number("bytes")?,
            rows: number("rows")?,
            media_type: self.cell("media_type"),
            description: self.cell("description"),
            owner: self.cell("owner"),
            recorded_from: time("recorded_from", false)?,
            recorded_until: time("recorded_until", true)?,
            signals: self.list("signals"),
            tags: self.list("tags"),
            keywords: self.list("keywords"),
            ..Output::default()
        };
        let inputs =
            self.list("inputs").iter().map(|input| Location::parse(input)).collect::<Result<Vec<_>, _>>()?;
        let dated = time("time", false)?;
        let run = match (self.cell("job"), self.cell("run")) {
            (Some(job), Some(key)) => {
                let (agent, state) = (self.cell("agent"), State::Succeeded);
                Some(RunReport {
                    job,
                    key,
                    agent,
                    modifies: false,
                    state,
                    started_at: dated.or(output.recorded_from),
                    ended_at: dated.or(output.recorded_from),
                    error: None,
                })
            }
            (None, None) if inputs.is_empty() => None,
            _ => return Err("\"job\" and \"run\" go together, and \"inputs\" needs them".into()),
        };
        let at = dated.unwrap_or(DateTime::UNIX_EPOCH);
        let location = Location::parse(&self.cell("location").ok_or("the row has no location")?)?;
        Report { at, run, inputs, outputs: vec![(location, output)], corrects: true, is_foreign: false }
            .checked()
    }
}

/// Each row with its line, or why the rest of the file cannot be read.
impl Iterator for Manifest<'_> {
    type Item = Result<(u64, Result<Report, String>), String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let line = self.reader.position().line();
            match self.advance() {
                Err(cause) => {
                    return Some(Err(format!("the manifest cannot be read from line {line}: {cause}")));
                }
                Ok(false) => return None,
                Ok(true) if self.row.iter().all(|cell| cell.trim_ascii().is_empty()) => {}
                Ok(true) => {
                    // The parser counts a row from the end of the one before, which may be blank lines away.
                    let within: u64 = self.row.iter().flatten().map(|byte| u64::from(*byte == b'\n')).sum();
                    return Some(Ok((
                        self.reader
                            .position()
                            .line()
                            .saturating_sub(within + u64::from(!self.reader.get_ref().has_ended))
                            .max(line),
                        self.report(),
                    )));
                }
            }
        }
    }
}
