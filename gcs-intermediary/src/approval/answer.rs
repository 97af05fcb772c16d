//! What a person can say about a call.

use std::time::Duration;

use gcs_contract::Identity;
use serde::{Deserialize, Serialize};

use super::asked::Narrowing;

/// What a person said about one call.
///
/// ```
/// use gcs_intermediary::{Answer, Lasting};
///
/// let json = r#"{ "allowed": true, "decided_by": "dana", "lasts": "session" }"#;
/// let answer: Answer = serde_json::from_str(json)?;
/// assert_eq!(answer, Answer::allow("dana").lasting(Lasting::Session));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Answer {
    /// Whether the call may run.
    pub allowed: bool,
    /// Who said so.
    pub decided_by: String,
    /// That person with their roles, if the host has verified who they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// For how long the answer also covers the same caller's later calls.
    #[serde(default)]
    pub lasts: Lasting,
    /// Whether those later calls must have the same arguments.
    #[serde(default)]
    pub pins_arguments: bool,
    /// Whether they may differ only in free text, a smaller amount, or a file of the same folder,
    /// and carry only the data that this call does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_narrow: bool,
    /// Whether consent to a flow holds whatever the source, even if the answer is narrow, or the
    /// destination is the model or open.
    #[serde(default)]
    pub any_source: bool,
    /// What the person takes away from a mandate that a model asked for.
    #[serde(default, skip_serializing_if = "Narrowing::is_empty")]
    pub narrowing: Narrowing,
}

/// How long an answer holds. In JSON it is `"once"`, `"session"`, `{ "for_ms": 60000 }` or
/// `"always"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lasting {
    /// For this call.
    #[default]
    Once,
    /// For the session that made the call.
    Session,
    /// For this time.
    #[serde(rename = "for_ms", with = "milliseconds")]
    For(Duration),
    /// Until it is revoked, or the contract changes materially.
    Always,
}

impl Answer {
    /// `person` lets the call run once.
    pub fn allow(person: impl Into<String>) -> Self {
        Self {
            allowed: true,
            decided_by: person.into(),
            identity: None,
            lasts: Lasting::Once,
            pins_arguments: false,
            is_narrow: false,
            any_source: false,
            narrowing: Narrowing::default(),
        }
    }

    /// `person` refuses the call.
    pub fn deny(person: impl Into<String>) -> Self {
        Self { allowed: false, ..Self::allow(person) }
    }

    /// Makes it the answer of `person`, whom the host has authenticated.
    #[must_use]
    pub fn verified(mut self, person: Identity) -> Self {
        self.decided_by.clone_from(&person.user);
        self.identity = Some(person);
        self
    }

    /// Makes the answer give a mandate for calls like this one, and for their flows. It keeps their
    /// targets and a ceiling on their amounts; a request's `choices` says which those are.
    #[must_use]
    pub fn lasting(mut self, lasts: Lasting) -> Self {
        self.lasts = lasts;
        self
    }
}

/// A duration as whole milliseconds, like every other time in our JSON.
mod milliseconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer};

    fn of(time: &Duration) -> u64 {
        time.as_millis().try_into().unwrap_or(u64::MAX)
    }

    pub(super) fn serialize<S: Serializer>(
        time: &Duration,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(of(time))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Duration, D::Error> {
        u64::deserialize(deserializer).map(Duration::from_millis)
    }
}
