//! A host's store, wrapped so that whoever lacks the key cannot change what it says.
//!
//! A signature on a record does not show that it was deleted, or replaced by an earlier version of
//! itself. So the hash of every record that bears on a decision is listed in a signed index, whose
//! pages change in the same batch as their records. Each page counts its changes, and a high-water
//! mark outside the store remembers those counts, which shows an earlier page for what it is.

mod damage;
mod first_use;
mod format_1;
mod index;
mod mark;
mod restore;
mod verified;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use async_trait::async_trait;
use gcs_contract::{Digest, Result};

use super::interface::{Batch, Commit, Expect, LogEntry, LogRange, Record, Scan, Store};
use super::keys::{DURABLE, INDEXED_KINDS};
use super::update::{MAX_ROUNDS, contended};
use crate::base::NodeKeys;
use damage::{behind_its_mark, damaged};
use index::{Index, StoredPage, page_of};
use mark::HighWaterMark;
pub use restore::Restored;

/// The version of a record that the index lists and the store has lost.
const LOST: u64 = u64::MAX;
/// The mark of the store's revision. Processes go by the revision to tell that their caches hold.
const REVISION_MARK: &str = "revision";
/// What the mark of each of the log's chains starts with.
const LOG_MARKS: &str = "log/";

/// A record that was edited or deleted reads as one with no bytes, which nothing can decode, so one
/// bad record stops only what depends on it. A record that was slipped in is not seen at all.
pub(crate) struct AuthenticatedStore {
    inner: Arc<dyn Store>,
    keys: NodeKeys,
    index: Index,
    mark: Arc<HighWaterMark>,
    /// Whether the store as a whole was up to its mark when that was last looked at.
    is_current: AtomicBool,
    last_revision: AtomicU64,
}

impl AuthenticatedStore {
    /// `mark_store` holds the high-water mark.
    pub(crate) fn new(inner: Arc<dyn Store>, mark_store: Arc<dyn Store>, keys: NodeKeys) -> Self {
        let mark = Arc::new(HighWaterMark::new(mark_store, keys.clone()));
        let index = Index::new(Arc::clone(&inner), Arc::clone(&mark), keys.clone());
        Self {
            inner,
            keys,
            index,
            mark,
            is_current: AtomicBool::new(false),
            last_revision: AtomicU64::new(0),
        }
    }

    /// A revision that the store has had. It is not read anew, so the store may be further by now.
    pub(crate) fn last_revision(&self) -> u64 {
        self.last_revision.load(Ordering::Acquire)
    }

    /// Fails unless the store is up to its mark, and every record is as the index has it.
    pub(crate) async fn verify(&self) -> Result<()> {
        self.check_current().await?;
        for kind in INDEXED_KINDS {
            let records = super::records::scan_all(self, format!("{kind}/")).await?;
            if let Some(record) = records.iter().find(|record| record.value.is_empty()) {
                let what = format!("its record {} was edited or removed", record.key);
                return Err(damaged(&what));
            }
        }
        Ok(())
    }

    /// Fails if the log or the revision is behind the mark. On first use, it makes the index.
    pub(crate) async fn check_current(&self) -> Result<()> {
        self.is_current.store(false, Ordering::Release);
        self.make_index_once().await?;

        let marked = self.mark.all(LOG_MARKS).await?;
        let heads = self.log_counts().await?;
        if marked.iter().any(|(chain, count)| heads.get(chain).unwrap_or(&0) < count) {
            return Err(behind_its_mark());
        }
        self.checked_revision().await?;

        self.is_current.store(true, Ordering::Release);
        Ok(())
    }

    /// Raises the mark to the end of the log, which calls do not stop to do.
    pub(crate) async fn mark_log(&self) -> Result<()> {
        self.check_current_once().await?;
        let marked = self.mark.all(LOG_MARKS).await?;
        let mut heads = self.log_counts().await?;
        heads.retain(|chain, count| *count > marked.get(chain).copied().unwrap_or(0));
        if heads.is_empty() {
            return Ok(());
        }

        // The mark must never be ahead of what survives a loss of power. A synced write makes
        // all that came before it durable.
        let mut batch = Batch::synced();
        batch.put(DURABLE.into(), Expect::Any, random_bytes()?);
        let _ = self.inner.commit(batch).await?;
        self.mark.raise(heads).await
    }

