//! Reading the MCP settings of Claude Desktop, Claude Code, Cursor, VS Code and Codex.

mod client;
mod program;
mod remote;
mod sandbox;
mod secrets;
mod server;
mod values;

#[cfg(feature = "host")]
pub(crate) use client::CODEX_LIST;
pub use client::ClientSettings;
pub use sandbox::propose_sandbox;
pub use secrets::looks_like_secret;
pub use server::ImportedServer;
