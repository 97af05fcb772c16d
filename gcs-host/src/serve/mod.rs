//! The MCP server: a caller's approved capabilities, for any MCP client.

mod access;
mod approval_form;
mod backend;
mod buffering;
mod call;
mod catalog;
mod content;
mod endpoint;
mod gathering;
mod handler;
mod parking;
mod relay;
mod reply;
mod search;
mod server;
mod sessions;
mod settings;
mod stdio;

pub use access::EndpointAccess;
pub use endpoint::McpEndpoint;
pub use server::McpServer;
pub use settings::{ServeSettings, ToolMode};
