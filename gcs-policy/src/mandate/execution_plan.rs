//! Whether a call keeps to what an execution plan demands beyond a mandate's usual terms.

use gcs_contract::{Caller, CapabilityContract, ModelLocation, NetworkAccess, PlanTerms, Reach};

use super::facts::Outside;

/// Says why not, if `caller` may not call `contract` under `plan`.
///
/// `has_platform` says whether this node's sandbox is of the kind that the plan names.
#[doc(hidden)]
pub fn check_plan_terms(
    plan: &PlanTerms,
    caller: &Caller,
    contract: &CapabilityContract,
    has_platform: bool,
) -> Result<(), Outside> {
    let execution = &contract.execution;
    if caller.request_id.as_ref() != Some(&plan.request_id) {
        return Outside::because("its plan is for another request");
    }

    if plan.stays_private && caller.model_location == ModelLocation::Remote {
        return Outside::because("its plan has a private boundary, and the model is remote");
    }
    let goes_out = execution.network == NetworkAccess::Unrestricted
        || execution.destinations.iter().any(|destination| destination.reach() == Reach::Public);
    if plan.stays_private && goes_out {
        return Outside::because(
            "its plan has a private boundary, and the call could reach a public address",
        );
    }

    check_plan_sandbox(plan, contract, has_platform)
}

/// Says why not, if a program of `contract` would not run in the sandbox that `plan` wants.
#[doc(hidden)]
pub fn check_plan_sandbox(
    plan: &PlanTerms,
    contract: &CapabilityContract,
    has_platform: bool,
) -> Result<(), Outside> {
    let (id, execution) = (&contract.capability_id, &contract.execution);

    match &plan.sandbox_platform {
        _ if execution.programs.is_empty() => Ok(()),
        Some(platform) if !(execution.requires_sandbox && has_platform) => Outside::because(
            format!("{id} runs a program, and not in the plan's sandbox {platform:?}"),
        ),
        None if plan.confines_programs && !execution.requires_sandbox => {
            Outside::because(format!("{id} runs a program without a sandbox"))
        }
        _ => Ok(()),
    }
}
