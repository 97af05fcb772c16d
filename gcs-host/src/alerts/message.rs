//! What an alert says, and whom it concerns.

use gcs_contract::{Approvers, Identity, TenantId};
use gcs_intermediary::{Alert, StoredAlert};
use serde_json::{Value, json};

use crate::config::AlertSettings;

const MAX_CHARS: usize = 300;

/// One alert, ready for any channel.
pub(super) struct Message<'a> {
    pub(super) stored: &'a StoredAlert,
    pub(super) tenant: &'a TenantId,
    /// The console's address, if there is a console.
    pub(super) console: Option<&'a str>,
}

impl Message<'_> {
    /// The page on which a person who has signed in can see to it. The link itself lets nobody in.
    pub(super) fn link(&self) -> Option<String> {
        let page = match &self.stored.alert {
            Alert::CallWaiting { approval_id, .. } => format!("calls/{approval_id}"),
            Alert::ContractDrifted { connector_id, .. } => {
                format!("review?connector={connector_id}")
            }
            Alert::OutcomeUnknown { request_id, .. } => format!("audit?id={request_id}"),
            _ => String::new(),
        };
        self.console.map(|console| format!("{console}/{page}"))
    }

    /// One or two sentences, with `quote` around each name. No name can be markup, a mention or a link.
    pub(super) fn text(&self, quote: &str) -> String {
        let name = |text: &str| format!("{quote}{}{quote}", harmless(text));

        let text = match &self.stored.alert {
            Alert::CallWaiting { approval_id, user, route, approvers, .. } => {
                let mut text = format!(
                    "{} wants to call {}, and waits as {approval_id}.",
                    name(user),
                    name(route.capability().as_str())
                );
                if !approvers.is_empty() {
                    let needed: Vec<_> = approvers.iter().map(Approvers::in_words).collect();
                    text += &format!(" It needs {}.", harmless(&needed.join(" and also ")));
                }
                text
            }
            Alert::ContractDrifted {
                connector_id, proposed, changed, suspended, vanished, ..
            } => format!(
                "What {} offers has changed: {proposed} new, {changed} changed ({suspended} suspended), {vanished} gone.",
                name(connector_id.as_str())
            ),
            Alert::OutcomeUnknown { user, capability_id, .. } => format!(
                "A call of {} by {} was sent, and its outcome is unknown. Find out from the provider before it is repeated.",
                name(capability_id.as_ref().map_or("a capability", |id| id.as_str())),
                name(user),
            ),
            _ => "Something needs a person.".into(),
        };

        if *self.tenant == TenantId::default() {
            text
        } else {
            format!("In {}: {text}", name(self.tenant.as_str()))
        }
    }

    /// The payload that Standard Webhooks recommends: a type, a time, and the data.
    pub(super) fn to_json(&self) -> Value {
        let at = jiff::Timestamp::from_millisecond(self.stored.at_ms.try_into().unwrap_or(0))
            .unwrap_or_default();

        let mut payload = json!(self.stored.alert);
        payload["timestamp"] = at.to_string().into();
        payload["data"]["tenant"] = self.tenant.as_str().into();
        payload["data"]["text"] = self.text("").into();
        payload["data"]["url"] = self.link().into();
        payload
    }
}

/// Chats differ in their markup and in how it is escaped, so whatever any of them reads as such is replaced.
fn harmless(text: &str) -> String {
    let mut previous = ' ';
    let kept = text.chars().take(MAX_CHARS).map(|letter| {
        // An `@` within a word is an address; at its start it would be a mention.
        let is_plain = letter.is_alphanumeric()
            || " ._-+'".contains(letter)
            || (letter == '@' && previous.is_alphanumeric());
        previous = letter;
        if is_plain { letter } else { '\u{fffd}' }
    });
    kept.collect()
}

/// Whether the place with these `settings` is to be told of `alert`.
pub(super) fn concerns(alert: &Alert, settings: &AlertSettings) -> bool {
    let kind = &json!(alert)["type"];
    if !settings.events.is_empty() && !settings.events.iter().any(|event| kind == event) {
        return false;
    }
    if settings.user.is_none() && settings.role.is_none() {
        return true;
    }

    let mut reader = Identity::new(settings.user.clone().unwrap_or_default(), "");
    reader.roles.extend(settings.role.clone());
    match alert {
        Alert::CallWaiting { user, approvers, .. } => {
            *user == reader.user
                || approvers.iter().any(|approvers| approvers.includes(user, &reader))
        }
        Alert::OutcomeUnknown { user, .. } => *user == reader.user,
        _ => false,
    }
}
