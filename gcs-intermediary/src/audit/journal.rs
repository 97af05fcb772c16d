//! Appending to a tenant's log.
//!
//! A record signs its own place in its chain, so one chain can take only one record at a time.
//! A node therefore has several chains, called lanes, and a call borrows a free one: signing then
//! needs no lock, and a failed commit leaves no gap. The lowest lane is preferred, so that calls
//! made one after another form a single chain, even from different processes.

use std::collections::BTreeMap;
use std::sync::Arc;

use gcs_contract::{
    AttestationClaims, Digest, Error, ErrorKind, EventRecord, LogEvent, LogPosition, Result,
    Sealed, TenantId, ToolAttestation,
};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::backlog::Backlog;
use crate::services::Services;
use crate::store::records::{MAX_ROUNDS, contended};
use crate::store::{Batch, Commit, Expect, LogEntry};

/// How many records of one tenant a process can be committing at once.
const LANES: usize = 32;
/// How many sets of lanes there are for busy processes that share a key to spread over.
const LANE_SETS: usize = 31;

pub(crate) struct Journal {
    pub(super) services: Arc<Services>,
    pub(super) tenant: TenantId,
    /// The lanes that nobody has borrowed, by slot.
    free: Mutex<BTreeMap<usize, Lane>>,
    available: Semaphore,
    pub(super) backlog: Backlog,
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
    pub(crate) fn new(services: Arc<Services>, tenant: TenantId) -> Self {
        let free = Mutex::new((0..LANES).map(|slot| (slot, Lane::default())).collect());
        Self {
            services,
            tenant,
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
            batch.delete(self.underway_key(&claims.call.request_id), Expect::Any);
        }

        let attested = self.attest_with(claims, batch).await;
        let attested = attested.and_then(|attestation| attestation.ok_or_else(contended));
        match &attested {
            Ok(_) => self.backlog.note_success(),
            Err(error) => self.backlog.add(claims, error),
        }
        attested
    }

    pub(super) async fn attest_with(
        &self,
        claims: &AttestationClaims,
        batch: Batch,
    ) -> Result<Option<ToolAttestation>> {
        let sign = |log| {
            let mut claims = claims.clone();
            claims.log = log;
            claims.intermediary_node_id.clone_from(&self.services.node_id);
            claims.timestamp_ms = self.services.clock.now_ms();
            ToolAttestation::sign(claims, &*self.services.signer)
        };
        self.append(batch, sign, ToolAttestation::sealed).await
    }

    /// Commits `batch` together with a signed record of `event`.
    pub(crate) async fn record(&self, event: LogEvent, batch: Batch) -> Result<Commit> {
        let Services { node_id, clock, signer, .. } = &*self.services;
        let sign = |log| {
            let record = EventRecord::new(log, node_id.clone(), clock.now_ms(), event.clone());
            Sealed::sign(event.domain(), &record, &**signer)
        };
        let appended = self.append(batch, sign, |sealed| sealed).await?;
        Ok(if appended.is_some() { Commit::Applied } else { Commit::Conflict })
    }

    /// `None` if one of the batch's own conditions does not hold.
    async fn append<R>(
        &self,
        batch: Batch,
        sign: impl Fn(LogPosition) -> Result<R>,
        sealed: impl Fn(&R) -> &Sealed,
    ) -> Result<Option<R>> {
        let mut borrowed = self.borrow().await?;
        let (slot, lane) = (borrowed.slot, &mut borrowed.lane);
        for round in 0..MAX_ROUNDS {
            let mut position = match lane.next.take() {
                Some(position) => position,
                None => self.read_head(lane.set * LANES + slot).await?,
            };
            let record = sign(position.clone())?;
            let line = sealed(&record).to_line().into_bytes();
            let mut attempt = batch.clone();
            attempt.appends.push(LogEntry::new(
                self.chain(&position.writer),
                position.sequence,
                line,
            ));
            if self.services.store.commit(attempt).await? == Commit::Applied {
                position.advance(sealed(&record));
                lane.next = Some(position);
                return Ok(Some(record));
            }
            let head = self.read_head(lane.set * LANES + slot).await?;
            if head == position {
                lane.next = Some(head);
                return Ok(None);
            }
            // Once is a passing command. Twice is a busy process, so we leave the lane to it.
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
        let writer = format!("{}-{lane:03}", self.services.node_id);
        let heads = self.services.store.log_heads(&self.chain(&writer)).await?;
        let mut position = LogPosition::first(self.tenant.clone(), writer);
        if let Some(head) = heads.first() {
            position.sequence = head.sequence.saturating_add(1);
            position.previous = Some(hash_of(head));
        }
        Ok(position)
    }

    pub(super) fn chain(&self, writer: &str) -> String {
        [self.tenant.as_str(), "/", writer].concat()
    }
}

/// A damaged head must not stop the log; verification reports it either way.
pub(super) fn hash_of(entry: &LogEntry) -> Digest {
    match Sealed::from_line(&entry.value) {
        Ok(sealed) => Digest::blake3(sealed.record().as_bytes()),
        Err(_) => Digest::blake3(&entry.value),
    }
}
