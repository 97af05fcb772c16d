//! Showing a long list in pages.

use maud::{Markup, html};

use super::fields::Fields;

/// More than a person would read before acting on the first.
pub(super) const PAGE: usize = 50;

/// The page that was asked for, from 1 on.
#[derive(Clone, Copy)]
pub(super) struct Pager(usize);

impl Pager {
    pub(super) fn new(query: &Fields) -> Self {
        Self(query.get("page").parse().unwrap_or(1).clamp(1, usize::MAX / PAGE))
    }

    /// The last page, if a list of `total` has shrunk to less than this.
    pub(super) fn within(self, total: usize) -> Self {
        Self(self.0.min(total.div_ceil(PAGE).max(1)))
    }

    /// How many items come before it.
    pub(super) fn skipped(self) -> usize {
        (self.0 - 1) * PAGE
    }

    /// Links to the pages beside it, unless it is the only one.
    pub(super) fn links(self, total: usize, address_of: impl Fn(usize) -> String) -> Markup {
        if self.0 == 1 && total <= PAGE {
            html! {}
        } else {
            self.count_and_links(total, address_of)
        }
    }

    /// Which items it has, and links to any pages beside it.
    pub(super) fn count_and_links(
        self,
        total: usize,
        address_of: impl Fn(usize) -> String,
    ) -> Markup {
        let last = total.min(self.skipped() + PAGE);
        html! {
            nav.actions aria-label="Pages" {
                span.quiet { (last.min(self.skipped() + 1)) "–" (last) " of " (total) }
                span.apart {}
                @if self.0 > 1 { a.button rel="prev" href=(address_of(self.0 - 1)) { "Previous" } }
                @if last < total { a.button rel="next" href=(address_of(self.0 + 1)) { "Next" } }
            }
        }
    }
}
