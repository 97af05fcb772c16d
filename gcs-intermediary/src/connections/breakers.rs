//! Whose calls a provider's trouble pauses: one user's, or everybody's.
//!
//! What only one user meets may come of their arguments or their credential, and so pauses only them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::breaker::{Breaker, Observation};

/// Beyond this, the user whose pause ends first is forgotten.
const MAX_USERS: usize = 1024;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Breakers {
    #[serde(rename = "condition")]
    pub(crate) shared: Breaker,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    by_user: BTreeMap<String, Breaker>,
    /// Whose call failed last, unless one has succeeded since.
    #[serde(skip)]
    last_to_fail: Option<String>,
}

impl Breakers {
    pub(super) fn paused_until_ms(&self, user: &str) -> u64 {
        let own = self.by_user.get(user).map_or(0, |own| own.paused_until_ms);
        own.max(self.shared.paused_until_ms)
    }

    /// For whom the pause of `user` holds, and why.
    pub(super) fn why_paused(&self, user: &str) -> String {
        let own =
            self.by_user.get(user).filter(|own| own.paused_until_ms > self.shared.paused_until_ms);
        let whom = if own.is_some() { "this user" } else { "everybody" };
        let why = if own.unwrap_or(&self.shared).is_tripped() {
            "calls keep failing"
        } else {
            "its provider asked for that"
        };
        format!("for {whom}, since {why}")
    }

    /// When the last pause of anybody ends.
    pub(crate) fn last_pause_end_ms(&self) -> u64 {
        let all = self.by_user.values().chain([&self.shared]);
        all.map(|breaker| breaker.paused_until_ms).max().unwrap_or(0)
    }

    /// Those that hold back the calls of `user`, and have tripped.
    pub(super) fn tripped(&mut self, user: &str) -> impl Iterator<Item = &mut Breaker> {
        let both = self.by_user.get_mut(user).into_iter().chain([&mut self.shared]);
        both.filter(|breaker| breaker.is_tripped())
    }

    /// Forgets all failures, and says whether one had tripped.
    pub(super) fn reset(&mut self) -> bool {
        let mut had_tripped = false;
        for breaker in self.by_user.values_mut().chain([&mut self.shared]) {
            had_tripped |= breaker.is_tripped();
            breaker.reset();
        }
        had_tripped
    }

    /// Takes in a call of `user`. The time is asked for only if it is needed.
    pub(super) fn observe(
        &mut self,
        user: &str,
        observation: Observation,
        now_ms: &impl Fn() -> u64,
    ) {
        let (is_own, is_shared) = match observation {
            Observation::Succeeded { .. } | Observation::Refused => {
                self.last_to_fail = None;
                (self.by_user.contains_key(user), true)
            }
            Observation::Throttled { is_own_credential, .. } => {
                (is_own_credential, !is_own_credential)
            }
            Observation::Unreached => (false, true),
            Observation::Failed(_) => {
                let before = self.last_to_fail.replace(user.to_owned());
                (true, before.is_some_and(|other| other != user))
            }
        };

        if is_shared {
            self.shared.observe(observation, now_ms);
        }
        if is_own {
            self.by_user.entry(user.to_owned()).or_default().observe(observation, now_ms);
            self.forget_some(now_ms());
        }
    }

    fn forget_some(&mut self, now_ms: u64) {
        self.by_user.retain(|_, breaker| !breaker.is_at_rest(now_ms));

        if self.by_user.len() > MAX_USERS {
            let first = self.by_user.iter().min_by_key(|(_, breaker)| breaker.paused_until_ms);
            if let Some(user) = first.map(|(user, _)| user.clone()) {
                self.by_user.remove(&user);
            }
        }
    }

    /// Whether `user` keeps failing while nothing shows that others would.
    pub(super) fn fails_alone(&self, user: &str) -> bool {
        self.by_user.get(user).is_some_and(Breaker::is_tripped) && !self.shared.is_tripped()
    }
}
