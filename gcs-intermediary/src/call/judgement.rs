//! The gate of policy: its decision, the flows of private data, and the grants that answer for a person.

use gcs_contract::{ApprovalRule, Effect, Error, ErrorKind, Flow, Plan, Result, Rule};
use gcs_policy::{Decision, PolicyRequest, grant_covers};

use super::arguments::Normalised;
use super::journey::{Journey, Planned, Questions};
use crate::approved::ApprovedContract;
use crate::catalog::Route;
use crate::task::contained;

impl Journey {
    pub(super) async fn consult_policy(
        &mut self,
        route: Route,
        revision: u64,
        arguments: Normalised,
        plan: Plan,
        credentials_given_ms: u64,
    ) -> Result<Planned> {
        let Normalised { value: arguments, hash: arguments_hash, dropped_nulls } = arguments;
        let (plan_hash, contract) = (plan.hash()?, &route.contract);
        self.claims.call.plan_hash = Some(self.salt.apply(&plan_hash));
        let mut request = PolicyRequest::new(&self.claims.call.caller, contract, &arguments, &plan);
        request.review_state = contract.review().state;
        request.trust_class = route.attachment.record().trust_class;
        request.labels = self.session.labels();
        let verdict = self.judge_flows(contract, credentials_given_ms, revision).await?;
        request.flows = &verdict.flows;
        request.provider_scope = verdict.scope;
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
            credentials_given_ms,
            arguments,
            arguments_hash,
            dropped_nulls,
            plan,
            plan_hash,
            decision,
            verdict,
            questions,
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
}
