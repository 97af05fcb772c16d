//! Giving imported servers back to their client.

use std::path::{Path, PathBuf};

use gcs_contract::{ConnectorId, Error, ErrorKind, Result};
use gcs_intermediary::{Clock, SystemClock, blocking};
use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::{Map, Value};

use super::connectors::HostConnectors;
use super::origins::{self, Origin};
use crate::import::{CODEX_LIST, ClientSettings};

/// What undoing an import did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ImportUndone {
    /// The connectors that were removed.
    pub removed: Vec<ConnectorId>,
    /// If the client's file no longer has all their entries, a file in the home with those that it lacks,
    /// as they were. It holds their secrets.
    pub entries: Option<PathBuf>,
}

impl HostConnectors {
    /// Removes the connectors that were imported from `file`, with their approvals and secrets. That file
    /// is not changed.
    ///
    /// Fails, and removes nothing, if none came from it, or if an entry that it lacks cannot be given back.
    pub async fn undo_import(&self, file: &Path) -> Result<ImportUndone> {
        let file = file
            .canonicalize()
            .or_else(|_| std::path::absolute(file))
            .unwrap_or_else(|_| file.into());
        self.state.read_config().await?;

        let mut imported = Vec::new();
        for name in self.state.config().connectors.keys() {
            let origin = origins::read(&self.state.home, name).await;
            imported.extend(
                origin.filter(|origin| origin.file == file).map(|origin| (name.clone(), origin)),
            );
        }
        if imported.is_empty() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("no connector was imported from {}", file.display()),
            ));
        }

        // The secrets go with the connectors, so they are written out first.
        let entries =
            self.write_missing(file, imported.iter().map(|(_, origin)| origin).collect()).await?;
        let removed: Vec<_> = imported.into_iter().map(|(name, _)| name).collect();
        for name in &removed {
            self.remove(name).await?;
        }
        Ok(ImportUndone { removed, entries })
    }

    async fn write_missing(
        &self,
        file: PathBuf,
        mut origins: Vec<&Origin>,
    ) -> Result<Option<PathBuf>> {
        // A file that is gone or broken has none of them.
        if let Ok(found) =
            blocking(move || ClientSettings::read(&file, &|name| std::env::var(name).ok())).await
        {
            origins
                .retain(|origin| found.servers.iter().all(|server| server.source != origin.source));
        }

        let mut lists = Map::new();
        for origin in origins {
            let damaged = |_| {
                Error::new(
                    ErrorKind::Integrity,
                    format!("the kept entry of {} is damaged", origin.source),
                )
            };
            let entry: Map<String, Value> =
                serde_json::from_str(origin.entry(&self.state.home).await?.expose_secret())
                    .map_err(damaged)?;
            for (list, mut servers) in entry {
                lists.entry(list).or_insert(Value::Null)[&origin.source] =
                    servers[&origin.source].take();
            }
        }
        if lists.is_empty() {
            return Ok(None);
        }

        let (text, extension) = if lists.contains_key(CODEX_LIST) {
            (
                toml_edit::ser::to_string_pretty(&lists)
                    .map_err(|error| Error::invalid(error.to_string()))?,
                "toml",
            )
        } else {
            (format!("{:#}\n", Value::Object(lists)), "json")
        };
        let path = origins::folder(&self.state.home)
            .join(format!("entries.{}.{extension}", SystemClock.now_ms()));
        origins::write(path.clone(), text).await?;
        Ok(Some(path))
    }
}
