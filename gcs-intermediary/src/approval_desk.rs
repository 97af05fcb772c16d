//! Keeping the calls that wait for a person.
//!
//! `approval/<tenant>/<id>` holds each request. While it is open, `waiting/<tenant>/<binding>`
//! points to it, which is how a repeated call finds it and how two equal calls share it.

use std::sync::Arc;

use gcs_contract::{
    ApprovalId, Caller, Digest, Error, ErrorKind, Flow, LogEvent, Result, Review, TenantId,
    canonical,
};

use crate::approval::{Answer, ApprovalRequest, ApprovalState};
use crate::audit::Journal;
use crate::events::{Event, EventHub};
use crate::services::Services;
use crate::standing::Grants;
use crate::store::records::{self, MAX_ROUNDS, Versioned, contended};
use crate::store::{Batch, Commit, Expect, Record};

const POLL: std::time::Duration = std::time::Duration::from_millis(200);

pub(crate) struct ApprovalDesk {
    pub(crate) services: Arc<Services>,
    pub(crate) tenant: TenantId,
    pub(crate) journal: Arc<Journal>,
    pub(crate) events: Arc<EventHub>,
    pub(crate) grants: Arc<Grants>,
}

/// What the store holds for one binding.
pub(crate) enum Slot {
    Open(Box<Versioned<ApprovalRequest>>),
    /// Nothing that still counts. A new request must expect this of the pointer.
    Vacant(Expect),
}

/// The session is left out, so that a call can be repeated after a restart, but the flows that it
/// opens are in; roles are left out because policy is asked again. The whole review is in, so that
/// no answer outlives a revocation.
pub(crate) fn binding(
    caller: &Caller,
    review: &Review,
    arguments: Digest,
    plan: Digest,
    flows: &[Flow],
) -> Result<Digest> {
    let Caller { user, tenant, workspace, privacy_scope, model_location, .. } = caller;
    Digest::blake3_of(&(
        (user, tenant, workspace, privacy_scope, model_location),
        review,
        arguments,
        plan,
        flows,
    ))
}

impl ApprovalDesk {
    pub(crate) async fn get(&self, id: &ApprovalId) -> Result<Option<Versioned<ApprovalRequest>>> {
        let found = records::get::<ApprovalRequest>(&*self.services.store, &self.key(id)).await?;
        Ok(found.filter(|found| found.value.approval_id == *id))
    }

    pub(crate) fn has_expired(&self, request: &ApprovalRequest) -> bool {
        request.expires_at_ms <= self.services.clock.now_ms()
    }

    pub(crate) fn expiry_from_now(&self) -> u64 {
        self.services.clock.now_ms().saturating_add(self.services.limits.approval_ttl_ms)
    }

    pub(crate) async fn find(&self, binding: &Digest) -> Result<Slot> {
        let Some(pointer) = self.services.store.get(&self.pointer_key(binding)).await? else {
            return Ok(Slot::Vacant(Expect::Absent));
        };
        Ok(match self.follow(&pointer).await? {
            Some(found) if found.value.binding == *binding => Slot::Open(Box::new(found)),
            _ => Slot::Vacant(Expect::Version(pointer.version)),
        })
    }

    /// The requests that are pending, or allowed and not yet run, oldest first.
    pub(crate) async fn list(&self) -> Result<Vec<ApprovalRequest>> {
        let mut requests = Vec::new();
        for pointer in
            records::scan_all(&*self.services.store, format!("waiting/{}/", self.tenant)).await?
        {
            requests.extend(self.follow(&pointer).await?.map(|found| found.value));
        }
        requests.retain(|request| request.state != ApprovalState::Denied);
        requests.sort_by_key(|request| request.requested_at_ms);
        Ok(requests)
    }

    async fn follow(&self, pointer: &Record) -> Result<Option<Versioned<ApprovalRequest>>> {
        let Ok(id) = String::from_utf8_lossy(&pointer.value).parse() else {
            return Ok(None);
        };
        let found = match self.get(&id).await {
            // A damaged request is never honoured, but must not block a new one.
            Err(error) if error.kind() == ErrorKind::Integrity => None,
            found => found?,
        };
        Ok(found.filter(|found| {
            found.value.state != ApprovalState::Used && !self.has_expired(&found.value)
        }))
    }

    pub(crate) async fn open(&self, request: &ApprovalRequest, pointer: Expect) -> Result<Commit> {
        let id = &request.approval_id;
        let mut batch = Batch::synced();
        batch.put(self.key(id), Expect::Absent, canonical::to_vec(request)?);
        batch.put(self.pointer_key(&request.binding), pointer, id.as_str().into());
        let commit = self.services.store.commit(batch).await?;
        if commit == Commit::Applied {
            self.events.emit(|| Event::ApprovalRequested {
                approval_id: id.clone(),
                capability_id: request.dry_run.capability_id.clone(),
                caller: request.caller.clone(),
            });
        }
        Ok(commit)
    }

