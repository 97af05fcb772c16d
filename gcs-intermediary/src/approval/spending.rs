//! Spending budgets and mandates' counts, in the same batch as each call's intent.
//!
//! Calls that count in one record cannot commit side by side: all but one would have to start
//! again. So they take turns, and whoever has the turn commits for all that wait, with one sync.

use std::sync::Arc;

use gcs_contract::{Caller, Error, ErrorKind, LogEvent, Result};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::approved_contract::ApprovedContract;
use super::budgets::Budgets;
use super::mandates::{Counts, Draw};
use crate::audit::Journal;
use crate::store::{Batch, Commit};

/// Whoever has the turn signs all their intents, and must not keep the async runtime for long.
const MAX_TOGETHER: usize = 32;

/// One call that is to be counted.
pub(crate) struct Charge {
    pub(crate) caller: Caller,
    pub(crate) contract: Arc<ApprovedContract>,
    pub(crate) draws: Vec<Draw>,
    /// All else that is stored before the call is sent.
    pub(crate) batch: Batch,
    pub(crate) intent: Option<LogEvent>,
    /// Whether `batch` changes a record that another call may change too, such as an approval.
    pub(crate) goes_alone: bool,
}

struct Waiting {
    charge: Charge,
    reply: oneshot::Sender<Result<Commit>>,
}

pub(crate) struct Spending {
    budgets: Arc<Budgets>,
    counts: Arc<Counts>,
    journal: Arc<Journal>,
    waiting: Mutex<Vec<Waiting>>,
    /// The store's compare-and-swap keeps the counts right. Taking turns only spares retries.
    turn: tokio::sync::Mutex<()>,
}

impl Spending {
    pub(crate) fn new(budgets: Arc<Budgets>, counts: Arc<Counts>, journal: Arc<Journal>) -> Self {
        Self { budgets, counts, journal, waiting: Mutex::default(), turn: Default::default() }
    }

    /// Counts the call, and commits its batch and its intent with that. Fails if a budget is used up.
    ///
    /// After a conflict the call must be judged again, since another may have taken what was left.
    pub(crate) async fn commit(&self, charge: Charge) -> Result<Commit> {
        let (reply, mut answer) = oneshot::channel();
        self.waiting.lock().push(Waiting { charge, reply });

        loop {
            tokio::select! {
                biased;
                answered = &mut answer => return answered.unwrap_or_else(|_| Err(abandoned())),
                _turn = self.turn.lock() => self.commit_together(self.next_group()).await,
            }
        }
    }

    /// The call that has waited longest, with those that can share its batch.
    fn next_group(&self) -> Vec<Waiting> {
        let mut waiting = self.waiting.lock();
        let Some(first) = waiting.first().map(|first| &first.charge) else { return Vec::new() };

        let can_share = |other: &&Waiting| {
            !other.charge.goes_alone
                && other.charge.batch.expect_revision == first.batch.expect_revision
        };
        let count = waiting.iter().take(MAX_TOGETHER).take_while(can_share).count();
        waiting.drain(..count.max(1)).collect()
    }

    async fn commit_together(&self, group: Vec<Waiting>) {
        let mut counted = Batch::default();
        let mut together = Batch::default();
        let mut intents = Vec::new();
        let mut replies = Vec::new();

        for Waiting { charge, reply } in group {
            match self.count(&charge, counted.clone()).await {
                Ok(Some(after)) => counted = after,
                refused => {
                    // What the calls before it have taken is not spent yet, so it is judged again.
                    let answer = if replies.is_empty() { refused } else { Ok(None) };
                    // A call that has ended needs no answer.
                    let _ = reply.send(answer.map(|_| Commit::Conflict));
                    continue;
                }
            }

            together.writes.extend(charge.batch.writes);
            together.expect_revision = charge.batch.expect_revision;
            together.advance_revision |= charge.batch.advance_revision;
            together.sync |= charge.batch.sync;
            intents.extend(charge.intent);
            replies.push(reply);
        }
        if replies.is_empty() {
            return;
        }

        together.writes.extend(counted.writes);
        let commit = self.journal.record_all(&intents, together).await;
        for reply in replies {
            let _ = reply.send(commit.clone());
        }
    }

    /// `counted` with one more call, or `None` if one of its mandates has no room for that.
    async fn count(&self, charge: &Charge, mut counted: Batch) -> Result<Option<Batch>> {
        let Charge { caller, contract, draws, .. } = charge;

        self.budgets.charge(caller, contract, &mut counted).await?;
        let room = self.counts.charge(draws, contract, &mut counted).await?;
        Ok(room.ok().map(|()| counted))
    }
}

fn abandoned() -> Error {
    Error::new(ErrorKind::Store, "the call that was recording this one was given up")
}
