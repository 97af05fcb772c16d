//! Recording what people decide.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, ConnectorId, Domain, Error, ErrorKind, LogEvent, OperationClass, Result,
    Review, ReviewRule, ReviewState, Sealed, Signer, ValidContract, canonical,
};

use super::entry::{CatalogEntry, Correction, StoredEntry};
use super::registry::Registry;
use crate::store::records::{self, MAX_ROUNDS, Versioned, contended};
use crate::store::{Batch, Commit, Expect};

/// The person who decides, as the host has authenticated them.
#[derive(Clone)]
pub struct Reviewer {
    name: String,
    is_admin: bool,
    signer: Option<Arc<dyn Signer>>,
}

impl Reviewer {
    /// An administrator, who may approve any contract.
    pub fn admin(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_admin: true, signer: None }
    }

    /// A user, who may approve the contracts whose `approval.discovery` is `user_or_admin`.
    pub fn user(name: impl Into<String>) -> Self {
        Self { is_admin: false, ..Self::admin(name) }
    }

    /// Signs decisions with the person's own key instead of the node's.
    ///
    /// The key must have been given to [`Builder::trust_approver`](crate::Builder::trust_approver).
    #[must_use]
    pub fn with_signer(mut self, signer: impl Signer + 'static) -> Self {
        self.signer = Some(Arc::new(signer));
        self
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    fn check_may_approve(&self, contract: &CapabilityContract) -> Result<()> {
        if self.is_admin || contract.approval.discovery == ReviewRule::UserOrAdmin {
            return Ok(());
        }
        let message = format!("only an administrator may approve {}", contract.route());
        Err(Error::new(ErrorKind::PolicyDenied, message))
    }
}

impl fmt::Debug for Reviewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reviewer")
            .field("name", &self.name)
            .field("is_admin", &self.is_admin)
            .finish()
    }
}

