//! The connection that writes, and which commits are quick enough to need no thread.
//!
//! Waking another thread costs more than a small commit that is not synced, which only copies a
//! few pages to the operating system's cache.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::Connection;

use super::recent::Recent;
use super::sql;
use crate::store::interface::{Batch, Commit};

/// More than this is not written on the async runtime.
const MAX_QUICK_BYTES: usize = 64 * 1024;
/// After so many quick transactions, the thread gets to move the journal's pages into the file.
const QUICK_IN_A_ROW: usize = 500;
/// A checkpoint syncs, and so does the transaction after it, which begins the journal anew.
const SLOW_IN_A_ROW: usize = 2;
/// How long the journal may get, in pages. Each checkpoint syncs twice, so it is not done often.
const CHECKPOINT_PAGES: u32 = 4000;

/// What a transaction may wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    /// Nothing: no lock, no sync and no checkpoint.
    Quick,
    Unsynced,
    Synced,
}

pub(super) struct Writer {
    pub(super) connection: Connection,
    recent: Arc<Recent>,
    /// The connection's last settings, since changing each costs a statement.
    syncs: Option<bool>,
    checkpoints: Option<bool>,
    /// How many transactions it has begun.
    count: usize,
}

impl Writer {
    pub(super) fn new(connection: Connection, recent: Arc<Recent>) -> Self {
        Self { connection, recent, syncs: None, checkpoints: None, count: 0 }
    }

    /// Commits `batches` if that needs no wait. With `None`, nothing has changed.
    pub(super) fn commit_at_once(
        &mut self,
        batches: &[Batch],
    ) -> Option<rusqlite::Result<Vec<Commit>>> {
        let is_threads_turn = self.count % (SLOW_IN_A_ROW + QUICK_IN_A_ROW) < SLOW_IN_A_ROW;
        if is_threads_turn
            || batches.iter().any(|batch| batch.sync || !batch.trims.is_empty())
            || batches.iter().map(bytes_in).sum::<usize>() > MAX_QUICK_BYTES
        {
            return None;
        }

        // Whatever keeps it from beginning, the thread waits for or reports.
        self.begin(Pace::Quick).ok()?;
        Some(self.finish(batches))
    }

    /// Commits `batches` in one transaction, and blocks for as long as that takes.
    pub(super) fn commit(&mut self, batches: &[Batch]) -> rusqlite::Result<Vec<Commit>> {
        let is_synced = batches.iter().any(|batch| batch.sync);
        self.begin(if is_synced { Pace::Synced } else { Pace::Unsynced })?;
        self.finish(batches)
    }

    fn begin(&mut self, pace: Pace) -> rusqlite::Result<()> {
        let connection = &self.connection;
        let may_wait = pace != Pace::Quick;
        connection.busy_timeout(if may_wait { sql::BUSY_TIMEOUT } else { Duration::ZERO })?;

        let syncs = pace == Pace::Synced;
        if self.syncs != Some(syncs) {
            connection.pragma_update(None, "synchronous", if syncs { "full" } else { "normal" })?;
            self.syncs = Some(syncs);
        }
        if self.checkpoints != Some(may_wait) {
            let pages = if may_wait { CHECKPOINT_PAGES } else { 0 };
            connection.pragma_update(None, "wal_autocheckpoint", pages)?;
            self.checkpoints = Some(may_wait);
        }

        sql::begin(connection)?;
        self.count += 1;
        Ok(())
    }

    fn finish(&self, batches: &[Batch]) -> rusqlite::Result<Vec<Commit>> {
        let before = self.recent.stamp();
        let changed_before = self.connection.total_changes();
        let commits = sql::apply_and_commit(&self.connection, batches)?;

        if self.connection.total_changes() > changed_before {
            self.recent.note_commit(before, batches);
        }
        Ok(commits)
    }
}

fn bytes_in(batch: &Batch) -> usize {
    let records =
        batch.writes.iter().map(|write| write.key.len() + write.value.as_ref().map_or(0, Vec::len));
    records.chain(batch.appends.iter().map(|entry| entry.value.len())).sum()
}
