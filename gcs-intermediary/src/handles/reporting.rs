//! How a connector passes on a provider's progress, log and questions. Each is sanitized like a
//! result.

use std::time::Duration;

use gcs_contract::{Severity, json};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::attendant::{Notice, Question, Reply};
use super::permit::Permit;
use super::side_messages::{Content, SideMessage};
use crate::base::Progress;
use crate::sanitize::{Sanitizer, caution};

impl Permit {
    /// Tells the host how far the call has got. Its time then starts again, up to `progress_timeout_ms`.
    pub fn report(&self, mut progress: Progress) {
        if self.check_active().is_err() {
            return;
        }
        self.terms.deadline.note_progress();

        let mut sanitizer = self.detecting_sanitizer();
        if let Some(message) = &mut progress.message {
            sanitizer.string(message);
        }
        let Some(detected) = Detected::by(&sanitizer) else { return };
        if let Some(message) = &mut progress.message {
            detected.caution_before(message);
        }

        self.queue(&detected, Content::Notice(Notice::Progress(progress)));
    }

    /// The least syslog level of the provider's log that whoever attends the call wants, if any.
    pub fn log_level(&self) -> Option<&str> {
        self.terms.log_level.as_deref()
    }

    /// Passes a line of the provider's log to whoever attends the call.
    pub fn log(&self, level: &str, mut data: Value) {
        if self.terms.log_level.is_none() || !self.can_pass_on(&data) {
            return;
        }

        let mut sanitizer = self.detecting_sanitizer();
        let level = sanitizer.clean(level).into_owned();
        sanitizer.value(&mut data);
        let Some(detected) = Detected::by(&sanitizer) else { return };

        match (&mut data, &detected.caution) {
            (Value::String(line), _) => detected.caution_before(line),
            (_, Some(caution)) => data = json!({ "caution": caution, "data": data }),
            (_, None) => {}
        }
        self.queue(&detected, Content::Notice(Notice::Log { level, data }));
    }

    /// Puts the provider's question to whoever may answer for the call. With nobody there, it is
    /// declined.
    pub async fn ask(&self, key: &str, message: &str, mut schema: Value) -> Reply {
        let Some(respondent) = &self.terms.respondent else { return Reply::Declined };
        if !self.can_pass_on(&schema) {
            return Reply::Declined;
        }

        let mut sanitizer = self.detecting_sanitizer();
        sanitizer.value(&mut schema);
        let mut question = Question {
            connector_id: self.loan.lender.record.connector_id.clone(),
            key: sanitizer.clean(key).into_owned(),
            message: sanitizer.clean(message).into_owned(),
            schema,
        };
        let Some(detected) = Detected::by(&sanitizer) else { return Reply::Declined };
        detected.caution_before(&mut question.message);

        // The question may hold private data, so the session is labelled first.
        let (may_ask, labelled) = oneshot::channel();
        self.queue(&detected, Content::Question(may_ask));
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

    fn queue(&self, detected: &Detected, content: Content) {
        self.terms.side_messages.push(SideMessage { is_flagged: detected.is_flagged, content });
    }
}

/// What the detectors made of one message.
struct Detected {
    is_flagged: bool,
    caution: Option<String>,
}

impl Detected {
    /// `None` if a detector failed, since the text may then hold anything.
    fn by(sanitizer: &Sanitizer) -> Option<Self> {
        let findings = sanitizer.findings().ok()?;
        let is_flagged = findings.iter().any(|finding| finding.severity == Severity::Severe);
        Some(Self { is_flagged, caution: caution(&findings) })
    }

    fn caution_before(&self, text: &mut String) {
        if let Some(caution) = &self.caution {
            *text = format!("{caution}\n{text}");
        }
    }
}
