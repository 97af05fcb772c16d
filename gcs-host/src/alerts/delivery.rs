//! Taking the stored alerts that are due, and noting how their delivery went.
//!
//! Any node may take one. It moves the alert's due time on before it sends, so that no other node sends
//! it too, and so that one which dies half-way leaves it for later.

use std::collections::{BTreeMap, HashMap};

use futures::future::join_all;
use gcs_contract::{ErrorKind, Name, Result};
use gcs_intermediary::{
    Admin, Alert, ApprovalState, Clock, HostRecord, ServiceClient, StoredAlert, SystemClock,
};

use super::channel;
use super::message::{Message, concerns};
use crate::config::AlertSettings;

/// Longer than any try takes.
const CLAIM_MS: u64 = 30_000;
/// A call that is answered at once, as by `--yes`, needs nobody to be told.
const GRACE_MS: u64 = 500;
const FIRST_PAUSE_MS: u64 = 2000;
const MAX_PAUSE_MS: u64 = 3_600_000;
const AT_ONCE: usize = 16;

/// Delivers one tenant's alerts.
pub(crate) struct Courier<'a> {
    pub(crate) admin: Admin,
    pub(crate) places: &'a BTreeMap<Name, AlertSettings>,
    pub(crate) http: &'a ServiceClient,
    pub(crate) console: Option<&'a str>,
}

impl Courier<'_> {
    /// Tries some of the alerts that are due. Returns, by place, why one failed at its first try.
    pub(crate) async fn deliver_due(&self) -> Result<BTreeMap<String, String>> {
        let now_ms = SystemClock.now_ms();
        let mut due = self.admin.alerts().list::<StoredAlert>().await?;
        due.retain(|record| record.value.due_at_ms + GRACE_MS <= now_ms);
        due.sort_by_key(|record| record.value.due_at_ms);

        let mut failures = BTreeMap::new();
        for delivered in
            join_all(in_turns(due).iter().take(AT_ONCE).map(|record| self.deliver(record))).await
        {
            failures.extend(delivered?);
        }
        Ok(failures)
    }

    async fn deliver(&self, record: &HostRecord<StoredAlert>) -> Result<BTreeMap<String, String>> {
        let alerts = self.admin.alerts();
        let mut stored = record.value.clone();
        stored.due_at_ms = SystemClock.now_ms() + CLAIM_MS;
        let Some(claimed) = alerts.replace(record, stored.clone()).await? else {
            return Ok(BTreeMap::new());
        };

        stored.failures = if self.is_over(&stored.alert).await? {
            BTreeMap::new()
        } else {
            self.send(&stored).await
        };
        if stored.failures.is_empty() {
            return alerts.remove(&claimed).await.map(|_| BTreeMap::new());
        }

        let new_failures =
            if stored.tries == 0 { stored.failures.clone() } else { BTreeMap::new() };
        stored.due_at_ms =
            SystemClock.now_ms() + (FIRST_PAUSE_MS << stored.tries.min(20)).min(MAX_PAUSE_MS);
        stored.tries += 1;
        alerts.replace(&claimed, stored).await?;
        Ok(new_failures)
    }

    /// Sends it to each place that has yet to get it, and returns why it failed there, if it did.
    async fn send(&self, stored: &StoredAlert) -> BTreeMap<String, String> {
        let message = Message { stored, tenant: self.admin.tenant(), console: self.console };

        let mut sending = Vec::new();
        for (name, settings) in self.places {
            if concerns(&stored.alert, settings)
                && (stored.tries == 0 || stored.failures.contains_key(name.as_str()))
            {
                let sent = channel::send(&message, settings, self.http);
                sending.push(async move {
                    sent.await.err().map(|error| (name.to_string(), error.to_string()))
                });
            }
        }
        join_all(sending).await.into_iter().flatten().collect()
    }

    /// Nobody needs to hear of a call that has been answered since.
    async fn is_over(&self, alert: &Alert) -> Result<bool> {
        let Alert::CallWaiting { approval_id, .. } = alert else { return Ok(false) };

        match self.admin.approval(approval_id).await {
            Ok(request) => Ok(request.state != ApprovalState::Pending
                || request.expires_at_ms <= SystemClock.now_ms()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
            Err(error) => Err(error),
        }
    }
}

/// Each user's first, then each user's second, so that one who makes many calls delays nobody else's.
fn in_turns(due: Vec<HostRecord<StoredAlert>>) -> Vec<HostRecord<StoredAlert>> {
    let mut earlier = HashMap::<String, usize>::new();
    let mut ranked = Vec::new();

    for record in due {
        let user = match &record.value.alert {
            Alert::CallWaiting { user, .. } | Alert::OutcomeUnknown { user, .. } => user.clone(),
            _ => String::new(),
        };
        let count = earlier.entry(user).or_default();
        ranked.push((*count, record));
        *count += 1;
    }

    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, record)| record).collect()
}
