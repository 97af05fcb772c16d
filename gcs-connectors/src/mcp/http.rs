//! Streamable HTTP over the guarded client.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use gcs_contract::{Body, Delivery, Error, ErrorKind, HttpRequest, Result, json};
use gcs_intermediary::{Grant, HttpResponse};
use http::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use serde_json::json;
use sse_stream::{Sse, SseStream};

use super::large::LargeResults;
use super::settings::McpSettings;
use crate::shared::settings::normal_url;

const EVENT_STREAM: &str = "text/event-stream";

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;
type Failure = StreamableHttpError<Error>;

#[derive(Clone)]
pub(super) struct Endpoint {
    grant: Grant,
    /// The URL, with the headers and credentials of every request.
    template: Arc<HttpRequest>,
    /// The server redirected to the same path with, or without, a slash at its end.
    other_slash: Arc<AtomicBool>,
    large: Arc<LargeResults>,
}

impl Endpoint {
    pub(super) fn new(
        grant: &Grant,
        url: &str,
        settings: &McpSettings,
        large: Arc<LargeResults>,
    ) -> Self {
        let mut template = HttpRequest::new("POST", normal_url(url));
        for (name, value) in &settings.headers {
            template = template.with_header(name, value);
        }
        template.credentials = grant.record().authority.credentials.keys().cloned().collect();
        Self {
            grant: grant.clone(),
            template: Arc::new(template),
            other_slash: Arc::default(),
            large,
        }
    }

    /// Whether a `GET` is answered as the HTTP+SSE transport of 2024 would.
    pub(super) async fn speaks_old_sse(&self) -> bool {
        let first = async {
            let request =
                self.request("GET", None, Headers::new()).with_header("accept", EVENT_STREAM);
            let response = self.grant.http().send(&request).await.ok()?;
            events(response, Arc::clone(&self.large)).next().await?.ok()?.event
        };
        tokio::time::timeout(Duration::from_secs(3), first)
            .await
            .is_ok_and(|event| event.as_deref() == Some("endpoint"))
    }

