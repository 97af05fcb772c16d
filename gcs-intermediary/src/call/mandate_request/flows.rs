//! The flows of private data that a task will open, so that its one question covers them too.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{
    Allowance, ConnectorId, Flow, FlowAllowance, FlowDestination, MandateTerms, ModelLocation,
    Pattern, PrivacyScope, Result,
};
use gcs_policy::{FileReach, destinations_of};

use crate::approval::ActiveSession;
use crate::call::state::Call;
use crate::catalog::Route;

/// Adds to `terms` the flows of a task that makes the `called` calls and the `read` reads, and
/// returns them pair by pair. Every source is named, so nothing else that is read can go along.
pub(super) async fn add(
    call: &Call,
    session: &ActiveSession,
    called: &[Route],
    read: &[Route],
    terms: &mut MandateTerms,
) -> Result<Vec<Flow>> {
    let routes = || called.iter().chain(read);
    let mut sources = sources_of(call, routes()).await?;

    // What the session holds already could go along with any call, so that must be allowed too.
    let held = session.labels().held.iter().map(|label| &label.source);
    let is_used = |source: &&ConnectorId| {
        routes().any(|route| route.contract.provider.connector_id == **source)
    };
    sources.extend(held.cloned());
    let read_before: BTreeSet<_> =
        sources.iter().filter(|source| !is_used(source)).cloned().collect();

    let mut flows = BTreeMap::new();
    let mut carriers = BTreeSet::new();
    for (route, is_bounded) in routes().zip((0..).map(|index| index < called.len())) {
        let contract = &route.contract;
        let own = &contract.provider.connector_id;

        for destination in destinations_of(contract) {
            // Where a call could go anywhere, only its bounds make other data safe to send along.
            let mut from = sources.clone();
            if destination.is_open() && !is_bounded {
                from.retain(|source| source == own);
            }
            let needs_its_bounds = destination.is_open() && is_bounded;
            if !from.is_empty() && !needs_its_bounds {
                carriers.insert(own);
            }
            widen(&mut flows, destination, from, contract.is_read());
        }

        if contract.scope == PrivacyScope::LocalOnly
            && call.caller.model_location != ModelLocation::Local
        {
            carriers.insert(own);
            widen(&mut flows, FlowDestination::model(), [own.clone()].into(), false);
        }
    }

    // The task's other reads at the same providers carry the same data.
    for connector in carriers {
        let mut reads = Allowance::for_flows(Pattern::connector(connector));
        reads.reads_only = true;
        terms.allowances.push(reads);
    }

    let mut pairs = Vec::new();
    for mut flow in flows.into_values() {
        flow.read_before = flow.from.as_ref().map(|from| from & &read_before).unwrap_or_default();
        pairs.extend(
            flow.from.iter().flatten().map(|source| Flow::new(source.clone(), flow.to.clone())),
        );
        terms.flows.get_or_insert_default().push(flow);
    }
    Ok(pairs)
}

/// Whose private data a session gets by using `routes`.
async fn sources_of(
    call: &Call,
    routes: impl Iterator<Item = &Route>,
) -> Result<BTreeSet<ConnectorId>> {
    let tenant = &call.tenant;
    let revision = tenant.node.store().revision().await?;
    let mut sources = BTreeSet::new();

    for Route { contract, live, .. } in routes {
        let reach =
            FileReach::of(contract, &live.record().authority.folders, &serde_json::Value::Null);
        let deposited = tenant.deposits.met_by(contract, &reach, revision).await?;
        if contract.scope.is_private() || !deposited.is_empty() {
            sources.insert(contract.provider.connector_id.clone());
        }

        // What the user has written there before comes back with its own label.
        let own = deposited
            .iter()
            .filter(|label| label.restrictions.owner.as_ref() == Some(&call.caller.user));
        sources.extend(own.map(|label| label.source.clone()));
    }
    Ok(sources)
}

fn widen(
    flows: &mut BTreeMap<FlowDestination, FlowAllowance>,
    destination: FlowDestination,
    sources: BTreeSet<ConnectorId>,
    is_read: bool,
) {
    if sources.is_empty() {
        return;
    }

    let flow = flows.entry(destination.clone()).or_insert_with(|| {
        let mut flow = FlowAllowance::to(destination);
        flow.reads_only = true;
        flow
    });
    flow.from.get_or_insert_default().extend(sources);
    flow.reads_only &= is_read;
}
