//! A person whom somebody has authenticated.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A person as the host has authenticated them. The log keeps it with what they decide.
///
/// ```
/// let bo = gcs_contract::Identity::new("bo", "https://login.example.com").with_role("finance");
/// assert!(bo.roles.contains("finance"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Identity {
    /// Their name, as a caller's `user` has it.
    pub user: String,
    /// Their roles.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub roles: BTreeSet<String>,
    /// Who vouches for them, such as an OpenID provider's issuer.
    pub verified_by: String,
    /// The id by which that one knows them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
}

impl Identity {
    /// `user`, who has no roles, and for whom `verified_by` vouches.
    pub fn new(user: impl Into<String>, verified_by: impl Into<String>) -> Self {
        Self {
            user: user.into(),
            roles: BTreeSet::new(),
            verified_by: verified_by.into(),
            subject: None,
        }
    }

    /// Adds a role.
    #[must_use]
    pub fn with_role(mut self, role: impl Into<String>) -> Self {
        self.roles.insert(role.into());
        self
    }
}
