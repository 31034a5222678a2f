//! Where a file's table begins, and what its columns are called. A header is told by the columns that are not text,
//! since its names do not fit their types.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::records::Row;
use super::sniff::commonest;
use crate::options::TextOptions;
use crate::spelling::Class;

const MOST_HEADER_ROWS: usize = 5;

pub struct Heading {
    /// The header's rows among those that were given. If it has none, where the data begins.
    pub rows: Range<usize>,
    pub names: Vec<String>,
    /// How many fields a row must have. A header that ends with a separator names more than that.
    pub least_fields: usize,
    /// For each column, whether most of its first values are no text.
    pub typed: Vec<bool>,
}

struct Table<'r, 'a> {
    rows: &'r [Row<'a>],
    width: usize,
    /// What most values of each column are.
    classes: Vec<Class>,
}

/// How a row stands to the columns that are not text: how many of its cells suit them, and how many do not.
#[derive(Clone, Copy, Default)]
struct Fit {
    values: usize,
    names: usize,
}

impl<'r, 'a> Table<'r, 'a> {
    fn new(rows: &'r [Row<'a>]) -> Self {
        let filled = Vec::from_iter(rows.iter().filter(|row| row.filled() > 0));
        // Titles and notes may outnumber the rows of a small table.
        let broad = commonest(filled.iter().filter(|row| row.fields.len() > 1).map(|row| row.fields.len()));
        let (_, width) =
            if broad.0 > 1 { broad } else { commonest(filled.iter().map(|row| row.fields.len())) };
        let full = Vec::from_iter(
            filled.iter().filter(|row| row.fields.len() == width && (row.filled() > 1 || width < 3)),
        );
        let class = |at| {
            let classes = full[full.len().div_ceil(2)..].iter().map(|row| Class::of(row.cell(at)));
            let classes = Vec::from_iter(classes.filter(|class| *class != Class::Empty));
            let most = |wanted: &[Class]| {
                classes.iter().filter(|own| wanted.contains(own)).count() * 2 > classes.len()
            };
            let kinds = [&[Class::Year][..], &[Class::Number, Class::Year], &[Class::Date], &[Class::Flag]];
            kinds.into_iter().find(|own| most(own)).map_or(Class::Text, |own| own[0])
        };
        Self { rows, width, classes: (0..width).map(class).collect() }
    }

    fn is_as_wide(&self, row: &Row<'_>) -> bool {
        let used =
            row.fields.iter().rposition(|field| !field.trimmed().is_empty()).map_or(0, |last| last + 1);
        let ends_blank = || self.rows.iter().all(|own| own.cell(self.width - 1).is_empty());
        used > 0
            && used <= self.width
            && (row.fields.len() >= self.width || (row.fields.len() + 1 == self.width && ends_blank()))
    }

    fn is_title(&self, row: &Row<'_>) -> bool {
        self.width > 1 && (row.filled() <= 1 || row.fields.len() * 2 <= self.width)
    }

    fn fit(&self, row: &Row<'_>) -> Fit {
        let (mut fit, mut years) = (Fit::default(), 0);
        for (at, column) in self.classes.iter().enumerate().filter(|(_, own)| **own != Class::Text) {
            match (Class::of(row.cell(at)), column) {
                (Class::Empty, _) => {}
                (Class::Year, Class::Number) if at > 0 => years += 1,
                (Class::Year | Class::Number, Class::Year | Class::Number) => fit.values += 1,
                (own, _) if own == *column => fit.values += 1,
                _ => fit.names += 1,
            }
        }
        // Years may be names.
        if fit.values == 0 {
            fit.names += years
        } else {
            fit.values += years
        }
        fit
    }

    /// Whether it names each column apart from the others. An empty one needs no name, and nor does the first.
    fn is_complete(&self, row: &Row<'_>, is_top: bool) -> bool {
        let mut seen = HashSet::new();
        let may_be_blank =
            |at: usize| (at == 0 && is_top) || self.rows.iter().all(|own| own.cell(at).is_empty());
        (0..self.width)
            .all(|at| if row.cell(at).is_empty() { may_be_blank(at) } else { seen.insert(row.cell(at)) })
    }

    /// The header above the first row that is surely data.
    fn header_by_types(&self) -> Option<Range<usize>> {
        let fits = Vec::from_iter(
            self.rows.iter().map(|row| if self.is_as_wide(row) { self.fit(row) } else { Fit::default() }),
        );
        let most = fits.iter().map(|fit| fit.values).max()?;
        let first = self.rows.iter().position(|row| row.filled() > 0)?;
        // pandas numbers the columns that have no names, after that of its index.
        let numbers = (1..self.width).all(|at| self.rows[first].cell(at) == (at - 1).to_string().as_bytes());
        if numbers && self.width > 2 && self.rows[first].cell(0).is_empty() {
            return Some(first..first + 1);
        }
        let is_data = |(at, fit): (usize, &Fit)| {
            // A header seldom begins with a value, whatever else is odd about a row.
            let leads = matches!(Class::of(self.rows[at].cell(0)), own @ (Class::Number | Class::Date) if own == self.classes[0]);
            (fit.values * 2 > most && fit.values > fit.names && (at > first || fit.names == 0))
                || (leads && fit.values > 0 && fit.values >= fit.names)
        };
        let data = fits.iter().enumerate().position(is_data)?;
        let naming = || (0..data).rev().filter(|at| fits[*at].names > 0);
        let Some(last) = naming().find(|at| !self.is_title(&self.rows[*at])).or(naming().next()) else {
            // With no names, what is above the data is a title, or else a header that does not fit.
            let start = self.rows[..data]
                .iter()
                .position(|row| self.is_as_wide(row) || !self.is_title(row))
                .unwrap_or(data);
            let is_header = start < data
                && fits[start].values == 0
                && self.rows[start].filled() > usize::from(self.width > 2);
            return Some(start..start + usize::from(is_header));
        };
        let is_of_block = |at: &usize| self.is_as_wide(&self.rows[*at]) && !self.is_title(&self.rows[*at]);
        let top = (0..last).rev().take_while(is_of_block).last().unwrap_or(last);
        let is_unit = |cell: &[u8]| matches!(cell, [] | [b'(', .., b')'] | [b'[', .., b']']);
        let has_units =
            |at: usize| at <= last && (0..self.width).all(|column| is_unit(self.rows[at].cell(column)));
        Some(match (top..=last).find(|at| self.is_complete(&self.rows[*at], *at == top)) {
            Some(at) => at..at + 1 + usize::from(has_units(at + 1)),
            None => top.max((last + 1).saturating_sub(MOST_HEADER_ROWS))..last + 1,
        })
    }

    /// Among text alone, the first row is the header unless it is plainly like those below it.
    fn header_of_text(&self) -> Range<usize> {
        let first = self.rows.iter().position(|row| row.filled() > 0).unwrap_or(0);
        let start = self.rows.iter().position(|row| row.filled() > 0 && !self.is_title(row)).unwrap_or(first);
        // Whatever is above a gap and a full row of names is a title.
        let is_named = |at: &usize| self.rows[at - 1].filled() == 0;
        let is_full = |at: &usize| self.is_complete(&self.rows[*at], false);
        let start = (start..self.rows.len())
            .find(is_full)
            .filter(|at| (start + 1..start + MOST_HEADER_ROWS).contains(at) && is_named(at))
            .unwrap_or(start);
        let is_set_apart =
            || self.rows[first..start].iter().any(|row| row.filled() == 0 || row.fields.len() < self.width);
        let start =
            if start + 1 < self.rows.len() && (self.width > 2 || is_set_apart()) { start } else { first };
        let Some((own, others)) = self.rows[start..].split_first() else { return 0..0 };
        let mark = |cell: &[u8]| {
            [cell.contains(&b'@'), cell.starts_with(b"http"), cell.first().is_some_and(u8::is_ascii_digit)]
        };
        let is_like = |at: usize| {
            let (name, below) = (own.cell(at), || others.iter().filter(|row| row.filled() > 0));
            let differs = |row: &&Row<'_>| (0..self.width).any(|column| row.cell(column) != own.cell(column));
            let recurs =
                !name.is_empty() && below().filter(differs).filter(|row| row.cell(at) == name).count() > 1;
            let is_lone_value =
                below().next().is_none() && matches!(Class::of(name), Class::Number | Class::Date);
            recurs
                || is_lone_value
                || (mark(name).contains(&true)
                    && below().next().is_some()
                    && below().all(|row| mark(row.cell(at)) == mark(name)))
        };
        start..start + usize::from(!(0..self.width).any(is_like))
    }
}

