//! Capabilities of different connectors that an administrator declares to do the same.

use std::collections::BTreeMap;

use gcs_contract::{CapabilityContract, CapabilityId, ConnectorId, Error, Result, Version};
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GroupMember {
    /// Its `capability@connector`.
    pub route: String,
    /// For each of the group's arguments that this route calls otherwise, its own name.
    pub rename: BTreeMap<String, String>,
    /// Arguments that this route is always given.
    pub fixed: Map<String, Value>,
}

pub(super) type Groups = BTreeMap<CapabilityId, Group>;

impl Group {
    /// A group of `members`, in any version.
    pub fn new(members: impl IntoIterator<Item = GroupMember>) -> Self {
        Self { members: members.into_iter().collect(), version: None }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.version.iter().try_for_each(|wanted| Version::default().meets(wanted).map(drop))?;
        match self.members.iter().find(|it| !matches!(parse_name(&it.route), Some((_, Some(_))))) {
            Some(member) => Err(Error::invalid(format!(
                "{:?} is not of the form capability@connector",
                member.route
            ))),
            None if self.members.is_empty() => Err(Error::invalid("it has no members")),
            None => Ok(()),
        }
    }

    pub(super) fn admits(&self, contract: &CapabilityContract) -> bool {
        self.version.as_ref().is_none_or(|wanted| contract.version.meets(wanted).unwrap_or(false))
    }
}

impl GroupMember {
    /// The route `capability@connector`, with the group's own argument names.
    pub fn new(route: impl Into<String>) -> Self {
        Self { route: route.into(), ..Self::default() }
    }

    /// The group's arguments as this route takes them.
    pub(crate) fn adapt(&self, arguments: &mut Map<String, Value>) {
        let moved: Vec<_> = self
            .rename
            .iter()
            .filter_map(|(from, to)| Some((to.clone(), arguments.remove(from)?)))
            .collect();
        arguments.extend(moved.into_iter().chain(self.fixed.clone()));
    }

    /// This route's contract as it looks to a caller of the group `id`.
    pub(super) fn facade(
        &self,
        id: &CapabilityId,
        contract: &CapabilityContract,
    ) -> CapabilityContract {
        let shown = |own: &str| {
            let renamed =
                self.rename.iter().find(|(_, to)| *to == own).map_or(own, |(from, _)| from);
            (!self.fixed.contains_key(own)).then(|| renamed.to_owned())
        };
        let mut facade = contract.clone();
        facade.capability_id = id.clone();
        if let Some(Value::Object(properties)) = facade.input_schema.get_mut("properties") {
            *properties = std::mem::take(properties)
                .into_iter()
                .filter_map(|(name, it)| Some((shown(&name)?, it)))
                .collect();
        }
        if let Some(Value::Array(required)) = facade.input_schema.get_mut("required") {
            *required =
                required.iter().filter_map(|name| shown(name.as_str()?)).map(Value::from).collect();
        }
        facade
    }
}

/// Reads `capability[@connector]`.
pub(crate) fn parse_name(name: &str) -> Option<(CapabilityId, Option<ConnectorId>)> {
    match name.split_once('@') {
        Some((capability, connector)) => {
            Some((capability.parse().ok()?, Some(connector.parse().ok()?)))
        }
        None => Some((name.parse().ok()?, None)),
    }
}
