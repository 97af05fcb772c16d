//! What a host can watch happen.

use std::fmt;
use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{Context, Poll};

use futures::stream::{self, BoxStream, Stream, StreamExt};
use gcs_contract::{ApprovalId, CallStatus, Caller, CapabilityId, ConnectorId, SandboxRefusal};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::{self, error::RecvError};

use super::report::DiscoveryReport;

/// How far a subscriber may fall behind before it misses events.
const BACKLOG: usize = 1024;

/// Something that happened in one tenant of this process. It holds no arguments or results.
///
/// In JSON it is an object such as `{ "type": "catalog_changed", "data": { "connector_id": "shop" }
/// }`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A call began to wait for a person.
    #[non_exhaustive]
    ApprovalRequested {
        /// The waiting call.
        approval_id: ApprovalId,
        /// What it would call.
        capability_id: CapabilityId,
        /// Who is calling.
        caller: Caller,
    },
    /// A person answered.
    #[non_exhaustive]
    ApprovalAnswered {
        /// The call that waited.
        approval_id: ApprovalId,
        /// Whether it may run.
        allowed: bool,
    },
    /// A running call reported how far it has got.
    #[non_exhaustive]
    Progress {
        /// The intermediary's name for the call.
        request_id: String,
        /// The model's name for it.
        tool_call_id: String,
        /// The report.
        progress: Progress,
    },
    /// A call ended, in whatever way.
    #[non_exhaustive]
    Completed {
        /// The intermediary's name for the call.
        request_id: String,
        /// The model's name for it.
        tool_call_id: String,
        /// How it ended.
        status: CallStatus,
    },
    /// A connector came or went, or its contracts or their review changed.
    #[non_exhaustive]
    CatalogChanged {
        /// The connector.
        connector_id: ConnectorId,
    },
    /// A discovery found that a provider offers something else than before.
    Drifted(Box<DiscoveryReport>),
    /// A connector's health changed.
    #[non_exhaustive]
    HealthChanged {
        /// The connector.
        connector_id: ConnectorId,
        /// Its health now.
        health: Health,
        /// What went wrong, for an administrator, such as the last output of a crashed server.
        detail: Option<String>,
    },
    /// A call failed, or reads as if it had, after its program's sandbox refused it something.
    #[non_exhaustive]
    SandboxRefused {
        /// Whose program it was.
        connector_id: ConnectorId,
        /// The likeliest causes.
        refusals: Vec<SandboxRefusal>,
    },
    /// The subscriber fell behind, and this many events were dropped for it.
    Missed(u64),
}

/// How far a call has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done, in the connector's own unit.
    pub done: f64,
    /// How much there is to do, if that is known.
    pub total: Option<f64>,
    /// What is being done. It is sanitized before a subscriber sees it.
    pub message: Option<String>,
}

impl Progress {
    /// `done` out of `total`.
    pub fn new(done: f64, total: Option<f64>) -> Self {
        Self { done, total, message: None }
    }

    /// Says what is being done.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }
}

/// Whether a connector's provider answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Health {
    /// It has not been tried.
    #[default]
    Unknown,
    /// It answered when it was last tried.
    Healthy,
    /// It did not.
    Unreachable,
}

/// A stream of [`Event`]s. A slow subscriber never slows a call; it gets [`Event::Missed`].
pub struct Events(BoxStream<'static, Event>);

impl Events {
    /// The next event, or `None` once the intermediary is gone.
    pub async fn recv(&mut self) -> Option<Event> {
        self.0.next().await
    }
}

impl Stream for Events {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.0.poll_next_unpin(context)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

/// Sends one tenant's events to its subscribers.
///
/// The channel is made on first subscription, so a host that never listens pays nothing.
#[derive(Default)]
pub(crate) struct EventHub(OnceLock<broadcast::Sender<Event>>);

impl EventHub {
    pub(crate) fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(sender) = self.0.get() {
            // An error only means that every subscriber has left.
            let _ = sender.send(event());
        }
    }

    pub(crate) fn subscribe(&self) -> Events {
        let receiver = self.0.get_or_init(|| broadcast::Sender::new(BACKLOG)).subscribe();
        let events = stream::unfold(receiver, |mut receiver| async {
            match receiver.recv().await {
                Ok(event) => Some((event, receiver)),
                Err(RecvError::Lagged(count)) => Some((Event::Missed(count), receiver)),
                Err(RecvError::Closed) => None,
            }
        });
        Events(events.fuse().boxed())
    }
}
