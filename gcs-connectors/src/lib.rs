//! The connectors of the GCS Capability System, each a module behind its own feature.
//!
//! A connector translates a provider's operations into contracts and carries out approved plans.
//! To write one, implement [`Connector`].
#![cfg_attr(
    not(all(
        feature = "bridge",
        feature = "calendar",
        feature = "contacts",
        feature = "documents",
        feature = "files",
        feature = "graphql",
        feature = "grpc",
        feature = "mail",
        feature = "notes",
        feature = "openapi",
        feature = "postgres",
        feature = "process",
        feature = "sqlite",
        feature = "wasm",
        feature = "web"
    )),
    allow(
        dead_code,
        unused_imports,
        unused_macros,
        reason = "each connector uses a part of what they share"
    )
)]

#[cfg(feature = "api")]
mod api;
#[cfg(feature = "bridge")]
mod bridge;
#[cfg(feature = "calendar")]
mod calendar;
#[cfg(any(feature = "api", feature = "mcp", feature = "process", feature = "wasm"))]
mod classify;
#[cfg(any(feature = "mcp", feature = "process", feature = "wasm"))]
mod confined;
#[cfg(feature = "contacts")]
mod contacts;
#[cfg(feature = "html")]
mod content;
#[cfg(feature = "documents")]
mod documents;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "gnus")]
mod gnus;
#[cfg(feature = "graphql")]
mod graphql;
#[cfg(feature = "grpc")]
mod grpc;
#[cfg(feature = "html")]
mod html;
#[cfg(feature = "local")]
mod local;
#[cfg(feature = "mail")]
mod mail;
#[cfg(any(feature = "bridge", feature = "process", feature = "wasm"))]
mod manifest;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(any(
    feature = "api",
    feature = "mcp",
    feature = "process",
    feature = "wasm",
    feature = "postgres",
    feature = "sqlite"
))]
mod naming;
mod native;
#[cfg(feature = "notes")]
mod notes;
#[cfg(feature = "openapi")]
mod openapi;
#[cfg(feature = "process")]
mod process;
#[cfg(any(feature = "api", feature = "mcp"))]
mod schema;
mod settings;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
mod text;
mod typed;
#[cfg(feature = "wasm")]
mod wasm;
#[cfg(feature = "web")]
mod web;
#[cfg(any(feature = "notes", feature = "openapi"))]
mod yaml;

#[cfg(feature = "api")]
pub use api::kinds_of;
#[cfg(feature = "bridge")]
pub use bridge::{Bridge, BridgeAuthority, BridgeConnector, BridgeSettings};
#[cfg(feature = "calendar")]
pub use calendar::{CalendarConnector, CalendarSettings};
#[cfg(any(feature = "mcp", feature = "process", feature = "wasm"))]
pub use confined::SandboxSettings;
#[cfg(feature = "contacts")]
pub use contacts::ContactsConnector;
#[cfg(feature = "documents")]
pub use documents::parse_document;
#[cfg(feature = "files")]
pub use files::{FilesConnector, FilesSettings};
pub use gcs_intermediary::Connector;
pub use gcs_intermediary::files::decode_text;
#[cfg(feature = "gnus")]
pub use gnus::{Gaml, GnusNode};
#[cfg(feature = "graphql")]
pub use graphql::{GraphQlConnector, GraphQlSettings};
#[cfg(feature = "grpc")]
pub use grpc::{GrpcConnector, GrpcSettings};
#[cfg(feature = "local")]
pub use local::LocalSettings;
#[cfg(feature = "mail")]
pub use mail::MailConnector;
#[cfg(feature = "mcp")]
pub use mcp::{McpConnector, McpSettings};
pub use native::{NativeConnector, NativeFunction};
#[cfg(feature = "notes")]
pub use notes::NotesConnector;
#[cfg(feature = "openapi")]
pub use openapi::{OpenApiConnector, OpenApiSettings};
#[cfg(feature = "process")]
pub use process::{ProcessConnector, ProcessSettings};
pub use settings::is_url;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use sql::NamedQuery;
#[cfg(feature = "postgres")]
pub use sql::{PostgresConnector, PostgresSettings};
#[cfg(feature = "sqlite")]
pub use sql::{SqliteConnector, SqliteSettings};
#[cfg(feature = "wasm")]
pub use wasm::{WasmConnector, WasmSettings};
#[cfg(feature = "web")]
pub use web::{WebConnector, WebSettings};
