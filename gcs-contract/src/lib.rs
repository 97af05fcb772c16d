//! The vocabulary of the GCS Capability System.
//!
//! Contracts, proposals, plans and attestations, with the rules by which they are hashed, signed
//! and validated. Nothing here does I/O or needs an async runtime, so an auditor can verify a log
//! with this crate alone.

mod asset;
mod attestation;
mod caller;
pub mod canonical;
mod chain;
mod connector;
mod contract;
mod correcting;
mod correction;
mod credential;
mod destination;
mod digest;
mod drift;
mod dry_run;
mod error;
mod flow;
mod id;
pub mod json;
mod json_schema;
mod labels;
mod lockfile;
mod log;
mod log_verifier;
mod output_schema;
mod pattern;
mod plan;
mod privacy;
mod problem;
mod program;
mod review;
mod route;
mod sanitized;
mod signing;
mod standing;
mod terms;
mod validate;
mod wire;
mod wire_schemas;

pub use asset::{Asset, AssetType, Relation, Relationship};
pub use attestation::{AttestationClaims, CallStatus, CallSubject, Salt, ToolAttestation};
pub use caller::{Caller, ModelLocation, ToolProposal};
pub use chain::{ChainHead, Checkpoint, LogPosition};
pub use connector::{
    Authority, CapabilityProvider, ConnectorRecord, DocumentSource, FolderReference, Resources,
    TrustClass,
};
pub use contract::{Capability, CapabilityContract};
pub use correction::{Amendment, Correction};
pub use credential::{CredentialReference, OAuthSettings, Placement, SecretLocation};
pub use destination::{Destination, Reach};
pub use digest::Digest;
pub use drift::{Change, Drift, Grade};
pub use dry_run::{DryRun, Effect, RiskFlag, RouteNote, Rule, SimulatedEffects};
pub use error::{Delivery, Error, ErrorCode, ErrorKind, Result};
pub use flow::{Flow, FlowDestination};
pub use id::{
    ApprovalId, CapabilityId, ConnectorId, Name, Permission, ProviderId, TenantId, Version,
};
pub use json_schema::SchemaValidator;
pub use labels::{Label, SessionLabels};
pub use lockfile::Lockfile;
pub use log::{EventRecord, LogEvent, LogRecord};
pub use log_verifier::{LogFault, LogFaultKind, LogSummary, LogVerifier};
pub use output_schema::OutputSchema;
pub use pattern::Pattern;
pub use plan::{Body, Envelope, FileAccess, FileMode, HttpRequest, Plan, Step};
pub use privacy::{
    Export, Inference, MemoryTrust, PrivacyScope, Replication, Restrictions, Training,
};
pub use problem::{Problem, Problems};
pub use program::{Confinement, Program};
pub use review::{Review, ReviewState, ReviewedItem};
pub use route::RouteId;
pub use sanitized::{Finding, Media, Part, SanitizedData, Severity, StripReport};
pub use signing::{Ed25519Signer, PublicKey, Sealed, Signature, Signer, SigningDomain};
pub use standing::{GrantTerms, StandingGrant};
pub use terms::{
    ApprovalRule, ApprovalRules, Cost, CredentialAccess, CredentialUse, DeterminismClass,
    Execution, FilesystemAccess, FolderUse, NetworkAccess, Operation, OperationClass, Privacy,
    ProviderRef, ProviderSignature, ReviewRule, SideEffectClass, Source, SourceKind,
};
pub use validate::ValidContract;
pub use wire::FormatVersion;
pub use wire_schemas::wire_schemas;
