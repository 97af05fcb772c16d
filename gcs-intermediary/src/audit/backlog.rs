//! Calls that the store failed to record. No further call is sent until it has taken them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use gcs_contract::{AttestationClaims, CallStatus, Delivery, Error};
use parking_lot::Mutex;

/// How many refusals are kept. Calls that were sent are always kept, and are few, since they stop.
const MAX_REFUSALS: usize = 1024;

#[derive(Default)]
pub(super) struct Backlog {
    unrecorded: Mutex<VecDeque<AttestationClaims>>,
    /// Whether there are any, for a check that takes no lock.
    has_any: AtomicBool,
    /// Whether the store took the last attestation. It is false until it has taken one.
    is_recording: AtomicBool,
    /// Held while they are written, so that each is written once.
    pub(super) writing: tokio::sync::Mutex<()>,
}

impl Backlog {
    pub(super) fn note_success(&self) {
        self.is_recording.store(true, Ordering::Release);
    }

    pub(super) fn add(&self, claims: &AttestationClaims, failure: &Error) {
        self.is_recording.store(false, Ordering::Release);

        // The record must say what the caller was told: that the call failed, and gave no result.
        let mut claims = claims.clone();
        if claims.safe_to_execute {
            claims.outcome = CallStatus::Failed;
            claims.reason_code = failure.kind().as_str().into();
            claims.delivery = claims.delivery.or(Some(Delivery::Unknown));
            claims.result_hash = None;
            claims.safe_to_return = false;
            claims.safe_to_memorize = false;
            claims.safe_to_train = false;
        }

        let mut unrecorded = self.unrecorded.lock();
        if claims.safe_to_execute || unrecorded.len() < MAX_REFUSALS {
            unrecorded.push_back(claims);
        }
        self.has_any.store(true, Ordering::Release);
    }

    pub(super) fn is_recording(&self) -> bool {
        self.is_recording.load(Ordering::Acquire)
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_any.load(Ordering::Acquire)
    }

    pub(super) fn remove_oldest(&self) {
        self.unrecorded.lock().pop_front();
    }

    pub(super) fn oldest(&self) -> Option<AttestationClaims> {
        let unrecorded = self.unrecorded.lock();
        self.has_any.store(!unrecorded.is_empty(), Ordering::Release);
        unrecorded.front().cloned()
    }
}
