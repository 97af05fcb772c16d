//! Driving one call for one request, and asking the client in the way that its revision demands.
//!
//! Before 2026-07-28 a server sends a request of its own. Since then it answers "input required",
//! and the client repeats its request with the answer; meanwhile the call is parked.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::stream::{FuturesUnordered, StreamExt};
use gcs_contract::{Caller, ToolProposal};
use gcs_intermediary::{CallRequest, Notice, Reply};
use http::request::Parts;
use rmcp::model::{
    CustomNotification, CustomRequest, InputRequiredResult, InputResponses, ServerNotification,
    ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::accept::Accepted;
use super::client::Client;
use super::handed_over::HandedOver;
use super::parking::RunningCall;
use super::relay::{Elicitation, Relay, Signal, reply_in};
use super::shares::Bounds;
use super::spans::{Method, RequestSpan};
use crate::toolbox::ToolReply;

const MAX_QUEUED_SIGNALS: usize = 64;
/// How long the reply waits for the dialogs that are still open to be withdrawn.
const WITHDRAWAL_TIME: Duration = Duration::from_millis(200);
const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// How far a call got during one request.
pub(super) enum CallProgress {
    Ended(Box<ToolReply>),
    NeedsInput(InputRequiredResult),
}

/// What a repeated request brings: the call that it continues, and the answers to its questions.
pub(super) struct Continuation {
    state: Option<String>,
    answers: InputResponses,
}

impl Continuation {
    pub(super) fn new(state: Option<String>, answers: Option<InputResponses>) -> Self {
        Self { state, answers: answers.unwrap_or_default() }
    }

    fn take_reply(&mut self, question: &Elicitation) -> Option<Reply> {
        reply_in(&self.answers.remove(&question.key)?)
    }
}

/// One request that stands for a call.
pub(super) struct CallDriver<'a> {
    client: &'a Client,
    context: RequestContext<RoleServer>,
    /// The least level of the provider's log lines that the client wants.
    log_level: Option<String>,
    method: Method,
}

impl<'a> CallDriver<'a> {
    pub(super) fn new(
        client: &'a Client,
        context: RequestContext<RoleServer>,
        method: Method,
    ) -> Self {
        // Since 2026-07-28 each request says for itself how much of the log it wants.
        let own_level = json!(context.meta.log_level()).as_str().map(Into::into);
        let log_level = own_level.or_else(|| client.log_level.lock().clone());
        Self { client, context, log_level, method }
    }

    /// Begins or continues the call, and runs it until it ends or needs the client to repeat it.
    pub(super) async fn drive(
        &self,
        proposal: ToolProposal,
        mut continuation: Continuation,
    ) -> Result<CallProgress, ErrorData> {
        let Some(state) = continuation.state.take() else {
            let call = match HandedOver::take_from(&self.context) {
                Some(call) => call,
                None => self.begin(proposal, self.context.extensions.get())?,
            };
            return self.run(call, continuation).await;
        };

        let (call, question) = self.client.parked.take(&state, &proposal)?;
        let Some(reply) = continuation.take_reply(&question) else {
            return self.client.parked.park(call, question).map(CallProgress::NeedsInput);
        };

        question.answer(reply);
        self.run(call, continuation).await
    }

    /// Nothing happens until the outcome is awaited. `head` is that of the request, if it came over HTTP.
    pub(super) fn begin(
        &self,
        proposal: ToolProposal,
        head: Option<&Parts>,
    ) -> Result<RunningCall, ErrorData> {
        let Client { backend, caller, .. } = self.client;
        let share = backend.calls.take(caller, Bounds::of_calls(&backend.settings.limits));
        let share = share.map_err(|why| ErrorData::internal_error(why, None))?;

        let repeatable = self.client_repeats().then(|| proposal.clone());
        let span =
            RequestSpan::begin(backend, self.method, &proposal.tool_name, &self.context, head);
        let mut identified = proposal.with_id(self.context.id.to_string());
        identified.reason =
            self.context.meta.get("gcs/reason").and_then(Value::as_str).map(Into::into);
        let mut request = CallRequest::new(Caller::clone(caller), identified);
        if let Some(span) = &span {
            request = request.in_trace(span.context());
        }

        let settings = &backend.settings;
        let (sender, signals) = mpsc::channel(MAX_QUEUED_SIGNALS);
        let gathering = (!self.client_repeats()).then(|| self.client.gathering.clone());
        let relay = Relay {
            signals: sender,
            settings: Arc::clone(settings),
            gathering,
            log_level: self.log_level.clone(),
            is_authenticated: backend.is_authenticated,
        };

        let request = match backend.right_to_answer.as_ref().filter(|_| self.shows_forms(head)) {
            Some(right) if settings.approve_in_client => {
                request.with_answering_attendant(right, relay.clone()).with_approver(right, relay)
            }
            Some(right) => {
                request.with_answering_attendant(right, relay).waiting_up_to(settings.approval_wait)
            }
            None => request.with_attendant(relay).waiting_up_to(settings.approval_wait),
        };

        // The call may outlive this request, so it owns all that it needs.
        let toolbox = backend.toolbox.clone();
        let method = self.method;
        let outcome = async move {
            let reply = if method == Method::CallTool {
                toolbox.call(request).await
            } else {
                // A prompt or a resource is given whole, and takes no filter.
                ToolReply {
                    outcome: Some(toolbox.tools.call(request).await),
                    ..ToolReply::text(String::new())
                }
            };
            if let Some(span) = span {
                span.end(&reply);
            }
            Box::new(reply)
        }
        .boxed();
        Ok(RunningCall {
            outcome,
            first_signal: None,
            signals,
            proposal: repeatable,
            _share: share,
        })
    }

