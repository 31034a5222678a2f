//! Files that may hold several tables. Each table is turned into text, and is then read as a file of its own would be.

mod grid;
mod page;
mod workbook;

use std::collections::HashSet;
use std::io::{Cursor, Read};

use bytes::Bytes;
use futures::{StreamExt, stream};
use vlake_connector::{Error, Result};

use crate::format::{Book, Format, Kind};
use crate::json;
use crate::options::TextOptions;
use crate::text::{self, Text};

pub const MOST_BYTES: usize = 128 << 20;
const MOST_SHEETS: usize = 1_000;
/// How far within a JSON document its arrays are looked for.
const DEPTH: usize = 3;

/// Is given each table's name, and a way to its text, until it gives false.
pub type Visit<'v> = dyn FnMut(&str, &mut dyn FnMut() -> Result<Vec<u8>>) -> bool + 'v;

impl Book {
    pub fn format(self) -> Format {
        if self == Self::Document { Format::Json } else { Format::Csv }
    }

    /// Those that the text of its tables is read with.
    pub fn options(self, mut given: TextOptions) -> TextOptions {
        (given.delimiter, given.quote, given.has_backslash) = (Some(b'\t'), Some(Some(b'"')), Some(false));
        if self == Self::Workbook {
            given.has_decimal_comma = Some(false);
        }
        given
    }

    /// It blocks. No two tables have one name.
    pub fn visit(
        self,
        path: &str,
        bytes: Vec<u8>,
        options: &TextOptions,
        visit: &mut Visit<'_>,
    ) -> Result<()> {
        let (mut taken, mut is_over) = (HashSet::new(), false);
        let mut distinct = |name: &str, text: &mut dyn FnMut() -> Result<Vec<u8>>| {
            let names =
                (1..).map(|number| if number == 1 { name.into() } else { format!("{name}_{number}") });
            let name = names.into_iter().find(|own| taken.insert(own.to_lowercase())).unwrap_or_default();
            is_over = taken.len() > MOST_SHEETS;
            !is_over && visit(&name, text)
        };
        // Some programs save a page under a workbook's name.
        let is_markup = || {
            bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii_start().starts_with(b"<")
        };
        match self {
            Self::Workbook if !is_markup() => workbook::visit(&bytes, &mut distinct)?,
            Self::Workbook | Self::Page => {
                let mut options = options.clone();
                options.encoding = options.encoding.or_else(|| page::encoding(&bytes));
                page::visit(&decoded(path, bytes, &options)?, &mut distinct);
            }
            Self::Document => {
                let document = decoded(path, bytes, options)?;
                json::arrays(&document, DEPTH)
                    .into_iter()
                    .all(|(name, items)| distinct(&name, &mut || Ok(items.into())));
            }
        }
        (!is_over)
            .then_some(())
            .ok_or_else(|| Error::failed(format!("the file has more than the limit of {MOST_SHEETS} tables")))
    }
}

pub fn text_of(sheet: Vec<u8>) -> Result<Text> {
    Text::with_head(Box::new(Cursor::new(sheet)))
}

fn decoded(path: &str, bytes: Vec<u8>, options: &TextOptions) -> Result<String> {
    let text = Text::open(
        stream::iter([Ok(Bytes::from(bytes))]).boxed(),
        Kind::of(path).and_then(|kind| kind.compression),
        options,
    )?;
    let mut all = Vec::new();
    text.into_reader().take(MOST_BYTES as u64 + 1).read_to_end(&mut all).map_err(text::unreadable)?;
    if all.len() > MOST_BYTES {
        return Err(Error::failed(format!(
            "the file's text is longer than the limit of {} MiB",
            MOST_BYTES >> 20
        )));
    }
    String::from_utf8(all)
        .map_err(|_| Error::failed("the text is not UTF-8; set the source's encoding option"))
}
