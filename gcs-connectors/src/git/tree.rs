//! Reading and searching the files of one commit.

use gcs_contract::{Error, ErrorKind, Media, Result};
use gcs_intermediary::Output;
use gix::Commit;
use gix::objs::tree::EntryKind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::repository::{Entry, Repository, entry_at, failed, is_within};
use crate::shared::local::{PageItems, Query, SkippedFiles, normalise_path, page};
use crate::shared::text;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Read {
    /// The path of a file or folder in the repository. Leave it out for the top.
    #[serde(default)]
    path: String,
    /// A branch, tag or commit. The default is the current one.
    revision: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Words that must all occur in a file's path or text.
    #[schemars(length(min = 1, max = 1000))]
    query: String,
    /// Only in this folder.
    #[serde(default)]
    path: String,
    /// A branch, tag or commit. The default is the current one.
    revision: Option<String>,
    /// How many files to return at most. The default is 20.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

pub(super) fn read(repository: &Repository<'_>, read: &Read) -> Result<Output> {
    let path = normalise_path(&read.path)?;
    let entry = find(&repository.commit(read.revision.as_deref())?, &path)?;

    match entry.kind {
        EntryKind::Commit => Ok(Output::json(json!({ "submodule_at": entry.id.to_string() }))),
        EntryKind::Tree => {
            let folder = repository.git.find_tree(entry.id).map_err(failed)?;
            let mut items = Vec::new();
            for child in folder.iter() {
                let child = child.map_err(failed)?;
                let kind = if child.mode().is_tree() { "folder" } else { "file" };
                items.push(json!({ "name": child.filename().to_string(), "kind": kind }));
            }
            Ok(page(items, None, SkippedFiles::default()))
        }
        _ => {
            let bytes = bytes_of(repository, entry, &path)?;
            let output = match text::decode(&bytes, None) {
                Some(text) => Output::text(text),
                None => Output::media(Media::new("application/octet-stream", bytes)),
            };
            Ok(if entry.kind == EntryKind::Link {
                output.leaving_out("it is a link, and this is where it leads")
            } else {
                output
            })
        }
    }
}

pub(super) fn search(repository: &Repository<'_>, search: &Search) -> Result<Output> {
    let place = normalise_path(&search.path)?;
    let commit = repository.commit(search.revision.as_deref())?;
    find(&commit, &place)?;

    let all = commit.tree().map_err(failed)?.traverse().breadthfirst.files().map_err(failed)?;
    let files = all.into_iter().filter(|file| file.mode.is_blob());
    let mut files: Vec<_> = files.map(|file| (file.filepath.to_string(), file.oid)).collect();
    files.retain(|(path, _)| {
        is_within(path, &place) && search.cursor.as_ref().is_none_or(|first| path >= first)
    });
    files.sort_unstable();

    let query = Query::new(Some(&search.query));
    let mut items = PageItems::new(repository.permit, search.limit.unwrap_or(20));
    let mut skipped = SkippedFiles::default();
    for (path, id) in files {
        let bytes = skipped
            .try_read(&path, || bytes_of(repository, Entry { id, kind: EntryKind::Blob }, &path))?;
        let text = text::decode(&bytes, None).unwrap_or_default();
        if !query.matches([&*path, &text]) {
            continue;
        }

        if !items.add(query.found_in(&path, &text)) {
            return Ok(page(items.items, Some(path), skipped));
        }
    }
    Ok(page(items.items, None, skipped))
}

/// Fails unless `commit` has a text file at `path`.
pub(super) fn text_at(
    repository: &Repository<'_>,
    commit: &Commit<'_>,
    path: &str,
) -> Result<String> {
    let no_text = || Error::new(ErrorKind::InvalidArguments, format!("{path:?} is no text file"));
    let entry = Some(find(commit, path)?)
        .filter(|entry| !matches!(entry.kind, EntryKind::Tree | EntryKind::Commit));

    let bytes = bytes_of(repository, entry.ok_or_else(no_text)?, path)?;
    text::decode(&bytes, None).map(Into::into).ok_or_else(no_text)
}

fn find(commit: &Commit<'_>, path: &str) -> Result<Entry> {
    let found = entry_at(&commit.tree().map_err(failed)?, path)?;
    found.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("that revision has no {path:?}")))
}

fn bytes_of(repository: &Repository<'_>, entry: Entry, path: &str) -> Result<Vec<u8>> {
    let limit = repository.permit.limits().max_response_bytes;
    repository
        .bytes(entry.id)?
        .ok_or_else(|| Error::limit(&format!("{path:?} is too large"), "max_response_bytes", limit))
}
