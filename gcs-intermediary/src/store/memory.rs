//! A store that lasts as long as the process.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound::{Included, Unbounded};
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use gcs_contract::Result;
use parking_lot::Mutex;

use super::interface::{Batch, Commit, LogEntry, LogRange, Record, Scan, Store, Trim};

/// Keeps everything in memory, the whole log included. It is the default store.
#[derive(Default)]
pub struct MemoryStore {
    content: Mutex<Content>,
    /// Written under the lock and read without it, since every call reads it.
    revision: AtomicU64,
}

#[derive(Default)]
struct Content {
    records: BTreeMap<String, Record>,
    chains: BTreeMap<String, Vec<LogEntry>>,
    last_version: u64,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Content {
    fn admits(&self, batch: &Batch) -> bool {
        let version = |key| self.records.get(key).map(|record| record.version);
        let head = |chain| self.chains.get(chain).and_then(|entries| entries.last());
        batch.writes.iter().all(|write| write.expect.holds(version(&write.key)))
            && batch
                .appends
                .iter()
                .all(|entry| head(&entry.chain).is_none_or(|head| head.sequence < entry.sequence))
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        Ok(self.content.lock().records.get(key).cloned())
    }

    async fn scan(&self, Scan { prefix, after, limit }: Scan) -> Result<Vec<Record>> {
        let content = self.content.lock();
        let from = content.records.range::<String, _>((Included((&prefix).max(&after)), Unbounded));
        let matching = from.take_while(|(key, _)| key.starts_with(&prefix));
        let later = matching.filter(|(key, _)| **key > after);
        Ok(later.take(limit).map(|(_, record)| record.clone()).collect())
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        let mut content = self.content.lock();
        let revision = self.revision.load(Ordering::Acquire);
        if batch.expect_revision.is_some_and(|expected| expected != revision)
            || !content.admits(&batch)
        {
            return Ok(Commit::Conflict);
        }
        for write in batch.writes {
            content.last_version += 1;
            let version = content.last_version;
            match write.value {
                Some(value) => content
                    .records
                    .insert(write.key.clone(), Record::new(write.key, version, value)),
                None => content.records.remove(&write.key),
            };
        }
        for entry in batch.appends {
            match content.chains.get_mut(&entry.chain) {
                Some(entries) => entries.push(entry),
                None => drop(content.chains.insert(entry.chain.clone(), vec![entry])),
            }
        }
        for Trim { chain, through } in batch.trims {
            content
                .chains
                .get_mut(&chain)
                .into_iter()
                .for_each(|all| all.retain(|it| it.sequence > through));
        }
        if batch.advance_revision {
            self.revision.store(revision + 1, Ordering::Release);
        }
        Ok(Commit::Applied)
    }

    async fn revision(&self) -> Result<u64> {
        Ok(self.revision.load(Ordering::Acquire))
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        let content = self.content.lock();
        let from = content.chains.range::<str, _>((Included(prefix), Unbounded));
        let matching = from.take_while(|(chain, _)| chain.starts_with(prefix));
        Ok(matching.filter_map(|(_, entries)| entries.last().cloned()).collect())
    }

    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>> {
        let content = self.content.lock();
        let entries = content.chains.get(&range.chain).map(Vec::as_slice).unwrap_or_default();
        let first = entries.partition_point(|entry| entry.sequence <= range.after);
        Ok(entries[first..].iter().take(range.limit).cloned().collect())
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}
