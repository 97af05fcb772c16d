//! The calls that wait for a person.
//!
//! Each request is stored under its id. While it is open, a second record points to it from its
//! binding. That is how a repeated call finds its request, and how two equal calls share one.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{ApprovalId, Digest, Error, ErrorKind, Result, TenantId, canonical};

use super::request::{ApprovalRequest, ApprovalState, StoredRequest};
use crate::base::{Event, EventHub};
use crate::node::Node;
use crate::store::{Batch, Commit, Expect, Record, keys, records};

/// How often the store is asked whether another process has answered.
const POLL: Duration = Duration::from_millis(200);
const DELETIONS_PER_BATCH: usize = 100;

pub(crate) struct ApprovalQueue {
    pub(crate) node: Arc<Node>,
    pub(crate) tenant: TenantId,
    pub(crate) events: Arc<EventHub>,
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
    pub(crate) async fn list(&self) -> Result<Vec<StoredRequest>> {
        let mut requests = Vec::new();
        for pointer in
            records::scan_all(self.node.store(), keys::open_approvals(&self.tenant)).await?
        {
            requests.extend(self.follow(&pointer).await?);
        }

        requests.sort_by_key(|request| request.value.requested_at_ms);
        Ok(requests)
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
    pub(crate) async fn open(&self, request: &ApprovalRequest, pointer: Expect) -> Result<()> {
        let id = &request.approval_id;
        let mut batch = Batch::synced();
        batch.put(keys::approval(&self.tenant, id), Expect::Absent, canonical::to_vec(request)?);
        batch.put(keys::open_approval(&self.tenant, &request.binding), pointer, id.as_str().into());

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
            // A conflict means that another call has already done this.
            let _ = self.node.store().commit(batch).await?;
        }
        Ok(())
    }

    /// Deletes the requests that have lapsed, with their arguments, and the pointers to them.
    pub(crate) async fn tidy(&self) -> Result<()> {
        let store = self.node.store();
        let mut lapsed = records::scan_all(store, keys::approvals(&self.tenant)).await?;
        lapsed.retain(|record| {
            records::decode(record).is_ok_and(|request| self.has_expired(&request.value))
        });
        for pointer in records::scan_all(store, keys::open_approvals(&self.tenant)).await? {
            if self.follow(&pointer).await?.is_none() {
                lapsed.push(pointer);
            }
        }

        for records in lapsed.chunks(DELETIONS_PER_BATCH) {
            let mut batch = Batch::default();
            for record in records {
                batch.delete(record.key.clone(), Expect::Version(record.version));
            }
            // After a conflict, they are left for the next time.
            let _ = store.commit(batch).await?;
        }
        Ok(())
    }
}
