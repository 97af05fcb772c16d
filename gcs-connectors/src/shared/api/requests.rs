//! Planning and sending the request of a call.

use gcs_contract::{CapabilityContract, Destination, Error, ErrorKind, HttpRequest, Result};
use gcs_intermediary::{Grant, Health, Permit};

/// Where the contract's requests go. Fails if neither the description nor the settings said.
pub(crate) fn base_of(contract: &CapabilityContract) -> Result<&Destination> {
    contract.execution.destinations.first().ok_or_else(|| {
        Error::invalid(
            "the description names no usable server: set the connector's base URL (base_url)",
        )
    })
}

/// Names in `request` every credential that the contract uses.
pub(crate) fn with_credentials(
    mut request: HttpRequest,
    contract: &CapabilityContract,
) -> HttpRequest {
    let uses = &contract.execution.credential_uses;
    request.credentials = uses.iter().map(|credential| credential.name.clone()).collect();
    request
}

/// The first request of the plan that `permit` is for.
pub(crate) fn planned_request(permit: &Permit) -> Result<&HttpRequest> {
    let first = permit.plan().requests().next();
    first.ok_or_else(|| Error::new(ErrorKind::Internal, "the plan has no request"))
}

pub(crate) fn invalid_arguments(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArguments, message)
}

/// Checks that the connector's endpoint answers, in whatever way.
pub(crate) async fn probe(grant: &Grant) -> Result<Health> {
    let Some(base) = grant.record().authority.destinations.first() else {
        return Ok(Health::Unknown);
    };

    // `HEAD` will not do, since servers run their `GET` handler for it.
    match grant.http().send(&HttpRequest::new("OPTIONS", format!("{base}/"))).await {
        Err(error) if error.kind() != ErrorKind::Unauthorized => Err(error),
        _ => Ok(Health::Healthy),
    }
}
