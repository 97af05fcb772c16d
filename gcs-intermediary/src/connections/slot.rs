//! The place for one connection: opening it once, and backing off from a provider that keeps
//! failing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use gcs_contract::{Error, ErrorKind, Result};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::base::contained;
use crate::connector::Connector;
use crate::handles::{Connection, Grant, Loan};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A connection that lasted this long was no failure to start.
const STEADY: Duration = Duration::from_secs(10);

pub(crate) struct ConnectionSlot {
    /// The loan behind the connection's grant.
    pub(super) loan: Arc<Loan>,
    /// Empty until the connector has been asked to connect.
    opened: ArcSwapOption<Opened>,
    /// Held while connecting, so that many waiting calls open one connection.
    attempts: Mutex<Attempts>,
    /// Whether what the provider offers was checked on this connection.
    is_checked: AtomicBool,
    /// Held during that check.
    pub(crate) checking: Mutex<()>,
    pub(super) last_used: parking_lot::Mutex<Instant>,
    /// When the latest brokered credential that it was used with was given, or 0.
    credentials_given_ms: AtomicU64,
}

/// What a connector answered when it was asked to connect.
#[derive(Clone)]
pub(crate) struct Opened {
    /// `None` for a connector that needs no connection.
    pub(crate) connection: Option<Arc<dyn Connection>>,
}

#[derive(Default)]
struct Attempts {
    /// How many followed each other quickly.
    in_a_row: u32,
    last: Option<Instant>,
}

impl ConnectionSlot {
    pub(super) fn new(loan: Arc<Loan>) -> Arc<Self> {
        Arc::new(Self {
            loan,
            opened: ArcSwapOption::empty(),
            attempts: Mutex::default(),
            is_checked: AtomicBool::new(false),
            checking: Mutex::default(),
            last_used: Instant::now().into(),
            credentials_given_ms: AtomicU64::new(0),
        })
    }

    /// What the connector answered, unless it was never asked or that connection has closed.
    pub(crate) fn current(&self) -> Option<Opened> {
        let opened = self.opened.load().as_deref()?.clone();
        let is_open = opened.connection.as_ref().is_none_or(|connection| connection.is_open());
        is_open.then_some(opened)
    }

    /// Whether a call can use it at once.
    pub(crate) fn is_ready(&self) -> bool {
        self.current().is_some() && self.is_checked()
    }

    pub(crate) fn is_checked(&self) -> bool {
        self.is_checked.load(Ordering::Acquire)
    }

    pub(crate) fn mark_checked(&self) {
        self.is_checked.store(true, Ordering::Release);
    }

    pub(super) async fn connect(&self, connector: &dyn Connector) -> Result<Opened> {
        let mut attempts = self.attempts.lock().await;
        // Another call may have connected while this one waited.
        if let Some(opened) = self.current() {
            return Ok(opened);
        }

        self.loan.check_open()?;
        attempts.begin()?;
        self.close_connection().await;

        let grant = Grant::new(Arc::clone(&self.loan), None);
        let connected = contained("the connector", connector.connect(grant)).await;
        match &connected {
            Ok(Some(_)) => self.note("connected"),
            Ok(None) => {}
            Err(error) => self.note(&format!("could not connect: {error}")),
        }

        let opened = Opened { connection: connected? };
        self.is_checked.store(false, Ordering::Release);
        self.opened.store(Some(Arc::new(opened.clone())));
        Ok(opened)
    }

    /// Closes the connection if it was opened with an earlier credential than the one from
    /// `given_ms`.
    pub(crate) async fn close_if_outdated(&self, given_ms: u64) {
        if self.credentials_given_ms.load(Ordering::Acquire) >= given_ms {
            return;
        }

        // The time changes only once it is closed, so every call that comes meanwhile waits here.
        let mut attempts = self.attempts.lock().await;
        let used_ms = self.credentials_given_ms.load(Ordering::Acquire);
        let is_first_use = used_ms == 0;
        if !is_first_use && used_ms < given_ms {
            *attempts = Attempts::default();
            Box::pin(self.close_connection()).await;
        }
        self.credentials_given_ms.fetch_max(given_ms, Ordering::AcqRel);
    }

    /// Why the connection closed by itself, if it did.
    pub(crate) fn close_reason(&self) -> Option<String> {
        let connection = self.opened.load().as_deref()?.connection.clone()?;
        connection.close_reason().filter(|_| !connection.is_open())
    }

    pub(super) async fn close(&self) {
        let mut attempts = self.attempts.lock().await;
        *attempts = Attempts::default();
        self.close_connection().await;
    }

    /// What follows the first line is a program's last output, which the log has already.
    fn note(&self, event: &str) {
        let clean = self.loan.sanitizer().clean(event).into_owned();
        self.loan.log_event(clean.lines().next().unwrap_or_default());
    }

    /// The caller holds the lock on `attempts`.
    async fn close_connection(&self) {
        let Some(opened) = self.opened.swap(None) else { return };
        let Some(connection) = &opened.connection else { return };

        match connection.close_reason().filter(|_| !connection.is_open()) {
            Some(reason) => self.note(&format!("the connection was lost: {reason}")),
            None => self.note("disconnected"),
        }

        let closing = async {
            connection.close().await;
            Ok(())
        };
        // Nothing more can be done about a connection that fails to close.
        let _ = contained("the connection", closing).await;
    }
}

impl Attempts {
    /// Counts an attempt, or fails if it is too soon for another.
    ///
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
