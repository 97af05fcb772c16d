//! Lets an AI agent use any tool without being trusted with any.
//!
//! Every operation, whatever its protocol, becomes one [`CapabilityContract`], which a person
//! approves by its hash. A model only proposes calls. Each then takes one road:
//!
//! ```text
//! proposal → route → arguments → plan → policy → approval → intent → execute → sanitize → attest
//! ```
//!
//! # Two handles
//!
//! A [`Builder`] makes an [`Intermediary`], which makes calls, and an [`Admin`], which decides what
//! may be called. Code that holds only the first cannot approve anything.
//!
//! ```
//! use gcs_capability::{
//!     Answer, Builder, CallRequest, CallStatus, Caller, ModelLocation, NativeConnector, Pattern, Reviewer,
//!     ToolIntermediary, ToolProposal,
//! };
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Lamp {
//!     on: bool,
//! }
//!
//! async fn switch(lamp: Lamp) -> Result<bool, std::io::Error> {
//!     Ok(lamp.on)
//! }
//!
//! # #[tokio::main] async fn main() -> gcs_capability::Result<()> {
//! let (tools, admin) = Builder::new().build()?;
//! admin.add_connector(NativeConnector::new("house")?.write("lamp.switch", "Switches the lamp.", switch)).await?;
//!
//! let proposal = ToolProposal::new("lamp.switch", serde_json::json!({ "on": true }));
//! let request = CallRequest::new(Caller::new("agent").with_model(ModelLocation::Local), proposal);
//! assert_eq!(tools.call(request.clone()).await.status, CallStatus::Denied);
//!
//! // A person approves the contract...
//! admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
//! assert_eq!(tools.call(request.clone()).await.status, CallStatus::ApprovalPending);
//!
//! // ...and, because it changes something, this one call.
//! let waiting = &admin.approvals().await?[0];
//! admin.answer(&waiting.approval_id, &Answer::allow("owner")).await?;
//! assert_eq!(tools.call(request).await.status, CallStatus::Completed);
//! # Ok(()) }
//! ```
//!
//! # What a host can plug in
//!
//! | trait | does | ships with |
//! | --- | --- | --- |
//! | [`Connector`] | speaks a protocol | APIs, programs, databases, a person's own data |
//! | [`PolicyEngine`] | allows, asks or denies | [`DefaultPolicy`] |
//! | [`Store`] | keeps records and the log | memory, SQLite, PostgreSQL |
//! | [`Approver`] | asks a person | |
//! | [`Attendant`] | follows a call, and answers its provider's questions | |
//! | [`Assistant`] | proposes better terms in review | [`OpenAiAssistant`] |
//! | [`Detector`] | flags suspect text in results | rules against injections |
//! | [`Sandbox`] | confines child processes | |
//! | [`Authenticator`] | maps bearer tokens to callers | [`Tokens`] |
//! | [`SecretSource`] | resolves credential references | [`SystemSecrets`] |
//! | [`Signer`], [`Clock`], [`Resolver`] | sign, tell the time, look up names | Ed25519, the system's |
//!
//! # Features
//!
//! All but `testing` are on by default, and none changes how a call is judged.
//!
//! | feature | adds |
//! | --- | --- |
//! | `mcp` | `McpConnector` |
//! | `mcp-server` | `McpServer` |
//! | `openapi` | `OpenApiConnector` |
//! | `graphql` | `GraphQlConnector` |
//! | `grpc` | `GrpcConnector` |
//! | `files` | `FilesConnector` |
//! | `documents` | the text of PDF and DOCX files and attachments |
//! | `mail`, `calendar`, `contacts`, `notes` | `MailConnector`, `CalendarConnector`, `ContactsConnector`, `NotesConnector` |
//! | `postgres` | `PostgresConnector` and `PostgresStore` |
//! | `web` | `WebConnector` |
//! | `bridge` | `BridgeConnector` and the built-in bridges |
//! | `gnus` | `NativeConnector::gnus` and `gaml` |
//! | `import` | `ClientSettings`, which reads MCP clients' settings |
//! | `jwt` | `JwtAuthenticator` |
//! | `keychain` | the operating system's keychain in [`SystemSecrets`] |
//! | `cedar` | `CedarPolicy` and `PolicyFolder` |
//! | `config` | `Config`, `ConfigFile` and `AppliedConfig`, which read, edit and apply `gcs.toml` |
//! | `host` | `Host`, which opens a home with its settings and policies in one call; it needs `cedar`, `config` and `sqlite` |
//! | `sqlite` | `SqliteStore`, `Home` and `SqliteConnector` |
//! | `process` | `ProcessConnector`, child processes and their sandbox |
//! | `wasm` | `WasmConnector` |
//! | `http` | the client behind [`Http`], and OAuth sign-in |
//! | `testing` | `testing`, with checks for your own connector or store |
//! | `sockets` | `Sockets`, which lends TCP and TLS connections |

pub use async_trait::async_trait;
#[cfg(feature = "contacts")]
pub use gcs_connectors::ContactsConnector;
#[cfg(any(feature = "contacts", feature = "mail", feature = "notes"))]
pub use gcs_connectors::LocalSettings;
#[cfg(feature = "mail")]
pub use gcs_connectors::MailConnector;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use gcs_connectors::NamedQuery;
#[cfg(feature = "notes")]
pub use gcs_connectors::NotesConnector;
#[cfg(any(feature = "process", feature = "wasm"))]
pub use gcs_connectors::SandboxSettings;
#[cfg(any(feature = "graphql", feature = "grpc", feature = "openapi"))]
pub use gcs_connectors::kinds_of;
#[cfg(feature = "documents")]
pub use gcs_connectors::parse_document;
#[cfg(feature = "bridge")]
pub use gcs_connectors::{Bridge, BridgeAuthority, BridgeConnector, BridgeSettings};
#[cfg(feature = "calendar")]
pub use gcs_connectors::{CalendarConnector, CalendarSettings};
#[cfg(feature = "files")]
pub use gcs_connectors::{FilesConnector, FilesSettings};
#[cfg(feature = "gnus")]
pub use gcs_connectors::{Gaml, GnusNode};
#[cfg(feature = "graphql")]
pub use gcs_connectors::{GraphQlConnector, GraphQlSettings};
#[cfg(feature = "grpc")]
pub use gcs_connectors::{GrpcConnector, GrpcSettings};
#[cfg(feature = "mcp")]
pub use gcs_connectors::{McpConnector, McpSettings};
pub use gcs_connectors::{NativeConnector, NativeFunction, is_url};
#[cfg(feature = "openapi")]
pub use gcs_connectors::{OpenApiConnector, OpenApiSettings};
#[cfg(feature = "postgres")]
pub use gcs_connectors::{PostgresConnector, PostgresSettings};
#[cfg(feature = "process")]
pub use gcs_connectors::{ProcessConnector, ProcessSettings};
#[cfg(feature = "sqlite")]
pub use gcs_connectors::{SqliteConnector, SqliteSettings};
#[cfg(feature = "wasm")]
pub use gcs_connectors::{WasmConnector, WasmSettings};
#[cfg(feature = "web")]
pub use gcs_connectors::{WebConnector, WebSettings};
pub use gcs_contract::{
    Amendment, ApprovalId, ApprovalRule, ApprovalRules, Asset, AssetType, AttestationClaims,
    Authority, Body, CallStatus, CallSubject, Caller, Capability, CapabilityContract, CapabilityId,
    CapabilityProvider, ChainHead, Change, Checkpoint, Confinement, ConnectorId, ConnectorRecord,
    Correction, Cost, CredentialAccess, CredentialReference, CredentialUse, Delivery, Destination,
    DeterminismClass, Digest, DocumentSource, Drift, DryRun, Ed25519Signer, Effect, Envelope,
    Error, ErrorCode, ErrorKind, EventRecord, Execution, Export, FileAccess, FileMode,
    FilesystemAccess, Finding, Flow, FolderReference, FolderUse, FormatVersion, Grade, GrantTerms,
    HttpRequest, Inference, Label, Lockfile, LogEvent, LogFault, LogFaultKind, LogPosition,
    LogRecord, LogSummary, LogVerifier, Media, MemoryTrust, ModelLocation, Name, NetworkAccess,
    OAuthSettings, Operation, OperationClass, OutputSchema, Part, Pattern, Permission, Placement,
    Plan, Privacy, PrivacyScope, Problem, Problems, Program, ProviderId, ProviderRef,
    ProviderSignature, PublicKey, Reach, Relation, Relationship, Replication, Resources,
    Restrictions, Result, Review, ReviewRule, ReviewState, ReviewedItem, RiskFlag, RouteNote, Rule,
    Salt, SanitizedData, Sealed, SecretLocation, SessionLabels, Severity, SideEffectClass,
    Signature, Signer, SigningDomain, SimulatedEffects, Source, SourceKind, StandingGrant, Step,
    StripReport, TenantId, ToolAttestation, ToolProposal, Training, TrustClass, ValidContract,
    Version, canonical, json, wire_schemas,
};
#[cfg(feature = "sqlite")]
pub use gcs_host::Home;
#[cfg(feature = "jwt")]
pub use gcs_host::JwtAuthenticator;
#[cfg(feature = "cedar")]
pub use gcs_host::PolicyFolder;
#[cfg(feature = "host")]
pub use gcs_host::{
    Added, CredentialGiven, Host, HostBuilder, HostConnectors, HostCredentials, StoreRestored,
    Warning,
};
#[cfg(feature = "config")]
pub use gcs_host::{
    AppliedConfig, Config, ConfigFile, ConnectorConfig, ConnectorKinds, NetworkConfig, StoreConfig,
};
pub use gcs_host::{
    ApproveOptions, AssistantSettings, Attention, Decided, IdentitySettings, OpenAiAssistant,
    Reclassified, ReviewForms, Reviews, RolledBack, Selection, Shown, Verdict,
};
#[cfg(feature = "import")]
pub use gcs_host::{ClientSettings, ImportedServer, looks_like_secret};
#[cfg(feature = "mcp-server")]
pub use gcs_host::{EndpointAccess, McpEndpoint, McpServer, ServeSettings, ToolMode};
#[cfg(all(feature = "host", feature = "import"))]
pub use gcs_host::{ImportOptions, Imported};
#[cfg(all(feature = "process", target_os = "linux"))]
pub use gcs_intermediary::LinuxSandbox;
#[cfg(feature = "postgres")]
pub use gcs_intermediary::PostgresStore;
#[cfg(feature = "sqlite")]
pub use gcs_intermediary::SqliteStore;
#[cfg(feature = "testing")]
pub use gcs_intermediary::testing;
pub use gcs_intermediary::{
    Admin, Admitted, Adoption, AdoptionPlan, Answer, ApprovalRequest, ApprovalState,
    ApprovedContract, Approver, Archived, AssetSink, Assistant, Attendant, AuditLog, AuthRequest,
    Authenticator, Batch, Budget, BudgetShare, Builder, CallOutcome, CallRequest, Cancellation,
    CatalogEntry, Clock, Commit, Confined, Connection, Connector, ConnectorStatus,
    ContractProposal, ContractVersion, Copied, CredentialRecord, CredentialTerms, Deposit,
    DetectRequest, Detection, Detector, Discovery, DiscoveryReport, Event, Events, Expect, Folder,
    FolderEntry, Grant, Group, GroupMember, Health, Http, HttpResponse, Inspection, Intermediary,
    KeepRequest, Lasting, Launch, LentFile, Limits, Listing, LockCheck, LogEntry, LogQuery,
    LogRange, MemoryGate, MemoryStore, NetworkSettings, NewCredential, Notice, Output, Permit,
    PlanRequest, Progress, Question, REDACTION_MARKER, Record, RecordWrite, Reply, Reputation,
    Resolver, Restored, Reviewer, Revocation, RightToAnswer, Sandbox, Scan, SearchRequest,
    SecretKeeping, SecretRequest, SecretSource, Session, Skipped, Store, SuggestRequest, Supplier,
    SystemClock, SystemSecrets, TokenRecord, Tokens, Tool, ToolIntermediary, ToolResult, Trial,
    Trim, blocking, copy_store, files, reveal_text, sample_arguments, sanitize_html, sanitize_text,
};
#[cfg(feature = "process")]
pub use gcs_intermediary::{Child, ChildControl, CommandOutput};
#[cfg(feature = "http")]
pub use gcs_intermediary::{LoginFlow, LoginPrompt};
#[cfg(feature = "sockets")]
pub use gcs_intermediary::{Socket, Sockets};
#[cfg(feature = "cedar")]
pub use gcs_policy::CedarPolicy;
pub use gcs_policy::{Decision, DefaultPolicy, PolicyEngine, PolicyRequest};
pub use secrecy::{ExposeSecret, SecretBox, SecretString};
pub use {schemars, serde_json};

/// Ways to take a safeguard away.
pub mod danger {
    pub use gcs_policy::danger::AllowAll;
}

/// Compiles and runs the Rust in the manual as tests.
#[cfg(all(doctest, feature = "files", feature = "host"))]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;

    #[doc = include_str!("../../docs/embedding.md")]
    struct Embedding;

    #[doc = include_str!("../../docs/bridges.md")]
    struct Bridges;

    #[doc = include_str!("../../docs/writing-a-connector.md")]
    struct WritingAConnector;
}
