//! What a server sends unasked: progress, log lines, notices of change, and its own requests.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use gcs_intermediary::{Grant, Permit, Progress, Reply};
use parking_lot::Mutex;
use rmcp::model::{
    ClientConfig, ClientResult, CustomResult, ErrorCode, GetExtensions, GetMeta, JsonRpcMessage,
    ProgressToken, ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext, RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient, Service};
use serde_json::{Map, Value, json};

/// A call while it runs.
pub(super) struct Call {
    pub(super) permit: Permit,
    pub(super) began: Instant,
    /// Read while a question is put through this call, which must then not end.
    pub(super) questions: tokio::sync::RwLock<()>,
}

/// Marks a request as the one that carries out a call.
#[derive(Clone)]
pub(super) struct OnBehalfOf(pub(super) Weak<Call>);

#[derive(Clone)]
pub(super) struct Listener {
    grant: Grant,
    info: ClientConfig,
    /// The calls that are running, by their progress tokens.
    calls: Arc<Mutex<HashMap<ProgressToken, Weak<Call>>>>,
}

impl Listener {
    pub(super) fn new(grant: Grant) -> Self {
        let mut info = ClientConfig::default();
        info.client_info = rmcp::model::Implementation::new("gcs", env!("CARGO_PKG_VERSION"));
        info.protocol_version = rmcp::model::ProtocolVersion::V_2025_11_25;
        // Always declared, because some servers offer other tools to clients that lack it.
        info.capabilities =
            serde_json::from_value(json!({ "elicitation": { "form": {} } })).unwrap_or_default();
        Self { grant, info, calls: Arc::default() }
    }

    /// Older revisions do not say which call a question or a log line belongs to. It goes to the
    /// latest of those that are running, unless that could show one user another's data.
    fn likely_call(&self) -> Option<Arc<Call>> {
        let mut running: Vec<_> = self.calls.lock().values().filter_map(Weak::upgrade).collect();
        running.sort_by_key(|call| call.began);
        let one = running.pop()?;
        running
            .iter()
            .all(|other| other.permit.caller().user == one.permit.caller().user)
            .then_some(one)
    }

    fn on_notification(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ProgressNotification(notice) => {
                let params = &notice.params;
                let call = self.calls.lock().get(&params.progress_token).and_then(Weak::upgrade);
                let mut progress = Progress::new(params.progress, params.total);
                progress.message.clone_from(&params.message);
                call.inspect(|call| call.permit.report(progress));
            }
            ServerNotification::LoggingMessageNotification(notice) => {
                let mut params = json!(notice.params);
                let data = params["data"].take();
                self.likely_call().inspect(|call| {
                    call.permit.log(params["level"].as_str().unwrap_or("info"), data)
                });
            }
            ServerNotification::ToolListChangedNotification(_)
            | ServerNotification::PromptListChangedNotification(_)
            | ServerNotification::ResourceListChangedNotification(_) => self.grant.report_change(),
            _ => {}
        }
    }
}

/// The answer to the elicitation `params`, with the defaults of the fields that were left out.
pub(super) async fn elicit(call: Option<&Permit>, key: &str, params: &Value) -> Value {
    let schema = &params["requestedSchema"];
    let reply = match call.filter(|_| schema.is_object()) {
        Some(call) => {
            call.ask(key, params["message"].as_str().unwrap_or_default(), schema.clone()).await
        }
        None => Reply::Declined,
    };
    match reply {
        Reply::Accepted(given) => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            let value = |(name, field): (&String, &Value)| {
                Some((name.clone(), given.get(name).or(field.get("default"))?.clone()))
            };
            json!({ "action": "accept", "content": fields.filter_map(value).collect::<Map<_, _>>() })
        }
        Reply::Declined => json!({ "action": "decline" }),
        _ => json!({ "action": "cancel" }),
    }
}

impl Service<RoleClient> for Listener {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request.method() {
            "ping" => Ok(ClientResult::empty(())),
            "elicitation/create" => {
                let (call, params) = (self.likely_call(), &json!(request)["params"]);
                let _asking = call.as_ref().map(|call| call.questions.try_read());
                let asking = elicit(call.as_ref().map(|call| &call.permit), "input", params);
                let answer = context
                    .ct
                    .run_until_cancelled(asking)
                    .await
                    .unwrap_or(json!({ "action": "cancel" }));
                Ok(ClientResult::CustomResult(CustomResult(answer)))
            }
            _ => Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                "this client offers no sampling and no roots",
                None,
            )),
        }
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        self.info.clone()
    }
}

/// Hears notifications as they come off the wire. `rmcp` hands them to tasks of their own, where
/// the last progress of a call could be overtaken by its result.
pub(super) struct ListeningTransport<T>(pub(super) T, pub(super) Listener);

impl<T: Transport<RoleClient>> Transport<RoleClient> for ListeningTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(sent) = &message
            && let Some(OnBehalfOf(call)) = sent.request.extensions().get()
            && let Some(token) = sent.request.get_meta().get_progress_token()
        {
            let mut calls = self.1.calls.lock();
            calls.retain(|_, call| call.strong_count() > 0);
            calls.insert(token, Weak::clone(call));
        }
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        let message = self.0.receive().await?;
        if let JsonRpcMessage::Notification(heard) = &message {
            self.1.on_notification(&heard.notification);
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.0.close()
    }
}
