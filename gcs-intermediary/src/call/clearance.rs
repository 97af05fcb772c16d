//! The gate at which a call waits for a person.

use std::sync::Arc;

use gcs_contract::{Digest, Effect, Error, ErrorKind, FormatVersion, Result};
use serde_json::Value;

use super::journey::{Journey, Planned};
use crate::approval::{ApprovalRequest, ApprovalState};
use crate::approval_desk::{Slot, binding};
use crate::sanitize::sanitize_text;
use crate::services::random_hex;
use crate::store::records::Versioned;
use crate::task::contained;

/// How much of a model's own words is kept for the person who is asked.
const MAX_REMARK_CHARS: usize = 2000;
const MAX_REMARKS: usize = 20;

pub(super) enum Clearance {
    /// The call may run, spending this approval if it has one.
    Cleared(Option<Box<Versioned<ApprovalRequest>>>),
    Pending,
    /// Something was written or answered, so the call must be judged again.
    Again,
}

impl Journey {
    /// For a call that is resumed by id, takes its name and arguments from the stored request, and
    /// its session unless the caller names one.
    pub(super) async fn load_resumed(&mut self) -> Result<Option<Versioned<ApprovalRequest>>> {
        let Some(id) = &self.resuming else { return Ok(None) };
        let desk = &self.tenant.approvals;
        let caller = &self.claims.call.caller;
        // Somebody else's approval looks like none, so that ids cannot be probed.
        let found = desk.get(id).await?.filter(|found| {
            let owner = &found.value.caller;
            (&owner.user, &owner.workspace) == (&caller.user, &caller.workspace)
        });
        let found = found
            .ok_or_else(|| invalid(format!("no call of this caller waits under the id {id}")))?;
        let request = &found.value;
        let call = &mut self.claims.call;
        call.approval_id = Some(id.clone());
        call.capability_id = Some(request.dry_run.capability_id.clone());
        call.tool_call_id.clone_from(&request.tool_call_id);
        if request.state == ApprovalState::Used {
            return Err(invalid(format!("the approval {id} was already used")));
        }
        if desk.has_expired(request) {
            return Err(invalid(format!("the approval {id} has expired")));
        }
        if self.is_alone || call.caller.session.is_none() {
            call.caller.session.clone_from(&request.caller.session);
            call.caller.run.clone_from(&request.caller.run);
            self.is_alone = false;
        }
        self.proposal.tool_name = request.route();
        self.arguments = Arc::new(request.arguments.clone());
        Ok(Some(found))
    }

    pub(super) async fn seek_approval(
        &mut self,
        planned: &Planned,
        resumed: Option<Versioned<ApprovalRequest>>,
    ) -> Result<Clearance> {
        if planned.effect() == Effect::Allow && resumed.is_none() {
            self.claims.call.approval_id = None;
            // The answer that made a grant is spent too, or it would outlive that grant's revocation.
            let answered = match planned.questions.granted_by {
                Some(_) => {
                    Some(Box::pin(self.tenant.approvals.find(&self.binding_of(planned)?)).await?)
                }
                None => None,
            };
            match answered {
                Some(Slot::Open(approval)) if approval.value.state != ApprovalState::Pending => {}
                Some(Slot::Open(stale)) => {
                    return Box::pin(self.tenant.approvals.forget(&stale.value))
                        .await
                        .map(|()| Clearance::Cleared(None));
                }
                _ => return Ok(Clearance::Cleared(None)),
            }
        }
        Box::pin(self.consult_person(planned, resumed)).await
    }

    pub(super) fn binding_of(&self, planned: &Planned) -> Result<Digest> {
        binding(
            &self.claims.call.caller,
            planned.route.contract.review(),
            planned.arguments_hash,
            planned.plan_hash,
            &planned.verdict.flows,
        )
    }

