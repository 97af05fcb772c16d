//! The connectors of the GCS Capability System, each a module behind its own feature.
//!
//! A connector translates a provider's operations into contracts and carries out approved plans.
//! To write one, implement [`Connector`].

#[cfg(feature = "api")]
mod api;
mod assistant;
#[cfg(any(feature = "api", feature = "mcp", feature = "process", feature = "wasm"))]
mod classify;
#[cfg(feature = "config")]
mod config;
#[cfg(any(feature = "mcp", feature = "process", feature = "wasm"))]
mod confined;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "graphql")]
mod graphql;
#[cfg(feature = "grpc")]
mod grpc;
#[cfg(any(feature = "process", feature = "wasm"))]
mod manifest;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(any(feature = "api", feature = "mcp", feature = "process", feature = "wasm"))]
mod naming;
mod native;
#[cfg(feature = "openapi")]
mod openapi;
#[cfg(feature = "process")]
mod process;
#[cfg(any(feature = "api", feature = "mcp"))]
mod schema;
#[cfg(feature = "mcp-server")]
mod serve;
mod settings;
mod text;
mod typed;
#[cfg(feature = "wasm")]
mod wasm;

#[cfg(feature = "api")]
pub use api::kinds_of;
pub use assistant::{AssistantSettings, OpenAiAssistant};
#[cfg(feature = "config")]
pub use config::{Config, ConfigFile, ConnectorConfig, ConnectorKinds, NetworkConfig};
#[cfg(any(feature = "mcp", feature = "process", feature = "wasm"))]
pub use confined::SandboxSettings;
#[cfg(feature = "files")]
pub use files::{FilesConnector, FilesSettings};
pub use gcs_intermediary::Connector;
#[cfg(feature = "graphql")]
pub use graphql::{GraphQlConnector, GraphQlSettings};
#[cfg(feature = "grpc")]
pub use grpc::{GrpcConnector, GrpcSettings};
#[cfg(feature = "mcp")]
pub use mcp::{McpConnector, McpSettings};
pub use native::{NativeConnector, NativeFunction};
#[cfg(feature = "openapi")]
pub use openapi::{OpenApiConnector, OpenApiSettings};
#[cfg(feature = "process")]
pub use process::{ProcessConnector, ProcessSettings};
#[cfg(feature = "mcp-server")]
pub use serve::{Access, McpEndpoint, McpServer, ServeSettings, ToolMode};
pub use settings::is_url;
pub use text::decode_text;
#[cfg(feature = "wasm")]
pub use wasm::{WasmConnector, WasmSettings};
