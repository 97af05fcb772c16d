//! The entry that each imported connector was made from, which is kept so that it can be put back.

use std::path::{Path, PathBuf};

use gcs_contract::{ConnectorId, Error, ErrorKind, Result, Salt, SecretLocation};
use gcs_intermediary::files::{Readers, replace_file};
use gcs_intermediary::{KeepRequest, SecretKeeping, SecretRequest, SecretSource, blocking};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::import::ImportedServer;

const FOLDER: &str = "imports";

#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    /// The client's file.
    pub(super) file: PathBuf,
    /// The server's name there.
    pub(super) source: String,
    entry: Entry,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Written(String),
    /// It has a secret in it, and so is kept as one.
    Kept(SecretLocation),
}

impl Origin {
    pub(super) async fn entry(&self, home: &Home) -> Result<SecretString> {
        match &self.entry {
            Entry::Written(text) => Ok(text.as_str().into()),
            Entry::Kept(location) => home.secrets().resolve(&SecretRequest::new(location)).await,
        }
    }
}

pub(super) async fn keep(
    home: &Home,
    server: &ImportedServer,
    keeping: &SecretKeeping,
) -> Result<()> {
    let Some(file) = server.file.clone() else { return Ok(()) };

    let mut entry = Entry::Written(server.original.expose_secret().into());
    if server.secrets.values().any(Option::is_some) {
        let name = format!("{}-entry-{:.12}", server.name, Salt::generate()?.to_string());
        let location = match keeping {
            SecretKeeping::Folder(folder) => SecretLocation::File(folder.join(name)),
            _ => SecretLocation::Keychain(name),
        };
        home.secrets().keep(&KeepRequest::new(&location, Some(&server.original))).await?;
        entry = Entry::Kept(location);
    }

    let origin = Origin { file, source: server.source.clone(), entry };
    let text = serde_json::to_string(&origin).map_err(|error| Error::invalid(error.to_string()))?;
    write(path_of(home, &server.name), text).await
}

/// `None` for a connector that was not imported.
pub(super) async fn read(home: &Home, name: &ConnectorId) -> Option<Origin> {
    let path = path_of(home, name);
    let bytes = blocking(move || Ok(std::fs::read(path).ok())).await.ok()??;
    serde_json::from_slice(&bytes).ok()
}

/// Its connector is gone already, so a failure here is not worth failing for.
pub(super) async fn forget(home: &Home, name: &ConnectorId) {
    if let Some(Origin { entry: Entry::Kept(location), .. }) = read(home, name).await {
        let _ = home.secrets().keep(&KeepRequest::new(&location, None)).await;
    }

    let path = path_of(home, name);
    let _ = blocking(move || Ok(std::fs::remove_file(path))).await;
}

/// Writes a file for its owner only, in a folder that may be new.
pub(super) async fn write(path: PathBuf, text: String) -> Result<()> {
    blocking(move || {
        let made = std::fs::create_dir_all(path.parent().unwrap_or(Path::new(".")));
        let written = made.and_then(|()| replace_file(&path, text.as_bytes(), Readers::Owner));
        written.map_err(|error| {
            Error::new(ErrorKind::Store, format!("cannot write {}: {error}", path.display()))
        })
    })
    .await
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.path().join(FOLDER)
}

fn path_of(home: &Home, name: &ConnectorId) -> PathBuf {
    folder(home).join(format!("{name}.json"))
}
