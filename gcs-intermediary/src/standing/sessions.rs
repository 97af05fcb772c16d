//! Keeping each session's labels, at `session/<tenant>/<hash of user, workspace and session>`.

use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use gcs_contract::{
    Caller, Digest, FormatVersion, Label, LogEvent, Result, SessionLabels, TenantId, canonical,
};
use serde::{Deserialize, Serialize};

use crate::audit::Journal;
use crate::services::Services;
use crate::store::records::{self, MAX_ROUNDS, Versioned, contended};
use crate::store::{Batch, Commit, Expect, Record};

const MAX_REMEMBERED: usize = 4096;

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
    /// Where its record is, or would be.
    key: String,
    found: Option<Versioned<Arc<Session>>>,
}

impl Entered {
    pub(crate) fn labels(&self) -> &SessionLabels {
        static NONE: LazyLock<SessionLabels> = LazyLock::new(SessionLabels::default);
        self.found.as_ref().map_or(&NONE, |found| &found.value.labels)
    }
}

pub(crate) struct Sessions {
    pub(crate) services: Arc<Services>,
    pub(crate) tenant: TenantId,
    pub(crate) journal: Arc<Journal>,
    /// By key, the bytes that were last read and what they say. The store is still read each time.
    pub(crate) decoded: DashMap<String, (Vec<u8>, Arc<Session>)>,
}

impl Sessions {
    /// The labels of `caller`'s session, which is hereby active.
    pub(crate) async fn enter(&self, caller: &Caller) -> Result<Entered> {
        let key = self.key(&caller.user, &caller.workspace, &caller.session)?;
        for _ in 0..MAX_ROUNDS {
            let Some(record) = self.services.store.get(&key).await? else {
                return Ok(Entered { key, found: None });
            };
            let (stored, now) = (self.decode(record)?, self.services.clock.now_ms());
            if self.has_lapsed(&stored.value) {
                let _ = Box::pin(self.clear(&stored.value, stored.version, None)).await?;
            } else if now.saturating_sub(stored.value.active_at_ms) <= self.precision_ms() {
                return Ok(Entered { key, found: Some(stored) });
            } else {
                let active = Session { active_at_ms: now, ..Session::clone(&stored.value) };
                let mut batch = Batch::default();
                batch.put(
                    key.clone(),
                    Expect::Version(stored.version),
                    canonical::to_vec(&active)?,
                );
                let _ = self.services.store.commit(batch).await?;
            }
        }
        Err(contended())
    }

    fn decode(&self, record: Record) -> Result<Versioned<Arc<Session>>> {
        let version = record.version;
        if let Some(known) = self.decoded.get(&record.key).filter(|it| it.0 == record.value) {
            return Ok(Versioned { version, value: Arc::clone(&known.1) });
        }
        let value = Arc::new(records::decode::<Session>(&record)?.value);
        if self.decoded.len() >= MAX_REMEMBERED {
            self.decoded.clear();
        }
        self.decoded.insert(record.key, (record.value, Arc::clone(&value)));
        Ok(Versioned { version, value })
    }

    /// Makes it durable that `caller`'s session has read something, before it gets to.
    pub(crate) async fn join(
        &self,
        caller: &Caller,
        entered: &Entered,
        read: &[Label],
        flagged: bool,
    ) -> Result<()> {
        let key = &entered.key;
        for _ in 0..MAX_ROUNDS {
            let stored =
                self.services.store.get(key).await?.map(|it| self.decode(it)).transpose()?;
            let version = stored.as_ref().map(|it| it.version);
            let before = match &stored {
                Some(stored) => &stored.value.labels,
                None => &SessionLabels::default(),
            };
            let mut labels = before.clone();
            read.iter().for_each(|label| labels.add(label.clone()));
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
            // A damaged one stops its own calls, and verifying the store reports it.
            let Ok(stored) = records::decode::<Session>(&record) else { continue };
            if !self.has_lapsed(&stored.value)
                || self.clear(&stored.value, stored.version, None).await? == Commit::Conflict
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
                Some(stored)
                    if self.clear(&stored.value, stored.version, Some(by)).await?
                        == Commit::Conflict => {}
                _ => return Ok(()),
            }
        }
        Err(contended())
    }

    async fn clear(&self, stored: &Session, version: u64, by: Option<&str>) -> Result<Commit> {
        let Session { user, workspace, session, .. } = stored.clone();
        let mut batch = Batch::synced();
        batch.delete(self.key(&user, &workspace, &session)?, Expect::Version(version));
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
