//! A table as lines of text.

/// No program has a wider table, so a larger span or repetition is a fault in the file.
pub(super) const MAX_COLUMNS: usize = 16_384;

/// One row, in which an empty cell keeps its place so that the others stay under their headings.
#[derive(Default)]
pub(super) struct Row {
    line: String,
    /// How many bars are due before the next cell that has text.
    bars_due: usize,
}

impl Row {
    pub(super) fn push(&mut self, cell: &str) {
        let lines: Vec<_> = cell.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if !lines.is_empty() {
            self.line += &" |".repeat(std::mem::take(&mut self.bars_due));
            self.line += " ";
            self.line += &lines.join(" ").replace('|', "\\|");
        }
        self.skip(1);
    }

    pub(super) fn skip(&mut self, cells: usize) {
        self.bars_due = self.bars_due.saturating_add(cells).min(MAX_COLUMNS);
    }

    /// With its line end, or nothing if no cell has text.
    pub(super) fn into_line(self) -> String {
        match self.line.trim_start() {
            "" => String::new(),
            line => format!("{line}\n"),
        }
    }
}

impl<T: AsRef<str>> FromIterator<T> for Row {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        let mut row = Self::default();
        cells.into_iter().for_each(|cell| row.push(cell.as_ref()));
        row
    }
}
