//! Why a call left the road before it was sent.

use std::sync::Arc;

use gcs_contract::Error;

use crate::connections::ConnectionSlot;

/// Only the first is a failure. They are all an `Err`, so that `?` leaves the road at any gate.
pub(super) enum Stop {
    /// A gate refused the call, or could not do its work.
    Refused(Error),
    /// The host asked only for the plan and policy's decision.
    DryRun,
    /// The call waits for a person.
    AwaitsApproval,
    /// This connection must be opened first. That may show that the contract has changed, so the
    /// call is then judged anew.
    NotConnected(Arc<ConnectionSlot>),
    /// Something that the call was judged by has changed in the store, so it must be judged anew.
    Outdated,
    /// A person has just given a mandate, by which this call and the other waiting ones must be
    /// judged anew.
    MandateGiven,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}
