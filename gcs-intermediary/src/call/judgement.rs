//! The gate of policy: its decision, the flows of private data, and the grants that answer for a person.

use std::sync::Arc;

use gcs_contract::{
    ApprovalRule, Digest, Effect, Error, ErrorKind, Flow, Label, Plan, Result, Rule, SanitizedData,
    Severity,
};
use gcs_policy::{Decision, PolicyRequest, destinations_of, flows_of, grant_covers};

use super::journey::{Journey, Planned, Questions};
use crate::approved::ApprovedContract;
use crate::catalog::Route;
use crate::task::contained;

impl Journey {
    pub(super) async fn consult_policy(
        &mut self,
        route: Route,
        revision: u64,
        (arguments, arguments_hash): (Arc<serde_json::Value>, Digest),
        plan: Plan,
    ) -> Result<Planned> {
        let (plan_hash, contract) = (plan.hash()?, &route.contract);
        self.claims.call.plan_hash = Some(self.salt.apply(&plan_hash));
        let mut request = PolicyRequest::new(&self.claims.call.caller, contract, &arguments, &plan);
        request.review_state = contract.review().state;
        request.trust_class = route.attachment.record().trust_class;
        request.labels = self.session.labels();
        let (flows, scope) = (flows_of(&request, contract.identity), request.privacy_scope());
        request.flows = &flows;
        let deciding = async {
            let deciding = contained("the policy", async {
                self.tenant.services.policy.decide(&request).await
            });
            deciding.await.map_err(|error| {
                Error::new(
                    ErrorKind::PolicyError,
                    format!("policy could not be evaluated: {error}"),
                )
            })
        };
        let mut decision = self.unless_cancelled(deciding).await?;
        let questions = match decision.effect {
            Effect::Allow | Effect::Ask => self.settle(&request, contract, &mut decision).await?,
            _ => Questions::default(),
        };
        self.claims.policy_hash = decision.policy_hash.unwrap_or(self.claims.policy_hash);
        self.claims.rules = decision.rules.iter().map(|rule| rule.id.clone()).collect();
        self.claims.dry_run_ok = decision.effect != Effect::Deny;
        self.claims.call.approved_by.clone_from(&questions.granted_by);
        let planned = Planned {
            route,
            revision,
            routing: Vec::new(),
            has_fallback: false,
            credentials_given_ms: 0,
            arguments,
            arguments_hash,
            plan,
            plan_hash,
            decision,
            flows,
            questions,
            scope,
        };
        if matches!(planned.effect(), Effect::Allow | Effect::Ask) {
            return Ok(planned);
        }
        self.dry_run = Some(planned.dry_run());
        let reasons: Vec<_> = planned
            .decision
            .rules
            .iter()
            .map(|rule| format!("{} ({})", rule.explanation, rule.id))
            .collect();
        Err(Error::new(
            ErrorKind::PolicyDenied,
            format!("policy denies the call: {}", reasons.join("; ")),
        ))
    }

    /// Makes a decision that is no denial ask exactly if something remains that no grant answers.
    async fn settle(
        &self,
        request: &PolicyRequest<'_>,
        contract: &ApprovedContract,
        decision: &mut Decision,
    ) -> Result<Questions> {
        let flows = request.flows.iter().filter(|flow| !decision.permitted_flows.contains(flow));
        let mut open = Questions {
            call: decision.effect == Effect::Ask,
            flows: flows.cloned().collect(),
            granted_by: None,
        };
        if open.call || !open.flows.is_empty() {
            let (grants, now) =
                (Box::pin(self.tenant.grants.all()).await?, self.tenant.services.clock.now_ms());
            let mut is_granted = |flow: Option<&Flow>| {
                let grant = grants.iter().find(|grant| {
                    grant_covers(grant, request, flow, &contract.review().lineage, now)
                });
                let Some(grant) = grant else { return false };
                let what = flow.map_or_else(|| "such calls".into(), Flow::to_string);
                decision.rules.push(Rule::new(
                    format!("grant.{}", grant.grant_id),
                    format!("{} has allowed {what}", grant.granted_by),
                ));
                open.granted_by = Some(grant.granted_by.clone());
                true
            };
            open.flows.retain(|flow| !is_granted(Some(flow)));
            open.call = open.call && !is_granted(None);
            if request.labels.flagged {
                decision.rules.push(Rule::new(
                    "session.flagged",
                    "this session has read flagged text, so standing grants do not apply",
                ));
            }
        }
        decision.rules.extend(
            open.flows.iter().map(|flow| Rule::new("flow", format!("the call could take {flow}"))),
        );
        let is_required = ApprovalRule::Required
            == if contract.is_read() { contract.approval.read } else { contract.approval.mutation };
        if is_required {
            decision.rules.push(Rule::new(
                "contract.approval",
                "the contract requires a person for every call",
            ));
        }
        decision.effect = if is_required || open.call || !open.flows.is_empty() {
            Effect::Ask
        } else {
            Effect::Allow
        };
        Ok(open)
    }

    /// Labels the session with what it is about to read. If that fails, it must not get to.
    pub(super) async fn label_session(
        &self,
        contract: &ApprovedContract,
        data: &SanitizedData,
    ) -> Result<()> {
        let flagged = data.findings.iter().any(|finding| finding.severity == Severity::Severe);
        if self.is_alone || !(flagged || data.restrictions.privacy_scope.is_private()) {
            return Ok(());
        }
        let mut label = Label::new(
            contract.provider.connector_id.clone(),
            contract.identity,
            data.restrictions.clone(),
        );
        (label.origins, label.data_classes) = (
            destinations_of(contract),
            &contract.data_classes_read | &contract.data_classes_written,
        );
        let joining =
            self.tenant.sessions.join(&self.claims.call.caller, &self.session, &label, flagged);
        Box::pin(joining).await.map_err(|error| error.context("the result is withheld"))
    }
}
