//! Standing grants, sessions and budgets, as an administrator sees to them.

use std::collections::BTreeMap;

use gcs_contract::{
    ConnectorId, Destination, Error, Flow, GrantTerms, Name, Pattern, Result, StandingGrant,
};

use super::Admin;
use crate::catalog::{CatalogEntry, Reviewer};
use crate::standing::{Budget, Deposit, Session};

impl Admin {
    /// Lets calls of `shown` run unasked within `terms`, until those contracts change materially.
    ///
    /// If the terms name a destination, it instead lets private data go there: in those calls, or with
    /// none shown in any. Fails unless `by` is an administrator and each of `shown` is approved.
    pub async fn give_grant(
        &self,
        shown: &[CatalogEntry],
        mut terms: GrantTerms,
        by: &Reviewer,
    ) -> Result<StandingGrant> {
        by.check_admin("give a grant ahead of time")?;
        let route =
            |entry: &CatalogEntry| match entry.review.as_ref().filter(|_| entry.state.runs()) {
                Some(review) => Ok((entry.contract.route(), review.lineage.clone())),
                None => Err(Error::invalid(format!(
                    "{} is {}, so nothing can be granted",
                    entry.contract.route(),
                    entry.state
                ))),
            };
        let routes = (!shown.is_empty())
            .then(|| shown.iter().map(route).collect::<Result<_>>())
            .transpose()?;
        match &mut terms.destination {
            None if routes.is_none() || terms.source.is_some() => {
                return Err(Error::invalid("a grant is for contracts, or for a destination"));
            }
            Some(to) if to != Flow::MODEL && !to.starts_with("connector:") => {
                *to = Destination::origin_of(to)?.origin().into()
            }
            _ => {}
        }
        self.tenant.grants.give(routes, terms, by.name()).await
    }

    /// The grants that can still apply, oldest first, without the routes that have changed materially.
    pub async fn grants(&self) -> Result<Vec<StandingGrant>> {
        let (entries, now) =
            (self.list(&Pattern::all()).await?.entries, self.tenant.services.clock.now_ms());
        let running = entries.into_iter().filter(|entry| entry.state.runs());
        let lineages: BTreeMap<_, _> =
            running.filter_map(|it| Some((it.contract.route(), it.review?.lineage))).collect();
        let mut grants = self.tenant.grants.all().await?.to_vec();
        grants.retain_mut(|grant| {
            grant.routes.iter_mut().for_each(|routes| {
                routes.retain(|route, lineage| lineages.get(route) == Some(lineage))
            });
            grant.routes.as_ref().is_none_or(|routes| !routes.is_empty())
                && grant.terms.expires_at_ms.is_none_or(|end| now < end)
        });
        grants.sort_by_key(|grant| grant.granted_at_ms);
        Ok(grants)
    }

    /// Ends a grant, from the next call on. Fails if the id is unknown.
    pub async fn revoke_grant(&self, grant_id: &str, by: &Reviewer) -> Result<()> {
        self.tenant.grants.revoke(grant_id, by.name()).await
    }

    /// Another connector may get the name, and must not inherit consent.
    pub(super) async fn revoke_flows_of(&self, id: &ConnectorId, by: &Reviewer) -> Result<()> {
        for StandingGrant { grant_id, terms, .. } in &*self.tenant.grants.all().await? {
            if terms.source.as_ref() == Some(id)
                || terms.destination == Some(format!("connector:{id}"))
            {
                self.revoke_grant(grant_id, by).await?;
            }
        }
        Ok(())
    }

    /// The sessions that hold labels, the most recently active last.
    pub async fn sessions(&self) -> Result<Vec<Session>> {
        self.tenant.sessions.list().await
    }

    /// Clears a session's labels, and ends what its user allowed for it. Do so only once its model
    /// has forgotten what it read.
    pub async fn reset_session(&self, session: &Session, by: &Reviewer) -> Result<()> {
        if by.name() != session.user {
            by.check_admin("reset somebody else's session")?;
        }

        let name = session.session.as_deref().unwrap_or_default();
        let is_this_session = |granted: &String| {
            granted == name || granted.rsplit_once('/').is_some_and(|(stem, _run)| stem == name)
        };
        for StandingGrant { grant_id, terms, .. } in &*self.tenant.grants.all().await? {
            if terms.user.as_ref() == Some(&session.user)
                && terms.workspace == session.workspace
                && terms.session.as_ref().is_some_and(is_this_session)
            {
                self.revoke_grant(grant_id, by).await?;
            }
        }
        self.tenant.sessions.reset(session, by.name()).await
    }

    /// The providers that mutations may have given private data, whose results are therefore private.
    pub async fn deposits(&self) -> Result<Vec<Deposit>> {
        self.tenant.deposits.list().await
    }

    /// Declares that `provider` no longer holds private data, or that what it holds may be public.
    ///
    /// Fails unless `by` is an administrator and the provider is among the [`deposits`](Self::deposits).
    pub async fn clear_deposit(&self, provider: &str, by: &Reviewer) -> Result<()> {
        by.check_admin("clear what a provider holds")?;
        self.tenant.deposits.clear(provider, by.name()).await
    }

    /// Sets, for this process, the budgets by name. What is spent of them is kept in the store.
    ///
    /// Fails, and changes nothing, if one bounds nothing.
    pub fn set_budgets(&self, budgets: BTreeMap<Name, Budget>) -> Result<()> {
        self.tenant.budgets.set(budgets)
    }
}