/// A name in an upper row spans the columns up to the next, as a merged cell does.
fn joined(header: &[Row<'_>], width: usize) -> Vec<String> {
    let (mut names, mut opens) = (vec![String::new(); width], vec![false; width]);
    for (depth, row) in header.iter().enumerate() {
        let mut span: &[u8] = &[];
        for (at, name) in names.iter_mut().enumerate() {
            let has_more = header[depth + 1..].iter().any(|below| !below.cell(at).is_empty());
            if !row.cell(at).is_empty() || !has_more || opens[at] {
                span = row.cell(at);
            }
            opens[at] |= !row.cell(at).is_empty();
            *name = format!("{name} {}", String::from_utf8_lossy(span)).trim().into();
        }
    }
    names
}

impl Heading {
    /// `rows` are the first few, after those that `skip_rows` leaves out.
    pub fn of(rows: &[Row<'_>], options: &TextOptions) -> Self {
        let table = Table::new(rows);
        let first = rows.iter().position(|row| row.filled() > 0).unwrap_or(rows.len());
        let found = || table.header_by_types().unwrap_or_else(|| table.header_of_text());
        let header = match (options.header_rows, options.skip_rows) {
            _ if first == rows.len() => first..first,
            (Some(count), _) => first..(first + count).min(rows.len()),
            (None, Some(_)) => Some(found()).filter(|own| own.start == first).unwrap_or(first..first + 1),
            (None, None) => found(),
        };
        // Database shells draw a line under the names.
        let is_rule = |row: &Row<'_>| {
            row.fields
                .iter()
                .all(|own| own.trimmed().len() > 1 && own.trimmed().iter().all(|byte| *byte == b'-'))
        };
        let end = header.end
            + usize::from(
                !header.is_empty()
                    && options.header_rows.is_none()
                    && rows.get(header.end).is_some_and(is_rule),
            );
        let (own, body) = (&rows[header.clone()], || rows[end..].iter().filter(|row| row.filled() > 0));
        let width = own
            .iter()
            .map(|row| row.fields.len())
            .max()
            .or(body().next().map(|row| row.fields.len()))
            .unwrap_or(0);
        let mut names =
            joined(own.split_last().filter(|(last, _)| is_rule(last)).map_or(own, |(_, rest)| rest), width);
        // R names no column for its rows' labels.
        if width > 1
            && !own.is_empty()
            && body().count() > 1
            && body().all(|row| {
                row.fields.len() == width + 1 && row.fields[0].is_quoted && !row.cell(width).is_empty()
            })
        {
            names.insert(0, String::new());
        }
        let is_unused = |at: &usize| {
            names[*at].is_empty() && (!own.is_empty() || body().all(|row| row.cell(*at).is_empty()))
        };
        let unnamed = (1..names.len()).rev().take_while(is_unused).count();
        let least_fields = names.len() - unnamed;
        // One separator at the end of each line makes no column.
        if unnamed == 1 && body().all(|row| row.cell(least_fields).is_empty()) {
            names.pop();
        }
        let typed = table.classes.iter().map(|class| *class != Class::Text).collect();
        Self { rows: header.start..end, names: distinct(names), least_fields, typed }
    }
}

/// A blank name becomes `column_3`, and a repeated one `name_2`.
fn distinct(names: Vec<String>) -> Vec<String> {
    let written: HashSet<_> = names.iter().cloned().collect();
    let mut taken = HashSet::new();
    let mut repeats = HashMap::<String, usize>::new();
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
