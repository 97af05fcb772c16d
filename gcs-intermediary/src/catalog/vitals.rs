//! How a connector has been doing: its circuit breaker, and its part in reputations.
//!
//! Calls only touch memory. What they observed is added to the store every few seconds and when the
//! connector is retired, so processes that share a store add up.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Result, canonical};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::reputation::Reputation;
use crate::events::Health;
use crate::lending::Lender;
use crate::services::Services;
use crate::store::records::{self, MAX_ROUNDS, contended};
use crate::store::{Batch, Commit, Expect};

/// The breaker opens after this many failed calls in a row, for a time that doubles with each more.
const TRIP_AFTER: u32 = 5;
const FIRST_PAUSE_MS: u64 = 1000;
const MAX_PAUSE_MS: u64 = 60_000;
/// A provider cannot shut itself off for longer than this.
const MAX_RETRY_AFTER_MS: u64 = 3_600_000;

pub(crate) struct Vitals {
    lender: Arc<Lender>,
    services: Arc<Services>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Of the connector and of its provider, as last read.
    stored: [Reputation; 2],
    unsaved: Reputation,
    condition: Condition,
    is_changed: bool,
}

/// What the last calls showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Condition {
    pub(crate) health: Health,
    failures_in_a_row: u32,
    /// Until when no call is sent.
    pub(crate) paused_until_ms: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    reputation: Reputation,
    condition: Condition,
}

/// How one call went, as far as it says anything about the provider.
pub(crate) enum Observation {
    Succeeded {
        took: Duration,
        flagged: bool,
    },
    /// The provider is well, and the call was wrong.
    Refused,
    Throttled(Duration),
    Failed(Option<Duration>),
}

impl Vitals {
    pub(super) fn new(lender: Arc<Lender>, services: Arc<Services>) -> Self {
        Self { lender, services, state: Mutex::default() }
    }

    /// Fails while the breaker is open.
    pub(crate) fn check(&self) -> Result<()> {
        let until = self.state.lock().condition.paused_until_ms;
        match if until == 0 { 0 } else { until.saturating_sub(self.services.clock.now_ms()) } {
            0 => Ok(()),
            wait => {
                let message = format!(
                    "{} is being left alone: it asked for a pause, or keeps failing",
                    self.lender.record.connector_id
                );
                Err(Error::new(ErrorKind::Unavailable, message)
                    .retry_in(Duration::from_millis(wait)))
            }
        }
    }

    /// A call is being sent. After a pause, that one finds out for all the others.
    pub(crate) fn note_trying(&self) {
        let condition = &mut self.state.lock().condition;
        if condition.failures_in_a_row >= TRIP_AFTER {
            condition.paused_until_ms = self.services.clock.now_ms().saturating_add(FIRST_PAUSE_MS);
        }
    }

    /// The call that is finding out got this far, and must not be stopped by its own pause.
    pub(crate) fn note_connected(&self) {
        let condition = &mut self.state.lock().condition;
        if condition.failures_in_a_row >= TRIP_AFTER {
            condition.paused_until_ms = 0;
        }
    }

    pub(crate) fn observe(&self, observation: Observation) {
        let State { unsaved, condition, is_changed, .. } = &mut *self.state.lock();
        *is_changed = true;
        let asked_ms = |wait: Duration| wait.as_millis().min(MAX_RETRY_AFTER_MS.into()) as u64;
        let pause_ms = match observation {
            Observation::Failed(wait) => {
                unsaved.failures += 1.0;
                condition.failures_in_a_row = condition.failures_in_a_row.saturating_add(1);
                let tripped = condition.failures_in_a_row.checked_sub(TRIP_AFTER);
                // A shorter wait is our own advice for a retry, not the provider's wish.
                let asked = wait.map(asked_ms).filter(|ms| *ms >= FIRST_PAUSE_MS);
                tripped.map(|more| (FIRST_PAUSE_MS << more.min(8)).min(MAX_PAUSE_MS)).max(asked)
            }
            Observation::Throttled(wait) => Some(asked_ms(wait)),
            Observation::Succeeded { .. } | Observation::Refused => {
                if let Observation::Succeeded { took, flagged } = observation {
                    unsaved.successes += 1.0;
                    unsaved.total_latency_ms += took.as_secs_f64() * 1e3;
                    unsaved.findings += f64::from(u8::from(flagged));
                }
                if std::mem::take(&mut condition.failures_in_a_row) >= TRIP_AFTER {
                    condition.paused_until_ms = 0;
                }
                None
            }
        };
        if let Some(pause_ms) = pause_ms {
            condition.paused_until_ms = condition
                .paused_until_ms
                .max(self.services.clock.now_ms().saturating_add(pause_ms));
        }
    }

