//! What was last shown, kept in a file, for a person who looks in one process and decides in the next.

use std::collections::BTreeMap;
use std::path::Path;

use gcs_contract::{ConnectorId, Digest, Error, ErrorKind, Pattern, Result, RouteId};
use gcs_intermediary::CatalogEntry;
use gcs_intermediary::files::{Readers, replace_file};
use serde::{Deserialize, Serialize};

use super::shown::{Shown, changed, is_abbreviation};

/// What has been shown of each contract since it was last approved.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// By route, the fingerprint that was last shown.
    hashes: BTreeMap<RouteId, Digest>,
    /// For each connector, the wildcard of the last review that showed any of its contracts.
    reviewed: BTreeMap<ConnectorId, Pattern>,
    /// By contract hash, the fingerprint with which that hash was first shown.
    #[serde(default)]
    first: BTreeMap<Digest, Digest>,
    /// By route, the decision that stood when it was last shown, or `None` if there was none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    decisions: BTreeMap<RouteId, Option<Digest>>,
}

impl History {
    /// Reads the file. One that is missing or malformed counts as empty. It blocks.
    pub(super) fn load(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Replaces the file. It blocks.
    pub(super) fn save(&self, path: &Path) -> Result<()> {
        let text = serde_json::json!(self).to_string();
        replace_file(path, text.as_bytes(), Readers::Usual)
            .map_err(|error| Error::invalid(format!("cannot write {}: {error}", path.display())))
    }

    /// Notes that `entries`, which are all that `pattern` matched, were shown.
    pub(super) fn remember(&mut self, entries: &[CatalogEntry], pattern: &Pattern) -> Result<()> {
        for entry in entries {
            let contract = &entry.contract;
            let shown = Shown::contract(entry)?;

            self.hashes.insert(contract.route(), shown.fingerprint);
            self.decisions.insert(contract.route(), shown.last_decision);
            self.first.entry(contract.contract_hash).or_insert(shown.fingerprint);
            if !pattern.is_exact() {
                self.reviewed.insert(contract.provider.connector_id.clone(), pattern.clone());
            }
        }
        Ok(())
    }

    /// Starts afresh with `entries`, which were just approved.
    pub(super) fn forget(&mut self, entries: &[CatalogEntry]) {
        for entry in entries {
            self.reviewed.remove(&entry.contract.provider.connector_id);
        }
        self.forget_contracts(entries);
    }

    /// Like [`forget`](Self::forget), but the review of their connectors goes on, so a wildcard
    /// still refuses what arrives during it.
    pub(super) fn forget_contracts(&mut self, entries: &[CatalogEntry]) {
        for CatalogEntry { contract, .. } in entries {
            self.hashes.remove(&contract.route());
            self.first.remove(&contract.contract_hash);
        }
        self.forget_decisions(entries);
    }

    /// Notes that the person decided on `entries` themselves, so that decision is no surprise to them.
    pub(super) fn forget_decisions(&mut self, entries: &[CatalogEntry]) {
        for entry in entries {
            self.decisions.remove(&entry.contract.route());
        }
    }

    /// Fails if one of `entries`, which `pattern` is about to approve, is not as it was last shown.
    pub(super) fn check(&self, entries: &[CatalogEntry], pattern: &Pattern) -> Result<()> {
        for entry in entries {
            let route = entry.contract.route();
            let now = Shown::contract(entry)?;

            let Some(fingerprint) = self.hashes.get(&route) else {
                if !pattern.is_exact() && self.would_have_shown(entry) {
                    let what = "arrived after your last review, so nothing was approved";
                    return Err(review_again(&route, what));
                }
                continue;
            };

            // A connector that was removed and added again has no decision that could be undone.
            let is_newly_decided = now.last_decision.is_some()
                && self.decisions.get(&route).is_some_and(|shown| *shown != now.last_decision);
            if *fingerprint != now.fingerprint || is_newly_decided {
                return Err(changed(route));
            }
        }
        Ok(())
    }

    /// Fails unless `given` is the start of the fingerprint of each of `entries`.
    ///
    /// A contract's own hash will also do, since it is the same on every machine. It does not cover
    /// folders and limits, so it is refused once it has been shown with others than there are now.
    pub(super) fn check_hash(&self, entries: &[CatalogEntry], given: &str) -> Result<()> {
        for entry in entries {
            let contract = &entry.contract;
            let fingerprint = Shown::contract(entry)?.fingerprint;
            if is_abbreviation(given, fingerprint) {
                continue;
            }

            if !is_abbreviation(given, contract.contract_hash) {
                return Err(review_again(&contract.route(), "does not have that hash now"));
            }
            if self.first.get(&contract.contract_hash).is_some_and(|first| *first != fingerprint) {
                let what = "has other folders, credentials or limits than when that hash was shown";
                return Err(review_again(&contract.route(), what));
            }
        }
        Ok(())
    }

    /// Whether the last review of its connector would have listed `entry`, had it been there.
    fn would_have_shown(&self, entry: &CatalogEntry) -> bool {
        let connector = &entry.contract.provider.connector_id;
        self.reviewed
            .get(connector)
            .is_some_and(|pattern| pattern.matches(&entry.contract.capability_id, connector))
    }
}

fn review_again(route: &RouteId, what: &str) -> Error {
    Error::new(ErrorKind::Conflict, format!("{route} {what}; review it again"))
}
