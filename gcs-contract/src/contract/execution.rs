//! What a capability needs in order to run: network, files, credentials and programs.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::destination::Destination;
use crate::base::encoding::wire_enum;
use crate::base::id::Name;
use crate::connector::credential::Placement;
use crate::connector::folder::FolderUse;

/// What a capability needs in order to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Execution {
    /// The capability's use of the network.
    pub network: NetworkAccess,
    /// The capability's use of files.
    pub filesystem: FilesystemAccess,
    /// The capability's use of credentials.
    pub credentials: CredentialAccess,
    /// The longest that a call may take, not counting the wait for a person.
    pub timeout_ms: u64,
    /// Whether a call is refused when no sandbox is there.
    pub requires_sandbox: bool,
    /// Where requests may go.
    pub destinations: BTreeSet<Destination>,
    /// The folders that a call may use.
    pub folders: BTreeSet<FolderUse>,
    /// The credentials that requests may carry.
    pub credential_uses: BTreeSet<CredentialUse>,
    /// The programs that carry out a call.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub programs: BTreeSet<Name>,
}

wire_enum! {
    /// A capability's use of the network.
    NetworkAccess {
        /// None.
        None = "none",
        /// The contract's destinations only.
        Declared = "declared",
        /// Any: nothing confines it.
        Unrestricted = "unrestricted",
    }
}

wire_enum! {
    /// A capability's use of files.
    FilesystemAccess {
        /// None.
        None = "none",
        /// The contract's folders only.
        ApplicationScoped = "application_scoped",
        /// Any: nothing confines it.
        Unrestricted = "unrestricted",
    }
}

wire_enum! {
    /// A capability's use of credentials.
    CredentialAccess {
        /// None.
        None = "none",
        /// The contract's credentials, which the intermediary attaches.
        Brokered = "brokered",
        /// Rights that the operating system gave to the host's process.
        OperatingSystemGrant = "operating_system_grant",
    }
}

/// A credential that a contract names, and the only place to which it is sent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CredentialUse {
    /// The credential's name in the connector's configuration.
    pub name: Name,
    /// The origin and path prefix that receive the credential.
    pub audience: Destination,
    /// Where in a request the provider expects the credential. It is used only if the credential's
    /// own placement is `declared`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
}
