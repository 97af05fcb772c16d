//! The calls that wait for a person.
//!
//! Each request is stored under its id. While it is open, a second record points to it from its
//! binding. That is how a repeated call finds its request, and how two equal calls share one.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{ApprovalId, Caller, Digest, Error, ErrorKind, Result, TenantId, canonical};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::audience::Audience;
use super::request::{ApprovalRequest, ApprovalState, StoredRequest};
use super::waiting_room::{self, Ticket};
use crate::base::{Event, EventHub};
use crate::node::{Alert, Node};
use crate::store::{Batch, Commit, Expect, Record, keys, records};

/// How often the store is asked whether another process has answered.
const POLL: Duration = Duration::from_millis(200);
const DELETIONS_PER_BATCH: usize = 100;
/// A request may take megabytes.
const READ_AT_ONCE: usize = 4;
/// A user's calls are let in one at a time, under one of so many locks.
const DOORS: usize = 64;

pub(crate) struct ApprovalQueue {
    pub(crate) node: Arc<Node>,
    pub(crate) tenant: TenantId,
    pub(crate) events: Arc<EventHub>,
    pub(crate) doors: [Mutex<()>; DOORS],
}

/// Where a request stands, without its arguments and plan.
#[derive(Deserialize)]
pub(crate) struct Summary {
    pub(crate) approval_id: ApprovalId,
    pub(crate) state: ApprovalState,
    pub(crate) caller: Caller,
    #[serde(default)]
    pub(crate) audience: Audience,
    requested_at_ms: u64,
    expires_at_ms: u64,
}

/// What the store holds for one binding.
pub(crate) enum Lookup {
    Open(Box<StoredRequest>),
    /// Nothing that still counts. A new request must expect this of the pointer.
    Vacant(Expect),
}

impl ApprovalQueue {
    pub(crate) async fn get(&self, id: &ApprovalId) -> Result<Option<StoredRequest>> {
        let key = keys::approval(&self.tenant, id);
        let found = records::get::<ApprovalRequest>(self.node.store(), &key).await?;
        Ok(found.filter(|found| found.value.approval_id == *id))
    }

    /// Like [`get`](Self::get), but fails if the id is unknown.
    pub(crate) async fn require(&self, id: &ApprovalId) -> Result<StoredRequest> {
        let unknown =
            || Error::new(ErrorKind::NotFound, format!("no call waits under the id {id}"));
        self.get(id).await?.ok_or_else(unknown)
    }

    pub(crate) fn has_expired(&self, request: &ApprovalRequest) -> bool {
        request.expires_at_ms <= self.node.now_ms()
    }

    pub(crate) fn expiry_from_now(&self) -> u64 {
        self.node.now_ms().saturating_add(self.node.limits.approval_ttl_ms)
    }

    /// The open request for the call that `binding` stands for.
    pub(crate) async fn find(&self, binding: &Digest) -> Result<Lookup> {
        let key = keys::open_approval(&self.tenant, binding);
        let Some(pointer) = self.node.store().get(&key).await? else {
            return Ok(Lookup::Vacant(Expect::Absent));
        };

        Ok(match self.follow(&pointer).await? {
            Some(found) if found.value.binding == *binding => Lookup::Open(Box::new(found)),
            _ => Lookup::Vacant(Expect::Version(pointer.version)),
        })
    }

    /// The requests that are open, oldest first. A denied one is open until its caller has heard.
    pub(crate) async fn list(&self) -> Result<Vec<Summary>> {
        let mut requests = Vec::new();
        for pointer in
            records::scan_all(self.node.store(), keys::open_approvals(&self.tenant)).await?
        {
            requests.extend(self.summary_at(&pointer).await?);
            tokio::task::consume_budget().await;
        }

        requests.sort_by_key(|request| request.requested_at_ms);
        Ok(requests)
    }

