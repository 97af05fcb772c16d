//! Identical calls share one request. While an approver has it from one of them, the others wait.

use std::collections::HashMap;

use gcs_contract::{ApprovalId, Caller};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// Each session has its own person in front of it, and never waits for another's.
type Key = (ApprovalId, String);

/// The requests that an approver is being asked about, in this process.
#[derive(Default)]
pub(crate) struct OpenQuestions(Mutex<HashMap<Key, CancellationToken>>);

/// The question is closed when this is dropped.
pub(crate) struct OpenQuestion<'a> {
    all: &'a OpenQuestions,
    key: Key,
}

impl OpenQuestions {
    /// Opens the question. If it is open already, this waits until it is closed, and returns `None`.
    pub(crate) async fn open(&self, id: &ApprovalId, caller: &Caller) -> Option<OpenQuestion<'_>> {
        let key = (id.clone(), caller.session_and_run());
        let closing = {
            let mut open = self.0.lock();
            let Some(closing) = open.get(&key) else {
                open.insert(key.clone(), CancellationToken::new());
                return Some(OpenQuestion { all: self, key });
            };
            closing.clone()
        };

        closing.cancelled().await;
        None
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if let Some(closing) = self.all.0.lock().remove(&self.key) {
            closing.cancel();
        }
    }
}