    /// The keys under `prefix`, which is of an indexed kind, with the hashes of their records.
    pub(crate) async fn hashes_under(&self, prefix: &str) -> Result<BTreeMap<String, Digest>> {
        self.check_current_once().await?;
        self.index.hashes_under(prefix, "").await
    }

    /// A number that grows with each change to a record of the kind that `prefix` begins with.
    pub(crate) async fn changes_to(&self, prefix: &str) -> Result<u64> {
        self.check_current_once().await?;
        self.index.changes_to(prefix.split('/').next().unwrap_or_default()).await
    }

    /// Those of the records at `keys` that exist, in order of key. Each page is read once.
    pub(crate) async fn get_all<'a>(
        &self,
        keys: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Record>> {
        self.check_current_once().await?;
        let mut by_page = BTreeMap::<_, BTreeSet<_>>::new();
        for key in keys {
            by_page.entry(page_of(key).unwrap_or_default()).or_default().insert(key);
        }

        let mut found = Vec::new();
        for (name, keys) in by_page {
            let page = self.index.page(&name).await?;
            for key in keys {
                let Some(expected) = page.hash_of(key) else { continue };
                match self.inner.get(key).await? {
                    Some(record) if Digest::blake3(&record.value) == expected => found.push(record),
                    _ => found.extend(self.get(key).await?),
                }
            }
            // A store may answer without ever waiting.
            tokio::task::yield_now().await;
        }

        found.sort_by(|one, other| one.key.cmp(&other.key));
        Ok(found)
    }

    async fn check_current_once(&self) -> Result<()> {
        if self.is_current.load(Ordering::Acquire) {
            return Ok(());
        }
        // Boxed, since it is rare and would make every call's future larger.
        Box::pin(self.check_current()).await
    }

    async fn log_counts(&self) -> Result<BTreeMap<String, u64>> {
        let heads = self.inner.log_heads("").await?;
        Ok(heads.iter().map(|head| (log_mark(head), head.sequence)).collect())
    }

    async fn checked_revision(&self) -> Result<u64> {
        // The mark is read first. It is raised after each commit, so it is then never ahead.
        let marked = self.mark.get(REVISION_MARK).await?;
        let revision = self.inner.revision().await?;
        if revision < marked {
            self.is_current.store(false, Ordering::Release);
            return Err(behind_its_mark());
        }
        if revision > marked {
            self.mark.catch_up([(REVISION_MARK.into(), revision)].into()).await;
        }
        if revision != self.last_revision() {
            self.last_revision.store(revision, Ordering::Release);
        }
        Ok(revision)
    }

    async fn get_indexed(&self, key: &str, page_name: &str) -> Result<Option<Record>> {
        let mut page = self.index.page(page_name).await?;
        for _ in 0..MAX_ROUNDS {
            let Some(expected) = page.hash_of(key) else { return Ok(None) };
            let record = self.inner.get(key).await?;
            if record.as_ref().is_some_and(|record| Digest::blake3(&record.value) == expected) {
                return Ok(record);
            }

            // Either it changed between the two reads, and then so did its page, or it is damaged.
            let again = self.index.page(page_name).await?;
            if again.version == page.version {
                let version = record.map_or(LOST, |record| record.version);
                return Ok(Some(Record::new(key.into(), version, Vec::new())));
            }
            page = again;
        }
        Err(contended())
    }

    async fn scan_indexed(&self, scan: Scan) -> Result<Vec<Record>> {
        let listed = self.index.hashes_under(&scan.prefix, &scan.after).await?;
        if listed.is_empty() {
            return Ok(Vec::new());
        }
        let stored = self.inner.scan(scan.clone()).await?;
        let mut stored: BTreeMap<_, _> =
            stored.into_iter().map(|record| (record.key.clone(), record)).collect();

        let mut found = Vec::new();
        for (key, expected) in listed {
            if found.len() == scan.limit {
                break;
            }
            match stored.remove(&key) {
                Some(record) if Digest::blake3(&record.value) == expected => found.push(record),
                _ => found.extend(self.get(&key).await?),
            }
        }
        Ok(found)
    }

