//! How many calls a connector is running.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Result};

use crate::services::Services;

#[derive(Default)]
pub(crate) struct Traffic(Arc<AtomicUsize>);

/// One call's place, from just before its intent until it is attested.
pub(crate) struct Seat(Arc<AtomicUsize>);

impl Traffic {
    /// Fails at once if there is no room.
    pub(crate) fn enter(&self, services: &Services) -> Result<Seat> {
        let (others, seat) = (self.0.fetch_add(1, Ordering::SeqCst), Seat(Arc::clone(&self.0)));
        let most = services.limits.max_concurrent_calls;
        let why = match services.is_draining.load(Ordering::SeqCst) {
            true => "the host is shutting down".into(),
            false if others >= most => {
                format!("the connector is overloaded (limits.max_concurrent_calls is {most})")
            }
            false => return Ok(seat),
        };
        Err(Error::new(ErrorKind::Overloaded, why).retry_in(Duration::from_millis(200)))
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.0.load(Ordering::SeqCst) == 0
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
