//! One HTTP request of a caller who is known, and its answer.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::response::{IntoResponse, Response};
use gcs_intermediary::blocking;
use http::request::Parts;
use http::{Method, Request, StatusCode, header};

use super::body::{self, Upload};
use super::buffering::whole_if_quick;
use super::envelope::Outline;
use super::listener::holding;
use super::sessions::{CallerSessions, Sessions};
use super::shares::{Bounds, Shares};
use super::{connections, message};

const SESSION_ID: &str = "mcp-session-id";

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
        head: Parts,
        body: impl HttpBody,
    ) -> Response {
        let share = match self.requests.take(&own.caller, self.bounds) {
            Ok(share) => share,
            Err(why) => return too_many(why),
        };

        if head.method != Method::POST {
            let ended =
                head.headers.get(SESSION_ID).filter(|_| head.method == Method::DELETE).cloned();
            let mut response = own.service.handle(Request::from_parts(head, Body::empty())).await;
            if let Some(id) = ended.filter(|_| response.status().is_success()) {
                own.note_ended(&id);
                // The Python client takes `rmcp`'s 202 for a failure.
                *response.status_mut() = StatusCode::NO_CONTENT;
            }
            return holding(response.map(Body::new), share);
        }

        match own.uploads.read(body, &self.sessions.backend.settings).await {
            Ok(upload) => {
                let response = self.post(own, head, &upload).await;
                holding(whole_if_quick(response).await, (share, upload.turn))
            }
            Err(refusal) => *refusal,
        }
    }

    async fn post(&self, own: Arc<CallerSessions>, head: Parts, upload: &Upload) -> Response {
        // A request with `mcp-method` is of a revision that has no sessions.
        let may_open_session =
            !head.headers.contains_key(SESSION_ID) && !head.headers.contains_key("mcp-method");
        let room = match may_open_session.then(|| self.sessions.reserve(&own.caller)).transpose() {
            Ok(room) => room,
            Err(why) => return too_many(why),
        };

        let request = Request::from_parts(head, Body::from(upload.bytes.clone()));
        let response = if upload.turn.is_none() {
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
        let bytes = upload.bytes.clone();
        let settings = Arc::clone(&self.sessions.backend.settings);
        let explaining = blocking(move || {
            let error = message::parse(&bytes, &settings).err();
            Ok(error
                .map(|error| *body::refusal(StatusCode::BAD_REQUEST, Outline::of(&bytes), error)))
        });
        explaining.await.ok().flatten().unwrap_or(response)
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
