//! The answers that a person is offered, and the mandate that each would give.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{
    Allowance, ConnectorId, FlowAllowance, FlowDestination, MandateTerms, Pattern, Result, RiskFlag,
};
use gcs_policy::Stakes;

use super::answer::{Answer, Lasting};
use super::request::{ApprovalRequest, holder_of};
use super::wording::{doing, things_in_allowance};
use crate::sanitize::reveal_text;

/// One way to say yes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AnswerChoice {
    /// What it allows, in one line, such as `allow create comment on "acme/notes", for this session`.
    /// No two choices of a request have the same.
    pub label: String,
    /// The answer to give.
    pub answer: Answer,
    /// The mandate that the answer would give, if it lasts.
    pub terms: Option<MandateTerms>,
}

impl ApprovalRequest {
    /// The ways in which `person` can say yes, from the narrowest to the widest.
    ///
    /// The first, whose label is `allow`, covers only what is asked. Even the last keeps a call's
    /// targets, and a ceiling on its amounts.
    pub fn choices(&self, person: &str) -> Vec<AnswerChoice> {
        let once = Answer::allow(person);
        let for_session = once.clone().lasting(Lasting::Session);
        let narrow = Answer { is_narrow: true, ..for_session.clone() };
        let always = once.clone().lasting(Lasting::Always);

        let mut choices = vec![AnswerChoice { label: "allow".into(), answer: once, terms: None }];
        for answer in [narrow, for_session, always] {
            // A call that has a session of its own is the last in it.
            if self.is_alone && answer.lasts == Lasting::Session {
                continue;
            }
            let Some(terms) = self.lasting_terms(&answer, 0) else { continue };
            let label = self.label(&terms, answer.lasts);

            // Two that read alike differ only in details that this call does not have. The wider
            // is what the label says.
            choices.retain(|choice| choice.label != label);
            choices.push(AnswerChoice { label, answer, terms: Some(terms) });
        }
        choices
    }

    /// The terms of the mandate that `answer` gives at `now_ms`, if it gives one.
    pub(super) fn terms_for(&self, answer: &Answer, now_ms: u64) -> Result<Option<MandateTerms>> {
        match &self.mandate {
            Some(asked) => asked.narrowed(&answer.narrowing, now_ms).map(Some),
            None => Ok(self.lasting_terms(answer, now_ms)),
        }
    }

    fn lasting_terms(&self, answer: &Answer, now_ms: u64) -> Option<MandateTerms> {
        if self.is_only_once {
            return None;
        }

        let mut terms = MandateTerms::new(format!("An answer about {}", self.route()));
        terms.holder = holder_of(&self.caller);
        match answer.lasts {
            Lasting::Once => return None,
            Lasting::Session => terms.holder.session = Some(self.caller.session_and_run()),
            Lasting::For(time) => {
                let time_ms = time.as_millis().try_into().unwrap_or(u64::MAX);
                terms.expires_at_ms = Some(now_ms.saturating_add(time_ms));
            }
            Lasting::Always => {}
        }

        if self.is_call_asked || answer.pins_arguments {
            terms.allowances.push(self.allowance_for(answer));
        }
        let flows = self.flows_for(answer);
        if !flows.is_empty() {
            terms.flows = Some(flows);
            if !answer.pins_arguments {
                terms.allowances.push(Allowance::for_flows(Pattern::all()));
            }
        }
        (!terms.allowances.is_empty()).then_some(terms)
    }

    fn allowance_for(&self, answer: &Answer) -> Allowance {
        let mut allowance = match &self.offer {
            Some(offer) if !answer.pins_arguments && answer.is_narrow => offer.narrow.clone(),
            Some(offer) if !answer.pins_arguments => offer.wide.clone(),
            _ => Stakes::exactly(Pattern::from(&self.route()), &self.arguments),
        };

        allowance.flows_only = !self.is_call_asked;
        allowance.contracts = Some([(self.route(), self.lineage.clone())].into());
        allowance
    }

    /// One flow for each destination.
    fn flows_for(&self, answer: &Answer) -> Vec<FlowAllowance> {
        let mut sources = BTreeMap::<&FlowDestination, BTreeSet<ConnectorId>>::new();
        for flow in self.offer.as_ref().map_or(&self.dry_run.flows, |offer| &offer.flows) {
            sources.entry(&flow.destination).or_default().insert(flow.source.clone());
        }

        let is_read = !self.dry_run.risk_flags.contains(&RiskFlag::Mutation);
        let is_wide = !answer.is_narrow && !answer.pins_arguments;
        let mut flows = Vec::new();
        for (destination, sources) in sources {
            // Who lets a provider have its own data back has not decided about anybody else's. And
            // the model, or any address at all, is no one provider to be trusted.
            let has_foreign_data =
                sources.iter().any(|source| *source != self.dry_run.connector_id);
            let is_provider = !destination.is_open() && !destination.is_model();

            let mut flow = FlowAllowance::to(destination.clone());
            if !(answer.any_source || (is_wide && has_foreign_data && is_provider)) {
                flow.from = Some(sources);
            }
            flow.reads_only = is_read && !destination.is_model();
            flows.push(flow);
        }
        flows
    }

    fn label(&self, terms: &MandateTerms, lasts: Lasting) -> String {
        let mut parts = Vec::new();
        let call = terms.allowances.iter().find(|allowance| !allowance.flows_only);
        if let Some(call) = call {
            let times = call.calls.map(|calls| format!(" {calls} times")).unwrap_or_default();
            parts.push(format!(
                "{}{}{times}",
                doing(&self.route()),
                things_in_allowance(call, &self.stakes)
            ));
        }

        for flow in terms.flows.iter().flatten() {
            let own = &self.dry_run.connector_id;
            let is_only_own = flow.from.as_ref().is_some_and(|from| from.iter().eq([own]));

            // That a provider gets its own data back goes without saying.
            if call.is_none() || !is_only_own || flow.to.is_open() || flow.to.is_model() {
                parts.push(flow.to_string());
            }
        }

        let what = parts.join(", and ");
        reveal_text(&match lasts {
            Lasting::Always => format!("always allow {what}"),
            _ => format!("allow {what}, for this session"),
        })
    }
}
