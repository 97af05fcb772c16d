//! What is kept of a credential.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gcs_contract::{
    ConnectorId, Destination, Digest, Error, ErrorKind, FormatVersion, Name, Pattern, Permission,
    ProviderId, Result, Sealed, SecretLocation, SigningDomain, TenantId,
};
use serde::{Deserialize, Serialize};

use super::token::OAuthGrant;
use crate::services::{Services, random_hex};
use crate::store::{Record, records};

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
#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub(crate) oauth: Option<OAuthGrant>,
}

impl CredentialRecord {
    /// The OAuth scopes that were asked for, if somebody signed in for it.
    pub fn oauth_scopes(&self) -> Option<&BTreeSet<String>> {
        self.oauth.as_ref().map(|it| &it.scopes)
    }

    pub(crate) fn key(&self) -> String {
        key_of(&self.tenant, &self.connector_id, &self.name, self.terms.user.as_deref())
    }

    /// It is signed, since it can name a command to run and an address to send a token to.
    pub(crate) fn open(services: &Services, stored: &Record) -> Result<Self> {
        let opened = Sealed::from_line(&stored.value)
            .and_then(|it| it.open::<Self>(SigningDomain::Credential, &services.node_keys));
        opened.ok().filter(|it| it.key() == stored.key).ok_or_else(|| {
            Error::new(ErrorKind::Integrity, "a stored credential was tampered with")
        })
    }
}

pub(crate) fn prefix_of(tenant: &TenantId) -> String {
    format!("credential/{tenant}/")
}

pub(crate) fn key_of(
    tenant: &TenantId,
    connector: &ConnectorId,
    name: &Name,
    user: Option<&str>,
) -> String {
    let whose =
        user.map_or_else(|| "all".into(), |user| Digest::sha256(user.as_bytes()).to_string());
    format!("{}{connector}/{name}/{whose}", prefix_of(tenant))
}

/// Oldest first.
pub(crate) async fn read_all(services: &Services, prefix: String) -> Result<Vec<CredentialRecord>> {
    let stored = records::scan_all(&*services.store, prefix).await?;
    let mut all: Vec<_> =
        stored.iter().filter_map(|it| CredentialRecord::open(services, it).ok()).collect();
    all.sort_by_key(|it| it.given_at_ms);
    Ok(all)
}
