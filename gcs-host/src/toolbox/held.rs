//! The results that are held in memory for their callers, within a bound for each user and tenant.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Caller, Result, Salt, TenantId, ToolProposal};
use gcs_intermediary::{HeldResult, Limits, NextPage};
use parking_lot::Mutex;
use tokio::time::Instant;

const HOLDING_TIME: Duration = Duration::from_secs(3600);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// An id is no secret, since only its caller can use it. A model pays for each character.
const ID_CHARS: usize = 8;
/// What an entry is counted as besides its text: its attestation, notes and arguments.
const ENTRY_BYTES: usize = 32 * 1024;

/// One result.
pub(super) struct Entry {
    pub(super) id: String,
    pub(super) caller: Caller,
    pub(super) result: HeldResult,
    /// What follows its last part: the way to the provider's next page.
    pub(super) closing_note: String,
    pub(super) next_page: Option<(ToolProposal, NextPage)>,
}

#[derive(Clone, Default)]
pub(super) struct HeldResults(Arc<Mutex<HashMap<TenantId, HashMap<String, OfUser>>>>);

#[derive(Default)]
struct OfUser {
    /// Each with when it was last used, the longest ago first.
    entries: VecDeque<(Arc<Entry>, Instant)>,
    bytes: usize,
}

impl Entry {
    pub(super) fn new_id() -> Result<String> {
        Ok(Salt::generate()?.to_string().chars().take(ID_CHARS).collect())
    }

    fn bytes(&self) -> usize {
        self.result.bytes() + ENTRY_BYTES
    }
}

impl HeldResults {
    /// The newest result of a user is always kept.
    pub(super) fn keep(&self, entry: Entry, limits: &Limits) -> Arc<Entry> {
        let entry = Arc::new(entry);
        let mut tenants = self.0.lock();
        if tenants.is_empty() {
            self.sweep_while_in_use();
        }

        let users = tenants.entry(entry.caller.tenant.clone()).or_default();
        let own = users.entry(entry.caller.user.clone()).or_default();
        while own.bytes + entry.bytes() > limits.max_held_bytes_per_user && own.drop_oldest() {}

        while users.values().map(|user| user.bytes).sum::<usize>() + entry.bytes()
            > limits.max_held_bytes_per_tenant
            && users.values_mut().max_by_key(|user| user.bytes).is_some_and(OfUser::drop_oldest)
        {
        }

        let own = users.entry(entry.caller.user.clone()).or_default();
        own.bytes += entry.bytes();
        own.entries.push_back((Arc::clone(&entry), Instant::now()));
        entry
    }

    pub(super) fn get(&self, caller: &Caller, id: &str) -> Option<Arc<Entry>> {
        let mut tenants = self.0.lock();
        let entries = &mut tenants.get_mut(&caller.tenant)?.get_mut(&caller.user)?.entries;

        let at = entries.iter().position(|(entry, _)| entry.id == id && entry.caller == *caller)?;
        let (entry, _) = entries.remove(at)?;
        entries.push_back((Arc::clone(&entry), Instant::now()));
        Some(entry)
    }

    fn sweep_while_in_use(&self) {
        let held = Arc::downgrade(&self.0);

        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                let Some(held) = held.upgrade() else { return };

                let mut tenants = held.lock();
                tenants.retain(|_, users| {
                    users.retain(|_, user| user.drop_lapsed());
                    !users.is_empty()
                });
                if tenants.is_empty() {
                    return;
                }
            }
        });
    }
}

impl OfUser {
    /// Says whether there was one.
    fn drop_oldest(&mut self) -> bool {
        self.entries.pop_front().inspect(|(entry, _)| self.bytes -= entry.bytes()).is_some()
    }

    /// Says whether any is left.
    fn drop_lapsed(&mut self) -> bool {
        while self.entries.front().is_some_and(|(_, used_at)| used_at.elapsed() > HOLDING_TIME) {
            self.drop_oldest();
        }
        !self.entries.is_empty()
    }
}
