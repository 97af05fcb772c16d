//! What is known of a connector: who supplies it, and the most that its configuration allows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::correction::Correction;
use crate::credential::CredentialReference;
use crate::destination::Destination;
use crate::digest::Digest;
use crate::error::Result;
use crate::id::{CapabilityId, ConnectorId, Name, ProviderId};
use crate::pattern::Pattern;
use crate::program::Program;
use crate::signing::PublicKey;
use crate::wire::{FormatVersion, wire_enum};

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

/// What a connector's configuration allows. The default allows nothing outside the process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Authority {
    /// If not empty, only the capabilities that match one of these patterns.
    pub include: Vec<Pattern>,
    /// Where requests may go.
    pub destinations: Vec<Destination>,
    /// Whether contracts may also name other destinations, such as the servers that an API
    /// description lists. Nothing is sent to one before its contract is approved.
    pub discovered_destinations: bool,
    /// Whether unencrypted HTTP may leave this machine.
    pub plain_http: bool,
    /// The descriptions that the connector may read in order to discover.
    pub documents: BTreeMap<Name, DocumentSource>,
    /// This machine's values for the folders that contracts name.
    pub folders: BTreeMap<Name, FolderReference>,
    /// This machine's values for the credentials that contracts name.
    pub credentials: BTreeMap<Name, CredentialReference>,
    /// This machine's commands for the programs that contracts name.
    pub programs: BTreeMap<Name, Program>,
    /// Whether it may use any method outside a call, as a protocol with sessions must.
    pub sessions: bool,
    /// Whether only reads are allowed.
    pub read_only: bool,
    /// Whether contracts may declare network, file or credential access that nothing confines.
    pub unconfined: bool,
}

/// Where an API description is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DocumentSource {
    /// A file.
    File(PathBuf),
    /// A URL, fetched without credentials.
    Url {
        /// The whole URL.
        url: String,
        /// Its origin, which redirects may not leave.
        origin: Destination,
    },
    /// The files in a folder, at any depth, to which a description may refer.
    Folder {
        /// The folder.
        path: PathBuf,
        /// The endings of the files' names, in lower case and without the dot.
        extensions: Vec<String>,
    },
    /// The URLs to which a description may refer. They are fetched without credentials.
    Site(Destination),
}

/// A folder on this machine, or one file, which is then lent as a folder that holds only it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FolderReference {
    /// Where it is.
    pub path: PathBuf,
    /// Whether a contract may ask to change its files.
    pub writable: bool,
    /// Whether names that start with a dot can be seen.
    pub show_hidden: bool,
}

impl FolderReference {
    /// A read-only folder whose dotfiles are hidden.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), writable: false, show_hidden: false }
    }
}

/// This machine's values for the names in one contract. An approval covers their hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Resources {
    /// The folders that the contract names.
    pub folders: BTreeMap<Name, FolderReference>,
    /// The credentials that the contract names.
    pub credentials: BTreeMap<Name, CredentialReference>,
    /// The programs that the contract names.
    pub programs: BTreeMap<Name, Program>,
}

impl Resources {
    /// The SHA-256 hash of the canonical JSON. Fails if a path is not Unicode.
    pub fn hash(&self) -> Result<Digest> {
        Digest::sha256_of(self)
    }
}