    fn request(&self, method: &str, session: Option<&str>, headers: Headers) -> HttpRequest {
        let mut request = HttpRequest::clone(&self.template);
        request.method = method.into();
        if self.other_slash.load(Ordering::Relaxed) {
            let (path, query) =
                request.url.split_at(request.url.find('?').unwrap_or(request.url.len()));
            request.url = path
                .strip_suffix('/')
                .map_or_else(|| format!("{path}/{query}"), |path| format!("{path}{query}"));
        }
        for (name, value) in &headers {
            request = request.with_header(name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        }
        session.into_iter().fold(request, |request, id| request.with_header("mcp-session-id", id))
    }

    async fn post(
        &self,
        message: &ClientJsonRpcMessage,
        session: Option<&str>,
        headers: Headers,
    ) -> Result<HttpResponse> {
        let body =
            serde_json::to_string(message).map_err(|error| Error::invalid(error.to_string()))?;
        let build = |headers| {
            self.request("POST", session, headers)
                .with_header("accept", format!("application/json, {EVENT_STREAM}"))
                .with_body("application/json", Body::Text(body.clone()))
        };
        let request = build(headers.clone());
        let response = self.grant.http().send(&request).await?;
        let Some(location) =
            response.header("location").filter(|_| matches!(response.status(), 307 | 308))
        else {
            return Ok(response);
        };
        let target = url::Url::parse(&request.url)
            .and_then(|url| url.join(location))
            .map(String::from)
            .unwrap_or_default();
        let path =
            |url: &str| url.split('?').next().unwrap_or(url).trim_end_matches('/').to_owned();
        if path(&target) != path(&request.url) || self.other_slash.swap(true, Ordering::Relaxed) {
            let message =
                format!("the server redirects to {}; give that address instead", path(&target));
            return Err(
                Error::new(ErrorKind::OutOfBounds, message).with_delivery(Delivery::Rejected)
            );
        }
        self.grant.http().send(&build(headers)).await
    }
}

impl StreamableHttpClient for Endpoint {
    type Error = Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let response =
            self.post(&message, session.as_deref(), headers).await.map_err(Failure::Client)?;
        let (status, is_success, wait) =
            (response.status(), response.is_success(), response.retry_after());
        let new_session = response.header("mcp-session-id").map(str::to_owned);
        let request = match &message {
            _ if status == 404 && session.is_some() => return Err(Failure::SessionExpired),
            JsonRpcMessage::Request(request) => request,
            _ if is_success => return Ok(StreamableHttpPostResponse::Accepted),
            _ => return Err(Failure::Client(refusal(status, wait))),
        };
        if is_success && is_event_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(
                answering(request.id.clone(), events(response, Arc::clone(&self.large))),
                new_session,
            ));
        }
        let body = response.bytes().await.map_err(Failure::Client)?;
        let answer = json::parse(&self.large.admit(body).await, self.grant.limits().max_nesting)
            .ok()
            .filter(|answer| answer.is_object());
        let mut answer = match answer.filter(|_| wait.is_none()) {
            Some(answer)
                if answer["error"]["code"].is_i64()
                    || (is_success && answer.get("result").is_some()) =>
            {
                answer
            }
            _ => return Err(Failure::Client(refusal(status, wait))),
        };
        // Many servers say 400 where they should say 404.
        let about_session = answer["error"]["message"]
            .as_str()
            .is_some_and(|it| it.to_lowercase().contains("session"));
        if status == 400
            && session.is_some()
            && about_session
            && matches!(answer["error"]["code"].as_i64(), Some(-32000 | -32001 | -32600))
        {
            return Err(Failure::SessionExpired);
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
        let request = self.request("DELETE", Some(&session), headers);
        self.grant.http().send(&request).await.map(drop).map_err(Failure::Client)
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, Failure> {
        let request =
            self.request("GET", session.as_deref(), headers).with_header("accept", EVENT_STREAM);
        let request = last_event
            .into_iter()
            .fold(request, |request, id| request.with_header("last-event-id", id));
        let response = self.grant.http().send(&request).await.map_err(Failure::Client)?;
        if response.is_success() && is_event_stream(&response) {
            return Ok(events(response, Arc::clone(&self.large)));
        }
        Err(Failure::ServerDoesNotSupportSse)
    }
}

fn is_event_stream(response: &HttpResponse) -> bool {
    response
        .header("content-type")
        .is_some_and(|media_type| media_type.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

fn events(response: HttpResponse, large: Arc<LargeResults>) -> Events {
    let chunks = stream::try_unfold(response, |mut response| async {
        Ok::<_, Error>(response.chunk().await?.map(|chunk| (bytes::Bytes::from(chunk), response)))
    });
    let admitted = move |mut event: Sse| {
        let large = Arc::clone(&large);
        async move {
            if let Some(data) = event.data.take() {
                event.data = Some(String::from_utf8_lossy(&large.admit(data.into()).await).into());
            }
            Ok(event)
        }
    };
    SseStream::from_bytes_stream(chunks).and_then(admitted).boxed()
}

/// The `events` that answer the request `id`, which end with a refusal if they grow too large.
fn answering(id: RequestId, events: Events) -> Events {
    let refusing = move |event| match event {
        Err(sse_stream::Error::Body(cause)) if is_too_large(&*cause) => {
            Ok(Sse::default().data(LargeResults::refusal(&id)))
        }
        event => event,
    };
    events.map(refusing).boxed()
}

fn is_too_large(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref::<Error>().is_some_and(|error| error.kind() == ErrorKind::LimitExceeded)
}

fn refusal(status: u16, wait: Option<Duration>) -> Error {
    let error = Error::new(
        ErrorKind::Provider,
        format!("the server answered HTTP {status}, and not in MCP"),
    );
    let delivery =
        if (400..500).contains(&status) { Delivery::Rejected } else { Delivery::Unknown };
    wait.into_iter().fold(error.with_delivery(delivery), Error::retry_in)
}
