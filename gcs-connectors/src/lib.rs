//! The connectors of the GCS Capability System, each a folder behind its own feature.
//!
//! A connector translates a provider's operations into contracts and carries out approved plans.
//! To write one, implement [`Connector`]. What several connectors need is in the folder `shared`.

#[cfg(feature = "bridge")]
mod bridge;
#[cfg(feature = "calendar")]
mod calendar;
#[cfg(feature = "contacts")]
mod contacts;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "gnus")]
mod gnus;
#[cfg(feature = "graphql")]
mod graphql;
#[cfg(feature = "grpc")]
mod grpc;
#[cfg(feature = "mail")]
mod mail;
#[cfg(feature = "mcp")]
mod mcp;
mod native;
#[cfg(feature = "notes")]
mod notes;
#[cfg(feature = "openapi")]
mod openapi;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "process")]
mod process;
mod shared;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "wasm")]
mod wasm;
#[cfg(feature = "web")]
mod web;

#[cfg(feature = "bridge")]
pub use bridge::{Bridge, BridgeAuthority, BridgeConnector, BridgeSettings};
#[cfg(feature = "calendar")]
pub use calendar::{CalendarConnector, CalendarSettings};
#[cfg(feature = "contacts")]
pub use contacts::ContactsConnector;
#[cfg(feature = "files")]
pub use files::{FilesConnector, FilesSettings};
pub use gcs_intermediary::Connector;
#[cfg(feature = "gnus")]
pub use gnus::{Gaml, GnusNode};
#[cfg(feature = "graphql")]
pub use graphql::{GraphQlConnector, GraphQlSettings};
#[cfg(feature = "grpc")]
pub use grpc::{GrpcConnector, GrpcSettings};
#[cfg(feature = "mail")]
pub use mail::MailConnector;
#[cfg(feature = "mcp")]
pub use mcp::{McpConnector, McpSettings};
pub use native::{NativeConnector, NativeFunction};
#[cfg(feature = "notes")]
pub use notes::NotesConnector;
#[cfg(feature = "openapi")]
pub use openapi::{OpenApiConnector, OpenApiSettings};
#[cfg(feature = "postgres")]
pub use postgres::{PostgresConnector, PostgresSettings};
#[cfg(feature = "process")]
pub use process::{ProcessConnector, ProcessSettings};
#[cfg(feature = "api")]
pub use shared::api::kinds_of;
#[cfg(feature = "documents")]
pub use shared::documents::parse_document;
#[cfg(feature = "local")]
pub use shared::local::LocalSettings;
#[cfg(any(feature = "mcp", feature = "process", feature = "wasm"))]
pub use shared::sandbox::SandboxSettings;
pub use shared::settings::is_url;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use shared::sql::NamedQuery;
#[cfg(feature = "sqlite")]
pub use sqlite::{SqliteConnector, SqliteSettings};
#[cfg(feature = "wasm")]
pub use wasm::{WasmConnector, WasmSettings};
#[cfg(feature = "web")]
pub use web::{WebConnector, WebSettings};
