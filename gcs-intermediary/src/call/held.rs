//! A result that is kept in memory, so that a model can read it in parts.

use std::fmt;
use std::sync::Arc;

use gcs_contract::{Label, Severity, ToolAttestation};

use super::outcome::CallOutcome;
use crate::reading::{Divided, Rest, data_of, shape_of};

/// A result from which [`CallRequest::reading`](crate::CallRequest::reading) takes parts. Clones share it.
#[derive(Clone)]
pub struct HeldResult(pub(super) Arc<Held>);

pub(super) struct Held {
    pub(super) text: Divided,
    /// What a filter works on, unless that is the text.
    data: Option<String>,
    pub(super) labels: Vec<Label>,
    pub(super) is_flagged: bool,
    /// That of the result, unless somebody has changed the result since.
    pub(super) attestation: Option<ToolAttestation>,
}

/// What to take from a [`HeldResult`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Selector {
    /// One part. A part of JSON is JSON, with the same nesting.
    Part {
        /// 0, or what [`HeldResult::after`] gave for the part before.
        from: usize,
        /// The most that it may have.
        max_bytes: usize,
    },
    /// What this jq filter selects.
    Filter(String),
}

impl HeldResult {
    /// Copies the result of `outcome`, if it has one, for parts of `least_bytes` or more. It may block.
    pub fn new(outcome: &CallOutcome, least_bytes: usize) -> Option<Self> {
        let result = outcome.result.as_ref()?;
        let salted = outcome.salt.zip(result.hash().ok()).map(|(salt, hash)| salt.apply(&hash));
        let attestation = outcome
            .attestation
            .as_ref()
            .filter(|own| salted.is_some() && own.result_hash == salted);

        let data = data_of(result);
        Some(Self(Arc::new(Held {
            text: Divided::new(&result.plain_text, least_bytes.max(64)),
            data: (data != result.plain_text).then(|| data.into_owned()),
            labels: outcome.labels.clone(),
            is_flagged: result.findings.iter().any(|finding| finding.severity == Severity::Severe),
            attestation: attestation.cloned(),
        })))
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.0.text.text().len() + self.0.data.as_ref().map_or(0, String::len)
    }

    /// Whether its parts are JSON.
    pub fn is_json(&self) -> bool {
        self.0.text.is_json()
    }

    /// A sketch of what a filter works on, within `max_bytes`. It may block.
    pub fn shape(&self, max_bytes: usize) -> String {
        shape_of(self.0.data(), max_bytes)
    }

    /// What is left after the part at `from`, unless that is the last. It may block.
    pub fn after(&self, from: usize, max_bytes: usize) -> Option<Rest> {
        self.0.text.part(from, max_bytes)?.next
    }
}

impl Held {
    pub(super) fn data(&self) -> &str {
        self.data.as_deref().unwrap_or(self.text.text())
    }
}

impl fmt::Debug for HeldResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HeldResult").field("bytes", &self.bytes()).finish_non_exhaustive()
    }
}
