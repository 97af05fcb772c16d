//! One table under `[alerts]`.

use gcs_contract::{Error, Result, SecretLocation};
use serde::Deserialize;

const EVENTS: [&str; 3] = ["call.waiting", "contract.drifted", "call.outcome_unknown"];

/// One place where people are told of what needs them.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AlertSettings {
    /// What kind of place it is.
    pub kind: AlertChannel,
    /// Its address, or where that is kept.
    pub url: Option<AlertAddress>,
    /// Where a webhook's signing secret is.
    pub secret: Option<SecretLocation>,
    /// If not empty, the only types of alert that it gets.
    #[serde(default)]
    pub events: Vec<String>,
    /// Only the alerts about this user's calls, and about those that they can answer.
    pub user: Option<String>,
    /// Only the waiting calls that somebody with this role can answer.
    pub role: Option<String>,
    /// Whether its name may resolve to a private address.
    #[serde(default)]
    pub allow_private_network: bool,
    /// Whether it may be reached unencrypted on another machine.
    #[serde(default)]
    pub allow_plain_http: bool,
}

/// How an alert is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AlertChannel {
    /// As JSON, signed as Standard Webhooks says.
    Webhook,
    /// As a message to an incoming webhook of Slack, or of a chat that takes the same.
    #[serde(alias = "chat")]
    Slack,
    /// As a notification on this machine.
    Desktop,
}

/// An address that may itself be a secret, as a chat's is.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "a URL, or where it is kept, such as { env = \"SLACK_URL\" }")]
pub enum AlertAddress {
    /// The address.
    Written(String),
    /// Where it is kept.
    Kept(SecretLocation),
}

impl std::fmt::Debug for AlertAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AlertAddress").finish_non_exhaustive()
    }
}

impl AlertSettings {
    pub(super) fn check(&self) -> Result<()> {
        if let Some(event) = self.events.iter().find(|event| !EVENTS.contains(&event.as_str())) {
            return Err(Error::invalid(format!(
                "the event {event:?} is not one of {}",
                EVENTS.join(", ")
            )));
        }

        match (self.kind, &self.url, &self.secret) {
            (AlertChannel::Webhook, Some(_), Some(_))
            | (AlertChannel::Slack, Some(_), None)
            | (AlertChannel::Desktop, None, None) => Ok(()),
            (AlertChannel::Webhook, ..) => {
                Err(Error::invalid("a webhook needs a url and a secret"))
            }
            (AlertChannel::Slack, ..) => {
                Err(Error::invalid("a chat needs a url, and takes no secret"))
            }
            (AlertChannel::Desktop, ..) => {
                Err(Error::invalid("the desktop takes no url and no secret"))
            }
        }
    }
}
