//! Who holds private data, as an administrator sees to it.

use std::sync::Arc;

use gcs_contract::{FlowDestination, Mandate, Result};

use crate::approval::{Deposit, Session};
use crate::catalog::Reviewer;
use crate::tenant::Tenant;

/// The sessions and providers that hold private data, from
/// [`Admin::sessions`](crate::Admin::sessions).
///
/// Every method fails if the store does.
#[derive(Clone, Debug)]
pub struct SessionsAdmin(pub(super) Arc<Tenant>);

impl SessionsAdmin {
    /// The sessions that hold labels, the most recently active last.
    pub async fn list(&self) -> Result<Vec<Session>> {
        self.0.sessions.list().await
    }

    /// Clears a session's labels, and ends what its user allowed for it. Do so only once its model
    /// has forgotten what it read.
    ///
    /// Fails unless `by` is the session's user or an administrator.
    pub async fn reset(&self, session: &Session, by: &Reviewer) -> Result<()> {
        if by.name() != session.user {
            by.check_admin("reset somebody else's session")?;
        }

        // A mandate names the session, or one run of it after a slash.
        let name = session.session.as_deref().unwrap_or_default();
        let is_this_session = |granted: &String| {
            granted == name || granted.rsplit_once('/').is_some_and(|(stem, _run)| stem == name)
        };
        let is_for_it = |mandate: &Mandate| {
            let holder = &mandate.terms.holder;
            holder.user.as_ref() == Some(&session.user)
                && holder.workspace == session.workspace
                && holder.session.as_ref().is_some_and(is_this_session)
        };
        self.0.mandates.revoke_all(is_for_it, by.name()).await?;

        self.0.sessions.reset(session, by.name()).await
    }

    /// The providers that mutations may have given private data, whose results are therefore
    /// private.
    pub async fn deposits(&self) -> Result<Vec<Deposit>> {
        self.0.deposits.list().await
    }

    /// Declares that `provider` no longer holds private data, or that what it holds may be public.
    ///
    /// Fails unless `by` is an administrator and the provider is among the
    /// [`deposits`](Self::deposits).
    pub async fn clear_deposit(&self, provider: &FlowDestination, by: &Reviewer) -> Result<()> {
        by.check_admin("clear what a provider holds")?;
        self.0.deposits.clear(provider, by.name()).await
    }
}
