//! Keeping each session's labels, at `session/<tenant>/<hash of user, workspace and session>`.

use std::sync::Arc;

use gcs_contract::{
    Caller, Digest, FormatVersion, Label, LogEvent, Result, SessionLabels, TenantId, canonical,
};
use serde::{Deserialize, Serialize};

use crate::audit::Journal;
use crate::services::Services;
use crate::store::records::{self, MAX_ROUNDS, Versioned, contended};
use crate::store::{Batch, Commit, Expect};

/// A session that holds labels. A caller's calls without a session all count as one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Session {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Whose it is.
    pub user: String,
    /// In which workspace.
    pub workspace: Option<String>,
    /// The host's name for it.
    pub session: Option<String>,
    /// What it has read.
    pub labels: SessionLabels,
    /// When it last made a call, to within a minute, in milliseconds since the Unix epoch.
    pub active_at_ms: u64,
}

/// A session as a call found it.
#[derive(Default)]
pub(crate) struct Entered {
    pub(crate) labels: SessionLabels,
    /// Of its record, if it had one.
    version: Option<u64>,
}

pub(crate) struct Sessions {
    pub(crate) services: Arc<Services>,
    pub(crate) tenant: TenantId,
    pub(crate) journal: Arc<Journal>,
}

impl Sessions {
    /// The labels of `caller`'s session, which is hereby active.
    pub(crate) async fn enter(&self, caller: &Caller) -> Result<Entered> {
        let key = self.key(&caller.user, &caller.workspace, &caller.session)?;
        for _ in 0..MAX_ROUNDS {
            let Some(mut stored) = records::get::<Session>(&*self.services.store, &key).await?
            else {
                return Ok(Entered::default());
            };
            let now = self.services.clock.now_ms();
            if self.has_lapsed(&stored.value) {
                let _ = Box::pin(self.clear(&stored, None)).await?;
            } else if now.saturating_sub(stored.value.active_at_ms) <= self.precision_ms() {
                return Ok(Entered { labels: stored.value.labels, version: Some(stored.version) });
            } else {
                stored.value.active_at_ms = now;
                let mut batch = Batch::default();
                batch.put(
                    key.clone(),
                    Expect::Version(stored.version),
                    canonical::to_vec(&stored.value)?,
                );
                let _ = self.services.store.commit(batch).await?;
            }
        }
        Err(contended())
    }

    /// Makes it durable that `caller`'s session has read something, before it gets to.
    pub(crate) async fn join(
        &self,
        caller: &Caller,
        entered: &Entered,
        label: &Label,
        flagged: bool,
    ) -> Result<()> {
        let key = self.key(&caller.user, &caller.workspace, &caller.session)?;
        for _ in 0..MAX_ROUNDS {
            let stored = self.services.store.get(&key).await?;
            let version = stored.as_ref().map(|it| it.version);
            let before = match stored {
                _ if version == entered.version => &entered.labels,
                Some(record) => &records::decode::<Session>(&record)?.value.labels,
                None => &SessionLabels::default(),
            };
            let mut labels = before.clone();
            labels.add(label.clone());
            labels.flagged |= flagged;
            if labels == *before {
                return Ok(());
            }
            let Caller { user, workspace, session, .. } = caller.clone();
            let active_at_ms = self.services.clock.now_ms();
            let session = Session {
                format_version: FormatVersion::V1,
                user,
                workspace,
                session,
                labels,
                active_at_ms,
            };
            let mut batch = Batch::synced();
            batch.put(key.clone(), Expect::unchanged(version), canonical::to_vec(&session)?);
            if self.services.store.commit(batch).await? == Commit::Applied {
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Also clears those that have been idle for long enough.
    pub(crate) async fn list(&self) -> Result<Vec<Session>> {
        let mut live = Vec::new();
        for record in
            records::scan_all(&*self.services.store, format!("session/{}/", self.tenant)).await?
        {
            let stored = records::decode::<Session>(&record)?;
            if !self.has_lapsed(&stored.value)
                || self.clear(&stored, None).await? == Commit::Conflict
            {
                live.push(stored.value);
            }
        }
        live.sort_by_key(|session| session.active_at_ms);
        Ok(live)
    }

    pub(crate) async fn reset(&self, session: &Session, by: &str) -> Result<()> {
        let key = self.key(&session.user, &session.workspace, &session.session)?;
        for _ in 0..MAX_ROUNDS {
            match records::get::<Session>(&*self.services.store, &key).await? {
                Some(stored) if self.clear(&stored, Some(by)).await? == Commit::Conflict => {}
                _ => return Ok(()),
            }
        }
        Err(contended())
    }

    async fn clear(&self, stored: &Versioned<Session>, by: Option<&str>) -> Result<Commit> {
        let Session { user, workspace, session, .. } = stored.value.clone();
        let mut batch = Batch::synced();
        batch.delete(self.key(&user, &workspace, &session)?, Expect::Version(stored.version));
        self.journal.record(LogEvent::session_reset(user, session, by.map(Into::into)), batch).await
    }

    /// Activity is written no more often than this. It is added to the idle time, so labels never clear early.
    fn precision_ms(&self) -> u64 {
        (self.services.limits.session_idle_ms / 20).min(60_000)
    }

    fn has_lapsed(&self, session: &Session) -> bool {
        let idle = self.services.clock.now_ms().saturating_sub(session.active_at_ms);
        idle > self.services.limits.session_idle_ms.saturating_add(self.precision_ms())
    }

    fn key(
        &self,
        user: &str,
        workspace: &Option<String>,
        session: &Option<String>,
    ) -> Result<String> {
        Ok(format!("session/{}/{}", self.tenant, Digest::blake3_of(&(user, workspace, session))?))
    }
}
