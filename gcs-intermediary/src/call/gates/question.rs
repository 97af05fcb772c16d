//! The request that puts a call before a person.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gcs_contract::{Allowance, CapabilityContract, Digest, DryRun, Flow, FormatVersion, Result};
use gcs_policy::{Outside, Stakes, Use, Width, destinations_of, is_held_by, names_contract};
use serde_json::Value;

use super::mandate::draw_on;
use super::policy::Judged;
use crate::approval::{ApprovalRequest, ApprovalState, Audience, Offer};
use crate::base::random_hex;
use crate::call::evidence::Evidence;
use crate::call::state::Call;
use crate::sanitize::sanitize_text;

/// How much of a model's own words is kept for the person who is asked.
const MAX_REMARK_CHARS: usize = 2000;
const MAX_REMARKS: usize = 20;

/// A new request for the call, with all that a person needs in order to judge it.
pub(in crate::call) async fn request_for(
    call: &Call,
    evidence: &Evidence,
    judged: &Judged,
) -> Result<ApprovalRequest> {
    let contract = judged.contract();
    let binding = judged.binding(call)?;

    let mut request = bare_request(call, evidence, contract, judged.dry_run(), binding)?;
    request.set_arguments(Value::clone(judged.arguments()));
    request.audience = judged.audience(call);
    request.is_call_asked = judged.questions().call;
    request.lineage.clone_from(&contract.review().lineage);
    request.stakes = Stakes::of_call(contract, judged.arguments());
    request.folders = folders_of(judged);

    // In a flagged session a lasting answer would not apply, and would only surprise in the next.
    request.is_only_once = judged.questions().insists || judged.choice().session.labels().flagged;
    if !request.is_only_once {
        request.offer = Some(offer(judged, &request));
    }
    if let Some(why) = why_outside_its_task(call, judged).await? {
        request.unusual.push(format!("It lies outside the mandate for this task: {why}."));
    } else if !contract.is_read() {
        request.unusual = call.tenant.answers.history.what_is_new(&request).await?;
    }
    if call.script.as_ref().is_some_and(|run| run.state().is_sealed) {
        request
            .unusual
            .push("A script makes this call, with data that the model has not seen.".into());
    }
    Ok(request)
}

/// If the caller has a mandate for a task with such calls, why the newest does not cover this one.
async fn why_outside_its_task(call: &Call, judged: &Judged) -> Result<Option<String>> {
    if !judged.questions().call {
        return Ok(None);
    }
    let mandates = call.tenant.mandates.at(judged.choice().revision).await?;
    let facts = judged.facts(call);

    let task = mandates.iter().find(|mandate| {
        let terms = &mandate.terms;
        let names_it = |allowance: &Allowance| {
            !allowance.flows_only && names_contract(allowance, facts.contract)
        };

        mandate.is_consent()
            && terms.is_for_one_task()
            && !terms.has_expired(facts.now_ms)
            && is_held_by(&terms.holder, &call.caller)
            && terms.allowances.iter().any(names_it)
    });
    let Some(chain) = task.and_then(|task| mandates.chain(&task.mandate_id, facts.now_ms)) else {
        return Ok(None);
    };

    Ok(draw_on(call, chain, &facts, Use::ConsentToCall).await?.err().map(|Outside(why)| why))
}

/// A new request with no arguments, about which only one answer can be given.
pub(in crate::call) fn bare_request(
    call: &Call,
    evidence: &Evidence,
    contract: &CapabilityContract,
    dry_run: DryRun,
    binding: Digest,
) -> Result<ApprovalRequest> {
    let side_effects = call.proposal.expected_side_effects.iter().take(MAX_REMARKS);

    Ok(ApprovalRequest {
        format_version: FormatVersion::V1,
        approval_id: random_hex::<8>()?.parse()?,
        state: ApprovalState::Pending,
        decided_by: None,
        audience: Audience::new(&[], call.tenant.node.serves_team),
        caller: call.caller.clone(),
        tool_call_id: evidence.claims.call.tool_call_id.clone(),
        reason: call.proposal.reason.as_deref().map(remark),
        expected_side_effects: side_effects.map(|effect| remark(effect)).collect(),
        description: contract.description.clone(),
        contract_hash: contract.contract_hash,
        arguments: Value::Null,
        arguments_in_order: None,
        dry_run,
        is_call_asked: true,
        lineage: String::new(),
        binding,
        stakes: Stakes::default(),
        unusual: Vec::new(),
        folders: Vec::new(),
        mandate: None,
        is_only_once: true,
        offer: None,
        is_alone: call.is_alone,
        is_from_script: call.script.is_some(),
        replaced_by: None,
        mandate_ids: Vec::new(),
        requested_at_ms: call.tenant.node.now_ms(),
        expires_at_ms: call.tenant.approvals.expiry_from_now(),
    })
}

/// A model's words as they are kept for a person.
pub(in crate::call) fn remark(text: &str) -> String {
    let start: String = text.chars().take(MAX_REMARK_CHARS).collect();
    sanitize_text(&start).0
}

fn folders_of(judged: &Judged) -> Vec<PathBuf> {
    let lent = &judged.choice().route.live.record().authority.folders;
    let used = judged.contract().execution.folders.iter().filter(|folder| folder.writable);
    used.filter_map(|folder| Some(lent.get(&folder.name)?.path.clone())).collect()
}

fn offer(judged: &Judged, request: &ApprovalRequest) -> Offer {
    let contract = judged.contract();
    let folders: Vec<&Path> = request.folders.iter().map(PathBuf::as_path).collect();
    let allowance = |width| request.stakes.allowance(contract, &request.arguments, &folders, width);

    // Also those that another mandate answers for now, since this answer may outlast that one.
    let mut flows: BTreeSet<_> = judged.verdict().flows.iter().cloned().collect();

    // The call's own result is private data too, so the very next call would ask about that.
    if judged.verdict().scope.is_private() {
        for destination in destinations_of(contract) {
            if !contract.is_read() || destination.is_open() {
                flows.insert(Flow::new(contract.provider.connector_id.clone(), destination));
            }
        }
    }

    for decided in judged.decision().permitted_flows.iter().chain(&judged.questions().settled_flows)
    {
        flows.remove(decided);
    }
    Offer {
        narrow: allowance(Width::Narrow),
        wide: allowance(Width::Wide),
        flows: flows.into_iter().collect(),
    }
}
