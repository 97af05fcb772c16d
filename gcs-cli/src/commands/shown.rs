//! What `review` and `show` last showed, so that `approve`, in another process, approves only that.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gcs_capability::{CatalogEntry, ConnectorId, Digest, ErrorKind, Pattern};
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Outcome};
use crate::host::Location;
use crate::words::contract::fingerprint;

pub(super) struct Shown {
    path: PathBuf,
    seen: Seen,
}

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    hashes: BTreeMap<String, Digest>,
    /// For each connector, what was asked of it in the last review since an approval.
    reviewed: BTreeMap<ConnectorId, Pattern>,
}

impl Shown {
    pub(super) fn load(home: &Location) -> Self {
        let path = home.file("shown.json");
        let seen = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, seen: seen.unwrap_or_default() }
    }

    /// `entries` are all that `pattern` matched.
    pub(super) fn remember(mut self, entries: &[CatalogEntry], pattern: &Pattern) -> Outcome<()> {
        for entry in entries {
            self.seen.hashes.insert(entry.contract.route(), fingerprint(entry)?);
            if !pattern.is_exact() {
                self.seen
                    .reviewed
                    .insert(entry.contract.provider.connector_id.clone(), pattern.clone());
            }
        }
        self.save()
    }

    pub(super) fn forget(mut self, entries: &[CatalogEntry]) -> Outcome<()> {
        for entry in entries {
            self.seen.hashes.remove(&entry.contract.route());
            self.seen.reviewed.remove(&entry.contract.provider.connector_id);
        }
        self.save()
    }

    pub(super) fn check(&self, entries: &[CatalogEntry], approving: &Pattern) -> Outcome<()> {
        for entry in entries {
            let (route, connector) =
                (entry.contract.route(), &entry.contract.provider.connector_id);
            let would_have_shown = self
                .seen
                .reviewed
                .get(connector)
                .is_some_and(|it| it.matches(&entry.contract.capability_id, connector));
            let what = match self.seen.hashes.get(&route) {
                Some(shown) if *shown != fingerprint(entry)? => {
                    "changed after you last reviewed it"
                }
                None if would_have_shown && !approving.is_exact() => {
                    "arrived after your last review"
                }
                _ => continue,
            };
            return Err(Failure::new(
                ErrorKind::Conflict,
                format!("{route} {what}, so nothing was approved; review it again"),
            ));
        }
        Ok(())
    }

    fn save(self) -> Outcome<()> {
        Ok(crate::files::replace(&self.path, &serde_json::json!(self.seen).to_string())?)
    }
}
