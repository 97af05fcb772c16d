//! The envelopes of the JSON that crosses the border.

use gcs_capability::{Error, ErrorKind, json};
use serde::{Deserialize, Serialize};

use crate::foreign::types::{
    GCS_CAP_CANCELLED, GCS_CAP_CLOSED, GCS_CAP_FAILED, GCS_CAP_INTERNAL, GCS_CAP_INVALID_ARGUMENT,
    GCS_CAP_OK, GCS_CAP_VERSION, Status,
};

pub(crate) const MAX_MESSAGE_BYTES: usize = 128 << 20;

/// A result in its envelope, or why there is none.
pub(crate) type Answered = Result<Vec<u8>, Failure>;

pub(crate) struct Failure {
    pub(crate) status: Status,
    pub(crate) error: Error,
}

impl Failure {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self { status: GCS_CAP_INVALID_ARGUMENT, error: Error::invalid(message) }
    }

    pub(crate) fn closed(what: &str) -> Self {
        Self {
            status: GCS_CAP_CLOSED,
            error: Error::new(ErrorKind::NotFound, format!("{what} is not open")),
        }
    }

    pub(crate) fn cancelled() -> Self {
        Self {
            status: GCS_CAP_CANCELLED,
            error: Error::new(ErrorKind::Cancelled, "the request was cancelled"),
        }
    }

    pub(crate) fn panicked() -> Self {
        Self {
            status: GCS_CAP_INTERNAL,
            error: Error::new(ErrorKind::Internal, "the library panicked"),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { status: GCS_CAP_FAILED, error }
    }
}

/// Reads what the host wrote. A byte-order mark is passed over.
pub(crate) fn read<'a, T: Deserialize<'a>>(what: &str, bytes: &'a [u8]) -> Result<T, Failure> {
    let text = std::str::from_utf8(bytes)
        .map_err(|_| Failure::invalid(format!("{what}: it is not UTF-8")))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Failure::invalid(format!("{what}: {error}")))
}

pub(crate) fn check_version(version: u32) -> Result<(), Failure> {
    if version != GCS_CAP_VERSION {
        return Err(Failure::invalid(format!(
            "this library reads version {GCS_CAP_VERSION}, and not {version}"
        )));
    }
    Ok(())
}

/// A parser would round such a number, and the call would then be for another.
pub(crate) fn check_integers(text: &str) -> Result<(), Failure> {
    if json::has_long_integer(text) {
        return Err(Failure::invalid("an integer is beyond 64 bits; give it as a string"));
    }
    Ok(())
}

/// `{"version":1,"result":…}`
pub(crate) fn written(result: &impl Serialize) -> Answered {
    Ok(enveloped("result", result)?)
}

/// `{"version":1,NAME:…}`
pub(crate) fn enveloped(name: &str, content: &impl Serialize) -> gcs_capability::Result<Vec<u8>> {
    let mut json = Vec::with_capacity(4096);
    json.extend(format!("{{\"version\":{GCS_CAP_VERSION},\"{name}\":").as_bytes());

    serde_json::to_writer(&mut json, content).map_err(|error| {
        Error::new(ErrorKind::Internal, format!("it has no form in JSON: {error}"))
    })?;
    json.push(b'}');
    Ok(json)
}

pub(crate) fn status_and_json(answered: Answered) -> (Status, Vec<u8>) {
    match answered {
        Ok(json) => (GCS_CAP_OK, json),
        Err(failure) => (failure.status, enveloped("error", &failure.error).unwrap_or_default()),
    }
}
