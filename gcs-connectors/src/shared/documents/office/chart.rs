//! A chart, as its titles and the figures that were saved with it.

use std::collections::BTreeMap;

use gcs_contract::Result;

use super::super::cell_value;
use super::super::package::Part;
use super::super::table::Row;
use super::super::xml::{Element, Node};

pub(super) fn text(part: &Part<'_>) -> Result<String> {
    let tree = part.parse()?;
    let mut text = String::new();

    for title in tree.root().descendants_named("title") {
        let words = title.descendants().filter(|node| matches!(node.name(), "t" | "v"));
        text += &Row::from_iter([words.map(Element::all_text).collect::<String>()]).into_line();
    }

    let mut last_headings = BTreeMap::new();
    for series in tree.root().descendants_named("ser") {
        let headings = points(series.child("cat").or_else(|| series.child("xVal")));
        let values = points(series.child("val").or_else(|| series.child("yVal")));
        let name = series.child("tx").and_then(|name| name.descendant("v"));

        // A point that has no value is left out of the file, so each is placed by its index.
        let mut indices: Vec<_> = headings.keys().chain(values.keys()).collect();
        indices.sort();
        indices.dedup();
        let line = |first: String, cells: &BTreeMap<u32, String>| {
            let cells = indices.iter().map(|index| cells.get(index).cloned().unwrap_or_default());
            Row::from_iter([first].into_iter().chain(cells)).into_line()
        };

        if headings != last_headings {
            text += &line(String::new(), &headings);
        }
        text += &line(name.map(Element::all_text).unwrap_or_default(), &values);
        last_headings = headings;
    }
    Ok(text)
}

/// Of several levels of categories, the first is the finest, and is the one that is kept.
fn points<'a>(data: Option<Node<'a, 'a>>) -> BTreeMap<u32, String> {
    let mut points = BTreeMap::new();
    let Some(data) = data else { return points };
    let format = data.descendant("formatCode").map(Element::all_text);
    let counts_from_1904 = data.document().root_element().switch("date1904") == Some(true);

    for point in data.descendants_named("pt") {
        let mut text = point.all_text().trim().to_owned();
        if let Some((number, format)) = text.parse().ok().zip(format.as_deref()) {
            text = cell_value::of_number(number, format, counts_from_1904);
        }
        points.entry(point.number("idx").unwrap_or_default()).or_insert(text);
    }
    points
}
