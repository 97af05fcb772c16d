//! How many calls a connector is running.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Default)]
pub(crate) struct InFlight(Arc<AtomicUsize>);

/// Counts one call, from just before its intent until it is attested.
pub(crate) struct InFlightCall {
    count: Arc<AtomicUsize>,
    /// How many others there were when it began.
    pub(crate) others: usize,
}

impl InFlight {
    pub(crate) fn enter(&self) -> InFlightCall {
        let others = self.0.fetch_add(1, Ordering::SeqCst);
        InFlightCall { count: Arc::clone(&self.0), others }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.0.load(Ordering::SeqCst) == 0
    }
}

impl Drop for InFlightCall {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Ordering::SeqCst);
    }
}
