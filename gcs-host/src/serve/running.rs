//! Driving one call for one request, and asking the client in the way that its revision demands.
//!
//! Before 2026-07-28 a server sends a request of its own. Since then it answers "input required",
//! and the client repeats its request with the answer; meanwhile the call is parked here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};
use gcs_contract::{Caller, Salt, ToolProposal};
use gcs_intermediary::{CallOutcome, CallRequest, Notice, Reply};
use parking_lot::Mutex;
use rmcp::model::{
    CustomNotification, CustomRequest, InputRequiredResult, InputResponses, ServerNotification,
    ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleServer};
use serde_json::json;
use tokio::sync::mpsc;

use super::McpServer;
use super::relay::{Ask, Relay, Signal, reply_in};

const MAX_PARKED: usize = 256;
const PARKING_TIME: Duration = Duration::from_secs(15 * 60);
const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// One caller's calls that wait for the client to repeat them, by their `requestState`.
#[derive(Clone, Default)]
pub(super) struct Parking(Arc<Mutex<HashMap<String, (Running, Ask)>>>);

struct Running {
    call: BoxFuture<'static, CallOutcome>,
    signals: mpsc::Receiver<Signal>,
    /// What was asked for. A repeat must ask for the same.
    proposal: ToolProposal,
}

pub(super) enum Turn {
    Ended(Box<CallOutcome>),
    NeedsInput(InputRequiredResult),
}

/// One request that stands for a call.
pub(super) struct Visit<'a> {
    pub(super) server: &'a McpServer,
    pub(super) caller: &'a Caller,
    pub(super) parking: &'a Parking,
    pub(super) context: RequestContext<RoleServer>,
    /// The least level of the provider's log lines that the client wants.
    pub(super) log_level: Option<String>,
    pub(super) state: Option<String>,
    pub(super) answers: InputResponses,
}

impl Visit<'_> {
    pub(super) async fn drive(mut self, proposal: ToolProposal) -> Result<Turn, ErrorData> {
        let mut running = match self.state.take() {
            None => self.begin(proposal),
            Some(state) => {
                let (running, ask) = self.parking.take(&state, &proposal)?;
                match self.answers.remove(&ask.key).as_ref().and_then(reply_in) {
                    Some(reply) => drop(ask.reply.send(reply)),
                    None => return self.parking.park(running, ask),
                }
                running
            }
        };
        let repeats =
            self.context.protocol_version().is_some_and(|version| !version.has_initialize());
        let (context, mut asking) = (&self.context, FuturesUnordered::new());
        let outcome = loop {
            let signal = tokio::select! {
                biased;
                () = context.ct.cancelled() => break Err(ErrorData::internal_error("the request was cancelled", None)),
                Some(signal) = running.signals.recv() => signal,
                Some(()) = asking.next() => continue,
                outcome = &mut running.call => break Ok(outcome),
            };
            match signal {
                Signal::Notice(notice) => pass_on(notice, context, self.log_level.as_deref()).await,
                Signal::Ask(ask) if !repeats => asking.push(elicit(ask, context)),
                Signal::Ask(ask) => match self.answers.remove(&ask.key).as_ref().and_then(reply_in)
                {
                    Some(reply) if !ask.is_approval => drop(ask.reply.send(reply)),
                    _ => return self.parking.park(running, ask),
                },
            }
        };
        while let Ok(Signal::Notice(notice)) = running.signals.try_recv() {
            pass_on(notice, context, self.log_level.as_deref()).await;
        }
        drop(running);
        // Dialogs that are still open are withdrawn.
        drop(tokio::time::timeout(Duration::from_millis(200), asking.count()).await);
        outcome.map(|outcome| Turn::Ended(Box::new(outcome)))
    }

    fn begin(&self, proposal: ToolProposal) -> Running {
        let elicitation = self.context.client_capabilities().and_then(|all| all.elicitation);
        let can_ask = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
        let (sender, signals) = mpsc::channel(64);
        let settings = &self.server.settings;
        let relay = Relay { signals: sender, settings: Arc::clone(settings) };
        let mut named = proposal.clone().with_id(self.context.id.to_string());
        named.reason =
            self.context.meta.get("gcs/reason").and_then(|it| it.as_str()).map(Into::into);

        let request = CallRequest::new(self.caller.clone(), named);
        let request = match self.server.right_to_answer.as_ref().filter(|_| can_ask) {
            Some(right) if settings.approve_in_client => {
                request.with_answering_attendant(right, relay.clone()).with_approver(right, relay)
            }
            Some(right) => {
                request.with_answering_attendant(right, relay).waiting_up_to(settings.approval_wait)
            }
            None => request.with_attendant(relay).waiting_up_to(settings.approval_wait),
        };
        let tools = Arc::clone(&self.server.tools);
        Running { call: Box::pin(async move { tools.call(request).await }), signals, proposal }
    }
}

