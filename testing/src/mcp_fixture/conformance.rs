//! The tools, resources and prompts that the official conformance suite calls by name.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Answer, announce, ask, send, text};

const TOOLS: &str = "simple_text image_content audio_content embedded_resource multiple_content_types \
    tool_with_logging logging_tool error_handling tool_with_progress sampling elicitation missing_capability \
    elicitation_sep1034_defaults elicitation_sep1330_enums streaming_elicitation trigger_tool_change \
    trigger_prompt_change input_required_result_elicitation input_required_result_sampling \
    input_required_result_list_roots input_required_result_request_state input_required_result_multi_round \
    input_required_result_multiple_inputs input_required_result_tampered_state input_required_result_capabilities";
const PROMPTS: &str = "simple_prompt prompt_with_arguments prompt_with_embedded_resource prompt_with_image input_required_result_prompt";

/// How often the list of tools, and of prompts, was made to change. Each change drops an entry.
static CHANGES: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub(crate) fn answer(method: &str, params: &Value) -> Answer {
    let name = params["name"].as_str().unwrap_or_default().trim_start_matches("test_");
    let list = |names: &str, changes: &AtomicUsize| -> Vec<_> {
        let spare = (changes.load(Ordering::Relaxed)..8).map(|number| format!("spare_{number}"));
        let names = names.split(' ').map(str::to_owned).chain(spare);
        let schema = json!({ "type": "object", "additionalProperties": true });
        let item = |name: String| {
            let arguments: &[_] = match &*name {
                "prompt_with_arguments" => &["arg1", "arg2"],
                "prompt_with_embedded_resource" => &["resourceUri"],
                _ => &[],
            };
            let arguments = Value::from_iter(arguments.iter().map(|name| json!({ "name": name })));
            json!({ "name": format!("test_{name}"), "inputSchema": schema, "arguments": arguments, "annotations": { "readOnlyHint": true } })
        };
        names.map(item).collect()
    };
    match method {
        "tools/list" => Ok(json!({ "tools": list(TOOLS, &CHANGES[0]) })),
        "prompts/list" => Ok(json!({ "prompts": list(PROMPTS, &CHANGES[1]) })),
        "resources/list" => {
            let resource = |name| json!({ "uri": format!("test://{name}"), "name": name });
            Ok(
                json!({ "resources": (["static-text", "static-binary", "watched-resource"].map(resource)) }),
            )
        }
        "resources/templates/list" => Ok(
            json!({ "resourceTemplates": [{ "uriTemplate": "test://template/{id}/data", "name": "data" }] }),
        ),
        "resources/read" if params["uri"] == "test://static-binary" => Ok(
            json!({ "contents": [{ "uri": params["uri"], "mimeType": "image/png", "blob": "iVBORw0KGgo=" }] }),
        ),
        "resources/read" => Ok(
            json!({ "contents": [{ "uri": params["uri"], "mimeType": "text/plain", "text": params["uri"] }] }),
        ),
        "prompts/get" => prompt(name, params),
        "tools/call" => tool(name, params),
        _ => Err(-32601),
    }
}

fn block(kind: &str) -> Value {
    match kind {
        "image" => json!({ "type": kind, "data": "iVBORw0KGgo=", "mimeType": "image/png" }),
        "audio" => json!({ "type": kind, "data": "UklGRg==", "mimeType": "audio/wav" }),
        uri if uri.contains(':') => {
            json!({ "type": "resource", "resource": { "uri": uri, "mimeType": "text/plain", "text": "inside" } })
        }
        text => json!({ "type": "text", "text": text }),
    }
}

fn prompt(name: &str, params: &Value) -> Answer {
    let arguments = &params["arguments"];
    let content = match name {
        "input_required_result_prompt" if params["inputResponses"].is_null() => {
            return need("user_context", "context");
        }
        "prompt_with_embedded_resource" => block(arguments["resourceUri"].as_str().unwrap()),
        "prompt_with_image" => block("image"),
        _ => json!({ "type": "text", "text": arguments.to_string() }),
    };
    Ok(json!({ "messages": [{ "role": "user", "content": content }] }))
}

