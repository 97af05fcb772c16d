//! gRPC's framing and statuses over HTTP/2.

use std::time::Duration;

use gcs_contract::{Body, Delivery, Destination, Error, ErrorKind, HttpRequest, Result};
use gcs_intermediary::{Grant, HttpResponse};

const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

/// How a call ended.
pub(super) struct Status {
    pub(super) code: &'static str,
    pub(super) message: String,
}

/// `method` is `package.Service/Method`.
pub(super) fn request(base: &Destination, method: &str, message: &[u8]) -> HttpRequest {
    let length = u32::try_from(message.len()).unwrap_or(u32::MAX).to_be_bytes();
    let body = Body::Binary([&[0][..], &length, message].concat());
    HttpRequest::new("POST", format!("{base}/{method}")).with_body("application/grpc", body)
}

/// One exchange outside a call: the first message of the answer, and its status.
pub(super) async fn exchange(
    grant: &Grant,
    method: &str,
    message: &[u8],
) -> Result<(Option<Vec<u8>>, Status)> {
    let authority = &grant.record().authority;
    let base =
        authority.destinations.first().ok_or_else(|| Error::invalid("no address is configured"))?;
    let mut request = request(base, method, message);
    request.credentials = authority.credentials.keys().cloned().collect();
    let mut messages = Messages::of(grant.http().send(&request).await?)?;
    let first = messages.next().await?;
    while messages.next().await?.is_some() {}
    Ok((first, messages.status()?))
}

pub(super) struct Messages {
    response: HttpResponse,
    unread: Vec<u8>,
}

impl Messages {
    pub(super) fn of(response: HttpResponse) -> Result<Self> {
        if response.header("content-type").is_some_and(|it| it.starts_with("application/grpc"))
            || response.header("grpc-status").is_some()
        {
            return Ok(Self { response, unread: Vec::new() });
        }
        let error = broken(&format!("the server answered HTTP {} without gRPC", response.status()));
        Err(response.retry_after().into_iter().fold(error, Error::retry_in))
    }

    /// Dropping the future loses nothing.
    pub(super) async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            if let Some(([flags, length @ ..], rest)) = self.unread.split_first_chunk::<5>() {
                if *flags != 0 {
                    return Err(broken("the server compressed a message unasked"));
                } else if let Some(message) = rest.get(..u32::from_be_bytes(*length) as usize) {
                    let message = message.to_vec();
                    self.unread.drain(..message.len() + 5);
                    return Ok(Some(message));
                }
            }
            match self.response.chunk().await? {
                Some(chunk) => self.unread.extend(chunk),
                None if self.unread.is_empty() => return Ok(None),
                None => return Err(broken("the answer ends in the middle of a message")),
            }
        }
    }

    /// After the last message. Fails on a status that is no answer, or whose text may quote a credential.
    pub(super) fn status(&self) -> Result<Status> {
        let field = |name| self.response.trailer(name).or(self.response.header(name));
        let number: usize = field("grpc-status")
            .and_then(|it| it.parse().ok())
            .ok_or_else(|| broken("the answer ends without a status"))?;
        let code = CODES.get(number).copied().unwrap_or("UNKNOWN");
        let failed = |kind| Error::new(kind, format!("the server answered {code}"));
        match code {
            "PERMISSION_DENIED" | "UNAUTHENTICATED" => {
                Err(failed(ErrorKind::Unauthorized).with_delivery(Delivery::Rejected))
            }
            "UNAVAILABLE" => Err(failed(ErrorKind::Unavailable)
                .with_delivery(Delivery::Unknown)
                .retry_in(Duration::from_millis(100))),
            _ => {
                let message =
                    percent_encoding::percent_decode_str(field("grpc-message").unwrap_or_default());
                Ok(Status { code, message: message.decode_utf8_lossy().into() })
            }
        }
    }
}

pub(super) fn broken(why: &str) -> Error {
    Error::new(ErrorKind::Provider, why).with_delivery(Delivery::Unknown)
}
