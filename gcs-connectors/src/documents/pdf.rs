//! PDF. One library unpacks it within bounds, and another, which has none, lays its text out.

use gcs_contract::Result;
use lopdf::{DecompressError, Document, LoadOptions, Object};

use super::{MAX_TEXT_BYTES, MAX_UNPACKED_BYTES, too_much, unpacks_too_far, unreadable};

const MAX_PAGES: usize = 2000;

pub(super) fn is_one(bytes: &[u8]) -> bool {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start().starts_with(b"%PDF-")
}

pub(super) fn text(bytes: &[u8]) -> Result<String> {
    let (mut plain, mut unpacked) = (Vec::new(), unpacked(bytes)?);
    unpacked.save_to(&mut plain).map_err(unreadable)?;
    let document = pdf_extract::Document::load_mem(&plain).map_err(unreadable)?;
    let (pages, mut all, mut failures) = (document.get_pages(), String::new(), 0);
    let mut textless = Vec::new();
    for number in pages.keys() {
        let mut page = String::new();
        let lay_out = std::panic::AssertUnwindSafe(|| {
            pdf_extract::output_doc_page(
                &document,
                &mut pdf_extract::PlainTextOutput::new(&mut page),
                *number,
            )
        });
        if !matches!(std::panic::catch_unwind(lay_out), Ok(Ok(()))) {
            let cruder: String =
                unpacked.extract_text_chunks(&[*number]).into_iter().flatten().collect();
            page = if cruder.len() > page.len() { cruder } else { page };
            failures += usize::from(page.trim().is_empty());
            page += "\n[the rest of this page cannot be read]";
        }
        match page.trim() {
            "" => textless.push(number.to_string()),
            page if pages.len() == 1 => all += page,
            page => all += &format!("[page {number}]\n{page}\n\n"),
        }
        if all.len() > MAX_TEXT_BYTES {
            break;
        }
    }
    for field in unpacked.objects.values().filter_map(|it| it.as_dict().ok()) {
        let text = |key: &[u8]| {
            lopdf::decode_text_string(field.get_deref(key, &unpacked).ok()?)
                .ok()
                .filter(|it| !it.is_empty())
        };
        all.extend(
            text(b"T")
                .zip(text(b"V"))
                .filter(|_| all.len() <= MAX_TEXT_BYTES)
                .map(|(name, value)| format!("\n[field {name}] {value}")),
        );
    }

    // With no text at all, the file is given as it is, so it then needs no note.
    if !all.is_empty() && !textless.is_empty() {
        all += &format!("\n[pages with no text, such as scans: {}]", textless.join(", "));
    }
    let end = &bytes[bytes.len().saturating_sub(2048)..];
    if !all.is_empty() && memchr::memmem::find(end, b"%%EOF").is_none() {
        all += "\n[the file is cut off or damaged, so some of it may be missing]";
    }
    if failures == pages.len() {
        Err(unreadable("it has no page that can be read"))
    } else {
        Ok(all)
    }
}

/// The same document with nothing compressed, and no images.
fn unpacked(bytes: &[u8]) -> Result<Document> {
    let options =
        LoadOptions { max_decompressed_size: Some(MAX_UNPACKED_BYTES), ..LoadOptions::default() };
    let mut document = Document::load_mem_with_options(bytes, options).map_err(unreadable)?;
    if document.is_encrypted() {
        return Err(unreadable("it needs a password"));
    } else if document.page_iter().nth(MAX_PAGES).is_some() {
        return Err(too_much(&format!("has more than {MAX_PAGES} pages")));
    }
    let mut allowance = MAX_UNPACKED_BYTES;
    for object in document.objects.values_mut() {
        let Object::Stream(stream) = object else { continue };
        let is_image =
            stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|it| it == b"Image");
        let content = match is_image {
            true => Vec::new(),
            false if !stream.is_compressed() => continue,
            false => match stream.decompressed_content_with_limit(allowance) {
                Err(lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. })) => {
                    return Err(unpacks_too_far());
                }
                content => content.unwrap_or_default(),
            },
        };
        allowance = allowance.saturating_sub(content.len());
        stream.set_plain_content(content);
    }
    Ok(document)
}
