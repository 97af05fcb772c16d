//! The body of an OpenDocument file: pages, paragraphs, lists, tables and frames.

use std::collections::HashMap;

use gcs_contract::Result;

use super::super::limits::{MAX_TEXT_BYTES, labelled};
use super::super::package::Package;
use super::super::paragraph::{Look, Paragraph};
use super::super::table::{MAX_COLUMNS, Row};
use super::super::xml::{Element, Node};
use super::lists::Counts;
use super::styles::Styles;
use super::{forms, mathml};

pub(in super::super) struct Reader<'r, 'a> {
    package: &'r Package<'r>,
    styles: &'r Styles<'a>,
    /// Where each list ended, by its id and by its style's name. A later list may go on from there.
    lists: HashMap<&'a str, Counts>,
    headings: Counts,
    pages: usize,
    comments: usize,
    /// The notes and comments that the text has referred to, a line for each.
    pub(super) notes: String,
    pub(super) has_hidden_text: bool,
}

impl<'r, 'a> Reader<'r, 'a> {
    pub(in super::super) fn new(package: &'r Package<'r>, styles: &'r Styles<'a>) -> Self {
        Self {
            package,
            styles,
            lists: HashMap::new(),
            headings: Counts::default(),
            pages: 0,
            comments: 0,
            notes: String::new(),
            has_hidden_text: false,
        }
    }

    pub(in super::super) fn blocks(&mut self, container: Node<'a, 'a>) -> String {
        let mut text = String::new();
        for block in container.children() {
            if text.len() <= MAX_TEXT_BYTES {
                text += &self.block(block);
            }
        }
        text
    }

    pub(in super::super) fn block(&mut self, block: Node<'a, 'a>) -> String {
        match block.name() {
            "p" => self.paragraph(block),
            "h" => self.heading_label(block) + &self.paragraph(block),
            "list" => self.outer_list(block),
            "table-row" => self.row(block),
            "frame" if block.attribute_named("class") == Some("page-number") => String::new(),
            "frame" => with_line_end(self.frame(block)),
            "page" => {
                self.pages += 1;
                let hidden = if self.styles.hides(block) { ", hidden" } else { "" };
                let number = self.pages;
                format!("[slide {number}{hidden}]\n{}\n", self.blocks(block))
            }
            "notes" => match self.blocks(block) {
                notes if notes.trim().is_empty() => String::new(),
                notes => labelled("notes", Ok(notes)) + "\n",
            },
            "annotation" => with_line_end(self.comment(block)),
            "section" if block.attribute_named("display") == Some("none") => {
                self.has_hidden_text = true;
                String::new()
            }
            // What was deleted is kept in the first. The others are patterns for an index.
            name if name == "tracked-changes" || name.ends_with("-source") => String::new(),
            _ => self.blocks(block),
        }
    }

    fn heading_label(&mut self, heading: Node<'a, 'a>) -> String {
        let is_in_list = heading.parent().is_some_and(|parent| parent.name().starts_with("list-"));
        let is_unnumbered = heading.attribute_named("is-list-header") == Some("true")
            || self.styles.list_name_of(heading) == Some("");
        if is_in_list || is_unnumbered || self.styles.outline.is_none() {
            return String::new();
        }

        let depth = heading.number("outline-level").unwrap_or(1_usize).saturating_sub(1);
        let label = self.headings.next(self.styles.outline, depth, heading.number("start-value"));
        label.trim_start().trim_start_matches("- ").into()
    }

    fn outer_list(&mut self, list: Node<'a, 'a>) -> String {
        let of_paragraph = || self.styles.list_name_of(list.descendant("p")?);
        let style = list.attribute_named("style-name").or_else(of_paragraph).unwrap_or_default();

        let continues_style = list.attribute_named("continue-numbering") == Some("true");
        let earlier = list.attribute_named("continue-list").or(continues_style.then_some(style));
        let mut counts = earlier.and_then(|key| self.lists.get(key)).copied().unwrap_or_default();

        let text = self.list(list, self.styles.list(style), 0, &mut counts);
        for key in [earlier, list.attribute_named("id"), Some(style)].into_iter().flatten() {
            self.lists.insert(key, counts);
        }
        text
    }

    fn list(
        &mut self,
        list: Node<'a, 'a>,
        style: Option<Node<'a, 'a>>,
        depth: usize,
        counts: &mut Counts,
    ) -> String {
        let mut text = String::new();
        for item in list.children().filter(Node::is_element) {
            // An item that only holds a deeper list has no label, and nor has a list's header.
            let first = item.children().find(|child| matches!(child.name(), "p" | "h" | "list"));
            if item.name() == "list-item" && first.is_some_and(|first| first.name() != "list") {
                text += &counts.next(style, depth, item.number("start-value"));
            }

            for block in item.children() {
                text += &match block.name() {
                    "list" => self.list(block, style, depth + 1, counts),
                    _ => self.block(block),
                };
            }
        }
        text
    }

