//! Keeping standing grants, each signed by the node.
//!
//! Giving or revoking one advances the store's revision, on which a mutation's intent is
//! conditional.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use gcs_contract::{
    Digest, Error, ErrorKind, GrantTerms, LogEvent, Result, RouteId, SigningDomain, StandingGrant,
    TenantId,
};

use crate::audit::Journal;
use crate::base::random_hex;
use crate::node::Node;
use crate::store::{Batch, Expect, Record, keys, records, require_applied};

/// The only routes that a grant covers, each with its review's lineage.
type Routes = Option<BTreeMap<RouteId, String>>;

pub(crate) struct Grants {
    node: Arc<Node>,
    tenant: TenantId,
    journal: Arc<Journal>,
    cache: ArcSwapOption<VerifiedGrants>,
}

/// The grants as they were at one revision of the store.
struct VerifiedGrants {
    revision: u64,
    grants: Arc<[StandingGrant]>,
}

impl Grants {
    pub(crate) fn new(node: Arc<Node>, tenant: TenantId, journal: Arc<Journal>) -> Self {
        Self { node, tenant, journal, cache: ArcSwapOption::empty() }
    }

    /// The grants that a trusted node signed, whether or not they still cover anything.
    pub(crate) async fn all(&self) -> Result<Arc<[StandingGrant]>> {
        let revision = self.node.store().revision().await?;
        if let Some(cached) = self.cache.load_full()
            && cached.revision == revision
        {
            return Ok(Arc::clone(&cached.grants));
        }

        let stored = records::scan_all(self.node.store(), keys::grants(&self.tenant)).await?;
        let grants: Arc<[_]> = stored.iter().filter_map(|record| self.open(record)).collect();
        self.cache.store(Some(Arc::new(VerifiedGrants { revision, grants: Arc::clone(&grants) })));
        Ok(grants)
    }

    fn open(&self, record: &Record) -> Option<StandingGrant> {
        let grant: StandingGrant = self.node.keys.open(SigningDomain::Grant, &record.value).ok()?;

        // A signed grant that was copied to another key must not count.
        let is_in_place =
            grant.tenant == self.tenant && record.key == keys::grant(&self.tenant, &grant.grant_id);
        is_in_place.then_some(grant)
    }

    /// Adds a new grant to `batch`.
    pub(super) fn draft(
        &self,
        routes: Routes,
        terms: GrantTerms,
        by: &str,
        batch: &mut Batch,
    ) -> Result<StandingGrant> {
        let id = random_hex::<6>()?;
        let mut grant =
            StandingGrant::new(id, self.tenant.clone(), by.into(), self.node.now_ms(), terms);
        grant.routes = routes;

        let line = self.node.keys.seal(SigningDomain::Grant, &grant)?;
        batch.put(keys::grant(&self.tenant, &grant.grant_id), Expect::Absent, line.into());
        batch.advance_revision = true;
        Ok(grant)
    }

    pub(crate) async fn give(
        &self,
        routes: Routes,
        terms: GrantTerms,
        by: &str,
    ) -> Result<StandingGrant> {
        let mut batch = Batch::synced();
        let grant = self.draft(routes, terms, by, &mut batch)?;

        self.record(&grant, false, by, batch).await?;
        Ok(grant)
    }

    pub(crate) async fn revoke(&self, id: &str, by: &str) -> Result<()> {
        let grants = self.all().await?;
        let Some(grant) = grants.iter().find(|grant| grant.grant_id == id) else {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no grant {id}")));
        };

        let mut batch = Batch::synced();
        self.withdraw(id, &mut batch);
        self.record(grant, true, by, batch).await
    }

    /// Revokes each grant whose terms `is_meant` selects.
    pub(crate) async fn revoke_all(
        &self,
        is_meant: impl Fn(&GrantTerms) -> bool,
        by: &str,
    ) -> Result<()> {
        for grant in self.all().await?.iter() {
            if is_meant(&grant.terms) {
                self.revoke(&grant.grant_id, by).await?;
            }
        }
        Ok(())
    }

    /// Adds the end of a grant to `batch`.
    pub(super) fn withdraw(&self, id: &str, batch: &mut Batch) {
        batch.delete(keys::grant(&self.tenant, id), Expect::Any);
        batch.advance_revision = true;
    }

    /// Deletes the grants that have lapsed.
    pub(crate) async fn tidy(&self) -> Result<()> {
        let now_ms = self.node.now_ms();
        let mut batch = Batch::default();
        for grant in self.all().await?.iter() {
            if grant.terms.expires_at_ms.is_some_and(|end| end <= now_ms) {
                self.withdraw(&grant.grant_id, &mut batch);
            }
        }

        if batch.writes.is_empty() {
            return Ok(());
        }
        self.node.store().commit(batch).await.map(drop)
    }

    async fn record(
        &self,
        grant: &StandingGrant,
        is_revoked: bool,
        by: &str,
        batch: Batch,
    ) -> Result<()> {
        let hash = Digest::blake3_of(grant)?;
        let event = LogEvent::grant(grant.grant_id.clone(), hash, is_revoked, by.into());
        require_applied(self.journal.record(event, batch).await?)
    }
}
