//! The paragraphs and tables of one part of a Word document.

use super::super::limits::{MAX_TEXT_BYTES, labelled};
use super::super::package::Part;
use super::super::paragraph::Paragraph;
use super::super::table::Row;
use super::super::xml::{Element, Node};
use super::chunk;
use super::fields::Fields;
use super::runs::Runs;
use super::shared::Shared;
use super::styles::Format;

pub(super) struct Reader<'r> {
    part: &'r Part<'r>,
    shared: &'r mut Shared,
    fields: Fields,
}

impl<'r> Reader<'r> {
    pub(super) fn new(part: &'r Part<'r>, shared: &'r mut Shared) -> Self {
        Self { part, shared, fields: Fields::default() }
    }

    /// A line for each paragraph in `container`, and for each row of its tables.
    pub(super) fn blocks<'a>(&mut self, container: Node<'a, 'a>) -> String {
        let mut text = String::new();
        // It stays open from a paragraph whose end a tracked change deletes.
        let mut open = Paragraph::default();

        for block in contents(container) {
            match block.name() {
                "p" => text += &self.paragraph(block, &mut open),
                "tbl" => text += &self.table(block),
                "altChunk" => match chunk::text(self.part, block.reference("id")) {
                    Ok(chunk) => text += &format!("{}\n", chunk.trim()),
                    unread => text += &format!("{}\n", labelled("inserted part", unread)),
                },
                "subDoc" => text += "[a part that is in another file, not read]\n",
                _ => text += &self.blocks(block),
            }
            if text.len() > MAX_TEXT_BYTES {
                break;
            }
        }

        if !open.is_empty() {
            text += &format!("{}\n", open.take());
        }
        text
    }

    fn paragraph<'a>(&mut self, element: Node<'a, 'a>, open: &mut Paragraph) -> String {
        let properties = element.child("pPr");
        let style = properties.and_then(|properties| properties.property("pStyle"));
        let format = Format::read(properties, None).over(&self.shared.styles.format(style));

        let mut runs = Runs {
            part: self.part,
            shared: self.shared,
            fields: &mut self.fields,
            paragraph: open,
            text_boxes: Vec::new(),
        };
        runs.read(element, &format, None);
        let text_boxes = runs.text_boxes;
        self.fields.end_paragraph();

        let mut text = String::new();
        if !self.is_deleted(properties.and_then(|properties| properties.child("rPr"))) {
            let list = format.list.as_deref().unwrap_or_default();
            text.extend(self.shared.numbering.next(list, format.level, style));
            text += &format!("{}\n", open.take());
        }
        for text_box in text_boxes {
            text += &Reader::new(self.part, self.shared).blocks(text_box);
        }
        text
    }

    fn table<'a>(&mut self, table: Node<'a, 'a>) -> String {
        let count = |properties: Option<Node<'a, 'a>>, name| -> Option<usize> {
            properties?.property(name)?.parse().ok()
        };

        let mut text = String::new();
        for element in contents(table).into_iter().filter(|element| element.name() == "tr") {
            if self.is_deleted(element.child("trPr")) || text.len() > MAX_TEXT_BYTES {
                continue;
            }

            let mut row = Row::default();
            row.skip(count(element.child("trPr"), "gridBefore").unwrap_or(0));
            for cell in contents(element).into_iter().filter(|element| element.name() == "tc") {
                row.push(&self.blocks(cell));
                row.skip(count(cell.child("tcPr"), "gridSpan").unwrap_or(1).saturating_sub(1));
            }
            text += &row.into_line();
        }
        text
    }

    /// Whether a tracked change deletes the row, or the paragraph's end, that has these properties.
    fn is_deleted<'a>(&mut self, properties: Option<Node<'a, 'a>>) -> bool {
        let mut marks = properties.into_iter().flat_map(|properties| properties.children());
        let is_deleted = marks.any(|mark| matches!(mark.name(), "del" | "moveFrom"));
        self.shared.has_tracked_changes |= is_deleted;
        is_deleted
    }
}

/// The children that hold content, with the wrappers taken off that may stand around any of them.
fn contents<'a>(container: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
    let mut found = Vec::new();
    for child in container.children().filter(Node::is_element) {
        match child.name() {
            "sdt" | "sdtContent" | "customXml" | "ins" | "moveTo" => found.extend(contents(child)),
            "AlternateContent" => {
                found.extend(child.first_element_child().into_iter().flat_map(contents))
            }
            "del" | "moveFrom" => {}
            name if name.ends_with("Pr") => {}
            _ => found.push(child),
        }
    }
    found
}
