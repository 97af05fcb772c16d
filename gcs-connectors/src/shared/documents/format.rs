//! Telling a document's format from its bytes, since its name may be anything.

use std::io::Cursor;

use gcs_contract::Result;
use memchr::memmem;

use super::limits::{Budget, unreadable};
use super::package::Package;
use super::{office, open_document, pdf, word, workbook};

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of Office files from before 2007, and of newer ones that have a password.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

/// Whether the bytes are worth a parser's time. This parses nothing, so the host may run it.
pub(super) fn may_be_document(bytes: &[u8]) -> bool {
    const SIGNS: [&[u8]; 3] = [b"[Content_Types].xml", b"word/document", b"META-INF/manifest.xml"];

    if bytes.starts_with(ZIP) {
        return SIGNS.iter().any(|sign| memmem::find(bytes, sign).is_some());
    }
    bytes.starts_with(COMPOUND_FILE) || pdf::start_of(bytes).is_some()
}

/// The document's text, which is empty if no reader knows its format.
pub(super) fn text(bytes: &[u8], budget: Budget<'_>) -> Result<String> {
    if bytes.starts_with(ZIP) {
        return of_package(bytes, &Package::open(bytes, budget)?);
    }
    if bytes.starts_with(COMPOUND_FILE) {
        return of_compound_file(bytes);
    }
    pdf::start_of(bytes).map_or(Ok(String::new()), |start| pdf::text(&bytes[start..]))
}

fn of_package(bytes: &[u8], package: &Package<'_>) -> Result<String> {
    if let Some(kind) = open_document::kind_of(package)? {
        return match &*kind {
            "spreadsheet" => workbook::of_ods(package),
            _ => open_document::text(package),
        };
    }

    let Some(main) = package.main_part_name() else { return Ok(String::new()) };
    if main.ends_with("workbook.bin") {
        return workbook::of_xlsb(bytes, package);
    }

    let main = package.part(&main)?;
    let tree = main.parse()?;
    let root = tree.root_element();
    match root.tag_name().name() {
        "document" => word::text(&main, root),
        "presentation" => office::slides::text(&main, root),
        "workbook" => workbook::of_xlsx(bytes, &main, root),
        _ => Ok(String::new()),
    }
}

fn of_compound_file(bytes: &[u8]) -> Result<String> {
    let Ok(file) = cfb::CompoundFile::open(Cursor::new(bytes)) else { return Ok(String::new()) };

    // Only the top counts, since a Word file may have a workbook further in.
    if file.is_stream("/EncryptedPackage") {
        return Err(unreadable("it needs a password"));
    }
    if file.is_stream("/Workbook") || file.is_stream("/Book") {
        return workbook::of_xls(bytes);
    }
    Ok(String::new())
}
