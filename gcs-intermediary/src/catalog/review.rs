//! Recording what people decide.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, CapabilityId, Digest, Drift, Error, ErrorKind, Grade, LogEvent, Result,
    Review, ReviewRule, ReviewState, ReviewedItem, Sealed, Signer, SigningDomain, ValidContract,
    canonical,
};

use super::entry::{CatalogEntry, ContractVersion, Standing, StoredEntry};
use super::registry::Registry;
use crate::sanitize::sanitize_text;
use crate::store::records::{self, MAX_ROUNDS, Versioned, contended};
use crate::store::{Batch, Commit, Expect};

/// What a person decides.
#[derive(Clone, Copy)]
pub(crate) enum Verdict<'a> {
    Approve,
    /// Approves an earlier version in place of the latest.
    RollBack(Digest),
    /// Approves a contract from a lock, from which the latest differs only in minor ways.
    Adopt(&'a CapabilityContract),
    Reject,
    Deprecate(Option<&'a CapabilityId>),
    Revoke,
}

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

    pub(crate) fn check_admin(&self, deed: &str) -> Result<()> {
        let refusal =
            || Error::new(ErrorKind::PolicyDenied, format!("only an administrator may {deed}"));
        self.is_admin.then_some(()).ok_or_else(refusal)
    }

    fn check_may_approve(&self, contract: &CapabilityContract) -> Result<()> {
        match contract.approval.discovery {
            ReviewRule::UserOrAdmin => Ok(()),
            _ => self.check_admin(&format!("approve {}", contract.route())),
        }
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
    /// Decides on all of `shown`, or none of them.
    pub(crate) async fn decide(
        &self,
        shown: &[CatalogEntry],
        verdict: Verdict<'_>,
        by: &Reviewer,
    ) -> Result<()> {
        let (state, successor) = match verdict {
            Verdict::Approve | Verdict::RollBack(_) | Verdict::Adopt(_) => {
                (ReviewState::Approved, None)
            }
            Verdict::Reject => (ReviewState::Rejected, None),
            Verdict::Deprecate(successor) => (ReviewState::Deprecated, successor),
            Verdict::Revoke => (ReviewState::Revoked, None),
        };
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
                let is_minor = match verdict {
                    Verdict::Approve => entry.drift.grade() != Some(Grade::Material),
                    _ => matches!(verdict, Verdict::Deprecate(_)),
                };
                let last = self
                    .review_of(&stored.value)
                    .filter(|_| is_minor && self.state_of(&stored.value).runs());
                let item = self.settle(&mut stored.value, entry, verdict, by).await?;
                if let Verdict::Adopt(locked) = verdict {
                    batch.put(
                        self.contract_key(&item.connector_id, &item.contract_hash),
                        Expect::Any,
                        canonical::to_vec(locked)?,
                    );
                }
                // Turning down a minor change leaves the approval of what runs as it is.
                if !(state == ReviewState::Rejected && stored.value.standing == Standing::Held) {
                    let lineage = last
                        .filter(|last| last.item.resources_hash == item.resources_hash)
                        .map(|last| last.lineage);
                    self.sign_review(
                        &mut stored.value,
                        item.clone(),
                        (state, successor),
                        lineage,
                        by,
                    )?;
                }
                self.put_entry(&mut batch, &stored)?;
                items.push(item);
            }
            let connectors: BTreeSet<_> =
                items.iter().map(|item| item.connector_id.clone()).collect();
            let event = LogEvent::review(state, items, by.name.clone());
            if self.journal.record(event, batch).await? == Commit::Applied {
                connectors.iter().for_each(|connector| self.announce(connector));
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Sets how the entry stands after the verdict, and returns what the verdict is about.
    async fn settle(
        &self,
        entry: &mut StoredEntry,
        shown: &CatalogEntry,
        verdict: Verdict<'_>,
        by: &Reviewer,
    ) -> Result<ReviewedItem> {
        match (verdict, &shown.review) {
            (Verdict::RollBack(_) | Verdict::Adopt(_), _)
                if shown.state == ReviewState::Revoked =>
            {
                let message =
                    format!("{} is revoked; only approving it undoes that", entry.route());
                return Err(Error::new(ErrorKind::Revoked, message));
            }
            // Deprecating must not approve a change that still waits.
            (Verdict::Deprecate(_), Some(review)) => return Ok(review.item.clone()),
            (Verdict::Reject, _) if entry.standing == Standing::Drifted => {
                entry.standing = Standing::Held
            }
            (Verdict::Adopt(locked), _) if locked.contract_hash != entry.contract_hash => {
                let drift = Drift::between(locked, &shown.contract, &shown.findings);
                let text = canonical::to_string(locked)?;
                if drift.grade() > Some(Grade::Minor) || sanitize_text(&text).0 != text {
                    return Err(Error::new(
                        ErrorKind::Conflict,
                        format!("{} differs materially from the lock", entry.route()),
                    ));
                }
                ValidContract::check(
                    locked.clone(),
                    self.attachment(&entry.connector_id)?.record(),
                )?;
                let (contract_hash, seen_at_ms) =
                    (locked.contract_hash, self.services.clock.now_ms());
                entry.versions.retain(|version| version.contract_hash != contract_hash);
                entry
                    .versions
                    .insert(0, ContractVersion { contract_hash, seen_at_ms, approved_at_ms: None });
                (entry.standing, entry.new_arguments) =
                    (Standing::Drifted, drift.new_arguments().map(Into::into).collect());
                return Ok(ReviewedItem::new(locked, shown.resources.hash()?));
            }
            (Verdict::RollBack(hash), _) if hash != entry.contract_hash => {
                if !entry.versions.iter().any(|version| version.contract_hash == hash) {
                    return Err(Error::new(
                        ErrorKind::NotFound,
                        format!("{} never had the version {hash}", entry.route()),
                    ));
                }
                let attachment = self.attachment(&entry.connector_id)?;
                let earlier = ValidContract::check(
                    self.contract(&entry.connector_id, &hash).await?,
                    attachment.record(),
                )
                .map_err(|problems| {
                    Error::from(problems).context("that version no longer fits its connector")
                })?;
                by.check_may_approve(&earlier)?;
                let drift = Drift::between(&earlier, &shown.contract, &[]);
                (entry.standing, entry.new_arguments) =
                    (Standing::Held, drift.new_arguments().map(Into::into).collect());
                return Ok(ReviewedItem::new(
                    &earlier,
                    earlier.resources(&attachment.record().authority).hash()?,
                ));
            }
            _ => (entry.standing, entry.new_arguments) = (Standing::Same, Vec::new()),
        }
        shown.item()
    }

    pub(super) fn sign_review(
        &self,
        entry: &mut StoredEntry,
        item: ReviewedItem,
        (state, successor): (ReviewState, Option<&CapabilityId>),
        lineage: Option<String>,
        by: &Reviewer,
    ) -> Result<()> {
        let signer = by.signer.as_ref().unwrap_or(&self.services.signer);
        if !self.services.approver_keys.contains(&signer.public_key()) {
            let message = format!("the key of {} is not among the trusted approvers", by.name);
            return Err(Error::new(ErrorKind::PolicyDenied, message));
        }
        // Each review differs from the last, even if the clock stands or steps back.
        let earliest = self.review_of(entry).map_or(0, |last| last.timestamp_ms.saturating_add(1));
        let now = self.services.clock.now_ms().max(earliest);
        for version in entry
            .versions
            .iter_mut()
            .filter(|it| state.runs() && it.contract_hash == item.contract_hash)
        {
            version.approved_at_ms = Some(now);
        }
        let mut review = Review::new(self.tenant.clone(), item, state, by.name.clone(), now);
        review.successor = successor.cloned();
        review.lineage = lineage.map_or_else(crate::services::random_hex::<8>, Ok)?;
        entry.review = Some(Sealed::sign(SigningDomain::Review, &review, &**signer)?.to_line());
        Ok(())
    }

    /// The stored entry, provided that putting it in `state` approves nothing unseen.
    pub(super) async fn current(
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

    /// The last decision, if a trusted approver signed it.
    pub(super) fn review_of(&self, entry: &StoredEntry) -> Option<Review> {
        entry.verified_review(&self.services.approver_keys, &self.tenant).ok().flatten()
    }

    pub(super) fn state_of(&self, entry: &StoredEntry) -> ReviewState {
        entry.state_under(self.review_of(entry).as_ref())
    }

    pub(super) fn put_entry(
        &self,
        batch: &mut Batch,
        entry: &Versioned<StoredEntry>,
    ) -> Result<()> {
        let key = self.entry_key(&entry.value.capability_id, &entry.value.connector_id);
        batch.put(key, Expect::Version(entry.version), canonical::to_vec(&entry.value)?);
        Ok(())
    }
}
