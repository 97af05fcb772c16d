//! Excel's present format, whose sheets are streamed, and also have links, comments and drawings.

use std::io::Cursor;

use calamine::{Data, Reader, SheetType, Xlsx};
use gcs_contract::Result;

use super::super::cell_value;
use super::super::limits::{check_length, labelled, unreadable};
use super::super::office::drawing;
use super::super::package::Part;
use super::super::paragraph::link;
use super::super::xml::{Element, Node};
use super::grid::Grid;
use super::rich_text::RichTexts;
use super::sheet_text;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(in super::super) fn text<'a>(
    bytes: &[u8],
    main: &Part<'_>,
    root: Node<'a, 'a>,
) -> Result<String> {
    main.package.measure()?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(unreadable)?;

    // A program that cannot calculate says so here, and saves 0 as the result of each formula.
    let recalculation = root.child("calcPr").and_then(|found| found.attribute("fullCalcOnLoad"));
    let is_uncalculated = matches!(recalculation, Some("1" | "true"));

    let rich_texts = RichTexts::read(main);
    let mut text = String::new();
    let entries = root.children_named("sheets").flat_map(|list| list.children_named("sheet"));
    for (sheet, entry) in workbook.sheets_metadata().to_vec().into_iter().zip(entries) {
        let cells = match sheet.typ {
            SheetType::WorkSheet => cells(&mut workbook, &sheet.name, &rich_texts, is_uncalculated),
            _ => Ok(String::new()),
        };
        let content = cells.and_then(|cells| {
            let relations = main.package.relations_only(main.target(entry.reference("id"))?)?;
            Ok(cells + &beside_cells(&relations))
        });

        text += &sheet_text(&sheet, content)?;
        check_length(&text)?;
    }
    Ok(text)
}

fn cells(
    workbook: &mut Workbook<'_>,
    name: &str,
    rich_texts: &RichTexts,
    is_uncalculated: bool,
) -> Result<String> {
    let mut grid = Grid::default();

    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
        let style = reader.styles().get(style);
        let format = style.and_then(|style| style.number_format.as_ref());
        let mut text = match cell.get_value().clone().into() {
            Data::String(text) => rich_texts.marked(text),
            value => cell_value::text(&value, format.map_or("", |format| &format.format_code)),
        };

        let font = style.and_then(|style| style.font.as_ref());
        if font.is_some_and(|font| font.strikethrough) && !text.is_empty() && !text.contains("~~") {
            text = format!("~~{text}~~");
        }
        grid.set(cell.get_position(), text)?;
    }
    drop(reader);

    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    while let Some(cell) = reader.next_cell_with_formula().map_err(unreadable)? {
        let has_result = match Data::from(cell.value) {
            Data::Empty => false,
            Data::Float(0.0) | Data::Int(0) => !is_uncalculated,
            Data::String(result) => !(result.is_empty() && is_uncalculated),
            _ => true,
        };
        if let Some(formula) = cell.formula.filter(|_| !has_result) {
            grid.set(cell.pos, cell_value::uncalculated(&formula))?;
        }
    }
    drop(reader);

    for found in workbook.hyperlinks_by_sheet_name(name).map_err(unreadable)? {
        if let Some((label, address)) = grid.get(found.range.start).zip(found.target) {
            grid.set(found.range.start, link(label, &address))?;
        }
    }
    grid.into_text()
}

fn beside_cells(sheet: &Part<'_>) -> String {
    let mut text = String::new();

    // Beside a thread of comments, Excel saves a copy of it for older programs.
    let mut lists: Vec<_> = sheet.related("threadedComment").collect();
    let has_threads = !lists.is_empty();
    lists.extend(sheet.related("comments"));
    for list in lists {
        let read = list.and_then(|list| comments(&list, has_threads));
        text += &read.unwrap_or_else(|error| labelled("comments", Err(error)) + "\n");
    }

    for part in sheet.related("drawing") {
        let read = part.and_then(|part| Ok(drawing::text(&part, part.parse()?.root())));
        text += &read.unwrap_or_else(|error| labelled("drawings", Err(error)) + "\n");
    }
    for kind in ["package", "oleObject"] {
        text += &"[embedded object, not read]\n".repeat(sheet.count_related(kind));
    }
    text
}

fn comments(part: &Part<'_>, has_threads: bool) -> Result<String> {
    let tree = part.parse()?;

    let mut text = String::new();
    for words in tree.root().descendants_named("text") {
        let cell = words.parent().and_then(|comment| comment.attribute("ref")).unwrap_or_default();
        let words = words.all_text();
        if !(has_threads && words.starts_with("[Threaded comment]")) {
            text += &format!("[comment on {cell}]: {}\n", words.trim());
        }
    }
    Ok(text)
}
