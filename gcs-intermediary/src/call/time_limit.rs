//! How long a call may take, and which setting says so.

use std::time::Duration;

use gcs_contract::{CapabilityContract, Error, ErrorKind};

use crate::base::Limits;

/// Far enough to mean "never", and near enough that adding it to the present cannot overflow.
const MAX_TIMEOUT_MS: u64 = 365 * 24 * 3_600_000;

#[derive(Clone, Copy)]
pub(super) struct TimeLimit {
    /// From the start, or from the last report of progress.
    plain: Bound,
    /// From the start, however often the provider reports progress.
    overall: Bound,
}

#[derive(Clone, Copy)]
struct Bound {
    limit_ms: u64,
    setting: &'static str,
}

impl TimeLimit {
    /// The tighter of the contract's bound and the host's.
    pub(super) fn new(contract: &CapabilityContract, limits: &Limits) -> Self {
        let of_host = Bound { limit_ms: limits.call_timeout_ms, setting: "limits.call_timeout_ms" };
        let of_contract = Bound {
            limit_ms: contract.execution.timeout_ms,
            setting: "the connector's timeout_ms",
        };
        let plain = of_host.or_tighter(of_contract);

        let with_progress =
            Bound { limit_ms: limits.progress_timeout_ms, setting: "limits.progress_timeout_ms" };
        let overall = if with_progress.limit_ms > plain.limit_ms { with_progress } else { plain };
        Self { plain, overall }
    }

    /// The same, unless an execution plan has less time left.
    pub(super) fn within_plan(self, left_ms: u64) -> Self {
        let left = Bound { limit_ms: left_ms, setting: "what was left of the plan's max_wall_ms" };
        Self { plain: self.plain.or_tighter(left), overall: self.overall.or_tighter(left) }
    }

    /// The limit of a call that keeps reporting progress.
    pub(super) fn with_progress(self) -> Self {
        Self { plain: self.overall, ..self }
    }

    pub(super) fn duration(self) -> Duration {
        Duration::from_millis(self.plain.limit_ms.min(MAX_TIMEOUT_MS))
    }

    /// The error for having passed it.
    pub(super) fn exceeded(self) -> Error {
        let Bound { limit_ms, setting } = self.plain;
        Error::new(ErrorKind::Timeout, format!("the call took too long ({setting} is {limit_ms})"))
    }
}

impl Bound {
    fn or_tighter(self, other: Self) -> Self {
        if other.limit_ms < self.limit_ms { other } else { self }
    }
}
