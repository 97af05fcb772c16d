//! A claim on a record that lapses unless its process keeps renewing it.
//!
//! This is how other processes tell a slow holder from one that has died. The record's value is the
//! time at which the lease ends, a space, and the holder's own text.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::Result;

use super::state::Node;
use crate::store::{Batch, Commit, Expect, Record};

/// One holder's lease on one key, whether or not it was claimed yet.
pub(crate) struct Lease {
    node: Arc<Node>,
    key: String,
    /// Tells this holder from all others.
    holder: String,
    /// Held while the record is written, so that two renewals do not take each other for a rival.
    renewing: tokio::sync::Mutex<()>,
}

impl Lease {
    pub(crate) fn new(node: &Arc<Node>, key: String, holder: String) -> Self {
        Self { node: Arc::clone(node), key, holder, renewing: tokio::sync::Mutex::default() }
    }

    /// The holder's text of a stored lease, if that lease has ended by `now_ms`.
    pub(crate) fn lapsed_holder(record: &Record, now_ms: u64) -> Option<&str> {
        let (ends_at_ms, holder) = parse(record)?;
        (ends_at_ms <= now_ms).then_some(holder)
    }

    /// Adds to `batch` a claim for one term from now.
    pub(crate) fn claim_in(&self, batch: &mut Batch, expect: Expect) {
        let ends_at_ms = self.node.now_ms().saturating_add(self.node.limits.writer_lease_ms);
        batch.put(self.key.clone(), expect, format!("{ends_at_ms} {}", self.holder).into());
    }

    /// Claims the lease unless somebody has it, and says whether that worked.
    pub(super) async fn try_claim(&self) -> Result<bool> {
        let stored = self.node.store().get(&self.key).await?;
        let terms = stored.as_ref().and_then(parse);
        if terms.is_some_and(|(ends_at_ms, _)| self.node.now_ms() < ends_at_ms) {
            return Ok(false);
        }

        self.claim(Expect::unchanged(stored.map(|record| record.version))).await
    }

    /// Extends the lease by a term. Returns false if another holder has it, or it is gone.
    pub(super) async fn renew(&self) -> Result<bool> {
        let _turn = self.renewing.lock().await;
        match self.own_version().await? {
            Some(version) => self.claim(Expect::Version(version)).await,
            None => Ok(false),
        }
    }

    /// Renews the lease for as long as this is polled. A renewal that fails is tried again later.
    pub(crate) async fn keep_renewed(&self) -> Infallible {
        // Three tries a term, so that one slow or failed write does not lose the lease.
        let interval = Duration::from_millis((self.node.limits.writer_lease_ms / 3).max(1));
        loop {
            tokio::time::sleep(interval).await;
            let _ = self.renew().await;
        }
    }

    /// Gives the lease up. If the store fails, it lapses instead.
    pub(super) async fn release(&self) {
        if let Ok(Some(version)) = self.own_version().await {
            let mut batch = Batch::default();
            batch.delete(self.key.clone(), Expect::Version(version));
            let _ = self.node.store().commit(batch).await;
        }
    }

    async fn claim(&self, expect: Expect) -> Result<bool> {
        let mut batch = Batch::default();
        self.claim_in(&mut batch, expect);
        Ok(self.node.store().commit(batch).await? == Commit::Applied)
    }

    /// The version of the stored lease, if it is this holder's.
    async fn own_version(&self) -> Result<Option<u64>> {
        let Some(record) = self.node.store().get(&self.key).await? else { return Ok(None) };
        let is_own = parse(&record).is_some_and(|(_, holder)| holder == self.holder);
        Ok(is_own.then_some(record.version))
    }
}

/// When a stored lease ends, and its holder's text.
fn parse(record: &Record) -> Option<(u64, &str)> {
    let (ends_at_ms, holder) = str::from_utf8(&record.value).ok()?.split_once(' ')?;
    Some((ends_at_ms.parse().ok()?, holder))
}
