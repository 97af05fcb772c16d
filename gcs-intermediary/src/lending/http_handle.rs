//! The client that a connector is lent.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use gcs_contract::{
    CredentialReference, Delivery, Destination, Error, ErrorKind, HttpRequest, Placement, Result,
    SecretLocation,
};
use secrecy::{ExposeSecret, SecretString};

use super::broker::{Challenge, note_refusal};
use super::http::{HttpResponse, check_request, placement_of};
use super::loan::Loan;
use crate::sanitize::is_secret;

const MAX_REDIRECTS: usize = 5;

/// Sends what a plan or grant covers, attaching credentials that the connector never sees.
#[derive(Clone)]
pub struct Http {
    loan: Arc<Loan>,
}

type Secrets<'a> = Vec<(&'a CredentialReference, SecretString)>;

impl Http {
    pub(crate) fn new(loan: Arc<Loan>) -> Self {
        Self { loan }
    }

    /// Sends `request`. Any status but 401 and 403 is a response, not an error.
    ///
    /// Fails if the terms do not cover the request, which also fails the call. A redirect is
    /// followed only by a `GET` or `HEAD` that has no credential, and only within an envelope or
    /// a grant; otherwise it is the response.
    pub async fn send(&self, request: &HttpRequest) -> Result<HttpResponse> {
        let mut request = Cow::Borrowed(request);
        for _ in 0..=MAX_REDIRECTS {
            let admission = self.loan.admit(&request)?;
            let response = self.send_admitted(&request, &admission.destination).await?;
            let may_follow = admission.may_redirect && may_follow_redirects(&request);
            match response.redirect() {
                Some(target) if may_follow && self.loan.covers_redirect(&target) => {
                    request.to_mut().url = target;
                }
                _ => return Ok(response),
            }
        }
        Err(too_many_redirects())
    }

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
            let mut response = self.send_admitted(&request, origin).await?;
            match response.redirect() {
                Some(target) => request.url = target,
                None if response.is_success() => {
                    (response.allowance, response.too_large) = (limit, too_large);
                    return response.bytes().await;
                }
                None => {
                    let message = format!("{origin} answered HTTP {}", response.status());
                    return Err(Error::new(ErrorKind::Provider, message));
                }
            }
        }
        Err(too_many_redirects())
    }

    /// For an authorization server, whose 401 has a code that is needed. It follows no redirect.
    pub(crate) async fn send_anonymously(&self, request: &HttpRequest) -> Result<HttpResponse> {
        self.transmit(request, &self.loan.admit(request)?.destination, &Vec::new()).await
    }

    async fn send_admitted(&self, request: &HttpRequest, to: &Destination) -> Result<HttpResponse> {
        let secrets = self.resolve_all(request, &Vec::new()).await?;
        let response = self.transmit(request, to, &secrets).await?;
        match response.status() {
            401 | 403 => Box::pin(self.after_refusal(request, to, secrets, response)).await,
            _ => Ok(response),
        }
    }

    async fn after_refusal(
        &self,
        request: &HttpRequest,
        to: &Destination,
        secrets: Secrets<'_>,
        mut response: HttpResponse,
    ) -> Result<HttpResponse> {
        let (loan, lender) = (&self.loan, &self.loan.lender);
        let renewed = if response.status() == 401 {
            self.resolve_all(request, &secrets).await.ok()
        } else {
            None
        };
        let mut fresh = renewed.filter(|fresh| {
            fresh
                .iter()
                .zip(&secrets)
                .any(|(new, old)| new.1.expose_secret() != old.1.expose_secret())
        });
        // A 401 does not prove that a mutation had no effect, so only a read is sent again.
        if let Some(fresh) = fresh.take_if(|_| {
            loan.is_discovery || loan.call.as_ref().is_some_and(|call| call.contract.is_read())
        }) {
            response = self.transmit(request, to, &fresh).await?;
        }
        let why = match (response.status(), secrets.is_empty()) {
            (401, true) => "it wants a credential, and none is configured for this request",
            (401, false) => "it did not accept the credential",
            (403, _) => "it does not permit this request",
            _ => return Ok(response),
        };
        let challenge =
            response.header("www-authenticate").and_then(Challenge::parse).unwrap_or_default();
        note_refusal(&lender.services, &lender.tenant, &lender.record.connector_id, &challenge)
            .await;
        // The body is dropped: such answers tend to quote the credential.
        let refusal = Error::new(
            ErrorKind::Unauthorized,
            format!("{to} answered HTTP {}: {why}", response.status()),
        );
        let is_brokered = secrets.iter().any(|(it, _)| it.location == SecretLocation::Broker);
        let error = match fresh {
            // A session's requests go under its grant. The road knows whether the call is a read.
            Some(_) if loan.call.is_none() => refusal.retry_in(Duration::ZERO),
            Some(_) => refusal.context("the credential has been renewed since"),
            None if is_brokered && challenge.lacks_scope => {
                lender.supply.needed(&lender.record, "the provider wants a further scope")
            }
            None if is_brokered && response.status() == 401 => {
                lender.supply.needed(&lender.record, "the provider refuses its credential")
            }
            None => refusal,
        };
        Err(error.with_delivery(Delivery::Rejected))
    }

    async fn transmit(
        &self,
        request: &HttpRequest,
        to: &Destination,
        secrets: &Secrets<'_>,
    ) -> Result<HttpResponse> {
        let lender = &self.loan.lender;
        let (authority, contract) =
            (&lender.record.authority, self.loan.call.as_ref().map(|call| &**call.contract));
        let mut wire = check_request(request, to, authority, contract)?;
        for (name, (reference, secret)) in request.credentials.iter().zip(secrets) {
            let placement = placement_of(name, authority, contract).unwrap_or(&reference.placement);
            wire = wire.with_secret(placement, secret.expose_secret())?;
            let name = if let Placement::Header(header) = placement { header.as_str() } else { "" };
            if is_secret(name, secret.expose_secret()) {
                self.loan.note_secret(secret.expose_secret());
            }
        }
        wire.body = request.body.as_ref().map(|body| Bytes::copy_from_slice(body.as_bytes()));
        self.loan.check_open()?;
        self.loan.note_sending();
        let sent = lender.transport.send(wire, to, &lender.services).await;
        match &sent {
            Ok(response) => self.loan.note_finished(
                response.delivery(),
                Some((response.status(), response.retry_after())),
            ),
            Err(error) => self.loan.note_finished(error.delivery(), None),
        }
        let is_to_submission = !matches!(&*request.method, "GET" | "HEAD");
        sent.map(|response| HttpResponse { url: request.url.clone(), is_to_submission, ..response })
    }

    async fn resolve_all(
        &self,
        request: &HttpRequest,
        refused: &Secrets<'_>,
    ) -> Result<Secrets<'_>> {
        let mut secrets = Vec::with_capacity(request.credentials.len());
        for name in &request.credentials {
            if !self.loan.may_present(name, &request.url) {
                let message = format!("the credential {name} is not meant for this address");
                return Err(Error::new(ErrorKind::Credential, message));
            }
            secrets.push(
                self.loan
                    .resolve(name, Some(&request.url), refused.get(secrets.len()).map(|it| &it.1))
                    .await?,
            );
        }
        Ok(secrets)
    }
}

fn may_follow_redirects(request: &HttpRequest) -> bool {
    matches!(request.method.as_str(), "GET" | "HEAD")
        && request.credentials.is_empty()
        && !request.headers.iter().any(|(name, _)| name == "authorization" || name == "cookie")
}

fn too_many_redirects() -> Error {
    Error::new(
        ErrorKind::Provider,
        format!("the provider redirected more than {MAX_REDIRECTS} times"),
    )
    .with_delivery(Delivery::Unknown)
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").finish_non_exhaustive()
    }
}