    /// A person may also take back their leave, with its grants, as long as the call has not run.
    pub(crate) async fn answer(&self, id: &ApprovalId, answer: &Answer) -> Result<ApprovalRequest> {
        for _ in 0..MAX_ROUNDS {
            let Versioned { version, value: mut request } =
                self.get(id).await?.ok_or_else(|| {
                    Error::new(ErrorKind::NotFound, format!("no call waits under the id {id}"))
                })?;
            let closed = match (request.state, answer.allowed) {
                (ApprovalState::Used, _) => Some("has already run"),
                (ApprovalState::Denied, _) => Some("was already denied"),
                _ if self.has_expired(&request) => Some("has expired"),
                (ApprovalState::Allowed, true) => Some("was already allowed"),
                _ => None,
            };
            if let Some(why) = closed {
                let mut message = format!("the call {id} {why}");
                for grant_id in self.standing_grants_of(&request).await? {
                    message += &format!("; its grant {grant_id} stands until it is revoked");
                }
                return Err(Error::new(ErrorKind::ApprovalInvalid, message));
            }

            request.state =
                if answer.allowed { ApprovalState::Allowed } else { ApprovalState::Denied };
            request.decided_by = Some(answer.decided_by.clone());
            request.expires_at_ms = self.expiry_from_now();

            let mut batch = Batch::synced();
            let grant_ids = if answer.allowed {
                request.grant_ids = self.draft_grants(&request, answer, &mut batch)?;
                request.grant_ids.clone()
            } else {
                let standing = self.standing_grants_of(&request).await?;
                standing.iter().for_each(|grant_id| self.grants.withdraw(grant_id, &mut batch));
                standing
            };
            batch.put(self.key(id), Expect::Version(version), canonical::to_vec(&request)?);

            let event = LogEvent::answer(
                id.clone(),
                &request.caller,
                &request.dry_run,
                answer.allowed,
                answer.decided_by.clone(),
                grant_ids,
            );
            if self.journal.record(event, batch).await? == Commit::Applied {
                let allowed = answer.allowed;
                self.events.emit(|| Event::ApprovalAnswered { approval_id: id.clone(), allowed });
                return Ok(request);
            }
        }
        Err(contended())
    }

    /// Adds to `batch` the grants that a lasting answer makes, and returns their ids.
    fn draft_grants(
        &self,
        request: &ApprovalRequest,
        answer: &Answer,
        batch: &mut Batch,
    ) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for (terms, is_tied) in answer.grants(request, self.services.clock.now_ms()) {
            let routes = is_tied.then(|| [(request.route(), request.lineage.clone())].into());
            ids.push(self.grants.draft(routes, terms, &answer.decided_by, batch)?.grant_id);
        }
        Ok(ids)
    }

    async fn standing_grants_of(&self, request: &ApprovalRequest) -> Result<Vec<String>> {
        let mut ids = request.grant_ids.clone();
        if !ids.is_empty() {
            let grants = self.grants.all().await?;
            ids.retain(|id| grants.iter().any(|grant| grant.grant_id == *id));
        }
        Ok(ids)
    }

    /// Waits until somebody has answered, perhaps in another process. Fails if the request lapses.
    pub(crate) async fn settled(&self, id: &ApprovalId) -> Result<()> {
        loop {
            tokio::time::sleep(POLL).await;
            match self.get(id).await?.filter(|found| found.value.state == ApprovalState::Pending) {
                None => return Ok(()),
                Some(found) if self.has_expired(&found.value) => {
                    let message = format!("nobody answered before the approval {id} expired");
                    return Err(Error::new(ErrorKind::ApprovalInvalid, message));
                }
                Some(_) => {}
            }
        }
    }

    /// Denies the open requests that `lost` selects, whose contracts no longer run.
    pub(crate) async fn deny_all(
        &self,
        lost: impl Fn(&ApprovalRequest) -> bool,
        person: &str,
    ) -> Result<()> {
        for request in self.list().await?.into_iter().filter(lost) {
            match self.answer(&request.approval_id, &Answer::deny(person)).await {
                Err(error) if error.kind() != ErrorKind::ApprovalInvalid => return Err(error),
                _ => self.forget(&request).await?,
            }
        }
        Ok(())
    }

    /// Adds the use of an approval to the batch that records the call's intent.
    pub(crate) fn spend(
        &self,
        approval: &Versioned<ApprovalRequest>,
        batch: &mut Batch,
    ) -> Result<()> {
        let used = ApprovalRequest { state: ApprovalState::Used, ..approval.value.clone() };
        batch.put(
            self.key(&used.approval_id),
            Expect::Version(approval.version),
            canonical::to_vec(&used)?,
        );
        batch.delete(self.pointer_key(&used.binding), Expect::Any);
        Ok(())
    }

    /// Once the caller has heard of a denial, the same call asks anew.
    pub(crate) async fn forget(&self, request: &ApprovalRequest) -> Result<()> {
        let key = self.pointer_key(&request.binding);
        let pointer = self.services.store.get(&key).await?;
        if let Some(pointer) =
            pointer.filter(|pointer| pointer.value == request.approval_id.as_str().as_bytes())
        {
            let mut batch = Batch::default();
            batch.delete(key, Expect::Version(pointer.version));
            // A conflict means that another call has already done this.
            let _ = self.services.store.commit(batch).await?;
        }
        Ok(())
    }

    /// Deletes the requests that have lapsed, with their arguments, and the pointers to them.
    pub(crate) async fn tidy(&self) -> Result<()> {
        let store = &*self.services.store;
        let mut lapsed = records::scan_all(store, format!("approval/{}/", self.tenant)).await?;
        lapsed.retain(|record| {
            records::decode(record).is_ok_and(|request| self.has_expired(&request.value))
        });
        for pointer in records::scan_all(store, format!("waiting/{}/", self.tenant)).await? {
            if self.follow(&pointer).await?.is_none() {
                lapsed.push(pointer);
            }
        }
        for some in lapsed.chunks(100) {
            let mut batch = Batch::default();
            some.iter().for_each(|it| batch.delete(it.key.clone(), Expect::Version(it.version)));
            // After a conflict, they are left for the next time.
            let _ = store.commit(batch).await?;
        }
        Ok(())
    }

    fn key(&self, id: &ApprovalId) -> String {
        format!("approval/{}/{id}", self.tenant)
    }

    fn pointer_key(&self, binding: &Digest) -> String {
        format!("waiting/{}/{binding}", self.tenant)
    }
}
