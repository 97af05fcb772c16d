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
    /// The corrections that were made in review, by `capability@connector`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub corrections: BTreeMap<RouteId, Amendment>,
    /// The contracts that are deprecated, each with its successor if it has one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deprecated: BTreeMap<RouteId, Option<CapabilityId>>,
}

impl Lockfile {
    /// Reads the text of a lock file.
    ///
    /// # Errors
    ///
    /// Fails if the text is malformed or has a merge conflict, or if a contract in it does not
    /// match its hash or the route under which it is listed.
    ///
    /// ```
    /// # use gcs_contract::*;
    /// # let connector = ConnectorRecord::new("shop".parse()?, "native".parse()?);
    /// let mut contract = CapabilityContract::new(&connector, "shop.list".parse()?, OperationClass::Read);
    /// contract.seal()?;
    /// let mut lock = Lockfile::default();
    /// lock.contracts.insert(contract.route(), contract);
    ///
    /// let text = lock.to_text()?;
    /// assert_eq!(Lockfile::parse(&text)?, lock);
    /// assert!(Lockfile::parse(&text.replace("30000", "60000")).is_err());
    /// # Ok::<(), gcs_contract::Error>(())
    /// ```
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

    /// The correction to apply to `offered` in order to get the contract that is locked at `route`.
    ///
    /// There is none if review made none, or if the connector now proposes another class than it
    /// did then.
    pub fn correction_of(
        &self,
        route: &RouteId,
        offered: &CapabilityContract,
    ) -> Option<&Correction> {
        let amendment = self.corrections.get(route)?;
        let still_holds = amendment.proposed_class == offered.operation.class;
        still_holds.then_some(&amendment.correction)
    }

    /// Indented JSON with its keys in order. Fails if a number is out of JSON's range.
    pub fn to_text(&self) -> Result<String> {
        // Going through the canonical form fixes the order of keys and the spelling of numbers.
        let sorted: Value = json::parse_record(&canonical::to_vec(self)?)?;
        Ok(format!("{sorted:#}\n"))
    }
}
