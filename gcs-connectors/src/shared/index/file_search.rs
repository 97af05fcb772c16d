//! Searching files that are one item each, such as notes, in order of path.

use std::time::Instant;

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{FolderEntry, Output};
use serde_json::Value;

use super::handle::{Index, Timing, View};
use super::tokens::{Field, Filter, Tokens};
use crate::shared::local::{LocalCall, PageItems, SkippedFiles, Tree, page, split_cursor};

/// Why a file cannot be read, if that lies in the file.
type Problem = Option<String>;

/// A kind of file that can be searched.
pub(crate) trait Searchable: Sync {
    fn index(&self) -> &Index<Problem>;

    fn covers(&self, path: &str) -> bool;

    /// Adds all that can be searched for in the file, but for its path.
    fn read_tokens(&self, call: &LocalCall<'_>, path: &str, tokens: &mut Tokens) -> Result<()>;
}

pub(crate) struct FileSearch<'a, S> {
    call: &'a LocalCall<'a>,
    kind: &'a S,
    timing: Timing,
}

/// The files that the index does not rule out, in order.
pub(crate) struct Candidates<'t> {
    /// Each with why it need not be tried, if that is known.
    files: Vec<(&'t str, Problem)>,
    /// Says that the index is not whole yet.
    note: Option<String>,
}

impl<'a, S: Searchable> FileSearch<'a, S> {
    pub(crate) fn new(call: &'a LocalCall<'a>, kind: &'a S) -> Self {
        Self { call, kind, timing: Timing::of(call.permit) }
    }

    /// One page of what `visit` makes of the files at or under `start`. It ends early if time is short.
    pub(crate) fn page(
        &self,
        start: &str,
        cursor: Option<&str>,
        limit: usize,
        filter: &Filter,
        visit: impl Fn(&str) -> Result<Option<Value>>,
    ) -> Result<Output> {
        let from = cursor.map(split_cursor::<usize>).transpose()?.map_or("", |(_, path)| path);
        let mut skipped = SkippedFiles::default();
        let tree = Tree::part(self.call, &mut skipped, start, from, self.timing.listing_ends)?;

        let is_whole = start.is_empty() && from.is_empty() && tree.ends_before.is_none();
        let candidates = self.candidates(&tree, is_whole, filter)?;

        let mut found = PageItems::new(self.call.permit, limit);
        let mut next = None;
        let unread = self.visit_each(&candidates, &mut skipped, |path| {
            if visit(path)?.is_some_and(|item| !found.add(item)) {
                next = Some(path);
            }
            Ok(next.is_some())
        })?;

        let unsearched = unread.or(tree.ends_before.as_deref()).filter(|_| next.is_none());
        let mut output =
            page(found.items, next.or(unsearched).map(|path| format!("0:{path}")), skipped);
        if let Some(note) = candidates.note {
            output = output.leaving_out(note);
        }
        if unsearched.is_some() {
            output = output
                .leaving_out("the time ran out before all was searched; go on with next_cursor");
        }
        Ok(output)
    }

    /// Brings the index up to date as far as there is time, and asks it. `is_whole` says that `tree`
    /// has every file, so that any other can be forgotten.
    pub(crate) fn candidates<'t>(
        &self,
        tree: &'t Tree,
        is_whole: bool,
        filter: &Filter,
    ) -> Result<Candidates<'t>> {
        let index = self.kind.index();
        let permit = self.call.permit;
        let files: Vec<_> = tree.files().filter(|file| self.kind.covers(&file.path)).collect();

        let mut view = index.view(permit, filter);
        let mut sorted = Sorted::of(&files, &view);
        if !sorted.missing.is_empty() {
            drop(view);
            self.add(&sorted.missing)?;
            view = index.view(permit, filter);
            sorted = Sorted::of(&files, &view);
        }

        if is_whole && view.unit_count() > sorted.known {
            index.forget_others(
                permit,
                view,
                files.iter().filter_map(|file| file.version),
                self.timing.building_ends,
            );
        }

        let is_unfinished =
            !sorted.missing.is_empty() && Instant::now() > self.timing.building_ends;
        let note = is_unfinished.then(|| format!("the search index is still being built, and has {} of {} files; each search adds to it", sorted.known, files.len()));
        Ok(Candidates { files: sorted.candidates, note })
    }

    /// Shows `visit` the candidates until it says that it has enough. If the time runs out first, returns
    /// the one that would have been next.
    pub(crate) fn visit_each<'t>(
        &self,
        candidates: &Candidates<'t>,
        skipped: &mut SkippedFiles,
        mut visit: impl FnMut(&'t str) -> Result<bool>,
    ) -> Result<Option<&'t str>> {
        for (number, (path, problem)) in candidates.files.iter().enumerate() {
            // Every page gets somewhere, or its caller would never get to the end.
            if number > 0 && Instant::now() > self.timing.reading_ends {
                return Ok(Some(path));
            }

            let visiting = || {
                problem
                    .as_ref()
                    .map_or_else(|| visit(path), |problem| Err(Error::invalid(problem.clone())))
            };
            if skipped.try_read(path, visiting)? {
                break;
            }
        }
        Ok(None)
    }

    fn add(&self, missing: &[(&str, u64)]) -> Result<()> {
        self.kind.index().build(
            self.call.permit,
            missing,
            self.timing.building_ends,
            |&(path, version), addition| {
                let mut tokens = Tokens::default();
                tokens.add_words(Field::Text, [path]);

                let problem = match self.kind.read_tokens(self.call, path, &mut tokens) {
                    Ok(()) => None,
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::InvalidInput | ErrorKind::LimitExceeded
                        ) =>
                    {
                        Some(error.message().to_owned())
                    }
                    Err(error) => return Err(error),
                };
                addition.push(version, (path, 0), vec![(problem, tokens)]);
                Ok(())
            },
        )
    }
}

/// What the index says of each of a tree's files.
#[derive(Default)]
struct Sorted<'t> {
    candidates: Vec<(&'t str, Problem)>,
    /// Each with its version.
    missing: Vec<(&'t str, u64)>,
    known: usize,
}

impl<'t> Sorted<'t> {
    fn of(files: &[&'t FolderEntry], view: &View<Problem>) -> Self {
        let mut sorted = Self::default();

        for file in files {
            let path = file.path.as_str();
            let known = file
                .version
                .and_then(|version| view.items(version)?.first().zip(view.left(version)));
            let Some((problem, mut left)) = known else {
                sorted.missing.extend(file.version.map(|version| (path, version)));
                sorted.candidates.push((path, None));
                continue;
            };

            sorted.known += 1;
            if left.next().is_some() {
                sorted.candidates.push((path, None));
            } else if problem.is_some() {
                sorted.candidates.push((path, problem.clone()));
            }
        }
        sorted
    }
}
