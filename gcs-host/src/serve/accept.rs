//! Answering in a form that the client accepts. MCP has it accept both JSON and an event stream, but
//! many clients name one, or anything.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, header};
use sse_stream::SseStream;

use super::envelope::{Envelope, Outline};

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";

/// A request has it as an extension, so that a call can tell whether anything but its answer would arrive.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Accepted {
    Both,
    Json,
    Events,
}

impl Accepted {
    /// What the request accepts. It is then left as `rmcp` wants it, unless it accepts neither form.
    pub(super) fn take_from(head: &mut Parts) -> Self {
        let values = head.headers.get_all(header::ACCEPT).iter();
        let ranges = values.flat_map(|value| value.to_str().unwrap_or_default().split(','));
        let names = ranges.filter_map(|range| range.split(';').next());
        let names: Vec<_> = names.map(str::trim).filter(|name| !name.is_empty()).collect();
        let has = |wanted: &str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));

        let takes_json = names.is_empty() || has(JSON) || has("application/*") || has("*/*");
        let takes_events = has(EVENT_STREAM) || has("text/*");
        let accepted = match (takes_json, takes_events) {
            (true, true) => Self::Both,
            (true, false) if head.method == Method::POST => Self::Json,
            (true, false) if !has(JSON) => Self::Both,
            (false, true) => Self::Events,
            _ => return Self::Both,
        };

        accepted.put_into(head);
        accepted
    }

    pub(super) fn put_into(self, head: &mut Parts) {
        let both = HeaderValue::from_static("application/json, text/event-stream");
        head.headers.insert(header::ACCEPT, both);
        head.extensions.insert(self);
    }

    /// `response` in an accepted form.
    pub(super) async fn fit(self, response: Response) -> Response {
        let stated = response.headers().get(header::CONTENT_TYPE);
        let [is_json, is_stream] = [JSON, EVENT_STREAM].map(|wanted| {
            stated.is_some_and(|stated| stated.as_bytes().starts_with(wanted.as_bytes()))
        });

        match self {
            Self::Json if is_stream => answer_alone(response).await,
            Self::Events if is_json && response.status().is_success() => as_event(response),
            _ => response,
        }
    }
}

/// The answer in an event stream, without the progress and log lines before it.
async fn answer_alone(response: Response) -> Response {
    let (mut head, body) = response.into_parts();
    let mut events = SseStream::new(body);

    while let Some(Ok(event)) = events.next().await {
        let message = event.data.unwrap_or_default();
        if matches!(Outline::of(message.as_bytes()).envelope(), Envelope::Response(_)) {
            head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
            return Response::from_parts(head, message.into());
        }
    }
    // A request that was cancelled has no answer.
    StatusCode::ACCEPTED.into_response()
}

fn as_event(response: Response) -> Response {
    let (mut head, body) = response.into_parts();
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
    head.headers.remove(header::CONTENT_LENGTH);

    let text = |text| Body::from(text).into_data_stream();
    let event = text("data: ").chain(body.into_data_stream()).chain(text("\n\n"));
    Response::from_parts(head, Body::from_stream(event))
}
