//! All the files under a folder, depth first and in order of name.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use gcs_contract::Result;
use gcs_intermediary::FolderEntry;

use super::call::LocalCall;
use super::page::SkippedFiles;

type Listing = Arc<Vec<FolderEntry>>;

/// It shares the folder's kept listings, so a hundred thousand files are gathered in a moment.
#[derive(Default)]
pub(crate) struct Tree {
    /// Files that follow one another in a listing.
    runs: Vec<(Listing, Range<usize>)>,
    /// The folder at which the time ran out.
    pub(crate) ends_before: Option<String>,
}

/// Which files to gather.
struct Scope<'a> {
    start: &'a str,
    /// The first path that is wanted.
    from: &'a str,
    deadline: Option<Instant>,
}

impl Tree {
    /// Every file in the call's folder.
    pub(crate) fn whole(call: &LocalCall<'_>, skipped: &mut SkippedFiles) -> Result<Self> {
        Self::narrowed(call, skipped, |_| |_: &FolderEntry| true)
    }

    /// `narrow` is shown each folder's entries, and then says of each whether it is wanted.
    pub(crate) fn narrowed<F: Fn(&FolderEntry) -> bool>(
        call: &LocalCall<'_>,
        skipped: &mut SkippedFiles,
        narrow: impl Fn(&[FolderEntry]) -> F,
    ) -> Result<Self> {
        Self::gather(call, skipped, &Scope { start: "", from: "", deadline: None }, narrow)
    }

    /// The files at or under `start`, beginning with the path `from`, that are found by `deadline`.
    pub(crate) fn part(
        call: &LocalCall<'_>,
        skipped: &mut SkippedFiles,
        start: &str,
        from: &str,
        deadline: Instant,
    ) -> Result<Self> {
        Self::gather(call, skipped, &Scope { start, from, deadline: Some(deadline) }, |_| {
            |_: &FolderEntry| true
        })
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &FolderEntry> {
        self.runs.iter().flat_map(|(listing, run)| &listing[run.clone()])
    }

    fn gather<F: Fn(&FolderEntry) -> bool>(
        call: &LocalCall<'_>,
        skipped: &mut SkippedFiles,
        scope: &Scope<'_>,
        narrow: impl Fn(&[FolderEntry]) -> F,
    ) -> Result<Self> {
        let start = call.folder.entry(scope.start)?;
        let first = if start.is_folder {
            call.folder.kept_list(scope.start)?
        } else {
            Arc::new(vec![start])
        };

        let mut tree = Self::default();
        // Each folder that is being gone through, with its filter and how far it is done.
        let mut open = vec![(narrow(&first), first, 0)];
        let mut has_passed_from = scope.from.is_empty();

        while let Some((is_wanted, listing, next)) = open.last_mut() {
            let at = *next;
            let Some(entry) = listing.get(at) else {
                open.pop();
                continue;
            };
            *next += 1;

            let path = entry.path.as_str();
            has_passed_from = has_passed_from || is_from(path, scope.from);
            if !is_wanted(entry) || !(has_passed_from || holds(path, scope.from)) {
                continue;
            }

            if is_real_folder(entry) {
                // Every page gets somewhere, or its caller would never get to the end.
                let is_late = scope.deadline.is_some_and(|deadline| Instant::now() > deadline);
                if is_late && has_passed_from && path != scope.from {
                    tree.ends_before = Some(path.to_owned());
                    break;
                }
                let children = skipped.try_read(path, || call.folder.kept_list(path))?;
                open.push((narrow(&children), children, 0));
            } else if !entry.is_folder {
                tree.add(listing, at);
            }
        }
        Ok(tree)
    }

    fn add(&mut self, listing: &Listing, at: usize) {
        match self.runs.last_mut() {
            Some((last, run)) if Arc::ptr_eq(last, listing) && run.end == at => run.end += 1,
            _ => self.runs.push((Arc::clone(listing), at..at + 1)),
        }
    }
}

/// Whether a walk comes to `path` no earlier than to `from`.
pub(super) fn is_from(path: &str, from: &str) -> bool {
    path.split('/').ge(from.split('/'))
}

pub(super) fn holds(folder: &str, path: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

/// Whether a walk enters the entry. It follows no link to a folder, since that may lead back up.
pub(super) fn is_real_folder(entry: &FolderEntry) -> bool {
    entry.is_folder && !entry.is_link
}
