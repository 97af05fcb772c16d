//! The calls that wait for a person.
//!
//! Each request is stored under its id. While it is open, a second record points to it from its
//! binding. That is how a repeated call finds its request, and how two equal calls share one.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{ApprovalId, Digest, Error, ErrorKind, LogEvent, Result, TenantId, canonical};

use super::answer::Answer;
use super::grants::Grants;
use super::request::{ApprovalRequest, ApprovalState, StoredRequest};
use crate::audit::Journal;
use crate::base::{Event, EventHub};
use crate::node::Node;
use crate::store::{Batch, Commit, Expect, Record, Round, keys, records, update};

/// How often the store is asked whether another process has answered.
const POLL: Duration = Duration::from_millis(200);
const DELETIONS_PER_BATCH: usize = 100;

pub(crate) struct ApprovalQueue {
    pub(crate) node: Arc<Node>,
    pub(crate) tenant: TenantId,
    pub(crate) journal: Arc<Journal>,
    pub(crate) events: Arc<EventHub>,
    pub(crate) grants: Arc<Grants>,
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

    /// The requests that are pending, or allowed and not yet run, oldest first.
    pub(crate) async fn list(&self) -> Result<Vec<ApprovalRequest>> {
        let mut requests = Vec::new();
        for pointer in
            records::scan_all(self.node.store(), keys::open_approvals(&self.tenant)).await?
        {
            if let Some(found) = self.follow(&pointer).await?
                && found.value.state != ApprovalState::Denied
            {
                requests.push(found.value);
            }
        }

        requests.sort_by_key(|request| request.requested_at_ms);
        Ok(requests)
    }

    /// The request that `pointer` names, unless it was used or has expired.
    async fn follow(&self, pointer: &Record) -> Result<Option<StoredRequest>> {
        let Ok(id) = String::from_utf8_lossy(&pointer.value).parse() else { return Ok(None) };
        let found = match self.get(&id).await {
            // A damaged request is never honoured, but must not block a new one.
            Err(error) if error.kind() == ErrorKind::Integrity => None,
            found => found?,
        };

        Ok(found.filter(|found| {
            found.value.state != ApprovalState::Used && !self.has_expired(&found.value)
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

    /// Records a person's answer. Until the call has run, they may take back a yes, with its
    /// grants.
    pub(crate) async fn answer(&self, id: &ApprovalId, answer: &Answer) -> Result<ApprovalRequest> {
        let request = update(|| self.try_answer(id, answer)).await?;

        let allowed = answer.allowed;
        self.events.emit(|| Event::ApprovalAnswered { approval_id: id.clone(), allowed });
        Ok(request)
    }

    async fn try_answer(&self, id: &ApprovalId, answer: &Answer) -> Result<Round<ApprovalRequest>> {
        let StoredRequest { version, value: mut request } = self.require(id).await?;
        self.check_answerable(&request, answer).await?;
        request.decided_by = Some(answer.decided_by.clone());
        request.expires_at_ms = self.expiry_from_now();

        let mut batch = Batch::synced();
        let grant_ids = if answer.allowed {
            request.state = ApprovalState::Allowed;
            request.grant_ids = self.give_grants(&request, answer, &mut batch)?;
            request.grant_ids.clone()
        } else {
            request.state = ApprovalState::Denied;
            let live = self.live_grants_of(&request).await?;
            for grant_id in &live {
                self.grants.withdraw(grant_id, &mut batch);
            }
            live
        };
        let key = keys::approval(&self.tenant, id);
        batch.put(key, Expect::Version(version), canonical::to_vec(&request)?);

        let event = LogEvent::answer(
            id.clone(),
            &request.caller,
            &request.dry_run,
            answer.allowed,
            answer.decided_by.clone(),
            grant_ids,
        );
        Ok(Round::after(self.journal.record(event, batch).await?, request))
    }

    async fn check_answerable(&self, request: &ApprovalRequest, answer: &Answer) -> Result<()> {
        let why = match request.state {
            ApprovalState::Used => "has already run",
            ApprovalState::Denied => "was already denied",
            _ if self.has_expired(request) => "has expired",
            ApprovalState::Allowed if answer.allowed => "was already allowed",
            _ => return Ok(()),
        };

        // Somebody who says no too late must learn what their earlier yes still allows.
        let mut message = format!("the call {} {why}", request.approval_id);
        for grant_id in self.live_grants_of(request).await? {
            message += &format!("; its grant {grant_id} stands until it is revoked");
        }
        Err(Error::new(ErrorKind::ApprovalInvalid, message))
    }

    /// Adds to `batch` the grants that a lasting answer gives, and returns their ids.
    fn give_grants(
        &self,
        request: &ApprovalRequest,
        answer: &Answer,
        batch: &mut Batch,
    ) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for given in answer.grants(request, self.node.now_ms()) {
            let this_contract = || [(request.route(), request.lineage.clone())].into();
            let routes = given.is_for_this_contract.then(this_contract);
            ids.push(self.grants.draft(routes, given.terms, &answer.decided_by, batch)?.grant_id);
        }
        Ok(ids)
    }

    /// The grants that the request's answer gave, and that nobody has revoked.
    async fn live_grants_of(&self, request: &ApprovalRequest) -> Result<Vec<String>> {
        let mut ids = request.grant_ids.clone();
        if !ids.is_empty() {
            let grants = self.grants.all().await?;
            ids.retain(|id| grants.iter().any(|grant| grant.grant_id == *id));
        }
        Ok(ids)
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

    /// Denies the open requests that `is_lost` selects, whose contracts no longer run.
    pub(crate) async fn deny_all(
        &self,
        is_lost: impl Fn(&ApprovalRequest) -> bool,
        person: &str,
    ) -> Result<()> {
        for request in self.list().await?.into_iter().filter(is_lost) {
            match self.answer(&request.approval_id, &Answer::deny(person)).await {
                // One that ran or lapsed meanwhile needs no denial.
                Err(error) if error.kind() != ErrorKind::ApprovalInvalid => return Err(error),
                _ => self.close(&request).await?,
            }
        }
        Ok(())
    }

    /// Adds the use of an approval to the batch that records the call's intent.
    pub(crate) fn spend(&self, approval: &StoredRequest, batch: &mut Batch) -> Result<()> {
        let used = ApprovalRequest { state: ApprovalState::Used, ..approval.value.clone() };

        let key = keys::approval(&self.tenant, &used.approval_id);
        batch.put(key, Expect::Version(approval.version), canonical::to_vec(&used)?);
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
