//! The Tool Intermediary of the GCS Capability System: the one road that every call takes.
//!
//! ```text
//! proposal → route → arguments → plan → policy → approval → intent → execute → sanitize → attest
//! ```
//!
//! This crate enforces, and knows no provider's protocol. A [`Builder`] makes two handles: an
//! [`Intermediary`] that makes calls, and an [`Admin`] that decides what may be called.

mod admin;
mod approval;
mod approval_desk;
mod approved;
mod attendant;
mod audit;
mod builder;
mod call;
mod catalog;
mod clock;
mod connector;
#[cfg(feature = "sockets")]
mod dialling;
mod events;
pub mod files;
mod intermediary;
mod lending;
mod limits;
mod memory;
mod model;
mod network;
mod output;
mod report;
mod sandbox;
mod sanitize;
mod secrets;
mod services;
mod standing;
mod store;
mod task;
mod tenant;
#[cfg(feature = "testing")]
pub mod testing;
mod token_record;
mod tokens;

pub use admin::{Admin, Adoption, AdoptionPlan, NewCredential, Revocation};
#[cfg(feature = "http")]
pub use admin::{LoginFlow, LoginPrompt};
pub use approval::{Answer, ApprovalRequest, ApprovalState, Approver, Lasting, RightToAnswer};
pub use approved::ApprovedContract;
pub use attendant::{Attendant, Notice, Question, Reply};
pub use audit::Archived;
pub use audit::{AuditLog, LogQuery};
pub use builder::Builder;
pub use call::{CallOutcome, CallRequest, Cancellation, ToolResult};
pub use catalog::{
    Assistant, CatalogEntry, ConnectorStatus, ContractVersion, Group, GroupMember, Inspection,
    Listing, LockCheck, Reputation, Reviewer, SuggestRequest, Supplier, Trial,
};
pub use clock::{Clock, SystemClock};
pub use connector::{Connector, ContractProposal, Discovery, PlanRequest};
pub use events::{Event, Events, Health, Progress};
pub use intermediary::{Intermediary, SearchRequest, ToolIntermediary};
pub use lending::broker::{CredentialRecord, CredentialTerms, SecretKeeping};
#[cfg(feature = "process")]
pub use lending::{Child, ChildControl, CommandOutput};
pub use lending::{Connection, Folder, FolderEntry, Grant, Http, HttpResponse, LentFile, Permit};
#[cfg(feature = "sockets")]
pub use lending::{Socket, Sockets};
pub use limits::Limits;
pub use memory::{Admitted, AssetSink, MemoryGate};
pub use model::{Tool, sample_arguments};
pub use network::{NetworkSettings, Resolver};
pub use output::Output;
pub use report::{DiscoveryReport, Skipped};
#[cfg(all(feature = "process", target_os = "linux"))]
pub use sandbox::LinuxSandbox;
pub use sandbox::{Confined, Launch, Sandbox};
pub use sanitize::{
    DetectRequest, Detection, Detector, REDACTION_MARKER, reveal_text, sanitize_html, sanitize_text,
};
pub use secrets::{KeepRequest, SecretRequest, SecretSource, SystemSecrets};
pub use standing::{Budget, BudgetShare, Deposit, Session};
#[cfg(feature = "postgres")]
pub use store::PostgresStore;
#[cfg(feature = "sqlite")]
pub use store::SqliteStore;
pub use store::{
    Batch, Commit, Expect, LogEntry, LogRange, MemoryStore, Record, RecordWrite, Scan, Store, Trim,
};
pub use store::{Copied, Restored, copy_store};
pub use task::blocking;
pub use token_record::TokenRecord;
pub use tokens::{AuthRequest, Authenticator, Tokens};