    fn row(&mut self, element: Node<'a, 'a>) -> String {
        let mut row = Row::default();
        for cell in element.children().filter(Node::is_element) {
            let text = self.blocks(cell);
            let repeats = cell.number("number-columns-repeated").unwrap_or(1_usize);
            match text.trim() {
                "" => row.skip(repeats),
                text => (0..repeats.min(MAX_COLUMNS)).for_each(|_| row.push(text)),
            }
        }

        let line = row.into_line();
        let repeats = element.number("number-rows-repeated").unwrap_or(1_usize);
        line.repeat(repeats.min(MAX_TEXT_BYTES / line.len().max(1) + 1))
    }

    fn paragraph(&mut self, element: Node<'a, 'a>) -> String {
        let mut paragraph = Paragraph::default();
        self.spans(element, &Look::default(), &mut paragraph);
        format!("{}\n", paragraph.take().trim_matches(' '))
    }

    fn spans(&mut self, element: Node<'a, 'a>, outer: &Look, paragraph: &mut Paragraph) {
        if self.styles.hides(element) {
            self.has_hidden_text = true;
            return;
        }

        let look = self.styles.look(element, outer);
        for child in element.children() {
            match child.name() {
                "" if child.is_text() => {
                    paragraph.push(&collapsed(child.text().unwrap_or_default()), &look)
                }
                "s" => paragraph.push(&" ".repeat(child.number("c").unwrap_or(1).min(200)), &look),
                "tab" => paragraph.push("\t", &look),
                "line-break" => paragraph.push("\n", &look),
                "a" => {
                    let address = child.attribute_named("href").filter(|to| !to.starts_with('#'));
                    self.spans(
                        child,
                        &Look { link: address.map(Into::into), ..look.clone() },
                        paragraph,
                    );
                }
                "note" => paragraph.push_plain(&self.note(child)),
                "annotation" => paragraph.push_plain(&self.comment(child)),
                "frame" => paragraph.push_apart(&self.frame(child)),
                "fieldmark" | "control" => paragraph.push_apart(&forms::answer(child)),
                "ruby-text" => paragraph.push_plain(&format!("({})", child.all_text())),
                "hidden-text" if child.attribute_named("is-hidden") == Some("true") => {
                    self.has_hidden_text = true;
                }
                // A copy of the label, for programs that cannot count.
                "number" => {}
                // The paragraphs of a shape.
                "p" | "list" => paragraph.push_apart(self.block(child).trim()),
                _ => self.spans(child, &look, paragraph),
            }
        }
    }

    /// Keeps a footnote or endnote for the end, and gives its mark.
    fn note(&mut self, note: Node<'a, 'a>) -> String {
        let citation = note.child("note-citation").map(Element::all_text).unwrap_or_default();
        let words = self.blocks(note);
        self.notes += &format!("[^{citation}]: {}\n", words.trim());
        format!("[^{citation}]")
    }

    fn comment(&mut self, comment: Node<'a, 'a>) -> String {
        self.comments += 1;
        let mark = format!("[comment {}]", self.comments);
        let author = comment.child("creator").map(|name| format!(" by {}", name.all_text()));

        let words = self.blocks(comment);
        self.notes += &format!("{mark}{}: {}\n", author.unwrap_or_default(), words.trim());
        mark
    }

    /// Only its first content counts. The others show the same, as a picture.
    fn frame(&mut self, frame: Node<'a, 'a>) -> String {
        let Some(content) = frame.first_element_child() else { return String::new() };
        match content.name() {
            "text-box" | "table" => self.blocks(content).trim_end().into(),
            "image" => match frame.child("desc").or_else(|| frame.child("title")) {
                Some(description) => format!("[picture: {}]", description.all_text().trim()),
                None => "[picture]".into(),
            },
            "object" => {
                self.object(content).unwrap_or_else(|error| labelled("embedded object", Err(error)))
            }
            _ => "[embedded object, not read]".into(),
        }
    }

    /// An equation, a chart or a whole document, in a folder of its own.
    fn object(&self, object: Node<'a, 'a>) -> Result<String> {
        if let Some(equation) = object.child("math") {
            return Ok(mathml::text(equation));
        }

        let folder = object.attribute_named("href").unwrap_or_default();
        let part = self.package.part(&format!("{folder}/content.xml"))?;
        let tree = part.parse()?;
        let root = tree.root_element();
        if root.name() == "math" {
            return Ok(mathml::text(root));
        }

        // What it embeds in turn is not followed, since that could be itself.
        let name = if root.descendant("chart").is_some() { "chart" } else { "embedded document" };
        let text = match root.descendant("object") {
            None => Reader::new(self.package, &Styles::new([root])).blocks(root),
            Some(_) => String::new(),
        };
        Ok(labelled(name, Ok(text)))
    }
}

fn with_line_end(text: String) -> String {
    if text.is_empty() { text } else { text + "\n" }
}

/// In this format any run of white space is one space.
fn collapsed(text: &str) -> String {
    let mut collapsed = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            ' ' | '\t' | '\r' | '\n' if collapsed.ends_with(' ') => {}
            '\t' | '\r' | '\n' => collapsed.push(' '),
            _ => collapsed.push(character),
        }
    }
    collapsed
}
