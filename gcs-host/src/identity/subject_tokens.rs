//! The token that each caller last came with, which stays in memory so that it can be exchanged.

use std::collections::HashMap;

use gcs_contract::{Caller, TenantId};
use gcs_intermediary::{Clock, SystemClock};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

#[derive(Default)]
pub(crate) struct SubjectTokens(Mutex<HashMap<(TenantId, String), Kept>>);

struct Kept {
    token: SecretString,
    /// In seconds since the Unix epoch, as a token has it.
    expires_at: u64,
}

impl SubjectTokens {
    pub(super) fn keep(&self, caller: &Caller, token: &str, expires_at: u64) {
        let key = (caller.tenant.clone(), caller.user.clone());
        let mut all = self.0.lock();
        if all
            .get(&key)
            .is_some_and(|kept| kept.token.expose_secret() == token || kept.expires_at > expires_at)
        {
            return;
        }

        let now = SystemClock.now_ms() / 1000;
        all.retain(|_, kept| kept.expires_at > now);
        all.insert(key, Kept { token: token.into(), expires_at });
    }

    pub(crate) fn of(&self, caller: &Caller) -> Option<SecretString> {
        let all = self.0.lock();
        let kept = all.get(&(caller.tenant.clone(), caller.user.clone()))?;
        (kept.expires_at > SystemClock.now_ms() / 1000).then(|| kept.token.clone())
    }
}
