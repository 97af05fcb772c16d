//! Keeping a server's message from taking thirty times its size once it is parsed.

use std::collections::BTreeMap;

use gcs_contract::json::parsed_overhead;
use gcs_intermediary::Limits;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

/// The member by which a result says that it was thinned, and how.
pub(super) const THINNED: &str = "gcs/thinned";

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// `message`, with its structured content as text if it has too many values. If it still has, an
/// error takes its place.
pub(super) fn thin(message: Vec<u8>, limits: &Limits) -> Vec<u8> {
    if parsed_overhead(&message) <= limits.max_structure_bytes {
        return message;
    }
    // What is no object is not parsed any further either.
    let Ok(members) = serde_json::from_slice::<Members<'_>>(&message) else { return b"\n".into() };

    let is_listing = members.get("result").is_some_and(|result| is_listing(result));
    let thinned = without_structure(&members, limits).ok().flatten();
    let refusal =
        limits.check_structure(thinned.as_ref().unwrap_or(&message)).err().filter(|_| !is_listing);

    match (refusal, members.get("id").filter(|_| !members.contains_key("method"))) {
        (None, _) => thinned.unwrap_or_else(|| message.clone()),
        (Some(error), Some(id)) => {
            let error = json!({ "code": -32602, "message": error.message() });
            format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"error\":{error}}}\n").into()
        }
        (Some(_), None) => b"\n".into(),
    }
}

/// A list of tools is a description, and has the bounds of one.
fn is_listing(result: &RawValue) -> bool {
    serde_json::from_str::<Members<'_>>(result.get())
        .is_ok_and(|result| result.contains_key("tools") && !result.contains_key("content"))
}

fn without_structure(
    members: &Members<'_>,
    limits: &Limits,
) -> serde_json::Result<Option<Vec<u8>>> {
    let Some(result) = members.get("result") else { return Ok(None) };
    let mut result: Members<'_> = serde_json::from_str(result.get())?;
    let Some(structure) = result.remove("structuredContent") else { return Ok(None) };

    // Most servers give the same as text. For the others it becomes that.
    let has_content = result.get("content").is_some_and(|content| content.get().contains('{'));
    let content = (!has_content)
        .then(|| to_raw_value(&json!([{ "type": "text", "text": structure.get() }])))
        .transpose()?;
    result.extend(content.as_deref().map(|content| ("content".into(), content)));

    let note = format!(
        "its structured content is not given as a structure (limits.max_structure_bytes is {})",
        limits.max_structure_bytes
    );
    let meta = to_raw_value(&json!({ THINNED: note }))?;
    result.insert("_meta".into(), &meta);

    let result = to_raw_value(&result)?;
    let mut members = members.clone();
    members.insert("result".into(), &result);

    let mut line = serde_json::to_vec(&members)?;
    line.push(b'\n');
    Ok(Some(line))
}
