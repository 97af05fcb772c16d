//! Lets an AI agent use any tool without being trusted with any.
//!
//! Every operation, whatever its protocol, becomes one [`CapabilityContract`], which a person
//! approves by its hash. A model only proposes calls. Each then takes one road:
//!
//! ```text
//! route → arguments → plan → mandate → policy → look → connection → approval
//!       → intent → execute → sanitize → attest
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
//! # Where names are
//!
//! The root has what the manual and the examples show, and the types in their signatures.
//!
//! | module | has the rest for |
//! | --- | --- |
//! | [`admin`] | the handles that an [`Admin`] gives out, and their values |
//! | [`audit`] | reading and verifying the log |
//! | [`connector`] | writing a connector |
//! | [`contract`] | a contract's parts, reviews, drift and locks |
//! | [`host`] | a host that keeps a home, or shows a review |
//! | [`policy`] | flows, mandates, risks and restrictions |
//! | [`runtime`] | the GCS runtime's plan and records |
//! | [`store`] | writing a store |
//! | [`files`], [`json`] | reading a person's files, and JSON from outside |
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
//! | [`Embedder`] | lets a search go by meaning | `LocalEmbedder` |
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
//! | `toolbox` | `Toolbox`, for a model loop: a budget for the list of tools, filters, and long results in parts |
//! | `scripts` | `run_script` in a `Toolbox` or an `McpServer` |
//! | `embedder` | `LocalEmbedder` |
//! | `openapi` | `OpenApiConnector` |
//! | `graphql` | `GraphQlConnector` |
//! | `grpc` | `GrpcConnector` |
//! | `files` | `FilesConnector` |
//! | `documents` | the text of PDF files and office documents, also in attachments |
//! | `mail`, `calendar`, `contacts`, `notes` | `MailConnector`, `CalendarConnector`, `ContactsConnector`, `NotesConnector` |
//! | `postgres` | `PostgresConnector` and `PostgresStore` |
//! | `mysql` | `MySqlConnector` |
//! | `git` | `GitConnector` |
//! | `imap`, `dav` | `ImapConnector`; `CalDavConnector` and `CardDavConnector` |
//! | `s3`, `mqtt`, `dbus` | `S3Connector`, `MqttConnector`, `DbusConnector` |
//! | `recipes` | `RecipeSettings` and the built-in recipes |
//! | `web` | `WebConnector` |
//! | `bridge` | `BridgeConnector` and the built-in bridges |
//! | `gnus` | `NativeConnector::gnus` and `gaml` |
//! | `import` | `ClientSettings`, which reads MCP clients' settings |
//! | `jwt` | `JwtAuthenticator` |
//! | `team` | `Host::team`: OpenID sign-in, users' own accounts, token exchange |
//! | `alerts`, `desktop-alerts`, `otlp` | what `Host::report` sends |
//! | `backup` | `Host::back_up`, and restoring it |
//! | `keychain` | the operating system's keychain in [`SystemSecrets`] |
//! | `cedar` | `CedarPolicy` and `PolicyFolder` |
//! | `config` | `Config`, `ConfigFile` and `AppliedConfig`, which read, edit and apply `gcs.toml` |
//! | `host` | `Host`, which opens a home with its settings and policies in one call; it needs `cedar`, `config` and `sqlite` |
//! | `sqlite` | `SqliteStore`, `Home` and `SqliteConnector` |
//! | `process` | `ProcessConnector`, child processes and their sandbox |
//! | `wasm` | `WasmConnector` |
//! | `http` | the client behind [`Http`], and OAuth sign-in |
//! | `phone` | no more than a phone needs: local data, web pages, described APIs, `gnus` and `host` |
//! | `testing` | `testing`, with checks for your own connector or store |
//! | `sockets` | `Sockets`, which lends TCP and TLS connections |

pub mod admin;
pub mod audit;
pub mod connector;
pub mod contract;
pub mod host;
pub mod json;
pub mod policy;
pub mod runtime;
pub mod store;

