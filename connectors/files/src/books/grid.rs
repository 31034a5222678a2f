//! Cells by their rows and columns, as tab-separated text with a line for each row.

use vlake_connector::{Error, Result};

use crate::text::MOST_COLUMNS;

/// A few cells can claim a vast sheet, or repeat one long text.
pub const MOST_BYTES: usize = 1 << 30;
/// What a cell takes beside its text.
const CELL_BYTES: usize = size_of::<(u32, u32, usize, usize)>();

#[derive(Default)]
pub struct Grid {
    /// Each with where its text begins and ends.
    cells: Vec<(u32, u32, usize, usize)>,
    texts: String,
}

fn too_large() -> Error {
    Error::failed(format!(
        "the table is past the limit of {MOST_COLUMNS} columns, or of {} MiB of cells",
        MOST_BYTES >> 20
    ))
}

impl Grid {
    pub fn put(&mut self, row: u32, column: u32, text: &str) -> Result<()> {
        if !text.trim().is_empty() {
            self.cells.push((row, column, self.texts.len(), self.texts.len() + text.len()));
            self.texts.push_str(text);
        }
        (self.texts.len() + self.cells.len() * CELL_BYTES <= MOST_BYTES).then_some(()).ok_or_else(too_large)
    }

    /// Without the cells below so many rows.
    pub fn up_to(mut self, rows: u32) -> Self {
        self.cells.retain(|cell| cell.0 < rows);
        self
    }

    /// Without the empty columns at either side.
    pub fn text(mut self) -> Result<Vec<u8>> {
        self.cells.sort_by_key(|cell| (cell.0, cell.1));
        self.cells.dedup_by_key(|cell| (cell.0, cell.1));
        let columns = self.cells.iter().map(|cell| cell.1);
        let (first, last) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
        let (mut text, mut line) = (Vec::new(), 0);
        for cells in self.cells.chunk_by(|a, b| a.0 == b.0) {
            let (row, mut column) = (cells[0].0, first);
            if text.len() + (row - line) as usize > MOST_BYTES || (last - first) as usize >= MOST_COLUMNS {
                return Err(too_large());
            }
            text.resize(text.len() + (row - line) as usize, b'\n');
            for (_, own, start, end) in cells {
                text.resize(text.len() + (own - column) as usize, b'\t');
                text.push(b'"');
                text.extend(self.texts[*start..*end].replace('"', "\"\"").bytes());
                text.push(b'"');
                column = *own;
            }
            text.resize(text.len() + (last - column) as usize, b'\t');
            line = row;
        }
        Ok(text)
    }
}
