//! The `[network]` table.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use gcs_contract::{Destination, Error, Result};
use gcs_intermediary::NetworkSettings;
use gcs_intermediary::files::decode_text;
use serde::Deserialize;

/// How outgoing HTTP gets out, and whom it trusts: the `[network]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NetworkConfig {
    /// The URL of an HTTP proxy for public destinations.
    pub proxy: Option<String>,
    /// A PEM file of certificate authorities to trust besides the platform's.
    pub ca_file: Option<PathBuf>,
}

impl NetworkConfig {
    /// The settings for a builder. Fails if the proxy is malformed or the file cannot be read.
    pub fn load(&self) -> Result<NetworkSettings> {
        let mut settings = NetworkSettings::default();

        if let Some(proxy) = &self.proxy {
            let proxy =
                Destination::parse(proxy).map_err(|error| error.context("network.proxy"))?;
            settings.proxy = Some(proxy);
        }
        if let Some(path) = &self.ca_file {
            settings.extra_roots_pem = read_certificates(path)?.as_bytes().into();
        }
        Ok(settings)
    }
}

fn read_certificates(path: &Path) -> Result<String> {
    let unusable =
        |why: &dyn Display| Error::invalid(format!("network.ca_file {}: {why}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| unusable(&error))?;

    // Certificates are ASCII, so the encoding of the comments between them does not matter.
    let text = decode_text(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes));
    if !text.contains("-----BEGIN CERTIFICATE") {
        return Err(unusable(&"it holds no PEM certificate"));
    }
    Ok(text.into_owned())
}
