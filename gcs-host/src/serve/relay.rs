//! What a running call wants to tell or ask the client.

use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{Identity, Result};
use gcs_intermediary::{
    Answer, ApprovalRequest, Approver, Attendant, Lasting, Notice, Question, Reply,
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::approval_form::{ApprovalForm, Decided};
use super::gathering::{Companion, Gathering, Part};
use super::settings::ServeSettings;

/// Who vouches for a person who answers in their client.
const VERIFIED_BY: &str = "mcp-bearer-token";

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
    /// It is absent if each question must come back in the reply to its own request.
    pub(super) gathering: Option<Gathering>,
    pub(super) log_level: Option<String>,
    /// Whether the caller has shown a token, and so answers as somebody verified.
    pub(super) is_authenticated: bool,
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

    /// Puts one form about `first` and its `companions` to the person, unless it is too long.
    async fn put_form(&self, first: &ApprovalRequest, companions: &[Companion]) -> Option<Decided> {
        let others: Vec<_> = companions.iter().map(|companion| &companion.request).collect();
        let form = ApprovalForm::new(first, &others, &self.settings).await?;

        let reply = self.elicit("gcs_approval", form.message.clone(), &form.schema(), true).await;
        Some(form.decided_in(&reply))
    }
}

#[async_trait]
impl Attendant for Relay {
    fn notice(&self, notice: Notice) {
        // A client that reads slowly misses some progress, and never holds up the call.
        let _ = self.signals.try_send(Signal::Notice(notice));
    }

    fn log_level(&self) -> Option<String> {
        self.log_level.clone()
    }

    async fn ask(&self, question: &Question) -> Reply {
        let message = format!("The connector {} asks: {}", question.connector_id, question.message);
        self.elicit(&question.key, message, &question.schema, false).await
    }
}

#[async_trait]
impl Approver for Relay {
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>> {
        let caller = &request.caller;
        let as_caller = |answer: Answer| {
            let mut identity = Identity::new(&caller.user, VERIFIED_BY);
            identity.roles.clone_from(&caller.roles);
            if self.is_authenticated { answer.verified(identity) } else { answer }
        };

        // A call that needs somebody else waits for them, as it would for a client without forms.
        if request.audience.check(&caller.user, &as_caller(Answer::allow(&caller.user))).is_err() {
            tokio::time::sleep(self.settings.approval_wait).await;
            return Ok(None);
        }
        Ok(self.ask_caller(request).await.map(as_caller))
    }
}

impl Relay {
    async fn ask_caller(&self, request: &ApprovalRequest) -> Option<Answer> {
        let part = match &self.gathering {
            Some(gathering) if request.mandate.is_none() => gathering.join(request).await,
            _ => Part::Asks(Vec::new()),
        };
        let companions = match part {
            Part::Asks(companions) => companions,
            Part::Answered(answer) => return answer,
        };

        if !companions.is_empty()
            && let Some(Decided::All(answer)) = self.put_form(request, &companions).await
        {
            // One mandate is enough, so only the first call's answer lasts.
            let once = answer.clone().map(|answer| answer.lasting(Lasting::Once));
            for companion in companions {
                // A call that has ended needs no answer.
                let _ = companion.answer.send(once.clone());
            }
            return answer;
        }

        drop(companions);
        match self.put_form(request, &[]).await {
            Some(Decided::All(answer)) => answer,
            _ => None,
        }
    }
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
