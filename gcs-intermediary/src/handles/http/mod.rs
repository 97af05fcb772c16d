//! The HTTP client that a connector is lent.

mod credentials;
mod refusals;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use gcs_contract::{Delivery, Destination, Error, ErrorKind, HttpRequest, Result};

use super::admission::{Admission, Departure, admit_outside_call};
use super::loan::Loan;
use crate::net::HttpResponse;
use credentials::Resolved;
use refusals::status_of;

const MAX_REDIRECTS: usize = 5;

/// Sends what a plan or grant covers, attaching credentials that the connector never sees.
#[derive(Clone)]
pub struct Http {
    loan: Arc<Loan>,
}

impl Http {
    pub(crate) fn new(loan: Arc<Loan>) -> Self {
        Self { loan }
    }

    /// Sends `request`. Any status is a response, but for a 401, and a 403 that is no rate limit.
    ///
    /// Fails if the terms do not cover the request, which also fails the call. A `GET` or `HEAD` follows
    /// a redirect if it is a read's and stays within its destination; or, without a credential, within an
    /// envelope or a grant. Any other redirect is the response.
    pub async fn send(&self, request: &HttpRequest) -> Result<HttpResponse> {
        let mut request = Cow::Borrowed(request);
        let mut admission = self.admit(&request)?;

        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_admitted(&request, &admission.destination).await?;
            let is_safe = matches!(request.method.as_str(), "GET" | "HEAD");
            let Some(target) = response.redirect().filter(|_| is_safe) else { return Ok(response) };

            let is_covered = admission.may_redirect
                && !has_credentials(&request)
                && self.covers_redirect(&target);
            if !is_covered && !self.is_moved_read(&request, &admission, &target) {
                return Ok(response);
            }
            request.to_mut().url = target;
            if is_covered {
                admission = self.admit(&request)?;
            }
        }
        Err(too_many_redirects())
    }

    /// Whether `target` is only another place for what a read asked for, as after a renaming.
    fn is_moved_read(&self, request: &HttpRequest, admission: &Admission, target: &str) -> bool {
        let Some(call) = self.loan.call().filter(|call| call.contract.is_read()) else {
            return false;
        };

        // An envelope counts its requests, and may be narrower than the destination.
        (!admission.may_redirect || self.loan.used_steps.lock().admit_redirect(call, target))
            && admission.destination.contains(target)
            && request.credentials.iter().all(|name| self.is_audience(name, target))
    }

    /// Gets a description at `url`, following redirects within `origin`.
    pub(super) async fn fetch_document(
        &self,
        url: &str,
        origin: &Destination,
        limit: usize,
        too_large: Error,
    ) -> Result<Vec<u8>> {
        let mut request = HttpRequest::new("GET", url);
        for _ in 0..=MAX_REDIRECTS {
            if !origin.contains(&request.url) {
                let other = Destination::origin_of(&request.url)?;
                let message =
                    format!("{origin} redirects to {other}; give the final address instead");
                return Err(Error::new(ErrorKind::OutOfBounds, message));
            }

            let response = self.send_admitted(&request, origin).await?;
            match response.redirect() {
                Some(target) => request.url = target,
                None if response.is_success() => {
                    return response.with_limit(limit, too_large).bytes().await;
                }
                None => {
                    let message = format!("{origin} answered HTTP {}", response.status());
                    return Err(Error::new(ErrorKind::Provider, message));
                }
            }
        }
        Err(too_many_redirects())
    }

    /// Uses up the part of the loan that covers `request`.
    fn admit(&self, request: &HttpRequest) -> Result<Admission> {
        self.loan.check_open()?;
        let Some(call) = self.loan.call() else {
            return admit_outside_call(&self.loan.lender.record.authority, request);
        };

        let admitted = self.loan.used_steps.lock().admit_request(call, request);
        admitted.map_err(|Departure(what)| self.loan.violation(what))
    }

    /// Whether the loan allows a redirect to `url`. Declining one is no departure from the plan.
    fn covers_redirect(&self, url: &str) -> bool {
        if let Some(call) = self.loan.call() {
            return self.loan.used_steps.lock().has_room_for(call, url);
        }

        let configured = &self.loan.lender.record.authority.destinations;
        configured.iter().any(|destination| destination.contains(url))
    }

    async fn send_admitted(&self, request: &HttpRequest, to: &Destination) -> Result<HttpResponse> {
        let credentials = self.resolve_all(request, &[]).await?;
        let response = self.transmit(request, to, &credentials).await?;

        match status_of(&response) {
            403 if response.retry_after().is_some() => Ok(response),
            // Boxed, since it is rare and would make every request's future larger.
            401 | 403 => Box::pin(self.after_refusal(request, to, &credentials, response)).await,
            _ => Ok(response),
        }
    }

    async fn transmit(
        &self,
        request: &HttpRequest,
        to: &Destination,
        credentials: &[Resolved<'_>],
    ) -> Result<HttpResponse> {
        let loan = &self.loan;
        let prepared = self.prepare(request, to, credentials)?;

        // Finding the secrets may have taken long enough for the call to end.
        loan.check_open()?;
        loan.activity.note_sending();
        let sent = loan.lender.transport.send(prepared, to, loan.lender.limits()).await;

        // A `HEAD` ahead of the plan's last request only checks whether to go on.
        let is_check = request.method == "HEAD"
            && loan
                .call()
                .and_then(|call| call.plan.requests().last())
                .is_some_and(|last| last.method != "HEAD");
        let delivery = match &sent {
            _ if is_check => Delivery::NotSent,
            Ok(response) => response.delivery(),
            Err(error) => error.delivery(),
        };
        loan.activity.note_finished(delivery, sent.as_ref().ok());
        sent.map(|response| {
            response.answering(request, loan.call().map(|call| Arc::clone(&call.turn)))
        })
    }
}

fn has_credentials(request: &HttpRequest) -> bool {
    !request.credentials.is_empty()
        || request.headers.iter().any(|(name, _)| name == "authorization" || name == "cookie")
}

fn too_many_redirects() -> Error {
    let message = format!("the provider redirected more than {MAX_REDIRECTS} times");
    Error::new(ErrorKind::Provider, message).with_delivery(Delivery::Unknown)
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").finish_non_exhaustive()
    }
}
