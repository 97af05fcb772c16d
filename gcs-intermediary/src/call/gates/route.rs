//! The route gate: this caller may use this approved contract, on this system.

use gcs_contract::{Error, ErrorKind, Result};

use crate::approval::ApprovedContract;
use crate::call::choice::Choice;
use crate::call::evidence::Evidence;
use crate::call::state::Call;

/// Proof that the caller meets the terms of the chosen contract.
pub(in crate::call) struct Routed {
    choice: Choice,
}

pub(in crate::call) fn check(
    call: &Call,
    evidence: &mut Evidence,
    choice: Choice,
) -> Result<Routed> {
    let contract = &choice.route.contract;
    let id = &contract.capability_id;
    evidence.name_contract(contract);

    if let Some(scope) = call.caller.privacy_scope
        && !contract.privacy.supported_scopes.contains(&scope)
    {
        let message = format!("{id} cannot run in the privacy scope {scope}");
        return Err(Error::new(ErrorKind::PolicyDenied, message));
    }

    choice.route.live.lender.check_credentials(contract, &call.caller)?;

    // A sandbox confines only programs, so a contract without one cannot be given what it requires.
    let has_sandbox = call.tenant.handle_services.programs.sandbox.is_some();
    let is_confined = has_sandbox && !contract.execution.programs.is_empty();
    if contract.execution.requires_sandbox && !is_confined {
        let message = format!("{id} requires a sandbox, and there is none for this system");
        return Err(Error::new(ErrorKind::SandboxUnavailable, message));
    }

    Ok(Routed { choice })
}

impl Routed {
    pub(in crate::call) fn choice(&self) -> &Choice {
        &self.choice
    }

    pub(in crate::call) fn contract(&self) -> &ApprovedContract {
        &self.choice.route.contract
    }
}
