//! One place for a connection: opening it once, backing off from a provider that keeps failing,
//! and knowing when nobody needs it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use gcs_contract::{Error, ErrorKind, Result};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::connector::Connector;
use crate::lending::{Connection, Grant, Loan};
use crate::task::contained;

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A connection that lasted this long was no failure to start.
const STEADY: Duration = Duration::from_secs(10);

pub(crate) struct Line {
    /// The loan behind its grants.
    pub(super) loan: Arc<Loan>,
    /// Empty until the connector was asked; then what it answered, which may be nothing.
    connection: ArcSwapOption<Option<Arc<dyn Connection>>>,
    /// Held while connecting, so that many waiting calls open one connection.
    attempts: Mutex<Attempts>,
    /// Whether what the provider offers was checked on this connection.
    pub(super) checked: AtomicBool,
    /// Held while that is done.
    pub(super) checking: Mutex<()>,
    pub(super) last_used: parking_lot::Mutex<Instant>,
    credentials_given_ms: AtomicU64,
}

#[derive(Default)]
struct Attempts {
    /// How many followed each other quickly.
    in_a_row: u32,
    last: Option<Instant>,
}

impl Line {
    pub(super) fn new(loan: Arc<Loan>) -> Arc<Self> {
        Arc::new(Self {
            loan,
            connection: ArcSwapOption::empty(),
            attempts: Mutex::default(),
            checked: AtomicBool::new(false),
            checking: Mutex::default(),
            last_used: Instant::now().into(),
            credentials_given_ms: AtomicU64::new(0),
        })
    }

    /// Closes it if it was opened with an earlier credential, which another process has replaced.
    pub(crate) async fn close_if_outdated(&self, given_ms: u64) {
        if self.credentials_given_ms.load(Ordering::Acquire) >= given_ms {
            return;
        }

        // The time changes only once it is closed, so every call that comes meanwhile waits here.
        let mut attempts = self.attempts.lock().await;
        if (1..given_ms).contains(&self.credentials_given_ms.load(Ordering::Acquire)) {
            *attempts = Attempts::default();
            Box::pin(self.close_unlocked()).await;
        }
        self.credentials_given_ms.fetch_max(given_ms, Ordering::AcqRel);
    }

    /// What the connector answered, unless it must be asked (again).
    pub(crate) fn current(&self) -> Option<Option<Arc<dyn Connection>>> {
        let known = self.connection.load().as_deref()?.clone();
        known.as_ref().is_none_or(|connection| connection.is_open()).then_some(known)
    }

    pub(super) async fn connect(
        &self,
        connector: &dyn Connector,
    ) -> Result<Option<Arc<dyn Connection>>> {
        let mut attempts = self.attempts.lock().await;
        if let Some(connection) = self.current() {
            return Ok(connection);
        }
        self.loan.check_open()?;
        attempts.begin()?;
        self.close_unlocked().await;
        let grant = Grant::new(Arc::clone(&self.loan), None);
        let connection = contained("the connector", connector.connect(grant)).await?;
        self.checked.store(false, Ordering::Release);
        self.connection.store(Some(Arc::new(connection.clone())));
        Ok(connection)
    }

    /// Why the connection closed by itself, if it did.
    pub(crate) fn last_words(&self) -> Option<String> {
        let connection = self.connection.load().as_deref()?.clone()?;
        connection.last_words().filter(|_| !connection.is_open())
    }

    pub(crate) async fn close(&self) {
        let mut attempts = self.attempts.lock().await;
        *attempts = Attempts::default();
        self.close_unlocked().await;
    }

    async fn close_unlocked(&self) {
        if let Some(Some(connection)) = self.connection.swap(None).as_deref() {
            let closing = async {
                connection.close().await;
                Ok(())
            };
            // Nothing more can be done about a connection that fails to close.
            drop(contained("the connection", closing).await);
        }
    }
}

impl Attempts {
    /// It is counted beforehand, because an attempt that hangs is dropped and never reports back.
    fn begin(&mut self) -> Result<()> {
        let wait = match self.in_a_row.checked_sub(2) {
            Some(doublings) => (FIRST_BACKOFF * (1 << doublings.min(8))).min(MAX_BACKOFF),
            None => Duration::ZERO,
        };
        let since = self.last.map_or(Duration::MAX, |last| last.elapsed());
        if since < wait {
            let message = "the provider keeps failing, and is not tried again yet";
            return Err(Error::new(ErrorKind::Unavailable, message).retry_in(wait - since));
        }
        self.in_a_row = if since > wait + STEADY { 1 } else { self.in_a_row + 1 };
        self.last = Some(Instant::now());
        Ok(())
    }
}
