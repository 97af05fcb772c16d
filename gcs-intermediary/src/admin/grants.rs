//! Standing grants, as an administrator sees to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use gcs_contract::{
    ConnectorId, Error, FlowDestination, GrantTerms, Pattern, Result, RouteId, StandingGrant,
};

use crate::catalog::{CatalogEntry, Reviewer, listing};
use crate::tenant::Tenant;

/// One tenant's standing grants, from [`Admin::grants`](crate::Admin::grants).
///
/// Every method fails if the store does.
#[derive(Clone, Debug)]
pub struct GrantsAdmin(pub(super) Arc<Tenant>);

impl GrantsAdmin {
    /// Lets calls of `shown` run unasked within `terms`, until those contracts change materially.
    ///
    /// If the terms name a destination, it instead lets private data go there: in those calls, or
    /// with none shown in any. Fails unless `by` is an administrator and each of `shown` is
    /// approved.
    pub async fn give(
        &self,
        shown: &[CatalogEntry],
        mut terms: GrantTerms,
        by: &Reviewer,
    ) -> Result<StandingGrant> {
        by.check_admin("give a grant ahead of time")?;

        let mut routes = BTreeMap::new();
        for entry in shown {
            let Some((route, lineage)) = running_lineage(entry) else {
                let route = entry.contract.route();
                return Err(Error::invalid(format!(
                    "{route} is {}, so nothing can be granted",
                    entry.state
                )));
            };
            routes.insert(route, lineage);
        }

        match &mut terms.destination {
            // One that was deserialized is as it was written, and must match as flows write it.
            Some(destination) => *destination = destination.as_str().parse()?,
            None if routes.is_empty() || terms.source.is_some() => {
                return Err(Error::invalid("a grant is for contracts, or for a destination"));
            }
            None => {}
        }

        let routes = (!routes.is_empty()).then_some(routes);
        self.0.grants.give(routes, terms, by.name()).await
    }

    /// The grants that can still apply, oldest first, without the routes that have changed
    /// materially.
    pub async fn list(&self) -> Result<Vec<StandingGrant>> {
        let entries = listing::list(&self.0.catalog, &Pattern::all()).await?.entries;
        let lineages: BTreeMap<_, _> = entries.iter().filter_map(running_lineage).collect();
        let now_ms = self.0.node.now_ms();

        let mut grants = self.0.grants.all().await?.to_vec();
        grants.retain(|grant| grant.terms.expires_at_ms.is_none_or(|end| now_ms < end));
        grants.retain_mut(|grant| {
            let Some(routes) = &mut grant.routes else { return true };
            routes.retain(|route, lineage| lineages.get(route) == Some(lineage));
            !routes.is_empty()
        });

        grants.sort_by_key(|grant| grant.granted_at_ms);
        Ok(grants)
    }

    /// Ends a grant, from the next call on. Fails if the id is unknown.
    pub async fn revoke(&self, grant_id: &str, by: &Reviewer) -> Result<()> {
        self.0.grants.revoke(grant_id, by.name()).await
    }
}

/// Ends all consent to flows from a connector, and to it.
pub(super) async fn revoke_flows_of(
    tenant: &Tenant,
    id: &ConnectorId,
    by: &Reviewer,
) -> Result<()> {
    let destination = FlowDestination::connector(id);
    let names_it = |terms: &GrantTerms| {
        terms.source.as_ref() == Some(id) || terms.destination.as_ref() == Some(&destination)
    };

    tenant.grants.revoke_all(names_it, by.name()).await
}

/// What a grant for `entry` is tied to, if the entry runs.
fn running_lineage(entry: &CatalogEntry) -> Option<(RouteId, String)> {
    let review = entry.review.as_ref().filter(|_| entry.state.runs())?;
    Some((entry.contract.route(), review.lineage.clone()))
}
