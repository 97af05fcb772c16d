//! Finding files by the words in their paths and text.

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{FolderEntry, Output};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::shared::content::Content;
use crate::shared::local::{LocalCall, Query, Walk};

const LINES_PER_FILE: usize = 3;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Words that must all occur in a file's path or text, whatever their case and accents.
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

pub(super) fn search(call: &LocalCall<'_>, path: &str, search: &Search) -> Result<Output> {
    let query = Query::new(Some(&search.query));
    if query.is_empty() {
        return Err(Error::new(ErrorKind::InvalidArguments, "the query has no words"));
    }
    let walk = Walk {
        start: path,
        recursive: true,
        cursor: search.cursor.as_deref(),
        limit: search.limit.unwrap_or(20),
    };
    walk.page(
        call,
        |entry| if entry.is_folder { Ok(None) } else { search_file(call, entry, &query) },
    )
}

fn search_file(call: &LocalCall<'_>, entry: &FolderEntry, query: &Query) -> Result<Option<Value>> {
    let path = &*entry.path;
    let read = call.bytes(path).and_then(|bytes| {
        Content { bytes: &bytes, name: path, ..Content::default() }.text(call.permit)
    });
    let text = match read {
        Err(error) if !query.matches([path]) => return Err(error),
        read => read.ok().flatten().and_then(|output| output.text).unwrap_or_default(),
    };
    if !query.matches([path, &text]) {
        return Ok(None);
    }
    let text = crate::shared::text::with_line_feeds(text.into());
    let matches = query
        .lines(&text)
        .take(LINES_PER_FILE)
        .map(|(line, text)| json!({ "line": line, "text": text }));
    Ok(Some(json!({ "path": path, "matches": matches.collect::<Vec<_>>() })))
}
