//! Checks for a connector or store of your own, and stand-ins for time and people.
//!
//! A connector is driven through a real intermediary, since nothing else can make a permit.

mod connector;
mod store;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::{Error, Result};
use parking_lot::Mutex;

use crate::{Answer, ApprovalRequest, Approver, Clock, SystemClock};
pub use connector::check_connector;
pub use store::check_store;

/// A clock that starts at the present, and moves only when it is told to. Clones share it.
#[derive(Clone, Debug)]
pub struct TestClock(Arc<AtomicU64>);

impl Default for TestClock {
    fn default() -> Self {
        Self(Arc::new(SystemClock.now_ms().into()))
    }
}

impl TestClock {
    /// Moves it on.
    pub fn advance(&self, by: Duration) {
        self.0.fetch_add(by.as_millis() as u64, Ordering::SeqCst);
    }
}

impl Clock for TestClock {
    fn now_ms(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }
}

/// A person who gives prepared answers in order, and then says "not yet". Clones share them.
#[derive(Clone, Debug, Default)]
pub struct ScriptedApprover {
    answers: Arc<Mutex<VecDeque<Answer>>>,
    asked: Arc<Mutex<Vec<ApprovalRequest>>>,
}

impl ScriptedApprover {
    /// One who will give `answers`.
    pub fn new(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self { answers: Arc::new(Mutex::new(answers.into_iter().collect())), asked: Arc::default() }
    }

    /// What they were asked so far.
    pub fn asked(&self) -> Vec<ApprovalRequest> {
        self.asked.lock().clone()
    }
}

#[async_trait]
impl Approver for ScriptedApprover {
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>> {
        self.asked.lock().push(request.clone());
        Ok(self.answers.lock().pop_front())
    }
}

fn require(holds: bool, promise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(format!("a promise is broken: {promise}"))) }
}
