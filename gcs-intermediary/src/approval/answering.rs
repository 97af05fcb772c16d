//! Recording a person's answer, with the mandate that it gives.

use std::sync::Arc;

use gcs_contract::{
    ApprovalId, Error, ErrorKind, LogEvent, Mandate, MandateId, MandateTerms, Result,
};

use super::answer::Answer;
use super::history::History;
use super::mandates::{Counts, Mandates};
use super::queue::ApprovalQueue;
use super::request::{ApprovalRequest, ApprovalState, StoredRequest};
use crate::audit::Journal;
use crate::base::Event;
use crate::store::{Batch, Expect, Round, update};

pub(crate) struct Answers {
    pub(crate) queue: Arc<ApprovalQueue>,
    pub(crate) mandates: Arc<Mandates>,
    pub(crate) counts: Arc<Counts>,
    pub(crate) history: History,
    pub(crate) journal: Arc<Journal>,
}

impl Answers {
    /// Records a person's answer. Until the call has run, they may take back a yes, with its
    /// mandate. A call that needs another person too goes on waiting.
    pub(crate) async fn record(&self, id: &ApprovalId, answer: &Answer) -> Result<ApprovalRequest> {
        let request = update(|| self.try_record(id, answer)).await?;

        if request.state != ApprovalState::Pending {
            let (approval_id, allowed) = (request.approval_id.clone(), answer.allowed);
            self.queue.events.emit(|| Event::ApprovalAnswered { approval_id, allowed });
        }
        Ok(request)
    }

    async fn try_record(&self, id: &ApprovalId, answer: &Answer) -> Result<Round<ApprovalRequest>> {
        let mut stored = self.queue.require(id).await?;
        if !answer.allowed {
            // A no is about the call, whichever request now stands for it.
            stored = self.queue.latest(id).await?.unwrap_or(stored);
        }

        let StoredRequest { version, value: mut request } = stored;
        self.check_answerable(&request, answer).await?;
        if !request.audience.needs_identity && self.queue.node.serves_team && answer.allowed {
            let message =
                "the call began to wait before this was a team's server; have it repeated";
            return Err(Error::new(ErrorKind::PolicyDenied, message));
        }
        request.audience.check(&request.caller.user, answer)?;

        let needs_another = answer.allowed && !request.audience.add(&request.caller.user, answer);
        let mut batch = Batch::synced();
        let mandate_ids = if needs_another {
            Vec::new()
        } else if answer.allowed {
            let names: Vec<_> =
                request.audience.allowed_by.iter().map(|person| &*person.user).collect();
            request.decided_by = Some(names.join(", "));
            request.expires_at_ms = self.queue.expiry_from_now();
            request.state = ApprovalState::Allowed;
            request.mandate_ids =
                Vec::from_iter(self.give_mandate(&request, answer, &mut batch).await?);
            self.history.note(&request, &mut batch).await?;
            request.mandate_ids.clone()
        } else {
            request.decided_by = Some(answer.decided_by.clone());
            request.expires_at_ms = self.queue.expiry_from_now();
            request.state = ApprovalState::Denied;
            let live = self.live_mandates_of(&request).await?;
            for mandate_id in &live {
                self.mandates.withdraw(mandate_id, &mut batch);
            }
            live
        };
        self.queue.put(&request, version, &mut batch)?;

        let event = LogEvent::answer(
            request.approval_id.clone(),
            &request.caller,
            &request.dry_run,
            (answer.allowed, needs_another),
            (answer.decided_by.clone(), answer.identity.clone()),
            mandate_ids,
        );
        Ok(Round::after(self.journal.record(event, batch).await?, request))
    }

    async fn check_answerable(&self, request: &ApprovalRequest, answer: &Answer) -> Result<()> {
        let why = match (request.state, &request.replaced_by) {
            (ApprovalState::Used, _) => "has already run".into(),
            (ApprovalState::Denied, _) => "was already denied".into(),
            _ if self.queue.has_expired(request) => "has expired".into(),
            (ApprovalState::Allowed, _) if answer.allowed => "was already allowed".into(),
            (_, Some(other)) => {
                format!("could carry more private data than it showed, and now waits as {other}")
            }
            _ => return Ok(()),
        };

        // Somebody who says no too late must learn what their earlier yes still allows.
        let mut message = format!("the call {} {why}", request.approval_id);
        for mandate_id in self.live_mandates_of(request).await? {
            message += &format!("; its mandate {mandate_id} stands until it is revoked");
        }
        Err(Error::new(ErrorKind::ApprovalInvalid, message))
    }

    /// Adds to `batch` the mandate that `answer` gives, if any, and returns its id.
    async fn give_mandate(
        &self,
        request: &ApprovalRequest,
        answer: &Answer,
        batch: &mut Batch,
    ) -> Result<Option<MandateId>> {
        let node = &self.queue.node;
        let Some(terms) = request.terms_for(answer, node.now_ms())? else { return Ok(None) };

        // With two that are alike, revoking one would seem to do nothing.
        let revision = node.store().revision().await?;
        batch.expect_revision = Some(revision);
        for mandate in self.mandates.at(revision).await?.iter() {
            if self.is_as_good(mandate, &terms).await? {
                return Ok(Some(mandate.mandate_id.clone()));
            }
        }

        let mut mandate = self.mandates.draft(terms)?;
        mandate.signed_by = Some(answer.decided_by.clone());
        self.mandates.put(&mandate, Expect::Absent, batch)?;
        Ok(Some(mandate.mandate_id))
    }

    /// Whether `mandate` already gives all that a new one with `terms` would.
    async fn is_as_good(&self, mandate: &Mandate, terms: &MandateTerms) -> Result<bool> {
        if !mandate.is_consent() || mandate.parent.is_some() || mandate.terms != *terms {
            return Ok(false);
        }
        Ok(self.counts.spent(&mandate.mandate_id).await?.calls.is_empty())
    }

    /// The mandates that the request's answer gave, and that nobody has revoked.
    async fn live_mandates_of(&self, request: &ApprovalRequest) -> Result<Vec<MandateId>> {
        let mut ids = request.mandate_ids.clone();
        if !ids.is_empty() {
            let mandates = self.mandates.current().await?;
            ids.retain(|id| mandates.get(id).is_some());
        }
        Ok(ids)
    }

    /// Denies the open requests that `is_lost` selects, and says how many those were.
    pub(crate) async fn deny_all(
        &self,
        is_lost: impl Fn(&ApprovalRequest) -> bool,
        person: &str,
    ) -> Result<usize> {
        let mut denied = 0;
        for summary in self.queue.list().await? {
            let Some(stored) = self.queue.get(&summary.approval_id).await? else { continue };
            let request = stored.value;
            if request.state == ApprovalState::Denied || !is_lost(&request) {
                continue;
            }

            match self.record(&request.approval_id, &Answer::deny(person)).await {
                // One that ran or lapsed meanwhile needs no denial.
                Err(error) if error.kind() != ErrorKind::ApprovalInvalid => return Err(error),
                _ => self.queue.close(&request).await?,
            }
            denied += 1;
        }
        Ok(denied)
    }
}