    async fn consult_person(
        &mut self,
        planned: &Planned,
        resumed: Option<Versioned<ApprovalRequest>>,
    ) -> Result<Clearance> {
        let binding = self.binding_of(planned)?;
        let desk = &self.tenant.approvals;
        let approval = match resumed {
            Some(approval)
                if approval.value.binding == binding && self.shows(&approval.value, planned) =>
            {
                Box::new(approval)
            }
            Some(_) => {
                return Err(invalid(
                    "the approval was given for another contract, plan, scope or flow of private data; the client that asked can repeat its call".into(),
                ));
            }
            None => match desk.find(&binding).await? {
                Slot::Open(approval) if self.shows(&approval.value, planned) => approval,
                Slot::Open(other) => {
                    desk.forget(&other.value).await?;
                    return Ok(Clearance::Again);
                }
                Slot::Vacant(pointer) => {
                    // Whether ours is stored or a rival's was first, the next round finds it.
                    let _ = desk.open(&self.request_for(planned, binding)?, pointer).await?;
                    return Ok(Clearance::Again);
                }
            },
        };
        let request = &approval.value;
        self.claims.call.approval_id = Some(request.approval_id.clone());
        match request.state {
            ApprovalState::Allowed => Ok(Clearance::Cleared(Some(approval))),
            ApprovalState::Pending if self.ask(request).await? => Ok(Clearance::Again),
            ApprovalState::Pending => {
                self.dry_run = Some(planned.dry_run());
                Ok(Clearance::Pending)
            }
            _ => {
                desk.forget(request).await?;
                Err(Error::new(ErrorKind::ApprovalDenied, "a person denied this call"))
            }
        }
    }

    /// Whether a person who looks at `request` sees the call that would run, and all that is open
    /// about it. A grant that ended since can open a flow that the request does not name.
    fn shows(&self, request: &ApprovalRequest, planned: &Planned) -> bool {
        let contract = &planned.route.contract;
        let caller = &self.claims.call.caller;
        let shown = &request.dry_run;

        let are_flows_shown = planned.questions.flows.iter().all(|flow| shown.flows.contains(flow));
        are_flows_shown
            && (&request.caller.user, &request.caller.workspace)
                == (&caller.user, &caller.workspace)
            && request.route() == contract.route()
            && request.description == contract.description
            && shown.plan.hash().is_ok_and(|hash| hash == planned.plan_hash)
            && Digest::blake3_of(&request.arguments)
                .is_ok_and(|hash| hash == planned.arguments_hash)
    }

    /// Whether the request is no longer pending.
    async fn ask(&self, request: &ApprovalRequest) -> Result<bool> {
        let desk = &self.tenant.approvals;
        let approver = self.approver.as_ref().or(self.tenant.services.approver.as_ref());
        let asking = async {
            if let Some(approver) = approver
                && let Ok(Some(answer)) =
                    contained("the approver", async { approver.ask(request).await }).await
            {
                return Some(answer);
            }
            if !self.patience.is_zero() {
                tokio::time::sleep(self.patience).await;
            }
            None
        };
        let first = async {
            tokio::select! {
                biased;
                answer = asking => Ok(answer.map(Some)),
                settled = desk.settled(&request.approval_id) => settled.map(|()| Some(None)),
            }
        };
        match self.unless_cancelled(first).await? {
            None => Ok(false),
            Some(None) => Ok(true),
            Some(Some(answer)) => match desk.answer(&request.approval_id, &answer).await {
                // It was answered elsewhere or has lapsed, which the next round sees.
                Err(error) if error.kind() == ErrorKind::ApprovalInvalid => Ok(true),
                answered => answered.map(|_| true),
            },
        }
    }

    fn request_for(&self, planned: &Planned, binding: Digest) -> Result<ApprovalRequest> {
        let remark = |text: &String| {
            sanitize_text(&text.chars().take(MAX_REMARK_CHARS).collect::<String>()).0
        };
        let contract = &planned.route.contract;
        Ok(ApprovalRequest {
            format_version: FormatVersion::V1,
            approval_id: random_hex::<8>()?.parse()?,
            state: ApprovalState::Pending,
            decided_by: None,
            caller: self.claims.call.caller.clone(),
            tool_call_id: self.claims.call.tool_call_id.clone(),
            reason: self.proposal.reason.as_ref().map(remark),
            expected_side_effects: self
                .proposal
                .expected_side_effects
                .iter()
                .take(MAX_REMARKS)
                .map(remark)
                .collect(),
            description: contract.description.clone(),
            contract_hash: contract.contract_hash,
            arguments: Value::clone(&planned.arguments),
            dry_run: planned.dry_run(),
            is_call_asked: planned.questions.call,
            lineage: contract.review().lineage.clone(),
            binding,
            grant_ids: Vec::new(),
            requested_at_ms: self.tenant.services.clock.now_ms(),
            expires_at_ms: self.tenant.approvals.expiry_from_now(),
        })
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::ApprovalInvalid, message)
}
