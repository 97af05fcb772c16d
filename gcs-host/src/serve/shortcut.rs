//! Answering a plain `tools/call` without `rmcp`, whose tasks, channels and copies cost more than
//! governing the call.
//!
//! The call begins as any other does. If it ends soon and has nothing else to tell the client, its
//! answer is written at once. Otherwise `rmcp` gets the request after all, with the running call.
//!
//! A session may take the shortcut only with the headers of a call that `rmcp` has lately accepted.
//! So all that `rmcp` checks of a session and its headers still holds.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, FutureExt};
use gcs_contract::ToolProposal;
use http::request::Parts;
use http::{HeaderName, HeaderValue, header};
use parking_lot::RwLock;
use rmcp::model::{ProgressToken, RequestId, ServerJsonRpcMessage};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::call::CallDriver;
use super::client::Client;
use super::handed_over::HandedOver;
use super::message::{self, LARGE_BYTES};
use super::parking::RunningCall;
use super::revision::Revision;
use super::spans::Method;
use super::{plain_request, reply};
use crate::toolbox::ToolReply;

pub(super) const SESSION_ID: &str = "mcp-session-id";
const PROTOCOL_VERSION: &str = "mcp-protocol-version";
/// Then a call goes the usual way again, so that `rmcp` does not take the session for idle.
const OPEN_TIME: Duration = Duration::from_secs(60);
/// A slower call gains nothing, and over HTTP needs a stream that is kept alive.
const PATIENCE: Duration = Duration::from_millis(100);

/// Those of one caller, by the ids of their sessions. A pair of streams has no id.
#[derive(Default)]
pub(super) struct Shortcuts(RwLock<HashMap<Option<HeaderValue>, Open>>);

struct Open {
    client: Weak<Client>,
    peer: Peer<RoleServer>,
    headers: Vec<(HeaderName, HeaderValue)>,
    until: Instant,
}

impl Shortcuts {
    /// Notes that `rmcp` has accepted the call in `context`.
    pub(super) fn open(&self, client: &Arc<Client>, context: &RequestContext<RoleServer>) {
        let head = context.extensions.get::<Parts>();
        let session = head.and_then(|head| head.headers.get(SESSION_ID));

        // Since 2026-07-28 there is no session, and each request must be checked by itself.
        let is_of_session =
            context.protocol_version().is_some_and(|version| version.has_initialize())
                && context.meta.protocol_version().is_none()
                && head.is_some() == session.is_some();
        // Any other of MCP's headers is about the request's body.
        let is_repeatable = checked_headers(head).all(|(name, _)| {
            !name.as_str().starts_with("mcp-") || name == SESSION_ID || name == PROTOCOL_VERSION
        });
        if !is_of_session || !is_repeatable {
            return;
        }

        let now = Instant::now();
        let open = Open {
            client: Arc::downgrade(client),
            peer: context.peer.clone(),
            headers: checked_headers(head)
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            until: now + OPEN_TIME,
        };
        let mut all = self.0.write();
        all.retain(|_, open| now < open.until);
        all.insert(session.cloned(), open);
    }

    pub(super) fn close(&self, session: &HeaderValue) {
        self.0.write().remove(&Some(session.clone()));
    }

    /// Begins the call in `bytes`. With `None`, nothing has happened, and it must go the usual way.
    pub(super) fn begin(&self, head: Option<&Parts>, bytes: &[u8]) -> Option<QuickCall> {
        let (client, peer) = self.find(head).filter(|_| bytes.len() < LARGE_BYTES)?;
        message::check_structure(bytes, &client.backend.settings).ok()?;
        let (id, params) = plain_request::parse(bytes)?;
        let progress_token = params.meta.get_progress_token();

        let mut context = RequestContext::new(id.clone(), peer);
        context.meta = params.meta;
        let revision = Revision::of(context.protocol_version());
        let proposal = ToolProposal::new(params.name, params.arguments.into());
        let mut call =
            CallDriver::new(&client, context, Method::CallTool).begin(proposal, head).ok()?;

        let cancellable = client.let_cancel(&id);
        let cancelled = cancellable.token.clone();
        let outcome = call.outcome;
        call.outcome = Box::pin(async move {
            let ended = cancellable.token.run_until_cancelled(outcome).await;
            // Named, so that all of it is moved in here and lasts as long as the call.
            drop(cancellable);
            ended.unwrap_or_else(|| Box::new(ToolReply::failure("The request was cancelled.")))
        });
        Some(QuickCall { client, id, progress_token, revision, call, cancelled })
    }

