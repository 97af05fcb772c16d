//! Gathering the calls that begin to wait at the same moment, so that one form asks about them all.

use std::sync::Arc;
use std::time::Duration;

use gcs_intermediary::{Answer, ApprovalRequest};
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// A model's parallel calls arrive within this time, and a person does not notice it.
const GATHERING_TIME: Duration = Duration::from_millis(100);
/// More could not be judged together.
const MAX_COMPANIONS: usize = 9;

/// A call that leaves the asking to the first. If it is dropped, the call asks by itself.
pub(super) struct Companion {
    pub(super) request: ApprovalRequest,
    pub(super) answer: oneshot::Sender<Option<Answer>>,
}

/// What a call is to do.
pub(super) enum Part {
    /// It asks, for itself and for these.
    Asks(Vec<Companion>),
    /// Another has asked for it.
    Answered(Option<Answer>),
}

/// One connection's calls that have just begun to wait. It is `None` while there are none.
#[derive(Clone, Default)]
pub(super) struct Gathering(Arc<Mutex<Option<Vec<Companion>>>>);

impl Gathering {
    pub(super) async fn join(&self, request: &ApprovalRequest) -> Part {
        let (answer, answered) = oneshot::channel();

        let is_first = match &mut *self.0.lock() {
            Some(companions) => {
                if companions.len() < MAX_COMPANIONS {
                    companions.push(Companion { request: request.clone(), answer });
                } else {
                    drop(answer);
                }
                false
            }
            nobody => {
                *nobody = Some(Vec::new());
                true
            }
        };
        if !is_first {
            return answered.await.map_or(Part::Asks(Vec::new()), Part::Answered);
        }

        let mut open = OpenGathering(Some(self));
        tokio::time::sleep(GATHERING_TIME).await;
        Part::Asks(open.close())
    }
}

/// Closes the gathering even if the first call is cancelled, so that the others are not left waiting.
struct OpenGathering<'a>(Option<&'a Gathering>);

impl OpenGathering<'_> {
    fn close(&mut self) -> Vec<Companion> {
        self.0.take().and_then(|gathering| gathering.0.lock().take()).unwrap_or_default()
    }
}

impl Drop for OpenGathering<'_> {
    fn drop(&mut self) {
        self.close();
    }
}
