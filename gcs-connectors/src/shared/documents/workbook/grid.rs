//! The cells of one sheet. Only those that have text take room, however far apart they are.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::Result;

use super::super::limits::{MAX_TEXT_BYTES, check_length, too_much};
use super::super::numerals::letters;
use super::super::table::Row;

/// A row and a column, counted from 0.
pub(super) type Place = (u32, u32);

#[derive(Default)]
pub(super) struct Grid {
    cells: BTreeMap<Place, String>,
    bytes: usize,
}

impl Grid {
    pub(super) fn set(&mut self, place: Place, text: String) -> Result<()> {
        if text.trim().is_empty() {
            return Ok(());
        }

        // One long text may stand in any number of cells.
        self.bytes += text.len() + " | ".len();
        if self.bytes > MAX_TEXT_BYTES {
            return Err(too_much("has more than 16 MiB of text"));
        }
        self.cells.insert(place, text);
        Ok(())
    }

    pub(super) fn get(&self, place: Place) -> Option<&str> {
        self.cells.get(&place).map(String::as_str)
    }

    /// Without the rows and columns that are empty.
    pub(super) fn into_text(self) -> Result<String> {
        let columns: BTreeSet<_> = self.cells.keys().map(|(_, column)| *column).collect();
        let columns = Vec::from_iter(columns);
        if columns.is_empty() {
            return Ok(String::new());
        }

        let names = columns.iter().copied().map(column_name);
        let mut text = Row::from_iter(["row".to_owned()].into_iter().chain(names)).into_line();

        let cells = Vec::from_iter(self.cells);
        for of_row in cells.chunk_by(|((first, _), _), ((second, _), _)| first == second) {
            let number = of_row.first().map_or(0, |((row, _), _)| u64::from(*row) + 1);
            let mut row = Row::from_iter([number.to_string()]);

            let mut next = 0;
            for ((_, column), cell) in of_row {
                let at = columns.partition_point(|earlier| earlier < column);
                row.skip(at - next);
                row.push(cell);
                next = at + 1;
            }
            text += &row.into_line();
            check_length(&text)?;
        }
        Ok(text)
    }
}

pub(super) fn column_name(column: u32) -> String {
    letters("ABCDEFGHIJKLMNOPQRSTUVWXYZ", column as usize)
}
