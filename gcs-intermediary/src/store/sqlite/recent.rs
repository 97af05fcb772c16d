//! What was last read from the file, for as long as nobody has changed it.
//!
//! Every call reads the same few records, and SQLite would take and release a file lock for each.

use std::collections::HashMap;

use parking_lot::RwLock;

use super::stamp::{Stamp, Stamps};
use crate::store::interface::{Batch, Record};

/// Beyond this, all is forgotten and read anew.
const MAX_BYTES: usize = 1024 * 1024;
/// About what a record takes besides its key and value.
const BYTES_PER_RECORD: usize = 128;

pub(super) struct Recent {
    /// Without them, nothing is remembered.
    pub(super) stamps: Option<Stamps>,
    known: RwLock<Known>,
}

/// What the file held when it had `stamp`.
#[derive(Default)]
struct Known {
    stamp: Stamp,
    revision: Option<u64>,
    /// `None` stands for a record that is not there.
    records: HashMap<String, Option<Record>>,
    bytes: usize,
}

impl Recent {
    pub(super) fn new(stamps: Option<Stamps>) -> Self {
        Self { stamps, known: RwLock::default() }
    }

    /// Take it before reading the file. What is read is then no older than the stamp.
    pub(super) fn stamp(&self) -> Option<Stamp> {
        self.stamps.as_ref().map(Stamps::now)
    }

    pub(super) fn revision(&self, stamp: Option<Stamp>) -> Option<u64> {
        let known = self.known.read();
        known.revision.filter(|_| Some(known.stamp) == stamp)
    }

    pub(super) fn record(&self, stamp: Option<Stamp>, key: &str) -> Option<Option<Record>> {
        let known = self.known.read();
        known.records.get(key).filter(|_| Some(known.stamp) == stamp).cloned()
    }

    pub(super) fn note_revision(&self, stamp: Option<Stamp>, revision: u64) {
        self.note(stamp, |known| known.revision = Some(revision));
    }

    pub(super) fn note_record(&self, stamp: Option<Stamp>, key: &str, record: Option<&Record>) {
        let bytes =
            BYTES_PER_RECORD + 2 * key.len() + record.map_or(0, |record| record.value.len());
        if bytes > MAX_BYTES / 8 {
            return;
        }

        self.note(stamp, |known| {
            known.bytes += bytes;
            known.records.insert(key.into(), record.cloned());
        });
    }

    fn note(&self, stamp: Option<Stamp>, add: impl FnOnce(&mut Known)) {
        let Some(stamp) = stamp else { return };
        let mut known = self.known.write();
        if Some(stamp) != self.stamp() {
            return;
        }

        if known.stamp != stamp || known.bytes > MAX_BYTES {
            *known = Known { stamp, ..Known::default() };
        }
        add(&mut known);
    }

    /// Keeps all that our own commit of `batches` has left alone. Otherwise each record of the log would
    /// make every call read anew.
    ///
    /// `before` was taken inside the transaction, and that must have written something: only then is
    /// the one change since `before` surely ours.
    pub(super) fn note_commit(&self, before: Option<Stamp>, batches: &[Batch]) {
        let mut known = self.known.write();
        let Some((before, after)) = before.zip(self.stamp()) else { return };
        if known.stamp != before || !after.is_next_after(before) {
            return;
        }

        known.stamp = after;
        for batch in batches {
            known.revision.take_if(|_| batch.advance_revision);
            for write in &batch.writes {
                known.records.remove(&write.key);
            }
        }
    }
}
