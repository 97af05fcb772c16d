//! What the connectors for described APIs share: their settings, and finding their descriptions.

mod detect;
pub(crate) mod encoding;
pub(crate) mod response;
mod settings;
mod source;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Destination, Error, ErrorKind, HttpRequest,
    NetworkAccess, Result,
};
use gcs_intermediary::{Grant, Health, Limits, Permit};

pub(crate) use crate::settings::binding_of;
pub use detect::kinds_of;
pub(crate) use settings::api_settings;
pub(crate) use source::{FOLDER, Location, Reader, allow_documents};

/// The operations that the connector includes, with their ids. `names` gives each one's dotted name and source.
pub(crate) fn select<T>(
    operations: Vec<T>,
    names: impl Fn(&T) -> (String, String),
    is_wanted: impl Fn(&T) -> bool,
    record: &ConnectorRecord,
    limits: &Limits,
) -> Result<Vec<(T, Result<CapabilityId>)>> {
    let names: Vec<_> = operations.iter().map(names).collect();
    let ids = crate::naming::assign_ids(&record.provider.provider_id, &names);
    let mut selected: Vec<_> = operations.into_iter().zip(ids).collect();
    selected.retain(|(operation, id)| {
        is_wanted(operation) && id.as_ref().map_or(true, |id| record.includes(id))
    });
    if selected.len() > limits.max_operations {
        let what = format!("the description has {} operations", selected.len());
        return Err(Error::limit(&what, "max_operations", limits.max_operations));
    }
    Ok(selected)
}

/// Sends the contract's calls to the connector's one endpoint, if it has one, with its credential.
pub(crate) fn use_endpoint(
    contract: &mut CapabilityContract,
    record: &ConnectorRecord,
    timeout_ms: Option<u64>,
) {
    contract.use_network(NetworkAccess::Declared);
    contract.execution.timeout_ms = timeout_ms.unwrap_or(contract.execution.timeout_ms);
    let Some(endpoint) = record.authority.destinations.first() else { return };
    contract.use_destination(endpoint.clone());
    for name in record.authority.credentials.keys() {
        contract.use_credential(name.clone(), endpoint.clone());
    }
    if record.authority.credentials.is_empty() {
        contract.mark_anonymous();
    }
}

pub(crate) fn base_of(contract: &CapabilityContract) -> Result<&Destination> {
    contract.execution.destinations.first().ok_or_else(|| {
        Error::invalid(
            "the description names no usable server: set the connector's base URL (base_url)",
        )
    })
}

pub(crate) fn with_credentials(
    mut request: HttpRequest,
    contract: &CapabilityContract,
) -> HttpRequest {
    request.credentials =
        contract.execution.credential_uses.iter().map(|used| used.name.clone()).collect();
    request
}

pub(crate) fn planned_request(permit: &Permit) -> Result<&HttpRequest> {
    permit
        .plan()
        .requests()
        .next()
        .ok_or_else(|| Error::new(ErrorKind::Internal, "the plan has no request"))
}

pub(crate) fn invalid_arguments(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArguments, message)
}

/// Any answer to `OPTIONS` will do. `HEAD` will not, since servers run their `GET` handler for it.
pub(crate) async fn probe(grant: &Grant) -> Result<Health> {
    let Some(base) = grant.record().authority.destinations.first() else {
        return Ok(Health::Unknown);
    };
    match grant.http().send(&HttpRequest::new("OPTIONS", format!("{base}/"))).await {
        Err(error) if error.kind() != ErrorKind::Unauthorized => Err(error),
        _ => Ok(Health::Healthy),
    }
}
