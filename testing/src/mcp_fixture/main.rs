//! An MCP server on standard input and output that misbehaves on request. It uses no MCP library,
//! so that it shares no assumption with the client under test.
//!
//! Options: `modern` also speaks 2026-07-28; `silent` and `brittle` ignore, or die of, that
//! revision's probe; `mute` answers nothing; `stubborn` outlives its input; `revision=DATE` is
//! what it answers the handshake with; `conformance` offers what the official suite expects;
//! `tools=FILE` offers that file's tools and announces its changes; `log=FILE` records each method;
//! `lapsing` ends each subscription at once; `http` listens on loopback instead, and prints where.
#![expect(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

mod behaviours;
mod conformance;
mod http;

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, mpsc};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

/// A result, or an error's code.
type Answer = Result<Value, i32>;

static WAITING: LazyLock<Mutex<HashMap<String, mpsc::Sender<Value>>>> =
    LazyLock::new(Mutex::default);
/// The `_meta` of notices, once the client listens as 2026-07-28 has it.
static SUBSCRIPTION: Mutex<Value> = Mutex::new(Value::Null);

fn option(name: &str) -> Option<String> {
    std::env::args()
        .find_map(|word| Some(word.strip_prefix(name)?.trim_start_matches('=').to_owned()))
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    drop(writeln!(std::io::stdout().lock(), "{message}"));
}

/// Asks the client, and returns its whole response.
fn ask(method: &str, params: Value) -> Value {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let (id, (sender, response)) =
        (format!("s{}", NEXT.fetch_add(1, Ordering::Relaxed)), mpsc::channel());
    WAITING.lock().unwrap().insert(id.clone(), sender);
    send(json!({ "id": id, "method": method, "params": params }));
    response.recv().unwrap()
}

fn log(what: &str, detail: &str) {
    if let Some(path) = option("log") {
        let mut file = fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{what} {detail}\n").as_bytes()).unwrap();
    }
}

fn text(text: impl ToString) -> Answer {
    Ok(json!({ "content": [{ "type": "text", "text": text.to_string() }] }))
}

fn main() {
    if option("http").is_some() {
        return http::serve();
    }
    println!("Starting up. This line is not JSON.");
    if let Some(path) = option("tools") {
        thread::spawn(move || announce_changes(&path));
    }
    for line in std::io::stdin().lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let Some(method) = message["method"].as_str().map(str::to_owned) else {
            drop(
                WAITING
                    .lock()
                    .unwrap()
                    .remove(message["id"].as_str().unwrap())
                    .unwrap()
                    .send(message),
            );
            continue;
        };
        log(&method, message["params"]["name"].as_str().unwrap_or_default());
        let is_probe = method == "server/discover";
        if is_probe && option("brittle").is_some() {
            std::process::exit(3);
        }
        if message["id"].is_null()
            || option("mute").is_some()
            || (is_probe && option("silent").is_some())
        {
            continue;
        }
        thread::spawn(move || respond(&method, &message));
    }
    if option("stubborn").is_some() {
        thread::sleep(Duration::from_secs(600));
    }
}

fn respond(method: &str, message: &Value) {
    let (id, params) = (&message["id"], &message["params"]);
    let changing = json!({ "listChanged": true });
    let features = json!({ "tools": changing, "prompts": {}, "resources": {}, "logging": {} });
    let info = json!({ "name": "fixture", "version": "1" });
    let answer = match method {
        "initialize" => {
            let version = option("revision").unwrap_or("2025-11-25".into());
            let instructions =
                option("instructions").map(|path| std::fs::read_to_string(path).unwrap());
            Ok(
                json!({ "protocolVersion": version, "capabilities": features, "serverInfo": info, "instructions": instructions }),
            )
        }
        "server/discover" if option("modern").is_some() => Ok(
            json!({ "supportedVersions": ["2026-07-28"], "capabilities": features, "ttlMs": 0, "cacheScope": "private" }),
        ),
        "subscriptions/listen" => {
            let meta = json!({ "io.modelcontextprotocol/subscriptionId": id });
            let params = json!({ "notifications": params["notifications"], "_meta": meta });
            *SUBSCRIPTION.lock().unwrap() = meta;
            send(json!({ "method": "notifications/subscriptions/acknowledged", "params": params }));
            if option("lapsing").is_none() {
                return;
            }
            Ok(json!({ "_meta": params["_meta"] }))
        }
        "tools/call" if params["name"] == "get_raw" => {
            return println!(
                r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#,
                params["arguments"]["result"].as_str().unwrap()
            );
        }
        "ping" => Ok(json!({})),
        _ if option("conformance").is_some() => conformance::answer(method, params),
        _ => behaviours::answer(method, params),
    };
    send(match answer {
        Ok(mut result) => {
            if params["_meta"].get("io.modelcontextprotocol/protocolVersion").is_some()
                && result["resultType"].is_null()
            {
                result["resultType"] = "complete".into();
            }
            json!({ "id": id, "result": result })
        }
        Err(code) => {
            json!({ "id": id, "error": { "code": code, "message": "the fixture says no" } })
        }
    });
}

fn announce_changes(path: &str) {
    let mut seen = fs::read(path).ok();
    loop {
        thread::sleep(Duration::from_millis(20));
        let now = fs::read(path).ok();
        if std::mem::replace(&mut seen, now) != seen {
            (0..5).for_each(|_| announce("tools"));
        }
    }
}

fn announce(list: &str) {
    let meta = SUBSCRIPTION.lock().unwrap().clone();
    let params = if meta.is_null() { json!({}) } else { json!({ "_meta": meta }) };
    send(json!({ "method": format!("notifications/{list}/list_changed"), "params": params }));
}
