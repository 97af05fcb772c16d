//! A `tools/call` that has nothing for `rmcp` to check.

use rmcp::model::{
    CallToolRequestMethod, JsonObject, JsonRpcVersion2_0, ProgressToken, RequestId,
    RequestMetaObject,
};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message<'a> {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    #[serde(borrow)]
    params: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlainParams {
    pub(super) name: String,
    #[serde(default)]
    pub(super) arguments: JsonObject,
    #[serde(default, rename = "_meta")]
    pub(super) meta: RequestMetaObject,
}

/// `None` for any other message, and for one that is in any way unusual.
pub(super) fn parse(bytes: &[u8]) -> Option<(RequestId, PlainParams)> {
    let message: Message<'_> = parse_object(bytes)?;
    let params: PlainParams = parse_object(message.params.get().as_bytes())?;

    let is_for_protocol = params.meta.keys().any(|key| key.starts_with("io.modelcontextprotocol/"));
    (!is_for_protocol).then_some((message.id, params))
}

/// Serde would also take a list for a struct.
fn parse_object<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    bytes.trim_ascii_start().starts_with(b"{").then(|| serde_json::from_slice(bytes).ok())?
}

/// What `rmcp` gets for a call that is running already. With the client's own bytes, it could find a
/// reason to refuse a call that was sent.
pub(super) fn stand_in(id: &RequestId, progress_token: Option<ProgressToken>) -> Vec<u8> {
    let mut params = json!({ "name": "running" });
    if let Some(token) = progress_token {
        params["_meta"] = json!({ "progressToken": token });
    }
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
        .to_string()
        .into()
}
