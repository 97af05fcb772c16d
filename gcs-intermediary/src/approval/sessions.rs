//! Keeping each session's labels, which say what private data its model has read.

use std::sync::Arc;

use dashmap::DashMap;
use gcs_contract::{
    Caller, Digest, FormatVersion, Label, LogEvent, Result, SessionLabels, TenantId, canonical,
};
use serde::{Deserialize, Serialize};

use crate::audit::Journal;
use crate::node::Node;
use crate::store::records::{self, Versioned};
use crate::store::{Batch, Commit, Expect, Record, Round, keys, update};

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

/// A session as a call found it. The default is one that has read nothing, and is not stored.
#[derive(Clone, Default)]
pub(crate) struct ActiveSession {
    /// Where its record is, or would be.
    key: String,
    found: Option<Arc<Session>>,
    /// A revision that the store had before the session was read.
    read_after: u64,
    /// Its labels with those of a script.
    joined: Option<Arc<SessionLabels>>,
}

impl ActiveSession {
    pub(crate) fn labels(&self) -> &SessionLabels {
        let stored = self.found.as_ref().map(|found| &found.labels);
        self.joined.as_deref().or(stored).unwrap_or(SessionLabels::EMPTY)
    }

    /// The session as a script sees it, which has read `more`.
    pub(crate) fn with(self, mut more: SessionLabels) -> Self {
        for label in &self.labels().held {
            more.add(label.clone());
        }
        more.flagged |= self.labels().flagged;
        Self { joined: Some(Arc::new(more)), ..self }
    }
}

pub(crate) struct Sessions {
    node: Arc<Node>,
    tenant: TenantId,
    journal: Arc<Journal>,
    /// By key, what was last read. The store is still read each time; this spares only the parsing.
    decoded: DashMap<String, Decoded>,
}

struct Decoded {
    stored: Vec<u8>,
    session: Arc<Session>,
}

impl Sessions {
    pub(crate) fn new(node: Arc<Node>, tenant: TenantId, journal: Arc<Journal>) -> Self {
        Self { node, tenant, journal, decoded: DashMap::new() }
    }

    /// Reads the labels of `caller`'s session, and notes that it is active.
    pub(crate) async fn enter(&self, caller: &Caller) -> Result<ActiveSession> {
        let key = self.key(&caller.user, &caller.workspace, &caller.session)?;
        let read_after = self.node.authenticated.last_revision();

        let found = update(|| async {
            let Some(stored) = self.read(&key).await? else { return Ok(Round::Done(None)) };
            let idle_ms = self.node.now_ms().saturating_sub(stored.value.active_at_ms);
            if idle_ms <= self.precision_ms() {
                return Ok(Round::Done(Some(stored.value)));
            }

            // Whether this write wins or another's, the next round reads the result.
            Box::pin(self.touch_or_clear(&key, &stored)).await?;
            Ok(Round::Again)
        })
        .await?;
        Ok(ActiveSession { key, found, read_after, joined: None })
    }

    async fn touch_or_clear(&self, key: &str, stored: &Versioned<Arc<Session>>) -> Result<()> {
        if self.has_lapsed(&stored.value) {
            return self.clear(&stored.value, stored.version, None).await.map(drop);
        }

        let active = Session { active_at_ms: self.node.now_ms(), ..Session::clone(&stored.value) };
        let mut batch = Batch::default();
        batch.put(key.into(), Expect::Version(stored.version), canonical::to_vec(&active)?);
        self.node.store().commit(batch).await.map(drop)
    }

    /// Whether `session` had all that was `read`, and surely still has. That is cheaper than reading it.
    ///
    /// Labels go only by a reset, which advances the revision, or once the session has long been idle.
    pub(crate) async fn still_holds(
        &self,
        session: &ActiveSession,
        read: &[Label],
        is_flagged: bool,
    ) -> Result<bool> {
        let Some(found) = &session.found else { return Ok(false) };
        let idle_ms = self.node.now_ms().saturating_sub(found.active_at_ms);

        Ok(idle_ms < self.node.limits.session_idle_ms / 2
            && (found.labels.flagged || !is_flagged)
            && read.iter().all(|label| found.labels.held.contains(label))
            && session.read_after == self.node.store().revision().await?)
    }

