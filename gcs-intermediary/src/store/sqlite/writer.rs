//! The connection that writes, and which commits are quick enough to need no thread.
//!
//! Waking another thread costs more than a small commit that is not synced, which only copies a
//! few pages to the operating system's cache.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use rusqlite::Connection;

use super::recent::Recent;
use super::sql;
use super::stamp::{Stamp, Stamps};
use crate::store::interface::{Batch, Commit};

/// More than this is not written on the async runtime.
const MAX_QUICK_BYTES: usize = 64 * 1024;
/// By so many pages the journal grows between checkpoints. Each syncs, so they are not made often.
pub(super) const CHECKPOINT_PAGES: u32 = 4000;
/// A journal that has grown beyond this is cut back when it begins anew.
const KEPT_JOURNAL_BYTES: u32 = 32 * 1024 * 1024;

pub(super) struct Writer {
    pub(super) connection: Connection,
    recent: Arc<Recent>,
    /// Asks for a checkpoint. Without it, there are no more.
    pub(super) checkpoints: Option<SyncSender<()>>,
    /// How long the journal was when the last was asked for, unless it has begun anew since.
    checkpoint_asked_at: u32,
    /// The connection's last setting, since changing it costs a statement.
    syncs: Option<bool>,
}

impl Writer {
    pub(super) fn new(
        connection: Connection,
        recent: Arc<Recent>,
        checkpoints: SyncSender<()>,
    ) -> rusqlite::Result<Self> {
        // SQLite's own would hold up the commit that sets them off, and all that wait behind it.
        if recent.stamp().is_some() {
            connection.pragma_update(None, "wal_autocheckpoint", 0)?;
        }
        connection.pragma_update(None, "journal_size_limit", KEPT_JOURNAL_BYTES)?;
        // In KiB. Most of what it writes is the log, which it does not read again.
        connection.pragma_update(None, "cache_size", -1024)?;

        Ok(Self {
            connection,
            recent,
            checkpoints: Some(checkpoints),
            checkpoint_asked_at: 0,
            syncs: None,
        })
    }

    /// Commits `batches` if that needs no lock and no sync. With `None`, nothing has changed.
    pub(super) fn commit_at_once(
        &mut self,
        batches: &[Batch],
    ) -> Option<rusqlite::Result<Vec<Commit>>> {
        if self.recent.stamps.as_ref().is_none_or(Stamps::is_journal_spent)
            || batches.iter().any(|batch| batch.sync || !batch.trims.is_empty())
            || batches.iter().map(bytes_in).sum::<usize>() > MAX_QUICK_BYTES
        {
            return None;
        }

        // Whatever keeps it from beginning, the thread waits for or reports.
        self.begin(Duration::ZERO, false).ok()?;
        Some(self.finish(batches))
    }

    /// Commits `batches` in one transaction, and blocks for as long as that takes.
    pub(super) fn commit(&mut self, batches: &[Batch]) -> rusqlite::Result<Vec<Commit>> {
        self.begin(sql::BUSY_TIMEOUT, batches.iter().any(|batch| batch.sync))?;
        self.finish(batches)
    }

    fn begin(&mut self, patience: Duration, syncs: bool) -> rusqlite::Result<()> {
        self.connection.busy_timeout(patience)?;
        if self.syncs != Some(syncs) {
            self.connection.pragma_update(
                None,
                "synchronous",
                if syncs { "full" } else { "normal" },
            )?;
            self.syncs = Some(syncs);
        }
        sql::begin(&self.connection)
    }

    fn finish(&mut self, batches: &[Batch]) -> rusqlite::Result<Vec<Commit>> {
        let before = self.recent.stamp();
        let changed_before = self.connection.total_changes();
        let commits = sql::apply_and_commit(&self.connection, batches)?;

        if self.connection.total_changes() > changed_before {
            self.recent.note_commit(before, batches);
        }
        self.ask_for_checkpoint_if_due();
        Ok(commits)
    }

    pub(super) fn journal_pages(&self) -> u32 {
        self.recent.stamp().map_or(0, Stamp::journal_pages)
    }

    fn ask_for_checkpoint_if_due(&mut self) {
        let pages = self.journal_pages();
        if pages < self.checkpoint_asked_at {
            self.checkpoint_asked_at = 0;
        }

        if let Some(checkpoints) = &self.checkpoints
            && pages - self.checkpoint_asked_at >= CHECKPOINT_PAGES
        {
            self.checkpoint_asked_at = pages;
            // If there is no room, one is about to begin anyway.
            let _ = checkpoints.try_send(());
        }
    }
}

fn bytes_in(batch: &Batch) -> usize {
    let records =
        batch.writes.iter().map(|write| write.key.len() + write.value.as_ref().map_or(0, Vec::len));
    records.chain(batch.appends.iter().map(|entry| entry.value.len())).sum()
}