pub use async_trait::async_trait;
#[cfg(feature = "contacts")]
pub use gcs_connectors::ContactsConnector;
#[cfg(any(feature = "contacts", feature = "mail", feature = "notes"))]
pub use gcs_connectors::LocalSettings;
#[cfg(feature = "mail")]
pub use gcs_connectors::MailConnector;
#[cfg(feature = "notes")]
pub use gcs_connectors::NotesConnector;
#[cfg(any(feature = "process", feature = "wasm"))]
pub use gcs_connectors::SandboxSettings;
#[cfg(feature = "documents")]
pub use gcs_connectors::parse_document;
#[cfg(feature = "bridge")]
pub use gcs_connectors::{Bridge, BridgeConnector, BridgeSettings};
#[cfg(feature = "dav")]
pub use gcs_connectors::{CalDavConnector, CardDavConnector, DavSettings};
#[cfg(feature = "calendar")]
pub use gcs_connectors::{CalendarConnector, CalendarSettings};
#[cfg(feature = "dbus")]
pub use gcs_connectors::{DbusConnector, DbusSettings};
#[cfg(feature = "files")]
pub use gcs_connectors::{FilesConnector, FilesSettings};
#[cfg(feature = "gnus")]
pub use gcs_connectors::{Gaml, GnusNode};
#[cfg(feature = "git")]
pub use gcs_connectors::{GitConnector, GitSettings};
#[cfg(feature = "graphql")]
pub use gcs_connectors::{GraphQlConnector, GraphQlSettings};
#[cfg(feature = "grpc")]
pub use gcs_connectors::{GrpcConnector, GrpcSettings};
#[cfg(feature = "imap")]
pub use gcs_connectors::{ImapConnector, ImapSettings};
#[cfg(feature = "mcp")]
pub use gcs_connectors::{McpConnector, McpSettings};
#[cfg(feature = "mqtt")]
pub use gcs_connectors::{MqttConnector, MqttSettings};
#[cfg(feature = "mysql")]
pub use gcs_connectors::{MySqlConnector, MySqlSettings};
#[cfg(any(feature = "mysql", feature = "postgres", feature = "sqlite"))]
pub use gcs_connectors::{NamedQuery, NamedStatement};
pub use gcs_connectors::{NativeConnector, NativeFunction};
#[cfg(feature = "openapi")]
pub use gcs_connectors::{OpenApiConnector, OpenApiSettings};
#[cfg(feature = "postgres")]
pub use gcs_connectors::{PostgresConnector, PostgresSettings};
#[cfg(feature = "process")]
pub use gcs_connectors::{ProcessConnector, ProcessSettings};
#[cfg(feature = "recipes")]
pub use gcs_connectors::{Recipe, RecipeSettings};
#[cfg(feature = "s3")]
pub use gcs_connectors::{S3Connector, S3Settings};
#[cfg(feature = "sqlite")]
pub use gcs_connectors::{SqliteConnector, SqliteSettings};
#[cfg(feature = "wasm")]
pub use gcs_connectors::{WasmConnector, WasmSettings};
#[cfg(feature = "web")]
pub use gcs_connectors::{WebConnector, WebSettings};
pub use gcs_contract::{
    Allowance, ApprovalId, Approvers, Asset, Bound, CallStatus, Caller, Capability,
    CapabilityContract, CapabilityId, Confinement, ConnectorId, ConnectorRecord, Correction,
    CredentialReference, Delivery, Destination, Digest, DryRun, Ed25519Signer, Effect, Error,
    ErrorCode, ErrorKind, Finding, HttpRequest, Identity, Mandate, MandateId, MandateTerms,
    ModelLocation, Name, NetworkAccess, OperationClass, Pattern, Placement, Plan, PrivacyScope,
    PublicKey, Relationship, Restrictions, Result, RouteId, Rule, SanitizedData, SecretLocation,
    Severity, SideEffectClass, Signature, Signer, Step, TenantId, ToolAttestation, ToolProposal,
};
#[cfg(feature = "import")]
pub use gcs_host::ClientSettings;
#[cfg(feature = "sqlite")]
pub use gcs_host::Home;
#[cfg(feature = "jwt")]
pub use gcs_host::JwtAuthenticator;
#[cfg(feature = "embedder")]
pub use gcs_host::LocalEmbedder;
#[cfg(feature = "cedar")]
pub use gcs_host::PolicyFolder;
#[cfg(feature = "config")]
pub use gcs_host::{
    AppliedConfig, Config, ConfigFile, ConnectorConfig, ConnectorKinds, MandateFile, StoreConfig,
};
pub use gcs_host::{
    ApproveOptions, AssistantSettings, Briefing, IdentitySettings, OpenAiAssistant, Shown,
};
#[cfg(feature = "mcp-server")]
pub use gcs_host::{EndpointAccess, McpEndpoint, McpServer, ServeSettings, serve_http};
#[cfg(feature = "host")]
pub use gcs_host::{Host, Warning};
#[cfg(feature = "toolbox")]
pub use gcs_host::{Offer, ToolMode, ToolReply, Toolbox, ToolboxSettings};
#[cfg(all(feature = "process", target_os = "linux"))]
pub use gcs_intermediary::LinuxSandbox;
#[cfg(feature = "postgres")]
pub use gcs_intermediary::PostgresStore;
#[cfg(feature = "sockets")]
pub use gcs_intermediary::Sockets;
#[cfg(feature = "sqlite")]
pub use gcs_intermediary::SqliteStore;
#[cfg(feature = "testing")]
pub use gcs_intermediary::testing;
pub use gcs_intermediary::{
    Admin, Admitted, Answer, ApprovalRequest, Approver, AssetSink, Assistant, Attendant,
    AuthRequest, Authenticator, Batch, Builder, CallOutcome, CallRequest, Cancellation,
    CatalogEntry, Clock, Commit, Confined, Connection, Connector, DetectRequest, Detection,
    Detector, Discovery, Embedder, Event, Events, Folder, Grant, Health, Http, Intermediary,
    KeepRequest, Lasting, Launch, LentFile, Limits, LogEntry, LogRange, MemoryGate, MemoryStore,
    NetworkSettings, Notice, Output, Permit, PlanRequest, Progress, Question, Record, Reply,
    Resolver, Reviewer, RightToAnswer, Sandbox, Scan, SearchRequest, SecretRequest, SecretSource,
    Store, SuggestRequest, SystemClock, SystemSecrets, Tokens, Tool, ToolIntermediary, ToolResult,
    copy_store, files, sanitize_html, sanitize_text,
};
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

    #[doc = include_str!("../../docs/program.md")]
    struct Program;

    #[doc = include_str!("../../docs/embedding.md")]
    struct Embedding;

    #[doc = include_str!("../../docs/runtime.md")]
    struct Runtime;

    #[doc = include_str!("../../docs/bridges.md")]
    struct Bridges;

    #[doc = include_str!("../../docs/writing-a-connector.md")]
    struct WritingAConnector;
}
