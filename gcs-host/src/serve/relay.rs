//! What a running call wants to tell or ask the client.

use std::fmt::Write as _;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::Result;
use gcs_intermediary::{
    Answer, ApprovalRequest, Approver, Attendant, Lasting, Notice, Question, Reply, reveal_text,
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::settings::ServeSettings;

/// A longer plan could not be read in a dialog, and must not be approved in part.
const MAX_PROMPT_BYTES: usize = 32 * 1024;

const ALLOW: &str = "allow";
const ALLOW_FOR_SESSION: &str = "allow for this session";
const ALLOW_ALWAYS: &str = "always allow";
const DENY: &str = "deny";

/// A message from a running call to the request that drives it.
pub(super) enum Signal {
    Notice(Notice),
    Ask(Elicitation),
}

/// A form for the client to put to a person.
pub(super) struct Elicitation {
    /// The name under which a repeated request brings the answer.
    pub(super) key: String,
    /// The parameters of `elicitation/create`.
    pub(super) params: Value,
    /// An approval is only ever taken as the answer to its own prompt.
    pub(super) is_approval: bool,
    pub(super) reply: oneshot::Sender<Reply>,
}

impl Elicitation {
    pub(super) fn answer(self, reply: Reply) {
        // A call that has ended needs no answer.
        let _ = self.reply.send(reply);
    }
}

/// Stands for the client as a call's attendant and approver.
#[derive(Clone)]
pub(super) struct Relay {
    pub(super) signals: mpsc::Sender<Signal>,
    pub(super) settings: Arc<ServeSettings>,
}

impl Relay {
    async fn elicit(&self, key: &str, message: String, schema: &Value, is_approval: bool) -> Reply {
        let (reply, answer) = oneshot::channel();
        let params = json!({ "message": message, "requestedSchema": schema });
        let question = Elicitation { key: key.to_owned(), params, is_approval, reply };

        // If nobody takes the question, its reply is dropped with it, and that counts as cancelled.
        let _ = self.signals.send(Signal::Ask(question)).await;
        answer.await.unwrap_or(Reply::Cancelled)
    }
}

#[async_trait]
impl Attendant for Relay {
    fn notice(&self, notice: Notice) {
        // A client that reads slowly misses some progress, and never holds up the call.
        let _ = self.signals.try_send(Signal::Notice(notice));
    }

    async fn ask(&self, question: &Question) -> Reply {
        let message = format!("The connector {} asks: {}", question.connector_id, question.message);
        self.elicit(&question.key, message, &question.schema, false).await
    }
}

#[async_trait]
impl Approver for Relay {
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>> {
        let mut prompt = prompt(request);
        if let Some(advice) = &self.settings.reset_advice
            && request.dry_run.flows.iter().any(|flow| !flow.destination.is_model())
        {
            let _ = write!(prompt, "\n{advice}");
        }
        if prompt.len() > MAX_PROMPT_BYTES {
            return Ok(None);
        }

        // A client that accepts an empty form by itself has asked nobody, so a choice is required.
        let choices = [ALLOW, ALLOW_FOR_SESSION, ALLOW_ALWAYS, DENY];
        let schema = json!({
            "type": "object",
            "properties": {
                "decision": { "type": "string", "title": "Run this call?", "enum": choices },
            },
            "required": ["decision"],
        });

        let reply = self.elicit("gcs_approval", prompt, &schema, true).await;
        Ok(answer_in(&reply, &request.caller.user))
    }
}

/// What `person` decided, or `None` if they did not, so that the call goes on waiting.
fn answer_in(reply: &Reply, person: &str) -> Option<Answer> {
    let decision = match reply {
        Reply::Accepted(form) => form["decision"].as_str()?,
        Reply::Declined => DENY,
        _ => return None,
    };

    match decision {
        ALLOW => Some(Answer::allow(person)),
        ALLOW_FOR_SESSION => Some(Answer::allow(person).lasting(Lasting::Session)),
        ALLOW_ALWAYS => Some(Answer::allow(person).lasting(Lasting::Always)),
        DENY => Some(Answer::deny(person)),
        _ => None,
    }
}

/// The text of an approval form: the exact plan, and why it asks.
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

    // A hidden character could make the plan read as another.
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
