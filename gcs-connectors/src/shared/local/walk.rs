//! Going through a folder in a fixed order.

use gcs_contract::Result;
use gcs_intermediary::{FolderEntry, Output};
use serde_json::Value;

use super::call::LocalCall;
use super::page::{PageItems, SkippedFiles, page, split_cursor};
use super::tree::{holds, is_from, is_real_folder};

/// Which part of a folder to go through.
pub(crate) struct Walk<'a> {
    pub(crate) start: &'a str,
    pub(crate) recursive: bool,
    /// Where to go on: how many items of an entry earlier pages had, and that entry's path.
    pub(crate) cursor: Option<&'a str>,
    /// How many items a page has at most.
    pub(crate) limit: usize,
}

impl Walk<'_> {
    /// One page of the items that `visit` makes of entries, depth first and in order of name.
    ///
    /// What cannot be read is reported, and the walk goes on. When half of the call's time is used,
    /// the page ends early.
    pub(crate) fn page<I: Default + IntoIterator<Item = Value>>(
        &self,
        call: &LocalCall<'_>,
        visit: impl Fn(&FolderEntry) -> Result<I>,
    ) -> Result<Output> {
        let cursor = self.cursor.map(split_cursor).transpose()?;
        let (items_given, resume_at) = cursor.unwrap_or((0, ""));
        let time_to_keep = call.permit.time_left() / 2;

        let start = call.folder.entry(self.start)?;
        let mut pending = if start.is_folder { call.folder.list(self.start)? } else { vec![start] };
        pending.reverse();

        let mut listed = PageItems::new(call.permit, self.limit);
        let mut skipped = SkippedFiles::default();
        let mut has_visited = false;

        while let Some(entry) = pending.pop() {
            let path = entry.path.as_str();
            let is_due = is_from(path, resume_at);

            if self.recursive && is_real_folder(&entry) && (is_due || holds(path, resume_at)) {
                let children = skipped.try_read(path, || call.folder.list(path))?;
                pending.extend(children.into_iter().rev());
            }
            if !is_due {
                continue;
            }

            // Every page visits something, or its caller would never get to the end.
            if has_visited && call.permit.time_left() < time_to_keep {
                return Ok(page(listed.items, Some(format!("0:{path}")), skipped));
            }
            has_visited = true;

            let found = skipped.try_read(path, || visit(&entry))?;
            let first_new = if path == resume_at { items_given } else { 0 };
            for (index, item) in found.into_iter().enumerate().skip(first_new) {
                if !listed.add(item) {
                    return Ok(page(listed.items, Some(format!("{index}:{path}")), skipped));
                }
            }
        }
        Ok(page(listed.items, None, skipped))
    }
}
