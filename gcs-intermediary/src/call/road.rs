//! The order of the gates. Every call goes through [`call`], and no gate can be moved or skipped.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::future::BoxFuture;
use gcs_contract::{CallStatus, Error, ErrorKind, LogEvent, Result};
use gcs_policy::providers_of;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::arguments;
use super::clearance::Clearance;
use super::ending::Ending;
use super::journey::{Journey, Planned};
use super::observer::Observer;
use super::outcome::CallOutcome;
use super::request::CallRequest;
use crate::approval::ApprovalRequest;
use crate::catalog::{Route, Routes};
use crate::connector::PlanRequest;
use crate::lending::check_plan;
use crate::store::records::{MAX_ROUNDS, Versioned, contended};
use crate::store::{Batch, Commit};
use crate::task::contained;
use crate::tenant::Tenant;

pub(crate) fn call(tenant: Arc<Tenant>, request: CallRequest) -> impl Future<Output = CallOutcome> {
    let cancellation =
        request.cancellation.as_ref().map(|given| given.0.child_token()).unwrap_or_default();
    let token = cancellation.clone();
    let journey = async move {
        match Journey::begin(tenant, request, token) {
            Ok(mut journey) => {
                let observer = Observer::begin(&journey.claims.call);
                let span = observer.span.clone();
                let travelling = async move {
                    let ending = journey.travel().await.unwrap_or_else(Ending::Stopped);
                    journey.attest(ending).await
                };
                let outcome = travelling.instrument(span).await;
                observer.end(&outcome);
                outcome
            }
            Err(error) => CallOutcome::bare(CallStatus::Failed, Some(error)),
        }
    };
    FinishOnDrop { journey: Some(Box::pin(journey)), cancellation }
}

impl Journey {
    /// Goes round again whenever the store changed under it, so that what runs is judged against
    /// the catalog and the approvals as they stand at that moment.
    async fn travel(&mut self) -> Result<Ending> {
        self.check_rights()?;
        for _ in 0..MAX_ROUNDS {
            self.unless_cancelled(async { Ok(()) }).await?;
            let resumed = self.load_resumed().await?;
            if !self.is_alone {
                self.session = self.tenant.sessions.enter(&self.claims.call.caller).await?;
            }
            let routes = self.find_routes().await?;
            let planned = match &routes.usable[..] {
                [route] if routes.unusable.is_empty() => {
                    self.assess(route, routes.revision, resumed.as_ref()).await?
                }
                _ => Box::pin(self.choose(&routes)).await?,
            };
            let attachment = &planned.route.attachment;
            attachment.vitals.check()?;
            if self.only_plan {
                self.dry_run = Some(planned.dry_run());
                return Ok(Ending::Planned);
            }
            let line = attachment.line(&self.claims.call.caller)?;
            line.close_if_outdated(planned.credentials_given_ms).await;
            if !line.is_ready() {
                // Before anybody is asked, since connecting may show that the contract has changed.
                match Box::pin(self.connect(&planned, &line)).await {
                    Err(error) if planned.has_fallback && error.kind() != ErrorKind::Cancelled => {
                        Box::pin(
                            self.leave(planned.route.contract.route(), Ending::Stopped(error)),
                        )
                        .await?;
                        continue;
                    }
                    connected => connected?,
                }
                if self.tenant.services.store.revision().await? != planned.revision {
                    continue;
                }
            }
            let approval = match self.seek_approval(&planned, resumed).await? {
                Clearance::Cleared(approval) => approval,
                Clearance::Pending => return Ok(Ending::Pending),
                Clearance::Again => continue,
            };
            self.seat = Some(planned.route.attachment.traffic.enter(&self.tenant.services)?);
            if self.record_intent(&planned, approval.as_deref()).await? == Commit::Conflict {
                self.seat = None;
                continue;
            }
            let leaving = planned.has_fallback.then(|| planned.route.contract.route());
            let executing = self.execute(planned, line).instrument(tracing::debug_span!("execute"));
            let ran = tokio::select! {
                biased;
                ran = executing => ran,
                never = async { Box::pin(self.tenant.journal.stay_alive(&self.claims.call.request_id)).await }, if self.is_underway => match never {},
            };
            match (ran, leaving) {
                (ran, Some(route)) if ran.may_fail_over => {
                    Box::pin(self.leave(route, Ending::Ran(ran))).await?
                }
                (ran, _) => return Ok(Ending::Ran(ran)),
            }
        }
        Err(contended())
    }

    async fn find_routes(&mut self) -> Result<Arc<Routes>> {
        let name = &self.proposal.tool_name;
        let found = self.tenant.registry.resolve(name).await;
        if found.is_err()
            && let Some((capability, connector)) =
                Box::pin(self.tenant.registry.meaning_of(name)).await
        {
            self.claims.call.capability_id = Some(capability);
            self.claims.call.connector_id = connector;
        }
        found
    }

