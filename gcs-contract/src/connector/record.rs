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
    /// The provider's id, with which the ids of discovered capabilities begin.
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
    /// The connector's name, which is unique within a tenant.
    pub connector_id: ConnectorId,
    /// The connector's kind, such as `openapi` or `files`.
    pub connector_type: Name,
    /// The service, application or device behind the connector.
    pub provider: CapabilityProvider,
    /// How far the provider is trusted.
    pub trust_class: TrustClass,
    /// Whether each user has a connection of their own.
    pub per_user: bool,
    /// An administrator's corrections, by the id or source name of what they correct.
    pub corrections: BTreeMap<String, Correction>,
    /// The most that the connector's contracts may ask for.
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

    /// Whether the configuration lets this connector offer `capability`.
    ///
    /// ```
    /// use gcs_contract::ConnectorRecord;
    ///
    /// let mut connector = ConnectorRecord::new("github".parse()?, "openapi".parse()?);
    /// connector.authority.include.push("github.issues.*".parse()?);
    ///
    /// assert!(connector.includes(&"github.issues.list".parse()?));
    /// assert!(!connector.includes(&"github.repos.delete".parse()?));
    /// # Ok::<(), gcs_contract::Error>(())
    /// ```
    pub fn includes(&self, capability: &CapabilityId) -> bool {
        let patterns = &self.authority.include;
        if patterns.is_empty() {
            return true;
        }

        // An id that an administrator chose in a correction need not match the patterns as well.
        let is_renamed =
            self.corrections.values().any(|correction| correction.id.as_ref() == Some(capability));
        is_renamed || patterns.iter().any(|pattern| pattern.matches(capability, &self.connector_id))
    }
}
