//! The circuit breaker, which pauses calls to a provider that keeps failing or asks for a pause.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::Health;

/// The breaker trips after this many failed calls in a row, for a time that doubles with each more.
const TRIP_AFTER: u32 = 5;
const FIRST_PAUSE_MS: u64 = 1000;
const MAX_PAUSE_MS: u64 = 60_000;
/// A provider cannot shut itself off for longer than this.
const MAX_RETRY_AFTER_MS: u64 = 3_600_000;

/// How one call went, as far as that says anything about the provider.
#[derive(Clone, Copy)]
pub(crate) enum Observation {
    Succeeded {
        took: Duration,
        is_flagged: bool,
    },
    /// The provider is well, and the call was wrong.
    Refused,
    /// The provider asked for a pause, of everybody or of this user's own credential.
    Throttled {
        wait: Duration,
        is_own_credential: bool,
    },
    /// The provider failed this call, perhaps with advice on when to try again. The call's arguments
    /// may be why.
    Failed(Option<Duration>),
    /// The provider was not there, whatever the call.
    Unreached,
}

/// What the last calls showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Breaker {
    pub(crate) health: Health,
    failures_in_a_row: u32,
    /// Until when no call is sent.
    pub(crate) paused_until_ms: u64,
}

impl Breaker {
    pub(super) fn is_tripped(&self) -> bool {
        self.failures_in_a_row >= TRIP_AFTER
    }

    /// Whether it has nothing to remember.
    pub(super) fn is_at_rest(&self, now_ms: u64) -> bool {
        self.failures_in_a_row == 0 && self.paused_until_ms <= now_ms
    }

    /// Holds all other calls back while one finds out whether the provider has recovered.
    pub(super) fn pause_for_probe(&mut self, now_ms: u64) {
        self.paused_until_ms = now_ms.saturating_add(FIRST_PAUSE_MS);
    }

    /// Forgets the failures. A pause that the provider asked for stays, unless the breaker had
    /// tripped.
    pub(super) fn reset(&mut self) {
        if self.is_tripped() {
            self.paused_until_ms = 0;
        }
        self.failures_in_a_row = 0;
    }

    /// Takes in one call. The time is asked for only if it is needed.
    pub(super) fn observe(&mut self, observation: Observation, now_ms: &impl Fn() -> u64) {
        match observation {
            Observation::Succeeded { .. } | Observation::Refused => self.reset(),
            Observation::Throttled { wait, .. } => self.pause(bounded_ms(wait), now_ms()),
            Observation::Unreached => self.observe(Observation::Failed(None), now_ms),
            Observation::Failed(advised) => {
                self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
                if let Some(further) = self.failures_in_a_row.checked_sub(TRIP_AFTER) {
                    let doubled_ms = FIRST_PAUSE_MS << further.min(8);
                    self.pause(doubled_ms.min(MAX_PAUSE_MS), now_ms());
                }

                // A shorter wait is our own advice for a retry, not the provider's wish.
                if let Some(advised_ms) = advised.map(bounded_ms)
                    && advised_ms >= FIRST_PAUSE_MS
                {
                    self.pause(advised_ms, now_ms());
                }
            }
        }
    }

    /// Pauses calls for `length_ms`, unless they are paused for longer already.
    fn pause(&mut self, length_ms: u64, now_ms: u64) {
        self.paused_until_ms = self.paused_until_ms.max(now_ms.saturating_add(length_ms));
    }
}

fn bounded_ms(wait: Duration) -> u64 {
    wait.as_millis().min(MAX_RETRY_AFTER_MS.into()) as u64
}