    /// The gates that one route must pass: its terms, the arguments, the plan, and policy.
    pub(super) async fn assess(
        &mut self,
        route: &Route,
        revision: u64,
        resumed: Option<&Versioned<ApprovalRequest>>,
    ) -> Result<Planned> {
        self.check_terms(route)?;
        let limits = &self.tenant.services.limits;
        let arguments = arguments::normalise(Arc::clone(&self.arguments), route, limits)?;
        self.claims.call.arguments_hash = Some(self.salt.apply(&arguments.hash));
        let plan = match resumed {
            Some(approval) => approval.value.dry_run.plan.clone(),
            None => {
                let request =
                    PlanRequest { contract: &route.contract, arguments: &arguments.value };
                contained("the connector", async { route.attachment.connector.plan(&request) })
                    .await?
            }
        };
        check_plan(&plan, &route.contract, &route.attachment.record().authority)?;
        let (caller, budgets) = (&self.claims.call.caller, &self.tenant.budgets);
        // Nobody is asked about a call that could not run.
        if budgets.apply_to(caller, &route.contract) {
            Box::pin(budgets.charge(caller, &route.contract, &mut Batch::default())).await?;
        }

        // Policy needs to know which credential it is, but a denial says more than a missing one.
        let given_ms = if route.attachment.record().authority.credentials.is_empty() {
            Ok(0)
        } else {
            Box::pin(route.attachment.lender.check_brokered(&route.contract, caller)).await
        };
        let known_ms = given_ms.clone().unwrap_or(0);
        let planned =
            self.consult_policy(route.clone(), revision, arguments, plan, known_ms).await?;
        if !self.only_plan {
            given_ms?;
        }
        Ok(planned)
    }

    fn check_terms(&mut self, route: &Route) -> Result<()> {
        let (call, contract) = (&mut self.claims.call, &route.contract);
        call.capability_id = Some(contract.capability_id.clone());
        call.connector_id = Some(contract.provider.connector_id.clone());
        call.capability_hash = Some(contract.contract_hash);
        (call.arguments_hash, call.plan_hash, self.dry_run) = (None, None, None);
        if let Some(scope) = call.caller.privacy_scope
            && !contract.privacy.supported_scopes.contains(&scope)
        {
            let message =
                format!("{} cannot run in the privacy scope {scope}", contract.capability_id);
            return Err(Error::new(ErrorKind::PolicyDenied, message));
        }
        route.attachment.lender.check_credentials(contract, &call.caller)?;
        let confined =
            self.tenant.services.sandbox.is_some() && !contract.execution.programs.is_empty();
        if contract.execution.requires_sandbox && !confined {
            let message = format!(
                "{} requires a sandbox, and there is none for this system",
                contract.capability_id
            );
            return Err(Error::new(ErrorKind::SandboxUnavailable, message));
        }
        Ok(())
    }

    /// Makes it durable that the call is about to be sent, and spends its approval and budget in the same step.
    async fn record_intent(
        &mut self,
        planned: &Planned,
        approval: Option<&Versioned<ApprovalRequest>>,
    ) -> Result<Commit> {
        let (caller, contract, budgets) =
            (&self.claims.call.caller, &planned.route.contract, &self.tenant.budgets);
        let journal = &self.tenant.journal;
        journal.record_backlog().await.map_err(|error| {
            error.context("no call is sent until the earlier ones can be recorded")
        })?;

        // A read usually leaves no record until it is over. That is safe only with a store which
        // is known to take records, so until then the read proves it with one of its own.
        let needs_intent = !contract.is_read() || approval.is_some();
        let needs_proof = !journal.is_recording();
        let is_counted = budgets.apply_to(caller, contract);
        if !needs_intent && !needs_proof && !is_counted {
            return Ok(Commit::Applied);
        }

        let mut batch = Batch {
            expect_revision: Some(planned.revision),
            sync: needs_intent,
            ..Batch::default()
        };
        let _turn = if is_counted { Some(budgets.turn.lock().await) } else { None };
        budgets.charge(caller, contract, &mut batch).await?;
        if !needs_intent {
            if needs_proof {
                journal.begin(&self.claims.call, &mut batch)?;
                self.is_underway = true;
            }
            return self.tenant.services.store.commit(batch).await;
        }

        let deposits = &planned.verdict.deposits;
        if !deposits.is_empty() {
            let providers = providers_of(contract);
            Box::pin(self.tenant.deposits.add(&providers, deposits, &mut batch)).await?;
        }
        let mut subject = self.claims.call.clone();
        if let Some(approval) = approval {
            self.tenant.approvals.spend(approval, &mut batch)?;
            subject.approved_by.clone_from(&approval.value.decided_by);
        }
        self.tenant.journal.begin(&subject, &mut batch)?;
        self.is_underway = true;
        let commit =
            self.tenant.journal.record(LogEvent::Intent(Box::new(subject.clone())), batch).await?;
        if commit == Commit::Applied {
            self.claims.call = subject;
        }
        Ok(commit)
    }
}

/// If the host drops a call, it is cancelled and finished in the background, so it is still attested.
struct FinishOnDrop {
    journey: Option<BoxFuture<'static, CallOutcome>>,
    cancellation: CancellationToken,
}

impl Future for FinishOnDrop {
    type Output = CallOutcome;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<CallOutcome> {
        let Some(journey) = &mut self.journey else { return Poll::Pending };
        let outcome = ready!(journey.as_mut().poll(context));
        self.journey = None;
        Poll::Ready(outcome)
    }
}

impl Drop for FinishOnDrop {
    fn drop(&mut self) {
        // A future that panicked must not be polled again.
        if let Some(journey) = self.journey.take().filter(|_| !std::thread::panicking())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            self.cancellation.cancel();
            runtime.spawn(journey);
        }
    }
}