    /// Makes it durable that `caller`'s session has read something, before it gets to.
    pub(crate) async fn add_labels(
        &self,
        caller: &Caller,
        session: &ActiveSession,
        read: &[Label],
        is_flagged: bool,
    ) -> Result<()> {
        update(|| async {
            let stored = self.read(&session.key).await?;
            let before =
                stored.as_ref().map_or(SessionLabels::EMPTY, |stored| &stored.value.labels);

            let mut labels = before.clone();
            for label in read {
                labels.add(label.clone());
            }
            labels.flagged |= is_flagged;
            if labels == *before {
                return Ok(Round::Done(()));
            }

            let labelled = Session {
                format_version: FormatVersion::V1,
                user: caller.user.clone(),
                workspace: caller.workspace.clone(),
                session: caller.session.clone(),
                labels,
                active_at_ms: self.node.now_ms(),
            };
            let unchanged = Expect::unchanged(stored.map(|stored| stored.version));
            let mut batch = Batch::synced();
            batch.put(session.key.clone(), unchanged, canonical::to_vec(&labelled)?);
            Ok(Round::after(self.node.store().commit(batch).await?, ()))
        })
        .await
    }

    /// The sessions that hold labels, the most recently active last. Those that have lapsed are
    /// cleared.
    pub(crate) async fn list(&self) -> Result<Vec<Session>> {
        let mut live = Vec::new();
        for record in records::scan_all(self.node.store(), keys::sessions(&self.tenant)).await? {
            // A damaged one stops its own calls, and verifying the store reports it.
            let Ok(stored) = records::decode::<Session>(&record) else { continue };

            // A conflict means that it has just made a call.
            let is_cleared = self.has_lapsed(&stored.value)
                && self.clear(&stored.value, stored.version, None).await? == Commit::Applied;
            if !is_cleared {
                live.push(stored.value);
            }
        }

        live.sort_by_key(|session| session.active_at_ms);
        Ok(live)
    }

    /// Clears a session's labels, at the wish of the person `by`.
    pub(crate) async fn reset(&self, session: &Session, by: &str) -> Result<()> {
        let key = self.key(&session.user, &session.workspace, &session.session)?;

        update(|| async {
            let Some(stored) = self.read(&key).await? else { return Ok(Round::Done(())) };
            Ok(Round::after(self.clear(&stored.value, stored.version, Some(by)).await?, ()))
        })
        .await
    }

    async fn clear(&self, stored: &Session, version: u64, by: Option<&str>) -> Result<Commit> {
        let Session { user, workspace, session, .. } = stored.clone();
        let mut batch = Batch { advance_revision: by.is_some(), ..Batch::synced() };
        batch.delete(self.key(&user, &workspace, &session)?, Expect::Version(version));

        self.journal.record(LogEvent::session_reset(user, session, by.map(Into::into)), batch).await
    }

    async fn read(&self, key: &str) -> Result<Option<Versioned<Arc<Session>>>> {
        let record = self.node.store().get(key).await?;
        record.map(|record| self.decode(record)).transpose()
    }

    fn decode(&self, record: Record) -> Result<Versioned<Arc<Session>>> {
        let version = record.version;
        if let Some(known) = self.decoded.get(&record.key)
            && known.stored == record.value
        {
            return Ok(Versioned { version, value: Arc::clone(&known.session) });
        }

        let session = Arc::new(records::decode::<Session>(&record)?.value);
        if self.decoded.len() >= MAX_REMEMBERED {
            self.decoded.clear();
        }
        self.decoded
            .insert(record.key, Decoded { stored: record.value, session: Arc::clone(&session) });
        Ok(Versioned { version, value: session })
    }

    /// Activity is written no more often than this. It is added to the idle time, so labels never
    /// clear early.
    fn precision_ms(&self) -> u64 {
        (self.node.limits.session_idle_ms / 20).min(60_000)
    }

    fn has_lapsed(&self, session: &Session) -> bool {
        let idle_ms = self.node.now_ms().saturating_sub(session.active_at_ms);
        idle_ms > self.node.limits.session_idle_ms.saturating_add(self.precision_ms())
    }

    fn key(
        &self,
        user: &str,
        workspace: &Option<String>,
        session: &Option<String>,
    ) -> Result<String> {
        let identity = Digest::blake3_of(&(user, workspace, session))?;
        Ok(keys::session(&self.tenant, &identity))
    }
}
