//! How much time and memory the contracts of one description may take.
//!
//! Each contract has its own copy of all that it refers to, so a small description can ask for
//! gigabytes.

use std::cell::Cell;
use std::time::{Duration, Instant};

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{ContractProposal, Limits};
use serde_json::Value;

/// The contracts may take this many times what a description may.
const GROWTH: usize = 8;
/// What a value takes, and what an object takes besides.
const VALUE_BYTES: usize = 48;
const OBJECT_BYTES: usize = 600;

pub(crate) struct Room {
    /// What the finished contracts take.
    kept_bytes: Cell<usize>,
    /// What the one that is being made has taken so far.
    working_bytes: Cell<usize>,
    began: Instant,
    max_description_bytes: usize,
    discovery_timeout_ms: u64,
}

impl Room {
    pub(crate) fn new(limits: &Limits) -> Self {
        let Limits { max_description_bytes, discovery_timeout_ms, .. } = *limits;
        Self {
            kept_bytes: Cell::new(0),
            working_bytes: Cell::new(0),
            began: Instant::now(),
            max_description_bytes,
            discovery_timeout_ms,
        }
    }

    /// A copy of `value`, which is counted.
    pub(crate) fn copy(&self, value: &Value) -> Value {
        self.working_bytes.update(|bytes| bytes + size_of(value));
        value.clone()
    }

    /// Counts a new object, and says whether the work may go on. Once it may not, the work may
    /// give anything, since [`keep`](Self::keep) then fails.
    pub(crate) fn admits_object(&self) -> bool {
        self.working_bytes.update(|bytes| bytes + OBJECT_BYTES);
        !self.is_full()
    }

    pub(crate) fn is_late(&self) -> bool {
        self.began.elapsed() > Duration::from_millis(self.discovery_timeout_ms)
    }

    /// Counts what came of one operation. Fails once the memory or the time is used up.
    pub(crate) fn keep(&self, outcome: &Result<ContractProposal>) -> Result<()> {
        if self.is_full() {
            let what = format!(
                "its contracts would take over {GROWTH} times the largest description; include fewer operations"
            );
            return Err(Error::limit(&what, "max_description_bytes", self.max_description_bytes));
        }
        if self.is_late() {
            let limit_ms = self.discovery_timeout_ms;
            let message = format!(
                "translating it takes too long (limits.discovery_timeout_ms is {limit_ms})"
            );
            return Err(Error::new(ErrorKind::Timeout, message));
        }

        self.working_bytes.set(0);
        if let Ok(ContractProposal { contract, .. }) = outcome {
            let texts = contract.description.len()
                + contract.output_schema.as_ref().map_or(0, |schema| schema.as_str().len());
            self.kept_bytes.update(|bytes| {
                bytes + texts + size_of(&contract.input_schema) + size_of(&contract.binding)
            });
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.kept_bytes.get() + self.working_bytes.get()
            > self.max_description_bytes.saturating_mul(GROWTH)
    }
}

/// About how much memory `value` takes.
fn size_of(value: &Value) -> usize {
    let inner = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size_of).sum(),
        Value::Object(members) => {
            OBJECT_BYTES
                + members.iter().map(|(name, member)| name.len() + size_of(member)).sum::<usize>()
        }
        _ => 0,
    };
    VALUE_BYTES + inner
}
