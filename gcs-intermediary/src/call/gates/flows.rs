//! Applying the rule for private data to a call.

use gcs_contract::Result;
use gcs_policy::{FlowFacts, FlowVerdict, judge_flows};

use super::plan::Planned;
use crate::call::state::Call;

/// Where the call could take private data, with what providers hold at the store's `revision`.
pub(super) async fn judge(call: &Call, planned: &Planned, revision: u64) -> Result<FlowVerdict> {
    let contract = planned.contract();
    let deposited = call.tenant.deposits.met_by(contract, &planned.file_reach(), revision).await?;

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
