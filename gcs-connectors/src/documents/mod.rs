//! The text of PDF and DOCX files.

mod docx;
mod pdf;

use std::io::{self, Read, Write};

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::Permit;

const MAX_FILE_BYTES: usize = 64 << 20;
/// For all that one file holds, apart from its images.
const MAX_UNPACKED_BYTES: usize = 128 << 20;
const MAX_TEXT_BYTES: usize = 16 << 20;

/// The whole work of a [document parser](gcs_intermediary::Builder::document_parser): call it with
/// standard input and output. Fails if those do.
pub fn parse_document(input: impl Read, output: impl Write) -> io::Result<()> {
    let mut bytes = Vec::new();
    input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let mut output = io::BufWriter::new(output);
    serde_json::to_writer(&mut output, &extract(&bytes))?;
    output.flush()
}

/// `None` if it is neither kind, or has only pictures. It blocks.
pub(crate) fn text_of(bytes: &[u8], permit: &Permit) -> Result<Option<String>> {
    if !pdf::is_one(bytes) && !docx::is_one(bytes) {
        return Ok(None);
    }
    let answer = match tokio::runtime::Handle::current().block_on(permit.run_parser(bytes))? {
        Some(answer) => answer,
        None => permit.run_forked(|| serde_json::to_vec(&extract(bytes)).unwrap_or_default())?,
    };
    let text: Result<String> = serde_json::from_slice(&answer)
        .map_err(|_| unreadable("the parser's answer is malformed"))?;
    Ok(Some(text?).filter(|text: &String| !text.trim().is_empty()))
}

fn extract(bytes: &[u8]) -> Result<String> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(too_much("is larger than 64 MiB"));
    }
    let parse = || if pdf::is_one(bytes) { pdf::text(bytes) } else { docx::text(bytes) };
    let text =
        std::panic::catch_unwind(parse).unwrap_or_else(|_| Err(unreadable("it is malformed")))?;
    if text.len() > MAX_TEXT_BYTES {
        Err(too_much("has more than 16 MiB of text"))
    } else {
        Ok(text)
    }
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("the document cannot be read: {why}"))
}

fn too_much(what: &str) -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("the document {what}"))
}

fn unpacks_too_far() -> Error {
    too_much("unpacks to more than 128 MiB")
}
