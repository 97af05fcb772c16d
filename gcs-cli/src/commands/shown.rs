//! What `review` and `show` last showed, so that `approve`, in another process, approves only that.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gcs_capability::{CatalogEntry, ConnectorId, Digest, ErrorKind, Pattern};
use serde::{Deserialize, Serialize};

use super::decisions::starts_with;
use crate::failure::{Failure, Outcome};
use crate::host::Location;
use crate::words::contract::fingerprint;

/// An entry as `--json` gives it, with what to pass to `approve --hash`.
#[derive(Serialize)]
pub(super) struct Reviewed<'a> {
    #[serde(flatten)]
    entry: &'a CatalogEntry,
    review_hash: Digest,
}

impl<'a> Reviewed<'a> {
    pub(super) fn new(entry: &'a CatalogEntry) -> Outcome<Self> {
        Ok(Self { entry, review_hash: fingerprint(entry)? })
    }
}

pub(super) struct Shown {
    path: PathBuf,
    seen: Seen,
}

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    hashes: BTreeMap<String, Digest>,
    /// For each connector, what was asked of it in the last review since an approval.
    reviewed: BTreeMap<ConnectorId, Pattern>,
    /// By contract hash, the fingerprint with which that was first shown since an approval.
    #[serde(default)]
    first: BTreeMap<Digest, Digest>,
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
            let fingerprint = fingerprint(entry)?;
            self.seen.hashes.insert(entry.contract.route(), fingerprint);
            self.seen.first.entry(entry.contract.contract_hash).or_insert(fingerprint);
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
            self.seen.first.remove(&entry.contract.contract_hash);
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

    /// Fails unless `given` is the start of the fingerprint of each of `entries`.
    ///
    /// A contract's own hash will also do, since it is the same on every machine. It does not cover
    /// folders and limits, so it is refused once it has been shown with others than there are now.
    pub(super) fn check_hash(&self, entries: &[CatalogEntry], given: &str) -> Outcome<()> {
        for entry in entries {
            let (fingerprint, contract_hash) = (fingerprint(entry)?, entry.contract.contract_hash);
            if starts_with(fingerprint, given) {
                continue;
            }

            let what = match self.seen.first.get(&contract_hash) {
                _ if !starts_with(contract_hash, given) => "does not have that hash now",
                Some(first) if *first != fingerprint => {
                    "has other folders, credentials or limits than when that hash was shown"
                }
                _ => continue,
            };
            let message = format!("{} {what}; review it again", entry.contract.route());
            return Err(Failure::new(ErrorKind::Conflict, message));
        }
        Ok(())
    }

    fn save(self) -> Outcome<()> {
        Ok(crate::files::replace(&self.path, &serde_json::json!(self.seen).to_string())?)
    }
}
