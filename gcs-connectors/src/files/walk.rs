//! Going through a folder in a fixed order, one page at a time.

use gcs_contract::{ErrorKind, Result};
use gcs_intermediary::{Folder, FolderEntry, Output, Skipped};
use serde_json::{Value, json};

/// How many unreadable files one result names.
const MAX_SKIPPED: usize = 50;

/// Which part of a folder to go through.
pub(super) struct Walk<'a> {
    pub(super) start: &'a str,
    pub(super) recursive: bool,
    /// The path of the last item of the previous page.
    pub(super) cursor: Option<&'a str>,
    pub(super) limit: usize,
}

impl Walk<'_> {
    /// One page of the items that `visit` makes of entries, depth first and in order of name.
    ///
    /// What cannot be read is reported in `skipped`, and the walk goes on.
    pub(super) fn page(
        &self,
        folder: &Folder,
        visit: impl Fn(&FolderEntry) -> Result<Option<Value>>,
    ) -> Result<Output> {
        let start = folder.entry(self.start)?;
        let mut pending = if start.is_folder { folder.list(self.start)? } else { vec![start] };
        pending.reverse();
        let (mut items, mut skipped) = (Vec::new(), Vec::new());
        let (mut last, mut next_cursor) = (None, None);
        while let Some(entry) = pending.pop() {
            // A link to a folder is not followed, since it may lead back up.
            if self.recursive && entry.is_folder && !entry.is_link && self.has_more_in(&entry.path)
            {
                let children = survive(folder.list(&entry.path), &entry, &mut skipped)?;
                pending.extend(children.into_iter().rev());
            }
            if !self.is_new(&entry.path) {
                continue;
            }
            let Some(item) = survive(visit(&entry), &entry, &mut skipped)? else { continue };
            if items.len() == self.limit {
                next_cursor = last;
                break;
            }
            items.push(item);
            last = Some(entry.path);
        }
        let mut page = json!({ "items": items, "next_cursor": next_cursor });
        if !skipped.is_empty() {
            page["skipped"] = json!(skipped);
        }
        Ok(Output::json(page))
    }

    fn is_new(&self, path: &str) -> bool {
        self.cursor.is_none_or(|cursor| path.split('/').gt(cursor.split('/')))
    }

    fn has_more_in(&self, folder: &str) -> bool {
        let holds = |cursor: &str| {
            cursor.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.is_new(folder) || self.cursor.is_some_and(holds)
    }
}

fn survive<T: Default>(
    read: Result<T>,
    entry: &FolderEntry,
    skipped: &mut Vec<Skipped>,
) -> Result<T> {
    match read {
        Err(error) if !matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Revoked) => {
            if skipped.len() < MAX_SKIPPED {
                skipped.push(Skipped::new(&entry.path, error));
            }
            Ok(T::default())
        }
        read => read,
    }
}
