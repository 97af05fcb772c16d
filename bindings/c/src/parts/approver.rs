//! Asking a person through the host's own screen.

use gcs_capability::{
    Answer, ApprovalRequest, Approver, Briefing, Error, ErrorKind, Result, async_trait,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::questions::Channel;

pub(crate) struct HostApprover {
    pub(crate) channel: Channel,
    /// Who has answered, unless the answer says.
    pub(crate) user: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Said {
    Once(bool),
    Fully(Answer),
}

#[async_trait]
impl Approver for HostApprover {
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>> {
        let reply = self.channel.ask(&waiting_call(request, &self.user)).await?;
        let said = reply
            .parse()
            .map_err(|why| Error::new(ErrorKind::Internal, format!("the host's approve {why}")))?;

        Ok(match said {
            None => None,
            Some(Said::Once(true)) => Some(Answer::allow(&self.user)),
            Some(Said::Once(false)) => Some(Answer::deny(&self.user)),
            Some(Said::Fully(answer)) => Some(answer),
        })
    }
}

/// All that a screen needs in order to show `request` to `person`, and to take their answer.
pub(crate) fn waiting_call(request: &ApprovalRequest, person: &str) -> Value {
    let briefing = Briefing::of(request);
    let choices = request
        .choices(person)
        .into_iter()
        .map(|choice| json!({ "label": choice.label, "answer": choice.answer }));

    json!({
        "approval_id": request.approval_id,
        "state": request.state,
        "headline": briefing.headline,
        "text": briefing.to_string(),
        "choices": Value::from_iter(choices),
        "denial": Answer::deny(person),
        "request": request,
    })
}
