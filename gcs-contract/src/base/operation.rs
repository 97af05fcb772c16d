//! How dangerous and how costly an operation is, and when it needs a person.
//!
//! A contract states these, and a connector's configuration may correct them, so they lie below
//! both.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::encoding::wire_enum;
use crate::base::id::Name;

wire_enum! {
    /// The class of an operation, least dangerous first. All but `read` are mutations.
    OperationClass {
        /// Changes nothing. Only reads are retried, or run unasked by default.
        Read = "read",
        /// Creates or changes something.
        Write = "write",
        /// Removes something.
        Delete = "delete",
        /// Runs code or a command.
        Execute = "execute",
    }
}

wire_enum! {
    /// What an operation changes.
    SideEffectClass {
        /// Nothing.
        None = "none",
        /// The provider's or this machine's state.
        StateChange = "state_change",
        /// State, in a way that may not be undone.
        Destructive = "destructive",
        /// It sends something to other people.
        Communication = "communication",
        /// It moves or spends money.
        Financial = "financial",
    }
}

wire_enum! {
    /// Whether a call needs a person's approval.
    ApprovalRule {
        /// The capability makes no such calls.
        NotApplicable = "not_applicable",
        /// Policy decides.
        PolicyDependent = "policy_dependent",
        /// Every time, even if policy would allow the call.
        Required = "required",
    }
}

/// What one call is expected to cost.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cost {
    /// The amount, in millionths of the unit.
    pub micros: u64,
    /// The unit, such as `usd`.
    pub unit: Name,
}

impl Cost {
    /// A cost of `micros` millionths of `unit`.
    pub fn new(micros: u64, unit: Name) -> Self {
        Self { micros, unit }
    }
}
