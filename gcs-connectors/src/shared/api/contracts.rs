//! The steps from a description's operations to contracts that do not depend on its format.

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, Error, NetworkAccess, Result,
};
use gcs_intermediary::Limits;

use crate::shared::naming;

/// The operations that the connector includes, with their ids. `names` gives an operation's dotted
/// name and its name in the description.
///
/// Fails if they are more than `max_operations`.
pub(crate) fn select<T>(
    operations: Vec<T>,
    names: impl Fn(&T) -> (String, String),
    is_wanted: impl Fn(&T) -> bool,
    record: &ConnectorRecord,
    limits: &Limits,
) -> Result<Vec<(T, Result<CapabilityId>)>> {
    // Ids are assigned among all operations, so that a filter does not change them.
    let names: Vec<_> = operations.iter().map(names).collect();
    let ids = naming::assign_ids(&record.provider.provider_id, &names);

    // An operation with no id stays, to be reported as skipped.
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
    if let Some(timeout_ms) = timeout_ms {
        contract.execution.timeout_ms = timeout_ms;
    }

    let Some(endpoint) = record.authority.destinations.first() else { return };
    contract.use_destination(endpoint.clone());

    for name in record.authority.credentials.keys() {
        contract.use_credential(name.clone(), endpoint.clone());
    }
    if record.authority.credentials.is_empty() {
        contract.mark_anonymous();
    }
}
