//! Applying the rule for private data to a call, and labelling its session with what it reads.

use gcs_contract::{Error, ErrorKind, Result};
use gcs_policy::{FlowFacts, FlowVerdict, judge_flows, providers_of};

use super::journey::{Journey, Planned};
use crate::approved::ApprovedContract;

impl Journey {
    pub(super) async fn judge_flows(
        &self,
        contract: &ApprovedContract,
        credentials_given_ms: u64,
        revision: u64,
    ) -> Result<FlowVerdict> {
        let caller = &self.claims.call.caller;
        let deposited = self.tenant.deposits.held_by(&providers_of(contract), revision).await?;
        Ok(judge_flows(&FlowFacts {
            caller,
            contract,
            identity: contract.identity(credentials_given_ms)?,
            scope: caller.privacy_scope.map_or(contract.scope, |own| own.min(contract.scope)),
            held: &self.session.labels().held,
            deposited: &deposited,
        }))
    }

    /// The verdict for what the provider says now, if the store has changed since the call was judged.
    /// Another call may have given that provider private data while this one was on its way.
    pub(super) async fn later_verdict(&self, planned: &Planned) -> Result<Option<FlowVerdict>> {
        let revision = self.tenant.services.store.revision().await?;
        if revision == planned.revision {
            return Ok(None);
        }

        let contract = &planned.route.contract;
        let judging = self.judge_flows(contract, planned.credentials_given_ms, revision);
        let verdict = Box::pin(judging).await?;
        match verdict.flows.iter().find(|flow| !planned.verdict.flows.contains(flow)) {
            None => Ok(Some(verdict)),
            Some(flow) => {
                let message = format!("the result is withheld, since it could now take {flow}");
                Err(Error::new(ErrorKind::PolicyDenied, message))
            }
        }
    }

    /// Labels the session with what it is about to read. If that fails, it must not get to.
    pub(super) async fn label_session(&self, verdict: &FlowVerdict, flagged: bool) -> Result<()> {
        if self.is_alone || (!flagged && verdict.result_labels.is_empty()) {
            return Ok(());
        }

        let caller = &self.claims.call.caller;
        let joining =
            self.tenant.sessions.join(caller, &self.session, &verdict.result_labels, flagged);
        Box::pin(joining).await.map_err(|error| error.context("the result is withheld"))
    }
}