impl Registry {
    /// Puts all of `shown` in `state`, or none of them.
    pub(crate) async fn decide(
        &self,
        shown: &[CatalogEntry],
        state: ReviewState,
        by: &Reviewer,
    ) -> Result<()> {
        let signer = by.signer.as_ref().unwrap_or(&self.services.signer);
        if !self.services.approver_keys.contains(&signer.public_key()) {
            let message = format!("the key of {} is not among the trusted approvers", by.name);
            return Err(Error::new(ErrorKind::PolicyDenied, message));
        }
        let mut routes = BTreeSet::new();
        let shown: Vec<_> =
            shown.iter().filter(|entry| routes.insert(entry.contract.route())).collect();
        if shown.is_empty() {
            return Ok(());
        }
        for _ in 0..MAX_ROUNDS {
            let (mut batch, mut items) = (Self::change(), Vec::new());
            for entry in &shown {
                let mut stored = self.current(entry, state, by).await?;
                // Each review differs from the last, even if the clock stands or steps back.
                let last = stored.value.verified_review(&self.services.approver_keys, &self.tenant);
                let earliest =
                    last.ok().flatten().map_or(0, |last| last.timestamp_ms.saturating_add(1));
                let now = self.services.clock.now_ms().max(earliest);
                let review =
                    Review::new(self.tenant.clone(), entry.item()?, state, by.name.clone(), now);
                stored.value.review =
                    Some(Sealed::sign(Domain::Review, &review, &**signer)?.to_line());
                self.put_entry(&mut batch, &stored)?;
                items.push(review.item);
            }
            let connectors: BTreeSet<_> =
                items.iter().map(|item| item.connector_id.clone()).collect();
            let event = LogEvent::Review { state, items, decided_by: by.name.clone() };
            if self.journal.record(event, batch).await? == Commit::Applied {
                connectors.iter().for_each(|connector| self.announce(connector));
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Proposes `shown` anew with another class.
    pub(crate) async fn reclassify(
        &self,
        shown: &CatalogEntry,
        class: OperationClass,
        by: &Reviewer,
    ) -> Result<CatalogEntry> {
        if !by.is_admin {
            return Err(Error::new(
                ErrorKind::PolicyDenied,
                "only an administrator may change a class",
            ));
        }
        let attachment = self.attachment(&shown.contract.provider.connector_id)?;
        let mut contract = CapabilityContract::clone(&shown.contract);
        contract.set_class(class);
        contract.seal()?;
        let contract = ValidContract::check(contract, attachment.record()).map_err(|problems| {
            Error::from(problems).context(format!("{} cannot be a {class}", shown.contract.route()))
        })?;
        for _ in 0..MAX_ROUNDS {
            let mut stored = self.current(shown, ReviewState::Approved, by).await?;
            stored.value.contract_hash = contract.contract_hash;
            stored.value.correction = Some(Correction {
                manifest_hash: contract.manifest_hash,
                class,
                decided_by: by.name.clone(),
            });
            let mut batch = Self::change();
            self.put_entry(&mut batch, &stored)?;
            let key = self.contract_key(attachment.id(), &contract.contract_hash);
            batch.put(key, Expect::Any, canonical::to_vec(&contract)?);
            if self.store().commit(batch).await? == Commit::Applied {
                self.announce(attachment.id());
                return self.present(stored.value, attachment.record()).await;
            }
        }
        Err(contended())
    }

    /// Forgets a connector with its contracts and approvals. Its revocations stay.
    pub(crate) async fn remove(&self, id: &ConnectorId, by: &Reviewer) -> Result<()> {
        let was_attached = self.detach(id).await;
        for _ in 0..MAX_ROUNDS {
            let Some(connector) = self.store().get(&self.connector_key(id)).await? else {
                let unknown =
                    Error::new(ErrorKind::NotFound, format!("there is no connector {id}"));
                return if was_attached { Ok(()) } else { Err(unknown) };
            };
            let mut batch = Self::change();
            batch.delete(connector.key, Expect::Version(connector.version));
            let mut kept = BTreeSet::new();
            for record in self.entries_of(id).await? {
                match records::decode::<StoredEntry>(&record) {
                    Ok(mut entry) if self.state_of(&entry.value) == ReviewState::Revoked => {
                        entry.value.available = false;
                        kept.insert(self.contract_key(id, &entry.value.contract_hash));
                        self.put_entry(&mut batch, &entry)?;
                    }
                    _ => batch.delete(record.key, Expect::Version(record.version)),
                }
            }
            for contract in records::scan_all(self.store(), self.contract_prefix(id)).await? {
                if !kept.contains(&contract.key) {
                    batch.delete(contract.key, Expect::Any);
                }
            }
            self.names().await?.release(&format!("@{id}"), &mut batch);
            for note in
                records::scan_all(self.store(), format!("note/{}/{id}/", self.tenant)).await?
            {
                batch.delete(note.key, Expect::Any);
            }
            let event = LogEvent::Removal { connector_id: id.clone(), decided_by: by.name.clone() };
            if self.journal.record(event, batch).await? == Commit::Applied {
                self.announce(id);
                return Ok(());
            }
        }
        Err(contended())
    }

    /// The stored entry, provided that putting it in `state` approves nothing unseen.
    async fn current(
        &self,
        shown: &CatalogEntry,
        state: ReviewState,
        by: &Reviewer,
    ) -> Result<Versioned<StoredEntry>> {
        let contract = &shown.contract;
        let route = contract.route();
        let key = self.entry_key(&contract.capability_id, &contract.provider.connector_id);
        let stored = records::get::<StoredEntry>(self.store(), &key).await?;
        let stored = stored.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("{route} is not in the catalog"))
        })?;
        // Withdrawing must work whatever has changed meanwhile.
        if state == ReviewState::Revoked {
            return Ok(stored);
        }
        let now = self.state_of(&stored.value);
        let withdrawn = matches!(now, ReviewState::Revoked | ReviewState::Rejected);
        if stored.value.contract_hash != contract.contract_hash || (withdrawn && now != shown.state)
        {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{route} changed after it was shown; review it again"),
            ));
        }
        if (state == ReviewState::Deprecated && !(now.runs() && shown.state.runs()))
            || (state == ReviewState::Rejected && now == ReviewState::Revoked)
        {
            return Err(Error::invalid(format!(
                "{route} is {}, so it cannot be {state}",
                shown.state
            )));
        }
        if state.runs() {
            by.check_may_approve(contract)?;
        }
        Ok(stored)
    }

    fn state_of(&self, entry: &StoredEntry) -> ReviewState {
        let review = entry.verified_review(&self.services.approver_keys, &self.tenant);
        entry.state_under(review.ok().flatten().as_ref())
    }

    fn put_entry(&self, batch: &mut Batch, entry: &Versioned<StoredEntry>) -> Result<()> {
        let key = self.entry_key(&entry.value.capability_id, &entry.value.connector_id);
        batch.put(key, Expect::Version(entry.version), canonical::to_vec(&entry.value)?);
        Ok(())
    }
}
