//! What a running call wants to tell or ask the client.

use std::fmt::Write as _;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{Flow, Result};
use gcs_intermediary::{
    Answer, ApprovalRequest, Approver, Attendant, Lasting, Notice, Question, Reply, reveal_text,
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::ServeSettings;

/// A longer plan could not be read in a dialog, and must not be approved in part.
const MAX_PROMPT_BYTES: usize = 32 * 1024;

pub(super) enum Signal {
    Notice(Notice),
    Ask(Ask),
}

pub(super) struct Ask {
    pub(super) key: String,
    /// The parameters of `elicitation/create`.
    pub(super) params: Value,
    /// An approval is only ever taken as the answer to its own prompt.
    pub(super) is_approval: bool,
    pub(super) reply: oneshot::Sender<Reply>,
}

#[derive(Clone)]
pub(super) struct Relay {
    pub(super) signals: mpsc::Sender<Signal>,
    pub(super) settings: Arc<ServeSettings>,
}

impl Relay {
    async fn put(&self, key: &str, message: String, schema: &Value, is_approval: bool) -> Reply {
        let (reply, answer) = oneshot::channel();
        let params = json!({ "message": message, "requestedSchema": schema });
        // If nobody takes it, the reply is dropped with it.
        drop(
            self.signals
                .send(Signal::Ask(Ask { key: key.to_owned(), params, is_approval, reply }))
                .await,
        );
        answer.await.unwrap_or(Reply::Cancelled)
    }
}

#[async_trait]
impl Attendant for Relay {
    fn notice(&self, notice: Notice) {
        // A client that reads slowly misses some progress, and never holds up the call.
        drop(self.signals.try_send(Signal::Notice(notice)));
    }

    async fn ask(&self, question: &Question) -> Reply {
        let message = format!("The connector {} asks: {}", question.connector_id, question.message);
        self.put(&question.key, message, &question.schema, false).await
    }
}

#[async_trait]
impl Approver for Relay {
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>> {
        let mut prompt = prompt(request);
        if let Some(advice) = &self.settings.reset_advice
            && request.dry_run.flows.iter().any(|flow| flow.destination != Flow::MODEL)
        {
            let _ = write!(prompt, "\n{advice}");
        }
        if prompt.len() > MAX_PROMPT_BYTES {
            return Ok(None);
        }
        // A client that accepts an empty form by itself has asked nobody, so a choice is required.
        let decision = json!({ "type": "string", "title": "Run this call?", "enum": ["allow", "allow for this session", "always allow", "deny"] });
        let schema = json!({ "type": "object", "properties": { "decision": decision }, "required": ["decision"] });
        let person = &request.caller.user;
        Ok(match self.put("gcs_approval", prompt, &schema, true).await {
            Reply::Accepted(form) if form["decision"] == "allow" => Some(Answer::allow(person)),
            Reply::Accepted(form) if form["decision"] == "allow for this session" => {
                Some(Answer::allow(person).lasting(Lasting::Session))
            }
            Reply::Accepted(form) if form["decision"] == "always allow" => {
                Some(Answer::allow(person).lasting(Lasting::Always))
            }
            Reply::Accepted(form) if form["decision"] == "deny" => Some(Answer::deny(person)),
            Reply::Declined => Some(Answer::deny(person)),
            _ => None,
        })
    }
}

fn prompt(request: &ApprovalRequest) -> String {
    let dry_run = &request.dry_run;
    let mut text = format!("Approve this call to {}?\n", request.route());
    let steps = dry_run.plan.steps.iter().map(ToString::to_string);
    for step in steps.chain(dry_run.plan.envelope.iter().map(ToString::to_string)) {
        let _ = writeln!(text, "\n    {}", step.replace('\n', "\n    "));
    }
    let risks: Vec<_> = dry_run.risk_flags.iter().map(|flag| flag.as_str()).collect();
    if !risks.is_empty() {
        let _ = write!(text, "\nRisks: {}.", risks.join(", "));
    }
    for rule in &dry_run.rules {
        let _ = write!(text, "\nPolicy: {}.", rule.explanation);
    }
    if !dry_run.flows.is_empty() {
        text += "\nAn answer that lasts also lets other calls take that data there.";
    }
    if dry_run.rules.iter().any(|rule| rule.id == "session.flagged") {
        text +=
            "\n\"Always\" would not stop the questions here, but would apply in other sessions.";
    }
    reveal_text(&text)
}

/// What a client's answer to an elicitation means, or `None` if it is no such answer.
pub(super) fn reply_in(answer: &Value) -> Option<Reply> {
    match answer["action"].as_str()? {
        "accept" => {
            Some(Reply::Accepted(answer["content"].as_object().cloned().unwrap_or_default().into()))
        }
        "decline" => Some(Reply::Declined),
        "cancel" => Some(Reply::Cancelled),
        _ => None,
    }
}
