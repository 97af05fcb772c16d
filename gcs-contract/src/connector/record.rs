//! The record of one configured connector, and of the provider behind it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::encoding::wire_enum;
use crate::base::format_version::FormatVersion;
use crate::base::id::{CapabilityId, ConnectorId, Name, ProviderId};
use crate::base::signing::PublicKey;
use crate::connector::authority::Authority;
use crate::connector::correction::Correction;

/// The service, application or device behind one or more connectors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CapabilityProvider {
    /// Its id, with which discovered capability ids begin.
    pub provider_id: ProviderId,
    /// If set, every contract must carry this key's signature of its `manifest_hash`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub public_key: Option<PublicKey>,
}

impl CapabilityProvider {
    /// A provider that signs nothing.
    pub fn new(provider_id: ProviderId) -> Self {
        Self { provider_id, public_key: None }
    }
}

wire_enum! {
    /// How far an administrator trusts a connector's provider. Policy sees it.
    #[derive(Default)]
    TrustClass {
        /// The host's own.
        FirstParty = "first_party",
        /// Run by the user's organisation.
        Enterprise = "enterprise",
        /// On this device.
        Local = "local",
        /// Published openly by others.
        Community = "community",
        /// Nothing is known.
        #[default]
        Unverified = "unverified",
    }
}

/// One configured connector.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ConnectorRecord {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Its name.
    pub connector_id: ConnectorId,
    /// Its kind, such as `openapi` or `files`.
    pub connector_type: Name,
    /// Who is behind it.
    pub provider: CapabilityProvider,
    /// How far the provider is trusted.
    pub trust_class: TrustClass,
    /// Whether each user has a connection of their own.
    pub per_user: bool,
    /// An administrator's corrections, by the id or source name of what they correct.
    pub corrections: BTreeMap<String, Correction>,
    /// The most that its contracts may ask for.
    pub authority: Authority,
}

impl ConnectorRecord {
    /// An unverified connector with no authority, whose provider has the same name.
    pub fn new(connector_id: ConnectorId, connector_type: Name) -> Self {
        Self {
            format_version: FormatVersion::V1,
            provider: CapabilityProvider::new(connector_id.clone().into()),
            connector_id,
            connector_type,
            trust_class: TrustClass::default(),
            per_user: false,
            corrections: BTreeMap::new(),
            authority: Authority::default(),
        }
    }

    /// Whether its configuration lets it offer `capability`.
    pub fn includes(&self, capability: &CapabilityId) -> bool {
        let patterns = &self.authority.include;
        let is_renamed = || self.corrections.values().any(|it| it.id.as_ref() == Some(capability));
        patterns.is_empty()
            || is_renamed()
            || patterns.iter().any(|it| it.matches(capability, &self.connector_id))
    }
}
