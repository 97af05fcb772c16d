//! Tools and results as a model gets them.

mod listing;
mod pages;
mod privacy;
mod results;
mod scripts;

use std::sync::{Arc, Mutex};

use gcs_connectors::{NativeConnector, NativeFunction};
use gcs_contract::{CallStatus, Caller, OperationClass, Pattern, PrivacyScope, ToolProposal};
use gcs_host::{ToolReply, Toolbox, ToolboxSettings};
use gcs_intermediary::{
    Admin, Answer, Builder, CallRequest, Connector, Intermediary, Limits, Reviewer,
};
use serde_json::{Map, Value, json};

use crate::fixtures::assert_says;

/// A toolbox with `lab_echo`, which returns its `value`, and `lab_save`, which keeps it.
struct Bench {
    toolbox: Toolbox,
    tools: Intermediary,
    admin: Admin,
    saved: Arc<Mutex<Vec<Value>>>,
}

impl Bench {
    async fn new() -> Self {
        Self::with(|_| ()).await
    }

    async fn limited(adjust: impl FnOnce(&mut Limits)) -> Self {
        Self::with(|settings| adjust(&mut settings.limits)).await
    }

    async fn with(adjust: impl FnOnce(&mut ToolboxSettings)) -> Self {
        let mut settings = ToolboxSettings::default();
        adjust(&mut settings);
        let (tools, admin) = Builder::new().limits(settings.limits.clone()).build().unwrap();

        let saved = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&saved);
        let echo = async |mut given: Map<String, Value>| Ok::<_, String>(given.remove("value"));
        let save = move |given: Map<String, Value>| {
            kept.lock().unwrap().push(given["value"].clone());
            async { Ok::<_, String>(()) }
        };
        let public = |function: NativeFunction| {
            function.adjust(|contract| {
                contract.privacy.default_scope = PrivacyScope::Public;
                contract.privacy.supported_scopes = [PrivacyScope::Public].into();
            })
        };
        let lab = NativeConnector::new("lab")
            .unwrap()
            .with(public(NativeFunction::new(
                "lab.echo",
                OperationClass::Read,
                "Returns its value.",
                echo,
            )))
            .with(public(NativeFunction::new(
                "lab.save",
                OperationClass::Write,
                "Keeps its value.",
                save,
            )));

        let bench = Self {
            toolbox: Toolbox::new(tools.clone()).with_settings(settings),
            tools,
            admin,
            saved,
        };
        bench.add(lab).await;
        bench
    }

    async fn add(&self, connector: impl Connector) {
        let report = self.admin.add_connector(connector).await.unwrap();
        assert!(report.skipped.is_empty(), "{report:?}");
        self.admin
            .approve(&self.admin.proposed(&Pattern::all()).await.unwrap(), &owner())
            .await
            .unwrap();
    }

    async fn call(&self, name: &str, arguments: Value) -> ToolReply {
        self.call_as(ann(), name, arguments).await
    }

    async fn call_as(&self, caller: Caller, name: &str, arguments: Value) -> ToolReply {
        self.toolbox.call(CallRequest::new(caller, ToolProposal::new(name, arguments))).await
    }

    async fn script(&self, code: &str) -> ToolReply {
        self.call("run_script", json!({ "code": code })).await
    }

    async fn answer(&self, reply: &ToolReply, answer: Answer) {
        let id = reply.outcome.as_ref().unwrap().approval_id.as_ref().unwrap();
        self.admin.answer(id, &answer).await.unwrap();
    }

    fn saved(&self) -> Value {
        json!(*self.saved.lock().unwrap())
    }

    /// The connectors whose private data any session holds.
    async fn labels(&self) -> Vec<String> {
        let sessions = self.admin.sessions().list().await.unwrap();
        sessions
            .iter()
            .flat_map(|session| &session.labels.held)
            .map(|label| label.source.to_string())
            .collect()
    }
}

fn owner() -> Reviewer {
    Reviewer::admin("owner")
}

/// Her model is remote.
fn ann() -> Caller {
    Caller::new("ann").in_session("chat")
}

fn status(reply: &ToolReply) -> CallStatus {
    reply.outcome.as_ref().unwrap_or_else(|| panic!("{reply:?}")).status
}

/// All that a model reads of it.
fn said(reply: &ToolReply) -> String {
    format!("{}\n{}", reply.result.text, reply.result.caution.as_deref().unwrap_or_default())
}

/// The cursor that its advice names.
fn advised_cursor(reply: &ToolReply) -> String {
    said(reply)
        .split("the cursor \"")
        .nth(1)
        .unwrap_or_else(|| panic!("{}", said(reply)))
        .split('"')
        .next()
        .unwrap()
        .into()
}
