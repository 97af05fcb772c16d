//! Whoever follows a running call: they hear how it goes, and may answer its provider's questions.

use async_trait::async_trait;
use gcs_contract::ConnectorId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::Progress;

/// Follows one running call for a host.
///
/// All that it is given comes from the provider. Like a result, it has passed the sanitizer and the
/// detectors, and has labelled the session.
#[async_trait]
pub trait Attendant: Send + Sync {
    /// Hears of the call while it runs. It must not block.
    fn notice(&self, _notice: Notice) {}

    /// The least syslog level of log lines for which a provider is asked. With `None`, none is passed on.
    fn log_level(&self) -> Option<String> {
        Some("info".into())
    }

    /// Puts a provider's question to a person. The call's deadline does not run meanwhile.
    /// Only an [answering attendant](crate::CallRequest::with_answering_attendant) is asked.
    async fn ask(&self, _question: &Question) -> Reply {
        Reply::Declined
    }
}

/// Something that a running call reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// How far it has got.
    Progress(Progress),
    /// A line of its provider's log.
    #[non_exhaustive]
    Log {
        /// A syslog level, such as `info`.
        level: String,
        /// What was logged.
        data: Value,
    },
}

/// What a provider wants to know from the person behind a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// Who asks. Always show it, so that a question cannot pass for the host's own.
    pub connector_id: ConnectorId,
    /// The provider's name for the question.
    pub key: String,
    /// The question.
    pub message: String,
    /// The JSON Schema of the answer: an object with simple fields.
    pub schema: Value,
}

/// What the person did with a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "answer", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reply {
    /// They answered with this object.
    Accepted(Value),
    /// They said no, or nobody is there to ask.
    Declined,
    /// They dismissed it.
    Cancelled,
}
