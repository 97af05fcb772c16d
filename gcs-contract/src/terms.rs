//! The parts of a contract.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::credential::Placement;
use crate::destination::Destination;
use crate::id::{ConnectorId, Name, ProviderId};
use crate::privacy::PrivacyScope;
use crate::signing::{PublicKey, Signature};
use crate::wire::wire_enum;

/// Who supplies a capability, and through which connector.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ProviderRef {
    /// The provider.
    pub provider_id: ProviderId,
    /// The connector.
    pub connector_id: ConnectorId,
    /// The connector's kind.
    pub connector_type: Name,
}

/// What kind of thing a capability does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Operation {
    /// Read, write, delete or execute.
    pub class: OperationClass,
    /// What it changes.
    pub side_effect_class: SideEffectClass,
    /// What its result depends on.
    pub determinism_class: DeterminismClass,
}

wire_enum! {
    /// The class of an operation, least dangerous first. All but `read` are mutations.
    OperationClass {
        /// Changes nothing. Only reads are retried, or run unasked by default.
        Read = "read",
        /// Creates or changes something.
        Write = "write",
        /// Removes something.
        Delete = "delete",
        /// Runs code or a command.
        Execute = "execute",
    }
}

wire_enum! {
    /// What an operation changes.
    SideEffectClass {
        /// Nothing.
        None = "none",
        /// The provider's or this machine's state.
        StateChange = "state_change",
        /// State, in a way that may not be undone.
        Destructive = "destructive",
        /// It sends something to other people.
        Communication = "communication",
        /// It moves or spends money.
        Financial = "financial",
    }
}

wire_enum! {
    /// What an operation's result depends on.
    DeterminismClass {
        /// The arguments alone.
        Deterministic = "deterministic",
        /// The arguments and the state of the source.
        SourceDependent = "source_dependent",
        /// More than that.
        Nondeterministic = "nondeterministic",
    }
}

/// The scopes in which a capability may run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Privacy {
    /// A caller in any other scope is denied.
    pub supported_scopes: BTreeSet<PrivacyScope>,
    /// The scope of a caller who names none.
    pub default_scope: PrivacyScope,
}

/// What a capability needs in order to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Execution {
    /// Its use of the network.
    pub network: NetworkAccess,
    /// Its use of files.
    pub filesystem: FilesystemAccess,
    /// Its use of credentials.
    pub credentials: CredentialAccess,
    /// The longest that a call may take, not counting the wait for a person.
    pub timeout_ms: u64,
    /// Whether it must not run outside a sandbox.
    pub requires_sandbox: bool,
    /// Where its requests may go.
    pub destinations: BTreeSet<Destination>,
    /// The folders that it may use.
    pub folders: BTreeSet<FolderUse>,
    /// The credentials that its requests may carry.
    pub credential_uses: BTreeSet<CredentialUse>,
    /// The programs that carry it out.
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

/// A folder that a contract names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FolderUse {
    /// Its name in the connector's configuration.
    pub name: Name,
    /// Whether its files may be changed.
    pub writable: bool,
}

impl FolderUse {
    /// The use of the connector's folder `name`.
    pub fn new(name: Name, writable: bool) -> Self {
        Self { name, writable }
    }
}

/// A credential that a contract names, and the only place to which it is sent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CredentialUse {
    /// Its name in the connector's configuration.
    pub name: Name,
    /// The origin and path prefix that receive it.
    pub audience: Destination,
    /// Where the provider expects it. That counts only if the credential leaves it to the contract.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
}

/// When a person must decide.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ApprovalRules {
    /// Who may approve the contract.
    pub discovery: ReviewRule,
    /// The rule for each call of a read.
    pub read: ApprovalRule,
    /// The rule for each call of a mutation.
    pub mutation: ApprovalRule,
}

wire_enum! {
    /// Who may approve a contract.
    ReviewRule {
        /// A user or an administrator.
        UserOrAdmin = "user_or_admin",
        /// An administrator.
        Admin = "admin",
    }
}

wire_enum! {
    /// Whether a call needs a person's approval.
    ApprovalRule {
        /// The capability makes no such calls.
        NotApplicable = "not_applicable",
        /// Policy decides.
        PolicyDependent = "policy_dependent",
        /// Every time, even if policy would allow the call.
        Required = "required",
    }
}

/// The provider's own name for an operation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Source {
    /// Such as an MCP tool's name, or `GET /items/{id}`.
    pub name: String,
    /// What the provider offers it as.
    #[serde(default, skip_serializing_if = "SourceKind::is_operation")]
    pub kind: SourceKind,
}

wire_enum! {
    /// What a capability is offered as. All take the same road.
    #[derive(Default)]
    SourceKind {
        /// Something that a model calls.
        #[default]
        Operation = "operation",
        /// A document, whose name is its URI.
        Resource = "resource",
        /// Documents whose URIs fit a template. The argument `uri` picks one.
        ResourceTemplate = "resource_template",
        /// Messages that a person inserts into a conversation.
        Prompt = "prompt",
    }
}

impl SourceKind {
    fn is_operation(&self) -> bool {
        *self == Self::Operation
    }
}

/// What one call is expected to cost.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cost {
    /// The amount, in millionths of the unit.
    pub micros: u64,
    /// The unit, such as `usd`.
    pub unit: Name,
}

impl Cost {
    /// A cost of `micros` millionths of `unit`.
    pub fn new(micros: u64, unit: Name) -> Self {
        Self { micros, unit }
    }
}

/// A provider's signature of a contract's `manifest_hash`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ProviderSignature {
    /// The provider's key.
    pub public_key: PublicKey,
    /// Its signature of the hash's text.
    pub signature: Signature,
}

impl ProviderSignature {
    /// A signature that a provider published.
    pub fn new(public_key: PublicKey, signature: Signature) -> Self {
        Self { public_key, signature }
    }
}
