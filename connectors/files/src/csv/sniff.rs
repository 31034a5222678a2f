//! Finding a file's delimiter, quote and escape, by how regular a table each of them makes of its beginning.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::records::{Flaw, Records, Row, Syntax, is_blank};
use crate::options::TextOptions;
use crate::spelling::{Class, Spelling};

/// Of two that do equally well, the later wins.
const DELIMITERS: [u8; 4] = *b"|,;\t";
pub const SNIFFED_ROWS: usize = 200;

/// The beginning of a file, after any `sep=` line.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub text: &'a [u8],
    pub is_whole: bool,
}

/// Excel's line that names the delimiter: that, and the line's length.
pub fn announced(text: &[u8]) -> Option<(u8, usize)> {
    let line = text.split(|byte| b"\r\n".contains(byte)).next()?;
    let delimiter = match line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)? {
        (word, [own, rest @ ..])
            if word.eq_ignore_ascii_case(b"sep=") && rest.iter().all(|byte| [b'"', *own].contains(byte)) =>
        {
            *own
        }
        _ => return None,
    };
    let end = if text[line.len()..].starts_with(b"\r\n") { 2 } else { 1 };
    delimiter.is_ascii().then_some((delimiter, (line.len() + end).min(text.len())))
}

/// How many rows have the commonest width, and that width.
pub fn commonest(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = HashMap::<_, usize>::new();
    widths.for_each(|width| *counts.entry(width).or_default() += 1);
    counts.into_iter().map(|(width, count)| (count, width)).max().unwrap_or_default()
}

