//! The names under which models see capabilities.
//!
//! A name is given out once and kept at `name/<tenant>/<name>`, so it never changes when other
//! connectors come and go. Whoever comes later to a taken name gets a longer one.

use std::collections::BTreeMap;

use gcs_contract::{Digest, Result};

use super::registry::Registry;
use crate::connector::ContractProposal;
use crate::store::{Batch, Expect, records};

/// Clients put a prefix in front of a name, and model APIs take 64 characters in all.
const MAX_NAME_BYTES: usize = 48;

/// Every name of a tenant, with its `capability@connector`.
pub(super) struct Names {
    prefix: String,
    routes: BTreeMap<String, String>,
}

impl Registry {
    pub(super) fn name_key(&self, name: &str) -> String {
        format!("name/{}/{name}", self.tenant)
    }

    pub(super) async fn names(&self) -> Result<Names> {
        let prefix = self.name_key("");
        let stored = records::scan_all(self.store(), prefix.clone()).await?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let routes =
            stored.iter().map(|it| (it.key[prefix.len()..].to_owned(), text(&it.value))).collect();
        Ok(Names { prefix, routes })
    }
}

impl Names {
    /// The name of `proposal`: `old` if that still suits it, or else one that `batch` claims.
    pub(super) fn assign(
        &mut self,
        proposal: &ContractProposal,
        old: Option<&str>,
        batch: &mut Batch,
    ) -> String {
        let contract = &proposal.contract;
        let route = contract.route();
        let wanted = proposal.tool_name.as_deref().unwrap_or(contract.capability_id.as_str());
        let last_resort = with_hash(&plain_name(wanted), &route);
        let candidates = [
            plain_name(&format!("{wanted}_{}", contract.provider.connector_id)),
            plain_name(wanted),
        ];
        let candidates =
            || candidates.iter().rev().chain([&last_resort]).filter(|name| !name.is_empty());
        // A name whose record is damaged reads as empty. Its entry still knows whose it was.
        if let Some(old) = old.filter(|old| self.routes.get(*old).is_some_and(String::is_empty)) {
            batch.put(format!("{}{old}", self.prefix), Expect::Any, route.clone().into());
            self.routes.insert(old.to_owned(), route);
            return old.to_owned();
        }
        let is_ours = |name: &&String| self.routes.get(*name) == Some(&route);
        if let Some(kept) = candidates().filter(is_ours).min_by_key(|name| Some(&***name) != old) {
            return kept.clone();
        }
        let name = candidates()
            .find(|name| !self.routes.contains_key(*name))
            .unwrap_or(&last_resort)
            .clone();
        batch.put(format!("{}{name}", self.prefix), Expect::Absent, route.clone().into());
        self.routes.insert(name.clone(), route);
        name
    }

    /// Gives up the names whose routes end in `suffix`.
    pub(super) fn release(self, suffix: &str, batch: &mut Batch) {
        for (name, _) in self.routes.iter().filter(|(_, route)| route.ends_with(suffix)) {
            batch.delete(format!("{}{name}", self.prefix), Expect::Any);
        }
    }
}

/// The name of something that nothing else lays claim to.
pub(super) fn plain_name(id: &str) -> String {
    let name = id.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_");
    if name.len() > MAX_NAME_BYTES { with_hash(&name, &name) } else { name }
}

/// `name` is ASCII.
fn with_hash(name: &str, of: &str) -> String {
    let kept = &name[..name.len().min(MAX_NAME_BYTES - 9)];
    format!("{}_{}", kept.trim_end_matches('_'), &Digest::sha256(of.as_bytes()).short()[..8])
}
