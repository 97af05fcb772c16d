//! What policy decides about a call, and the rules that it names as reasons.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::encoding::wire_enum;

wire_enum! {
    /// What policy decides about a call, most permissive first.
    Effect {
        /// It runs.
        Allow = "allow",
        /// It runs if a person agrees.
        Ask = "ask",
        /// It does not run.
        Deny = "deny",
    }
}

/// A rule that took part in a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rule {
    /// The rule's stable name, which goes into the log.
    pub id: Cow<'static, str>,
    /// Why the rule applies, for a person.
    pub explanation: Cow<'static, str>,
}

impl Rule {
    /// The rule `id`, with its explanation.
    pub fn new(
        id: impl Into<Cow<'static, str>>,
        explanation: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { id: id.into(), explanation: explanation.into() }
    }
}
