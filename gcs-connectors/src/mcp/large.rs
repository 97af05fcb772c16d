//! Taking a large result around `rmcp`, which would copy it several times on the async runtime.
//!
//! `rmcp` gets a ticket in its place, and hands that to the request, which then parses the result.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::json::parsed_overhead;
use gcs_contract::{Delivery, Error, ErrorKind, Result};
use gcs_intermediary::{Limits, blocking};
use parking_lot::Mutex;
use rmcp::model::RequestId;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::lenient::repair;
use super::task_support;

/// The member of `_meta` by which a result says that it has lost its structure.
pub(super) const THINNED: &str = "gcs/thinned";
const TICKET: &str = "gcs/ticket";
const TOO_LARGE: &str = "gcs/too_large";
const LARGE_BYTES: usize = 128 * 1024;
/// A result has one of these, and the answers that `rmcp` must read itself have none.
const CONTENTS: [&str; 4] = ["content", "contents", "messages", "structuredContent"];
/// A server may send results that nobody waits for. So many of the largest are kept, for so long.
const KEPT_RESULTS: usize = 4;
const KEPT_TIME: Duration = Duration::from_secs(10);

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Those of one connection.
pub(super) struct LargeResults {
    limits: Limits,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    issued: u64,
    /// Each is a whole message, with where its result lies.
    by_ticket: BTreeMap<u64, (Vec<u8>, Range<usize>)>,
}

impl LargeResults {
    pub(super) fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self { limits: limits.clone(), kept: Mutex::default() })
    }

    /// What `rmcp` gets of `message`: itself, mended; a ticket; or, if it has too many values, an error.
    pub(super) async fn admit(self: &Arc<Self>, message: Vec<u8>) -> Vec<u8> {
        if message.len() <= LARGE_BYTES
            && parsed_overhead(&message) <= self.limits.max_structure_bytes
        {
            return task_support::keep(repair(message));
        }

        let results = Arc::clone(self);
        blocking(move || Ok(results.sort(repair(message)))).await.unwrap_or_default()
    }

    /// What `rmcp` gets for an answer to the request `id` that was too large. It would take an error for
    /// the end of the whole session.
    pub(super) fn refusal(id: &RequestId) -> String {
        let result = json!({ "content": [], "_meta": { TOO_LARGE: true } });
        json!({ "jsonrpc": "2.0", "id": id, "result": result }).to_string()
    }

    /// `result`, or the one whose ticket it is.
    pub(super) async fn redeem(self: &Arc<Self>, result: Value) -> Result<Value> {
        if result["_meta"][TOO_LARGE] == true {
            let most = self.limits.max_response_bytes;
            let error = Error::limit("the response is too large", "max_response_bytes", most);
            return Err(error.with_delivery(Delivery::Unknown));
        }

        let Some(ticket) = result["_meta"][TICKET].as_u64() else { return Ok(result) };
        let kept = self.kept.lock().by_ticket.remove(&ticket);
        let lost = || Error::new(ErrorKind::Overloaded, "the server sends large results too fast");

        let results = Arc::clone(self);
        let parsing = blocking(move || {
            let (message, place) = kept.ok_or_else(lost)?;
            parse(&message[place], &results.limits)
        });
        parsing.await.map_err(|error| error.with_delivery(Delivery::Unknown))
    }

    fn sort(self: &Arc<Self>, message: Vec<u8>) -> Vec<u8> {
        // What is no object is not parsed any further either.
        let Ok(members) = serde_json::from_slice::<Members<'_>>(&message) else {
            return b"\n".into();
        };
        let id = members.get("id").filter(|_| !members.contains_key("method"));
        let result = members.get("result").map_or("", |result| result.get());
        let names = serde_json::from_str::<Members<'_>>(result).unwrap_or_default();
        let answer =
            |id, kind, value| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"{kind}\":{value}}}\n");

        if let Some(id) = id.filter(|_| CONTENTS.iter().any(|name| names.contains_key(*name))) {
            let id = id.to_string();
            let start = result.as_ptr().addr() - message.as_ptr().addr();
            let place = start..start + result.len();

            let ticket = self.keep(message, place);
            return answer(id, "result", json!({ "content": [], "_meta": { TICKET: ticket } }))
                .into();
        }

        // A list of tools is a description, and has the bounds of one.
        let refusal = self.limits.check_structure(&message).err();
        match (refusal.filter(|_| !names.contains_key("tools")), id) {
            (None, _) => task_support::keep(message),
            (Some(error), Some(id)) => answer(
                id.to_string(),
                "error",
                json!({ "code": -32602, "message": error.message() }),
            )
            .into(),
            (Some(_), None) => b"\n".into(),
        }
    }

    fn keep(self: &Arc<Self>, message: Vec<u8>, place: Range<usize>) -> u64 {
        let mut kept = self.kept.lock();
        kept.issued += 1;
        let ticket = kept.issued;
        kept.by_ticket.insert(ticket, (message, place));

        let most = self.limits.max_response_bytes.saturating_mul(KEPT_RESULTS);
        while kept.by_ticket.values().map(|(message, _)| message.len()).sum::<usize>() > most {
            kept.by_ticket.pop_first();
        }

        let results = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_TIME).await;
            results.upgrade().map(|results| results.kept.lock().by_ticket.remove(&ticket))
        });
        ticket
    }
}

/// The result in `json`. If it has too many values, its structured content is given as text.
fn parse(json: &[u8], limits: &Limits) -> Result<Value> {
    let mut members: Members<'_> =
        serde_json::from_slice(json).map_err(|error| Error::invalid(error.to_string()))?;
    let is_dense = parsed_overhead(json) > limits.max_structure_bytes;
    let structure = if is_dense { members.remove("structuredContent") } else { None };

    // Whatever else it has is not passed on.
    let mut result = Map::new();
    for name in CONTENTS.into_iter().chain(["isError", "resultType"]) {
        if let Some(member) = members.get(name) {
            result.insert(name.into(), limits.parse_json(member.get().as_bytes())?);
        }
    }
    let mut result = Value::Object(result);
    let Some(structure) = structure else { return Ok(result) };

    // Most servers give the same as text. For the others it becomes that.
    if result["content"].as_array().is_none_or(Vec::is_empty) {
        result["content"] = json!([{ "type": "text", "text": structure.get() }]);
    }
    let note = format!(
        "its structured content is not given as a structure (limits.max_structure_bytes is {})",
        limits.max_structure_bytes
    );
    result["_meta"] = json!({ THINNED: note });
    Ok(result)
}
