//! The command line.

mod add;
mod add_service;
mod audit;
mod call;
mod credentials;
mod embedder;
#[cfg(test)]
mod manual;
mod operating;
mod overview;
mod paging;
mod policy;
mod reachable;
mod review;
mod serve;
mod store;
mod undo;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use gcs_capability::contract::ReviewState;
use gcs_capability::{CapabilityId, ConnectorId, Pattern};

pub(crate) use add::{Add, Allowed, Api, Filters, Inward, Mcp, Place, Remote, Running};
pub(crate) use add_service::{Account, Dav, Dbus, FromRecipe, S3, Service, Token as OAuthToken};
pub(crate) use audit::{Audit, AuditList, LineFormat};
pub(crate) use call::{Approvals, Call};
pub(crate) use credentials::{Binding, Credentials, Import, Login, SecretStore};
pub(crate) use embedder::Embedder;
pub(crate) use operating::{Operating, Set, User};
use overview::OVERVIEW;
pub(crate) use paging::Paging;
pub(crate) use policy::{
    AnswerDuration, AnswerNarrowing, Grant, GrantAction, Mandate, Policy, Recipient, Session,
};
pub(crate) use reachable::Reachable;
pub(crate) use review::{Approve, Review, Revoke};
pub(crate) use serve::{Serve, Token};
pub(crate) use store::Store;
pub(crate) use undo::Undo;

/// Lets an AI agent use any tool without being trusted with any
#[derive(Parser)]
#[command(name = "gcs", version, help_template = OVERVIEW, arg_required_else_help = true)]
pub(crate) struct Arguments {
    /// The folder with the configuration, store and key
    #[arg(long, global = true, env = "GCS_HOME", value_name = "DIR", display_order = 100)]
    pub(crate) home: Option<PathBuf>,
    /// Print one JSON value on stdout
    #[arg(long, global = true, display_order = 101)]
    pub(crate) json: bool,
    /// The tenant to act in
    #[arg(
        long,
        global = true,
        default_value = "default",
        hide_default_value = true,
        value_name = "ID",
        display_order = 102
    )]
    pub(crate) tenant: gcs_capability::TenantId,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add a connector and propose its contracts
    Add {
        #[command(subcommand)]
        kind: Box<Add>,
        #[command(flatten)]
        recipient: Recipient,
    },
    /// Review, answer waiting calls and audit in a browser
    Console {
        /// The port of loopback to listen on [default: any that is free]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
    /// Print the script that completes these commands
    Completions {
        /// The shell that will run it
        shell: clap_complete::Shell,
    },
    /// Take over the servers in an MCP client's settings
    Import(Import),
    /// Let a connector's program use more folders or hosts
    Allow {
        /// The connector
        name: ConnectorId,
        #[command(flatten)]
        allowed: Box<Allowed>,
        #[command(flatten)]
        inward: Inward,
    },
    /// Sign in to a connector's provider, with OAuth
    Login(Box<Login>),
    /// List, set and revoke secrets
    Credentials {
        #[command(subcommand)]
        action: Option<Credentials>,
    },
    /// See the contracts that wait for a decision
    Review(Review),
    /// Find approved capabilities by what they do
    Search {
        /// A few words
        #[arg(required = true)]
        query: Vec<String>,
        /// How many to show
        #[arg(long, short = 'n', default_value_t = 10)]
        limit: usize,
    },
    /// Fetch the model with which a search goes by meaning
    Embedder {
        #[command(subcommand)]
        action: Option<Embedder>,
    },
    /// See each connector's health and reputation, and what the list of tools costs
    Status,
    /// Sign a WASM module with this home's key, and print the lines for its manifest
    Sign {
        /// The module
        module: PathBuf,
    },
    /// Try a connector without running its operations
    Test {
        /// The connector
        name: ConnectorId,
    },
    /// Write the approved contracts to gcs.lock, or adopt its approvals
    Lock {
        /// The lock
        #[arg(default_value = "gcs.lock")]
        file: PathBuf,
        /// Approve, on this machine, the contracts that are offered as the lock has them
        #[arg(long)]
        adopt: bool,
        /// With --adopt, do not ask before approving
        #[arg(long, short, requires = "adopt")]
        yes: bool,
    },
    /// Fail if what is offered differs materially from gcs.lock
    ///
    /// Exit codes: 0 no drift or only minor, 1 it could not be checked, 3 material drift.
    Check {
        /// The lock
        #[arg(default_value = "gcs.lock")]
        file: PathBuf,
    },
    /// Run an earlier version of a contract
    Rollback {
        /// A capability id, optionally with @connector
        id: Pattern,
        /// The start of the version's hash, as `show` lists it [default: the one approved before]
        hash: Option<String>,
    },
    /// Let contracts run
    ///
    /// A pattern with wildcards approves what is proposed. To approve a contract that was rejected
    /// or revoked, name it exactly. A contract that changed after `review` showed it is refused.
    Approve(Approve),
    /// Make one governed call
    ///
    /// Exit codes: 0 completed or planned, 1 failed, 2 bad usage, 3 denied, 4 waiting for approval.
    Call(Call),
    /// List what calls did to your files and notes, and put them back
    ///
    /// A file that somebody has changed since is left alone, and the exit code is then 1.
    Undo(Undo),
    /// Offer the approved capabilities to MCP clients
    Serve(Serve),
    /// Make and revoke the tokens of the HTTP server's callers
    #[command(subcommand)]
    Token(Token),
    /// List, verify and export the signed log
    #[command(subcommand)]
    Audit(Audit),
    /// Move to PostgreSQL, trust other nodes, and rotate the key
    #[command(subcommand)]
    Store(Store),
    /// Check the rules, and explain a decision
    #[command(subcommand)]
    Policy(Policy),
    /// Make, list and revoke mandates: authority for a purpose, with limits
    Mandate {
        #[command(subcommand)]
        action: Option<Mandate>,
    },
    /// Let calls run or data flow unasked
    Grant(Grant),
    /// See and clear the private data that sessions hold
    Session {
        #[command(subcommand)]
        action: Option<Session>,
    },
    /// Write the catalog as GAML assets, in JSON Lines
    Export,
    /// List contracts and where they stand
    List {
        #[command(flatten)]
        paging: Paging,
        /// Only these
        pattern: Option<Pattern>,
        /// Only those that are proposed, approved, suspended, rejected, deprecated or revoked
        #[arg(long)]
        state: Option<ReviewState>,
    },
    /// Show one contract
    Show {
        /// A capability id, optionally with @connector
        id: Pattern,
    },
    /// Translate a description, and store nothing
    Inspect {
        /// A file, folder or URL: an OpenAPI, GraphQL or gRPC description, or a saved MCP tools/list result
        source: String,
        #[command(flatten)]
        api: Api,
        #[command(flatten)]
        filters: Filters,
    },
    /// Ask connectors again what they offer
    Refresh {
        /// Only this connector
        name: Option<ConnectorId>,
    },
    /// List and answer the calls that wait for a person
    Approvals {
        #[command(subcommand)]
        action: Option<Approvals>,
    },
    /// Turn proposed contracts down
    Reject {
        /// Which contracts
        pattern: Pattern,
    },
    /// Stop offering contracts that still run
    Deprecate {
        /// Which contracts
        pattern: Pattern,
        /// What to use instead
        #[arg(long, value_name = "ID")]
        successor: Option<CapabilityId>,
    },
    /// Withdraw contracts, from the next call on
    Revoke(Revoke),
    /// Remove a connector with its contracts
    Remove {
        /// The connector
        name: ConnectorId,
    },
    #[command(flatten)]
    Operating(Operating),
}
