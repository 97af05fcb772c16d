//! The person behind a decision.

use std::fmt;
use std::sync::Arc;

use gcs_contract::{CapabilityContract, Error, ErrorKind, Identity, Result, ReviewRule, Signer};

/// The person who decides, as the host has authenticated them. The log records their name.
#[derive(Clone)]
pub struct Reviewer {
    name: String,
    is_admin: bool,
    pub(crate) identity: Option<Identity>,
    pub(super) signer: Option<Arc<dyn Signer>>,
}

impl Reviewer {
    /// An administrator, who may approve any contract.
    pub fn admin(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_admin: true, identity: None, signer: None }
    }

    /// A user, who may approve the contracts whose `approval.discovery` is `user_or_admin`.
    pub fn user(name: impl Into<String>) -> Self {
        Self { is_admin: false, ..Self::admin(name) }
    }

    /// Says that they are `person`, whom the host has authenticated. The log keeps that with their reviews.
    #[must_use]
    pub fn verified(mut self, person: Identity) -> Self {
        self.name.clone_from(&person.user);
        self.identity = Some(person);
        self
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

    /// Fails unless this is an administrator. `action` completes "only an administrator may".
    pub(crate) fn check_admin(&self, action: &str) -> Result<()> {
        if !self.is_admin {
            return Err(Error::new(
                ErrorKind::PolicyDenied,
                format!("only an administrator may {action}"),
            ));
        }
        Ok(())
    }

    pub(super) fn check_may_approve(&self, contract: &CapabilityContract) -> Result<()> {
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
