//! Going through a folder in a fixed order.

use gcs_contract::Result;
use gcs_intermediary::{FolderEntry, Output};
use serde_json::Value;

use super::Reading;
use super::page::{Skips, page, split_cursor};

/// Which part of a folder to go through.
pub(crate) struct Walk<'a> {
    pub(crate) start: &'a str,
    pub(crate) recursive: bool,
    /// The path at which to go on, after the number of its items that earlier pages had.
    pub(crate) cursor: Option<&'a str>,
    pub(crate) limit: usize,
}

impl Walk<'_> {
    /// One page of the items that `visit` makes of entries, depth first and in order of name.
    ///
    /// What cannot be read is reported, and the walk goes on. When time runs short, the page ends early.
    pub(crate) fn page<I: Default + IntoIterator<Item = Value>>(
        &self,
        reading: &Reading<'_>,
        visit: impl Fn(&FolderEntry) -> Result<I>,
    ) -> Result<Output> {
        let (given, resume_at) = self.cursor.map(split_cursor).transpose()?.unwrap_or((0, ""));
        let (folder, reserve) = (&reading.folder, reading.permit.time_left() / 2);
        let mut pending = first_entries(reading, self.start)?;
        let (mut items, mut skips, mut has_begun) = (Vec::new(), Skips::default(), false);
        while let Some(entry) = pending.pop() {
            let is_due = entry.path.split('/').ge(resume_at.split('/'));
            let leads_there =
                resume_at.strip_prefix(&entry.path).is_some_and(|rest| rest.starts_with('/'));
            if self.recursive && is_real_folder(&entry) && (is_due || leads_there) {
                pending.extend(
                    skips.survive(&entry.path, || folder.list(&entry.path))?.into_iter().rev(),
                );
            }
            if !is_due {
                continue;
            } else if std::mem::replace(&mut has_begun, true)
                && reading.permit.time_left() < reserve
            {
                return Ok(page(items, Some(format!("0:{}", entry.path)), skips));
            }
            let found = skips.survive(&entry.path, || visit(&entry))?.into_iter().enumerate();
            for (index, item) in found.skip(if entry.path == resume_at { given } else { 0 }) {
                if items.len() == self.limit {
                    return Ok(page(items, Some(format!("{index}:{}", entry.path)), skips));
                }
                items.push(item);
            }
        }
        Ok(page(items, None, skips))
    }
}

/// Every file. `narrow` may drop some of each folder's entries.
pub(crate) fn all_files(
    reading: &Reading<'_>,
    skips: &mut Skips,
    narrow: impl Fn(&mut Vec<FolderEntry>),
) -> Result<Vec<FolderEntry>> {
    let (mut pending, mut files) = (first_entries(reading, "")?, Vec::new());
    narrow(&mut pending);
    while let Some(entry) = pending.pop() {
        if is_real_folder(&entry) {
            let mut entries = skips.survive(&entry.path, || reading.folder.list(&entry.path))?;
            narrow(&mut entries);
            pending.extend(entries.into_iter().rev());
        } else if !entry.is_folder {
            files.push(entry);
        }
    }
    Ok(files)
}

/// The last is to be taken first.
fn first_entries(reading: &Reading<'_>, path: &str) -> Result<Vec<FolderEntry>> {
    let start = reading.folder.entry(path)?;
    let entries = if start.is_folder { reading.folder.list(path)? } else { vec![start] };
    Ok(entries.into_iter().rev().collect())
}

/// A link to a folder is not followed, since it may lead back up.
fn is_real_folder(entry: &FolderEntry) -> bool {
    entry.is_folder && !entry.is_link
}
