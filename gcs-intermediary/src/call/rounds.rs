//! All that goes around the road: choosing a route, connecting, failing over, and starting again.
//!
//! Each round begins at the first gate with what the store says now. So whatever runs was judged
//! against the catalog and the approvals as they stood at that moment.

use std::sync::Arc;

use gcs_contract::{ErrorKind, ModelLocation, Result, RouteId};

use super::choice::Choice;
use super::evidence::Evidence;
use super::gates::attest;
use super::outcome::CallOutcome;
use super::state::Call;
use super::stop::Stop;
use super::{mandate_request, own, recheck, reconnect, resume, road, selection};
use crate::approval::{ActiveSession, StoredRequest};
use crate::base::Event;
use crate::catalog::Route;
use crate::connections::ConnectionSlot;
use crate::store::{MAX_ROUNDS, contended};

/// A provider that hangs up as soon as it is connected must not keep a call going round.
const MAX_CONNECTS: usize = 2;

pub(super) struct Rounds {
    call: Call,
    evidence: Evidence,
    /// The routes that were tried and failed.
    failed: Vec<RouteId>,
    /// How many rounds in a row have found no connection.
    connects: usize,
}

/// How one round ended.
enum Next {
    Done(Box<CallOutcome>),
    Again,
}

impl Rounds {
    pub(super) fn new(call: Call, evidence: Evidence) -> Self {
        Self { call, evidence, failed: Vec::new(), connects: 0 }
    }

    pub(super) async fn run(&mut self, admission: Result<()>) -> CallOutcome {
        let outcome = match self.go_round(admission).await {
            Ok(outcome) => outcome,
            Err(error) => Box::pin(attest::refusal(&self.call, &mut self.evidence, error)).await,
        };

        let subject = &self.evidence.claims.call;
        self.call.tenant.events.emit(|| Event::Completed {
            request_id: subject.request_id.clone(),
            tool_call_id: subject.tool_call_id.clone(),
            status: outcome.status,
        });
        outcome
    }

    /// The attested outcome, or else a refusal that is not attested yet.
    async fn go_round(&mut self, admission: Result<()>) -> Result<CallOutcome> {
        admission?;
        self.call.answering.check_rights(&self.call.tenant.node)?;
        if let Some(own) = &self.call.own {
            return Box::pin(own::answer(&self.call, &mut self.evidence, own)).await;
        }

        for _ in 0..MAX_ROUNDS {
            self.call.check_not_cancelled()?;
            let resumed = resume::load(&mut self.call, &mut self.evidence).await?;
            let session = self.call.enter_session().await?;

            let next = if mandate_request::is_one(&self.call, resumed.as_deref()) {
                Box::pin(self.ask_for_mandate(&session, resumed)).await?
            } else {
                if self.call.script.is_some()
                    && self.call.caller.model_location != ModelLocation::Local
                {
                    Box::pin(self.seal_unless_allowed(&session)).await;
                }
                let Self { call, evidence, failed, .. } = self;
                let choice = selection::choose(call, evidence, failed, session, resumed).await?;
                self.take_road(choice).await?
            };
            if let Next::Done(outcome) = next {
                return Ok(*outcome);
            }
        }
        Err(contended())
    }

    /// Nobody is asked whether a script's result may go to a remote model. Either that is allowed
    /// already, and the call is judged as the model's own would be; or the run keeps it to itself.
    async fn seal_unless_allowed(&mut self, session: &ActiveSession) {
        self.call.is_sealed = self.call.script.as_ref().is_some_and(|run| run.state().is_sealed);
        if self.call.is_sealed {
            return;
        }

        let Self { call, failed, .. } = &*self;
        let mut evidence = self.evidence.clone();
        let rehearsing = async {
            let choice =
                selection::choose(call, &mut evidence, failed, session.clone(), None).await?;
            selection::rehearse(call, &mut evidence, failed, choice).await
        };
        let may_tell = rehearsing.await.is_ok_and(|judged| !judged.asks_about_model());
        self.call.is_sealed = !may_tell;
    }

    async fn ask_for_mandate(
        &mut self,
        session: &ActiveSession,
        resumed: Option<Arc<StoredRequest>>,
    ) -> Result<Next> {
        match mandate_request::ask(&self.call, &mut self.evidence, session, resumed).await {
            Ok(outcome) => Ok(Next::Done(Box::new(outcome))),
            Err(stop) => self.after(stop).await,
        }
    }

    // Here and in the gates, `Box::pin` keeps rare paths out of the future that every call
    // allocates.
    async fn take_road(&mut self, choice: Choice) -> Result<Next> {
        let route = choice.route.clone();
        let has_fallback = choice.has_fallback;
        let Self { call, evidence, .. } = self;

        match road::travel(call, evidence, choice).await {
            Ok(attested) => {
                let (outcome, assessment) = attested.into_parts();
                if let Some(observation) = assessment.observation {
                    route.live.health.observe(&call.caller.user, observation);
                }
                if has_fallback && assessment.may_fail_over {
                    return Ok(self.fail_over(&route, outcome));
                }
                Ok(Next::Done(Box::new(outcome)))
            }
            Err(Stop::NotConnected(slot)) => {
                Box::pin(self.connect(&route, &slot, has_fallback)).await
            }
            Err(stop) => Box::pin(self.after(stop)).await,
        }
    }

    /// What follows when a call has stopped before it was sent.
    async fn after(&mut self, stop: Stop) -> Result<Next> {
        let Self { call, evidence, .. } = self;

        let outcome = match stop {
            Stop::DryRun => attest::dry_run(call, evidence).await,
            Stop::AwaitsApproval => attest::pending(call, evidence).await,
            Stop::Refused(error) => return Err(error),
            Stop::MandateGiven | Stop::Outdated | Stop::NotConnected(_) => {
                if matches!(stop, Stop::MandateGiven) {
                    recheck::all_waiting(&call.tenant, Some(&call.caller.user)).await?;
                }
                self.connects = 0;
                return Ok(Next::Again);
            }
        };
        Ok(Next::Done(Box::new(outcome)))
    }

    async fn connect(
        &mut self,
        route: &Route,
        slot: &Arc<ConnectionSlot>,
        has_fallback: bool,
    ) -> Result<Next> {
        self.connects += 1;
        let connected = if self.connects <= MAX_CONNECTS {
            reconnect::connect(&self.call, route, slot).await
        } else {
            Err(reconnect::give_up(&self.call, route, slot))
        };

        match connected {
            Ok(()) => Ok(Next::Again),
            Err(error) if has_fallback && error.kind() != ErrorKind::Cancelled => {
                let outcome = attest::refusal(&self.call, &mut self.evidence, error).await;
                Ok(self.fail_over(route, outcome))
            }
            Err(error) => Err(error),
        }
    }

    /// Leaves `route`, which ended in `outcome`, for another.
    fn fail_over(&mut self, route: &Route, outcome: CallOutcome) -> Next {
        // With a store that could not record this try, no further one is made.
        let is_recorded = outcome.attestation.is_some();
        match self.evidence.for_another_route() {
            Ok(evidence) if is_recorded => self.evidence = evidence,
            _ => return Next::Done(Box::new(outcome)),
        }

        self.failed.push(route.contract.route());
        self.connects = 0;
        Next::Again
    }
}
