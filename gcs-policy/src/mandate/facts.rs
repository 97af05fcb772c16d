//! What matching is told about a call, and what it answers.

use std::collections::BTreeMap;

use gcs_contract::{Caller, CapabilityContract, Flow, FolderReference, Name, Plan};
use serde_json::Value;

/// All that a mandate's limits are about.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct CallFacts<'a> {
    /// Who is calling.
    pub caller: &'a Caller,
    /// What is called.
    pub contract: &'a CapabilityContract,
    /// The lineage of the contract's review, which a material change replaces.
    pub lineage: &'a str,
    /// The normalised, validated arguments.
    pub arguments: &'a Value,
    /// What the call would do.
    pub plan: &'a Plan,
    /// Where the call could take private data.
    pub flows: &'a [Flow],
    /// Where the connector's folders are on this machine.
    pub folders: &'a BTreeMap<Name, FolderReference>,
    /// The connector's reputation, from 0 to 1.
    pub reputation: f64,
    /// Whether the caller's session has read flagged text.
    pub is_flagged: bool,
    /// The time, in milliseconds since the Unix epoch.
    pub now_ms: u64,
}

/// What a mandate is asked.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use<'a> {
    /// Whether the call lies inside it.
    Fence,
    /// Whether it answers for a person about the call itself.
    ConsentToCall,
    /// Whether it answers for a person about one flow of the call.
    ConsentToFlow(&'a Flow),
}

/// Why a mandate does not admit a call. It repeats no value that the call gave.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outside(pub String);

impl Outside {
    pub(super) fn because<T>(why: impl Into<String>) -> Result<T, Self> {
        Err(Self(why.into()))
    }
}
