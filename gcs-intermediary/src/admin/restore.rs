//! Going on with a store that was put back from a backup, or was damaged.

use std::collections::BTreeSet;

use gcs_contract::{
    Digest, FlowDestination, Label, LogEvent, Pattern, PrivacyScope, Restrictions, Result,
};
use gcs_policy::providers_of;

use crate::catalog::{Reviewer, listing};
use crate::store::{Batch, Restored, keys, records, require_applied};
use crate::tenant::{Tenant, Tenants};

/// Accepts the store for all `tenants`, and records that in the log of `own`.
pub(super) async fn accept_store(
    tenants: &Tenants,
    own: &Tenant,
    by: &Reviewer,
) -> Result<Restored> {
    by.check_admin("accept a restored store")?;
    let node = &tenants.node;
    let mut restored = node.authenticated.accept().await?;

    // The store may have tenants that this process has never met.
    let connectors = records::scan_all(node.store(), keys::ALL_CONNECTORS.into()).await?;
    let ids: BTreeSet<_> =
        connectors.iter().filter_map(|record| keys::tenant_of(&record.key)).collect();
    for id in &ids {
        let doubtful = assume_deposits(&tenants.get(id), &restored).await?;
        restored.doubtful_providers.extend(doubtful);
    }

    let event = LogEvent::restore(restored.withdrawn.len() as u64, by.name().into());
    let _ = own.journal.record(event, Batch::synced()).await?;
    node.authenticated.mark_log().await?;
    Ok(restored)
}

/// Counts each provider whose record is in doubt as holding private data, and returns those.
///
/// A provider keeps what it was given, whatever the store has forgotten.
async fn assume_deposits(
    tenant: &Tenant,
    restored: &Restored,
) -> Result<BTreeSet<FlowDestination>> {
    let entries = listing::list(&tenant.catalog, &Pattern::all()).await?.entries;
    let mut doubtful: BTreeSet<_> =
        entries.iter().flat_map(|entry| providers_of(&entry.contract)).collect();
    doubtful.retain(|provider| restored.is_in_doubt(&keys::deposit(&tenant.id, provider)));

    // Nobody knows whose data it was, or how private.
    let mut restrictions = Restrictions::of_scope(PrivacyScope::LocalOnly, "");
    restrictions.owner = None;
    let unknown = Label::new("unknown".parse()?, Digest::blake3(b""), restrictions);

    let mut batch = Batch::synced();
    tenant.deposits.add(&doubtful, &[unknown], &BTreeSet::new(), &mut batch).await?;
    require_applied(tenant.node.store().commit(batch).await?)?;
    Ok(doubtful)
}
