//! Mandates, as an administrator sees to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gcs_contract::{
    Allowance, Caller, ConnectorId, Error, ErrorKind, FlowAllowance, FlowDestination, Mandate,
    MandateId, MandateTerms, Pattern, PublicKey, Result, RouteId, Spent,
};
use gcs_policy::{check_fit, destinations_of, names_contract};
use serde::Serialize;

use crate::call::recheck;
use crate::catalog::{CatalogEntry, Reviewer, listing};
use crate::store::{Batch, keys};
use crate::tenant::Tenant;

/// One tenant's mandates, from [`Admin::mandates`](crate::Admin::mandates).
///
/// Every method fails if the store does.
///
/// ```
/// use gcs_contract::{Allowance, Caller, MandateTerms, Pattern};
/// use gcs_intermediary::{Builder, Reviewer};
///
/// # #[tokio::main] async fn main() -> gcs_contract::Result<()> {
/// let (_tools, admin) = Builder::new().build()?;
///
/// let terms = MandateTerms::new("Look, but touch nothing").allow(Allowance::reads(Pattern::all()));
/// let fence = admin.mandates().fence(terms, &Reviewer::admin("dana")).await?;
/// let _caller = Caller::new("ada").under(fence.mandate_id);
///
/// assert_eq!(admin.mandates().list().await?.len(), 1);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct MandatesAdmin(pub(super) Arc<Tenant>);

/// A mandate with what is spent of it. In JSON it is the mandate, and `spent`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MandateStatus {
    /// The mandate.
    #[serde(flatten)]
    pub mandate: Mandate,
    /// What its calls have used of it.
    pub spent: Spent,
}

impl MandatesAdmin {
    /// Fails, and names the mistake, if `terms` name a contract that is not approved, an argument
    /// that none of theirs has, or an unknown source, or leave out an argument that they all need.
    ///
    /// Such a mandate is safe, but would stop a job that nobody watches. Check what people write.
    pub async fn check(&self, terms: &MandateTerms) -> Result<()> {
        terms.check()?;
        let entries = self.entries_named_in(terms).await?;

        for allowance in &terms.allowances {
            contracts_of(allowance, &entries)?;

            let contracts = entries.iter().filter_map(CatalogEntry::running);
            let named = contracts.filter(|contract| names_contract(allowance, contract));
            let mut fits: Vec<_> = named.map(|contract| check_fit(allowance, contract)).collect();
            if fits.iter().all(Result::is_err) {
                fits.pop().transpose().map_err(Error::invalid)?;
            }
        }

        let connectors = self.0.catalog.connectors().await?;
        for source in terms.flows.iter().flatten().flat_map(|flow| flow.from.iter().flatten()) {
            if !connectors.iter().any(|connector| connector.connector_id == *source) {
                return Err(Error::invalid(format!(
                    "a flow is from {source}, which is no connector"
                )));
            }
        }
        Ok(())
    }

    /// Signs `terms` for `by`, so that calls within them run unasked.
    ///
    /// It covers the contracts that are approved now, each until it changes materially. Fails
    /// unless `by` is an administrator, or [in a team](crate::Builder::for_team) its verified holder; the terms are well formed, and each allowance for calls
    /// selects an approved contract.
    pub async fn sign(&self, terms: MandateTerms, by: &Reviewer) -> Result<Mandate> {
        let mandate = self.signed(terms, by).await?;
        self.0.mandates.add(&mandate, by.name(), Batch::synced()).await?;

        recheck::all_waiting(&self.0, mandate.terms.holder.user.as_deref()).await?;
        Ok(mandate)
    }

    /// Stores `terms` unsigned, for callers to carry as a fence. Fails if they are malformed.
    ///
    /// If one with the same terms but for its end still stands, that is returned. So a job that is
    /// started again goes on with what is left of its counts and its time.
    pub async fn fence(&self, terms: MandateTerms, by: &Reviewer) -> Result<Mandate> {
        let mandates = &self.0.mandates;
        let fence = mandates.draft(terms)?;

        let is_same = |other: &&Arc<Mandate>| {
            let mut terms = other.terms.clone();
            let ends_in_time = terms.expires_at_ms.unwrap_or(u64::MAX)
                <= fence.terms.expires_at_ms.unwrap_or(u64::MAX);
            let has_ended = terms.has_expired(fence.created_at_ms);
            terms.expires_at_ms = fence.terms.expires_at_ms;

            let is_fence = other.signed_by.is_none() && other.parent.is_none();
            is_fence && ends_in_time && !has_ended && terms == fence.terms
        };
        if let Some(standing) = mandates.current().await?.iter().find(is_same) {
            return Ok(Mandate::clone(standing));
        }

        mandates.add(&fence, by.name(), Batch::synced()).await?;
        Ok(fence)
    }

