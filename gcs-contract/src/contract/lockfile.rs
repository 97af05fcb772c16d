//! The contracts that a team has approved, in a file that it commits.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::format_version::FormatVersion;
use crate::base::id::CapabilityId;
use crate::base::route::RouteId;
use crate::base::{canonical, json};
use crate::connector::correction::{Amendment, Correction};
use crate::contract::capability_contract::CapabilityContract;

/// The content of `gcs.lock`. It names folders and credentials symbolically, and holds no time or
/// person, so the same approvals give the same bytes on any machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Lockfile {
    /// The record's format.
    pub format_version: FormatVersion,
    /// The contracts by `capability@connector`.
    pub contracts: BTreeMap<RouteId, CapabilityContract>,
    /// The corrections that were made in review, likewise.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub corrections: BTreeMap<RouteId, Amendment>,
    /// Those that are deprecated, each with its successor if it has one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deprecated: BTreeMap<RouteId, Option<CapabilityId>>,
}

impl Lockfile {
    /// Reads a lock. Fails if it is malformed, or a contract in it does not match its hash or name.
    pub fn parse(text: &str) -> Result<Self> {
        if text.lines().any(|line| line.starts_with("<<<<<<<")) {
            return Err(Error::invalid("it has an unresolved merge conflict"));
        }
        let lock: Self = json::parse_record(text.as_bytes())?;
        for (route, contract) in &lock.contracts {
            if *route != contract.route() || contract.compute_hash()? != contract.contract_hash {
                return Err(Error::invalid(format!(
                    "the contract of {route} was edited after it was locked"
                )));
            }
        }
        Ok(lock)
    }

    /// The correction that made the locked contract at `route` of what a connector now offers, if it still holds.
    pub fn correction_of(
        &self,
        route: &RouteId,
        offered: &CapabilityContract,
    ) -> Option<&Correction> {
        let amendment = self.corrections.get(route)?;
        (amendment.proposed_class == offered.operation.class).then_some(&amendment.correction)
    }

    /// Indented JSON with its keys in order. Fails if a number is out of JSON's range.
    pub fn to_text(&self) -> Result<String> {
        Ok(format!("{:#}\n", json::parse_record::<Value>(&canonical::to_vec(self)?)?))
    }
}
