//! Word documents: the body, notes, comments, headers and footers, without deleted or hidden text.

use std::io::{Cursor, Read};

use gcs_contract::Result;
use quick_xml::events::{BytesStart, Event};

use super::{MAX_UNPACKED_BYTES, unpacks_too_far, unreadable};

pub(super) fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") && memchr::memmem::find(bytes, b"word/document").is_some()
}

pub(super) fn text(bytes: &[u8]) -> Result<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut text, mut allowance) = (String::new(), MAX_UNPACKED_BYTES as u64);
    // Word for the web calls the body `document2`.
    let margins = (1..10).flat_map(|at| [format!("header{at}"), format!("footer{at}")]);
    for name in ["document", "document2", "footnotes", "endnotes", "comments"]
        .map(String::from)
        .into_iter()
        .chain(margins)
    {
        let Ok(part) = archive.by_name(&format!("word/{name}.xml")) else { continue };
        let mut xml = Vec::new();
        if part.size() > allowance {
            return Err(unpacks_too_far());
        }
        let read = part.take(allowance + 1).read_to_end(&mut xml).map_err(unreadable)?;
        allowance = allowance.checked_sub(read as u64).ok_or_else(unpacks_too_far)?;
        let xml =
            crate::text::decode_text(&xml).ok_or_else(|| unreadable("its body is not text"))?;
        append(&xml, &mut text).map_err(unreadable)?;
    }
    Ok(text.trim_end().into())
}

fn append(xml: &str, text: &mut String) -> Result<(), quick_xml::Error> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let (mut in_run, mut in_text, mut is_hidden, mut cells) = (false, false, false, 0_usize);
    loop {
        let is_shown = in_text && !is_hidden;
        match reader.read_event()? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "r" => (in_run, is_hidden) = (true, false),
                "t" => in_text = true,
                "tc" => cells += 1,
                // These repeat what stands elsewhere.
                "Fallback" | "moveFrom" => _ = reader.read_to_end(tag.name())?,
                _ => {}
            },
            Event::Empty(tag) => match tag.local_name().as_ref() {
                "vanish" => is_hidden = is_on(&tag),
                "tab" if in_run => text.push('\t'),
                "br" | "cr" | "p" => text.push('\n'),
                "noBreakHyphen" => text.push('-'),
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "r" => in_run = false,
                "t" => in_text = false,
                "p" => text.push(if cells > 0 { ' ' } else { '\n' }),
                "tc" => {
                    cells = cells.saturating_sub(1);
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
                text.push_str(&quick_xml::escape::unescape(&format!("&{};", &*name))?)
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn is_on(property: &BytesStart<'_>) -> bool {
    !property.attributes().flatten().any(|it| matches!(&*it.value, "0" | "false" | "off"))
}
