//! One difference between two contracts, and how much it matters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::encoding::wire_enum;

wire_enum! {
    /// How much a change matters, least first.
    Grade {
        /// Calls go on under the approved contract, and the change waits in review.
        Minor = "minor",
        /// Calls stop until a person approves again.
        Material = "material",
    }
}

/// One field that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// A JSON Pointer into the contract.
    pub path: String,
    /// What was approved, or null.
    pub before: Value,
    /// What is offered now, or null.
    pub after: Value,
    /// How much the change matters.
    pub grade: Grade,
    /// The reason for the grade, for a person.
    pub why: String,
}

impl Change {
    pub(super) fn new(path: &str, before: &Value, after: &Value, grade: Grade, why: &str) -> Self {
        Self {
            path: path.into(),
            before: before.clone(),
            after: after.clone(),
            grade,
            why: why.into(),
        }
    }
}

// Later steps of a comparison recognise these two kinds of change by their `why`.
pub(super) const REWORDED: &str = "the text was reworded; models go on seeing the approved text";
pub(super) const NEW_ARGUMENT: &str = "a new argument, which is refused until it is approved";
