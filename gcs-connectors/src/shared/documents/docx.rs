//! Word documents: the body, notes, comments, headers and footers, without deleted or hidden text.

use std::io::{Cursor, Read};

use gcs_contract::Result;
use gcs_intermediary::files::decode_text;
use quick_xml::events::{BytesStart, Event};

use super::limits::{MAX_UNPACKED_BYTES, unpacks_too_far, unreadable};

/// Whether the bytes are a ZIP archive that names a Word document's body.
pub(super) fn is_docx(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") && memchr::memmem::find(bytes, b"word/document").is_some()
}

/// The document's text. Fails if it is malformed, or unpacks beyond the limit.
pub(super) fn text(bytes: &[u8]) -> Result<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut text = String::new();
    let mut allowance = MAX_UNPACKED_BYTES as u64;

    for name in part_names() {
        let Ok(part) = archive.by_name(&format!("word/{name}.xml")) else { continue };
        if part.size() > allowance {
            return Err(unpacks_too_far());
        }

        // The size that the archive states may be false.
        let mut xml = Vec::new();
        let length = part.take(allowance + 1).read_to_end(&mut xml).map_err(unreadable)?;
        allowance = allowance.checked_sub(length as u64).ok_or_else(unpacks_too_far)?;

        let xml = decode_text(&xml).ok_or_else(|| unreadable("its body is not text"))?;
        append_part(&xml, &mut text).map_err(unreadable)?;
    }
    Ok(text.trim_end().into())
}

/// The parts that may hold text, in the order in which it is given.
fn part_names() -> impl Iterator<Item = String> {
    // Word for the web calls the body `document2`.
    let main = ["document", "document2", "footnotes", "endnotes", "comments"].map(String::from);
    let margins = (1..10).flat_map(|number| [format!("header{number}"), format!("footer{number}")]);
    main.into_iter().chain(margins)
}

/// Adds a part's text, with a line for each paragraph and for each row of a table.
fn append_part(xml: &str, text: &mut String) -> Result<(), quick_xml::Error> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut in_run = false;
    let mut in_text = false;
    let mut is_run_hidden = false;
    let mut open_cells = 0_usize;

    loop {
        let is_shown = in_text && !is_run_hidden;
        match reader.read_event()? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "r" => {
                    in_run = true;
                    is_run_hidden = false;
                }
                "t" => in_text = true,
                "tc" => open_cells += 1,
                // These repeat what stands elsewhere.
                "Fallback" | "moveFrom" => _ = reader.read_to_end(tag.name())?,
                _ => {}
            },
            Event::Empty(tag) => match tag.local_name().as_ref() {
                "vanish" => is_run_hidden = is_on(&tag),
                // Outside a run, it defines a tab stop.
                "tab" if in_run => text.push('\t'),
                "br" | "cr" | "p" => text.push('\n'),
                "noBreakHyphen" => text.push('-'),
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "r" => in_run = false,
                "t" => in_text = false,
                "p" => text.push(if open_cells > 0 { ' ' } else { '\n' }),
                "tc" => {
                    open_cells = open_cells.saturating_sub(1);
                    text.push_str("| ");
                }
                "tr" => {
                    text.truncate(text.trim_end_matches([' ', '|']).len());
                    text.push('\n');
                }
                _ => {}
            },
            Event::Text(piece) if is_shown => text.push_str(&piece),
            Event::CData(piece) if is_shown => text.push_str(&piece),
            Event::GeneralRef(name) if is_shown => {
                text.push_str(&quick_xml::escape::unescape(&format!("&{};", &*name))?);
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// Whether a property that is a switch is on, which it is unless it says otherwise.
fn is_on(property: &BytesStart<'_>) -> bool {
    let mut attributes = property.attributes().flatten();
    !attributes.any(|attribute| matches!(&*attribute.value, "0" | "false" | "off"))
}
