//! Showing a part of a list.

use crate::arguments::Paging;
use crate::failure::{Failure, Outcome};
use crate::terminal::Ui;

/// The part of `all` that was asked for.
pub(super) fn part_of<'a, T>(all: &'a [T], paging: Paging, ui: &Ui) -> Outcome<&'a [T]> {
    let rest = all.get(paging.skip..).unwrap_or_default();
    let (shown, after) = rest.split_at(rest.len().min(paging.limit.unwrap_or(usize::MAX)));

    check_skip(paging, shown.len(), ui)?;
    note_rest(paging.skip + shown.len(), after.len(), ui);
    Ok(shown)
}

/// Fails if `--skip` has passed over everything. A person would otherwise read that the list is empty.
pub(super) fn check_skip(paging: Paging, shown: usize, ui: &Ui) -> Outcome<()> {
    if shown == 0 && paging.skip > 0 && !ui.json {
        return Err(Failure::usage(format!("--skip {} passes the end of the list", paging.skip)));
    }
    Ok(())
}

/// Says that so many `more` come after the first `passed`, if any do.
pub(super) fn note_rest(passed: usize, more: usize, ui: &Ui) {
    if more > 0 {
        ui.note(&format!("{more} more follow; --skip {passed} shows them."));
    }
}
