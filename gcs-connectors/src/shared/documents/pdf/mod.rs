//! The text of a PDF: its pages, their comments and links, and what was typed into its form.

mod annotations;
mod layout;
mod page;
mod right_to_left;
mod strings;

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use flate2::read::ZlibDecoder;
use gcs_contract::Result;
use hayro_syntax::object::dict::keys;
use hayro_syntax::object::{Name, Object, Stream};
use hayro_syntax::{DecryptionError, Filter, LoadPdfError, Pdf};

use super::limits::{MAX_TEXT_BYTES, MAX_UNPACKED_BYTES, too_much, unpacks_too_far, unreadable};
use layout::Layout;
use page::Fonts;

const MAX_PAGES: usize = 2000;
/// How near to its start a file has its header.
const HEADER_BYTES: usize = 1024;
/// How near to its end a whole file has its end marker.
const TRAILER_BYTES: usize = 2048;

/// Where the PDF in these bytes begins, if they are one.
///
/// Servers and scanners put stray output before it. But a text that only mentions the header is no
/// PDF, so after such output it must also end as one.
pub(super) fn start_of(bytes: &[u8]) -> Option<usize> {
    let start = memchr::memmem::find(&bytes[..bytes.len().min(HEADER_BYTES)], b"%PDF-")?;
    let before = &bytes[..start];
    let is_first = before.strip_prefix(b"\xef\xbb\xbf").unwrap_or(before).trim_ascii().is_empty();

    let end = bytes.iter().rposition(|byte| *byte > b' ').map_or(0, |last| last + 1);
    (is_first || bytes[..end].ends_with(b"%%EOF")).then_some(start)
}

/// The document's text, with a note in brackets on whatever is missing from it.
///
/// Fails if the document is beyond a limit, needs a password, or has no page that can be read.
pub(super) fn text(bytes: &[u8]) -> Result<String> {
    let pdf = open(bytes)?;
    let pages = pdf.pages();
    let fonts = Fonts::new();

    let mut text = String::new();
    let mut pages_without_text = Vec::new();
    let mut unreadable_pages = 0;
    for (number, page) in (1_usize..).zip(pages.iter()) {
        // A fault in one page's font must not cost the other pages.
        let mut layout = Layout::default();
        let read = catch_unwind(AssertUnwindSafe(|| page::read(page, &fonts, &mut layout)));

        let unknown = layout.unknown();
        let has_large_picture = layout.has_large_picture;
        let mut page_text = layout.into_text();
        if has_large_picture && !page_text.trim().is_empty() {
            page_text += "\n[a large picture, such as a scan, not read]";
        }
        if unknown > 0 && !page_text.trim().is_empty() {
            page_text += &format!(
                "\n[{unknown} signs are left out, since their fonts do not say what they are]"
            );
        }
        if !matches!(read, Ok(Ok(()))) {
            unreadable_pages += usize::from(page_text.trim().is_empty());
            page_text += "\n[the rest of this page cannot be read]";
        }

        if page_text.trim().is_empty() {
            pages_without_text.push(number.to_string());
        }
        page_text += &annotations::of_page(page);

        match page_text.trim() {
            "" => {}
            page_text if pages.len() == 1 => text += page_text,
            page_text => text += &format!("[page {number}]\n{page_text}\n\n"),
        }
        if text.len() > MAX_TEXT_BYTES {
            break;
        }
    }
    if unreadable_pages == pages.len() {
        return Err(unreadable("it has no page that can be read"));
    }

    annotations::append_fields_and_files(&pdf, &mut text);

    // With no text at all, the file is given as it is, so it then needs no note.
    if text.is_empty() {
        return Ok(text);
    }
    if !pages_without_text.is_empty() {
        let numbers = pages_without_text.join(", ");
        text += &format!("\n[pages with no text, such as scans: {numbers}]");
    }
    let trailer = &bytes[bytes.len().saturating_sub(TRAILER_BYTES)..];
    if memchr::memmem::find(trailer, b"%%EOF").is_none() {
        text += "\n[the file is cut off or damaged, so some of it may be missing]";
    }
    Ok(text)
}

/// Parses the document, and checks it against the limits on pages and on unpacked size.
fn open(bytes: &[u8]) -> Result<Pdf> {
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
            unreadable("it needs a password")
        }
        LoadPdfError::Decryption(other) => unreadable(other),
        LoadPdfError::Invalid => unreadable("it is malformed"),
    })?;
    if pdf.pages().len() > MAX_PAGES {
        return Err(too_much(&format!("has more than {MAX_PAGES} pages")));
    }

    let mut allowance = MAX_UNPACKED_BYTES;
    for stream in pdf.objects().into_iter().filter_map(Object::into_stream) {
        // Images are never unpacked.
        let subtype = stream.dict().get::<Name<'_>>(keys::SUBTYPE);
        if subtype.as_deref() != Some(keys::IMAGE) {
            let length = unpacked_length(&stream, allowance);
            allowance = allowance.checked_sub(length).ok_or_else(unpacks_too_far)?;
        }
    }
    Ok(pdf)
}

/// How long a stream is once unpacked, or some length beyond `limit`.
fn unpacked_length(stream: &Stream<'_>, limit: usize) -> usize {
    // The library unpacks without a bound, so the usual compression is measured without it.
    if !matches!(*stream.filters(), [Filter::FlateDecode]) {
        return stream.decoded_data().map_or(0, |data| data.len());
    }

    let packed = stream.raw_data();
    let mut decoder = ZlibDecoder::new(&*packed);

    // A damaged stream counts as far as it can be unpacked.
    let _ = io::copy(&mut decoder.by_ref().take(limit as u64 + 1), &mut io::sink());
    usize::try_from(decoder.total_out()).unwrap_or(usize::MAX)
}