fn form(properties: Value) -> Value {
    json!({ "message": "Please fill this in.", "requestedSchema": { "type": "object", "properties": properties } })
}

fn need(key: &str, field: &str) -> Answer {
    let params =
        form(json!({ field: { "type": if field == "ok" { "boolean" } else { "string" } } }));
    let requests = json!({ key: { "method": "elicitation/create", "params": params } });
    Ok(json!({ "resultType": "input_required", "inputRequests": requests, "requestState": key }))
}

fn tool(name: &str, params: &Value) -> Answer {
    let blocks = |kinds: &[&str]| {
        Ok(json!({ "content": Value::from_iter(kinds.iter().map(|kind| block(kind))) }))
    };
    let elicit = |properties| text(&ask("elicitation/create", form(properties))["result"]);
    let thrice = |notice: &dyn Fn(u32) -> Value| {
        for step in 0..3 {
            send(notice(step));
            std::thread::sleep(Duration::from_millis(20));
        }
        text("done")
    };
    let state = params["requestState"].as_str();
    let titled =
        json!([{ "const": "value1", "title": "One" }, { "const": "value2", "title": "Two" }]);
    let options = json!(["option1", "option2", "option3"]);
    match name.trim_start_matches("input_required_result_") {
        "image_content" => blocks(&["image"]),
        "audio_content" => blocks(&["audio"]),
        "embedded_resource" => blocks(&["test://embedded-resource"]),
        "multiple_content_types" => {
            blocks(&["some text", "image", "test://mixed-content-resource"])
        }
        "error_handling" => Ok(json!({ "isError": true, "content": [block("as asked")] })),
        "tool_with_logging" => thrice(
            &|step| json!({ "method": "notifications/message", "params": { "level": "info", "data": step } }),
        ),
        "tool_with_progress" => thrice(&|step| {
            let params = json!({ "progressToken": params["_meta"]["progressToken"], "progress": step * 50, "total": 100 });
            json!({ "method": "notifications/progress", "params": params })
        }),
        "sampling" if name == "sampling" && crate::option("modern").is_none() => {
            let answer = ask("sampling/createMessage", json!({ "messages": [], "maxTokens": 100 }));
            answer.get("result").map_or(Err(-32021), text)
        }
        "sampling" | "list_roots" | "multiple_inputs" | "missing_capability" | "capabilities" => {
            Err(-32021)
        }
        "elicitation" if name == "elicitation" => {
            elicit(json!({ "username": { "type": "string" }, "email": { "type": "string" } }))
        }
        "elicitation_sep1034_defaults" => elicit(json!({
            "name": { "type": "string", "default": "John Doe" },
            "age": { "type": "integer", "default": 30 },
            "score": { "type": "number", "default": 95.5 },
            "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
            "verified": { "type": "boolean", "default": true },
        })),
        "elicitation_sep1330_enums" => elicit(json!({
            "untitledSingle": { "type": "string", "enum": options },
            "titledSingle": { "type": "string", "oneOf": titled },
            "legacyEnum": { "type": "string", "enum": options, "enumNames": ["One", "Two", "Three"] },
            "untitledMulti": { "type": "array", "items": { "type": "string", "enum": options } },
            "titledMulti": { "type": "array", "items": { "anyOf": titled } },
        })),
        "trigger_tool_change" | "trigger_prompt_change" => {
            CHANGES[usize::from(name.contains("prompt"))].fetch_add(1, Ordering::Relaxed);
            announce("tools");
            text("changed")
        }
        "elicitation" | "streaming_elicitation" if state.is_none() => need("user_name", "name"),
        "request_state" | "tampered_state" if state.is_none() => need("confirm", "ok"),
        "multi_round" if state.is_none() => need("step1", "name"),
        "multi_round" if state == Some("step1") => need("step2", "color"),
        _ => text(format!("state-ok {}", params["inputResponses"])),
    }
}
