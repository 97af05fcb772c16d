//! Listing a folder and reading a file.

use gcs_contract::{Error, Result};
use gcs_intermediary::{FolderEntry, Output};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::range::Range;
use crate::shared::content::Content;
use crate::shared::local::{LocalCall, Walk};

#[derive(Deserialize, JsonSchema)]
pub(super) struct List {
    /// The folder to list, relative to the root. Leave it out for the root.
    #[expect(dead_code, reason = "the plan carries it")]
    path: Option<String>,
    /// Whether to list the folders inside it too.
    #[serde(default)]
    recursive: bool,
    /// How many entries to return at most. The default is 200.
    #[schemars(range(min = 1, max = 5000))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Read {
    /// The file, relative to the root, such as `notes/plan.md`.
    #[expect(dead_code, reason = "the plan carries it")]
    path: String,
    /// How many characters of its text to pass over. With this or `length`, the result has `text` and `next_offset`.
    offset: Option<usize>,
    /// How many characters to return at most. The default is 50,000.
    #[schemars(range(min = 1, max = 2_000_000))]
    length: Option<usize>,
    /// Whether to return the file itself, and not the text that a document or page holds.
    #[serde(default)]
    raw: bool,
}

pub(super) fn list(
    call: &LocalCall<'_>,
    path: &str,
    List { recursive, limit, cursor, .. }: &List,
) -> Result<Output> {
    let walk = Walk {
        start: path,
        recursive: *recursive,
        cursor: cursor.as_deref(),
        limit: limit.unwrap_or(200),
    };
    walk.page(call, |entry| Ok(Some(describe(entry))))
}

fn describe(entry: &FolderEntry) -> Value {
    let modified = entry.modified.and_then(|time| jiff::Timestamp::try_from(time).ok());
    let modified = modified.map(|time| format!("{time:.0}"));
    match entry.is_folder {
        true => json!({ "path": entry.path, "kind": "folder", "modified": modified }),
        false => {
            json!({ "path": entry.path, "kind": "file", "size": entry.size, "modified": modified })
        }
    }
}

pub(super) fn read(call: &LocalCall<'_>, path: &str, read: &Read) -> Result<Output> {
    let (entry, limit) = (call.folder.entry(path)?, call.permit.limits().max_response_bytes);
    let range = Range::new(read.offset, read.length, call.permit.page_bytes());
    if let Some(range) = &range
        && let Some(part) = range.of_plain_file(call, path, &entry.path, read.raw)?
    {
        return Ok(part);
    }
    let bytes = call.bytes(path)?;
    let content = Content { bytes: &bytes, name: &entry.path, ..Content::default() };
    let mut output = if read.raw { content.raw() } else { content.read(call.permit)? };
    if !output.left_out.is_empty() {
        output = output.leaving_out("for the file itself, as in order to edit it, set raw to true");
    }
    match (range, &output.text) {
        (Some(range), Some(text)) => {
            let mut part = range.of_text(text);
            part.left_out = output.left_out;
            part.source_html = output.source_html;
            Ok(part)
        }
        (None, Some(text)) if text.len() > limit => Err(Error::limit(
            &format!("{path:?} is too large; read it by offset and length"),
            "max_response_bytes",
            limit,
        )),
        _ => Ok(output),
    }
}
