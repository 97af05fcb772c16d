//! Streamable HTTP over the guarded client.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::StreamExt;
use gcs_contract::{Body, Error, HttpRequest, Result, json};
use http::{HeaderName, HeaderValue};
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use serde_json::{Value, json};
use sse_stream::Sse;

use super::endpoint::{Endpoint, refusal};
use super::events::{EVENT_STREAM, Events, events, is_event_stream, is_too_large};
use super::large::LargeResults;

/// A server that ends its stream of notices sooner than this has none to give.
const LASTING_STREAM: Duration = Duration::from_secs(5);

type Headers = HashMap<HeaderName, HeaderValue>;
type Failure = StreamableHttpError<Error>;

#[derive(Clone)]
pub(super) struct StreamableClient {
    endpoint: Endpoint,
    large: Arc<LargeResults>,
    /// When the stream of notices was last opened.
    listening_since: Arc<Mutex<Option<Instant>>>,
}

impl StreamableClient {
    pub(super) fn new(endpoint: Endpoint, large: Arc<LargeResults>) -> Self {
        Self { endpoint, large, listening_since: Arc::default() }
    }

    fn request(&self, method: &str, session: Option<&str>, headers: &Headers) -> HttpRequest {
        let mut request = self.endpoint.request(method);
        for (name, value) in headers {
            request = request.with_header(name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        }
        session.into_iter().fold(request, |request, id| request.with_header("mcp-session-id", id))
    }

    /// A change may have been announced while nobody listened.
    fn note_listening_anew(&self) {
        let earlier = self.listening_since.lock().replace(Instant::now());
        if earlier.is_some_and(|since| since.elapsed() > LASTING_STREAM) {
            self.endpoint.grant.report_change();
        }
    }
}

impl StreamableHttpClient for StreamableClient {
    type Error = Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let post = self
            .request("POST", session.as_deref(), &headers)
            .with_header("accept", format!("application/json, {EVENT_STREAM}"))
            .with_body("application/json", Body::Text(serde_json::to_string(&message)?));
        let response = self.endpoint.send(post).await.map_err(Failure::Client)?;

        let (status, is_success, wait) =
            (response.status(), response.is_success(), response.retry_after());
        let new_session = response.header("mcp-session-id").map(str::to_owned);
        let request = match &message {
            _ if matches!(status, 404 | 410) && session.is_some() => {
                return Err(Failure::SessionExpired);
            }
            JsonRpcMessage::Request(request) => request,
            _ if is_success => return Ok(StreamableHttpPostResponse::Accepted),
            _ => return Err(Failure::Client(refusal(status, wait))),
        };
        if is_event_stream(&response) {
            let events = answering(request.id.clone(), events(response, Arc::clone(&self.large)));
            return Ok(StreamableHttpPostResponse::Sse(events, new_session));
        }

        let body = response.bytes().await.map_err(Failure::Client)?;
        let max_nesting = self.endpoint.grant.limits().max_nesting;
        let mut answer =
            json::parse(&self.large.admit(body).await, max_nesting).unwrap_or_default();
        if status == 400 && session.is_some() && may_be_about_the_session(&answer) {
            return Err(Failure::SessionExpired);
        }

        let is_answer =
            answer["error"]["code"].is_i64() || (is_success && answer.get("result").is_some());
        if !is_answer || wait.is_some() {
            return Err(Failure::Client(refusal(status, wait)));
        }

        // A server that refuses a request before reading it cannot name it.
        answer["id"] = json!(request.id);
        Ok(StreamableHttpPostResponse::Json(serde_json::from_value(answer)?, new_session))
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        let request = self.request("DELETE", Some(&session), &headers);
        self.endpoint.send(request).await.map(drop).map_err(Failure::Client)
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, Failure> {
        let mut request =
            self.request("GET", session.as_deref(), &headers).with_header("accept", EVENT_STREAM);
        if let Some(id) = &last_event {
            request = request.with_header("last-event-id", id);
        }

        let response = self.endpoint.send(request).await.map_err(Failure::Client)?;
        if !is_event_stream(&response) {
            return Err(Failure::ServerDoesNotSupportSse);
        }

        if last_event.is_none() {
            self.note_listening_anew();
        }
        Ok(events(response, Arc::clone(&self.large)))
    }
}

/// Many servers say 400 for a session that they have forgotten, in words of their own or in none.
/// Only an error of MCP that is plainly about something else is not taken for that.
fn may_be_about_the_session(answer: &Value) -> bool {
    let Some(code) = answer["error"]["code"].as_i64() else { return true };
    let message = answer["error"]["message"].as_str().unwrap_or_default().to_lowercase();

    let is_about_arguments = code == -32602 && !answer["id"].is_null();
    !is_about_arguments && (message.contains("session") || message.contains("not initialized"))
}

/// The `events` that answer the request `id`, which end with a refusal if one grows too large.
fn answering(id: RequestId, events: Events) -> Events {
    let refusing = move |event| match event {
        Err(error) if is_too_large(&error) => Ok(Sse::default().data(LargeResults::refusal(&id))),
        event => event,
    };
    events.map(refusing).boxed()
}
