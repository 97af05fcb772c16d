//! What the handles saw happen under one loan, whatever the connector claims afterwards.

use std::time::Duration;

use gcs_contract::{Confinement, Delivery, Error, ErrorCode, ErrorKind};
use parking_lot::Mutex;

use crate::net::HttpResponse;

#[derive(Default)]
pub(crate) struct Activity(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// The requests that were begun and have not finished. One that is cancelled never does.
    in_flight: usize,
    /// The furthest that any finished request got.
    delivery: Option<Delivery>,
    last_response: Option<LastResponse>,
    /// What was enforced on a module or parser that ran.
    confinement: Option<Confinement>,
    /// Why the provider refused a request, in its own words.
    reason: Option<String>,
    /// Whether anything was written to a socket. Nothing tells when its provider is done with that.
    has_used_socket: bool,
    is_confirmed_unsent: bool,
    /// Whether a command was stopped just before the deadline.
    is_out_of_time: bool,
    /// The status with which a command ended by itself.
    exit_status: Option<i32>,
}

#[derive(Clone, Copy)]
struct LastResponse {
    status: u16,
    /// When it said that asking again could help.
    retry_after: Option<Duration>,
}

impl Activity {
    pub(super) fn note_sending(&self) {
        self.0.lock().in_flight += 1;
    }

    #[cfg(feature = "sockets")]
    pub(super) fn note_socket_use(&self) {
        self.0.lock().has_used_socket = true;
    }

    /// A request or command ended, with this `response` if it got one.
    pub(super) fn note_finished(&self, delivery: Delivery, response: Option<&HttpResponse>) {
        let last_response = response.map(|response| LastResponse {
            status: response.status(),
            retry_after: response.retry_after(),
        });

        let mut seen = self.0.lock();
        seen.in_flight -= 1;
        seen.delivery = seen.delivery.max(Some(delivery));
        seen.last_response = last_response;
    }

    pub(super) fn note_reason(&self, reason: String) {
        self.0.lock().reason = Some(reason);
    }

    pub(crate) fn take_reason(&self) -> Option<String> {
        self.0.lock().reason.take()
    }

    pub(super) fn note_confinement(&self, confinement: Confinement) {
        self.0.lock().confinement = Some(confinement);
    }

    pub(super) fn confinement(&self) -> Option<Confinement> {
        self.0.lock().confinement.clone()
    }

    pub(super) fn confirm_unsent(&self) {
        self.0.lock().is_confirmed_unsent = true;
    }

    /// Whether the connector said that nothing of a payload step reached the provider.
    pub(crate) fn is_confirmed_unsent(&self) -> bool {
        self.0.lock().is_confirmed_unsent
    }

    #[cfg(feature = "process")]
    pub(super) fn note_out_of_time(&self) {
        self.0.lock().is_out_of_time = true;
    }

    #[cfg(feature = "process")]
    pub(super) fn note_exit(&self, status: Option<i32>) {
        self.0.lock().exit_status = status;
    }

    pub(crate) fn is_out_of_time(&self) -> bool {
        self.0.lock().is_out_of_time
    }

    /// How far the requests got.
    pub(crate) fn delivery(&self) -> Delivery {
        let seen = self.0.lock();
        // Only the connector can tell a login from a change.
        if seen.in_flight > 0 || (seen.has_used_socket && !seen.is_confirmed_unsent) {
            return Delivery::Unknown;
        }
        seen.delivery.unwrap_or(Delivery::NotSent)
    }

    pub(crate) fn last_status(&self) -> Option<u16> {
        self.0.lock().last_response.map(|response| response.status)
    }

    /// The error that goes with an answer which the connector marked as one.
    pub(crate) fn provider_error(&self) -> Error {
        if let Some(status) = self.0.lock().exit_status.filter(|status| *status != 0) {
            let message = format!("the command ended with status {status}; see the result");
            return Error::new(ErrorKind::Provider, message).with_code(ErrorCode::CommandFailed);
        }

        let answered = |what: &str| {
            Error::new(ErrorKind::Provider, format!("the provider answered {what}; see the result"))
        };

        // A protocol on top of HTTP reports its errors with 200, which says nothing about them.
        let last_response = self.0.lock().last_response;
        let Some(response) = last_response.filter(|response| response.status >= 300) else {
            return answered("with an error");
        };

        let error = answered(&format!("HTTP {}", response.status));
        match response.retry_after {
            Some(wait) => error.retry_in(wait),
            None => error,
        }
    }
}
