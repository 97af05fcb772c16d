//! How a connector has been doing: its circuit breaker, and its part in reputations.
//!
//! Calls only touch memory. What they observed is added to the store every few seconds and when the
//! connector is retired, so processes that share a store add up.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{ConnectorId, ConnectorRecord, Error, ErrorKind, Result, TenantId, canonical};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::breaker::Observation;
use super::breakers::Breakers;
use super::reputation::Reputation;
use crate::base::Health;
use crate::node::Node;
use crate::store::{Batch, Expect, Round, keys, records, update};

pub(crate) struct HealthTracker {
    node: Arc<Node>,
    connector_id: ConnectorId,
    connector_key: String,
    provider_key: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// As the store last had them.
    saved: Reputations,
    /// What this process has observed since it last saved.
    unsaved: Reputation,
    breakers: Breakers,
    is_changed: bool,
}

/// What was observed of a connector, and of its provider through any connector.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reputations {
    pub(crate) connector: Reputation,
    pub(crate) provider: Reputation,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredHealth {
    reputation: Reputation,
    #[serde(flatten)]
    breakers: Breakers,
}

impl HealthTracker {
    /// Takes up where earlier processes left off.
    pub(super) async fn load(
        node: Arc<Node>,
        tenant: &TenantId,
        record: &ConnectorRecord,
    ) -> Result<Self> {
        let mut tracker = Self {
            node,
            connector_id: record.connector_id.clone(),
            connector_key: keys::health(tenant, &record.connector_id),
            provider_key: keys::reputation(tenant, &record.provider.provider_id),
            state: Mutex::default(),
        };

        let (breakers, saved) = tracker.read_both().await?;
        *tracker.state.get_mut() = State { saved, breakers, ..State::default() };
        Ok(tracker)
    }

    /// Fails while the calls of `user` are paused.
    pub(crate) fn check_unpaused(&self, user: &str) -> Result<()> {
        let paused_until_ms = self.state.lock().breakers.paused_until_ms(user);
        // Nearly always so, and then the clock need not be read.
        if paused_until_ms == 0 {
            return Ok(());
        }

        let wait_ms = paused_until_ms.saturating_sub(self.node.now_ms());
        if wait_ms == 0 {
            return Ok(());
        }
        let id = &self.connector_id;
        let message = format!("{id} is paused {}", self.state.lock().breakers.why_paused(user));
        Err(Error::new(ErrorKind::Unavailable, message).retry_in(Duration::from_millis(wait_ms)))
    }

    /// A call is being sent. After a pause, that one finds out for all the others.
    pub(crate) fn note_trying(&self, user: &str) {
        for breaker in self.state.lock().breakers.tripped(user) {
            breaker.pause_for_probe(self.node.now_ms());
        }
    }

    /// The call that is finding out got this far, and must not be stopped by its own pause.
    pub(crate) fn note_connected(&self, user: &str) {
        for breaker in self.state.lock().breakers.tripped(user) {
            breaker.paused_until_ms = 0;
        }
    }

    pub(crate) fn observe(&self, user: &str, observation: Observation) {
        let mut state = self.state.lock();
        let was_failing_alone = state.breakers.fails_alone(user);
        state.is_changed = true;
        state.breakers.observe(user, observation, &|| self.node.now_ms());

        match observation {
            Observation::Succeeded { took, is_flagged } => {
                state.unsaved.successes += 1.0;
                state.unsaved.total_latency_ms += took.as_secs_f64() * 1e3;
                if is_flagged {
                    state.unsaved.findings += 1.0;
                }
            }
            // One user must not be able to run a provider's reputation down.
            Observation::Failed(_) if was_failing_alone => {}
            Observation::Failed(_) | Observation::Unreached => state.unsaved.failures += 1.0,
            Observation::Refused | Observation::Throttled { .. } => {}
        }
    }

    /// A discovery has suspended approved contracts.
    pub(crate) fn note_drift(&self) {
        let mut state = self.state.lock();
        state.unsaved.drifts += 1.0;
        state.is_changed = true;
    }

    pub(super) fn health(&self) -> Health {
        self.state.lock().breakers.shared.health
    }

    /// Sets the health, and says whether it was another before.
    pub(super) fn set_health(&self, health: Health) -> bool {
        let mut state = self.state.lock();
        let is_news = std::mem::replace(&mut state.breakers.shared.health, health) != health;
        state.is_changed |= is_news;
        is_news
    }

    /// The provider was just reached on purpose, so there is no need to wait any longer.
    pub(super) fn reset_breaker(&self) {
        let mut state = self.state.lock();
        state.is_changed |= state.breakers.reset();
    }

    /// The reputations as far as this process knows, without asking the store.
    pub(crate) fn reputations(&self) -> Reputations {
        let state = self.state.lock();
        state.saved.plus(state.unsaved, self.node.now_ms())
    }

    /// The breaker and the reputations, with what other processes have saved meanwhile.
    pub(crate) async fn latest(&self) -> Result<(Breakers, Reputations)> {
        let (stored_breaker, saved) = self.read_both().await?;

        let state = self.state.lock();
        let breaker = if state.is_changed { state.breakers.clone() } else { stored_breaker };
        Ok((breaker, saved.plus(state.unsaved, self.node.now_ms())))
    }

    /// Adds what was observed since the last time to the store.
    pub(super) async fn save(&self) -> Result<()> {
        let (recent, breakers) = {
            let mut state = self.state.lock();
            if !std::mem::take(&mut state.is_changed) {
                return Ok(());
            }
            (std::mem::take(&mut state.unsaved), state.breakers.clone())
        };

        let saved = update(|| async {
            let mut batch = Batch::default();
            let totals = Reputations {
                connector: self
                    .add_to(&self.connector_key, recent, breakers.clone(), &mut batch)
                    .await?,
                provider: self
                    .add_to(&self.provider_key, recent, Breakers::default(), &mut batch)
                    .await?,
            };
            Ok(Round::after(self.node.store().commit(batch).await?, totals))
        })
        .await?;

        self.state.lock().saved = saved;
        Ok(())
    }

    /// Adds `recent` to the record at `key`, in `batch`, and returns the sum.
    async fn add_to(
        &self,
        key: &str,
        recent: Reputation,
        breakers: Breakers,
        batch: &mut Batch,
    ) -> Result<Reputation> {
        let (unchanged, stored) = self.read(key).await?;
        let reputation = stored.reputation.plus(recent, self.node.now_ms());

        batch.put(
            key.into(),
            unchanged,
            canonical::to_vec(&StoredHealth { reputation, breakers })?,
        );
        Ok(reputation)
    }

    async fn read_both(&self) -> Result<(Breakers, Reputations)> {
        let (_, connector) = self.read(&self.connector_key).await?;
        let (_, provider) = self.read(&self.provider_key).await?;

        let reputations =
            Reputations { connector: connector.reputation, provider: provider.reputation };
        Ok((connector.breakers, reputations))
    }

    /// The record at `key`, and the condition for replacing it. A damaged one counts as empty.
    async fn read(&self, key: &str) -> Result<(Expect, StoredHealth)> {
        let Some(record) = self.node.store().get(key).await? else {
            return Ok((Expect::Absent, StoredHealth::default()));
        };

        let stored = records::decode(&record).map(|stored| stored.value).unwrap_or_default();
        Ok((Expect::Version(record.version), stored))
    }
}

impl Reputations {
    fn plus(self, recent: Reputation, now_ms: u64) -> Self {
        Self {
            connector: self.connector.plus(recent, now_ms),
            provider: self.provider.plus(recent, now_ms),
        }
    }
}
