//! One HTTP request of a caller who is known, and its answer.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use gcs_intermediary::blocking;
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode, header};

use super::accept::Accepted;
use super::buffering::whole_if_quick;
use super::envelope::Outline;
use super::listener::holding;
use super::sessions::{CallerSessions, Sessions};
use super::shares::{Bounds, Shares};
use super::shortcut::{Ending, QuickCall, SESSION_ID};
use super::{batch, body, connections, message};

/// Answers requests, within each caller's share of the server.
pub(super) struct Exchanges {
    pub(super) sessions: Sessions,
    requests: Shares,
    bounds: Bounds,
}

impl Exchanges {
    pub(super) fn new(sessions: Sessions) -> Self {
        let limits = &sessions.backend.settings.limits;
        let bounds = Bounds::of_requests(limits, connections::capacity(limits));
        Self { sessions, requests: Shares::default(), bounds }
    }

    pub(super) async fn answer(
        &self,
        own: Arc<CallerSessions>,
        mut head: Parts,
        body: impl HttpBody,
    ) -> Response {
        let share = match self.requests.take(&own.caller, self.bounds) {
            Ok(share) => share,
            Err(why) => return too_many(why),
        };

        let accepted = Accepted::take_from(&mut head);
        if head.method != Method::POST {
            let ended =
                head.headers.get(SESSION_ID).filter(|_| head.method == Method::DELETE).cloned();
            let mut response =
                Box::pin(own.service.handle(Request::from_parts(head, Body::empty()))).await;
            if let Some(id) = ended.filter(|_| response.status().is_success()) {
                own.note_ended(&id);
                // The Python client takes `rmcp`'s 202 for a failure.
                *response.status_mut() = StatusCode::NO_CONTENT;
            }
            return holding(response.map(Body::new), share);
        }

        match own.uploads.read(body, &self.sessions.backend.settings).await {
            Ok(upload) => {
                let response = if batch::is_batch(&upload.bytes) {
                    Box::pin(self.post_batch(own, head, &upload.bytes)).await
                } else if let Some(call) = own.shortcuts.begin(Some(&head), &upload.bytes) {
                    // In a task of its own, since a client that hangs up does not cancel its call.
                    let answering = tokio::spawn(answer_quickly(call, own, head));
                    answering
                        .await
                        .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
                } else {
                    Box::pin(self.post(own, head, upload.bytes.clone())).await
                };
                holding(whole_if_quick(accepted.fit(response).await).await, (share, upload.turn))
            }
            Err(refusal) => *refusal,
        }
    }

    /// Posts each message by itself, and lists the answers. Nothing but those reaches the client.
    async fn post_batch(
        &self,
        own: Arc<CallerSessions>,
        mut head: Parts,
        bytes: &Bytes,
    ) -> Response {
        let settings = &self.sessions.backend.settings;
        let members = match batch::split(bytes, settings) {
            Ok(members) => members,
            Err(error) => {
                return *body::refusal(StatusCode::BAD_REQUEST, Outline::default(), error);
            }
        };

        Accepted::Json.put_into(&mut head);
        let mut posts = Vec::new();
        for member in members {
            let posting = self.post(Arc::clone(&own), head.clone(), bytes.slice_ref(member));
            posts.push(async move { Accepted::Json.fit(posting.await).await });
        }

        let mut answers = Vec::new();
        for response in futures::future::join_all(posts).await {
            let media_type = response.headers().get(header::CONTENT_TYPE);
            let is_message = media_type.is_some_and(|media_type| media_type == "application/json");
            if is_message {
                answers.extend(axum::body::to_bytes(response.into_body(), usize::MAX).await);
            } else if !response.status().is_success() {
                // It is about the session or the headers, which all the messages share.
                return response;
            }
        }

        if answers.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        let list = [b"[", answers.join(b",".as_slice()).as_slice(), b"]"].concat();
        ([(header::CONTENT_TYPE, "application/json")], list).into_response()
    }

    async fn post(&self, own: Arc<CallerSessions>, head: Parts, bytes: Bytes) -> Response {
        // A request with `mcp-method` is of a revision that has no sessions.
        let may_open_session =
            !head.headers.contains_key(SESSION_ID) && !head.headers.contains_key("mcp-method");
        let room = match may_open_session.then(|| self.sessions.reserve(&own.caller)).transpose() {
            Ok(room) => room,
            Err(why) => return too_many(why),
        };

        let request = Request::from_parts(head, Body::from(bytes.clone()));
        let response = if bytes.len() < message::LARGE_BYTES {
            own.service.handle(request).await.map(Body::new)
        } else {
            Box::pin(handle_large(Arc::clone(&own), request)).await
        };

        if let Some((id, room)) = response.headers().get(SESSION_ID).zip(room) {
            own.note_opened(id.clone(), room);
        }
        if response.status() != StatusCode::BAD_REQUEST {
            return response;
        }

        // `rmcp`'s own refusal of a malformed message has no id, and does not say what is wrong.
        let settings = Arc::clone(&self.sessions.backend.settings);
        let explaining = blocking(move || {
            let error = message::parse(&bytes, &settings).err();
            Ok(error
                .map(|error| *body::refusal(StatusCode::BAD_REQUEST, Outline::of(&bytes), error)))
        });
        explaining.await.ok().flatten().unwrap_or(response)
    }
}

async fn answer_quickly(call: QuickCall, own: Arc<CallerSessions>, mut head: Parts) -> Response {
    match call.run().await {
        Ending::Answered(message) => (
            [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))],
            Body::from(message),
        )
            .into_response(),
        // A request that was cancelled has no answer.
        Ending::Cancelled => StatusCode::ACCEPTED.into_response(),
        Ending::GoesOn { request, call } => {
            head.headers.remove(header::CONTENT_LENGTH);
            head.extensions.insert(call);
            Box::pin(own.service.handle(Request::from_parts(head, Body::from(request))))
                .await
                .map(Body::new)
        }
    }
}

/// `rmcp` parses the body in the first step of its work, so that is taken off the async runtime.
async fn handle_large(own: Arc<CallerSessions>, request: Request<Body>) -> Response {
    let mut handling = Box::pin(async move { own.service.handle(request).await.map(Body::new) });
    let begun = blocking(move || Ok((futures::FutureExt::now_or_never(&mut handling), handling)));

    match begun.await {
        Ok((Some(response), _)) => response,
        Ok((None, handling)) => handling.await,
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn too_many(why: String) -> Response {
    (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")], why + "\n").into_response()
}
