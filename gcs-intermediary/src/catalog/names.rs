//! The names under which models see capabilities.
//!
//! A name is given out once and then stored, so it never changes when other connectors come and go.
//! Whoever comes later to a taken name gets a longer one.

use std::collections::BTreeMap;

use gcs_contract::{ConnectorId, Digest, Result, RouteId, TenantId};

use super::stored::Catalog;
use crate::connector::ContractProposal;
use crate::model::REQUEST_MANDATE;
use crate::store::{Batch, Expect, Record, keys, records};

/// Clients put a prefix in front of a name, and model APIs take 64 characters in all.
const MAX_NAME_BYTES: usize = 48;
const HASH_CHARS: usize = 8;

/// Some of a tenant's names.
pub(super) struct ToolNames {
    tenant: TenantId,
    /// By name, whose it is; `None` if that record is damaged.
    owners: BTreeMap<String, Option<RouteId>>,
}

impl ToolNames {
    /// All of them.
    pub(super) async fn load(catalog: &Catalog) -> Result<Self> {
        let stored = records::scan_all(catalog.store(), keys::tool_names(&catalog.tenant)).await?;
        Ok(Self::of(catalog, stored))
    }

    /// Those that `proposals` could get, and those that their entries have `had`.
    pub(super) async fn load_for(
        catalog: &Catalog,
        proposals: &[&ContractProposal],
        had: Vec<String>,
    ) -> Result<Self> {
        let names = proposals.iter().flat_map(|proposal| candidates(proposal)).chain(had);
        let keys: Vec<_> = names.map(|name| keys::tool_name(&catalog.tenant, &name)).collect();
        Ok(Self::of(catalog, catalog.node.authenticated.get_all(&keys).await?))
    }

    fn of(catalog: &Catalog, stored: Vec<Record>) -> Self {
        let prefix = keys::tool_names(&catalog.tenant);

        let mut owners = BTreeMap::new();
        for record in stored {
            let owner = String::from_utf8_lossy(&record.value).parse().ok();
            owners.insert(record.key[prefix.len()..].to_owned(), owner);
        }
        Self { tenant: catalog.tenant.clone(), owners }
    }

    /// The name of `proposal`: `old` if that still suits it, or else one that `batch` claims.
    pub(super) fn assign(
        &mut self,
        proposal: &ContractProposal,
        old: Option<&str>,
        batch: &mut Batch,
    ) -> String {
        let route = proposal.contract.route();

        // The entry still knows whose a damaged name was.
        if let Some(old) = old
            && self.owners.get(old) == Some(&None)
        {
            return self.claim(old, route, Expect::Any, batch);
        }

        let mut candidates = Vec::from(candidates(proposal));
        let last_resort = candidates[2].clone();
        candidates.retain(|name| !name.is_empty() && name != REQUEST_MANDATE);

        let is_ours = |name: &&String| {
            self.owners.get(*name).is_some_and(|owner| owner.as_ref() == Some(&route))
        };
        let ours: Vec<_> = candidates.iter().filter(is_ours).collect();
        if let Some(kept) = ours.iter().find(|name| Some(name.as_str()) == old).or(ours.first()) {
            return (*kept).clone();
        }

        let free = candidates.iter().find(|name| !self.owners.contains_key(*name));
        self.claim(free.unwrap_or(&last_resort), route, Expect::Absent, batch)
    }

    fn claim(&mut self, name: &str, route: RouteId, expect: Expect, batch: &mut Batch) -> String {
        batch.put(keys::tool_name(&self.tenant, name), expect, route.to_string().into());
        self.owners.insert(name.to_owned(), Some(route));
        name.to_owned()
    }

    /// Gives up all the names of a connector, in `batch`.
    pub(super) fn release(self, connector: &ConnectorId, batch: &mut Batch) {
        for (name, owner) in &self.owners {
            if owner.as_ref().is_some_and(|route| route.connector() == connector) {
                batch.delete(keys::tool_name(&self.tenant, name), Expect::Any);
            }
        }
    }
}

/// The names that `proposal` could have, the best first.
fn candidates(proposal: &ContractProposal) -> [String; 3] {
    let route = proposal.contract.route();
    let wanted = proposal.tool_name.as_deref().unwrap_or(route.capability().as_str());

    let with_connector = plain_name(&format!("{wanted}_{}", route.connector()));
    [plain_name(wanted), with_connector, with_hash(&plain_name(wanted), &route.to_string())]
}

/// `id` in the characters that every model API takes. It is the name unless another has that.
pub(super) fn plain_name(id: &str) -> String {
    let name =
        id.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
    if name.len() > MAX_NAME_BYTES { with_hash(&name, &name) } else { name }
}

/// As much of `name`, which is ASCII, as fits before a hash of `unique`.
fn with_hash(name: &str, unique: &str) -> String {
    let room = MAX_NAME_BYTES - HASH_CHARS - 1;
    let kept = name[..name.len().min(room)].trim_end_matches('_');
    format!("{kept}_{}", &Digest::sha256(unique.as_bytes()).short()[..HASH_CHARS])
}
