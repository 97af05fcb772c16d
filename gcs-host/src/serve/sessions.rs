//! The MCP sessions of an HTTP endpoint: one set for each caller.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gcs_contract::{Caller, Digest, Result};
use http::HeaderValue;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::backend::Backend;
use super::body::Uploads;
use super::handler::Handler;
use super::shares::{Bounds, Share, Shares};
use super::shortcut::Shortcuts;

/// Clients rarely end their sessions, so they lapse.
const SESSION_IDLE: Duration = Duration::from_secs(3600);
/// How often those that have lapsed are looked for.
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// The sessions of all callers.
pub(super) struct Sessions {
    pub(super) backend: Backend,
    /// By the hash of the caller, so that a session's id is of no use to anybody else.
    by_caller: Mutex<HashMap<Digest, Entry>>,
    shares: Shares,
    swept_at: Mutex<Instant>,
    closing: CancellationToken,
}

struct Entry {
    sessions: Arc<CallerSessions>,
    used_at: Instant,
}

/// The sessions of one caller.
pub(super) struct CallerSessions {
    pub(super) caller: Caller,
    pub(super) service: StreamableHttpService<Handler, LocalSessionManager>,
    pub(super) uploads: Uploads,
    pub(super) shortcuts: Arc<Shortcuts>,
    manager: Arc<LocalSessionManager>,
    /// By the sessions' ids.
    shares: Mutex<HashMap<HeaderValue, Share>>,
}

impl Sessions {
    pub(super) fn new(backend: Backend) -> Self {
        Self {
            backend,
            by_caller: Mutex::default(),
            shares: Shares::default(),
            swept_at: Mutex::new(Instant::now()),
            closing: CancellationToken::new(),
        }
    }

    pub(super) fn of(&self, mut caller: Caller) -> Result<Arc<CallerSessions>> {
        // The session is the caller: a client that reconnects does not shed what it has read.
        caller.session.get_or_insert_with(|| format!("http-{}", caller.user));
        let key = Digest::blake3_of(&caller)?;

        let now = Instant::now();
        self.sweep_if_due(now);

        let mut by_caller = self.by_caller.lock();
        let entry = by_caller
            .entry(key)
            .or_insert_with(|| Entry { sessions: Arc::new(self.open(caller)), used_at: now });
        entry.used_at = now;
        Ok(Arc::clone(&entry.sessions))
    }

    /// Room for a further session of `caller`. Fails with the reason.
    pub(super) fn reserve(&self, caller: &Caller) -> Result<Share, String> {
        self.shares.take(caller, Bounds::of_sessions(&self.backend.settings.limits))
    }

    pub(super) fn close_all(&self) {
        self.closing.cancel();
    }

    /// Gives back the room of the sessions that have lapsed, and forgets callers who have long gone.
    fn sweep_if_due(&self, now: Instant) {
        let mut swept_at = self.swept_at.lock();
        if now.duration_since(*swept_at) < SWEEP_INTERVAL {
            return;
        }
        *swept_at = now;
        drop(swept_at);

        self.by_caller.lock().retain(|_, Entry { sessions, used_at }| {
            let Ok(open) = sessions.manager.sessions.try_read() else { return true };
            sessions
                .shares
                .lock()
                .retain(|id, _| id.to_str().is_ok_and(|id| open.contains_key(id)));
            !open.is_empty() || now.duration_since(*used_at) < SESSION_IDLE
        });
    }

    fn open(&self, caller: Caller) -> CallerSessions {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(SESSION_IDLE);
        // Otherwise every finished request stays in memory for a while, and slows the rest.
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        let manager = Arc::new(manager);

        let mut config = StreamableHttpServerConfig::default();
        // The endpoint has checked the host by now.
        config.allowed_hosts.clear();
        config.json_response = true;
        config.cancellation_token = self.closing.child_token();
        config.max_request_body_bytes = self.backend.settings.max_request_bytes;

        let handler = Handler::new(self.backend.clone(), caller.clone());
        let shortcuts = Arc::clone(&handler.shortcuts);
        let service =
            StreamableHttpService::new(move || Ok(handler.sibling()), Arc::clone(&manager), config);
        let uploads = Uploads::new(&self.backend.settings.limits);
        CallerSessions { caller, service, uploads, shortcuts, manager, shares: Mutex::default() }
    }
}

impl CallerSessions {
    pub(super) fn note_opened(&self, id: HeaderValue, share: Share) {
        self.shares.lock().insert(id, share);
    }

    pub(super) fn note_ended(&self, id: &HeaderValue) {
        self.shortcuts.close(id);
        self.shares.lock().remove(id);
    }
}
