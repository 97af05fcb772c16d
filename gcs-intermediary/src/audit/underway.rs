//! Calls that were begun and have no attestation yet.
//!
//! Each has a record with a lease, which its process renews. Once that has lapsed, the process
//! counts as gone, and any node attests the call as "outcome unknown". A process whose renewals
//! fail may thus have its call attested twice: as unknown, and then as it ended.

use gcs_contract::{
    AttestationClaims, CallStatus, CallSubject, Delivery, FormatVersion, Result, SigningDomain,
};
use serde::{Deserialize, Serialize};

use super::journal::Journal;
use crate::node::Lease;
use crate::store::{Batch, Expect, Record, keys, records};

const REASON: &str = "outcome_unknown";

#[derive(Serialize, Deserialize)]
struct Underway<C> {
    format_version: FormatVersion,
    call: C,
}

/// Adds the call's record to the batch that is committed before the call is sent.
///
/// The caller keeps the lease renewed while the call runs. Its attestation deletes the record.
pub(crate) fn begin_call(
    journal: &Journal,
    call: &CallSubject,
    batch: &mut Batch,
) -> Result<Lease> {
    let record = Underway { format_version: FormatVersion::V1, call };
    let line = journal.node.keys.seal(SigningDomain::Underway, &record)?;

    let key = keys::call_under_way(&journal.tenant, &call.request_id);
    let lease = Lease::new(&journal.node, key, line);
    lease.claim_in(batch, Expect::Absent);
    Ok(lease)
}

/// Attests the calls whose process is gone, and returns how many those were.
pub(crate) async fn recover_calls(journal: &Journal) -> Result<usize> {
    let prefix = keys::calls_under_way(&journal.tenant);
    let mut count = 0;

    for record in records::scan_all(journal.node.store(), prefix).await? {
        let Some(call) = abandoned_call(journal, &record) else { continue };

        let mut claims = AttestationClaims::new(call, journal.policy.policy_hash());
        claims.outcome = CallStatus::Failed;
        claims.reason_code = REASON.into();
        claims.delivery = Some(Delivery::Unknown);
        claims.dry_run_ok = true;
        claims.safe_to_execute = true;

        // The condition lets only one of several recovering nodes attest it.
        let mut batch = Batch::synced();
        batch.delete(record.key, Expect::Version(record.version));
        if journal.attest_with(&claims, batch).await?.is_some() {
            count += 1;
        }
    }

    metrics::counter!("gcs_outcomes_unknown_total").increment(count as u64);
    Ok(count)
}

/// The call in `record`, if its lease has lapsed and a trusted node signed it for this very key.
fn abandoned_call(journal: &Journal, record: &Record) -> Option<CallSubject> {
    let line = Lease::lapsed_holder(record, journal.node.now_ms())?;
    let opened = journal.node.keys.open(SigningDomain::Underway, line.as_bytes());
    let Underway::<CallSubject> { call, .. } = opened.ok()?;

    let is_in_place = call.caller.tenant == journal.tenant
        && record.key == keys::call_under_way(&journal.tenant, &call.request_id);
    is_in_place.then_some(call)
}
