//! A bare JSON-RPC client of `gcs serve`, which sees exactly what is on the wire.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout};

use crate::fixtures::Gcs;

const FOR_RESULTS: [&str; 3] = ["read_result", "next_page", "run_script"];
pub(crate) const OLD: &str = "2025-11-25";
pub(crate) const NEW: &str = "2026-07-28";

pub(crate) struct Client {
    pub(crate) process: Child,
    pub(crate) input: Option<ChildStdin>,
    output: Lines<BufReader<ChildStdout>>,
    /// What every request carries since 2026-07-28.
    pub(crate) meta: Value,
    last_id: u64,
    /// What the user does with each form, if the client can show one.
    pub(crate) form_answer: Value,
    pub(crate) forms: Vec<Value>,
    /// Notifications, and responses that nobody has asked for yet.
    pub(crate) inbox: Vec<Value>,
    pub(crate) instructions: String,
}

impl Client {
    /// A client of the older revision that shows no forms.
    pub(crate) async fn plain(gcs: &Gcs) -> Self {
        Self::start(gcs, "serve --approval-wait 0", OLD, Value::Null).await
    }

    /// The server's standard error goes to the file `stderr`.
    pub(crate) async fn start(gcs: &Gcs, line: &str, revision: &str, form_answer: Value) -> Self {
        let stderr = std::fs::File::create(gcs.path("stderr")).unwrap();
        Self::through(gcs.command(line).stderr(stderr), revision, form_answer).await
    }

    pub(crate) async fn through(
        command: &mut tokio::process::Command,
        revision: &str,
        form_answer: Value,
    ) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) =
            (process.stdin.take(), BufReader::new(process.stdout.take().unwrap()).lines());
        let features = if form_answer.is_null() { json!({}) } else { json!({ "elicitation": {} }) };
        let (meta, forms, inbox) = (json!({}), Vec::new(), Vec::new());
        let mut client = Self {
            process,
            input,
            output,
            meta,
            last_id: 0,
            form_answer,
            forms,
            inbox,
            instructions: String::new(),
        };
        let greeting = if revision == NEW {
            client.meta = json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": features,
            });
            client.request("server/discover", json!({})).await
        } else {
            let info = json!({ "name": "test", "version": "1" });
            let hello = json!({ "protocolVersion": revision, "capabilities": features, "clientInfo": info });
            let greeting = client.request("initialize", hello).await;
            assert_eq!(greeting["protocolVersion"], revision);
            client.write(json!({ "method": "notifications/initialized" })).await;
            greeting
        };
        client.instructions = greeting["instructions"].as_str().unwrap_or_default().into();
        client
    }

    pub(crate) async fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub(crate) async fn send(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        params["_meta"] = self.meta.clone();
        params["_meta"]["progressToken"] = self.last_id.into();
        self.write(json!({ "id": self.last_id, "method": method, "params": params })).await;
        self.last_id
    }

    /// Takes the first message that `wanted` accepts, and meanwhile fills in forms.
    pub(crate) async fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.inbox.iter().position(&wanted) {
                return self.inbox.remove(at);
            }
            let line = tokio::time::timeout(Duration::from_secs(40), self.output.next_line()).await;
            let message: Value = serde_json::from_str(&line.unwrap().unwrap().unwrap()).unwrap();
            if message["method"] == "elicitation/create" {
                self.forms.push(message["params"].clone());
                self.write(json!({ "id": message["id"], "result": self.form_answer })).await;
            } else {
                self.inbox.push(message);
            }
        }
    }

    /// The result, or the error.
    pub(crate) async fn response(&mut self, id: u64) -> Value {
        let response = self.receive(|message| message["id"] == id).await;
        response.get("result").unwrap_or(&response["error"]).clone()
    }

    pub(crate) async fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params).await;
        self.response(id).await
    }

    /// Repeats the call for as long as the server needs input.
    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut params = json!({ "name": name, "arguments": arguments });
        loop {
            let result = self.request("tools/call", params.clone()).await;
            let Some(requests) = result["inputRequests"].as_object() else { return result };
            self.forms.extend(requests.values().map(|request| request["params"].clone()));
            params["inputResponses"] =
                requests.keys().map(|key| (key, self.form_answer.clone())).collect();
            params["requestState"] = result["requestState"].clone();
        }
    }

    pub(crate) async fn text(&mut self, name: &str) -> String {
        text_of(&self.call(name, json!({})).await).to_owned()
    }

    pub(crate) async fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({})).await["tools"].as_array().unwrap().clone()
    }

    /// The names of its tools, but those that only serve the others' results.
    pub(crate) async fn names(&mut self) -> Vec<String> {
        let tools = self.tools().await;
        let names = tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned());
        names.filter(|name| !FOR_RESULTS.contains(&name.as_str())).collect()
    }
}

pub(crate) fn text_of(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

pub(crate) fn status(result: &Value) -> &str {
    result["_meta"]["gcs/status"].as_str().unwrap_or_else(|| panic!("no status in {result}"))
}
