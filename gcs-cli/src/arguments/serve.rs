//! The options of the MCP server and its tokens.

use std::net::{Ipv4Addr, SocketAddr};

use clap::{Args, Subcommand};

#[derive(Args)]
pub(crate) struct Serve {
    /// Serve Streamable HTTP at this port or address, instead of standard input and output
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8765", value_parser = address)]
    pub(crate) http: Option<SocketAddr>,
    /// End TLS here, with the certificate chain in this PEM file, which is read again when it is renewed
    #[arg(long, value_name = "FILE", requires_all = ["http", "tls_key"])]
    pub(crate) tls_cert: Option<std::path::PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(crate) tls_key: Option<std::path::PathBuf>,
    /// Serve /metrics, /healthz and /readyz at this port or address, to anybody who can reach it
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub(crate) metrics: Option<SocketAddr>,
    /// Also run the console, at this port of loopback [default: any that is free]
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "0")]
    pub(crate) console: Option<u16>,
    /// List all tools, or offer search, describe and call in their place [default: search above 100 tools, or --max-list-tokens]
    #[arg(long, value_parser = ["all", "search"])]
    pub(crate) tools: Option<String>,
    /// Where the clients' models run: local, private_node or remote
    #[arg(long, value_name = "WHERE", default_value = "remote")]
    pub(crate) model: gcs_capability::ModelLocation,
    /// Keep what this client reads apart from what other clients do [default: stdio, which all share]
    #[arg(long, value_name = "ID", conflicts_with = "http")]
    pub(crate) session: Option<String>,
    /// Deny every call that lies outside the mandate in this TOML file
    #[arg(long, value_name = "FILE")]
    pub(crate) mandate: Option<std::path::PathBuf>,
    /// How often connectors are checked for drift
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    pub(crate) refresh_every: u32,
    /// Ask for no token, so that any program on this machine calls as you
    #[arg(long, requires = "http")]
    pub(crate) no_auth: bool,
    /// Also answer to this host name; can be repeated
    #[arg(long, value_name = "NAME", requires = "http", conflicts_with = "no_auth")]
    pub(crate) allow_host: Vec<String>,
    /// Also answer requests from pages of this origin; can be repeated
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    pub(crate) allow_origin: Vec<String>,
    /// Never take an approval from the client, even if it can ask its user
    #[arg(long)]
    pub(crate) approve_elsewhere: bool,
    /// How long a call waits for an answer given elsewhere before it is reported as pending
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    pub(crate) approval_wait: u32,
    /// Offer search in place of a list of tools that would cost more than this
    #[arg(long, value_name = "TOKENS", default_value_t = gcs_capability::ToolboxSettings::default().max_list_tokens)]
    pub(crate) max_list_tokens: usize,
    /// Do not offer run_script
    #[arg(long)]
    pub(crate) no_scripts: bool,
    /// Give a result's JSON as structuredContent too, and not only as text
    #[arg(long)]
    pub(crate) structured_content: bool,
    /// List tools as Gemini takes them, for a client that passes them on and does not have Gemini in its name
    #[arg(long)]
    pub(crate) gemini_schemas: bool,
    /// Give a result in parts if it has more bytes than this
    #[arg(long, value_name = "BYTES", default_value_t = gcs_capability::ToolResult::DEFAULT_MAX_BYTES)]
    pub(crate) max_result_bytes: usize,
}

/// A bare port is on loopback.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    (port.parse().map(|port| (Ipv4Addr::LOCALHOST, port).into()))
        .or_else(|_| text.parse())
        .map_err(|_| "write a port, or an address and port such as 127.0.0.1:8765")
}

#[derive(Subcommand)]
pub(crate) enum Token {
    /// Print a new token. It cannot be shown again
    Create {
        /// The user that it stands for [default: you]
        user: Option<String>,
        /// A role for policy; can be repeated
        #[arg(long)]
        role: Vec<String>,
        /// Let it lapse after this many days
        #[arg(long, value_name = "DAYS")]
        expires_in: Option<u32>,
    },
    /// List the tokens, without their secrets
    List,
    /// Revoke a token, from the next request on
    Revoke {
        /// Its id, or a user, all of whose tokens are revoked
        id: String,
    },
}
