//! Any outcome as something that a model can read and act on.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{CallStatus, Error, ErrorCode, Media, Rule, canonical};
use serde::Serialize;
use serde_json::{Value, json};

use super::cut::cut;
use super::outcome::CallOutcome;
use crate::sanitize::notes_on;

/// The images that model APIs take, and how large one may be before Base64.
const IMAGE_TYPES: [&str; 4] = ["image/gif", "image/jpeg", "image/png", "image/webp"];
const MAX_IMAGE_BYTES: usize = 3 * 1024 * 1024;
const MAX_IMAGES: usize = 8;
/// With less room than this, not even the notice of a cut would fit.
const MIN_BYTES: usize = 256;

/// An outcome for a model. It never says how a call could be approved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The result, or why there is none and what to do.
    pub text: String,
    /// Whether the call did not succeed.
    pub is_error: bool,
    /// Whether `text` was shortened.
    pub is_cut: bool,
    /// What to put beside the text: what was removed from it or left out, whether some of it
    /// was flagged, and its headers. A model that does not get this may write back less than it was meant to.
    pub caution: Option<String>,
    /// The result's media.
    pub media: Vec<Media>,
}

impl ToolResult {
    /// A bound on `text` that suits most models: about 25,000 tokens.
    pub const DEFAULT_MAX_BYTES: usize = 100 * 1024;

    /// `outcome` with at most `max_bytes` of text, or 256 if that is more. Cut JSON stays valid.
    pub fn new(outcome: &CallOutcome, max_bytes: usize) -> Self {
        let is_error = !matches!(outcome.status, CallStatus::Completed | CallStatus::Planned);
        let media = outcome.result.as_ref().map(|result| result.media.clone()).unwrap_or_default();
        let text = text_of(outcome);
        let is_cut = text.len() > max_bytes.max(MIN_BYTES);
        Self {
            text: if is_cut { cut(&text, max_bytes.max(MIN_BYTES)) } else { text.into_owned() },
            is_error,
            is_cut,
            caution: outcome.result.as_ref().and_then(|result| notes_on(result, |_| true)),
            media,
        }
    }

    /// A result that has only `text`.
    #[doc(hidden)]
    pub fn of_text(text: String, is_error: bool) -> Self {
        Self { text, is_error, is_cut: false, caution: None, media: Vec::new() }
    }

    /// What went wrong and what to do about it, without the provider's own account. It is how
    /// [`text`](Self::text) begins, for a host that shows a result's parts in place of that.
    pub fn error_line(outcome: &CallOutcome) -> Option<String> {
        outcome.error.as_ref().map(|error| error_line(error, outcome))
    }

    /// Any `text` within `max_bytes`, cut as [`new`](Self::new) would.
    pub fn bound(text: &str, max_bytes: usize) -> String {
        if text.len() > max_bytes.max(MIN_BYTES) {
            cut(text, max_bytes.max(MIN_BYTES))
        } else {
            text.to_owned()
        }
    }

    /// A `tool` message for OpenAI's Chat Completions API, which takes no media.
    pub fn to_openai(&self, tool_call_id: &str) -> Value {
        json!({ "role": "tool", "tool_call_id": tool_call_id, "content": self.without_media() })
    }

    /// A `functionResponse` part for the Gemini API, to its call of the function `name`.
    pub fn to_gemini(&self, name: &str) -> Value {
        let field = if self.is_error { "error" } else { "output" };
        json!({ "functionResponse": { "name": name, "response": { field: self.without_media() } } })
    }

    fn without_media(&self) -> String {
        let mut content = match &self.caution {
            Some(caution) => format!("{caution}\n{}", self.text),
            None => self.text.clone(),
        };
        for media in self.media.iter().take(MAX_IMAGES) {
            content.push('\n');
            content.push_str(&left_out(media));
        }
        content
    }

    /// A `tool_result` block for Anthropic's Messages API, with the images that it takes.
    pub fn to_anthropic(&self, tool_use_id: &str) -> Value {
        // That API refuses an empty text block.
        let texts = self.caution.iter().chain([&self.text]).filter(|text| !text.is_empty());
        let mut content: Vec<_> =
            texts.map(|text| json!({ "type": "text", "text": text })).collect();
        content.extend(self.media.iter().take(MAX_IMAGES).map(anthropic_block));

        json!({
            "type": "tool_result",
            "tool_use_id": tool_use_id,
            "content": content,
            "is_error": self.is_error,
        })
    }
}

fn anthropic_block(media: &Media) -> Value {
    if !IMAGE_TYPES.contains(&&*media.content_type) || media.data.len() > MAX_IMAGE_BYTES {
        return json!({ "type": "text", "text": left_out(media) });
    }

    let data = STANDARD.encode(&media.data);
    let source = json!({ "type": "base64", "media_type": media.content_type, "data": data });
    json!({ "type": "image", "source": source })
}

fn left_out(media: &Media) -> String {
    format!("[{} bytes of {:.60} cannot be shown.]", media.data.len(), media.content_type)
}

fn text_of(outcome: &CallOutcome) -> Cow<'_, str> {
    let text = match (outcome.status, &outcome.result, &outcome.error) {
        (CallStatus::ApprovalPending, ..) => format!(
            "Nothing was sent: this call waits for a person's approval. Tell the user that it is number {} \
             among the waiting calls of their tool gateway. Once it has been allowed, repeat the call with \
             the same arguments, and it runs once.{}",
            outcome.approval_id.as_ref().map_or("", |id| id.as_str()),
            advice_on_mandates(outcome),
        ),
        (CallStatus::Planned, ..) => canonical::to_string(&outcome.dry_run).unwrap_or_default(),
        (_, Some(result), None) if result.plain_text.is_empty() && result.media.is_empty() => {
            "[The call succeeded, and its result is empty.]".into()
        }
        (_, Some(result), None) => return Cow::Borrowed(&result.plain_text),
        (_, Some(result), Some(error)) if !result.plain_text.is_empty() => {
            format!("{}\n{}", error_line(error, outcome), result.plain_text)
        }
        (CallStatus::Denied, _, Some(error)) => format!("Denied, and nothing was sent: {error}"),
        (_, _, Some(error)) => error_line(error, outcome),
        (_, None, None) => "Error: there is no result.".into(),
    };
    Cow::Owned(text)
}

/// A model that is stopped at the first of many calls should know that it can ask for them all.
fn advice_on_mandates(outcome: &CallOutcome) -> &'static str {
    // A mandate would not help, or is what the call asks for.
    let is_pointless = |rule: &Rule| {
        ["contract.approval", "mandate.request", "plan.human_approval"].contains(&&*rule.id)
    };

    match &outcome.dry_run {
        Some(dry_run) if dry_run.rules.iter().any(is_pointless) => "",
        _ => {
            " If your task needs more such calls and you have the tool request_mandate, you can ask for all of them at once."
        }
    }
}

fn error_line(error: &Error, outcome: &CallOutcome) -> String {
    let advice = match error.retry_after() {
        // Its outcome is known, though a change that it made is not taken back.
        _ if error.code() == Some(ErrorCode::CommandFailed) => String::new(),
        _ if outcome.may_have_taken_effect => {
            " The outcome is unknown: it may have taken effect, so check before repeating it."
                .into()
        }
        Some(wait) => format!(" It may work in {} s.", wait.as_secs().max(1)),
        None => String::new(),
    };
    format!("Error: {}.{advice}", error.message().trim_end_matches("; see the result"))
}
