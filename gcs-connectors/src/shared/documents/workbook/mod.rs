//! Workbooks: each sheet as a table, with the letters of its columns and the numbers of its rows.

mod grid;
mod ods;
mod rich_text;
mod xlsx;

use std::io::Cursor;

use calamine::{Data, Reader, SheetType, SheetVisible, Xls, Xlsb};
use gcs_contract::{Error, Result};

use super::cell_value;
use super::limits::{check_length, unreadable};
use super::package::Package;
use grid::Grid;
pub(super) use ods::text as of_ods;
pub(super) use xlsx::text as of_xlsx;

const ONLY_CELLS: &str = "[only cells are read from this format: no units such as % or currencies, no comments, charts or pictures]";

pub(super) fn of_xls(bytes: &[u8]) -> Result<String> {
    Ok(cells_of::<Xls<_>>(bytes)? + ONLY_CELLS)
}

pub(super) fn of_xlsb(bytes: &[u8], package: &Package<'_>) -> Result<String> {
    package.measure()?;
    Ok(cells_of::<Xlsb<_>>(bytes)? + ONLY_CELLS)
}

fn cells_of<'a, W>(bytes: &'a [u8]) -> Result<String>
where
    W: Reader<Cursor<&'a [u8]>, Error: std::fmt::Display>,
{
    let mut workbook = W::new(Cursor::new(bytes)).map_err(unreadable)?;

    let mut text = String::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        let cells = workbook.worksheet_range(&sheet.name).map_err(unreadable).and_then(|range| {
            let (top, left) = range.start().unwrap_or_default();
            let mut grid = Grid::default();
            for (row, column, data) in range.used_cells() {
                grid.set((top + row as u32, left + column as u32), cell_value::text(data, ""))?;
            }

            // A program that writes formulas need not work them out.
            let formulas = workbook.worksheet_formula(&sheet.name).unwrap_or_default();
            let (top, left) = formulas.start().unwrap_or_default();
            for (row, column, formula) in formulas.used_cells() {
                let place = (top + row as u32, left + column as u32);
                if matches!(range.get_value(place), None | Some(Data::Empty)) {
                    grid.set(place, cell_value::uncalculated(formula))?;
                }
            }
            grid.into_text()
        });
        text += &sheet_text(&sheet, cells)?;
        check_length(&text)?;
    }
    Ok(text)
}

/// A sheet that is damaged costs only itself, but one that is beyond a limit fails the whole.
fn sheet_text(sheet: &calamine::Sheet, content: Result<String, Error>) -> Result<String> {
    let hidden = if sheet.visible == SheetVisible::Visible { "" } else { ", hidden" };
    let name = format!("sheet {}{hidden}", sheet.name);

    match content {
        Ok(content) if content.is_empty() && sheet.typ != SheetType::WorkSheet => {
            Ok(format!("[{name}, not read]\n\n"))
        }
        Ok(content) => Ok(format!("[{name}]\n{content}\n")),
        Err(error) if error.kind() == gcs_contract::ErrorKind::LimitExceeded => Err(error),
        Err(error) => Ok(format!("[{name}, not read: {error}]\n\n")),
    }
}
