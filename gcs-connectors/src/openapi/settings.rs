//! How an OpenAPI connector is configured, and the authority that follows from that.

use gcs_contract::{
    ConnectorRecord, CredentialReference, Destination, Pattern, ProviderId, Result, TrustClass,
};
use serde::{Deserialize, Serialize};

use crate::settings::{self, CREDENTIAL, is_default};

/// The name of the description among the connector's documents.
pub(super) const DOCUMENT: &str = "description";

/// The settings of an [`OpenApiConnector`](crate::OpenApiConnector).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OpenApiSettings {
    /// The document, in JSON or YAML: a file's path, or an `http` or `https` URL.
    pub source: String,
    /// Where all requests go, in place of the servers that the document names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// The provider, with which capability ids begin. It defaults to the connector's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderId>,
    /// The credential. It is sent to `base_url`, or else to the document's main server only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<CredentialReference>,
    /// If not empty, only the capabilities that match one of these patterns are proposed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<Pattern>,
    /// How far the provider is trusted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trust: TrustClass,
    /// The `execution.timeout_ms` of its contracts. The default is 30 seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Whether unencrypted HTTP may leave this machine.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_plain_http: bool,
    /// Whether host names may resolve to private addresses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_private_network: bool,
}

impl OpenApiSettings {
    /// The document at `source`, a path or URL, with no credential.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    pub(super) fn widen(&self, destination: Destination) -> Destination {
        settings::widen(destination, self.allow_private_network)
    }

    pub(super) fn record(&self, name: &str) -> Result<ConnectorRecord> {
        let mut record = settings::record(name, "openapi", self.provider.as_ref(), self.trust)?;
        let authority = &mut record.authority;
        authority.include.clone_from(&self.include);
        authority.plain_http = self.allow_plain_http;
        match &self.base_url {
            Some(url) => {
                let base =
                    Destination::parse(url).map_err(|error| error.context("the base URL"))?;
                authority.destinations.push(self.widen(base));
            }
            None => authority.discovered_destinations = true,
        }
        if let Some(credential) = &self.credential {
            authority.credentials.insert(CREDENTIAL.parse()?, credential.clone());
        }
        authority.documents.insert(
            DOCUMENT.parse()?,
            settings::document(&self.source, self.allow_private_network)?,
        );
        Ok(record)
    }
}
