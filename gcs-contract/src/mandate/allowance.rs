//! One kind of call that a mandate admits.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::bound::Bound;
use crate::base::error::{Error, Result};
use crate::base::json::{pointer_name, pointer_step};
use crate::base::pattern::Pattern;
use crate::base::route::RouteId;

const MAX_NAMED_ARGUMENTS: usize = 512;
/// An allowance for more contracts than this gives only their number.
const MAX_CONTRACTS_NAMED: usize = 3;
const MAX_FREE_NAMED: usize = 8;

/// Calls of some capabilities, with bounds on their arguments and their number.
///
/// An argument is named by its name or, if it is nested, by a JSON Pointer such as `/body/amount`.
/// A pointer has no step for a list: it goes on into each item.
///
/// ```
/// use gcs_contract::{Allowance, Bound};
///
/// let payments = Allowance::new("bank.pay".parse()?)
///     .with("payee", Bound::equals("ada"))
///     .with_free("memo")
///     .at_most(3);
/// assert_eq!(payments.to_string(), r#"bank.pay up to 3 times, with payee "ada"; any memo"#);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Allowance {
    /// The capabilities.
    pub capability: Pattern,
    /// Whether only reads are meant.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reads_only: bool,
    /// Whether it only lets such calls carry the mandate's flows, and admits no call itself.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub flows_only: bool,
    /// The bounds on arguments.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "bounds")]
    pub arguments: BTreeMap<String, Bound>,
    /// The arguments that may be anything.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub free: BTreeSet<String>,
    /// Whether a call may have arguments that are not named here. If this is unset, it may only if
    /// none is named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_arguments: Option<bool>,
    /// How many calls there may be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<u64>,
    /// The contracts that were approved when it was signed, each with its review's lineage. Signing
    /// sets this, so that consent covers no later contract, and ends with a material change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contracts: Option<BTreeMap<RouteId, String>>,
}

fn bounds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Bound>, D::Error> {
    let mut bounds = BTreeMap::new();
    for (name, written) in BTreeMap::<String, Value>::deserialize(deserializer)? {
        let bound = Bound::from_short_form(written)
            .map_err(|error| de::Error::custom(format!("the bound on {name}: {error}")))?;
        bounds.insert(name, bound);
    }
    Ok(bounds)
}

impl Allowance {
    /// Any number of calls of `capability`, with any arguments.
    pub fn new(capability: Pattern) -> Self {
        Self {
            capability,
            reads_only: false,
            flows_only: false,
            arguments: BTreeMap::new(),
            free: BTreeSet::new(),
            other_arguments: None,
            calls: None,
            contracts: None,
        }
    }

    /// Any number of reads of `capability`.
    pub fn reads(capability: Pattern) -> Self {
        Self { reads_only: true, ..Self::new(capability) }
    }

    /// Lets calls of `capability` carry the mandate's flows. It admits no call itself.
    pub fn for_flows(capability: Pattern) -> Self {
        Self { flows_only: true, ..Self::new(capability) }
    }

    /// Bounds one argument. From now on, a call may have only the arguments that are named.
    #[must_use]
    pub fn with(mut self, argument: impl Into<String>, bound: Bound) -> Self {
        self.arguments.insert(argument.into(), bound);
        self
    }

    /// Lets one argument be anything. From now on, a call may have only those that are named.
    #[must_use]
    pub fn with_free(mut self, argument: impl Into<String>) -> Self {
        self.free.insert(argument.into());
        self
    }

    /// Bounds the number of calls.
    #[must_use]
    pub fn at_most(mut self, calls: u64) -> Self {
        self.calls = Some(calls);
        self
    }

    /// Whether a call may have arguments that are not named.
    pub fn takes_other_arguments(&self) -> bool {
        self.other_arguments.unwrap_or(self.arguments.is_empty() && self.free.is_empty())
    }

    /// The members through which the argument that is named `name` is reached.
    #[doc(hidden)]
    pub fn path_of(name: &str) -> Vec<String> {
        match name.strip_prefix('/') {
            Some(pointer) => pointer.split('/').map(pointer_name).collect(),
            None => vec![name.to_owned()],
        }
    }

    /// The name of the argument that is reached through the members in `path`.
    #[doc(hidden)]
    pub fn name_of(path: &[String]) -> String {
        match path {
            [name] if !name.starts_with('/') => name.clone(),
            _ => path.iter().map(|step| format!("/{}", pointer_step(step))).collect(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.arguments.len() + self.free.len() > MAX_NAMED_ARGUMENTS {
            return Err(Error::invalid(format!(
                "at most {MAX_NAMED_ARGUMENTS} arguments are named"
            )));
        }
        if self.calls == Some(0) {
            return Err(Error::invalid("calls is 0, which admits nothing"));
        }
        if self.flows_only && self.calls.is_some() {
            return Err(Error::invalid("with flows_only it admits no calls, so none are counted"));
        }

        for (name, bound) in &self.arguments {
            bound.check().map_err(|error| error.context(format!("the bound on {name}")))?;
        }
        Ok(())
    }

    /// Which calls it lets carry flows, such as `any read of github`.
    pub(super) fn as_carrier(&self) -> String {
        let kind = if self.reads_only { "any read" } else { "any call" };
        let is_plain =
            self.arguments.is_empty() && self.contracts.is_none() && self.takes_other_arguments();

        match self.capability.to_string().as_str() {
            "*" if is_plain => kind.to_owned(),
            pattern => match pattern.strip_prefix("*@") {
                Some(connector) if is_plain => format!("{kind} of {connector}"),
                _ => self.to_string(),
            },
        }
    }

    /// If there are many, those inside one object are named together, as `parts of NAME`.
    fn free_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in &self.free {
            let name = match &Self::path_of(name)[..] {
                [object, _, ..] if self.free.len() > MAX_FREE_NAMED => {
                    format!("parts of {}", shown(object))
                }
                _ => shown(name),
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    fn subject(&self) -> String {
        match &self.contracts {
            Some(contracts) if (1..=MAX_CONTRACTS_NAMED).contains(&contracts.len()) => {
                let routes: Vec<_> = contracts.keys().map(RouteId::to_string).collect();
                routes.join(", ")
            }
            Some(contracts) => format!("{} ({} contracts)", self.capability, contracts.len()),
            None => self.capability.to_string(),
        }
    }
}

/// All of its limits, for a person.
impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut limits = Vec::new();
        if !self.arguments.is_empty() {
            let bounds =
                self.arguments.iter().map(|(name, bound)| format!("{} {bound}", shown(name)));
            limits.push(format!("with {}", bounds.collect::<Vec<_>>().join(", ")));
        }
        if !self.free.is_empty() {
            limits.push(format!("any {}", self.free_names().join(", ")));
        }

        match (self.takes_other_arguments(), limits.is_empty()) {
            (true, true) if self.flows_only => {}
            (true, true) => limits.push("with any arguments".into()),
            (true, false) => limits.push("any other arguments".into()),
            (false, true) => limits.push("with no arguments".into()),
            (false, false) => {}
        }
        if self.reads_only {
            limits.push("reads only".into());
        }

        f.write_str(&self.subject())?;
        match self.calls {
            Some(1) => f.write_str(" once")?,
            Some(calls) => write!(f, " up to {calls} times")?,
            None => {}
        }
        if !limits.is_empty() {
            write!(f, ", {}", limits.join("; "))?;
        }
        Ok(())
    }
}

/// A model can choose an argument's name, so one that could pass for a sentence is quoted.
fn shown(name: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "_-./[]".contains(character);
    if name.chars().all(is_plain) { name.to_owned() } else { Value::from(name).to_string() }
}