    async fn commit_indexed(&self, batch: Batch) -> Result<Commit> {
        let mut pages = self.index.pages_of(&batch).await?;
        for _ in 0..MAX_ROUNDS {
            let Some((attempt, mut counts)) = self.with_pages(&batch, &pages)? else {
                return Ok(Commit::Conflict);
            };
            if self.inner.commit(attempt).await? == Commit::Applied {
                counts.extend(batch.appends.iter().map(|entry| (log_mark(entry), entry.sequence)));
                if batch.advance_revision {
                    counts.insert(REVISION_MARK.into(), self.inner.revision().await?);
                }
                // Before this returns, since the caller goes on to act on what it has committed.
                self.mark.raise(counts).await?;
                return Ok(Commit::Applied);
            }

            // A change to some other record of the same page is no conflict for the caller.
            let now = self.index.pages_of(&batch).await?;
            let is_page_changed =
                pages.iter().any(|(name, page)| now[name].version != page.version);
            let is_record_changed = batch.writes.iter().any(|write| {
                let Some(name) = page_of(&write.key) else { return false };
                write.expect != Expect::Any
                    && now[&name].hash_of(&write.key) != pages[&name].hash_of(&write.key)
            });
            if !is_page_changed || is_record_changed {
                return Ok(Commit::Conflict);
            }
            pages = now;
        }
        Err(contended())
    }

    /// `batch` with the new pages that go with it, and their counts. `None` if the index already
    /// shows that one of its conditions does not hold.
    fn with_pages(
        &self,
        batch: &Batch,
        pages: &BTreeMap<String, StoredPage>,
    ) -> Result<Option<(Batch, BTreeMap<String, u64>)>> {
        // Synced, since the mark is raised next and must not get ahead of the store.
        let mut attempt = Batch { sync: true, ..batch.clone() };
        let mut changed = BTreeMap::new();

        for write in &mut attempt.writes {
            let Some(name) = page_of(&write.key) else { continue };
            let is_listed = pages[&name].hash_of(&write.key).is_some();
            write.expect = match write.expect {
                Expect::Absent if is_listed => return Ok(None),
                Expect::Version(_) if !is_listed => return Ok(None),
                // The page's own condition stands in, so that a row which was slipped in gives way.
                Expect::Absent => Expect::Any,
                Expect::Version(LOST) => Expect::Absent,
                other => other,
            };
            let page = changed.entry(name).or_insert_with_key(|name| pages[name].next());
            page.set(&write.key, write.value.as_deref());
        }

        let mut counts = BTreeMap::new();
        for (name, page) in changed {
            self.index.write(&page, Expect::unchanged(pages[&name].version), &mut attempt)?;
            counts.insert(name, page.count);
        }
        Ok(Some((attempt, counts)))
    }
}

#[async_trait]
impl Store for AuthenticatedStore {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        let Some(page_name) = page_of(key) else { return self.inner.get(key).await };
        self.check_current_once().await?;
        self.get_indexed(key, &page_name).await
    }

    async fn scan(&self, scan: Scan) -> Result<Vec<Record>> {
        if page_of(&scan.prefix).is_none() {
            return self.inner.scan(scan).await;
        }
        self.check_current_once().await?;
        self.scan_indexed(scan).await
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        // Nothing is added to a store that is behind, or its log would grow over the gap.
        self.check_current_once().await?;
        let is_indexed = batch.writes.iter().any(|write| page_of(&write.key).is_some());
        if is_indexed || batch.advance_revision {
            Box::pin(self.commit_indexed(batch)).await
        } else {
            self.inner.commit(batch).await
        }
    }

    async fn revision(&self) -> Result<u64> {
        self.check_current_once().await?;
        self.checked_revision().await
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        self.inner.log_heads(prefix).await
    }

    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>> {
        self.inner.read_log(range).await
    }
}

fn log_mark(entry: &LogEntry) -> String {
    format!("{LOG_MARKS}{}", entry.chain)
}

/// A store may skip a write that changes nothing.
fn random_bytes() -> Result<Vec<u8>> {
    Ok(gcs_contract::Salt::generate()?.to_string().into())
}
