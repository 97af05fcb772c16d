//! What is spent of each mandate. It is counted in the store, so it holds across nodes and crashes.

use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, FormatVersion, Mandate, MandateId, Result, Spent, TenantId, canonical,
};
use gcs_policy::{Outside, spend};
use serde::{Deserialize, Serialize};

use crate::node::Node;
use crate::store::records::{self, Versioned};
use crate::store::{Batch, Expect, keys};

/// A mandate that a call relies on, with those of its allowances that admit the call.
#[derive(Clone)]
pub(crate) struct Draw {
    pub(crate) mandate: Arc<Mandate>,
    pub(crate) admitting: Vec<usize>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredCount {
    format_version: FormatVersion,
    spent: Spent,
    /// Until then the record outlives its mandate, so that a planner's cannot be handed in again.
    keep_until_ms: u64,
}

pub(crate) struct Counts {
    node: Arc<Node>,
    tenant: TenantId,
}

impl Counts {
    pub(crate) fn new(node: Arc<Node>, tenant: TenantId) -> Self {
        Self { node, tenant }
    }

    pub(crate) async fn spent(&self, id: &MandateId) -> Result<Spent> {
        Ok(self.read(id).await?.map(|stored| stored.value.spent).unwrap_or_default())
    }

    /// Adds one call of `contract` to the count of each of `draws`, in `batch`. It says why if one
    /// has no room for it.
    pub(crate) async fn charge(
        &self,
        draws: &[Draw],
        contract: &CapabilityContract,
        batch: &mut Batch,
    ) -> Result<Result<(), Outside>> {
        for Draw { mandate, admitting } in draws {
            if !mandate.terms.is_counted() {
                continue;
            }

            let key = self.key(&mandate.mandate_id);
            let (stored, unchanged) = records::get_after(self.node.store(), batch, &key).await?;
            let mut count: StoredCount = stored.unwrap_or_default();

            let after = match spend(&mandate.terms, admitting, contract, &count.spent) {
                Ok(after) => after,
                Err(outside) => return Ok(Err(outside)),
            };
            if after != count.spent {
                count.spent = after;
                records::replace_in(batch, key, unchanged, canonical::to_vec(&count)?);
            }
        }
        Ok(Ok(()))
    }

    /// Whether a mandate of this id was ever [`begun`](Self::begin), even if it was revoked since.
    pub(crate) async fn was_begun(&self, id: &MandateId) -> Result<bool> {
        Ok(self.read(id).await?.is_some())
    }

    /// Adds to `batch` an empty count, which is kept until `keep_until_ms` whatever happens.
    pub(crate) fn begin(
        &self,
        id: &MandateId,
        keep_until_ms: u64,
        batch: &mut Batch,
    ) -> Result<()> {
        let count = StoredCount { keep_until_ms, ..StoredCount::default() };
        batch.put(self.key(id), Expect::Absent, canonical::to_vec(&count)?);
        Ok(())
    }

    /// Deletes the counts of mandates that are gone.
    pub(crate) async fn tidy(&self) -> Result<()> {
        let store = self.node.store();
        let prefix = keys::spent_of_mandates(&self.tenant);

        for record in records::scan_all(store, prefix.clone()).await? {
            let Ok(id) = record.key[prefix.len()..].parse() else { continue };
            let is_kept = records::decode::<StoredCount>(&record)
                .is_ok_and(|count| self.node.now_ms() < count.value.keep_until_ms);

            if !is_kept && store.get(&keys::mandate(&self.tenant, &id)).await?.is_none() {
                let mut batch = Batch::default();
                batch.delete(record.key, Expect::Version(record.version));
                // After a conflict, it is left for the next time.
                let _ = store.commit(batch).await?;
            }
        }
        Ok(())
    }

    async fn read(&self, id: &MandateId) -> Result<Option<Versioned<StoredCount>>> {
        records::get(self.node.store(), &self.key(id)).await
    }

    fn key(&self, id: &MandateId) -> String {
        keys::spent_of_mandate(&self.tenant, id)
    }
}
