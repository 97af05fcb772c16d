//! What a provider says beside its result: progress, lines of its log, and questions.
//!
//! Such a message may hold private data, so it waits here until the call's session is labelled.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::attendant::Notice;

/// A provider that says more than this before any of it is passed on loses its further messages.
const MAX_QUEUED: usize = 1024;

/// One call's messages that were sanitized, and are not yet passed on.
#[derive(Default)]
pub(crate) struct SideMessages {
    queue: Mutex<VecDeque<SideMessage>>,
    arrived: Notify,
}

pub(crate) struct SideMessage {
    /// Whether it has a severe finding.
    pub(crate) is_flagged: bool,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    Notice(Notice),
    /// The permit keeps the question itself, and asks it once it hears on this that it may.
    Question(oneshot::Sender<()>),
}

impl SideMessages {
    pub(super) fn push(&self, message: SideMessage) {
        let mut queue = self.queue.lock();
        if queue.len() < MAX_QUEUED {
            queue.push_back(message);
            self.arrived.notify_one();
        }
    }

    pub(crate) async fn next(&self) -> SideMessage {
        loop {
            if let Some(message) = self.queue.lock().pop_front() {
                return message;
            }
            self.arrived.notified().await;
        }
    }

    pub(crate) fn take_all(&self) -> VecDeque<SideMessage> {
        std::mem::take(&mut self.queue.lock())
    }
}