impl<'a> Head<'a> {
    /// Blank ones too. One that the head cuts short is left out.
    pub fn rows(self, syntax: Syntax) -> impl Iterator<Item = Row<'a>> {
        Records::new(self.text, syntax)
            .rows()
            .take_while(move |row| self.is_whole || row.end < self.text.len())
    }

    fn filled_rows(self, syntax: Syntax) -> Vec<Row<'a>> {
        self.rows(syntax).filter(|row| !is_blank(&row.fields)).take(SNIFFED_ROWS).collect()
    }

    /// Over all of the head: how many records are flawed or of an odd width, how many there are, and their quoted fields.
    fn faults(self, syntax: Syntax) -> [usize; 3] {
        let (mut records, mut widths, mut flaws, mut quoted) =
            (Records::new(self.text, syntax), Vec::new(), 0, 0);
        while records.advance() {
            if records.end == self.text.len() && !self.is_whole {
                // A quote that is open for long has taken in other rows.
                flaws += usize::from(
                    records.flaw == Some(Flaw::Unclosed) && records.end - records.start > 64 << 10,
                );
            } else if !is_blank(&records.fields) {
                widths.push(records.fields.len());
                flaws += usize::from(records.flaw.is_some());
                quoted += records.fields.iter().filter(|field| field.is_quoted).count();
            }
        }
        [flaws + widths.len() - commonest(widths.iter().copied()).0, widths.len(), quoted]
    }

    fn has(self, bytes: &[u8]) -> bool {
        memchr::memmem::find(self.text, bytes).is_some()
    }

    fn quoting(self, delimiter: u8, options: &TextOptions) -> Syntax {
        let plain = Syntax { delimiter, quote: None, has_backslash: false, is_spaced: false };
        let rows = Vec::from_iter(
            self.rows(Syntax { quote: Some(b'"'), ..plain }).filter(|row| row.fields.len() > 1).take(1),
        );
        let is_spaced = rows.first().is_some_and(|row| {
            row.filled() > 1
                && row.fields[1..]
                    .iter()
                    .all(|field| field.text.is_empty() || (!field.is_quoted && field.text.starts_with(b" ")))
        });
        let with = |quote: Option<u8>| {
            let doubled = Syntax { quote, is_spaced, ..plain };
            let escaped = Syntax { has_backslash: true, ..doubled };
            let is_better = || {
                let [[theirs, ..], [own, ..]] = [doubled, escaped].map(|syntax| self.faults(syntax));
                own < theirs
            };
            let is_escaped = options
                .has_backslash
                .unwrap_or_else(|| quote.is_some_and(|quote| self.has(&[b'\\', quote]) && is_better()));
            if is_escaped { escaped } else { doubled }
        };
        if let Some(quote) = options.quote {
            return with(quote);
        }
        let usual = with(Some(b'"'));
        let opens = self.text.starts_with(b"'")
            || [&[delimiter, b'\''][..], &[delimiter, b' ', b'\''], b"\n'", b"\r'"]
                .iter()
                .any(|own| self.has(own));
        let may_be_bare = b"\t|".contains(&delimiter) && self.has(b"\"");
        if !opens && !may_be_bare {
            return usual;
        }
        let ([faults, rows, quoted], single, bare) = (self.faults(usual), with(Some(b'\'')), with(None));
        let [own_faults, own_rows, own_quoted] = if opens { self.faults(single) } else { [usize::MAX, 0, 0] };
        // An apostrophe at the start of a value would take in the rows up to the next.
        let is_habit =
            own_faults == faults && own_rows == rows && own_quoted > quoted && own_quoted * 2 >= rows;
        match () {
            () if own_faults < faults && own_quoted > 0 || is_habit => single,
            () if may_be_bare && faults > 0 && self.faults(bare)[0] == 0 => bare,
            () => usual,
        }
    }

    /// The best gives most rows one width, and leaves no other in their cells. One that splits few is part of the values.
    fn score(self, syntax: Syntax) -> Option<impl Ord + use<>> {
        let all = self.filled_rows(syntax);
        let first_fits = all.first().is_some_and(|first| first.fields.len() > 1);
        // Titles and notes may be as many as the rows of a small table.
        let is_split = |row: &Row<'_>| row.fields.len() > 1;
        let core = &all[all.iter().position(is_split)?..=all.iter().rposition(is_split)?];
        let weight = if syntax.delimiter == b',' { 2 } else { 4 };
        let rows = if core.len() > 1 && core.len() * weight >= all.len() { core } else { &all };
        let (count, width) = commonest(rows.iter().map(|row| row.fields.len()));
        let cells = rows.iter().flat_map(|row| &row.fields);
        let is_joined = |cell: &&super::records::Field<'_>| {
            !cell.is_quoted && cell.text.iter().any(|byte| b";\t|\"".contains(byte))
        };
        let joined = cells.clone().filter(is_joined).count() * 100 / cells.count().max(1);
        (width > 1 && (count * 2 > rows.len() || first_fits))
            .then(|| (count * 100 / all.len(), first_fits, Reverse(joined), width))
    }

    /// A name above numbers with a decimal comma is one column.
    fn is_one_column(self, syntax: Syntax) -> bool {
        let (rows, mut buffer) = (self.filled_rows(syntax), Vec::new());
        let is_number = |row: &Row<'_>| {
            row.fields.len() == 1 && Spelling::Comma.plain(row.cell(0), &mut buffer).is_some()
        };
        rows.first()
            .is_some_and(|first| Class::of(first.cell(0)) == Class::Text && !first.cell(0).contains(&b','))
            && rows[1..].iter().any(|row| row.cell(0).contains(&b',') && !row.fields[0].is_quoted)
            && rows[1..].iter().all(is_number)
    }

    pub fn syntax(self, delimiter: Option<u8>, options: &TextOptions) -> Syntax {
        if let Some(delimiter) = delimiter {
            return self.quoting(delimiter, options);
        }
        let semicolon = Syntax {
            delimiter: b';',
            quote: options.quote.unwrap_or(Some(b'"')),
            has_backslash: false,
            is_spaced: false,
        };
        if self.is_one_column(semicolon) {
            return semicolon;
        }
        let candidates =
            DELIMITERS.into_iter().filter(|own| self.has(&[*own])).map(|own| self.quoting(own, options));
        let best =
            candidates.filter_map(|syntax| Some((self.score(syntax)?, syntax))).max_by(|a, b| a.0.cmp(&b.0));
        best.map_or_else(|| self.quoting(b',', options), |(_, syntax)| syntax)
    }
}
