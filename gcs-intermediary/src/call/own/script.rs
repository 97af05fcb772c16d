//! The beginning, the pauses and the end of a script's run.

use gcs_contract::{Error, ErrorKind, Finding, Result, Severity};

use super::{release, sanitized};
use crate::call::evidence::Evidence;
use crate::call::gates::attest;
use crate::call::outcome::CallOutcome;
use crate::call::script_run::{ScriptRun, ScriptStep};
use crate::call::state::Call;

const FINISHED: &str = "The script finished.";
const SEALED: &str = "It read data that may not leave this device, so you are not shown what it returned, logged \
    or threw. If you must see such data, call the tool yourself: the user is then asked.";
const LOST: &str = "an earlier run of this script changed something and has not ended. If it was cancelled, or \
    lost in a restart, it cannot go on. Check what is done already; the next call runs the script from its start";

pub(super) async fn answer(
    call: &Call,
    evidence: &mut Evidence,
    run: &ScriptRun,
    step: &ScriptStep,
) -> Result<CallOutcome> {
    evidence.claims.call.script_run = Some(run.id().to_owned());

    let script = run.identity(&call.caller)?;
    let unfinished = &call.tenant.unfinished_scripts;

    match step {
        ScriptStep::Begin => {
            if unfinished.forget(&script).await? {
                return Err(Error::new(ErrorKind::Conflict, LOST).never_retry());
            }
            Ok(attest::script_begun(call, evidence).await)
        }
        ScriptStep::Suspend(approval_id) => {
            evidence.claims.call.approval_id = Some(approval_id.clone());
            Ok(attest::pending(call, evidence).await)
        }
        ScriptStep::End { output, has_failed } => {
            unfinished.forget(&script).await?;
            end(call, evidence, run, output, *has_failed).await
        }
    }
}

/// The run's labels join the session only if its output goes to the model.
async fn end(
    call: &Call,
    evidence: &mut Evidence,
    run: &ScriptRun,
    output: &str,
    has_failed: bool,
) -> Result<CallOutcome> {
    let state = run.state();
    if state.is_sealed || output.is_empty() {
        let said = [(!has_failed).then_some(FINISHED), state.is_sealed.then_some(SEALED)];
        let text = Vec::from_iter(said.into_iter().flatten()).join(" ");

        let mut data = attest::own_data(call, evidence, text, &[]);
        data.is_error = has_failed;
        return release(call, evidence, data, &[], false).await;
    }

    let labels = state.labels;
    let mut data =
        sanitized(call, attest::own_data(call, evidence, output.into(), &labels.held)).await?;
    data.is_error = has_failed;
    if labels.flagged {
        data.findings.push(Finding::new(
            "flagged_input",
            Severity::Severe,
            "the script read flagged text",
        ));
    }
    release(call, evidence, data, &labels.held, labels.flagged).await
}
