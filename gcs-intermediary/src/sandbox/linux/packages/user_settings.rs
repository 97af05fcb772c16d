//! Finding and reading the user's own settings for a package manager.

use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{Error, Result};
use secrecy::SecretString;

use crate::sandbox::Launch;

/// A variable of the connector's, or else of the user's.
pub(super) fn variable(name: &str, launch: &Launch<'_>) -> Option<String> {
    let own = launch.program.environment.get(name).cloned();
    own.or_else(|| launch.user_variable(name)?.into_string().ok())
}

pub(super) fn in_home(name: &str, launch: &Launch<'_>) -> Option<PathBuf> {
    Some(Path::new(launch.host_environment.get("HOME")?).join(name))
}

/// A file that is not there, or is in another user's home, is empty.
pub(super) fn read_file(file: Option<&Path>) -> Result<String> {
    let Some(file) = file.filter(|file| file.exists()) else { return Ok(String::new()) };

    let bytes = std::fs::read(file)
        .map_err(|error| Error::invalid(format!("cannot read {}: {error}", file.display())))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The value of an `Authorization` header.
pub(super) fn basic(user: &str, password: &str) -> SecretString {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))).into()
}
