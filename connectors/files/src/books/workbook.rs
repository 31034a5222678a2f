//! Excel's workbooks. A formula gives the value that was saved with it, and a hidden sheet is passed over.

use std::io::{self, Cursor, Read};

use calamine::{Data, ExcelDateTime, Reader, SheetType, SheetVisible, Xls, Xlsx};
use vlake_connector::{Error, Result};

use super::Visit;
use super::grid::{Grid, MOST_BYTES};

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed("the file is no Excel workbook, or is damaged or has a password").quoting(cause)
}

/// With the 15 digits that Excel itself shows.
fn number(value: f64) -> String {
    let rounded = format!("{value:.14e}");
    match value == 0.0 || (1e-9..1e15).contains(&value.abs()) {
        true => (rounded.parse().unwrap_or(value) + 0.0).to_string(),
        false => rounded,
    }
}

fn moment(value: ExcelDateTime) -> String {
    let clock = |hours: i64, minutes: i64, milliseconds: i64| {
        let seconds = format!("{:02}.{:03}", milliseconds / 1000, milliseconds % 1000);
        format!("{hours:02}:{minutes:02}:{}", seconds.trim_end_matches(".000"))
    };
    if value.is_duration() || (0.0..1.0).contains(&value.as_f64()) {
        let all = (value.as_f64().abs() * 86_400_000.0).round() as i64;
        return format!(
            "{}{}",
            if value.as_f64() < 0.0 { "-" } else { "" },
            clock(all / 3_600_000, all / 60_000 % 60, all % 60_000)
        );
    }
    match value.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, hours, minutes, seconds, rest) => {
            format!(
                "{year:04}-{month:02}-{day:02} {}",
                clock(hours.into(), minutes.into(), i64::from(seconds) * 1000 + i64::from(rest))
            )
        }
    }
}

fn put(grid: &mut Grid, (row, column): (u32, u32), value: &Data) -> Result<()> {
    match value {
        Data::String(own) => grid.put(row, column, own),
        Data::Float(own) => grid.put(row, column, &number(*own)),
        Data::DateTime(own) => grid.put(row, column, &moment(*own)),
        other => grid.put(row, column, &other.to_string()),
    }
}

fn shown<R: Read + io::Seek>(book: &impl Reader<R>) -> Vec<String> {
    let sheets = book.sheets_metadata().iter();
    sheets
        .filter(|own| own.visible == SheetVisible::Visible && own.typ == SheetType::WorkSheet)
        .map(|own| own.name.clone())
        .collect()
}

/// The sizes that an archive states need not be true.
fn check_size(bytes: &[u8]) -> Result<()> {
    let (mut archive, mut left) =
        (zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?, MOST_BYTES as u64);
    for at in 0..archive.len() {
        left -= io::copy(&mut archive.by_index(at).map_err(damaged)?.take(left), &mut io::sink())
            .map_err(damaged)?;
    }
    (left > 0).then_some(()).ok_or_else(|| {
        Error::failed(format!("the workbook unpacks to more than the limit of {} MiB", MOST_BYTES >> 20))
    })
}

pub fn visit(bytes: &[u8], visit: &mut Visit<'_>) -> Result<()> {
    if !bytes.starts_with(b"PK") {
        let mut book = Xls::new(Cursor::new(bytes)).map_err(damaged)?;
        shown(&book).iter().all(|name| {
            visit(name, &mut || {
                let (cells, mut grid) = (book.worksheet_range(name).map_err(damaged)?, Grid::default());
                let (top, _) = cells.start().unwrap_or_default();
                cells.used_cells().try_for_each(|(row, column, own)| {
                    put(&mut grid, (top + row as u32, column as u32), own)
                })?;
                grid.text()
            })
        });
        return Ok(());
    }
    check_size(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    shown(&book).iter().all(|name| {
        visit(name, &mut || {
            let (mut cells, mut grid) =
                (book.worksheet_cells_reader(name).map_err(damaged)?, Grid::default());
            while let Some(cell) = cells.next_cell().map_err(damaged)? {
                put(&mut grid, cell.get_position(), &cell.get_value().clone().into())?;
            }
            grid.text()
        })
    });
    Ok(())
}