    /// Lets `key` sign mandates for people, none of which admits more than `ceiling` does.
    ///
    /// All of them draw on the ceiling's counts, and end when it is revoked. It fails as
    /// [`sign`](Self::sign) does.
    pub async fn trust_planner(
        &self,
        key: PublicKey,
        ceiling: MandateTerms,
        by: &Reviewer,
    ) -> Result<Mandate> {
        let mut mandate = self.signed(ceiling, by).await?;
        mandate.planner = Some(key);

        self.0.mandates.add(&mandate, by.name(), Batch::synced()).await?;
        Ok(mandate)
    }

    /// Lets the provider behind `connector` receive the private data of `by`: that of `sources`,
    /// or all of it if there are none. Its changes still ask.
    ///
    /// Fails if the connector reaches no network, or can reach any address.
    pub async fn trust_provider(
        &self,
        connector: &ConnectorId,
        sources: &[ConnectorId],
        by: &Reviewer,
    ) -> Result<Mandate> {
        let pattern = Pattern::connector(connector);
        let entries = listing::list(&self.0.catalog, &pattern).await?.entries;
        let origins: BTreeSet<_> =
            entries.iter().flat_map(|entry| destinations_of(&entry.contract)).collect();
        if origins.is_empty() {
            return Err(Error::invalid(format!(
                "{connector} uses no network, so no data flows to it"
            )));
        }
        if origins.iter().any(FlowDestination::is_open) {
            let why =
                "can reach any address, so it is no one provider that could be trusted with data";
            return Err(Error::invalid(format!("{connector} {why}")));
        }

        let mut terms = MandateTerms::new(format!("{connector} may receive private data"))
            .for_user(by.name())
            .allow(Allowance::for_flows(pattern));
        for origin in origins {
            let mut flow = FlowAllowance::to(origin);
            flow.from = (!sources.is_empty()).then(|| sources.iter().cloned().collect());
            terms = terms.allow_flow(flow);
        }

        let known = self.0.mandates.current().await?;
        if let Some(same) = known.iter().find(|other| other.is_consent() && other.terms == terms) {
            return Ok(Mandate::clone(same));
        }

        // It is only the person's own data, so this needs no administrator.
        if self.0.node.serves_team {
            check_signs_for_self(&terms, by)?;
        }
        let mut mandate = self.0.mandates.draft(terms)?;
        mandate.signed_by = Some(by.name().to_owned());
        self.0.mandates.add(&mandate, by.name(), Batch::synced()).await?;
        Ok(mandate)
    }

    /// The mandates that can still apply, oldest first, without the contracts that have changed
    /// materially since they were signed.
    pub async fn list(&self) -> Result<Vec<MandateStatus>> {
        let mandates = self.0.mandates.current().await?;
        let allowances = mandates.iter().flat_map(|mandate| &mandate.terms.allowances);
        let named =
            allowances.flat_map(|allowance| allowance.contracts.iter().flat_map(BTreeMap::keys));
        let named: Vec<_> = named.map(|route| keys::entry(&self.0.id, route)).collect();

        let entries = listing::list_at(&self.0.catalog, &named).await?.entries;
        let lineages: BTreeMap<_, _> = entries.iter().filter_map(running_lineage).collect();

        let mut live = Vec::new();
        for mandate in mandates.iter().rev() {
            if mandates.chain(&mandate.mandate_id, self.0.node.now_ms()).is_none() {
                continue;
            }

            let mut mandate = Mandate::clone(mandate);
            let mut can_apply = false;
            for allowance in &mut mandate.terms.allowances {
                if let Some(contracts) = &mut allowance.contracts {
                    contracts.retain(|route, lineage| lineages.get(route) == Some(lineage));
                }
                can_apply |=
                    allowance.contracts.as_ref().is_none_or(|contracts| !contracts.is_empty());
            }
            if can_apply {
                live.push(MandateStatus {
                    spent: self.0.counts.spent(&mandate.mandate_id).await?,
                    mandate,
                });
            }
        }
        Ok(live)
    }

    /// One mandate as it was signed. Fails if it is unknown or has ended.
    pub async fn get(&self, id: &MandateId) -> Result<MandateStatus> {
        let chain = self.0.mandates.current().await?.chain(id, self.0.node.now_ms());
        let Some(mandate) = chain.into_iter().flatten().next() else {
            let message = format!("there is no mandate {id}; it may have expired, or been revoked");
            return Err(Error::new(ErrorKind::NotFound, message));
        };

        Ok(MandateStatus {
            mandate: Mandate::clone(&mandate),
            spent: self.0.counts.spent(id).await?,
        })
    }

