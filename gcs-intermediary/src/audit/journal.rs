//! Appending to a tenant's log.
//!
//! A record signs its own place in its chain, so one chain can take only one record at a time.
//! A node therefore has several chains, called lanes, and a call borrows a free one: signing then
//! needs no lock, and a failed commit leaves no gap. The lowest lane is preferred, so that calls
//! made one after another form a single chain, even from different processes.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;

use gcs_contract::{
    AttestationClaims, CallSubject, Delivery, Digest, Error, ErrorKind, EventRecord, LogEvent,
    LogPosition, Result, Sealed, TenantId, ToolAttestation,
};
use gcs_policy::PolicyEngine;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::backlog::Backlog;
use crate::node::{Alert, Node};
use crate::store::{Batch, Commit, Expect, LogEntry, MAX_ROUNDS, contended, keys};

/// How many records of one tenant a process can be committing at once.
const LANES: usize = 32;
/// How many sets of lanes there are for busy processes that share a key to spread over.
const LANE_SETS: usize = 31;

pub(crate) struct Journal {
    pub(super) node: Arc<Node>,
    pub(super) tenant: TenantId,
    /// Named in the attestations of calls that another process left behind.
    pub(super) policy: Arc<dyn PolicyEngine>,
    /// The lanes that nobody has borrowed, by slot.
    free: Mutex<BTreeMap<usize, Lane>>,
    available: Semaphore,
    backlog: Backlog,
}

#[derive(Default)]
struct Lane {
    set: usize,
    /// Unknown at first, and after a commit whose end we did not see.
    next: Option<LogPosition>,
}

/// Returns its lane when dropped, also if the call was dropped in mid-commit.
struct Borrowed<'a> {
    journal: &'a Journal,
    slot: usize,
    lane: Lane,
    _permit: SemaphorePermit<'a>,
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        self.journal.free.lock().insert(self.slot, std::mem::take(&mut self.lane));
    }
}

impl Journal {
    pub(crate) fn new(node: Arc<Node>, tenant: TenantId, policy: Arc<dyn PolicyEngine>) -> Self {
        let free = Mutex::new((0..LANES).map(|slot| (slot, Lane::default())).collect());
        Self {
            node,
            tenant,
            policy,
            free,
            available: Semaphore::new(LANES),
            backlog: Backlog::default(),
        }
    }

    /// Signs and commits the attestation of a call. If that fails, the call joins the backlog.
    pub(crate) async fn attest(
        &self,
        claims: &AttestationClaims,
        sync: bool,
        is_underway: bool,
    ) -> Result<ToolAttestation> {
        let mut batch = Batch { sync, ..Batch::default() };
        if is_underway {
            batch.delete(keys::call_under_way(&self.tenant, &claims.call.request_id), Expect::Any);
        }

        let attested = self.attest_with(claims, batch).await;
        let attested = attested.and_then(|attestation| attestation.ok_or_else(contended));
        match &attested {
            Ok(_) => self.backlog.note_success(),
            Err(error) => self.backlog.add(claims, error),
        }
        attested
    }

    /// Whether the store took the last attestation that this process gave it.
    pub(crate) fn is_recording(&self) -> bool {
        self.backlog.is_recording()
    }

    /// Attests the calls that could not be recorded when they ended. Fails if they still cannot.
    pub(crate) async fn record_backlog(&self) -> Result<()> {
        if self.backlog.is_empty() {
            return Ok(());
        }

        let _turn = self.backlog.writing.lock().await;
        while let Some(claims) = self.backlog.oldest() {
            let mut batch = Batch { sync: claims.safe_to_execute, ..Batch::default() };
            batch.delete(keys::call_under_way(&self.tenant, &claims.call.request_id), Expect::Any);
            Box::pin(self.attest_with(&claims, batch)).await?.ok_or_else(contended)?;
            self.backlog.remove_oldest();
        }
        Ok(())
    }

