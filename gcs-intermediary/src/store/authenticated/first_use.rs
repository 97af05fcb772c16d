//! Giving a store its index: a new one, or one of format 1.

use std::collections::BTreeMap;

use gcs_contract::Result;

use super::damage::damaged;
use super::index::{Page, page_of};
use super::{AuthenticatedStore, format_1};
use crate::store::interface::{Batch, Commit, Expect, Record, Scan};
use crate::store::keys::{INDEX_PAGES, INDEX_ROOT, INDEXED_KINDS};
use crate::store::records;
use crate::store::update::{Round, require_applied, update};

impl AuthenticatedStore {
    /// Does nothing to a store that has an index. Fails if it had one, and has lost it.
    pub(super) async fn make_index_once(&self) -> Result<()> {
        update(|| async {
            // Looked at first, since another process may be making the index just now.
            let has_pages = !self.inner.scan(Scan::new(INDEX_PAGES, 1)).await?.is_empty();
            if self.index.page(INDEX_ROOT).await?.version.is_some() {
                return Ok(Round::Done(()));
            }
            if has_pages {
                return Err(damaged("a part of its index was removed"));
            }

            let (batch, counts) = self.first_index().await?;
            if self.inner.commit(batch).await? == Commit::Conflict {
                return Ok(Round::Again);
            }
            self.mark.raise(counts).await.map(Round::Done)
        })
        .await
    }

    /// Brings the records of a backup that has no index up to date, without vouching for them.
    pub(super) async fn upgrade_unindexed(&self) -> Result<()> {
        if !self.inner.scan(Scan::new(INDEX_PAGES, 1)).await?.is_empty() {
            return Ok(());
        }

        // First pages would match a mark that has not moved since, however old this backup is.
        let (mut batch, _) = self.first_index().await?;
        batch.writes.retain(|write| !write.key.starts_with(INDEX_PAGES));
        require_applied(self.inner.commit(batch).await?)
    }

    /// One batch that upgrades the records and lists them, with the counts of its pages.
    async fn first_index(&self) -> Result<(Batch, BTreeMap<String, u64>)> {
        let stored = self.records_of_indexed_kinds().await?;
        let mut values: BTreeMap<_, _> =
            stored.iter().map(|(key, record)| (key.clone(), record.value.clone())).collect();
        format_1::upgrade(&mut values, &*self.inner, &self.keys.trusted).await?;

        let mut batch = Batch::synced();
        for (key, record) in &stored {
            if !values.contains_key(key) {
                batch.delete(key.clone(), Expect::Version(record.version));
            }
        }
        let mut pages = BTreeMap::from([(INDEX_ROOT.to_owned(), Page::new(INDEX_ROOT, 1))]);
        for (key, value) in values {
            let Some(name) = page_of(&key) else { continue };
            let page = pages.entry(name).or_insert_with_key(|name| Page::new(name, 1));
            page.set(&key, Some(&value));

            let before = stored.get(&key);
            if before.is_none_or(|record| record.value != value) {
                batch.put(key, Expect::unchanged(before.map(|record| record.version)), value);
            }
        }

        for page in pages.values() {
            self.index.write(page, Expect::Absent, &mut batch)?;
        }
        Ok((batch, pages.into_keys().map(|name| (name, 1)).collect()))
    }

    /// As the store has them, whatever the index says.
    pub(super) async fn records_of_indexed_kinds(&self) -> Result<BTreeMap<String, Record>> {
        let mut all = BTreeMap::new();
        for kind in INDEXED_KINDS {
            let stored = records::scan_all(&*self.inner, format!("{kind}/")).await?;
            all.extend(stored.into_iter().map(|record| (record.key.clone(), record)));
        }
        Ok(all)
    }
}
