//! The intent gate: it is made durable that the call is about to be sent.
//!
//! Its approval, its budgets and its mandates' counts are spent in the same batch, on condition that
//! the catalog and the mandates are as the call was judged by.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Error, ErrorKind, LogEvent, Result};
use gcs_policy::providers_of;

use super::approval::Approved;
use crate::approval::Charge;
use crate::audit::begin_call;
use crate::base::{Full, Place};
use crate::call::evidence::Evidence;
use crate::call::state::Call;
use crate::call::stop::Stop;
use crate::node::Lease;
use crate::store::{Batch, Commit};

/// Proof that the call may be sent: all that must be stored beforehand is.
pub(in crate::call) struct Recorded {
    approved: Approved,
    /// On the record that the call is under way, if it has one.
    lease: Option<Box<Lease>>,
    /// Its places among the calls of its tenant and of its connector.
    _in_flight: [Place; 2],
}

pub(in crate::call) async fn record(
    call: &Call,
    evidence: &mut Evidence,
    approved: Approved,
) -> Result<Recorded, Stop> {
    if let Some(run) = call
        .script
        .as_ref()
        .filter(|run| !approved.contract().is_read() && !run.state().has_changed)
    {
        Box::pin(call.tenant.unfinished_scripts.remember(&run.identity(&call.caller)?)).await?;
        run.note_change();
    }

    let in_flight = enter(call, &approved)?;
    let journal = &call.tenant.journal;
    let caught_up = journal.record_backlog().await;
    caught_up
        .map_err(|error| error.context("no call is sent until the earlier ones can be recorded"))?;

    // A read usually leaves no record until it is over. That is safe only with a store which is
    // known to take records, so until then the read proves it with one of its own.
    let is_counted = approved.questions().draws.iter().any(|draw| draw.mandate.terms.is_counted());
    let needs = Needs {
        intent: !approved.contract().is_read()
            || approved.approval().is_some()
            || approved.execution_plan().is_some(),
        proof_of_store: !journal.is_recording(),
        charge: is_counted || call.tenant.budgets.apply_to(&call.caller, approved.contract()),
    };

    let mut lease = None;
    if needs.intent || needs.proof_of_store || needs.charge {
        lease = Box::pin(commit(call, evidence, &approved, needs)).await?.map(Box::new);
    }
    Ok(Recorded { approved, lease, _in_flight: in_flight })
}

/// What must be stored before the call is sent.
#[derive(Clone, Copy)]
struct Needs {
    /// A synced record in the log.
    intent: bool,
    /// Any write at all, to show that the store will also take the attestation.
    proof_of_store: bool,
    /// The new counts of the budgets and mandates.
    charge: bool,
}

/// Counts the call as running. Fails at once if there is no room for it.
fn enter(call: &Call, approved: &Approved) -> Result<[Place; 2]> {
    let limits = call.limits();
    let user = &call.turn.user;
    let overloaded =
        |why: String| Error::new(ErrorKind::Overloaded, why).retry_in(Duration::from_millis(200));
    let beyond = |who: &str, setting: &str, most: usize| {
        overloaded(format!("{who} is running too many calls (limits.{setting} is {most})"))
    };

    let of_tenant = call.tenant.running_calls.take(
        user,
        limits.max_calls_per_tenant,
        limits.max_calls_per_user,
    );
    let of_tenant = of_tenant.map_err(|full| match full {
        Full::ForHolder => beyond("this user", "max_calls_per_user", limits.max_calls_per_user),
        Full::ForAll => beyond("this tenant", "max_calls_per_tenant", limits.max_calls_per_tenant),
    })?;

    let most = limits.max_concurrent_calls;
    let of_connector = approved.choice().route.live.in_flight.take(user, most, usize::MAX);
    let of_connector = of_connector.map_err(|_| {
        overloaded(format!("the connector is overloaded, or this user has their share of it (limits.max_concurrent_calls is {most})"))
    })?;

    // It was counted first, so a host which drains either sees this call or is seen by it.
    if call.tenant.draining.is_set() {
        return Err(overloaded("the host is shutting down".into()));
    }
    Ok([of_tenant, of_connector])
}

async fn commit(
    call: &Call,
    evidence: &mut Evidence,
    approved: &Approved,
    needs: Needs,
) -> Result<Option<Lease>, Stop> {
    let tenant = &call.tenant;
    let contract = approved.contract();
    let mut subject = evidence.claims.call.clone();
    let mut batch = Batch {
        expect_revision: Some(approved.choice().revision),
        sync: needs.intent,
        ..Batch::default()
    };

    // Only a mutation leaves private data with its provider.
    let deposits = &approved.verdict().deposits;
    if !deposits.is_empty() {
        tenant
            .deposits
            .add(&providers_of(contract), deposits, &approved.file_reach().writable, &mut batch)
            .await?;
    }
    if let Some(approval) = approved.approval() {
        tenant.approvals.spend(approval, &mut batch)?;
        subject.approved_by = approval.value.decided_by.clone().or(subject.approved_by);
        subject.approvers = approval.value.audience.verified();
    }

    let mut lease = None;
    if needs.intent || needs.proof_of_store {
        lease = Some(begin_call(&tenant.journal, &subject, &mut batch)?);
        // Already now, since a commit that fails may still have been applied.
        evidence.is_underway = true;
    }

    let intent = needs.intent.then(|| LogEvent::Intent(Box::new(subject.clone())));
    let commit = if needs.charge {
        let charge = Charge {
            caller: call.caller.clone(),
            contract: Arc::clone(&approved.choice().route.contract),
            draws: approved.questions().draws.clone(),
            goes_alone: batch.advance_revision || approved.approval().is_some(),
            batch,
            intent,
        };
        tenant.spending.commit(charge).await?
    } else {
        tenant.journal.record_all(intent.as_slice(), batch).await?
    };
    if commit == Commit::Conflict {
        return Err(Stop::Outdated);
    }

    // Only now is the approval spent, so only now may the attestation name who gave it.
    evidence.claims.call = subject;
    Ok(lease)
}

impl Recorded {
    /// Runs `work`, and meanwhile shows other nodes that the call's process is alive.
    pub(super) async fn keeping_alive<T>(&self, work: impl Future<Output = T>) -> T {
        let renewing = async {
            match &self.lease {
                Some(lease) => Box::pin(lease.keep_renewed()).await,
                None => std::future::pending().await,
            }
        };

        tokio::select! {
            biased;
            done = work => done,
            never = renewing => match never {},
        }
    }
}

impl Deref for Recorded {
    type Target = Approved;

    fn deref(&self) -> &Approved {
        &self.approved
    }
}