    /// Commits `batch` with the attestation. `None` if one of the batch's conditions does not hold.
    pub(super) async fn attest_with(
        &self,
        claims: &AttestationClaims,
        mut batch: Batch,
    ) -> Result<Option<ToolAttestation>> {
        // The record of a read is not synced, and nobody needs to find out whether that arrived. Nor
        // is an error that the provider answered with any doubt about what happened.
        if batch.sync && claims.delivery == Some(Delivery::Unknown) && !claims.safe_to_return {
            let CallSubject { request_id, caller, capability_id, .. } = claims.call.clone();
            let alert = Alert::OutcomeUnknown { request_id, user: caller.user, capability_id };
            alert.raise(&self.node, &self.tenant, &mut batch)?;
        }

        let sign = |claims: &AttestationClaims, log| {
            let mut claims = claims.clone();
            claims.log = log;
            claims.intermediary_node_id.clone_from(&self.node.keys.node_id);
            claims.timestamp_ms = self.node.now_ms();
            ToolAttestation::sign(claims, &*self.node.keys.signer)
        };
        let appended =
            self.append(batch, slice::from_ref(claims), sign, ToolAttestation::sealed).await?;
        Ok(appended.and_then(|mut attestations| attestations.pop()))
    }

    /// Commits `batch` together with a signed record of `event`.
    pub(crate) async fn record(&self, event: LogEvent, batch: Batch) -> Result<Commit> {
        self.record_all(&[event], batch).await
    }

    /// Commits `batch` together with a signed record of each of `events`, if there are any.
    pub(crate) async fn record_all(&self, events: &[LogEvent], batch: Batch) -> Result<Commit> {
        let node = &self.node;
        if events.is_empty() {
            return node.store().commit(batch).await;
        }

        let sign = |event: &LogEvent, log| {
            let record =
                EventRecord::new(log, node.keys.node_id.clone(), node.now_ms(), event.clone());
            Sealed::sign(event.domain(), &record, &*node.keys.signer)
        };

        let appended = self.append(batch, events, sign, |sealed| sealed).await?;
        Ok(if appended.is_some() { Commit::Applied } else { Commit::Conflict })
    }

    /// `None` if one of the batch's own conditions does not hold.
    async fn append<T, R>(
        &self,
        batch: Batch,
        contents: &[T],
        sign: impl Fn(&T, LogPosition) -> Result<R>,
        sealed: impl Fn(&R) -> &Sealed,
    ) -> Result<Option<Vec<R>>> {
        let mut borrowed = self.borrow().await?;
        let (slot, lane) = (borrowed.slot, &mut borrowed.lane);
        for round in 0..MAX_ROUNDS {
            let position = match lane.next.take() {
                Some(position) => position,
                None => self.read_head(lane.set * LANES + slot).await?,
            };

            let mut attempt = batch.clone();
            let mut records = Vec::new();
            let mut next = position.clone();
            for content in contents {
                let record = sign(content, next.clone())?;
                let line = sealed(&record).to_line().into_bytes();
                attempt.appends.push(LogEntry::new(self.chain(&next.writer), next.sequence, line));
                next.advance(sealed(&record));
                records.push(record);
            }

            if self.node.store().commit(attempt).await? == Commit::Applied {
                lane.next = Some(next);
                return Ok(Some(records));
            }
            let head = self.read_head(lane.set * LANES + slot).await?;
            if head == position {
                lane.next = Some(head);
                return Ok(None);
            }

            // Another process with our key wrote to this chain. A short command does that once, so
            // we follow it. One that does it again is busy, and we move to another set of lanes.
            if round % 2 == 0 {
                lane.next = Some(head);
            } else {
                lane.set =
                    (lane.set + 1 + std::process::id() as usize % (LANE_SETS - 1)) % LANE_SETS;
            }
        }
        Err(contended())
    }

    async fn borrow(&self) -> Result<Borrowed<'_>> {
        let broken = || Error::new(ErrorKind::Internal, "the log has no free lane");
        let permit = self.available.acquire().await.map_err(|_| broken())?;
        let (slot, lane) = self.free.lock().pop_first().ok_or_else(broken)?;
        Ok(Borrowed { journal: self, slot, lane, _permit: permit })
    }

    async fn read_head(&self, lane: usize) -> Result<LogPosition> {
        let writer = format!("{}-{lane:03}", self.node.keys.node_id);
        let heads = self.node.store().log_heads(&self.chain(&writer)).await?;
        let mut position = LogPosition::first(self.tenant.clone(), writer);
        if let Some(head) = heads.first() {
            position.sequence = head.sequence.saturating_add(1);
            position.previous = Some(hash_of(head));
        }
        Ok(position)
    }

    pub(super) fn chain(&self, writer: &str) -> String {
        keys::chain(&self.tenant, writer)
    }
}

/// A damaged head must not stop the log; verification reports it either way.
pub(super) fn hash_of(entry: &LogEntry) -> Digest {
    match Sealed::from_line(&entry.value) {
        Ok(sealed) => Digest::blake3(sealed.record().as_bytes()),
        Err(_) => Digest::blake3(&entry.value),
    }
}
