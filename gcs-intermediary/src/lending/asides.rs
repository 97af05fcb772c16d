//! What a provider says beside its result: progress, lines of its log, and questions.

use std::collections::VecDeque;
use std::time::Duration;

use gcs_contract::{Severity, json};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use super::permit::Permit;
use crate::attendant::{Notice, Question, Reply};
use crate::events::Progress;
use crate::sanitize::{Sanitizer, caution};

/// A provider that says more than this before any of it is passed on loses its further notices.
const MAX_QUEUED: usize = 1024;

/// One call's asides that were sanitized, and wait for its session to be labelled.
#[derive(Default)]
pub(crate) struct Asides {
    queue: Mutex<VecDeque<Aside>>,
    arrived: Notify,
}

pub(crate) struct Aside {
    /// Whether it has a severe finding.
    pub(crate) is_flagged: bool,
    pub(crate) delivered: Delivered,
}

/// What is done once the session is labelled.
pub(crate) enum Delivered {
    Notice(Notice),
    /// The permit is told that it may ask.
    Question(oneshot::Sender<()>),
}

impl Asides {
    pub(crate) async fn next(&self) -> Aside {
        loop {
            if let Some(aside) = self.queue.lock().pop_front() {
                return aside;
            }
            self.arrived.notified().await;
        }
    }

    pub(crate) fn take_all(&self) -> VecDeque<Aside> {
        std::mem::take(&mut self.queue.lock())
    }

    fn push(&self, verdict: &Verdict, delivered: Delivered) {
        let mut queue = self.queue.lock();
        if queue.len() < MAX_QUEUED {
            queue.push_back(Aside { is_flagged: verdict.is_flagged, delivered });
            self.arrived.notify_one();
        }
    }
}

/// What the detectors made of one aside.
struct Verdict {
    is_flagged: bool,
    caution: Option<String>,
}

impl Verdict {
    /// `None` if a detector failed, since the text may then hold anything.
    fn of(sanitizer: &Sanitizer) -> Option<Self> {
        let findings = sanitizer.findings().ok()?;
        let is_flagged = findings.iter().any(|finding| finding.severity == Severity::Severe);
        Some(Self { is_flagged, caution: caution(&findings) })
    }

    fn put_before(&self, text: &mut String) {
        if let Some(caution) = &self.caution {
            *text = format!("{caution}\n{text}");
        }
    }
}

impl Permit {
    /// Tells the host how far the call has got.
    pub fn report(&self, mut progress: Progress) {
        if self.check_active().is_err() {
            return;
        }

        let mut sanitizer = self.detecting_sanitizer();
        progress.message.iter_mut().for_each(|message| sanitizer.string(message));
        let Some(verdict) = Verdict::of(&sanitizer) else { return };

        progress.message.iter_mut().for_each(|message| verdict.put_before(message));
        self.terms.asides.push(&verdict, Delivered::Notice(Notice::Progress(progress)));
    }

    /// Passes a line of the provider's log to whoever attends the call.
    pub fn log(&self, level: &str, mut data: Value) {
        if !self.terms.is_attended || !self.can_pass_on(&data) {
            return;
        }

        let mut sanitizer = self.detecting_sanitizer();
        let level = sanitizer.clean(level).into_owned();
        sanitizer.value(&mut data);
        let Some(verdict) = Verdict::of(&sanitizer) else { return };

        match (&mut data, &verdict.caution) {
            (Value::String(line), _) => verdict.put_before(line),
            (_, Some(caution)) => data = json!({ "caution": caution, "data": data }),
            (_, None) => {}
        }
        self.terms.asides.push(&verdict, Delivered::Notice(Notice::Log { level, data }));
    }

    /// Puts the provider's question to whoever may answer for the call. With nobody there, it is declined.
    pub async fn ask(&self, key: &str, message: &str, mut schema: Value) -> Reply {
        let Some(respondent) = self.terms.respondent.as_ref().filter(|_| self.can_pass_on(&schema))
        else {
            return Reply::Declined;
        };

        let mut sanitizer = self.detecting_sanitizer();
        sanitizer.value(&mut schema);
        let mut question = Question {
            connector_id: self.loan.lender.record.connector_id.clone(),
            key: sanitizer.clean(key).into_owned(),
            message: sanitizer.clean(message).into_owned(),
            schema,
        };
        let Some(verdict) = Verdict::of(&sanitizer) else { return Reply::Declined };
        verdict.put_before(&mut question.message);

        let (leave_to_ask, labelled) = oneshot::channel();
        self.terms.asides.push(&verdict, Delivered::Question(leave_to_ask));
        if labelled.await.is_err() {
            return Reply::Declined;
        }

        let _pause = self.terms.deadline.pause();
        let patience = Duration::from_millis(self.limits().approval_ttl_ms);
        tokio::time::timeout(patience, respondent.ask(&question)).await.unwrap_or(Reply::Cancelled)
    }

    fn can_pass_on(&self, value: &Value) -> bool {
        self.check_active().is_ok() && !json::is_deeper_than(value, self.limits().max_nesting)
    }

    fn detecting_sanitizer(&self) -> Sanitizer {
        self.loan.detecting_sanitizer(self.terms.removes_flagged)
    }
}
