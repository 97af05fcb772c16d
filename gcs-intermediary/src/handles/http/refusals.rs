//! What follows when a provider refuses a request with 401 or 403.

use std::time::Duration;

use gcs_contract::{
    CapabilityContract, Delivery, Destination, Error, ErrorKind, HttpRequest, Result,
    SecretLocation,
};
use secrecy::ExposeSecret;

use super::Http;
use super::credentials::Resolved;
use crate::credentials::oauth::Challenge;
use crate::handles::reason::Reason;
use crate::net::{HttpResponse, USUAL_WAIT};

impl Http {
    /// Renews the credentials if that could help, and repeats the request if that is safe.
    pub(super) async fn after_refusal(
        &self,
        request: &HttpRequest,
        to: &Destination,
        refused: &[Resolved<'_>],
        mut response: HttpResponse,
    ) -> Result<HttpResponse> {
        let mut is_renewed_since = false;
        if status_of(&response) == 401
            && let Ok(fresh) = self.resolve_all(request, refused).await
            && differ(&fresh, refused)
        {
            // A 401 does not prove that a mutation had no effect, so only a read is sent again.
            if self.loan.is_discovery()
                || self.loan.contract().is_some_and(CapabilityContract::is_read)
            {
                response = self.transmit(request, to, &fresh).await?;
            } else {
                is_renewed_since = true;
            }
        }

        let status = status_of(&response);
        if !matches!(status, 401 | 403) {
            return Ok(response);
        }

        let is_grpc = status != response.status();
        let challenge =
            response.header("www-authenticate").and_then(Challenge::parse).unwrap_or_default();
        let lender = &self.loan.lender;
        challenge
            .save(lender.services.node.store(), &lender.tenant, &lender.record.connector_id)
            .await;

        // A 401 tends to quote the credential. A 403 may be the only sign of what must be done.
        let reason = if status == 403 { Reason::given_in(response).await } else { None };
        if let Some(reason) = reason {
            self.loan.activity.note_reason(reason.text);
            if reason.is_rate_limit {
                let error = Error::new(
                    ErrorKind::Provider,
                    format!("{to} answered HTTP 403: too many requests"),
                );
                return Err(error.retry_in(USUAL_WAIT).with_delivery(Delivery::Rejected));
            }
        }

        let error = match refusal(to, status, is_grpc, refused) {
            // A session's requests go under its grant. Only the road knows whether their call is a
            // read.
            error if is_renewed_since && self.loan.call().is_none() => {
                error.retry_in(Duration::ZERO)
            }
            error if is_renewed_since => error.context("the credential has been renewed since"),
            error => self.sign_in_needed(status, refused, &challenge).unwrap_or(error),
        };
        Err(error.with_delivery(Delivery::Rejected))
    }

    /// The error that asks for a new sign-in, if one would mend this refusal.
    fn sign_in_needed(
        &self,
        status: u16,
        refused: &[Resolved<'_>],
        challenge: &Challenge,
    ) -> Option<Error> {
        if !refused.iter().any(|credential| credential.reference.location == SecretLocation::Broker)
        {
            return None;
        }

        let why = match status {
            _ if challenge.lacks_scope => "the provider wants a further scope",
            401 => "the provider refuses its credential",
            _ => return None,
        };
        let lender = &self.loan.lender;
        Some(lender.services.credentials.authorization_needed(&lender.record.connector_id, why))
    }
}

fn differ(fresh: &[Resolved<'_>], old: &[Resolved<'_>]) -> bool {
    fresh
        .iter()
        .zip(old)
        .any(|(fresh, old)| fresh.secret.expose_secret() != old.secret.expose_secret())
}

fn refusal(to: &Destination, status: u16, is_grpc: bool, credentials: &[Resolved<'_>]) -> Error {
    let why = match status {
        401 if credentials.is_empty() => {
            "it wants a credential, and none is configured for this request"
        }
        401 => "it did not accept the credential",
        _ => "it does not permit this request",
    };
    let answer = if is_grpc { "UNAUTHENTICATED".into() } else { format!("HTTP {status}") };
    Error::new(ErrorKind::Unauthorized, format!("{to} answered {answer}: {why}"))
}

/// Its status. gRPC says in a header of its own what HTTP says with 401.
pub(super) fn status_of(response: &HttpResponse) -> u16 {
    if response.header("grpc-status") == Some("16") { 401 } else { response.status() }
}
