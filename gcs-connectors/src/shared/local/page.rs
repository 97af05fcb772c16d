//! One page of a search.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{Output, Permit, Skipped};
use serde_json::{Value, json};

/// How many unreadable files one result names.
const MAX_SKIPPED: usize = 50;

/// The result of a search.
pub(crate) fn page(
    items: Vec<Value>,
    next_cursor: Option<String>,
    skipped: SkippedFiles,
) -> Output {
    let mut page = json!({ "items": items, "next_cursor": next_cursor });
    skipped.report_in(&mut page);
    Output::json(page)
}

/// The items of a page, which is full at a number of them or at what its reader takes at once.
pub(crate) struct PageItems {
    pub(crate) items: Vec<Value>,
    limit: usize,
    room: usize,
}

impl PageItems {
    pub(crate) fn new(permit: &Permit, limit: usize) -> Self {
        // The cursor and what was skipped need room too.
        Self { items: Vec::new(), limit, room: permit.page_bytes() - permit.page_bytes() / 8 }
    }

    /// Adds `item` unless the page is full, and says whether it did. The first always fits.
    pub(crate) fn add(&mut self, item: Value) -> bool {
        let bytes = item.to_string().len() + 1;
        if self.items.len() == self.limit || (bytes > self.room && !self.items.is_empty()) {
            return false;
        }

        self.room = self.room.saturating_sub(bytes);
        self.items.push(item);
        true
    }
}

/// Drops the members of an item that say nothing: nulls, empty strings and empty lists.
pub(crate) fn compact(mut item: Value) -> Value {
    let is_empty = |value: &Value| {
        value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
    };

    if let Some(members) = item.as_object_mut() {
        members.retain(|_, value| !is_empty(value));
    }
    item
}

/// What could not be read, while the search went on.
#[derive(Default)]
pub(crate) struct SkippedFiles {
    named: Vec<Skipped>,
    /// Whether there were more than are named.
    has_more: bool,
}

impl SkippedFiles {
    /// Runs `read`. If it fails or panics, notes `source` as skipped and returns the default.
    ///
    /// Fails only if the call was cancelled or revoked.
    pub(crate) fn try_read<T: Default>(
        &mut self,
        source: &str,
        read: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let outcome = catch_unwind(AssertUnwindSafe(read));
        let outcome = outcome.unwrap_or_else(|_| Err(Error::invalid("its parser failed")));

        match outcome {
            Err(error) if !matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Revoked) => {
                self.note(Skipped::new(source, error));
                Ok(T::default())
            }
            outcome => outcome,
        }
    }

    /// Adds what another thread of the search has skipped.
    pub(crate) fn merge(&mut self, other: Self) {
        self.has_more |= other.has_more;
        for skipped in other.named {
            self.note(skipped);
        }
    }

    /// Gives `result` the member `skipped`, if anything was.
    pub(crate) fn report_in(mut self, result: &mut Value) {
        if self.has_more {
            let reason = format!("more was skipped than these {MAX_SKIPPED}");
            self.named.push(Skipped::new("…", reason));
        }
        if !self.named.is_empty() {
            result["skipped"] = json!(self.named);
        }
    }

    fn note(&mut self, skipped: Skipped) {
        if self.named.contains(&skipped) {
            return;
        }

        if self.named.len() < MAX_SKIPPED {
            self.named.push(skipped);
        } else {
            self.has_more = true;
        }
    }
}

/// Keeps the first items after a cursor, by rank and then by id, in bounded memory.
#[derive(Clone)]
pub(crate) struct Ranking<T> {
    /// The best so far: a page, and one more item that shows whether another page follows.
    best: BTreeMap<(i64, String), T>,
    /// The rank and id with which the previous page ended.
    after: Option<(i64, String)>,
    limit: usize,
}

impl<T> Ranking<T> {
    /// Fails if `cursor` is not one that [`finish`](Self::finish) gives.
    pub(crate) fn new(limit: usize, cursor: Option<&str>) -> Result<Self> {
        let after = cursor.map(split_cursor).transpose()?;
        let after = after.map(|(rank, id)| (rank, id.to_owned()));
        Ok(Self { best: BTreeMap::new(), after, limit })
    }

    /// Whether nothing of this rank or a later one can still get in.
    pub(crate) fn is_closed_at(&self, rank: i64) -> bool {
        let last_rank = self.best.last_key_value().map(|((rank, _), _)| *rank);
        self.best.len() > self.limit && last_rank.is_some_and(|last_rank| last_rank < rank)
    }

    /// Whether all of this rank were on earlier pages.
    pub(crate) fn has_passed(&self, rank: i64) -> bool {
        self.after.as_ref().is_some_and(|(last_rank, _)| rank < *last_rank)
    }

    /// Whether an item with this rank and id would get in now.
    pub(crate) fn could_take(&self, rank: i64, id: String) -> bool {
        let key = (rank, id);
        let is_full = self.best.len() > self.limit;
        self.after.as_ref().is_none_or(|after| key > *after)
            && !(is_full && self.best.last_key_value().is_some_and(|(last, _)| key > *last))
    }

    /// Considers an item. `make_item` is given its id, and is called only if the item may get in.
    pub(crate) fn offer(&mut self, rank: i64, id: String, make_item: impl FnOnce(&str) -> T) {
        let key = (rank, id);
        let was_on_earlier_page = self.after.as_ref().is_some_and(|after| key <= *after);
        if was_on_earlier_page || self.is_closed_at(rank) {
            return;
        }

        let item = make_item(&key.1);
        self.best.insert(key, item);
        if self.best.len() > self.limit + 1 {
            self.best.pop_last();
        }
    }

    /// Considers what another thread of the search has kept.
    pub(crate) fn merge(&mut self, other: Self) {
        for ((rank, id), item) in other.best {
            self.offer(rank, id, |_| item);
        }
    }

    /// The page's items, and the cursor of the next page if there is one.
    pub(crate) fn finish(mut self) -> (Vec<T>, Option<String>) {
        let mut next_cursor = None;
        if self.best.len() > self.limit {
            self.best.pop_last();
            next_cursor = self.best.last_key_value().map(|((rank, id), _)| format!("{rank}:{id}"));
        }
        (self.best.into_values().collect(), next_cursor)
    }
}

/// Reads a cursor, which is a number, a colon, and an id or a path.
pub(crate) fn split_cursor<N: FromStr>(cursor: &str) -> Result<(N, &str)> {
    let malformed =
        || Error::new(ErrorKind::InvalidArguments, "cursor is not the next_cursor of a page");

    let (number, rest) = cursor.split_once(':').ok_or_else(malformed)?;
    Ok((number.parse().map_err(|_| malformed())?, rest))
}
