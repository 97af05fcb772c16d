//! Shapes, pictures, tables, charts and embedded files, which every kind of Office file draws alike.

use gcs_contract::Result;

use super::super::limits::{MAX_TEXT_BYTES, labelled};
use super::super::numerals::{CIRCLED, LATIN, Numerals};
use super::super::package::Part;
use super::super::paragraph::{Look, Paragraph, Position};
use super::super::table::Row;
use super::super::xml::{Element, Node};
use super::{chart, equation, symbols};

/// The text of all the shapes in `element`, which is in `part`.
pub(in super::super) fn text<'a>(part: &Part<'_>, element: Node<'a, 'a>) -> String {
    let mut text = String::new();
    for child in element.children() {
        if text.len() > MAX_TEXT_BYTES {
            break;
        }

        match child.name() {
            // Each of its children shows the same, for programs of different ages.
            "AlternateContent" => {
                text.extend(child.first_element_child().map(|first| self::text(part, first)))
            }
            "sp" if is_slide_furniture(child) => {}
            "sp" if properties(child).is_some_and(is_hidden) => {
                text += "[hidden shape, not read]\n"
            }
            "txBody" => text += &paragraphs(part, child),
            "tbl" => text += &table(part, child),
            _ => match object(part, child) {
                Some(described) => text += &format!("{described}\n"),
                None => text += &self::text(part, child),
            },
        }
    }
    text
}

/// What stands for `element`, if it is a picture or refers to another part.
pub(in super::super) fn object<'a>(part: &Part<'_>, element: Node<'a, 'a>) -> Option<String> {
    let described = match element.name() {
        "pic" | "imagedata" => picture(element),
        "chart" => {
            let chart = part.follow(element.reference("id"));
            labelled("chart", chart.and_then(|chart| chart::text(&chart)))
        }
        "relIds" => labelled("diagram", diagram(part, element)),
        "OLEObject" | "oleObj" | "objectEmbed" => {
            let program = element.attribute("ProgID").or_else(|| element.attribute_named("progId"));
            let name = format!("embedded {}", program.unwrap_or("object"));
            labelled(&name, embedded(part, element))
        }
        "contentPart" => "[handwriting, not read]".into(),
        "control" => "[form control, not read]".into(),
        _ => return None,
    };
    Some(described)
}

fn picture<'a>(element: Node<'a, 'a>) -> String {
    // Word has the description on the frame around the picture.
    let frames = element.ancestors().take(4).filter_map(|frame| frame.child("docPr"));
    let described = properties(element).into_iter().chain(frames);
    let mut descriptions = described.filter_map(|properties| properties.attribute("descr"));

    let is_media =
        element.descendants().any(|node| matches!(node.name(), "videoFile" | "audioFile"));
    let kind = if is_media { "recording" } else { "picture" };
    match descriptions.find(|description| !description.trim().is_empty()) {
        Some(description) => format!("[{kind}: {}]", description.trim()),
        None => format!("[{kind}]"),
    }
}

fn diagram<'a>(part: &Part<'_>, element: Node<'a, 'a>) -> Result<String> {
    let data = part.follow(element.reference("dm"))?;
    let tree = data.parse()?;
    let boxes = tree.root().descendants_named("pt").filter_map(|point| point.child("t"));
    Ok(boxes.map(|words| paragraphs(&data, words)).collect())
}

fn embedded<'a>(part: &Part<'_>, element: Node<'a, 'a>) -> Result<String> {
    let bytes = part.package.bytes(part.target(element.reference("id"))?)?;
    part.package.budget.embedded_text(&bytes)
}

fn table<'a>(part: &Part<'_>, table: Node<'a, 'a>) -> String {
    let line = |row: Node<'a, 'a>| {
        Row::from_iter(row.children_named("tc").map(|cell| text(part, cell))).into_line()
    };
    table.children_named("tr").map(line).collect()
}

