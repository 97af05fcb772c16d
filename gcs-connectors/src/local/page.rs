//! One page of a search.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{Output, Skipped};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

/// How many unreadable files one result names.
const MAX_SKIPPED: usize = 50;

pub(crate) fn page(items: Vec<Value>, next_cursor: Option<String>, skips: Skips) -> Output {
    let mut page = json!({ "items": items, "next_cursor": next_cursor });
    skips.report_in(&mut page);
    Output::json(page)
}

/// What could not be read, while the search went on.
#[derive(Default)]
pub(crate) struct Skips {
    named: Vec<Skipped>,
    /// Whether there were more than are named.
    has_more: bool,
}

impl Skips {
    /// Notes it if `read` fails or panics. Fails only if the call is over.
    pub(crate) fn survive<T: Default>(
        &mut self,
        source: &str,
        read: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let read = catch_unwind(AssertUnwindSafe(read))
            .unwrap_or_else(|_| Err(Error::invalid("its parser failed")));
        match read {
            Err(error) if !matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Revoked) => {
                self.note(Skipped::new(source, error));
                Ok(T::default())
            }
            read => read,
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.has_more |= other.has_more;
        other.named.into_iter().for_each(|skipped| self.note(skipped));
    }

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
    best: BTreeMap<(i64, String), T>,
    after: Option<(i64, String)>,
    limit: usize,
}

impl<T> Ranking<T> {
    pub(crate) fn new(limit: usize, cursor: Option<&str>) -> Result<Self> {
        let after = cursor.map(split_cursor).transpose()?.map(|(rank, id)| (rank, id.to_owned()));
        Ok(Self { best: BTreeMap::new(), after, limit })
    }

    /// Whether nothing of this rank or a later one can still get in.
    pub(crate) fn is_closed_at(&self, rank: i64) -> bool {
        self.best.len() > self.limit
            && self.best.last_key_value().is_some_and(|(last, _)| last.0 < rank)
    }

    pub(crate) fn offer(&mut self, rank: i64, id: String, item: impl FnOnce(&str) -> T) {
        let key = (rank, id);
        if !self.is_closed_at(rank) && self.after.as_ref().is_none_or(|after| key > *after) {
            let item = item(&key.1);
            self.best.insert(key, item);
            if self.best.len() > self.limit + 1 {
                self.best.pop_last();
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.best.into_iter().for_each(|((rank, id), item)| self.offer(rank, id, |_| item));
    }

    /// The page's items, and the cursor of the next.
    pub(crate) fn finish(mut self) -> (Vec<T>, Option<String>) {
        let has_more = self.best.len() > self.limit && self.best.pop_last().is_some();
        let last = self.best.last_key_value().filter(|_| has_more);
        let cursor = last.map(|((rank, id), _)| format!("{rank}:{id}"));
        (self.best.into_values().collect(), cursor)
    }
}

pub(super) fn split_cursor<N: std::str::FromStr>(cursor: &str) -> Result<(N, &str)> {
    let parts =
        cursor.split_once(':').and_then(|(number, rest)| Some((number.parse().ok()?, rest)));
    parts.ok_or_else(|| {
        Error::new(ErrorKind::InvalidArguments, "cursor is not the next_cursor of a page")
    })
}

/// The argument `name` in seconds since the Unix epoch. With no offset, `in_zone` places the time that
/// it would be in UTC.
pub(crate) fn parse_time(name: &str, text: &str, in_zone: impl Fn(i64) -> i64) -> Result<i64> {
    let local = || TimeZone::UTC.to_timestamp(text.parse()?);
    let stated = text.parse::<jiff::Timestamp>().map(|it| it.as_second());
    stated.or_else(|_| local().map(|it| in_zone(it.as_second()))).map_err(|_| {
        let message = format!(
            "{name} must be a date such as 2030-01-31, or a time such as 2030-01-31T09:00:00Z"
        );
        Error::new(ErrorKind::InvalidArguments, message)
    })
}
