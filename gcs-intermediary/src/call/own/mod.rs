//! The calls that reach no provider: reading a held result, and the steps of a script's run.
//!
//! They do not take the road. But what they give a model labels its session, and is attested.

mod reading;
mod script;

use gcs_contract::{Digest, Label, Result, SanitizedData, Severity};

use super::evidence::Evidence;
use super::gates::attest;
use super::gates::labels::label_caller;
use super::outcome::CallOutcome;
use super::request::OwnCall;
use super::state::Call;
use crate::base::LARGE_BYTES;
use crate::sanitize::Sanitizer;

pub(super) async fn answer(
    call: &Call,
    evidence: &mut Evidence,
    own: &OwnCall,
) -> Result<CallOutcome> {
    let subject = &mut evidence.claims.call;
    subject.capability_id = Some(format!("gcs.{}", call.proposal.tool_name).parse()?);
    subject.arguments_hash = Some(evidence.salt.apply(&Digest::blake3_of(&*call.arguments)?));

    match own {
        OwnCall::Reading(held, selector) => reading::answer(call, evidence, held, selector).await,
        OwnCall::Script(run, step) => script::answer(call, evidence, run, step).await,
    }
}

/// Cleans `data`. A filter or a script can spell out what no provider's text had.
async fn sanitized(call: &Call, mut data: SanitizedData) -> Result<SanitizedData> {
    let is_large = data.plain_text.len() > LARGE_BYTES;
    let mut sanitizer =
        Sanitizer::default().detecting(&call.tenant.handle_services.detectors, false);

    let cleaning = move || {
        sanitizer.string(&mut data.plain_text);
        data.findings = sanitizer.findings()?;
        data.strip_report = sanitizer.report;
        Ok(data)
    };
    if is_large { call.turn.compute(cleaning).await } else { cleaning() }
}

/// Labels the caller's session, and then attests and gives `data`.
async fn release(
    call: &Call,
    evidence: &mut Evidence,
    data: SanitizedData,
    labels: &[Label],
    was_flagged: bool,
) -> Result<CallOutcome> {
    let is_flagged =
        was_flagged || data.findings.iter().any(|finding| finding.severity == Severity::Severe);
    label_caller(call, labels, is_flagged).await?;

    let is_large = data.plain_text.len() > LARGE_BYTES;
    let hashing = move || Ok((data.hash()?, data));
    let (hash, data) = if is_large { call.turn.compute(hashing).await? } else { hashing()? };

    let mut outcome = attest::own_result(call, evidence, data, &hash).await;
    outcome.labels = labels.to_vec();
    Ok(outcome)
}
