//! What was observed of a connector or provider. It orders routes, and never grants anything.

use gcs_contract::FormatVersion;
use serde::{Deserialize, Serialize};

/// Observations count half as much after a week.
const HALF_LIFE_MS: f64 = 7.0 * 24.0 * 3_600_000.0;
/// A newcomer counts as two calls of which nine in ten succeed.
const PRIOR_CALLS: f64 = 2.0;
const PRIOR_SUCCESSES: f64 = 1.8;
/// As how many failures a material change, and a flagged result, count.
const DRIFT_WEIGHT: f64 = 3.0;
const FINDING_WEIGHT: f64 = 0.5;

/// Counts that decay with time. A call that failed through its caller's mistake is in none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reputation {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Calls that succeeded.
    pub successes: f64,
    /// Calls that the provider failed, or did not answer.
    pub failures: f64,
    /// The time that the successes took together, in milliseconds.
    pub total_latency_ms: f64,
    /// Discoveries that suspended approved contracts.
    pub drifts: f64,
    /// Results that the sanitizer flagged.
    pub findings: f64,
    /// The time to which the counts have decayed, in milliseconds since the Unix epoch.
    pub as_of_ms: u64,
}

impl Reputation {
    /// From 0 to 1. With nothing observed it is 0.9.
    pub fn score(&self) -> f64 {
        let against = self.failures + DRIFT_WEIGHT * self.drifts + FINDING_WEIGHT * self.findings;
        (self.successes + PRIOR_SUCCESSES) / (self.successes + against + PRIOR_CALLS)
    }

    /// The mean time of a successful call, if there was one.
    pub fn latency_ms(&self) -> Option<f64> {
        (self.successes > 0.0).then(|| self.total_latency_ms / self.successes)
    }

    /// These counts, decayed to `now_ms`, with `recent` added. The `recent` counts are too new to
    /// have decayed.
    pub(super) fn plus(self, recent: Self, now_ms: u64) -> Self {
        let kept = 0.5_f64.powf(now_ms.saturating_sub(self.as_of_ms) as f64 / HALF_LIFE_MS);
        Self {
            format_version: FormatVersion::V1,
            successes: self.successes * kept + recent.successes,
            failures: self.failures * kept + recent.failures,
            total_latency_ms: self.total_latency_ms * kept + recent.total_latency_ms,
            drifts: self.drifts * kept + recent.drifts,
            findings: self.findings * kept + recent.findings,
            as_of_ms: now_ms.max(self.as_of_ms),
        }
    }
}
