//! The smaller sections of a contract: its provider, operation, privacy, approval rules and source.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::encoding::wire_enum;
use crate::base::id::{ConnectorId, Name, ProviderId};
use crate::base::operation::{ApprovalRule, OperationClass, SideEffectClass};
use crate::base::signing::{PublicKey, Signature};
use crate::privacy::restrictions::PrivacyScope;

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
    /// What the operation changes.
    pub side_effect_class: SideEffectClass,
    /// What the operation's result depends on.
    pub determinism_class: DeterminismClass,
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
    /// The scopes in which a caller may be. A caller in any other is denied.
    pub supported_scopes: BTreeSet<PrivacyScope>,
    /// The scope of a caller who names none.
    pub default_scope: PrivacyScope,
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

/// The provider's own name for an operation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Source {
    /// The name, such as that of an MCP tool, or `GET /items/{id}`.
    pub name: String,
    /// Whether the provider offers it as an operation, a resource or a prompt.
    #[serde(default, skip_serializing_if = "SourceKind::is_operation")]
    pub kind: SourceKind,
}

wire_enum! {
    /// What a provider offers a capability as. Every kind is reviewed, checked and logged alike.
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
        /// What a provider tells models about all of its tools. The text is the description.
        Instructions = "instructions",
    }
}

impl SourceKind {
    fn is_operation(&self) -> bool {
        *self == Self::Operation
    }
}

/// A provider's signature of a contract's `manifest_hash`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ProviderSignature {
    /// The provider's key.
    pub public_key: PublicKey,
    /// The key's signature of the text of `manifest_hash`.
    pub signature: Signature,
}

impl ProviderSignature {
    /// A signature that a provider published.
    pub fn new(public_key: PublicKey, signature: Signature) -> Self {
        Self { public_key, signature }
    }
}
