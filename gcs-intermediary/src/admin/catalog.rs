//! What an administrator decides about contracts.

use std::collections::{BTreeMap, HashSet};
use std::slice::from_ref;
use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, CapabilityId, Correction, Digest, Error, Pattern, Result, ReviewState,
};

use super::flow_consent::revoke_flows_of;
use crate::base::contained;
use crate::catalog::review::{Verdict, decide};
use crate::catalog::suggestions::{self, Among};
use crate::catalog::{
    Assistant, CatalogEntry, Group, Reviewer, RevocationTarget, SuggestRequest, bans, correction,
    listing,
};
use crate::tenant::Tenant;

/// The less usual decisions about contracts, from [`Admin::catalog`](crate::Admin::catalog).
///
/// Every method that is `async` fails if the store does.
#[derive(Clone, Debug)]
pub struct CatalogAdmin(pub(super) Arc<Tenant>);

impl CatalogAdmin {
    /// Has the host's [embedder](crate::Embedder), if it has one, go through the approved contracts now, and
    /// not during the first searches. Fails if it does.
    pub async fn prepare_search(&self) -> Result<()> {
        self.0.tool_list.prepare_search().await
    }

    /// Up to three ids that somebody who wrote `name` may have meant, approved or not.
    pub async fn similar(&self, name: &str) -> Result<Vec<CapabilityId>> {
        suggestions::similar(&self.0.catalog, name, Among::All).await
    }

    /// One of an entry's [versions](CatalogEntry::versions). Fails if it is not kept.
    pub async fn version(&self, entry: &CatalogEntry, hash: &Digest) -> Result<CapabilityContract> {
        self.0.catalog.contract(&entry.contract.provider.connector_id, hash).await
    }

    /// Approves an earlier version, which then runs until the provider changes materially again.
    ///
    /// Fails if the entry is revoked, it never had that version, or that no longer fits the
    /// connector's configuration.
    pub async fn roll_back(&self, shown: &CatalogEntry, to: Digest, by: &Reviewer) -> Result<()> {
        decide(&self.0.catalog, from_ref(shown), Verdict::RollBack(to), by).await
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
        decide(&self.0.catalog, shown, Verdict::Deprecate(successor), by).await
    }

    /// Revokes all that a connector or provider offers, and returns those entries. What it offers
    /// later arrives revoked.
    pub async fn revoke_all(
        &self,
        target: &RevocationTarget,
        by: &Reviewer,
    ) -> Result<Vec<CatalogEntry>> {
        bans::ban(&self.0.catalog, target, by).await?;

        let mut entries = listing::list(&self.0.catalog, &Pattern::all()).await?.entries;
        entries.retain(|entry| {
            target.covers(&entry.contract.provider) && entry.state != ReviewState::Revoked
        });
        revoke(&self.0, &entries, by).await?;
        Ok(entries)
    }

    /// Lets what a connector or provider newly offers be proposed again. What was revoked stays so.
    ///
    /// Fails unless `by` is an administrator.
    pub async fn readmit(&self, target: &RevocationTarget, by: &Reviewer) -> Result<()> {
        bans::lift_ban(&self.0.catalog, target, by).await
    }

    /// Proposes a contract anew with `correction` in place of any earlier one made in review. That
    /// holds for as long as the connector proposes the same class. An empty one undoes the last.
    ///
    /// Fails unless `by` is an administrator and the corrected contract is valid.
    pub async fn correct(
        &self,
        shown: &CatalogEntry,
        correction: Correction,
        by: &Reviewer,
    ) -> Result<CatalogEntry> {
        correction::correct(&self.0.catalog, shown, &correction, None, by).await
    }

    /// Lets a model correct a proposal, which is then marked, validated, and still waits for
    /// review.
    ///
    /// Fails if the model does, if its answer is not valid, or if a person has decided on or
    /// corrected the contract.
    pub async fn assist(
        &self,
        shown: &CatalogEntry,
        assistant: &dyn Assistant,
        by: &Reviewer,
    ) -> Result<CatalogEntry> {
        let is_corrected_by_person = shown.amendment.is_some() && shown.assisted_by.is_none();
        if shown.review.is_some() || is_corrected_by_person {
            return Err(Error::invalid(format!(
                "a person has already decided on {}",
                shown.contract.route()
            )));
        }

        let suggested =
            contained("the assistant", assistant.suggest(SuggestRequest::new(&shown.contract)))
                .await?;

        // Policies and patterns go by an id's first part, so a model cannot move one under
        // another's.
        let family = |id: &CapabilityId| id.as_str().split('.').next().map(str::to_owned);
        if let Some(id) = &suggested.id
            && family(id) != family(&shown.contract.capability_id)
        {
            return Err(Error::invalid(format!(
                "the assistant's id {id} belongs to another provider"
            )));
        }

        // Whatever else it suggests, such as a wider privacy scope, is for a person alone to set.
        let mut taken = Correction::default();
        taken.id = suggested.id;
        taken.class = suggested.class;
        taken.permissions = suggested.permissions;
        taken.description = suggested.description;
        correction::correct(&self.0.catalog, shown, &taken, Some(&assistant.name()), by).await
    }

    /// Declares, for this process, which routes are interchangeable. Each group can then be called
    /// by its id. Fails, and changes nothing, if one is malformed.
    pub fn set_groups(&self, groups: BTreeMap<CapabilityId, Group>) -> Result<()> {
        self.0.router.set_groups(groups)
    }
}

pub(super) async fn approve(tenant: &Tenant, shown: &[CatalogEntry], by: &Reviewer) -> Result<()> {
    if shown.len() > 1
        && let Some(entry) = shown.iter().find(|entry| !entry.lowered.is_empty())
    {
        let route = entry.contract.route();
        let what = entry.lowered.join(" and ");
        return Err(Error::invalid(format!(
            "a model lowered {what} of {route}; to approve that, approve it alone"
        )));
    }
    decide(&tenant.catalog, shown, Verdict::Approve, by).await?;

    // Consent to a flow was for the source, or the destination, as it was before it changed.
    let changed = shown.iter().filter(|entry| entry.state == ReviewState::Suspended);
    let connectors: HashSet<_> =
        changed.map(|entry| &entry.contract.provider.connector_id).collect();
    for id in connectors {
        revoke_flows_of(tenant, id, by).await?;
    }
    Ok(())
}

pub(super) async fn reject(tenant: &Tenant, shown: &[CatalogEntry], by: &Reviewer) -> Result<()> {
    decide(&tenant.catalog, shown, Verdict::Reject, by).await?;

    // One whose minor change was turned down goes on running, and so do its calls.
    let stopped = shown.iter().filter(|entry| !(entry.needs_review && entry.state.runs()));
    deny_waiting(tenant, stopped.collect(), by).await
}

pub(super) async fn revoke(tenant: &Tenant, shown: &[CatalogEntry], by: &Reviewer) -> Result<()> {
    decide(&tenant.catalog, shown, Verdict::Revoke, by).await?;
    deny_waiting(tenant, shown.iter().collect(), by).await
}

async fn deny_waiting(tenant: &Tenant, stopped: Vec<&CatalogEntry>, by: &Reviewer) -> Result<()> {
    let routes: HashSet<_> = stopped.iter().map(|entry| entry.contract.route()).collect();
    tenant.answers.deny_all(|request| routes.contains(&request.route()), by.name()).await.map(drop)
}
