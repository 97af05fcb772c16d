//! The lines between a script's engine and the gateway.

use gcs_contract::json_text::compact_container;
use gcs_contract::{Error, SanitizedData, json};
use gcs_intermediary::{CallOutcome, NextPage, ToolResult, data_of, notes_on};
use serde::Deserialize;
use serde_json::{Value, json};

/// The calls of one script that run or wait at once.
pub(super) const MAX_OPEN_CALLS: usize = 8;
const MAX_ERROR_BYTES: usize = 2000;

/// From the engine. It is as little trusted as the script.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Message {
    Call(Order),
    /// What the script logs, returns or throws.
    Output(String),
    /// It has taken in so many answers, and needs another.
    Idle(u64),
    End {
        has_failed: bool,
    },
}

#[derive(Deserialize)]
pub(super) struct Order {
    pub(super) id: u64,
    pub(super) tool: String,
    /// As JSON.
    #[serde(default)]
    pub(super) arguments: String,
    /// The call whose next page it wants.
    pub(super) after: Option<u64>,
}

/// The line that answers the call `id`. It may block.
pub(super) fn answer(id: u64, outcome: &CallOutcome) -> String {
    let result = outcome.result.as_ref();
    let has_next = outcome.next_page().is_some();
    let names_next = result.is_some_and(NextPage::is_named_by);

    let facts = json!({
        "id": id,
        "error": outcome.error.as_ref().map(|_| ToolResult::new(outcome, MAX_ERROR_BYTES).text),
        "kind": outcome.error.as_ref().map(Error::kind),
        "headers": result.map(|result| &result.headers),
        "notes": result.and_then(notes),
        "has_next": has_next,
        "is_stuck": names_next && !has_next,
    });
    let data = result.map_or("null".into(), as_json);
    format!("{},\"data\":{data}}}\n", facts.to_string().strip_suffix('}').unwrap_or_default())
}

/// What a script's result lacks.
pub(super) fn notes(result: &SanitizedData) -> Option<String> {
    let media =
        (!result.media.is_empty()).then(|| "[A script gets no images or other media.]".to_owned());
    notes_on(result, |_| false)
        .into_iter()
        .chain(media)
        .reduce(|first, second| first + "\n" + &second)
}

/// On one line, and with no integer that JavaScript would round.
fn as_json(result: &SanitizedData) -> String {
    let data = data_of(result);
    let is_scalar = result.content_type.ends_with("json")
        && serde_json::from_str::<serde::de::IgnoredAny>(&data).is_ok();

    match compact_container(&data).or(is_scalar.then(|| data.trim().into())) {
        Some(json) => json::quote_inexact_integers(&json).unwrap_or_else(|| json.into_owned()),
        None => Value::from(&*data).to_string(),
    }
}
