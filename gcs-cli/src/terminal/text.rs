//! Text that is safe to show and easy to read.

use std::fmt::Display;

use comfy_table::{Attribute, Cell, Color, ColumnConstraint, ContentArrangement, Table, presets};
pub(crate) use gcs_capability::host::reveal_text as visible;

/// On one line, so that it cannot pose as the next field.
pub(crate) fn one_line(text: &str) -> String {
    visible(text).replace('\n', "\\n").replace('\r', "\\r")
}

/// Columns without borders. Only the last one wraps, so that an id can always be copied.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(header.map(|title| Cell::new(title).add_attribute(Attribute::Bold)));
    table.add_rows(rows.into_iter().map(|row| row.map(|text| cell(&text))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_constraint(match index + 1 < N {
            true => ColumnConstraint::ContentWidth,
            false => ColumnConstraint::LowerBoundary(comfy_table::Width::Fixed(24)),
        });
    }
    table.trim_fmt()
}

fn cell(text: &str) -> Cell {
    let cell = Cell::new(one_line(text));
    match text {
        "read" | "approved" | "completed" | "allowed" => cell.fg(Color::Green),
        "write" | "proposed" | "pending" | "approval_pending" | "deprecated" => {
            cell.fg(Color::Yellow)
        }
        "delete" | "execute" | "suspended" | "unreachable" | "revoked" | "rejected" | "denied"
        | "failed" => cell.fg(Color::Red),
        _ => cell,
    }
}

/// Labelled lines. Every line of a value is indented, so a value cannot forge a label.
#[derive(Default)]
pub(crate) struct Fields(String);

impl Fields {
    /// Leaves out a value that is empty.
    pub(crate) fn add(&mut self, label: &str, value: impl Display) {
        for (index, line) in visible(&value.to_string()).lines().enumerate() {
            let label = if index == 0 { label } else { "" };
            self.0.push_str(format!("  {label:<12} {line}").trim_end());
            self.0.push('\n');
        }
    }

    pub(crate) fn finish(self) -> String {
        self.0.trim_end().to_owned()
    }
}
