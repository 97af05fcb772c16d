//! What `review` and `show` last showed, so that `approve`, in another process, approves only that.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gcs_capability::{CatalogEntry, Digest, ErrorKind};

use crate::failure::{Failure, Outcome};
use crate::host::Location;

pub(super) struct Shown {
    path: PathBuf,
    hashes: BTreeMap<String, Digest>,
}

impl Shown {
    pub(super) fn load(home: &Location) -> Self {
        let path = home.file("shown.json");
        let hashes =
            std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, hashes: hashes.unwrap_or_default() }
    }

    pub(super) fn remember(mut self, entries: &[CatalogEntry]) -> Outcome<()> {
        for entry in entries {
            self.hashes.insert(entry.contract.route(), hash(entry)?);
        }
        self.save()
    }

    pub(super) fn forget(mut self, entries: &[CatalogEntry]) -> Outcome<()> {
        for entry in entries {
            self.hashes.remove(&entry.contract.route());
        }
        self.save()
    }

    pub(super) fn check(&self, entries: &[CatalogEntry]) -> Outcome<()> {
        for entry in entries {
            let (route, now) = (entry.contract.route(), hash(entry)?);
            if self.hashes.get(&route).is_some_and(|shown| *shown != now) {
                let message = format!(
                    "{route} changed after you last reviewed it, so nothing was approved; review it again"
                );
                return Err(Failure::new(ErrorKind::Conflict, message));
            }
        }
        Ok(())
    }

    fn save(self) -> Outcome<()> {
        let partial = self.path.with_added_extension(std::process::id().to_string());
        let written = std::fs::write(&partial, serde_json::json!(self.hashes).to_string());
        written
            .and_then(|()| std::fs::rename(&partial, &self.path))
            .map_err(|error| Failure::io(self.path.display(), &error))
    }
}

fn hash(entry: &CatalogEntry) -> gcs_capability::Result<Digest> {
    Digest::sha256_of(&(entry.contract.contract_hash, &entry.resources))
}
