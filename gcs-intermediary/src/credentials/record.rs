//! What is kept of a credential.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gcs_contract::{
    ConnectorId, Destination, Error, ErrorKind, FormatVersion, Name, OAuthSettings, Pattern,
    Permission, ProviderId, Result, SecretLocation, SigningDomain, TenantId,
};
use serde::{Deserialize, Serialize};

use crate::base::random_hex;
use crate::node::Node;
use crate::store::{Record, keys, records};

/// Who may use a credential, and for what. The default is everybody in the tenant, for anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CredentialTerms {
    /// The only user.
    pub user: Option<String>,
    /// The only workspace.
    pub workspace: Option<String>,
    /// If not empty, the only capabilities.
    pub capabilities: Vec<Pattern>,
    /// If not empty, the only permissions that a contract which uses it may need.
    pub scopes: BTreeSet<Permission>,
    /// When it stops being used, in milliseconds since the Unix epoch.
    pub expires_at_ms: Option<u64>,
}

/// Where the broker has the host's secret source keep a new secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SecretKeeping {
    /// In the operating system's keychain.
    Keychain,
    /// In an owner-only file in this folder, unencrypted.
    Folder(PathBuf),
    /// Under a key of the host's own secret source.
    Host,
}

impl SecretKeeping {
    pub(crate) fn new_location(&self, connector: &ConnectorId) -> Result<SecretLocation> {
        let name = format!("{connector}-{}", random_hex::<12>()?);
        Ok(match self {
            Self::Keychain => SecretLocation::Keychain(name),
            Self::Folder(folder) => SecretLocation::File(folder.join(name)),
            Self::Host => SecretLocation::Host(name),
        })
    }
}

/// One user's credential for one connector. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CredentialRecord {
    /// The record's format.
    pub format_version: FormatVersion,
    /// The tenant.
    pub tenant: TenantId,
    /// The connector.
    pub connector_id: ConnectorId,
    /// Its provider when the credential was given.
    pub provider_id: ProviderId,
    /// The credential's name there.
    pub name: Name,
    /// Who may use it, and for what.
    pub terms: CredentialTerms,
    /// The only addresses that get it: the connector's when it was given.
    pub audiences: BTreeSet<Destination>,
    /// Where the secret is.
    pub location: SecretLocation,
    /// Who gave it.
    pub given_by: String,
    /// When, in milliseconds since the Unix epoch.
    pub given_at_ms: u64,
    /// Whether the broker put the secret there, and so removes it again.
    pub(crate) is_kept: bool,
    pub(crate) oauth: Option<SignIn>,
}

/// What is not secret of an OAuth sign-in: how its tokens are renewed and revoked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SignIn {
    pub(super) issuer: Option<String>,
    pub(super) token_endpoint: Endpoint,
    pub(super) revocation_endpoint: Option<Endpoint>,
    pub(super) client_id: String,
    /// Whether the client's secret goes in the form, and not in a header.
    pub(super) posts_secret: bool,
    /// Whether the client acts for itself, and so needs no refresh token.
    pub(super) is_client: bool,
    pub(super) resource: Option<String>,
    pub(super) scopes: BTreeSet<String>,
    /// Those of them that were not granted.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) withheld: BTreeSet<String>,
    /// What the person gave, for the next sign-in.
    pub(super) settings: OAuthSettings,
}

impl SignIn {
    /// Whether it was made at the server that `settings` name, without the person having chosen that.
    pub(super) fn followed(&self, settings: &OAuthSettings) -> bool {
        let was_chosen = self.settings.issuer.is_some() || !self.settings.endpoints.is_empty();
        let has_issuer = settings.issuer.is_some() && settings.issuer == self.issuer;
        let has_endpoint =
            settings.endpoints.get("token_endpoint") == Some(&self.token_endpoint.url);
        !was_chosen && (has_issuer || has_endpoint)
    }
}

/// An authorization server's address, with the kind of network that it was allowed on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Endpoint {
    pub(super) url: String,
    pub(super) to: Destination,
}

impl CredentialRecord {
    /// The OAuth scopes that were asked for, if somebody signed in for this credential.
    pub fn oauth_scopes(&self) -> Option<&BTreeSet<String>> {
        self.oauth.as_ref().map(|sign_in| &sign_in.scopes)
    }

    /// Those of them that the person or the provider did not grant. Calls that need one will be refused.
    pub fn withheld_scopes(&self) -> impl Iterator<Item = &String> {
        self.oauth.iter().flat_map(|sign_in| &sign_in.withheld)
    }

    pub(crate) fn key(&self) -> String {
        keys::credential(&self.tenant, &self.connector_id, &self.name, self.terms.user.as_deref())
    }

    /// Reads a stored record. It is signed, since it can name a command to run and an address to
    /// send a token to.
    pub(super) fn open(node: &Node, stored: &Record) -> Result<Self> {
        match node.keys.open::<Self>(SigningDomain::Credential, &stored.value) {
            Ok(record) if record.key() == stored.key => Ok(record),
            _ => Err(Error::new(ErrorKind::Integrity, "a stored credential was tampered with")),
        }
    }
}

/// The sound records whose keys start with `prefix`, oldest first.
pub(crate) async fn read_credentials(node: &Node, prefix: String) -> Result<Vec<CredentialRecord>> {
    let stored = records::scan_all(node.store(), prefix).await?;
    let opened = stored.iter().filter_map(|stored| CredentialRecord::open(node, stored).ok());

    let mut credentials: Vec<_> = opened.collect();
    credentials.sort_by_key(|record| record.given_at_ms);
    Ok(credentials)
}
