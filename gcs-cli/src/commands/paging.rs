//! Showing a part of a list.

use crate::arguments::Paging;
use crate::terminal::Ui;

/// The part of `all` that was asked for.
pub(super) fn part_of<'a, T>(all: &'a [T], paging: Paging, ui: &Ui) -> &'a [T] {
    let rest = all.get(paging.skip..).unwrap_or_default();
    let (shown, after) = rest.split_at(rest.len().min(paging.limit.unwrap_or(usize::MAX)));

    note_rest(paging.skip + shown.len(), after.len(), ui);
    shown
}

/// Says that so many `more` come after the first `passed`, if any do.
pub(super) fn note_rest(passed: usize, more: usize, ui: &Ui) {
    if more > 0 {
        ui.note(&format!("{more} more follow; --skip {passed} shows them."));
    }
}
