//! The high-water mark: how far this node has seen its store get. It is kept in another store, so
//! that putting back a copy of the first does not put back the mark.

use std::collections::BTreeMap;
use std::sync::Arc;

use gcs_contract::{Result, Sealed, SigningDomain};
use serde::{Deserialize, Serialize};

use super::damage::damaged;
use super::verified::Verified;
use crate::base::NodeKeys;
use crate::store::interface::{Batch, Expect, Record, Store};
use crate::store::records;
use crate::store::update::{Round, update};

/// One signed count, which is kept under its name.
#[derive(Serialize, Deserialize)]
struct Count {
    name: String,
    count: u64,
}

pub(super) struct HighWaterMark {
    store: Arc<dyn Store>,
    keys: NodeKeys,
    verified: Verified<u64>,
}

impl HighWaterMark {
    pub(super) fn new(store: Arc<dyn Store>, keys: NodeKeys) -> Self {
        Self { store, keys, verified: Verified::new() }
    }

    /// The count `name`, which is 0 until it is first raised.
    pub(super) async fn get(&self, name: &str) -> Result<u64> {
        match self.store.get(name).await? {
            Some(record) => self.open(&record),
            None => Ok(0),
        }
    }

    /// The counts whose names start with `prefix`.
    pub(super) async fn all(&self, prefix: &str) -> Result<BTreeMap<String, u64>> {
        let stored = records::scan_all(&*self.store, prefix.into()).await?;
        stored.iter().map(|record| Ok((record.key.clone(), self.open(record)?))).collect()
    }

    /// Every count, with `None` for one that no trusted key signed.
    pub(super) async fn all_as_found(&self) -> Result<BTreeMap<String, Option<u64>>> {
        let stored = records::scan_all(&*self.store, String::new()).await?;
        Ok(stored.iter().map(|record| (record.key.clone(), self.open(record).ok())).collect())
    }

    /// Brings each count up to the given one. Another process may have raised it further already.
    pub(super) async fn raise(&self, counts: BTreeMap<String, u64>) -> Result<()> {
        update(|| async {
            // Not synced: a mark that a loss of power sets back accuses nobody.
            let mut batch = Batch::default();
            for (name, count) in &counts {
                let stored = self.store.get(name).await?;
                let marked = stored.as_ref().map(|record| self.open(record)).transpose()?;
                if marked.unwrap_or(0) < *count {
                    let expect = Expect::unchanged(stored.map(|record| record.version));
                    self.write(name, *count, expect, &mut batch)?;
                }
            }

            if batch.writes.is_empty() {
                return Ok(Round::Done(()));
            }
            Ok(Round::after(self.store.commit(batch).await?, ()))
        })
        .await
    }

    /// Notes what another node has written. Reading goes on even if that cannot be noted.
    pub(super) async fn catch_up(&self, counts: BTreeMap<String, u64>) {
        if let Err(error) = Box::pin(self.raise(counts)).await {
            tracing::warn!(kind = error.kind().as_str(), "the high-water mark could not be raised");
        }
    }

    /// Replaces all the counts, also by lower ones.
    pub(super) async fn replace(&self, counts: &BTreeMap<String, u64>) -> Result<()> {
        let mut batch = Batch::synced();
        for name in self.all_as_found().await?.into_keys() {
            if !counts.contains_key(&name) {
                batch.delete(name, Expect::Any);
            }
        }
        for (name, count) in counts {
            self.write(name, *count, Expect::Any, &mut batch)?;
        }
        self.store.commit(batch).await.map(drop)
    }

    fn write(&self, name: &str, count: u64, expect: Expect, batch: &mut Batch) -> Result<()> {
        let record = Count { name: name.into(), count };
        let sealed = Sealed::sign(SigningDomain::Mark, &record, &*self.keys.signer)?;
        let line = sealed.to_line().into_bytes();

        self.verified.insert(record.name.clone(), line.clone(), count);
        batch.put(record.name, expect, line);
        Ok(())
    }

    fn open(&self, record: &Record) -> Result<u64> {
        if let Some(count) = self.verified.get(&record.key, &record.value) {
            return Ok(count);
        }

        let opened = Sealed::from_line(&record.value)
            .and_then(|sealed| sealed.open::<Count>(SigningDomain::Mark, &self.keys.trusted));
        let signed = opened.ok().filter(|signed| signed.name == record.key).ok_or_else(|| {
            damaged("its high-water mark was edited, or was signed with a key that this process does not trust")
        })?;

        self.verified.insert(signed.name, record.value.clone(), signed.count);
        Ok(signed.count)
    }
}
