//! Capabilities of different connectors that an administrator declares to do the same.

use std::collections::BTreeMap;

use gcs_contract::{CapabilityContract, CapabilityId, Error, Result, RouteId, Version};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Routes that are interchangeable. Each still needs its own approval, and policy judges each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Group {
    /// The routes. Models are shown the first that is approved; it also wins a tie.
    pub members: Vec<GroupMember>,
    /// A requirement such as `^1`, which a member's contract must meet.
    pub version: Option<String>,
}

/// One route of a group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GroupMember {
    /// The capability, and the connector that offers it.
    pub route: RouteId,
    /// For each of the group's arguments that this route calls otherwise, its own name.
    #[serde(default)]
    pub rename: BTreeMap<String, String>,
    /// Arguments that this route is always given.
    #[serde(default)]
    pub fixed: Map<String, Value>,
}

pub(super) type Groups = BTreeMap<CapabilityId, Group>;

impl Group {
    /// A group of `members`, in any version.
    pub fn new(members: impl IntoIterator<Item = GroupMember>) -> Self {
        Self { members: members.into_iter().collect(), version: None }
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Some(wanted) = &self.version {
            // Any version will do to find out whether the requirement can be read.
            Version::default().meets(wanted)?;
        }
        if self.members.is_empty() {
            return Err(Error::invalid("it has no members"));
        }
        Ok(())
    }

    pub(super) fn admits(&self, contract: &CapabilityContract) -> bool {
        self.version.as_ref().is_none_or(|wanted| contract.version.meets(wanted).unwrap_or(false))
    }
}

impl GroupMember {
    /// A member that takes the group's arguments under their own names.
    pub fn new(route: RouteId) -> Self {
        Self { route, rename: BTreeMap::new(), fixed: Map::new() }
    }

    /// Turns the group's arguments into those that this route takes.
    pub(crate) fn adapt(&self, arguments: &mut Map<String, Value>) {
        // All are taken out before any is put back, since two names may be swapped.
        let mut renamed = Vec::new();
        for (from, to) in &self.rename {
            if let Some(value) = arguments.remove(from) {
                renamed.push((to.clone(), value));
            }
        }

        arguments.extend(renamed);
        arguments.extend(self.fixed.clone());
    }

    /// This route's contract as it looks to a caller of the group `id`.
    pub(super) fn as_seen_in_group(
        &self,
        id: &CapabilityId,
        contract: &CapabilityContract,
    ) -> CapabilityContract {
        let mut seen = contract.clone();
        seen.capability_id = id.clone();

        if let Some(Value::Object(properties)) = seen.input_schema.get_mut("properties") {
            let own = std::mem::take(properties).into_iter();
            *properties = own
                .filter_map(|(name, schema)| Some((self.name_in_group(&name)?, schema)))
                .collect();
        }
        if let Some(Value::Array(required)) = seen.input_schema.get_mut("required") {
            let names = required.iter().filter_map(|name| self.name_in_group(name.as_str()?));
            *required = names.map(Value::from).collect();
        }
        seen
    }

    /// The group's name for this route's argument `own`, or `None` if a caller does not give it.
    fn name_in_group(&self, own: &str) -> Option<String> {
        if self.fixed.contains_key(own) {
            return None;
        }

        let renamed = self.rename.iter().find(|(_, to)| *to == own);
        Some(renamed.map_or(own, |(from, _)| from).to_owned())
    }
}
