//! What stands within one paragraph of a Word document.

use super::super::office::{drawing, equation, symbols};
use super::super::package::Part;
use super::super::paragraph::{Look, Paragraph};
use super::super::xml::{Element, Node};
use super::fields::{Fields, link_in};
use super::notes::NoteKind;
use super::shared::Shared;
use super::styles::Format;

pub(super) struct Runs<'r, 'a> {
    pub(super) part: &'r Part<'r>,
    pub(super) shared: &'r mut Shared,
    pub(super) fields: &'r mut Fields,
    pub(super) paragraph: &'r mut Paragraph,
    /// They float beside the paragraph, and so are read after it.
    pub(super) text_boxes: Vec<Node<'a, 'a>>,
}

impl<'a> Runs<'_, 'a> {
    /// Reads the children of `container`, which have this `format` and lead to this `link`.
    pub(super) fn read(&mut self, container: Node<'a, 'a>, format: &Format, link: Option<&str>) {
        for child in container.children().filter(Node::is_element) {
            match child.name() {
                "r" => self.run(child, format, link),
                "hyperlink" => {
                    let mut address = self.part.address(child.reference("id")).map(String::from);
                    if let Some((address, place)) =
                        address.as_mut().zip(child.attribute_named("anchor"))
                    {
                        *address += &format!("#{place}");
                    }
                    self.read(child, format, address.as_deref());
                }
                "fldSimple" => {
                    let address = child.attribute_named("instr").and_then(link_in);
                    self.read(child, format, address.as_deref().or(link));
                }
                "ins" | "moveTo" => {
                    self.shared.has_tracked_changes = true;
                    self.read(child, format, link);
                }
                "del" | "moveFrom" => self.shared.has_tracked_changes = true,
                // Each of its children shows the same, for programs of different ages.
                "AlternateContent" => {
                    if let Some(first) = child.first_element_child() {
                        self.read(first, format, link);
                    }
                }
                "oMath" => self.paragraph.push_apart(&equation::text(child)),
                "txbxContent" => self.text_boxes.push(child),
                name if name.ends_with("Pr") => {}
                _ => self.content(child, format, link),
            }
        }
    }

    fn run(&mut self, run: Node<'a, 'a>, outer: &Format, link: Option<&str>) {
        let properties = run.child("rPr");
        let style =
            self.shared.styles.format(properties.and_then(|found| found.property("rStyle")));
        let format = Format::read(None, properties).over(&style).over(outer);

        if format.is_hidden != Some(true) {
            return self.read(run, &format, link);
        }

        // A field may begin in hidden text and end outside it.
        for mark in run.children_named("fldChar") {
            self.fields.mark(mark);
        }
        self.shared.has_hidden_text |= run.child("t").is_some();
    }

    fn content(&mut self, element: Node<'a, 'a>, format: &Format, link: Option<&str>) {
        let text = match element.name() {
            "t" => symbols::in_font(&element.all_text(), format.font.as_deref()),
            "sym" => {
                let code = element.attribute_named("char").unwrap_or_default();
                let sign = u32::from_str_radix(code, 16).ok().and_then(char::from_u32);
                symbols::in_font(&String::from_iter(sign), element.attribute_named("font"))
            }
            "tab" | "ptab" => "\t".into(),
            "br" | "cr" => "\n".into(),
            "noBreakHyphen" => "-".into(),
            "fldChar" => {
                let value = self.fields.mark(element);
                return self.paragraph.push_plain(&value.unwrap_or_default());
            }
            "instrText" => return self.fields.extend_instruction(&element.all_text()),
            "footnoteReference" => return self.note(NoteKind::Footnote, element),
            "endnoteReference" => return self.note(NoteKind::Endnote, element),
            "commentReference" => return self.note(NoteKind::Comment, element),
            // The small letters above a word say how it sounds. They come before it in the file.
            "ruby" => {
                let [word, sound] = ["rubyBase", "rt"].map(|name| words_in(element.child(name)));
                format!("{word}({sound})")
            }
            // Beside an embedded object is a picture of it.
            "shape"
                if element.parent().is_some_and(|parent| parent.child("OLEObject").is_some()) =>
            {
                return;
            }
            "textpath" => element.attribute("string").unwrap_or_default().into(),
            _ => {
                return match drawing::object(self.part, element) {
                    Some(described) => self.paragraph.push_apart(&described),
                    None => self.read(element, format, link),
                };
            }
        };

        if !self.fields.is_in_instruction() {
            let look = Look {
                position: format.position.unwrap_or_default(),
                is_struck: format.is_struck.unwrap_or(false),
                link: link.map(String::from).or_else(|| self.fields.link()),
            };
            self.paragraph.push(&text, &look);
        }
    }

    fn note(&mut self, kind: NoteKind, reference: Node<'a, 'a>) {
        let id = reference.attribute_named("id").unwrap_or_default();
        let number = self.shared.notes.number_of(kind, id);
        self.paragraph.push_plain(&kind.mark(number));
    }
}

fn words_in<'a>(element: Option<Node<'a, 'a>>) -> String {
    element
        .into_iter()
        .flat_map(|found| found.descendants_named("t"))
        .map(Element::all_text)
        .collect()
}
