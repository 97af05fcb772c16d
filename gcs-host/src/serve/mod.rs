//! The MCP server: a caller's approved capabilities, for any MCP client.

mod access;
mod approval_form;
mod backend;
mod body;
mod buffering;
mod call;
mod catalog;
mod connections;
mod content;
mod endpoint;
mod envelope;
mod exchange;
mod gathering;
mod handler;
mod lines;
mod list_watch;
mod listener;
mod message;
mod parking;
mod relay;
mod reply;
mod server;
mod sessions;
mod settings;
mod shares;
mod spans;
mod stdio;
mod tls;

pub use access::EndpointAccess;
pub use endpoint::McpEndpoint;
pub use listener::serve_http;
pub use server::McpServer;
pub use settings::ServeSettings;
pub use tls::TlsFiles;
