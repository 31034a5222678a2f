//! Hive's own text format: no quotes, columns by position, and a separator for each level of nesting.
//!
//! Where Hive would give NULL for a value that it cannot parse, or round one, the query fails instead.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use arrow::datatypes::Schema;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use vlake_connector::batch::{BatchBuilder, ColumnBuilder};
use vlake_connector::{BatchStream, Error, Result, blocking};
use vlake_files::stored::{ROW_BYTES, Storage, row_too_long, unreadable};
use vlake_metamodel::Variable;

use crate::scan::Part;
use crate::storage::Delimiters;

/// Hive writes bytes without padding, and reads them either way.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
/// Hadoop would decompress these.
const UNREAD: [&str; 5] = [".deflate", ".snappy", ".lz4", ".lzo", ".lzo_deflate"];

impl Delimiters {
    /// The pieces between the separators of one level. `None` if there is no such level.
    fn split<'t>(&self, text: &'t [u8], level: usize) -> Option<impl Iterator<Item = &'t [u8]> + use<'t>> {
        let (separator, escape, mut rest) = (*self.separators.get(level)?, self.escape, Some(text));
        Some(std::iter::from_fn(move || {
            let (text, mut from) = (rest?, 0);
            let end = loop {
                let found = text
                    .get(from..)
                    .and_then(|own| memchr::memchr2(separator, escape.unwrap_or(separator), own));
                match found.map(|at| from + at) {
                    Some(at) if text[at] != separator => from = at + 2,
                    other => break other,
                }
            };
            rest = end.map(|at| &text[at + 1..]);
            Some(&text[..end.unwrap_or(text.len())])
        }))
    }

    fn unescaped<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let Some(escape) = self.escape.filter(|own| text.contains(own)) else { return text.into() };
        let (mut bytes, mut plain) = (text.iter().copied(), Vec::new());
        while let Some(byte) = bytes.next() {
            plain.push(match Some(byte).filter(|own| *own == escape).and_then(|_| bytes.next()) {
                Some(b'n') => b'\n',
                Some(b'r') => b'\r',
                other => other.unwrap_or(byte),
            });
        }
        plain.into()
    }

    /// `level` is that of the separator within the value.
    fn append(&self, column: &mut ColumnBuilder, text: Option<&[u8]>, level: usize) -> Option<()> {
        let Some(text) = text.filter(|own| *own != self.null.as_bytes()) else {
            column.append_null();
            return Some(());
        };
        let items = || Some(self.split(text, level)?.filter(|_| !text.is_empty()));
        match column {
            ColumnBuilder::Text(_) => column.append_text(&self.unescaped(text))?,
            ColumnBuilder::Binary(_) => {
                column.append_text(&BASE64.decode(text).map_or(Cow::from(text), Cow::from))?
            }
            ColumnBuilder::List(list) => {
                let count = items()?.try_fold(0, |count, item| {
                    self.append(&mut list.items, Some(item), level + 1).map(|()| count + 1)
                })?;
                list.end_list(count);
            }
            ColumnBuilder::Map(map) => {
                let (ColumnBuilder::Struct(entries), mut keys) =
                    (&mut map.items, std::collections::HashSet::new())
                else {
                    return None;
                };
                for entry in items()? {
                    let key = self.split(entry, level + 1)?.next()?;
                    // Hive keeps the first of a key that comes twice.
                    if key != self.null.as_bytes() && keys.insert(key) {
                        self.append(&mut entries.parts[0], Some(key), level + 2)?;
                        self.append(&mut entries.parts[1], entry.get(key.len() + 1..), level + 2)?;
                        entries.end_struct();
                    }
                }
                map.end_list(keys.len());
            }
            ColumnBuilder::Struct(parts) => {
                let mut fields = self.split(text, level)?;
                parts.parts.iter_mut().try_for_each(|part| self.append(part, fields.next(), level + 1))?;
                parts.end_struct();
            }
            _ if text.is_empty() => column.append_null(),
            ColumnBuilder::Boolean(values) => {
                values.append_value(
                    [&b"false"[..], b"true"].iter().position(|own| own.eq_ignore_ascii_case(text))? == 1,
                );
            }
            _ => column.append_text(text)?,
        }
        Some(())
    }
}

pub async fn read(
    storage: &Storage,
    part: &Part,
    marks: Delimiters,
    variables: Arc<[Variable]>,
) -> Result<BatchStream<'static>> {
    if let Some(extension) = UNREAD.into_iter().find(|own| part.file.path.ends_with(own)) {
        return Err(Error::failed(format!("a file is compressed as {extension}, which is not read")));
    }
    let positions =
        Vec::from_iter(variables.iter().map(|own| part.columns.iter().position(|name| *name == own.name)));
    let needed = positions.iter().flatten().max().map_or(0, |last| last + 1);
    let open = storage.plain(&part.file).await?;
    Ok(blocking::stream(move |outlet| {
        let mut batch =
            BatchBuilder::new(Arc::new(Schema::new(Vec::from_iter(variables.iter().map(Variable::field)))))?;
        let (mut reader, mut line, mut number) =
            (BufReader::with_capacity(256 << 10, open()?), Vec::new(), 0);
        loop {
            line.clear();
            match reader.by_ref().take(ROW_BYTES).read_until(b'\n', &mut line).map_err(unreadable)? {
                0 => return outlet.send(batch.finish()?),
                length if length as u64 == ROW_BYTES => return Err(row_too_long()),
                _ => {}
            }
            let text = line.strip_suffix(b"\n").unwrap_or(&line);
            let text = text.strip_suffix(b"\r").unwrap_or(text);
            let text = text.strip_prefix("\u{feff}".as_bytes()).filter(|_| number == 0).unwrap_or(text);
            // Hadoop ends a line at a carriage return too.
            let ends = memchr::memchr_iter(b'\r', text).chain([text.len()]);
            for row in ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end])) {
                number += 1;
                if number <= marks.header_lines {
                    continue;
                }
                let fields = Vec::from_iter(marks.split(row, 0).into_iter().flatten().take(needed));
                for (at, position) in positions.iter().enumerate() {
                    let field = position.and_then(|own| fields.get(own).copied());
                    if marks.append(&mut batch.columns[at], field, 1).is_none() {
                        let shown = String::from_utf8_lossy(field.unwrap_or_default());
                        return Err(batch.misfit(at).quoting(format!("\"{shown:.80}\" in line {number}")));
                    }
                }
                if batch.end_row(row.len()) {
                    outlet.send(batch.finish()?)?;
                }
            }
        }
    }))
}
