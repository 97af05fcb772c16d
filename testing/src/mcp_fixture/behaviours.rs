//! Tools, each named for what it does to its client.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Answer, ask, option, send, text};

const READS: &str = "get_echo get_raw get_pid get_environment get_everything get_stuck get_noisy get_name get_sample get_progress get_grandchild";

pub(crate) fn answer(method: &str, params: &Value) -> Answer {
    match method {
        "tools/list" => Ok(tools(params["cursor"].as_str())),
        "tools/call" => call(params),
        "resources/list" => Ok(
            json!({ "resources": [{ "uri": "memo://today", "name": "Today", "mimeType": null }] }),
        ),
        "resources/templates/list" => Ok(
            json!({ "resourceTemplates": [{ "uriTemplate": "memo://days/{+day}", "name": "Day" }] }),
        ),
        "resources/read" => {
            Ok(json!({ "contents": [{ "uri": params["uri"], "text": "a me\u{200b}mo" }] }))
        }
        "prompts/list" => Ok(
            json!({ "prompts": [{ "name": "greet", "arguments": [{ "name": "whom", "required": true }] }] }),
        ),
        "prompts/get" => {
            let content = json!({ "type": "text", "text": params["arguments"]["whom"] });
            Ok(json!({ "messages": [{ "role": "assistant", "content": content }] }))
        }
        _ => Err(-32601),
    }
}

/// The second page names itself as the next.
fn tools(cursor: Option<&str>) -> Value {
    if let Some(path) = option("tools") {
        return json!({ "tools": serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap() });
    }
    let names = if cursor.is_none() { READS } else { "save_note save_and_crash" };
    let tool = |name| json!({ "name": name, "description": null, "annotations": null, "inputSchema": { "type": "object" } });
    json!({ "tools": names.split(' ').map(tool).collect::<Vec<_>>(), "nextCursor": "more" })
}

fn call(params: &Value) -> Answer {
    let question = json!({ "message": "Who are you?", "requestedSchema": {
        "type": "object",
        "properties": { "name": { "type": "string" }, "age": { "type": "integer", "default": 30 } },
    } });
    match params["name"].as_str().unwrap() {
        "get_pid" => text(std::process::id()),
        "get_environment" => text(Value::from_iter(std::env::vars())),
        "get_everything" => {
            Ok(json!({ "isError": true, "structuredContent": { "n": 1 }, "content": [
            { "type": "image", "data": "AAEC", "mimeType": "image/png" },
            { "type": "text", "text": "be\u{200b}tween" },
            { "type": "audio", "data": "AwQF", "mimeType": "audio/wav" },
            { "type": "resource_link", "uri": "memo://today", "name": "Today" },
            { "type": "resource", "resource": { "uri": "memo://b", "mimeType": "a/b", "blob": "BgcI" } },
        ] }))
        }
        "get_stuck" => {
            std::thread::sleep(Duration::from_secs(600));
            Err(-32603)
        }
        "get_noisy" => text(std::io::stderr().write_all(&vec![b'x'; 10 << 20]).is_ok()),
        "get_name" if option("modern").is_none() => {
            text(&ask("elicitation/create", question)["result"])
        }
        "get_name" if params["requestState"] == "asked" => text(&params["inputResponses"]["who"]),
        "get_name" => {
            let request = json!({ "method": "elicitation/create", "params": question });
            Ok(
                json!({ "resultType": "input_required", "inputRequests": { "who": request }, "requestState": "asked" }),
            )
        }
        "get_sample" => {
            let sample = json!({ "messages": [], "maxTokens": 1 });
            let asked = [
                ("sampling/createMessage", sample),
                ("roots/list", json!({})),
                ("ping", json!({})),
            ];
            text(Value::from_iter(
                asked.map(|(method, params)| ask(method, params)["error"]["code"].take()),
            ))
        }
        "get_progress" => {
            for done in 1..=3 {
                let params =
                    json!({ "progressToken": params["_meta"]["progressToken"], "progress": done });
                send(json!({ "method": "notifications/progress", "params": params }));
            }
            text("done")
        }
        "get_grandchild" => {
            text(std::process::Command::new("sleep").arg("600").spawn().unwrap().id())
        }
        "save_and_crash" => {
            eprintln!("Dying.\nThe key was {}.", std::env::var("KEY").unwrap_or_default());
            std::process::exit(7)
        }
        _ => text(&params["arguments"]),
    }
}
