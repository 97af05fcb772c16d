//! Finding, among many mandates, the few that could answer for a call.
//!
//! People come to have many that differ only in a recipient or a repository. So those that fix an
//! argument are found by its value.

use std::collections::{BTreeMap, HashMap};

use gcs_contract::{Allowance, Caller, CapabilityContract, Flow, Mandate};
use serde_json::Value;

use super::chain::{covers_flow, is_held_by, names_contract};
use crate::argument_paths::find;

/// The way to an argument.
type Path = Vec<String>;

/// For one caller and one contract, the mandates that are worth matching in full.
///
/// It admits nothing itself. It leaves out only what [`match_chain`](super::match_chain) would refuse.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Shortlist {
    /// By the arguments that an allowance fixes, and then by their values, the mandates' positions.
    by_fixed: BTreeMap<Vec<Path>, HashMap<Vec<String>, Vec<usize>>>,
}

impl Shortlist {
    /// Of `mandates`, those that are signed for `caller` and name `contract`, and `flow` if one is asked about.
    pub fn new<'a>(
        mandates: impl Iterator<Item = &'a Mandate>,
        caller: &Caller,
        contract: &CapabilityContract,
        flow: Option<&Flow>,
    ) -> Self {
        let mut shortlist = Self::default();

        for (position, mandate) in mandates.enumerate() {
            let terms = &mandate.terms;
            let could_answer = mandate.is_consent()
                && mandate.plan.is_none()
                && is_held_by(&terms.holder, caller)
                && flow.is_none_or(|flow| covers_flow(terms, flow, contract));
            if !could_answer {
                continue;
            }

            for allowance in &terms.allowances {
                if names_contract(allowance, contract) {
                    shortlist.add(allowance, position);
                }
            }
        }
        shortlist
    }

    fn add(&mut self, allowance: &Allowance, position: usize) {
        let fixed = allowance.arguments.iter().filter_map(|(name, bound)| {
            let key = key_of(bound.equals.as_ref()?)?;
            Some((Allowance::path_of(name), key))
        });
        let (paths, keys) = fixed.unzip();

        self.by_fixed.entry(paths).or_default().entry(keys).or_default().push(position);
    }

    /// The positions, in order, of the mandates that could admit `arguments`.
    pub fn positions_for(&self, arguments: &Value) -> Vec<usize> {
        let mut positions = Vec::new();

        for (paths, by_values) in &self.by_fixed {
            let key_at = |path: &Path| key_of(find(arguments, path).values.first()?);
            match paths.iter().map(key_at).collect::<Option<Vec<_>>>() {
                Some(keys) => positions.extend(by_values.get(&keys).into_iter().flatten()),
                // An argument that is left out may be optional, or have a default.
                None => positions.extend(by_values.values().flatten()),
            }
        }

        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

/// A text that is the same for two values that a bound takes to be equal.
fn key_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        // Adding zero drops the sign of a negative zero.
        Value::Number(number) => Some((number.as_f64()? + 0.0).to_string()),
        _ => None,
    }
}
