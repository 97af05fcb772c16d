//! The HTTP+SSE transport of 2024: one stream brings all of a server's messages, and its first event says
//! where ours go.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use gcs_contract::{Body, Delivery, Error, ErrorKind, HttpRequest, Result};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use url::Url;

use super::endpoint::{Endpoint, refusal};
use super::events::{EVENT_STREAM, Events, events, is_event_stream, is_too_large};
use super::large::LargeResults;

/// A server of this kind names its address at once. Any other may leave the stream open and silent.
const FIRST_EVENT_TIME: Duration = Duration::from_secs(5);

pub(super) struct SseTransport {
    endpoint: Endpoint,
    /// Every message is posted like this.
    post: HttpRequest,
    events: Option<Events>,
    unanswered: HashSet<RequestId>,
    /// What the unanswered requests are told once the stream has broken on a message that is too large.
    refusals: VecDeque<ServerJsonRpcMessage>,
}

impl SseTransport {
    /// `None` if the server does not speak it. Fails if it cannot be reached, or names an address that the
    /// connector may not use.
    pub(super) async fn open(endpoint: Endpoint, large: Arc<LargeResults>) -> Result<Option<Self>> {
        let request = endpoint.request("GET").with_header("accept", EVENT_STREAM);
        let greeting = async {
            let response = endpoint.send(request).await?;
            let stream_url = response.url().to_owned();
            if !is_event_stream(&response) {
                return Ok(None);
            }

            let mut events = events(response, large);
            Ok::<_, Error>(
                address_in(&mut events).await.map(|address| (stream_url, address, events)),
            )
        };
        let greeted = tokio::time::timeout(FIRST_EVENT_TIME, greeting).await.unwrap_or(Ok(None))?;
        let Some((stream_url, address, events)) = greeted else { return Ok(None) };

        let mut post = endpoint.request("POST");
        post.url = place_for_messages(&stream_url, &address)?;
        let (unanswered, refusals) = Default::default();
        Ok(Some(Self { endpoint, post, events: Some(events), unanswered, refusals }))
    }

    fn refuse_unanswered(&mut self) {
        let refusals = self.unanswered.drain().map(|id| LargeResults::refusal(&id));
        self.refusals =
            refusals.filter_map(|refusal| serde_json::from_str(&refusal).ok()).collect();
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<()>> + Send + 'static {
        if let JsonRpcMessage::Request(request) = &message {
            self.unanswered.insert(request.id.clone());
        }
        post(self.endpoint.clone(), self.post.clone(), message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(events) = &mut self.events {
            let event = match events.next().await {
                Some(Ok(event)) => event,
                ended => {
                    if matches!(&ended, Some(Err(error)) if is_too_large(error)) {
                        self.refuse_unanswered();
                    }
                    self.events = None;
                    break;
                }
            };

            // Servers keep the stream alive with events that hold no message.
            let Ok(message) = serde_json::from_str(&event.data.unwrap_or_default()) else {
                continue;
            };
            match &message {
                JsonRpcMessage::Response(response) => self.unanswered.remove(&response.id),
                JsonRpcMessage::Error(error) => {
                    error.id.as_ref().is_some_and(|id| self.unanswered.remove(id))
                }
                _ => false,
            };
            return Some(message);
        }
        self.refusals.pop_front()
    }

    async fn close(&mut self) -> Result<()> {
        self.events = None;
        Ok(())
    }
}

async fn post(endpoint: Endpoint, post: HttpRequest, message: ClientJsonRpcMessage) -> Result<()> {
    let body =
        serde_json::to_string(&message).map_err(|error| Error::invalid(error.to_string()))?;
    let request = post.with_body("application/json", Body::Text(body));

    let response = endpoint.grant.http().send(&request).await.map_err(explain_bounds)?;
    match response.status() {
        // Reading it to its end leaves the connection fit for the next message.
        200..300 => response.bytes().await.map(drop),
        404 | 410 => Err(Error::new(ErrorKind::Unavailable, "the server has ended the session")
            .with_delivery(Delivery::Rejected)
            .retry_in(Duration::ZERO)),
        status => Err(refusal(status, response.retry_after())),
    }
}

async fn address_in(events: &mut Events) -> Option<String> {
    loop {
        let event = events.next().await?.ok()?;
        if event.event.as_deref() == Some("endpoint") {
            return event.data;
        }
    }
}

/// Messages and credentials go to no other origin than the stream's.
fn place_for_messages(stream_url: &str, address: &str) -> Result<String> {
    let stream = Url::parse(stream_url).map_err(|error| Error::invalid(error.to_string()))?;
    match stream.join(address.trim()) {
        Ok(place) if place.origin() == stream.origin() => Ok(place.into()),
        other => {
            let origin =
                other.map(|place| place.origin().ascii_serialization()).unwrap_or_default();
            let message = format!("the server wants its messages sent to another origin, {origin}");
            Err(Error::new(ErrorKind::OutOfBounds, message))
        }
    }
}

fn explain_bounds(error: Error) -> Error {
    if error.kind() != ErrorKind::OutOfBounds {
        return error;
    }
    error.with_message(
        "the server speaks the HTTP+SSE transport, and takes its messages at another path; \
         set `sse`, or pass --sse, to allow that",
    )
}
