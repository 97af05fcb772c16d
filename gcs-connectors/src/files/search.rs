//! Finding files by the words in their paths and text.

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{Folder, FolderEntry, Limits, Output};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::browse::{binary_type, read_bytes};
use super::walk::Walk;
use crate::text;

const LINES_PER_FILE: usize = 3;
/// How much of a long line is shown on each side of the match.
const CONTEXT_CHARS: usize = 120;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Words that must all occur in a file's path or text, in any letter case.
    #[schemars(length(min = 1, max = 1000))]
    query: String,
    /// The folder or file to search, relative to the root. Leave it out to search everything.
    #[expect(dead_code, reason = "the plan carries it")]
    path: Option<String>,
    /// How many files to return at most. The default is 20.
    #[schemars(range(min = 1, max = 500))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

pub(super) fn search(
    folder: &Folder,
    path: &str,
    search: &Search,
    limits: &Limits,
) -> Result<Output> {
    let query = fold(&search.query);
    let words: Vec<_> = query.split_whitespace().collect();
    if words.is_empty() {
        return Err(Error::new(ErrorKind::InvalidArguments, "the query has no words"));
    }
    let walk = Walk {
        start: path,
        recursive: true,
        cursor: search.cursor.as_deref(),
        limit: search.limit.unwrap_or(20),
    };
    walk.page(folder, |entry| {
        if entry.is_folder { Ok(None) } else { search_file(folder, entry, &words, limits) }
    })
}

fn search_file(
    folder: &Folder,
    entry: &FolderEntry,
    words: &[&str],
    limits: &Limits,
) -> Result<Option<Value>> {
    let path = fold(&entry.path);
    let bytes = match read_bytes(folder, &entry.path, limits) {
        Err(error) if !words.iter().all(|word| path.contains(word)) => return Err(error),
        read => read.unwrap_or_default(),
    };
    let text =
        text::decode_text(&bytes).filter(|_| binary_type(&bytes).is_none()).unwrap_or_default();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let folded = fold(&text);
    if !words.iter().all(|word| folded.contains(word) || path.contains(word)) {
        return Ok(None);
    }
    let matches =
        text.lines().zip(folded.lines()).enumerate().filter_map(|(index, (line, folded))| {
            let at = words.iter().filter_map(|word| folded.find(word)).min()?;
            Some(json!({ "line": index + 1, "text": excerpt(line, folded[..at].chars().count()) }))
        });
    Ok(Some(
        json!({ "path": entry.path, "matches": matches.take(LINES_PER_FILE).collect::<Vec<_>>() }),
    ))
}

/// Lower case, composed: macOS stores an accent apart from its letter, and keyboards do not.
fn fold(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfc().flat_map(char::to_lowercase).collect()
    }
}

fn excerpt(line: &str, match_at_char: usize) -> String {
    let start = match_at_char.saturating_sub(CONTEXT_CHARS);
    let mut rest = line.chars().skip(start);
    let middle: String = rest.by_ref().take(2 * CONTEXT_CHARS).collect();
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), middle.trim(), mark(rest.next().is_some()))
}
