//! The connectors of the GCS Capability System, each a module behind its own feature.
//!
//! A connector translates a provider's operations into contracts and carries out approved plans.
//! To write one, implement [`Connector`].

#[cfg(feature = "openapi")]
mod classify;
#[cfg(feature = "config")]
mod config;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "openapi")]
mod naming;
mod native;
#[cfg(feature = "openapi")]
mod openapi;
#[cfg(any(feature = "files", feature = "openapi"))]
mod settings;
mod text;
mod typed;

#[cfg(feature = "config")]
pub use config::{Config, ConfigFile, ConnectorConfig, ConnectorKinds};
#[cfg(feature = "files")]
pub use files::{FilesConnector, FilesSettings};
pub use gcs_intermediary::Connector;
pub use native::{NativeConnector, NativeFunction};
#[cfg(feature = "openapi")]
pub use openapi::{OpenApiConnector, OpenApiSettings};
pub use text::decode_text;
