//! Why a provider says that it refuses a request.

use gcs_contract::{Error, json};

use crate::net::HttpResponse;

const MAX_BODY_BYTES: usize = 16 * 1024;
const MAX_NESTING: usize = 16;
/// Where Google, GitHub, Microsoft, OAuth and RFC 9457 put it. The rest may repeat the request.
const PLACES: [&str; 8] = [
    "/error/errors/0/reason",
    "/error/code",
    "/error/message",
    "/error",
    "/error_description",
    "/message",
    "/title",
    "/detail",
];
/// Google and GitHub's secondary limits may come with no header.
const RATE_LIMITS: [&str; 2] = ["ratelimitexceeded", "secondary rate limit"];

pub(super) struct Reason {
    /// In the provider's words, which are not sanitized.
    pub(super) text: String,
    pub(super) is_rate_limit: bool,
}

impl Reason {
    pub(super) async fn given_in(response: HttpResponse) -> Option<Self> {
        let body = response
            .with_limit(MAX_BODY_BYTES, Error::invalid("it is too long"))
            .bytes()
            .await
            .ok()?;
        let body = json::parse(&body, MAX_NESTING).ok()?;

        let parts: Vec<_> =
            PLACES.iter().filter_map(|place| body.pointer(place)?.as_str()).collect();
        let text = parts.join(": ");
        let is_rate_limit = RATE_LIMITS.iter().any(|words| text.to_lowercase().contains(words));
        (!text.is_empty()).then_some(Self { text, is_rate_limit })
    }
}
