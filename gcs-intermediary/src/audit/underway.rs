//! Calls that were begun and have no attestation yet.
//!
//! Each has a record with a lease, which its process renews. Once that has lapsed, the process
//! counts as gone, and any node attests the call as "outcome unknown".

use std::time::Duration;

use gcs_contract::{
    AttestationClaims, CallStatus, CallSubject, Delivery, FormatVersion, Result, Sealed,
    SigningDomain,
};
use serde::{Deserialize, Serialize};

use super::journal::Journal;
use crate::store::{Batch, Expect, records};

const REASON: &str = "outcome_unknown";

#[derive(Serialize, Deserialize)]
struct Underway<C> {
    format_version: FormatVersion,
    call: C,
}

impl Journal {
    pub(super) fn underway_key(&self, request_id: &str) -> String {
        format!("underway/{}/{request_id}", self.tenant)
    }

    /// Adds the record to the batch that is committed before the call is sent.
    pub(crate) fn begin(&self, call: &CallSubject, batch: &mut Batch) -> Result<()> {
        let record = Underway { format_version: FormatVersion::V1, call };
        let sealed = Sealed::sign(SigningDomain::Underway, &record, &*self.services.signer)?;
        batch.put(
            self.underway_key(&call.request_id),
            Expect::Absent,
            self.leased(&sealed.to_line()),
        );
        Ok(())
    }

    fn leased(&self, line: &str) -> Vec<u8> {
        format!(
            "{} {line}",
            self.services.clock.now_ms().saturating_add(self.services.limits.writer_lease_ms)
        )
        .into()
    }

    /// Renews the lease for as long as it is polled.
    pub(crate) async fn stay_alive(&self, request_id: &str) -> std::convert::Infallible {
        let (store, key) = (&self.services.store, self.underway_key(request_id));
        loop {
            tokio::time::sleep(Duration::from_millis(
                (self.services.limits.writer_lease_ms / 3).max(1),
            ))
            .await;
            // If this fails, the call may be attested twice: as unknown, and then as it ended.
            if let Ok(Some(record)) = store.get(&key).await
                && let Some((_, line)) = split(&record.value)
            {
                let mut batch = Batch::default();
                batch.put(key.clone(), Expect::Version(record.version), self.leased(line));
                let _ = store.commit(batch).await;
            }
        }
    }

    /// Attests the calls whose process is gone, and returns how many those were.
    pub(crate) async fn recover(&self) -> Result<usize> {
        let (services, mut count) = (&*self.services, 0);
        for record in records::scan_all(&*services.store, self.underway_key("")).await? {
            let lapsed =
                split(&record.value).filter(|(until, _)| *until <= services.clock.now_ms());
            let call = lapsed.and_then(|(_, line)| {
                Sealed::from_line(line.as_bytes())
                    .ok()?
                    .open::<Underway<CallSubject>>(SigningDomain::Underway, &services.node_keys)
                    .ok()
            });
            let Some(call) = call.map(|it| it.call).filter(|it| {
                it.caller.tenant == self.tenant && record.key == self.underway_key(&it.request_id)
            }) else {
                continue;
            };
            let mut claims = AttestationClaims::new(call, services.policy.policy_hash());
            (claims.outcome, claims.reason_code, claims.delivery) =
                (CallStatus::Failed, REASON.into(), Some(Delivery::Unknown));
            (claims.dry_run_ok, claims.safe_to_execute) = (true, true);
            let mut batch = Batch::synced();
            batch.delete(record.key, Expect::Version(record.version));
            count += usize::from(self.attest_with(&claims, batch).await?.is_some());
        }
        metrics::counter!("gcs_outcomes_unknown_total").increment(count as u64);
        Ok(count)
    }
}

fn split(value: &[u8]) -> Option<(u64, &str)> {
    let (until, line) = str::from_utf8(value).ok()?.split_once(' ')?;
    Some((until.parse().ok()?, line))
}
