//! The signed list of a store's records, in pages at `index/<kind>/<two hex digits>`.
//!
//! A page's high-water mark has the same name as its key.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use gcs_contract::{Digest, Result, Sealed, SigningDomain};
use serde::{Deserialize, Serialize};

use super::damage::{behind_its_mark, damaged};
use super::mark::HighWaterMark;
use super::verified::Verified;
use crate::base::NodeKeys;
use crate::store::interface::{Batch, Expect, Record, Store};
use crate::store::keys::{INDEX_PAGES, INDEXED_KINDS};
use crate::store::records;

/// The pages that a key may sign if it is trusted only to review contracts.
const CATALOG_KINDS: [&str; 5] = ["ban", "catalog", "connector", "name", "root"];

/// The page that lists `key`, or `None` if it is of a kind that the index leaves out.
pub(super) fn page_of(key: &str) -> Option<String> {
    let (kind, _) = key.split_once('/')?;
    if !INDEXED_KINDS.contains(&kind) {
        return None;
    }

    // The routes of one capability share a page, so that finding them reads no other.
    let stem = key.split_once('@').map_or(key, |(stem, _)| stem);
    let number = blake3::hash(stem.as_bytes()).as_bytes()[0];
    Some(format!("{INDEX_PAGES}{kind}/{number:02x}"))
}

/// The hashes of about a 256th of the records of one kind.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Page {
    pub(super) name: String,
    /// How often it has been written.
    pub(super) count: u64,
    pub(super) hashes: BTreeMap<String, Digest>,
}

impl Page {
    pub(super) fn new(name: &str, count: u64) -> Self {
        Self { name: name.into(), count, hashes: BTreeMap::new() }
    }

    /// Notes that the record `key` now has `value`, or with `None` that it is gone.
    pub(super) fn set(&mut self, key: &str, value: Option<&[u8]>) {
        match value {
            Some(value) => self.hashes.insert(key.into(), Digest::blake3(value)),
            None => self.hashes.remove(key),
        };
    }
}

/// A page as it was read.
pub(super) struct StoredPage {
    /// `None` for a page that was never written.
    pub(super) version: Option<u64>,
    pub(super) page: Arc<Page>,
}

impl StoredPage {
    pub(super) fn hash_of(&self, key: &str) -> Option<Digest> {
        self.page.hashes.get(key).copied()
    }

    /// A copy to change and write in its place.
    pub(super) fn next(&self) -> Page {
        Page { count: self.page.count + 1, ..Page::clone(&self.page) }
    }
}

pub(super) struct Index {
    store: Arc<dyn Store>,
    mark: Arc<HighWaterMark>,
    keys: NodeKeys,
    verified: Verified<Arc<Page>>,
}

impl Index {
    pub(super) fn new(store: Arc<dyn Store>, mark: Arc<HighWaterMark>, keys: NodeKeys) -> Self {
        Self { store, mark, keys, verified: Verified::new() }
    }

    /// One page. Fails if no trusted key signed it, or if it is behind its mark.
    pub(super) async fn page(&self, name: &str) -> Result<StoredPage> {
        // The mark is read first. It is raised after each commit, so it is then never ahead.
        let marked = self.mark.get(name).await?;
        let stored = match self.store.get(name).await? {
            Some(record) => self.open(record)?,
            None => StoredPage { version: None, page: Arc::new(Page::new(name, 0)) },
        };

        if stored.page.count < marked {
            return Err(behind_its_mark());
        }
        if stored.page.count > marked {
            self.mark.catch_up([(name.into(), stored.page.count)].into()).await;
        }
        Ok(stored)
    }

    /// The pages that list what `batch` writes, by name.
    pub(super) async fn pages_of(&self, batch: &Batch) -> Result<BTreeMap<String, StoredPage>> {
        let mut pages = BTreeMap::new();
        for name in batch.writes.iter().filter_map(|write| page_of(&write.key)) {
            if let std::collections::btree_map::Entry::Vacant(place) = pages.entry(name) {
                let page = self.page(place.key()).await?;
                place.insert(page);
            }
        }
        Ok(pages)
    }

    /// The hashes of the records whose keys start with `prefix` and come after `after`.
    pub(super) async fn hashes_under(
        &self,
        prefix: &str,
        after: &str,
    ) -> Result<BTreeMap<String, Digest>> {
        let pages = match page_of(prefix).filter(|_| prefix.contains('@')) {
            Some(name) => vec![self.page(&name).await?.page],
            None => self.all_pages_of_kind(prefix.split('/').next().unwrap_or_default()).await?,
        };

        let start = if after < prefix { Bound::Included(prefix) } else { Bound::Excluded(after) };
        let mut wanted = BTreeMap::new();
        for page in &pages {
            let listed = page.hashes.range::<str, _>((start, Bound::Unbounded));
            let listed = listed.take_while(|(key, _)| key.starts_with(prefix));
            wanted.extend(listed.map(|(key, hash)| (key.clone(), *hash)));
        }
        Ok(wanted)
    }

    /// A number that grows with each change to a record of `kind`.
    pub(super) async fn changes_to(&self, kind: &str) -> Result<u64> {
        Ok(self.all_pages_of_kind(kind).await?.iter().map(|page| page.count).sum())
    }

    async fn all_pages_of_kind(&self, kind: &str) -> Result<Vec<Arc<Page>>> {
        let prefix = format!("{INDEX_PAGES}{kind}/");
        let mut marked = self.mark.all(&prefix).await?;
        let mut pages = Vec::new();
        let mut ahead = BTreeMap::new();

        for record in records::scan_all(&*self.store, prefix).await? {
            let page = self.open(record)?.page;
            let count = marked.remove(&page.name).unwrap_or(0);
            if page.count < count {
                return Err(behind_its_mark());
            }
            if page.count > count {
                ahead.insert(page.name.clone(), page.count);
            }
            pages.push(page);
        }

        // A mark that is left over has lost its page.
        if !marked.is_empty() {
            return Err(behind_its_mark());
        }
        self.mark.catch_up(ahead).await;
        Ok(pages)
    }

    /// Checks a page's signature, but not its mark.
    pub(super) fn open(&self, record: Record) -> Result<StoredPage> {
        let version = Some(record.version);
        if let Some(page) = self.verified.get(&record.key, &record.value) {
            return Ok(StoredPage { version, page });
        }

        let kind = record.key.split('/').nth(1).unwrap_or_default();
        let keys =
            if CATALOG_KINDS.contains(&kind) { &self.keys.approvers } else { &self.keys.trusted };
        let opened = Sealed::from_line(&record.value)
            .and_then(|sealed| sealed.open::<Page>(SigningDomain::Index, keys));
        let page = opened.ok().filter(|page| page.name == record.key).ok_or_else(|| {
            damaged(
                "its index was edited, or was signed with a key that this process does not trust",
            )
        })?;

        let page = Arc::new(page);
        self.verified.insert(record.key, record.value, Arc::clone(&page));
        Ok(StoredPage { version, page })
    }

    /// Signs `page` and adds it to `batch`.
    pub(super) fn write(&self, page: &Page, expect: Expect, batch: &mut Batch) -> Result<()> {
        let sealed = Sealed::sign(SigningDomain::Index, page, &*self.keys.signer)?;
        let line = sealed.to_line().into_bytes();

        // The next read then need not check a signature that was only just made.
        self.verified.insert(page.name.clone(), line.clone(), Arc::new(page.clone()));
        batch.put(page.name.clone(), expect, line);
        Ok(())
    }
}