    /// Like [`follow`](Self::follow), but it holds only what a list needs.
    async fn summary_at(&self, pointer: &Record) -> Result<Option<Summary>> {
        let Ok(id) = String::from_utf8_lossy(&pointer.value).parse() else { return Ok(None) };
        let stored = self.node.store().get(&keys::approval(&self.tenant, &id)).await?;
        let summary = stored.and_then(|record| records::decode::<Summary>(&record).ok());

        Ok(summary.map(|summary| summary.value).filter(|summary| {
            let is_over = matches!(summary.state, ApprovalState::Used | ApprovalState::Replaced);
            !is_over && summary.approval_id == id && summary.expires_at_ms > self.node.now_ms()
        }))
    }

    /// The request that `pointer` names, unless it was used or replaced, or has expired.
    async fn follow(&self, pointer: &Record) -> Result<Option<StoredRequest>> {
        let Ok(id) = String::from_utf8_lossy(&pointer.value).parse() else { return Ok(None) };
        let found = match self.get(&id).await {
            // A damaged request is never honoured, but must not block a new one.
            Err(error) if error.kind() == ErrorKind::Integrity => None,
            found => found?,
        };

        Ok(found.filter(|found| {
            let is_over =
                matches!(found.value.state, ApprovalState::Used | ApprovalState::Replaced);
            !is_over && !self.has_expired(&found.value)
        }))
    }

    /// Stores a new request, unless an equal call was first. Either way, `find` then finds one.
    ///
    /// Fails if too much waits already.
    pub(crate) async fn open(&self, request: &ApprovalRequest, pointer: Expect) -> Result<()> {
        let id = &request.approval_id;
        let user = &request.caller.user;
        let stored = canonical::to_vec(request)?;

        let door = usize::from(blake3::hash(user.as_bytes()).as_bytes()[0]) % DOORS;
        let _passing = self.doors[door].lock().await;
        waiting_room::check_room(&self.node, &self.tenant, user, stored.len()).await?;

        let mut batch = Batch::synced();
        waiting_room::issue(&self.tenant, request, stored.len(), &mut batch)?;
        batch.put(keys::approval(&self.tenant, id), Expect::Absent, stored);
        batch.put(keys::open_approval(&self.tenant, &request.binding), pointer, id.as_str().into());
        let alert = Alert::CallWaiting {
            approval_id: id.clone(),
            user: user.clone(),
            route: request.route(),
            approvers: request.audience.approvers.clone(),
        };
        alert.raise(&self.node, &self.tenant, &mut batch)?;

        if self.node.store().commit(batch).await? == Commit::Applied {
            self.events.emit(|| Event::ApprovalRequested {
                approval_id: id.clone(),
                capability_id: request.dry_run.capability_id.clone(),
                caller: request.caller.clone(),
            });
        }
        Ok(())
    }

    /// Gives a request that nobody has answered another state, unless it has changed meanwhile.
    pub(crate) async fn restate(
        &self,
        stored: &StoredRequest,
        state: ApprovalState,
        replaced_by: Option<ApprovalId>,
    ) -> Result<()> {
        let request = ApprovalRequest { state, replaced_by, ..stored.value.clone() };
        self.rewrite(&request, stored.version).await
    }

    /// Stores `request` in place of the one at `version`, unless that has changed meanwhile.
    pub(crate) async fn rewrite(&self, request: &ApprovalRequest, version: u64) -> Result<()> {
        let mut batch = Batch::default();
        self.put(request, version, &mut batch)?;
        self.node.store().commit(batch).await.map(drop)
    }

    /// Adds a change to the request that the store has at `version` to `batch`.
    pub(super) fn put(
        &self,
        request: &ApprovalRequest,
        version: u64,
        batch: &mut Batch,
    ) -> Result<()> {
        let key = keys::approval(&self.tenant, &request.approval_id);
        batch.put(key, Expect::Version(version), canonical::to_vec(request)?);
        if request.state != ApprovalState::Pending {
            waiting_room::withdraw(&self.tenant, request, batch);
        }
        Ok(())
    }