    async fn run(
        &self,
        mut call: RunningCall,
        mut continuation: Continuation,
    ) -> Result<CallProgress, ErrorData> {
        let client_repeats = self.client_repeats();
        let mut open_dialogs = FuturesUnordered::new();

        let outcome = loop {
            let signal = tokio::select! {
                biased;
                () = self.context.ct.cancelled() => {
                    break Err(ErrorData::internal_error("the request was cancelled", None));
                }
                Some(signal) = async { call.first_signal.take() } => signal,
                Some(signal) = call.signals.recv() => signal,
                Some(()) = open_dialogs.next() => continue,
                outcome = &mut call.outcome => break Ok(outcome),
            };

            match signal {
                Signal::Notice(notice) => self.pass_on(notice).await,
                Signal::Ask(question) if !client_repeats => {
                    open_dialogs.push(self.elicit(question))
                }
                Signal::Ask(question) => match continuation.take_reply(&question) {
                    Some(reply) if !question.is_approval => question.answer(reply),
                    _ => {
                        return self
                            .client
                            .parked
                            .park(call, question)
                            .map(CallProgress::NeedsInput);
                    }
                },
            }
        };

        while let Ok(Signal::Notice(notice)) = call.signals.try_recv() {
            self.pass_on(notice).await;
        }

        // With the call gone, each dialog that is still open withdraws itself.
        drop(call);
        let _ = tokio::time::timeout(WITHDRAWAL_TIME, open_dialogs.count()).await;

        Ok(CallProgress::Ended(outcome?))
    }

    /// Whether the client answers a question by repeating its request.
    fn client_repeats(&self) -> bool {
        self.context.protocol_version().is_some_and(|version| !version.has_initialize())
    }

    /// Whether the client can show forms. One that names no mode of elicitation can.
    fn shows_forms(&self, head: Option<&Parts>) -> bool {
        let hears_only_answers =
            head.and_then(|head| head.extensions.get()) == Some(&Accepted::Json);
        if hears_only_answers && !self.client_repeats() {
            return false;
        }

        let modes = self.context.client_capabilities().and_then(|client| client.elicitation);
        modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
    }

    /// Asks the client with a request of our own, and withdraws that if the call stops waiting.
    async fn elicit(&self, question: Elicitation) {
        let Elicitation { params, mut reply, .. } = question;
        let request =
            ServerRequest::CustomRequest(CustomRequest::new("elicitation/create", Some(params)));

        let sending =
            self.context.peer.send_cancellable_request(request, PeerRequestOptions::no_options());
        let Ok(mut handle) = sending.await else { return };

        tokio::select! {
            response = &mut handle.rx => {
                let answer = match response {
                    Ok(Ok(result)) => reply_in(&json!(result)),
                    _ => None,
                };
                let _ = reply.send(answer.unwrap_or(Reply::Cancelled));
            }
            () = reply.closed() => {
                let _ = handle.cancel(None).await;
            }
        }
    }

    /// Sends the client a provider's progress or log line, if it asked for those.
    async fn pass_on(&self, notice: Notice) {
        let (method, params) = match (notice, self.context.meta.get_progress_token()) {
            (Notice::Progress(progress), Some(token)) => {
                let mut params = json!({
                    "progressToken": token,
                    "progress": progress.done,
                    "total": progress.total,
                    "message": progress.message,
                });
                if let Some(fields) = params.as_object_mut() {
                    fields.retain(|_, value| !value.is_null());
                }
                ("notifications/progress", params)
            }
            (Notice::Log { level, data, .. }, _) if self.wants_log(&level) => {
                ("notifications/message", json!({ "level": level, "data": data }))
            }
            _ => return,
        };

        let notification = serde_json::from_value(json!({ "method": method, "params": params }))
            .unwrap_or_else(|_| {
                ServerNotification::CustomNotification(CustomNotification::new(
                    method,
                    Some(params),
                ))
            });

        // A client that has gone is noticed by the request's cancellation.
        let _ = self.context.peer.send_notification(notification).await;
    }

    fn wants_log(&self, level: &str) -> bool {
        let rank = |level: &str| LOG_LEVELS.iter().position(|known| *known == level);
        self.log_level.as_deref().is_some_and(|least| rank(level) >= rank(least))
    }
}
