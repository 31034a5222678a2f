//! The rows at a file's end that are no data: notes, and a row of totals.

use super::chunks::{Chunk, TAIL_BYTES};
use super::heading::Heading;
use super::records::{Records, Row, Syntax};
use crate::spelling::{Class, Spelling};

const TOTALS: [&str; 8] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"];

fn is_typed(heading: &Heading, column: usize) -> bool {
    heading.typed.get(column) == Some(&true)
}

/// A row that was cut short is no note, and must fail.
fn is_prose(row: &Row<'_>, heading: &Heading) -> bool {
    let (text, is_short) = (row.cell(0), row.fields.len() < heading.least_fields);
    let words = text.split(u8::is_ascii_whitespace).count();
    let is_marked = text.contains(&b':')
        || text.ends_with(b".")
        || text.first().is_some_and(|own| b"#*(-=".contains(own));
    match is_typed(heading, 0) {
        true => {
            !text.first().is_some_and(u8::is_ascii_digit) && (is_short || is_marked || words > 1) || words > 2
        }
        false => is_short && (is_marked || words > 3),
    }
}

/// Whether one of its numbers is the sum of those above it.
fn adds_up(total: &Row<'_>, chunk: &Chunk, offset: usize, syntax: Syntax) -> bool {
    let mut buffer = Vec::new();
    let mut number =
        |spelling: Spelling, cell: &[u8]| vlake_connector::parse::float(spelling.plain(cell, &mut buffer)?);
    let places = (0..total.fields.len()).flat_map(|at| [(at, Spelling::Point), (at, Spelling::Comma)]);
    let mut sums = Vec::from_iter(
        places.filter_map(|(at, spelling)| Some((at, spelling, number(spelling, total.cell(at))?, 0.0))),
    );
    let mut count = 0;
    for row in Records::new(&chunk.text[..offset], syntax).rows().filter(|row| row.filled() > 0) {
        sums.iter_mut()
            .for_each(|(at, spelling, _, sum)| *sum += number(*spelling, row.cell(*at)).unwrap_or(0.0));
        count += 1;
    }
    count > 1 && sums.iter().any(|(_, _, said, sum)| *said != 0.0 && (said - sum).abs() <= said.abs() * 1e-9)
}

/// Where the data ends in a file's last piece, and how many rows with anything in them follow.
pub fn footer(chunk: &Chunk, heading: &Heading, syntax: Syntax, stated: Option<usize>) -> (usize, usize) {
    let start = syntax.last_boundary(&chunk.text[..chunk.text.len().saturating_sub(TAIL_BYTES)]).unwrap_or(0);
    let rows = Vec::from_iter(Records::new(&chunk.text[start..], syntax).rows());
    let filled = Vec::from_iter((0..rows.len()).filter(|at| rows[*at].filled() > 0));
    let mut kept = filled.len().saturating_sub(stated.unwrap_or(0));
    if stated.is_none() && heading.names.len() > 1 {
        let is_lone = |row: &Row<'_>| {
            row.filled() == 1
                && Class::of(row.cell(0)) == Class::Text
                && row.fields[0].text.len() < TAIL_BYTES / 2
        };
        let lone = filled.iter().rposition(|at| !is_lone(&rows[*at])).map_or(kept, |last| last + 1);
        // The one gap in a table ends it.
        let gap = (1..filled.len()).find(|at| filled[*at] > filled[at - 1] + 1).filter(|at| *at >= lone);
        let prose = (lone..kept).rev().take_while(|at| is_prose(&rows[filled[*at]], heading)).last();
        kept = gap.into_iter().chain(prose).min().unwrap_or(kept);
        if let Some(last) = filled[..kept].last().filter(|_| kept > 1).map(|at| &rows[*at])
            && let Some(label) = (0..last.fields.len()).find(|at| !last.cell(*at).is_empty())
            && TOTALS.iter().any(|word| {
                word.as_bytes()
                    .eq_ignore_ascii_case(last.cell(label).strip_suffix(b":").unwrap_or(last.cell(label)))
            })
        {
            // A firm may be called Total.
            let above = &rows[filled[kept - 2]];
            let mut texts = (0..heading.names.len())
                .filter(|at| *at != label && !is_typed(heading, *at) && !above.cell(*at).is_empty())
                .peekable();
            let is_bare = texts.peek().is_some() && texts.all(|at| last.cell(at).is_empty());
            let is_odd = is_typed(heading, label) || Class::of(above.cell(label)) != Class::Text;
            kept -= usize::from(
                is_odd || is_bare || (chunk.is_first && adds_up(last, chunk, start + last.start, syntax)),
            );
        }
    }
    (filled.get(kept).map_or(chunk.text.len(), |at| start + rows[*at].start), filled.len() - kept)
}
