//! The one rule for private data: where a call could take it, and what the call's result carries.
//!
//! Nothing here looks at the arguments, since a model that was steered can hide data in any of
//! them.

use std::collections::BTreeSet;

use gcs_contract::{
    Caller, CapabilityContract, Destination, Digest, Flow, FlowDestination, Label, ModelLocation,
    NetworkAccess, PrivacyScope, Restrictions,
};

/// What the rule needs to know about one call.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct FlowFacts<'a> {
    /// Who is calling.
    pub caller: &'a Caller,
    /// What is called.
    pub contract: &'a CapabilityContract,
    /// Stands for the credential or account that the call uses.
    pub identity: Digest,
    /// The scope of the provider's own results.
    pub scope: PrivacyScope,
    /// The private data that the caller's session has read.
    pub held: &'a [Label],
    /// The private data that earlier calls, by anybody, wrote to this call's [`providers_of`].
    pub deposited: &'a [Label],
    /// Whether a script makes the call that will tell its model nothing, if it reads `local_only` data.
    pub is_sealed: bool,
}

/// What follows from the rule for one call.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlowVerdict {
    /// The flows that the call opens. Each needs consent.
    pub flows: Vec<Flow>,
    /// The scope of the call's result.
    pub scope: PrivacyScope,
    /// The labels that a session gets by reading the call's result.
    pub result_labels: Vec<Label>,
    /// The labels that the call's providers hold once the call is sent.
    pub deposits: Vec<Label>,
}

/// Applies the rule for private data to one call.
#[doc(hidden)]
pub fn judge_flows(facts: &FlowFacts<'_>) -> FlowVerdict {
    let destinations = destinations_of(facts.contract);
    let scope = result_scope(facts);
    let result_labels = result_labels(facts, scope, &destinations);

    // Whatever the session has read could go wherever the call can send something.
    let mut flows = BTreeSet::new();
    for label in facts.held {
        if only_returns_to_its_provider(label, facts, &destinations) {
            continue;
        }
        for destination in &destinations {
            flows.insert(Flow::new(label.source.clone(), destination.clone()));
        }
    }

    // The result goes to the model, which is a flow too if it takes `local_only` data off this
    // device.
    if facts.caller.model_location != ModelLocation::Local && !facts.is_sealed {
        for label in &result_labels {
            if label.restrictions.privacy_scope == PrivacyScope::LocalOnly {
                flows.insert(Flow::new(label.source.clone(), FlowDestination::model()));
            }
        }
    }

    let flows = flows.into_iter().collect();
    FlowVerdict { flows, scope, result_labels, deposits: deposits(facts) }
}

/// The provider's own scope, narrowed by the private data that earlier calls wrote to it.
fn result_scope(facts: &FlowFacts<'_>) -> PrivacyScope {
    let mut scope = facts.scope;

    for deposit in facts.deposited {
        if is_covered_by_own_label(deposit, facts) {
            continue;
        }

        // A provider that was given private data may hand it out again, however public it is
        // otherwise.
        scope = scope.min(PrivacyScope::UserPrivate);

        // Anybody else's data counts as this provider's, which must then be as strict as that data.
        if !belongs_to(deposit, facts.caller) {
            scope = scope.min(deposit.restrictions.privacy_scope);
        }
    }
    scope
}

fn belongs_to(label: &Label, caller: &Caller) -> bool {
    label.restrictions.owner.as_ref() == Some(&caller.user)
}

/// Whether the call only shows a provider its own data, from which it learns nothing.
///
/// A write is never that, since others read what is written. Nor is a call that may reach several
/// origins, or any address: nobody can tell which of them the data came from, or goes to.
fn only_returns_to_its_provider(
    label: &Label,
    facts: &FlowFacts<'_>,
    destinations: &BTreeSet<FlowDestination>,
) -> bool {
    facts.contract.is_read()
        && facts.contract.execution.network == NetworkAccess::Declared
        && destinations.len() == 1
        && !facts.contract.execution.destinations.iter().any(Destination::is_wildcard)
        && label.origins == *destinations
        && label.identity == facts.identity
}

/// Whether a deposit came from this very connector, and its results are private anyway.
fn is_covered_by_own_label(deposit: &Label, facts: &FlowFacts<'_>) -> bool {
    deposit.source == facts.contract.provider.connector_id
        && facts.scope.is_private()
        && deposit.restrictions.owner.is_some()
}

/// The labels of the call's result: the provider's own, and those of the caller's data that it
/// holds.
fn result_labels(
    facts: &FlowFacts<'_>,
    scope: PrivacyScope,
    destinations: &BTreeSet<FlowDestination>,
) -> Vec<Label> {
    let FlowFacts { caller, contract, .. } = facts;
    if !scope.is_private() {
        return Vec::new();
    }

    let restrictions = Restrictions::of_scope(scope, &caller.user);
    let mut own = Label::new(contract.provider.connector_id.clone(), facts.identity, restrictions);
    own.origins.clone_from(destinations);
    own.data_classes = &contract.data_classes_read | &contract.data_classes_written;
    let mut labels = vec![own];

    // The caller's own data keeps its source. They could not consent for anybody else's, which
    // counts as this provider's.
    for deposit in facts.deposited {
        if !belongs_to(deposit, caller) || is_covered_by_own_label(deposit, facts) {
            continue;
        }

        // The data now comes from this provider, so reading there again with it opens no flow.
        let mut label = deposit.clone();
        if !destinations.is_empty() {
            label.origins.clone_from(destinations);
            label.identity = facts.identity;
        }
        labels.push(label);
    }
    labels
}

/// The labels that the call leaves with its providers: for a mutation, all that the session has
/// read.
fn deposits(facts: &FlowFacts<'_>) -> Vec<Label> {
    if facts.contract.is_read() {
        return Vec::new();
    }

    let mut deposits = facts.held.to_vec();

    // Only the connector itself can read what it keeps. An origin can be read through others too.
    if facts.contract.execution.network != NetworkAccess::Declared && facts.scope.is_private() {
        deposits.retain(|label| label.source != facts.contract.provider.connector_id);
    }

    // What a remote model wrote, a remote model has seen. Reading it back needs no new consent.
    if facts.caller.model_location != ModelLocation::Local && !facts.is_sealed {
        for label in &mut deposits {
            if label.restrictions.privacy_scope == PrivacyScope::LocalOnly {
                label.restrictions =
                    Restrictions::of_scope(PrivacyScope::UserPrivate, &facts.caller.user);
            }
        }
    }
    deposits
}

/// Everywhere that a call of `contract` can send something, as flows name it.
#[doc(hidden)]
pub fn destinations_of(contract: &CapabilityContract) -> BTreeSet<FlowDestination> {
    match contract.execution.network {
        NetworkAccess::None => BTreeSet::new(),
        NetworkAccess::Declared => {
            contract.execution.destinations.iter().map(FlowDestination::origin).collect()
        }
        _ => BTreeSet::from([connector_of(contract)]),
    }
}

/// Everything that can keep what a call of `contract` writes: its origins, or else its connector.
#[doc(hidden)]
pub fn providers_of(contract: &CapabilityContract) -> BTreeSet<FlowDestination> {
    let mut providers = destinations_of(contract);
    if providers.is_empty() {
        providers.insert(connector_of(contract));
    }
    providers
}

fn connector_of(contract: &CapabilityContract) -> FlowDestination {
    FlowDestination::connector(&contract.provider.connector_id)
}