/// A line for each paragraph that has text.
fn paragraphs<'a>(part: &Part<'_>, body: Node<'a, 'a>) -> String {
    let mut text = String::new();
    // How many numbered paragraphs have followed one another, at each level.
    let mut counts = [0_u32; 9];

    for element in body.children_named("p") {
        let mut paragraph = Paragraph::default();
        runs(part, element, &mut paragraph);
        let line = paragraph.take();
        if line.trim().is_empty() {
            continue;
        }

        let properties = element.child("pPr");
        let level = properties.and_then(|found| found.number("lvl")).unwrap_or(0_usize).min(8);
        counts[level + 1..].fill(0);
        text += &"  ".repeat(level);

        match properties.and_then(|found| found.child("buAutoNum")) {
            Some(scheme) => {
                let first = scheme.number("startAt").unwrap_or(1_u32);
                let scheme = scheme.attribute("type").unwrap_or_default();
                text += &label(scheme, first.saturating_add(counts[level]));
                counts[level] += 1;
            }
            None => counts[level] = 0,
        }
        text += &format!("{line}\n");
    }
    text
}

fn runs<'a>(part: &Part<'_>, element: Node<'a, 'a>, paragraph: &mut Paragraph) {
    for child in element.children() {
        match child.name() {
            "r" | "fld" => {
                let words = child.child("t").map(Element::all_text).unwrap_or_default();
                let properties = child.child("rPr");
                let font = |kind| properties?.child(kind)?.attribute("typeface");

                // The font for symbols holds only for the characters of the private use area.
                let is_private =
                    words.chars().all(|sign| ('\u{f020}'..='\u{f0ff}').contains(&sign));
                let font = font("sym").filter(|_| is_private).or_else(|| font("latin"));
                let look = properties.map(|found| look(part, found)).unwrap_or_default();
                paragraph.push(&symbols::in_font(&words, font), &look);
            }
            "br" => paragraph.push_plain("\n"),
            "oMath" => paragraph.push_apart(&equation::text(child)),
            "Fallback" => {}
            _ => runs(part, child, paragraph),
        }
    }
}

fn look<'a>(part: &Part<'_>, properties: Node<'a, 'a>) -> Look {
    let position = match properties.attribute("baseline").map(|shift| shift.trim_end_matches('%')) {
        None | Some("0") => Position::OnLine,
        Some(shift) if shift.starts_with('-') => Position::Lowered,
        Some(_) => Position::Raised,
    };
    let link = properties.child("hlinkClick").and_then(|link| part.address(link.reference("id")));
    let is_struck = properties.attribute("strike").is_some_and(|kind| kind != "noStrike");
    Look { position, is_struck, link: link.map(Into::into) }
}

/// A scheme's name is made of its numerals, their case and its punctuation, as in `alphaUcParenR`.
fn label(scheme: &str, number: u32) -> String {
    let numerals = match scheme {
        _ if scheme.starts_with("alpha") => Numerals::RepeatedLetters(LATIN),
        _ if scheme.starts_with("roman") => Numerals::Roman,
        _ if scheme.starts_with("circle") => Numerals::Signs(CIRCLED),
        _ if scheme.starts_with("ea1") => Numerals::Chinese,
        _ => Numerals::Decimal,
    };
    let mut written = numerals.write(number);
    if scheme.contains("Uc") {
        written = written.to_uppercase();
    }

    match scheme {
        _ if scheme.ends_with("ParenBoth") => format!("({written}) "),
        _ if scheme.ends_with("ParenR") => format!("{written}) "),
        _ if scheme.ends_with("Plain") => format!("{written} "),
        _ => format!("{written}. "),
    }
}

fn properties<'a>(shape: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    shape.first_element_child()?.child("cNvPr")
}

fn is_hidden(properties: Node<'_, '_>) -> bool {
    matches!(properties.attribute("hidden"), Some("1" | "true"))
}

/// A slide's number, or its small copy on the page of notes.
fn is_slide_furniture<'a>(shape: Node<'a, 'a>) -> bool {
    let placeholder = shape.first_element_child().and_then(|head| head.descendant("ph"));
    matches!(placeholder.and_then(|found| found.attribute("type")), Some("sldNum" | "sldImg"))
}
