//! One connector's index, as a call uses it. Nothing that goes wrong with it fails a call.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use gcs_contract::{Digest, Result};
use gcs_intermediary::Permit;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::database::{Database, NewUnit, Units};
use super::location;
use super::tokens::{Filter, Tokens};
use crate::shared::local::in_parallel;

/// So many bytes of tokens are written at once.
const BATCH_BYTES: usize = 2 << 20;
const BATCH_REMOVALS: usize = 2000;

/// When the parts of a search must end, so that it still answers in time.
pub(crate) struct Timing {
    pub(crate) listing_ends: Instant,
    pub(crate) building_ends: Instant,
    pub(crate) reading_ends: Instant,
}

impl Timing {
    pub(crate) fn of(permit: &Permit) -> Self {
        let sixth = permit.time_left() / 6;
        let now = Instant::now();
        Self {
            listing_ends: now + sixth,
            building_ends: now + 3 * sixth,
            reading_ends: now + 4 * sixth,
        }
    }
}

/// Each file holds items of the type `T`, such as messages.
pub(crate) struct Index<T> {
    /// With where it is, unless it is temporary.
    database: Mutex<Option<(Option<PathBuf>, Database<T>)>>,
    /// Held by the one call that is adding to it.
    building: Mutex<()>,
}

/// The index at one moment, with what a filter leaves of it.
pub(crate) struct View<T> {
    units: Arc<Units<T>>,
    /// In order. `None` if nothing is ruled out.
    rows: Option<Vec<i64>>,
}

/// What one thread has read, and not yet written.
pub(crate) struct Addition<T> {
    units: Vec<NewUnit<T>>,
    bytes: usize,
}

impl<T: Clone + Send + Sync + Serialize + DeserializeOwned> Index<T> {
    pub(crate) fn view(&self, permit: &Permit, filter: &Filter) -> View<T> {
        let selected =
            self.with_database(permit, |database| database.select(filter.expression().as_deref()));
        let (units, rows) = selected.unwrap_or_default();
        View { units, rows }
    }

    /// Has `read` add the `missing` files until `deadline`, unless another call is doing so.
    ///
    /// Fails only if the call has ended.
    pub(crate) fn build<M: Sync>(
        &self,
        permit: &Permit,
        missing: &[M],
        deadline: Instant,
        read: impl Fn(&M, &mut Addition<T>) -> Result<()> + Sync,
    ) -> Result<()> {
        let Some(_building) = self.building.try_lock() else { return Ok(()) };

        let write = |addition: Addition<T>| {
            addition.units.is_empty()
                || self.with_database(permit, |database| database.add(addition.units)).is_some()
        };
        let adding = in_parallel(missing, deadline, Addition::default, |addition, file| {
            // A file that cannot be added is reported by the search, which then tries it too.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(file, addition)));
            if addition.bytes > BATCH_BYTES && !write(std::mem::take(addition)) {
                return Err(gcs_contract::Error::invalid("the index cannot be written"));
            }
            permit.check_active()
        });

        // On a full disk, the time is better spent on the search itself.
        for addition in adding.map(|(additions, _)| additions).unwrap_or_default() {
            write(addition);
        }
        permit.check_active()
    }

    /// Forgets the units of `view` that are not `present`, until `deadline`.
    pub(crate) fn forget_others(
        &self,
        permit: &Permit,
        view: View<T>,
        present: impl Iterator<Item = u64>,
        deadline: Instant,
    ) {
        let present: HashSet<_> = present.collect();
        let gone: Vec<_> =
            view.units.keys().copied().filter(|key| !present.contains(key)).collect();
        drop(view);

        for keys in gone.chunks(BATCH_REMOVALS).take_while(|_| Instant::now() < deadline) {
            self.with_database(permit, |database| database.remove(keys));
        }
    }

    fn with_database<R>(
        &self,
        permit: &Permit,
        work: impl FnOnce(&mut Database<T>) -> rusqlite::Result<R>,
    ) -> Option<R> {
        let mut open = self.database.lock();
        permit.check_active().ok()?;

        let path = location::of(permit);
        if open.as_ref().is_none_or(|(known, _)| {
            *known != path || path.as_ref().is_some_and(|path| !path.exists())
        }) {
            *open = None;
            *open = Some((path.clone(), location::open(path.as_deref())?));
        }

        let outcome = work(&mut open.as_mut()?.1);
        if outcome.as_ref().is_err_and(location::is_damage) {
            *open = None;
            let _ = path.map(std::fs::remove_file);
        }
        outcome.ok()
    }
}

impl<T> View<T> {
    pub(crate) fn unit_count(&self) -> usize {
        self.units.len()
    }

    /// All the items of a unit, or `None` if there is none with this key.
    pub(crate) fn items(&self, key: u64) -> Option<&[T]> {
        self.units.get(&key).map(|unit| &*unit.items)
    }

    /// Those of a unit's [`items`](Self::items) that the filter leaves.
    pub(crate) fn left(&self, key: u64) -> Option<impl Iterator<Item = &T>> {
        let unit = self.units.get(&key)?;
        let rows = self.rows.as_deref().unwrap_or_default();
        let from_first = &rows[rows.partition_point(|row| *row < unit.first)..];

        let matching =
            from_first.iter().map_while(|row| unit.items.get((row - unit.first) as usize));
        let unfiltered = if self.rows.is_none() { &*unit.items } else { &[] };
        Some(matching.chain(unfiltered))
    }
}

impl<T> Addition<T> {
    /// Adds the unit `key`, in place of any that stands for the same `part` of the file at `path`.
    pub(crate) fn push(&mut self, key: u64, (path, part): (&str, u64), items: Vec<(T, Tokens)>) {
        self.bytes += items.iter().map(|(_, tokens)| tokens.as_str().len()).sum::<usize>() + 64;
        let place = Digest::blake3_of_parts([&part.to_le_bytes(), path.as_bytes()]).to_u64();
        self.units.push(NewUnit { key, place, items });
    }
}

/// One key for two numbers.
pub(crate) fn key_of(one: u64, other: u64) -> u64 {
    Digest::blake3_of_parts([&one.to_le_bytes()[..], &other.to_le_bytes()]).to_u64()
}

impl<T> Default for Addition<T> {
    fn default() -> Self {
        Self { units: Vec::new(), bytes: 0 }
    }
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self { database: Mutex::default(), building: Mutex::default() }
    }
}

impl<T> fmt::Debug for Index<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").finish_non_exhaustive()
    }
}
