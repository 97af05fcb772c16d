//! Keeping standing grants, signed, at `grant/<tenant>/<id>`.
//!
//! Giving or revoking one advances the store's revision, on which a mutation's intent is conditional.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use gcs_contract::{
    Digest, Error, ErrorKind, GrantTerms, LogEvent, Result, Sealed, SigningDomain, StandingGrant,
    TenantId,
};

use crate::audit::Journal;
use crate::services::{Services, random_hex};
use crate::store::records::{self, contended};
use crate::store::{Batch, Commit, Expect};

pub(crate) struct Grants {
    services: Arc<Services>,
    tenant: TenantId,
    journal: Arc<Journal>,
    /// As they stood at one revision.
    verified: ArcSwapOption<(u64, Arc<[StandingGrant]>)>,
}

impl Grants {
    pub(crate) fn new(services: Arc<Services>, tenant: TenantId, journal: Arc<Journal>) -> Self {
        Self { services, tenant, journal, verified: ArcSwapOption::empty() }
    }

    /// Those that a node signed, whether or not they still cover anything.
    pub(crate) async fn all(&self) -> Result<Arc<[StandingGrant]>> {
        let revision = self.services.store.revision().await?;
        if let Some(known) = self.verified.load_full().filter(|known| known.0 == revision) {
            return Ok(Arc::clone(&known.1));
        }
        let stored = records::scan_all(&*self.services.store, self.key("")).await?;
        let opened = stored.iter().filter_map(|record| {
            let grant: StandingGrant = Sealed::from_line(&record.value)
                .ok()?
                .open(SigningDomain::Grant, &self.services.node_keys)
                .ok()?;
            (grant.tenant == self.tenant && record.key == self.key(&grant.grant_id))
                .then_some(grant)
        });
        let grants: Arc<[_]> = opened.collect();
        self.verified.store(Some(Arc::new((revision, Arc::clone(&grants)))));
        Ok(grants)
    }

    /// Adds a new grant to `batch`.
    pub(crate) fn draft(
        &self,
        routes: Option<BTreeMap<String, String>>,
        terms: GrantTerms,
        by: &str,
        batch: &mut Batch,
    ) -> Result<StandingGrant> {
        let mut grant = StandingGrant::new(
            random_hex::<6>()?,
            self.tenant.clone(),
            by.into(),
            self.services.clock.now_ms(),
            terms,
        );
        grant.routes = routes;
        let line = Sealed::sign(SigningDomain::Grant, &grant, &*self.services.signer)?.to_line();
        batch.put(self.key(&grant.grant_id), Expect::Absent, line.into());
        batch.advance_revision = true;
        Ok(grant)
    }

    pub(crate) async fn give(
        &self,
        routes: Option<BTreeMap<String, String>>,
        terms: GrantTerms,
        by: &str,
    ) -> Result<StandingGrant> {
        let mut batch = Batch::synced();
        let grant = self.draft(routes, terms, by, &mut batch)?;
        self.record(&grant, false, by, batch).await.map(|()| grant)
    }

    pub(crate) async fn revoke(&self, id: &str, by: &str) -> Result<()> {
        let all = self.all().await?;
        let grant = all.iter().find(|grant| grant.grant_id == id);
        let grant = grant
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no grant {id}")))?;
        let mut batch = Batch::synced();
        self.withdraw(id, &mut batch);
        self.record(grant, true, by, batch).await
    }

    /// Adds the end of a grant to `batch`.
    pub(crate) fn withdraw(&self, id: &str, batch: &mut Batch) {
        batch.delete(self.key(id), Expect::Any);
        batch.advance_revision = true;
    }

    /// Deletes those that have lapsed.
    pub(crate) async fn tidy(&self) -> Result<()> {
        let (now, mut batch) =
            (self.services.clock.now_ms(), Batch { advance_revision: true, ..Batch::default() });
        for grant in self
            .all()
            .await?
            .iter()
            .filter(|it| it.terms.expires_at_ms.is_some_and(|end| end <= now))
        {
            batch.delete(self.key(&grant.grant_id), Expect::Any);
        }
        if batch.writes.is_empty() {
            Ok(())
        } else {
            self.services.store.commit(batch).await.map(drop)
        }
    }

    async fn record(
        &self,
        grant: &StandingGrant,
        revoked: bool,
        by: &str,
        batch: Batch,
    ) -> Result<()> {
        let event =
            LogEvent::grant(grant.grant_id.clone(), Digest::blake3_of(grant)?, revoked, by.into());
        if self.journal.record(event, batch).await? == Commit::Applied {
            Ok(())
        } else {
            Err(contended())
        }
    }

    fn key(&self, id: &str) -> String {
        format!("grant/{}/{id}", self.tenant)
    }
}