    fn find(&self, head: Option<&Parts>) -> Option<(Arc<Client>, Peer<RoleServer>)> {
        let all = self.0.read();
        let open = all.get(&head.and_then(|head| head.headers.get(SESSION_ID)).cloned())?;

        let accepted = open.headers.iter().map(|(name, value)| (name, value));
        let holds = Instant::now() < open.until
            && !open.peer.is_transport_closed()
            && checked_headers(head).eq(accepted);
        Some((open.client.upgrade().filter(|_| holds)?, open.peer.clone()))
    }
}

/// The headers that `rmcp` looks at.
fn checked_headers(head: Option<&Parts>) -> impl Iterator<Item = (&HeaderName, &HeaderValue)> {
    head.into_iter().flat_map(|head| &head.headers).filter(|(name, _)| {
        name.as_str().starts_with("mcp-") || [header::ACCEPT, header::CONTENT_TYPE].contains(name)
    })
}

/// A call that has taken the shortcut.
pub(super) struct QuickCall {
    client: Arc<Client>,
    id: RequestId,
    progress_token: Option<ProgressToken>,
    revision: Revision,
    call: RunningCall,
    cancelled: CancellationToken,
}

pub(super) enum Ending {
    /// The whole message for the client.
    Answered(Vec<u8>),
    Cancelled,
    /// `rmcp` must get `request`, with `call` as an extension.
    GoesOn {
        request: Vec<u8>,
        call: HandedOver,
    },
}

impl QuickCall {
    pub(super) async fn run(self) -> Ending {
        let Self { client, id, progress_token, revision, mut call, cancelled } = self;

        let ended = tokio::select! {
            biased;
            ended = &mut call.outcome => Some(ended),
            Some(signal) = call.signals.recv() => {
                call.first_signal = Some(signal);
                None
            }
            () = tokio::time::sleep(PATIENCE) => None,
        };
        if cancelled.is_cancelled() {
            return Ending::Cancelled;
        }

        match ended {
            Some(ended) if call.signals.is_empty() => {
                drop(call);
                let settings = Arc::clone(&client.backend.settings);
                let answer_id = id.clone();
                let writing =
                    move |ended| reply::tool(ended, &settings, revision)?.into_message(&answer_id);

                let written = reply::apart_if_large(ended, writing).await;
                Ending::Answered(written.unwrap_or_else(|error| error_message(error, id)))
            }
            ended => {
                call.outcome = match ended {
                    Some(ended) => std::future::ready(ended).boxed(),
                    None => in_own_task(call.outcome),
                };
                let request = plain_request::stand_in(&id, progress_token);
                Ending::GoesOn { request, call: HandedOver::new(call) }
            }
        }
    }
}

/// `rmcp` may be stuck on a client that does not read, and the call may hold a turn that others wait for.
fn in_own_task(outcome: BoxFuture<'static, Box<ToolReply>>) -> BoxFuture<'static, Box<ToolReply>> {
    let lost = |_| Box::new(ToolReply::failure("The call broke off, and its outcome is unknown."));
    AbortOnDropHandle::new(tokio::spawn(outcome))
        .map(move |ended| ended.unwrap_or_else(lost))
        .boxed()
}

fn error_message(error: ErrorData, id: RequestId) -> Vec<u8> {
    serde_json::to_vec(&ServerJsonRpcMessage::error(error, Some(id))).unwrap_or_default()
}
