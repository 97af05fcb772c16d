//! Applying the rule for private data to a call.

use gcs_contract::{
    ConnectorRecord, Correction, Digest, Label, PrivacyScope, Restrictions, Result,
};
use gcs_policy::{FileReach, FlowFacts, FlowVerdict, judge_flows};

use super::plan::Planned;
use crate::call::state::Call;

/// Where the call could take private data, with what providers hold at the store's `revision`.
pub(super) async fn judge(call: &Call, planned: &Planned, revision: u64) -> Result<FlowVerdict> {
    let contract = planned.contract();
    let reach = planned.file_reach();
    let mut deposited = call.tenant.deposits.met_by(contract, &reach, revision).await?;
    deposited.extend(own_data_within(&reach, call, planned));

    Ok(judge_flows(&FlowFacts {
        caller: &call.caller,
        contract,
        identity: contract.identity(planned.credentials_given_ms())?,
        scope: call.caller.privacy_scope.map_or(contract.scope, |own| own.min(contract.scope)),
        held: &planned.choice().session.labels().held,
        deposited: &deposited,
        is_sealed: call.is_sealed,
    }))
}

/// A label for each folder of a person's own data that the call could read, past that folder's connector.
///
/// Otherwise what they refuse a remote model there would reach it through a program, unasked.
fn own_data_within(reach: &FileReach, call: &Call, planned: &Planned) -> Vec<Label> {
    let is_guarded_already = planned.contract().scope == PrivacyScope::LocalOnly
        || is_own_data(planned.choice().route.live.record());
    if reach.readable.is_empty() || is_guarded_already {
        return Vec::new();
    }

    let restrictions = Restrictions::of_scope(PrivacyScope::LocalOnly, &call.caller.user);
    let mut labels = Vec::new();
    for live in call.tenant.live.all() {
        let record = live.record();
        let mut folders = record.authority.folders.values();
        let is_reached = folders.any(|folder| reach.can_read_in(&folder.path.to_string_lossy()));

        if is_reached && is_own_data(record) && !is_declared_less_private(record) {
            let identity = Digest::blake3(live.id().as_str().as_bytes());
            labels.push(Label::new(live.id().clone(), identity, restrictions.clone()));
        }
    }
    labels
}

/// Whether the connector reads its folders itself. One with a program or a module only lends them on.
fn is_own_data(record: &ConnectorRecord) -> bool {
    let authority = &record.authority;
    authority.programs.is_empty() && authority.documents.is_empty() && !authority.folders.is_empty()
}

fn is_declared_less_private(record: &ConnectorRecord) -> bool {
    let scope =
        record.corrections.get(Correction::EVERY_OPERATION).and_then(|all| all.default_scope);
    scope.is_some_and(|scope| scope != PrivacyScope::LocalOnly)
}
