//! Listing a folder and reading a file.

use std::io::Read as _;

use gcs_contract::{Error, ErrorKind, Media, Result};
use gcs_intermediary::{Folder, FolderEntry, Limits, Output};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::walk::Walk;
use crate::text;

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

#[derive(JsonSchema)]
pub(super) struct Read {
    /// The file, relative to the root, such as `notes/plan.md`.
    #[expect(dead_code, reason = "the plan carries it")]
    path: String,
}

pub(super) fn list(
    folder: &Folder,
    path: &str,
    List { recursive, limit, cursor, .. }: &List,
) -> Result<Output> {
    let walk = Walk {
        start: path,
        recursive: *recursive,
        cursor: cursor.as_deref(),
        limit: limit.unwrap_or(200),
    };
    walk.page(folder, |entry| Ok(Some(describe(entry))))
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

pub(super) fn read(folder: &Folder, path: &str, limits: &Limits) -> Result<Output> {
    let bytes = read_bytes(folder, path, limits)?;
    Ok(match (binary_type(&bytes), text::decode_text(&bytes)) {
        (None, Some(text)) => Output::text(text).with_content_type(text_type(path)),
        (known, _) => Output::media(Media::new(known.unwrap_or("application/octet-stream"), bytes)),
    })
}

pub(super) fn read_bytes(folder: &Folder, path: &str, limits: &Limits) -> Result<Vec<u8>> {
    let limit = limits.max_response_bytes;
    let too_large = || Error::limit(&format!("{path:?} is too large"), "max_response_bytes", limit);
    let unreadable =
        |error| Error::new(ErrorKind::NotFound, format!("{path:?} cannot be read: {error}"));
    let file = folder.open(path)?;
    if file.metadata().map_err(unreadable)?.len() > limit as u64 {
        return Err(too_large());
    }
    // It may grow while it is read.
    let mut bytes = Vec::new();
    file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
}

/// The formats that a model can take as media, told by their first bytes.
pub(super) fn binary_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("application/pdf"),
        _ => None,
    }
}

fn text_type(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "md" | "markdown" => "text/markdown",
        "html" | "htm" => "text/html",
        "csv" => "text/csv",
        "json" => "application/json",
        "xml" => "application/xml",
        _ => "text/plain",
    }
}