    /// The request `id`, or the one that has taken its place.
    pub(crate) async fn latest(&self, id: &ApprovalId) -> Result<Option<StoredRequest>> {
        let mut found = self.get(id).await?;
        while let Some(next) = found.as_ref().and_then(|found| found.value.replaced_by.clone()) {
            found = self.get(&next).await?;
        }
        Ok(found)
    }

    /// Waits until somebody has answered, perhaps in another process. Fails if the request lapses.
    pub(crate) async fn answered(&self, id: &ApprovalId) -> Result<()> {
        loop {
            tokio::time::sleep(POLL).await;

            // While its ticket stands it is unanswered, and need not be read.
            let ticket =
                records::get::<Ticket>(self.node.store(), &keys::waiting_ticket(&self.tenant, id))
                    .await;
            if ticket.is_ok_and(|found| {
                found.is_some_and(|ticket| ticket.value.expires_at_ms > self.node.now_ms())
            }) {
                continue;
            }

            let found = self.get(id).await?;
            let Some(pending) = found.filter(|found| found.value.state == ApprovalState::Pending)
            else {
                return Ok(());
            };
            if self.has_expired(&pending.value) {
                let message = format!("nobody answered before the approval {id} expired");
                return Err(Error::new(ErrorKind::ApprovalInvalid, message));
            }
        }
    }

    /// Adds the use of an approval to the batch that records the call's intent.
    pub(crate) fn spend(&self, approval: &StoredRequest, batch: &mut Batch) -> Result<()> {
        let used = ApprovalRequest { state: ApprovalState::Used, ..approval.value.clone() };

        self.put(&used, approval.version, batch)?;
        batch.delete(keys::open_approval(&self.tenant, &used.binding), Expect::Any);
        Ok(())
    }

    /// Deletes the pointer to `request`, so that the same call asks anew.
    pub(crate) async fn close(&self, request: &ApprovalRequest) -> Result<()> {
        let key = keys::open_approval(&self.tenant, &request.binding);
        if let Some(pointer) = self.node.store().get(&key).await?
            && pointer.value == request.approval_id.as_str().as_bytes()
        {
            let mut batch = Batch::default();
            batch.delete(key, Expect::Version(pointer.version));
            waiting_room::withdraw(&self.tenant, request, &mut batch);
            // A conflict means that another call has already done this.
            let _ = self.node.store().commit(batch).await?;
        }
        Ok(())
    }

    /// Deletes the requests that have lapsed, with their arguments, and the pointers to them.
    pub(crate) async fn tidy(&self) -> Result<()> {
        let store = self.node.store();
        let now_ms = self.node.now_ms();

        let mut lapsed = Vec::new();
        let requests = self.node.authenticated.hashes_under(&keys::approvals(&self.tenant)).await?;
        for some in Vec::from_iter(requests.into_keys()).chunks(READ_AT_ONCE) {
            let page = self.node.authenticated.get_all(some).await?;
            let has_lapsed = |record: &Record| {
                records::decode::<Summary>(record)
                    .is_ok_and(|request| request.value.expires_at_ms <= now_ms)
            };
            lapsed.extend(
                page.into_iter().filter(has_lapsed).map(|record| (record.key, record.version)),
            );
        }
        for pointer in records::scan_all(store, keys::open_approvals(&self.tenant)).await? {
            if self.summary_at(&pointer).await?.is_none() {
                lapsed.push((pointer.key, pointer.version));
            }
        }
        for ticket in records::scan_all(store, keys::waiting_tickets(&self.tenant)).await? {
            if !records::decode::<Ticket>(&ticket)
                .is_ok_and(|ticket| ticket.value.expires_at_ms > now_ms)
            {
                lapsed.push((ticket.key, ticket.version));
            }
        }

        for records in lapsed.chunks(DELETIONS_PER_BATCH) {
            let mut batch = Batch::default();
            for (key, version) in records {
                batch.delete(key.clone(), Expect::Version(*version));
            }
            // After a conflict, they are left for the next time.
            let _ = store.commit(batch).await?;
        }
        Ok(())
    }
}
