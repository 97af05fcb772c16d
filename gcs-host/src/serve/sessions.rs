//! The MCP sessions of an HTTP endpoint: one set for each caller.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Caller, Digest, Result};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::backend::Backend;
use super::handler::Handler;

/// Clients rarely end their sessions, so they lapse, and one caller can have only so many.
const SESSION_IDLE: Duration = Duration::from_secs(3600);
const MAX_SESSIONS: usize = 1024;

/// The sessions of all callers.
pub(super) struct Sessions {
    backend: Backend,
    /// By the hash of the caller, so that a session's id is of no use to anybody else.
    by_caller: Mutex<HashMap<Digest, Arc<CallerSessions>>>,
    closing: CancellationToken,
}

/// The sessions of one caller.
pub(super) struct CallerSessions {
    pub(super) service: StreamableHttpService<Handler, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
}

impl Sessions {
    pub(super) fn new(backend: Backend) -> Self {
        Self { backend, by_caller: Mutex::default(), closing: CancellationToken::new() }
    }

    pub(super) fn of(&self, mut caller: Caller) -> Result<Arc<CallerSessions>> {
        // The session is the caller: a client that reconnects does not shed what it has read.
        caller.session.get_or_insert_with(|| format!("http-{}", caller.user));
        let key = Digest::blake3_of(&caller)?;

        let mut by_caller = self.by_caller.lock();
        let sessions = by_caller.entry(key).or_insert_with(|| Arc::new(self.open(caller)));
        Ok(Arc::clone(sessions))
    }

    pub(super) fn close_all(&self) {
        self.closing.cancel();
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

        let handler = Handler::new(self.backend.clone(), caller);
        let service =
            StreamableHttpService::new(move || Ok(handler.sibling()), Arc::clone(&manager), config);
        CallerSessions { service, manager }
    }
}

impl CallerSessions {
    pub(super) async fn is_full(&self) -> bool {
        self.manager.sessions.read().await.len() >= MAX_SESSIONS
    }
}