    /// Ends a mandate and all that were derived from it, from the next call on. Fails if the id is
    /// unknown, or `by` is neither its holder nor an administrator.
    pub async fn revoke(&self, id: &MandateId, by: &Reviewer) -> Result<()> {
        let mandates = self.0.mandates.current().await?;
        let is_own =
            |mandate: &Arc<Mandate>| mandate.terms.holder.user.as_deref() == Some(by.name());
        if !mandates.get(id).is_none_or(is_own) {
            by.check_admin("revoke somebody else's mandate")?;
        }
        self.0.mandates.revoke(id, by.name()).await
    }

    /// Ends the mandates that were given for `caller`'s run, once that is over. They could never
    /// apply again, and would only fill the list.
    pub async fn end_run(&self, caller: &Caller) -> Result<()> {
        let run = caller.run.as_ref().map(|_| caller.session_and_run());
        let is_for_it = |mandate: &Mandate| {
            let holder = &mandate.terms.holder;
            run.is_some() && holder.session == run && holder.user.as_ref() == Some(&caller.user)
        };

        self.0.mandates.revoke_all(is_for_it, &caller.user).await
    }

    async fn signed(&self, mut terms: MandateTerms, by: &Reviewer) -> Result<Mandate> {
        if self.0.node.serves_team {
            check_signs_for_self(&terms, by)?;
        } else {
            by.check_admin("sign a mandate ahead of time")?;
        }

        let entries = self.entries_named_in(&terms).await?;
        for allowance in &mut terms.allowances {
            allowance.contracts = contracts_of(allowance, &entries)?;
        }
        if terms.flows.is_none() && terms.allowances.iter().all(|allowance| allowance.flows_only) {
            return Err(Error::invalid("the mandate would allow neither a call nor a flow"));
        }

        let mut mandate = self.0.mandates.draft(terms)?;
        mandate.signed_by = Some(by.name().to_owned());
        Ok(mandate)
    }

    async fn entries_named_in(&self, terms: &MandateTerms) -> Result<Vec<CatalogEntry>> {
        let tied = terms.allowances.iter().filter(|allowance| is_tied_to_contracts(allowance));
        let patterns: Vec<_> = tied.map(|allowance| &allowance.capability).collect();
        Ok(listing::list_any(&self.0.catalog, &patterns).await?.entries)
    }
}

/// In a team a person can answer only their own calls, and must not sign for more than that.
fn check_signs_for_self(terms: &MandateTerms, by: &Reviewer) -> Result<()> {
    if by.identity.is_some() && terms.holder.user.as_deref() == Some(by.name()) {
        return Ok(());
    }

    let message = "in a team, a mandate is signed by the user whose calls it answers, once they have \
                   signed in; to let others' calls run unasked, write a rule that permits them";
    Err(Error::new(ErrorKind::PolicyDenied, message))
}

/// Consent to a flow is about where the data goes, whichever contract takes it there.
fn is_tied_to_contracts(allowance: &Allowance) -> bool {
    let pattern = allowance.capability.to_string();
    !(allowance.flows_only && (pattern == "*" || pattern.starts_with("*@")))
}

/// The approved contracts that `allowance` selects, to which its consent is tied.
fn contracts_of(
    allowance: &Allowance,
    entries: &[CatalogEntry],
) -> Result<Option<BTreeMap<RouteId, String>>> {
    if !is_tied_to_contracts(allowance) {
        return Ok(None);
    }

    let is_named = |entry: &&CatalogEntry| {
        entry.running().is_some_and(|contract| names_contract(allowance, contract))
    };
    let contracts: BTreeMap<_, _> =
        entries.iter().filter(is_named).filter_map(running_lineage).collect();
    if contracts.is_empty() {
        let pattern = &allowance.capability;
        let what = if allowance.reads_only { "read" } else { "contract" };
        return Err(Error::new(
            ErrorKind::NotApproved,
            format!("no {what} that matches {pattern} is approved"),
        ));
    }
    Ok(Some(contracts))
}

/// What consent to `entry` is tied to, if the entry runs.
fn running_lineage(entry: &CatalogEntry) -> Option<(RouteId, String)> {
    let review = entry.review.as_ref().filter(|_| entry.state.runs())?;
    Some((entry.contract.route(), review.lineage.clone()))
}
