//! The tables of an HTML page. One that has another in it, or only one row, is taken for layout.

use encoding_rs::Encoding;
use html5gum::{DefaultEmitter, EndTag, StartTag, Token, Tokenizer};
use vlake_connector::Result;

use super::Visit;
use super::grid::Grid;
use crate::text::MOST_COLUMNS;

const STRUCTURE: [&[u8]; 4] = [b"table", b"tr", b"td", b"th"];
/// As browsers limit them.
const MOST_SPANS: [u32; 2] = [1_000, 65_534];

struct Table {
    id: Option<String>,
    grid: Result<Grid>,
    /// One more than the row that is open.
    rows: u32,
    column: u32,
    /// For each column, the first row that no cell above reaches.
    free_from: Vec<u32>,
    cell: Option<Cell>,
    /// A footer may be written before the body.
    is_in_footer: bool,
}

struct Cell {
    text: String,
    /// Over columns, and over rows.
    spans: [u32; 2],
    is_heading: bool,
}

fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    tag.attributes
        .iter()
        .find(|(own, _)| ***own == name.as_bytes())
        .map(|(_, value)| String::from_utf8_lossy(value).trim().into())
}

fn is_hidden(tag: &StartTag<()>) -> bool {
    let is_unshown = attribute(tag, "style")
        .is_some_and(|own| own.to_lowercase().replace(' ', "").contains("display:none"));
    (is_unshown || attribute(tag, "hidden").is_some())
        && !matches!(&tag.name[..], b"input" | b"img" | b"br" | b"hr")
}

/// The one that the page declares.
pub fn encoding(page: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&page[..page.len().min(1024)]).to_lowercase();
    let label = start
        .split_once("charset=")?
        .1
        .trim_start_matches(['"', '\''])
        .split(['"', '\'', ' ', ';', '>', '/'])
        .next()?;
    // It is often saved again in UTF-8, and says otherwise.
    Encoding::for_label_no_replacement(label.as_bytes())
        .filter(|own| own.is_ascii_compatible() && str::from_utf8(page).is_err())
}

impl Table {
    /// A value that spans rows is that of each. A heading is written once, as in a spreadsheet.
    fn close_cell(&mut self) {
        let Some(Cell { text, spans: [columns, rows], is_heading }) = self.cell.take() else { return };
        let (row, text) = (self.rows.saturating_sub(1), Vec::from_iter(text.split_whitespace()).join(" "));
        while self.free_from.get(self.column as usize).is_some_and(|free| *free > row) {
            self.column += 1;
        }
        let (first, end) = (self.column, (self.column + columns).min(MOST_COLUMNS as u32 + 1));
        self.free_from.resize(self.free_from.len().max(end as usize), 0);
        self.free_from[first.min(end) as usize..end as usize].fill(row + rows);
        self.column = end;
        let mut copies = row..row + if is_heading && row == 0 { 1 } else { rows };
        if let Ok(grid) = &mut self.grid
            && let Err(fault) = copies.try_for_each(|own| grid.put(own, first, &text))
        {
            self.grid = Err(fault);
        }
    }

    fn open(&mut self, tag: &StartTag<()>) {
        match &tag.name[..] {
            b"tfoot" => self.is_in_footer = true,
            b"tbody" | b"thead" => self.is_in_footer = false,
            _ if self.is_in_footer => self.close_cell(),
            b"tr" => {
                self.close_cell();
                (self.rows, self.column) = (self.rows + 1, 0);
            }
            name @ (b"td" | b"th") => {
                self.close_cell();
                self.rows = self.rows.max(1);
                let span = |name, most| {
                    attribute(tag, name).and_then(|own| own.parse::<u32>().ok()).unwrap_or(1).clamp(1, most)
                };
                let spans = [span("colspan", MOST_SPANS[0]), span("rowspan", MOST_SPANS[1])];
                self.cell = Some(Cell { text: String::new(), spans, is_heading: name == b"th" });
            }
            // 10<sup>2</sup> is not 102.
            b"br" | b"p" | b"div" | b"li" | b"sup" => self
                .cell
                .iter_mut()
                .for_each(|cell| cell.text.push(if *tag.name == b"sup" { '^' } else { ' ' })),
            _ => {}
        }
    }
}

pub fn visit(page: &str, visit: &mut Visit<'_>) {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut open, mut is_code, mut count) = (None::<Table>, false, 0);
    let mut close = |table: Option<Table>| {
        let Some(mut table) = table.filter(|own| own.rows > 1) else { return true };
        table.close_cell();
        count += 1;
        let (name, mut grid) = (
            table.id.unwrap_or_else(|| format!("table_{count}")),
            table.grid.map(|grid| Some(grid.up_to(table.rows))),
        );
        visit(&name, &mut || grid.as_mut().map_err(|fault| fault.clone())?.take().unwrap_or_default().text())
    };
    // The element within a cell that is not shown, such as a key to sort by, and how many of its name are open.
    let mut hidden = None::<(Vec<u8>, usize)>;
    for token in Tokenizer::new_with_emitter(page, emitter).flatten() {
        hidden = match (hidden, &token) {
            (_, Token::StartTag(StartTag { name, .. }) | Token::EndTag(EndTag { name, .. }))
                if STRUCTURE.contains(&&name[..]) =>
            {
                None
            }
            (None, Token::StartTag(tag)) if is_hidden(tag) => Some((tag.name.to_vec(), 1)),
            (Some((name, open)), Token::StartTag(tag)) if *tag.name == name => Some((name, open + 1)),
            (Some((name, open)), Token::EndTag(tag)) if *tag.name == name => {
                (open > 1).then(|| (name, open - 1))
            }
            (other, _) => other,
        };
        match token {
            Token::StartTag(tag) if *tag.name == b"table" => {
                let (id, grid) =
                    (attribute(&tag, "id").filter(|id| (1..=64).contains(&id.len())), Ok(Grid::default()));
                open = Some(Table {
                    id,
                    grid,
                    rows: 0,
                    column: 0,
                    free_from: Vec::new(),
                    cell: None,
                    is_in_footer: false,
                });
            }
            Token::StartTag(tag) => {
                is_code = matches!(&tag.name[..], b"script" | b"style");
                open.iter_mut().for_each(|table| table.open(&tag));
            }
            Token::EndTag(tag) => match &tag.name[..] {
                b"table" if !close(open.take()) => return,
                b"td" | b"th" | b"tr" => open.iter_mut().for_each(Table::close_cell),
                b"tfoot" => open.iter_mut().for_each(|table| table.is_in_footer = false),
                _ => is_code = false,
            },
            Token::String(text) if !is_code && hidden.is_none() => {
                open.iter_mut()
                    .flat_map(|table| &mut table.cell)
                    .for_each(|cell| cell.text.push_str(&String::from_utf8_lossy(&text)));
            }
            _ => {}
        }
    }
    // A table that is never closed may have been cut short.
    let unclosed =
        || vlake_connector::Error::failed("the table is never closed, so the page may be cut short");
    close(open.map(|table| Table { grid: Err(unclosed()), ..table }));
}