impl Parking {
    fn park(&self, running: Running, ask: Ask) -> Result<Turn, ErrorData> {
        let failed = |why: &str| ErrorData::internal_error(why.to_owned(), None);
        let state = Salt::generate().map_err(|error| failed(error.message()))?.to_string();
        let request = json!({ "method": "elicitation/create", "params": ask.params });
        let result = json!({ "resultType": "input_required", "inputRequests": { &ask.key: request }, "requestState": state });
        let result = serde_json::from_value(result)
            .map_err(|_| failed("the provider's question is malformed"))?;
        let mut parked = self.0.lock();
        if parked.len() >= MAX_PARKED {
            return Err(failed("too many calls wait for input"));
        }
        parked.insert(state.clone(), (running, ask));
        let all = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            tokio::time::sleep(PARKING_TIME).await;
            drop(all.upgrade().and_then(|all| all.lock().remove(&state)));
        });
        Ok(Turn::NeedsInput(result))
    }

    fn take(&self, state: &str, proposal: &ToolProposal) -> Result<(Running, Ask), ErrorData> {
        let mut parked = self.0.lock();
        let is_same = parked.get(state).is_some_and(|(running, _)| running.proposal == *proposal);
        let unknown = "requestState is unknown, was used, or belongs to another request; send the request without it";
        is_same
            .then(|| parked.remove(state))
            .flatten()
            .ok_or_else(|| ErrorData::invalid_params(unknown, None))
    }
}

async fn elicit(Ask { params, mut reply, .. }: Ask, context: &RequestContext<RoleServer>) {
    let request =
        ServerRequest::CustomRequest(CustomRequest::new("elicitation/create", Some(params)));
    let Ok(mut handle) =
        context.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await
    else {
        return;
    };
    tokio::select! {
        answer = &mut handle.rx => {
            let answer = answer.ok().and_then(Result::ok).and_then(|answer| reply_in(&json!(answer)));
            drop(reply.send(answer.unwrap_or(Reply::Cancelled)));
        }
        () = reply.closed() => drop(handle.cancel(None).await),
    }
}

async fn pass_on(notice: Notice, context: &RequestContext<RoleServer>, log_level: Option<&str>) {
    let rank = |level: &str| LOG_LEVELS.iter().position(|known| *known == level);
    let (method, params) = match (notice, context.meta.get_progress_token()) {
        (Notice::Progress(progress), Some(token)) => {
            let mut params = json!({ "progressToken": token, "progress": progress.done, "total": progress.total, "message": progress.message });
            params
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|_, value| !value.is_null()));
            ("notifications/progress", params)
        }
        (Notice::Log { level, data, .. }, _)
            if log_level.is_some_and(|least| rank(&level) >= rank(least)) =>
        {
            ("notifications/message", json!({ "level": level, "data": data }))
        }
        _ => return,
    };
    let notification = serde_json::from_value(json!({ "method": method, "params": params }))
        .unwrap_or_else(|_| {
            ServerNotification::CustomNotification(CustomNotification::new(method, Some(params)))
        });
    // A client that has gone is noticed by the request's cancellation.
    drop(context.peer.send_notification(notification).await);
}