    pub(super) fn note_drift(&self) {
        let mut state = self.state.lock();
        (state.unsaved.drifts, state.is_changed) = (state.unsaved.drifts + 1.0, true);
    }

    /// Whether that is news.
    pub(super) fn set_health(&self, health: Health) -> bool {
        let mut state = self.state.lock();
        let is_news = std::mem::replace(&mut state.condition.health, health) != health;
        state.is_changed |= is_news;
        is_news
    }

    /// The provider was just reached on purpose, so there is no need to wait any longer.
    pub(super) fn close_breaker(&self) {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.condition.failures_in_a_row) >= TRIP_AFTER {
            (state.condition.paused_until_ms, state.is_changed) = (0, true);
        }
    }

    pub(crate) fn condition(&self) -> Condition {
        self.state.lock().condition
    }

    /// Of the connector, and of its provider.
    pub(crate) fn reputations(&self) -> [Reputation; 2] {
        let state = self.state.lock();
        state.stored.map(|stored| stored.plus(state.unsaved, self.services.clock.now_ms()))
    }

    /// The condition and the reputations, with what other processes have saved meanwhile.
    pub(super) async fn latest(&self) -> Result<(Condition, [Reputation; 2])> {
        let [(_, own), (_, provider)] = self.read().await?;
        let (state, now) = (self.state.lock(), self.services.clock.now_ms());
        let condition = if state.is_changed { state.condition } else { own.condition };
        Ok((condition, [own, provider].map(|it| it.reputation.plus(state.unsaved, now))))
    }

    /// Takes up where earlier processes left off.
    pub(super) async fn load(&self) -> Result<()> {
        let [(_, own), (_, provider)] = self.read().await?;
        let mut state = self.state.lock();
        (state.stored, state.condition) = ([own.reputation, provider.reputation], own.condition);
        Ok(())
    }

    pub(super) async fn save(&self) -> Result<()> {
        let (recent, condition) = {
            let mut state = self.state.lock();
            if !std::mem::take(&mut state.is_changed) {
                return Ok(());
            }
            (std::mem::take(&mut state.unsaved), state.condition)
        };
        for _ in 0..MAX_ROUNDS {
            let (mut batch, mut totals) = (Batch::default(), [Reputation::default(); 2]);
            for (index, (key, (expect, stored))) in
                self.keys().into_iter().zip(self.read().await?).enumerate()
            {
                totals[index] = stored.reputation.plus(recent, self.services.clock.now_ms());
                batch.put(
                    key,
                    expect,
                    canonical::to_vec(&Stored { reputation: totals[index], condition })?,
                );
            }
            if self.services.store.commit(batch).await? == Commit::Applied {
                self.state.lock().stored = totals;
                return Ok(());
            }
        }
        Err(contended())
    }

    fn keys(&self) -> [String; 2] {
        let (tenant, record) = (&self.lender.tenant, &self.lender.record);
        // The connector's is among its notes, and goes when it is removed. Its provider's stays.
        [
            format!("note/{tenant}/{}/:vitals", record.connector_id),
            format!("reputation/{tenant}/{}", record.provider.provider_id),
        ]
    }

    async fn read(&self) -> Result<[(Expect, Stored); 2]> {
        let read = async |key: &str| {
            let record = self.services.store.get(key).await?;
            let stored =
                record.as_ref().and_then(|record| records::decode(record).ok()).map(|it| it.value);
            Ok::<_, Error>((
                Expect::unchanged(record.map(|record| record.version)),
                stored.unwrap_or_default(),
            ))
        };
        let [own, provider] = self.keys();
        Ok([read(&own).await?, read(&provider).await?])
    }
}
