//! The text of PDF files and of office documents, which are parsed outside the host's process.
//!
//! Whatever a reader adds to a document's own words stands in square brackets, and so does the name
//! of each part that it did not read.

mod cell_value;
mod format;
mod limits;
mod notation;
mod number_format;
mod numerals;
mod office;
mod open_document;
mod package;
mod paragraph;
mod pdf;
mod table;
mod word;
mod workbook;
mod xml;

use std::cell::Cell;
use std::io::{self, Read, Write};

use gcs_contract::Result;
use gcs_intermediary::Permit;

use limits::{Budget, MAX_FILE_BYTES, MAX_UNPACKED_BYTES, check_length, too_much, unreadable};

/// The whole work of a [document parser](gcs_intermediary::Builder::document_parser): call it with
/// standard input and output.
///
/// Fails only if reading or writing does. A document that cannot be parsed is reported in `output`.
pub fn parse_document(input: impl Read, output: impl Write) -> io::Result<()> {
    let mut bytes = Vec::new();
    input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;

    let mut output = io::BufWriter::new(output);
    serde_json::to_writer(&mut output, &extract(&bytes))?;
    output.flush()
}

/// The text of a document, or `None` if the bytes are none, or it has no text. It blocks.
pub(crate) fn text_of(bytes: &[u8], permit: &Permit) -> Result<Option<String>> {
    if !format::may_be_document(bytes) {
        return Ok(None);
    }

    // The host's own parser runs in a sandbox. A fork only keeps a crash from the host.
    let answer = match tokio::runtime::Handle::current().block_on(permit.run_parser(bytes))? {
        Some(answer) => answer,
        None => permit.run_forked(|| serde_json::to_vec(&extract(bytes)).unwrap_or_default())?,
    };

    let extracted: Result<String> = serde_json::from_slice(&answer)
        .map_err(|_| unreadable("the parser's answer is malformed"))?;
    let text = extracted?;
    Ok((!text.trim().is_empty()).then_some(text))
}

/// Parses a document in this process.
fn extract(bytes: &[u8]) -> Result<String> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(too_much("is larger than 64 MiB"));
    }

    let parse = || {
        let bytes_left = Cell::new(MAX_UNPACKED_BYTES as u64);
        format::text(bytes, Budget { bytes_left: &bytes_left, depth: 0, read: format::text })
    };
    let text = std::panic::catch_unwind(parse).map_err(|_| unreadable("it is malformed"))??;

    check_length(&text)?;
    Ok(text.trim_end().into())
}
