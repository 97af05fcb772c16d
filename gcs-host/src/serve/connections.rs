//! The open connections of a listener, and which of them is closed to make room.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gcs_intermediary::Limits;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// How many connections a listener keeps. The store, programs and providers need files too.
pub(super) fn capacity(limits: &Limits) -> usize {
    #[cfg(unix)]
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let files = None::<u64>;

    let files = files.and_then(|files| usize::try_from(files).ok()).unwrap_or(usize::MAX);
    limits.max_client_connections.min(files / 2).max(1)
}

#[derive(Default)]
pub(super) struct Connections {
    open: HashMap<u64, Arc<Connection>>,
    opened: u64,
}

pub(super) struct Connection {
    pub(super) number: u64,
    state: Mutex<State>,
    evicted: CancellationToken,
}

#[derive(Clone, Copy)]
struct State {
    requests: usize,
    /// Whether a request of its was ever accepted.
    is_known: bool,
    idle_since: Instant,
}

/// A request that is being answered, until this is dropped.
pub(super) struct Busy(Arc<Connection>);

impl Connections {
    /// A new connection, for which an idle one is closed if there are `most` already: a stranger's
    /// first, and the one that has been idle longest. `None` if all are busy.
    pub(super) fn admit(&mut self, most: usize) -> Option<Arc<Connection>> {
        if self.open.len() >= most {
            let states =
                self.open.values().map(|connection| (connection.number, *connection.state.lock()));
            let idle = states.filter(|(_, state)| state.requests == 0);
            let (number, _) = idle.min_by_key(|(_, state)| (state.is_known, state.idle_since))?;
            self.open.remove(&number)?.evicted.cancel();
        }

        self.opened += 1;
        let state = State { requests: 0, is_known: false, idle_since: Instant::now() };
        let connection = Arc::new(Connection {
            number: self.opened,
            state: Mutex::new(state),
            evicted: CancellationToken::new(),
        });
        self.open.insert(connection.number, Arc::clone(&connection));
        Some(connection)
    }

    pub(super) fn forget(&mut self, number: u64) {
        self.open.remove(&number);
    }
}

impl Connection {
    pub(super) fn begin_request(self: &Arc<Self>) -> Busy {
        self.state.lock().requests += 1;
        Busy(Arc::clone(self))
    }

    /// Ends once it was evicted, or has gone without a whole request head for `patience`.
    pub(super) async fn unwanted(&self, patience: Duration) {
        loop {
            let state = *self.state.lock();
            let idle =
                if state.requests == 0 { state.idle_since.elapsed() } else { Duration::ZERO };
            if idle >= patience
                || self
                    .evicted
                    .run_until_cancelled(tokio::time::sleep(patience - idle))
                    .await
                    .is_none()
            {
                return;
            }
        }
    }
}

impl Busy {
    pub(super) fn note_accepted(&self) {
        self.0.state.lock().is_known = true;
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.requests -= 1;
        state.idle_since = Instant::now();
    }
}
