//! gRPC's framing and statuses over HTTP/2.

use std::time::Duration;

use gcs_contract::{Body, Delivery, Destination, Error, ErrorKind, HttpRequest, Result};
use gcs_intermediary::{Grant, HttpResponse};
use serde_json::{Value, json};

use super::details;

const USUAL_WAIT: Duration = Duration::from_millis(100);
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
    /// What the server added, such as which field is wrong.
    pub(super) details: Vec<Value>,
}

impl Status {
    pub(super) fn into_json(self) -> Value {
        let mut status = json!({ "code": self.code, "message": self.message });
        if !self.details.is_empty() {
            status["details"] = self.details.into();
        }
        status
    }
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
    let response = grant.http().send(&request).await?;

    // A proxy answers so for a service that it has no route to.
    if response.status() == 404 {
        return Ok((
            None,
            Status { code: "UNIMPLEMENTED", message: String::new(), details: Vec::new() },
        ));
    }
    let mut messages = Messages::of(response)?;
    let first = messages.next().await?;
    while messages.next().await?.is_some() {}

    match messages.status()? {
        Status { code: "PERMISSION_DENIED", .. } => {
            Err(Error::new(ErrorKind::Unauthorized, "the server answered PERMISSION_DENIED"))
        }
        status => Ok((first, status)),
    }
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
        let message =
            percent_encoding::percent_decode_str(field("grpc-message").unwrap_or_default());
        let message = message.decode_utf8_lossy().into_owned();
        let (details, retry_delay) =
            details::read(field("grpc-status-details-bin").unwrap_or_default());

        // A pushback that is negative, or no number, asks for no retry at all.
        let pushback = field("grpc-retry-pushback-ms")
            .map(|stated| stated.parse().ok().map(Duration::from_millis));
        let wait =
            pushback.unwrap_or(retry_delay.or((code == "UNAVAILABLE").then_some(USUAL_WAIT)));

        let failed = |kind| Error::new(kind, format!("the server answered {code}"));
        let with_words = |kind| {
            failed(kind)
                .with_message(format!("the server answered {code}\n  {message:.500}").trim_end())
        };
        let error = match code {
            "UNAUTHENTICATED" => {
                return Err(failed(ErrorKind::Unauthorized).with_delivery(Delivery::Rejected));
            }
            "UNAVAILABLE" => with_words(ErrorKind::Unavailable).with_delivery(Delivery::Unknown),
            "RESOURCE_EXHAUSTED" if wait.is_some() => {
                with_words(ErrorKind::Provider).with_delivery(Delivery::Rejected)
            }
            _ => return Ok(Status { code, message, details }),
        };
        Err(wait.into_iter().fold(error, Error::retry_in))
    }
}

pub(super) fn broken(why: &str) -> Error {
    Error::new(ErrorKind::Provider, why).with_delivery(Delivery::Unknown)
}
