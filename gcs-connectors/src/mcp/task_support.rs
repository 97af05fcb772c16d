//! Keeping what a server says of running a tool as a task, for which `rmcp`'s list of tools has no field.

use serde_json::Value;

const KEPT_AS: &str = "gcs/execution";

/// `message`, with each tool's `execution` moved into its `_meta` if it is a list of tools.
pub(super) fn keep(message: Vec<u8>) -> Vec<u8> {
    if memchr::memmem::find(&message, b"\"taskSupport\"").is_none() {
        return message;
    }

    let mut parsed: Value = serde_json::from_slice(&message).unwrap_or_default();
    let Some(Value::Array(tools)) = parsed.pointer_mut("/result/tools") else { return message };
    for tool in tools.iter_mut().filter(|tool| is_required(tool)) {
        if !tool["_meta"].is_object() {
            tool["_meta"] = Value::Null;
        }
        tool["_meta"][KEPT_AS] = tool["execution"].clone();
    }
    format!("{parsed}\n").into()
}

/// Whether the server refuses a plain call of `tool`.
pub(super) fn is_required(tool: &Value) -> bool {
    [&tool["execution"], &tool["_meta"][KEPT_AS]]
        .into_iter()
        .any(|execution| execution["taskSupport"] == "required")
}
