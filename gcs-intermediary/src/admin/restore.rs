//! Going on with a store that was put back from a backup, or was damaged.

use std::collections::BTreeSet;

use gcs_contract::{
    Digest, Label, LogEvent, Pattern, PrivacyScope, Restrictions, Result, TenantId,
};
use gcs_policy::providers_of;

use super::Admin;
use crate::catalog::Reviewer;
use crate::store::records::{self, contended};
use crate::store::{Batch, Commit, Restored};

impl Admin {
    /// Accepts a store that was put back from a backup, or was damaged, so that calls run again.
    ///
    /// Whatever may have been used or revoked since is withdrawn, in every tenant, and the log records
    /// the restore. A sound store loses nothing. Fails unless `by` is an administrator.
    pub async fn accept_store(&self, by: &Reviewer) -> Result<Restored> {
        by.check_admin("accept a restored store")?;
        let services = &self.tenant.services;
        let mut restored = services.authenticated.accept().await?;

        let connectors = records::scan_all(&*services.store, "connector/".into()).await?;
        let tenants: BTreeSet<TenantId> = connectors
            .iter()
            .filter_map(|record| record.key.split('/').nth(1)?.parse().ok())
            .collect();
        for tenant in &tenants {
            let doubtful = self.for_tenant(tenant).assume_deposits(&restored).await?;
            restored.doubtful_providers.extend(doubtful);
        }

        let event = LogEvent::restore(restored.withdrawn.len() as u64, by.name().into());
        let _ = self.tenant.journal.record(event, Batch::synced()).await?;
        services.authenticated.mark_log().await?;
        Ok(restored)
    }

    /// A provider keeps what it was given, whatever the store has forgotten. Returns those in doubt.
    async fn assume_deposits(&self, restored: &Restored) -> Result<BTreeSet<String>> {
        let deposits = &self.tenant.deposits;
        let entries = self.list(&Pattern::all()).await?.entries;
        let mut doubtful: BTreeSet<_> =
            entries.iter().flat_map(|entry| providers_of(&entry.contract)).collect();
        doubtful.retain(|provider| restored.is_in_doubt(&deposits.key(provider)));

        // Nobody knows whose data it was, or how private.
        let mut restrictions = Restrictions::of_scope(PrivacyScope::LocalOnly, "");
        restrictions.owner = None;
        let unknown = Label::new("unknown".parse()?, Digest::blake3(b""), restrictions);

        let mut batch = Batch::synced();
        deposits.add(&doubtful, &[unknown], &mut batch).await?;
        match self.tenant.services.store.commit(batch).await? {
            Commit::Applied => Ok(doubtful),
            Commit::Conflict => Err(contended()),
        }
    }
}
