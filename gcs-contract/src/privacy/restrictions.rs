//! Privacy scopes, and the restrictions that data inherits from them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::encoding::wire_enum;

wire_enum! {
    /// The boundary within which data stays, narrowest first.
    PrivacyScope {
        /// This device.
        LocalOnly = "local_only",
        /// One user.
        UserPrivate = "user_private",
        /// One user's trusted devices.
        TrustedDevices = "trusted_devices",
        /// One organisation.
        EnterprisePrivate = "enterprise_private",
        /// One tenant.
        TenantPrivate = "tenant_private",
        /// Named other parties.
        Shared = "shared",
        /// Anyone.
        Public = "public",
    }
}

wire_enum! {
    /// Where copies may be kept, strictest first.
    Replication {
        /// Nowhere else.
        None = "none",
        /// On the owner's trusted devices.
        TrustedDevices = "trusted_devices",
        /// On a private subnet.
        PrivateSubnet = "private_subnet",
        /// On the tenant's nodes.
        TenantNodes = "tenant_nodes",
        /// On the public swarm.
        PublicSwarm = "public_swarm",
    }
}

wire_enum! {
    /// Which models may see the data, strictest first.
    Inference {
        /// Models on this device.
        LocalOnly = "local_only",
        /// Models on private nodes.
        PrivateNodes = "private_nodes",
        /// Public models, after redaction.
        PublicWithRedaction = "public_with_redaction",
        /// Any model.
        PublicAllowed = "public_allowed",
    }
}

wire_enum! {
    /// Whether models may be trained on the data, strictest first.
    Training {
        /// Never.
        Prohibited = "prohibited",
        /// On this device.
        LocalOnly = "local_only",
        /// Within the tenant.
        TenantOnly = "tenant_only",
        /// Anonymized, if the owner opts in.
        AnonymizedOptIn = "anonymized_opt_in",
        /// Freely.
        Allowed = "allowed",
    }
}

wire_enum! {
    /// Whether the data may leave its scope, strictest first.
    Export {
        /// Never.
        Prohibited = "prohibited",
        /// When a person approves.
        ApprovalRequired = "approval_required",
        /// Freely.
        Allowed = "allowed",
    }
}

wire_enum! {
    /// How far a memory made from the data may be believed, least first.
    MemoryTrust {
        /// Nothing vouches for it.
        Unverified = "unverified",
        /// It came from a known source.
        LowerTrust = "lower_trust",
        /// It was verified.
        HigherTrust = "higher_trust",
    }
}

impl PrivacyScope {
    /// Whether a session that reads such data must ask before it sends anything elsewhere.
    pub fn is_private(self) -> bool {
        self < Self::Shared
    }
}

/// What may be done with a result, and with anything derived from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Restrictions {
    /// The scope in which the call ran.
    pub privacy_scope: PrivacyScope,
    /// Where copies may be kept.
    pub replication: Replication,
    /// Which models may see the data.
    pub inference: Inference,
    /// Whether models may be trained on the data.
    pub training: Training,
    /// Whether the data may leave its scope.
    pub export: Export,
    /// The user whose data it is. Public data has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// For how many milliseconds the data may be kept, if that is limited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retention_ms: Option<u64>,
}

impl Restrictions {
    /// The restrictions of data that `user` obtained in `scope`. No scope permits training.
    pub fn of_scope(scope: PrivacyScope, user: &str) -> Self {
        use PrivacyScope as Scope;
        let (replication, inference) = match scope {
            Scope::LocalOnly => (Replication::None, Inference::LocalOnly),
            Scope::UserPrivate => (Replication::None, Inference::PrivateNodes),
            Scope::TrustedDevices => (Replication::TrustedDevices, Inference::PrivateNodes),
            Scope::EnterprisePrivate => (Replication::PrivateSubnet, Inference::PrivateNodes),
            Scope::TenantPrivate => (Replication::TenantNodes, Inference::PrivateNodes),
            Scope::Shared => (Replication::TenantNodes, Inference::PublicWithRedaction),
            Scope::Public => (Replication::PublicSwarm, Inference::PublicAllowed),
        };
        let owner = if scope == Scope::Public { None } else { Some(user.to_owned()) };

        Self {
            privacy_scope: scope,
            replication,
            inference,
            training: Training::Prohibited,
            export: if scope.is_private() { Export::ApprovalRequired } else { Export::Allowed },
            owner,
            retention_ms: None,
        }
    }

    /// The restrictions of data that is derived from two sources: in each respect, the stricter.
    ///
    /// What belongs to two owners cannot be exported, since neither can consent for the other.
    ///
    /// ```
    /// use gcs_contract::{Export, PrivacyScope, Restrictions};
    ///
    /// let adas = Restrictions::of_scope(PrivacyScope::UserPrivate, "ada");
    /// let bobs = Restrictions::of_scope(PrivacyScope::TenantPrivate, "bob");
    ///
    /// let both = adas.join(&bobs);
    /// assert_eq!(both.privacy_scope, PrivacyScope::UserPrivate);
    /// assert_eq!(both.export, Export::Prohibited);
    /// ```
    #[must_use]
    pub fn join(&self, other: &Self) -> Self {
        let has_two_owners =
            self.owner.is_some() && other.owner.is_some() && self.owner != other.owner;

        Self {
            privacy_scope: self.privacy_scope.min(other.privacy_scope),
            replication: self.replication.min(other.replication),
            inference: self.inference.min(other.inference),
            training: self.training.min(other.training),
            export: if has_two_owners { Export::Prohibited } else { self.export.min(other.export) },
            // Either owner would do. Taking the lesser makes the order of joining irrelevant.
            owner: min_of_present(self.owner.as_ref(), other.owner.as_ref()).cloned(),
            retention_ms: min_of_present(self.retention_ms, other.retention_ms),
        }
    }
}

/// The lesser of two values, or the only one. `Option::min` would prefer `None`.
fn min_of_present<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.min(other)),
        (one, other) => one.or(other),
    }
}
