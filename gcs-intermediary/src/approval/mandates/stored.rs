//! Reading, making and revoking a tenant's mandates.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use gcs_contract::{
    Error, ErrorKind, LogEvent, Mandate, MandateId, MandateTerms, Result, SigningDomain, TenantId,
};

use super::format_1::StandingGrant;
use super::set::{MAX_DEPTH, MandateSet};
use crate::audit::Journal;
use crate::base::random_hex;
use crate::node::Node;
use crate::store::{Batch, Expect, Record, Round, keys, records, require_applied, update};

pub(crate) struct Mandates {
    node: Arc<Node>,
    tenant: TenantId,
    journal: Arc<Journal>,
    cache: ArcSwapOption<MandateSet>,
}

impl Mandates {
    pub(crate) fn new(node: Arc<Node>, tenant: TenantId, journal: Arc<Journal>) -> Self {
        Self { node, tenant, journal, cache: ArcSwapOption::empty() }
    }

    pub(crate) async fn current(&self) -> Result<Arc<MandateSet>> {
        self.at(self.node.store().revision().await?).await
    }

    /// The mandates as they were at `revision`, or later.
    pub(crate) async fn at(&self, revision: u64) -> Result<Arc<MandateSet>> {
        let known = self.cache.load_full();
        match known {
            Some(known) if known.revision == revision => Ok(known),
            known => Box::pin(self.load(revision, known.unwrap_or_default())).await,
        }
    }

    async fn load(&self, revision: u64, known: Arc<MandateSet>) -> Result<Arc<MandateSet>> {
        let prefix = keys::mandates(&self.tenant);

        let mut all = Vec::new();
        for record in records::scan_all(self.node.store(), prefix.clone()).await? {
            // Most are as they were, and their signatures need no second check.
            let id = record.key.strip_prefix(&prefix).unwrap_or_default();
            match known.versioned(id) {
                Some((mandate, version))
                    if *version == record.version && !record.value.is_empty() =>
                {
                    all.push((Arc::clone(mandate), *version));
                }
                _ => all
                    .extend(self.open(&record).map(|mandate| (Arc::new(mandate), record.version))),
            }
        }

        let set = Arc::new(MandateSet::new(revision, all));
        self.cache.store(Some(Arc::clone(&set)));
        Ok(set)
    }

    fn open(&self, record: &Record) -> Option<Mandate> {
        let keys = &self.node.keys;
        let mandate = keys
            .open::<Mandate>(SigningDomain::Mandate, &record.value)
            .or_else(|_| {
                keys.open::<StandingGrant>(SigningDomain::Grant, &record.value).map(Into::into)
            })
            .ok()?;

        // A signed record that was copied to another key must not count.
        let is_in_place =
            mandate.tenant == self.tenant && record.key == self.key(&mandate.mandate_id);
        is_in_place.then_some(mandate)
    }

    /// A new mandate that is neither signed nor stored. Fails if `terms` are malformed.
    pub(crate) fn draft(&self, terms: MandateTerms) -> Result<Mandate> {
        terms.check()?;
        let now_ms = self.node.now_ms();
        if terms.has_expired(now_ms) {
            return Err(Error::invalid("the mandate's end has already passed"));
        }

        Ok(Mandate::new(random_hex::<6>()?.parse()?, self.tenant.clone(), now_ms, terms))
    }

    /// Makes `mandate` a child of the first of `chain`, and lets it end no later than that.
    pub(crate) fn adopt(chain: &[Arc<Mandate>], mandate: &mut Mandate) -> Result<()> {
        let Some(parent) = chain.first() else { return Ok(()) };
        if chain.len() >= MAX_DEPTH {
            return Err(Error::invalid(format!("mandates are derived at most {MAX_DEPTH} deep")));
        }

        let ends = [mandate.terms.expires_at_ms, parent.terms.expires_at_ms];
        mandate.terms.expires_at_ms = ends.into_iter().flatten().min();
        mandate.parent = Some(parent.mandate_id.clone());
        Ok(())
    }

    /// Adds the storing of `mandate` to `batch`.
    pub(crate) fn put(&self, mandate: &Mandate, expect: Expect, batch: &mut Batch) -> Result<()> {
        let line = self.node.keys.seal(SigningDomain::Mandate, mandate)?;
        batch.put(self.key(&mandate.mandate_id), expect, line.into());
        batch.advance_revision = true;
        Ok(())
    }

    /// Stores a new mandate together with `batch`, and logs that `by` made it.
    pub(crate) async fn add(&self, mandate: &Mandate, by: &str, mut batch: Batch) -> Result<()> {
        self.put(mandate, Expect::Absent, &mut batch)?;
        require_applied(self.journal.record(event(mandate, false, by)?, batch).await?)
    }

    pub(crate) async fn revoke(&self, id: &MandateId, by: &str) -> Result<()> {
        let set = self.current().await?;
        let Some(mandate) = set.get(id) else {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no mandate {id}")));
        };

        let mut batch = Batch::synced();
        self.withdraw(id, &mut batch);
        require_applied(self.journal.record(event(mandate, true, by)?, batch).await?)
    }

    /// Revokes each mandate that `is_meant` selects.
    pub(crate) async fn revoke_all(
        &self,
        is_meant: impl Fn(&Mandate) -> bool,
        by: &str,
    ) -> Result<()> {
        for mandate in self.current().await?.iter() {
            if is_meant(mandate) {
                self.revoke(&mandate.mandate_id, by).await?;
            }
        }
        Ok(())
    }

    /// Replaces the terms of each mandate for which `narrowed` gives others. Its counts go on.
    pub(crate) async fn narrow_all(
        &self,
        narrowed: impl Fn(&Mandate) -> Option<MandateTerms>,
        by: &str,
    ) -> Result<()> {
        let narrow_one = || async {
            let set = self.current().await?;
            let next = set.all.iter().find_map(|(mandate, version)| {
                let mut mandate = Mandate::clone(mandate);
                mandate.terms = narrowed(&mandate)?;
                Some((mandate, *version))
            });
            let Some((mandate, version)) = next else { return Ok(Round::Done(false)) };

            let mut batch = Batch::synced();
            self.put(&mandate, Expect::Version(version), &mut batch)?;
            Ok(Round::after(self.journal.record(event(&mandate, false, by)?, batch).await?, true))
        };

        while update(narrow_one).await? {}
        Ok(())
    }

    /// Adds the end of a mandate to `batch`. Its children end too, since they need it.
    pub(crate) fn withdraw(&self, id: &MandateId, batch: &mut Batch) {
        batch.delete(self.key(id), Expect::Any);
        batch.advance_revision = true;
    }

    /// Deletes the mandates that have expired, or whose parents are gone.
    pub(crate) async fn tidy(&self) -> Result<()> {
        let store = self.node.store();
        let now_ms = self.node.now_ms();

        let mut batch = Batch::default();
        for mandate in self.current().await?.iter() {
            let is_orphan = match &mandate.parent {
                Some(parent) => store.get(&self.key(parent)).await?.is_none(),
                None => false,
            };
            if is_orphan || mandate.terms.has_expired(now_ms) {
                self.withdraw(&mandate.mandate_id, &mut batch);
            }
        }

        if batch.writes.is_empty() {
            return Ok(());
        }
        store.commit(batch).await.map(drop)
    }

    fn key(&self, id: &MandateId) -> String {
        keys::mandate(&self.tenant, id)
    }
}

fn event(mandate: &Mandate, is_revoked: bool, by: &str) -> Result<LogEvent> {
    LogEvent::grant(mandate, is_revoked, by.into())
}
