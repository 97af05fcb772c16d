//! The scripts that have changed something, and have not ended.
//!
//! A run lives in one process's memory. If that is lost, a repeated call must not start it again unawares.

use std::sync::Arc;

use gcs_contract::{Digest, Result, TenantId, canonical};

use crate::node::Node;
use crate::store::{Batch, Expect, keys, records};

/// A week.
const REMEMBERED_MS: u64 = 7 * 24 * 3_600_000;

pub(crate) struct UnfinishedScripts {
    pub(crate) node: Arc<Node>,
    pub(crate) tenant: TenantId,
}

impl UnfinishedScripts {
    pub(crate) async fn remember(&self, script: &Digest) -> Result<()> {
        let until_ms = self.node.now_ms().saturating_add(REMEMBERED_MS);

        let mut batch = Batch::synced();
        batch.put(
            keys::unfinished_script(&self.tenant, script),
            Expect::Any,
            canonical::to_vec(&until_ms)?,
        );
        self.node.store().commit(batch).await.map(drop)
    }

    /// Says whether it was remembered.
    pub(crate) async fn forget(&self, script: &Digest) -> Result<bool> {
        let key = keys::unfinished_script(&self.tenant, script);
        let was_remembered = self.node.store().get(&key).await?.is_some();
        if was_remembered {
            self.delete(key).await?;
        }
        Ok(was_remembered)
    }

    pub(crate) async fn tidy(&self) -> Result<()> {
        for record in
            records::scan_all(self.node.store(), keys::unfinished_scripts(&self.tenant)).await?
        {
            if !records::decode::<u64>(&record)
                .is_ok_and(|until_ms| until_ms.value > self.node.now_ms())
            {
                self.delete(record.key).await?;
            }
        }
        Ok(())
    }

    async fn delete(&self, key: String) -> Result<()> {
        let mut batch = Batch::default();
        batch.delete(key, Expect::Any);
        self.node.store().commit(batch).await.map(drop)
    }
}
