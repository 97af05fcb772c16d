//! Reading the MCP settings of Claude, Cursor, VS Code, Codex, Gemini CLI, Zed, Goose and other clients.

mod client;
mod dialect;
mod document;
mod entry;
mod oauth;
mod program;
mod project;
mod remote;
mod sandbox;
mod secrets;
mod server;
mod switches;
mod tool_rules;
mod values;

pub use client::ClientSettings;
#[cfg(feature = "host")]
pub(crate) use dialect::CODEX_LIST;
pub use sandbox::propose_sandbox;
pub use secrets::looks_like_secret;
pub use server::ImportedServer;
