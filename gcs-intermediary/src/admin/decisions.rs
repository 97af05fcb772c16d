//! What an administrator decides about contracts.

use std::collections::HashSet;

use gcs_contract::{
    CapabilityContract, CapabilityId, Correction, Digest, Error, Pattern, Result, ReviewState,
};

use super::Admin;
use crate::catalog::{
    Amender, Assistant, CatalogEntry, Reviewer, SuggestRequest, Supplier, Verdict,
};
use crate::task::contained;

impl Admin {
    /// Approves exactly the contracts, folders and credentials that were shown: all, or none.
    ///
    /// Fails if one of them has changed since, or needs an administrator and `by` is none. One whose
    /// risk an [`Assistant`] lowered is approved only alone, so that it cannot slip through with the rest.
    pub async fn approve(&self, shown: &[CatalogEntry], by: &Reviewer) -> Result<()> {
        if let Some(entry) = shown.iter().find(|it| !it.lowered.is_empty() && shown.len() > 1) {
            let (route, what) = (entry.contract.route(), entry.lowered.join(" and "));
            return Err(Error::invalid(format!(
                "a model lowered {what} of {route}; to approve that, approve it alone"
            )));
        }
        self.tenant.registry.decide(shown, Verdict::Approve, by).await?;
        // Consent to a flow was for the source, or the destination, as it was before.
        let changed = shown.iter().filter(|entry| entry.state == ReviewState::Suspended);
        for id in changed.map(|it| &it.contract.provider.connector_id).collect::<HashSet<_>>() {
            self.revoke_flows_of(id, by).await?;
        }
        Ok(())
    }

    /// Approves an earlier version, which then runs until the provider changes materially again.
    ///
    /// Fails if it is revoked, there never was that version, or it no longer fits the connector's configuration.
    pub async fn roll_back(&self, shown: &CatalogEntry, to: Digest, by: &Reviewer) -> Result<()> {
        self.tenant.registry.decide(std::slice::from_ref(shown), Verdict::RollBack(to), by).await
    }

    /// One of an entry's versions. Fails if it is not kept.
    pub async fn contract_version(
        &self,
        entry: &CatalogEntry,
        hash: &Digest,
    ) -> Result<CapabilityContract> {
        self.tenant.registry.contract(&entry.contract.provider.connector_id, hash).await
    }

    /// Turns contracts down. Of one with a minor change, only the change is turned down.
    ///
    /// Fails if one of them has changed since it was shown, or is revoked.
    pub async fn reject(&self, shown: &[CatalogEntry], by: &Reviewer) -> Result<()> {
        self.tenant.registry.decide(shown, Verdict::Reject, by).await?;
        self.deny_waiting(
            shown.iter().filter(|entry| !(entry.needs_review && entry.state.runs())),
            by,
        )
        .await
    }

    /// Stops offering contracts that still run. Their results then name the `successor`.
    ///
    /// Fails if one of them is not approved.
    pub async fn deprecate(
        &self,
        shown: &[CatalogEntry],
        successor: Option<&CapabilityId>,
        by: &Reviewer,
    ) -> Result<()> {
        self.tenant.registry.decide(shown, Verdict::Deprecate(successor), by).await
    }

    /// Withdraws contracts, from the next call on and in every process that shares the store.
    pub async fn revoke(&self, shown: &[CatalogEntry], by: &Reviewer) -> Result<()> {
        self.tenant.registry.decide(shown, Verdict::Revoke, by).await?;
        self.deny_waiting(shown.iter(), by).await
    }

    /// Revokes all that `supplier` offers, and returns that. What it offers later arrives revoked.
    pub async fn revoke_supplier(
        &self,
        supplier: &Supplier,
        by: &Reviewer,
    ) -> Result<Vec<CatalogEntry>> {
        self.tenant.registry.set_ban(supplier, true, by).await?;
        let mut entries = self.list(&Pattern::all()).await?.entries;
        entries.retain(|entry| {
            supplier.supplies(&entry.contract.provider) && entry.state != ReviewState::Revoked
        });
        self.revoke(&entries, by).await.map(|()| entries)
    }

    /// Lets what `supplier` newly offers be proposed again. What was revoked stays so.
    pub async fn readmit_supplier(&self, supplier: &Supplier, by: &Reviewer) -> Result<()> {
        self.tenant.registry.set_ban(supplier, false, by).await
    }

    /// Proposes a contract anew with `correction` in place of any earlier one made in review. It
    /// stands for as long as the connector proposes the same class. An empty one undoes the last.
    ///
    /// Fails unless `by` is an administrator and the corrected contract is valid.
    pub async fn correct(
        &self,
        shown: &CatalogEntry,
        correction: Correction,
        by: &Reviewer,
    ) -> Result<CatalogEntry> {
        self.tenant.registry.correct(shown, correction, Amender::Person, by).await
    }

    /// Lets a model correct a proposal, which is then marked, validated, and still waits for review.
    ///
    /// Fails if the model does, if its answer is not valid, or if a person has decided on or
    /// corrected the contract.
    pub async fn assist(
        &self,
        shown: &CatalogEntry,
        assistant: &dyn Assistant,
        by: &Reviewer,
    ) -> Result<CatalogEntry> {
        if shown.review.is_some() || (shown.amendment.is_some() && shown.assisted_by.is_none()) {
            return Err(Error::invalid(format!(
                "a person has already decided on {}",
                shown.contract.route()
            )));
        }
        let said =
            contained("the assistant", assistant.suggest(SuggestRequest::new(&shown.contract)))
                .await?;
        // Policies and patterns go by an id's first part, so a model cannot move one under another's.
        let family = |id: &CapabilityId| id.as_str().split('.').next().map(str::to_owned);
        if let Some(id) =
            said.id.as_ref().filter(|id| family(id) != family(&shown.contract.capability_id))
        {
            return Err(Error::invalid(format!(
                "the assistant's id {id} belongs to another provider"
            )));
        }
        let mut taken = Correction::default();
        (taken.id, taken.class, taken.permissions, taken.description) =
            (said.id, said.class, said.permissions, said.description);
        self.tenant.registry.correct(shown, taken, Amender::Model(assistant.name()), by).await
    }

    async fn deny_waiting(
        &self,
        lost: impl Iterator<Item = &CatalogEntry>,
        by: &Reviewer,
    ) -> Result<()> {
        let routes: HashSet<_> = lost.map(|entry| entry.contract.route()).collect();
        self.tenant.approvals.deny_all(|request| routes.contains(&request.route()), by.name()).await
    }
}
