//! How a CSV file is written: its separator, the rows above its table, and its columns' names.

use std::collections::HashSet;

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::guess::Guess;
use crate::text::TextOptions;

const DELIMITERS: [u8; 4] = [b'|', b',', b';', b'\t'];
const SNIFFED_ROWS: usize = 200;

pub struct Dialect {
    pub delimiter: u8,
    /// The records before the first row of data, not counting blank ones.
    pub preamble: usize,
    pub names: Vec<String>,
    /// How many fields a row must have. A header that ends with a separator names one more than that.
    pub least_fields: usize,
    /// A space follows every separator of the header, so those around values mean nothing.
    pub is_spaced: bool,
}

pub fn reader<R: std::io::Read>(input: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(64 << 10)
        .from_reader(input)
}

pub fn is_blank(record: &ByteRecord) -> bool {
    record.as_slice().trim_ascii().is_empty()
}

impl Dialect {
    pub fn sniff(head: &[u8], options: &TextOptions) -> Self {
        let announced = match head {
            [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..]
            | [b'"', b's', b'e', b'p', b'=', delimiter, b'"', ..] => Some(*delimiter),
            _ => None,
        };
        let skipped = usize::from(announced.is_some());
        let records = |delimiter| -> Vec<_> {
            let records = reader(head, delimiter).into_byte_records().map_while(Result::ok);
            records.filter(|record| !is_blank(record)).skip(skipped).take(SNIFFED_ROWS).collect()
        };
        // The best separator gives the most rows one width. One that splits few of them is part of the values.
        let detected = || {
            let scored = DELIMITERS.into_iter().filter_map(|delimiter| {
                let records = records(delimiter);
                let (count, width) = commonest_width(&records);
                let first_fits = records.first().is_some_and(|first| first.len() > 1);
                (width > 1 && (count * 2 > records.len() || first_fits))
                    .then_some(((count, first_fits, width), delimiter))
            });
            scored.max_by_key(|(score, _)| *score).map_or(b',', |(_, delimiter)| delimiter)
        };
        let delimiter = options.delimiter.or(announced).unwrap_or_else(detected);
        let records = records(delimiter);
        let titles = if options.header.is_some() { 0 } else { title_rows(&records, options) };
        let table = &records[titles..];
        let header = options.header.unwrap_or_else(|| first_row(table, options) != FirstRow::Data);
        let first = table.first().cloned().unwrap_or_default();
        let names: Vec<_> = first
            .iter()
            .map(|name| if header { String::from_utf8_lossy(name).trim().to_owned() } else { String::new() })
            .collect();
        let unnamed = if header { names.iter().rev().take_while(|name| name.is_empty()).count() } else { 0 };
        Self {
            delimiter,
            preamble: skipped + titles + usize::from(header && !table.is_empty()),
            least_fields: names.len() - unnamed,
            is_spaced: header && first.len() > 1 && first.iter().skip(1).all(|name| name.starts_with(b" ")),
            names: distinct(names),
        }
    }
}

/// How many records have the commonest width, and that width.
fn commonest_width(records: &[ByteRecord]) -> (usize, usize) {
    let count = |width| records.iter().filter(|record| record.len() == width).count();
    records.iter().map(|record| (count(record.len()), record.len())).max().unwrap_or_default()
}

/// The leading records that fill too little of the table's width to be its header.
fn title_rows(records: &[ByteRecord], options: &TextOptions) -> usize {
    let (_, width) = commonest_width(records);
    let is_title = |record: &&ByteRecord| {
        let filled = record.iter().filter(|field| !field.trim_ascii().is_empty()).count();
        (filled == 1 && !record[0].is_empty() && width > 1) || record.len() * 2 <= width
    };
    let titles = records.iter().take_while(is_title).count();
    let sure = match first_row(&records[titles..], options) {
        FirstRow::Header => true,
        FirstRow::Unclear => width > 2 && records.len() > titles + 1,
        FirstRow::Data => false,
    };
    if sure { titles } else { 0 }
}

#[derive(PartialEq)]
enum FirstRow {
    Header,
    Data,
    Unclear,
}

/// A header is told by the columns that are not text: its names do not fit their types. Years may be names.
fn first_row(records: &[ByteRecord], options: &TextOptions) -> FirstRow {
    let Some((first, body)) = records.split_first() else { return FirstRow::Unclear };
    let guess = |field: &[u8]| {
        if options.is_null(field.trim_ascii()) { Guess::Nothing } else { Guess::of(field.trim_ascii()) }
    };
    let mut verdict = FirstRow::Unclear;
    for (at, name) in first.iter().enumerate() {
        let mut column = Guess::Nothing;
        body.iter().filter_map(|record| record.get(at)).for_each(|field| column.widen(&guess(field)));
        if matches!(column, Guess::Nothing | Guess::Text) || guess(name) == Guess::Nothing {
            continue;
        }
        if column.merged(&guess(name)) == Some(Guess::Text) {
            return FirstRow::Header;
        }
        if at == 0 || !matches!(name, [b'1', b'9', _, _] | [b'2', b'0', _, _]) {
            verdict = FirstRow::Data;
        }
    }
    verdict
}

/// A blank name becomes `column_3`, and a repeated one `name_2`.
fn distinct(names: Vec<String>) -> Vec<String> {
    let written: HashSet<_> = names.iter().cloned().collect();
    let mut taken = HashSet::new();
    let mut repeats = std::collections::HashMap::<String, usize>::new();
    let mut free = |(at, name): (usize, String)| {
        let base = if name.is_empty() { format!("column_{}", at + 1) } else { name.clone() };
        let mut candidate = base.clone();
        while (candidate != name && written.contains(&candidate)) || !taken.insert(candidate.clone()) {
            let number = repeats.entry(base.clone()).and_modify(|number| *number += 1).or_insert(2);
            candidate = format!("{base}_{number}");
        }
        candidate
    };
    names.into_iter().enumerate().map(&mut free).collect()
}
