//! Which calls could take a session's private data somewhere else.

use std::collections::BTreeSet;

use gcs_contract::{CapabilityContract, Digest, Flow, ModelLocation, NetworkAccess, PrivacyScope};

use crate::engine::PolicyRequest;

/// Everywhere that a call of `contract` can send something, as flows name it.
#[doc(hidden)]
pub fn destinations_of(contract: &CapabilityContract) -> BTreeSet<String> {
    match contract.execution.network {
        NetworkAccess::None => BTreeSet::new(),
        NetworkAccess::Declared => {
            contract.execution.destinations.iter().map(|to| to.origin().to_owned()).collect()
        }
        _ => BTreeSet::from([format!("connector:{}", contract.provider.connector_id)]),
    }
}

/// The flows that `request` opens. `identity` stands for the credentials and programs that it uses.
///
/// Nothing here looks at the arguments: a model that was steered can hide data in any of them.
#[doc(hidden)]
pub fn flows_of(request: &PolicyRequest<'_>, identity: Digest) -> Vec<Flow> {
    let (contract, mut flows) = (request.contract, BTreeSet::new());
    if !request.labels.held.is_empty() {
        let destinations = destinations_of(contract);
        for label in &request.labels.held {
            // A provider learns nothing from its own data. Whoever reads what is written there does.
            let goes_back =
                contract.is_read() && label.origins == destinations && label.identity == identity;
            let reached = destinations.iter().filter(|_| !goes_back);
            flows.extend(reached.map(|destination| Flow::new(label.source.clone(), destination)));
        }
    }
    if request.privacy_scope() == PrivacyScope::LocalOnly
        && request.caller.model_location != ModelLocation::Local
    {
        flows.insert(Flow::new(contract.provider.connector_id.clone(), Flow::MODEL));
    }
    flows.into_iter().collect()
}
