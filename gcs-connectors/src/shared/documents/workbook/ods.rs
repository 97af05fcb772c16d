//! An OpenDocument spreadsheet. Its cells hold paragraphs, with links and comments, so they are read as a text's are.

use calamine::Data;
use gcs_contract::Result;

use super::super::cell_value;
use super::super::limits::check_length;
use super::super::number_format::plain;
use super::super::open_document::{Reader, Styles};
use super::super::package::Package;
use super::super::table::MAX_COLUMNS;
use super::super::xml::{Element, Node};
use super::grid::{Grid, column_name};

pub(in super::super) fn text(package: &Package<'_>) -> Result<String> {
    let content = package.part("content.xml")?;
    let tree = content.parse()?;
    let styles = Styles::new([tree.root_element()]);
    let mut reader = Reader::new(package, &styles);

    let mut text = String::new();
    let body = tree.root().descendant("spreadsheet");
    for sheet in body.into_iter().flat_map(|body| body.children_named("table")) {
        let name = sheet.attribute_named("name").unwrap_or_default();
        let hidden = if styles.hides(sheet) { ", hidden" } else { "" };
        text += &format!("[sheet {name}{hidden}]\n{}\n", content_of(sheet, &mut reader)?);
        check_length(&text)?;
    }
    Ok(text)
}

/// Its cells, and then the comments and drawings that are fastened to them.
fn content_of<'a>(sheet: Node<'a, 'a>, reader: &mut Reader<'_, 'a>) -> Result<String> {
    let mut grid = Grid::default();
    let mut beside = sheet.child("shapes").map(|shapes| reader.blocks(shapes)).unwrap_or_default();

    let mut top = 0_u32;
    for row in sheet.descendants_named("table-row") {
        let rows = top..top.saturating_add(row.number("number-rows-repeated").unwrap_or(1));
        let mut left = 0_u32;

        for cell in row.children().filter(Node::is_element) {
            let count = cell.number("number-columns-repeated").unwrap_or(1_u32);
            let columns = left..left.saturating_add(count).min(MAX_COLUMNS as u32);

            let mut shown = String::new();
            for child in cell.children().filter(Node::is_element) {
                match child.name() {
                    "p" => shown += &reader.block(child),
                    "annotation" => {
                        let place = format!("{}{}", column_name(left), u64::from(top) + 1);
                        beside +=
                            &format!("[comment on {place}]: {}\n", reader.blocks(child).trim());
                    }
                    _ => beside += &reader.block(child),
                }
            }

            // Empty cells are repeated to the end of the sheet.
            let text = value_of(cell, shown.trim());
            if !text.trim().is_empty() && !columns.is_empty() {
                for row in rows.clone() {
                    columns.clone().try_for_each(|column| grid.set((row, column), text.clone()))?;
                }
            }
            left = columns.end;
        }
        top = rows.end;
    }
    Ok(grid.into_text()? + &beside)
}

fn value_of<'a>(cell: Node<'a, 'a>, shown: &str) -> String {
    let attribute = |name| cell.attribute_named(name).map(String::from);
    let dated = attribute("date-value").map(Data::DateTimeIso);
    if let Some(time) = dated.or_else(|| attribute("time-value").map(Data::DurationIso)) {
        return cell_value::text(&time, "");
    }

    match (cell.attribute_named("value-type"), cell.number::<f64>("value")) {
        (Some("percentage"), Some(number)) => format!("{}%", plain(number * 100.0)),
        (Some("currency"), Some(number)) => {
            format!("{} {}", plain(number), attribute("currency").unwrap_or_default())
        }
        (Some("float"), Some(number)) => with_label(plain(number), shown),
        _ if !shown.is_empty() => shown.into(),
        (None, _) => attribute("formula")
            .map(|formula| cell_value::uncalculated(&formula))
            .unwrap_or_default(),
        _ => attribute("string-value").or(attribute("boolean-value")).unwrap_or_default(),
    }
}

/// The `exact` number, unless what is `shown` says more: a unit, a label or leading zeros.
fn with_label(exact: String, shown: &str) -> String {
    let is_padded = matches!(shown.as_bytes(), [b'0', b'0'..=b'9', ..]);
    if !is_padded && !shown.contains(|sign: char| sign.is_alphabetic() && sign != 'E') {
        return exact;
    }

    let digits_of = |text: &str| text.replace(|sign: char| !sign.is_ascii_digit(), "");
    let is_whole =
        digits_of(shown).trim_start_matches('0') == digits_of(&exact).trim_start_matches('0');
    if is_whole { shown.into() } else { format!("{exact} [shown as {shown}]") }
}
