//! Reading a request's body, within bounds on time and memory.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use gcs_intermediary::Limits;
use http::{StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::Buf;
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::ServerJsonRpcMessage;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::envelope::{Envelope, Outline};
use super::message::{self, LARGE_BYTES};
use super::settings::ServeSettings;

/// A body that comes at least this fast has all the time that it needs: 32 KiB a second.
const TIME_PER_KIB: Duration = Duration::from_millis(32);
/// Once a caller has used up the burst, their large bodies are read at 8 MiB a second.
const PACE_PER_KIB: Duration = Duration::from_micros(125);
const BURST: Duration = Duration::from_secs(2);

/// One caller's large requests. Each is copied and parsed on threads that everybody shares.
pub(super) struct Uploads {
    turns: Arc<Semaphore>,
    /// When what was read so far is paid for.
    paid_at: Mutex<Instant>,
}

/// A whole body, with its turn if it is large.
pub(super) struct Upload {
    pub(super) bytes: Bytes,
    pub(super) turn: Option<OwnedSemaphorePermit>,
}

impl Uploads {
    pub(super) fn new(limits: &Limits) -> Self {
        let turns =
            Semaphore::new(limits.max_large_calls_per_user.clamp(1, Semaphore::MAX_PERMITS));
        Self { turns: Arc::new(turns), paid_at: Mutex::new(Instant::now()) }
    }

    /// Fails with the answer to give.
    pub(super) async fn read(
        &self,
        body: impl HttpBody,
        settings: &ServeSettings,
    ) -> Result<Upload, Box<Response>> {
        let limits = &settings.limits;
        let patience = Duration::from_millis(limits.request_timeout_ms.min(u32::MAX.into()));
        let mut deadline = Instant::now() + patience;

        let mut body = pin!(body);
        let mut bytes = Vec::new();
        let mut length = 0;
        let mut outline = Outline::default();
        let mut turn = None;
        loop {
            let next = async {
                body.frame()
                    .await
                    .map(|frame| frame.ok().map(|frame| frame.into_data().ok().map(whole)))
            };
            let piece = match timeout_at(deadline, next).await {
                Ok(None) => break,
                Ok(Some(Some(data))) => data.unwrap_or_default(),
                Ok(Some(None)) => {
                    return Err(failure(
                        StatusCode::BAD_REQUEST,
                        outline,
                        "the request broke off".into(),
                    ));
                }
                Err(_) => {
                    let why = format!(
                        "the request did not arrive in time (limits.request_timeout_ms is {})",
                        limits.request_timeout_ms
                    );
                    return Err(failure(StatusCode::REQUEST_TIMEOUT, outline, why));
                }
            };

            // A client that is still sending would not hear the refusal, so some more is read and dropped.
            length += piece.len();
            outline.add(&piece);
            if length <= settings.max_request_bytes {
                bytes.extend_from_slice(&piece);
            } else if length / 4 > settings.max_request_bytes {
                break;
            }

            let kib = u32::try_from(piece.len() / 1024).unwrap_or(u32::MAX);
            if length >= LARGE_BYTES {
                let waiting_since = Instant::now();
                if turn.is_none() {
                    match self.take_turn(limits).await {
                        Ok(taken) => turn = Some(taken),
                        Err(why) => {
                            return Err(failure(StatusCode::TOO_MANY_REQUESTS, outline, why));
                        }
                    }
                }
                self.pay(PACE_PER_KIB * kib).await;
                deadline += waiting_since.elapsed();
            }
            deadline = (deadline + TIME_PER_KIB * kib).min(Instant::now() + patience);
        }

        let checked = if length > bytes.len() {
            Err(message::too_long(settings))
        } else {
            message::check_structure(&bytes, settings)
        };
        checked.map_err(|error| refusal(StatusCode::PAYLOAD_TOO_LARGE, outline, error))?;
        Ok(Upload { bytes: bytes.into(), turn })
    }

    async fn take_turn(&self, limits: &Limits) -> Result<OwnedSemaphorePermit, String> {
        let taking = Arc::clone(&self.turns).acquire_owned();
        let taken = tokio::time::timeout(limits.wait_for_room(), taking).await;
        taken.ok().and_then(Result::ok).ok_or_else(|| {
            format!(
                "too many large requests are open (limits.max_large_calls_per_user is {})",
                limits.max_large_calls_per_user
            )
        })
    }

    async fn pay(&self, cost: Duration) {
        let now = Instant::now();
        let owed = {
            let mut paid_at = self.paid_at.lock();
            *paid_at = now.max(*paid_at) + cost;
            *paid_at - now
        };
        match owed.checked_sub(BURST) {
            Some(wait) => tokio::time::sleep(wait).await,
            None => tokio::task::yield_now().await,
        }
    }
}

fn whole(mut data: impl Buf) -> Bytes {
    data.copy_to_bytes(data.remaining())
}

fn failure(status: StatusCode, request: Outline, why: String) -> Box<Response> {
    refusal(status, request, ErrorData::invalid_request(why, None))
}

/// A JSON-RPC error for `request`, with its id if that can be found.
pub(super) fn refusal(status: StatusCode, request: Outline, error: ErrorData) -> Box<Response> {
    let id = match request.envelope() {
        Envelope::Request(id) => Some(id),
        _ => None,
    };
    let answer = serde_json::to_string(&ServerJsonRpcMessage::error(error, id)).unwrap_or_default();
    Box::new((status, [(header::CONTENT_TYPE, "application/json")], answer).into_response())
}
