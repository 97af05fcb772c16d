//! Bringing the records of format 1 up to date.
//!
//! They are handled as plain JSON, so that this keeps working as the library's own types change.
//! A record that cannot be read is left as it is, and counts for nothing, as it did before.

use std::collections::BTreeMap;

use gcs_contract::{Digest, PublicKey, Result, Signature, SigningDomain, canonical, json};
use serde_json::{Value, json};

use crate::store::interface::{LogRange, Store};

const LOG_PAGE: usize = 1000;

/// Changes `records`, which are values by key, in place.
pub(super) async fn upgrade(
    records: &mut BTreeMap<String, Vec<u8>>,
    store: &dyn Store,
    keys: &[PublicKey],
) -> Result<()> {
    upgrade_answers(records, store, keys).await?;
    join_stdio_sessions(records)
}

/// An answer had a signature of its own, which the index replaces, and did not name its grants.
async fn upgrade_answers(
    records: &mut BTreeMap<String, Vec<u8>>,
    store: &dyn Store,
    keys: &[PublicKey],
) -> Result<()> {
    let mut allowed = of_kind(records, "approval/");
    allowed.retain(|(_, request)| request["state"] == "allowed");
    if allowed.is_empty() {
        return Ok(());
    }

    let grants = grants_by_answer(store).await?;
    for (key, mut request) in allowed {
        if !is_cleared(&request, keys) {
            // No node signed this yes, so the person is asked again.
            request["state"] = "pending".into();
            request["decided_by"] = Value::Null;
        } else if let Some(ids) = request["approval_id"].as_str().and_then(|id| grants.get(id)) {
            request["grant_ids"] = ids.clone();
        }
        if let Some(fields) = request.as_object_mut() {
            fields.remove("clearance");
        }
        records.insert(key, canonical::to_vec(&request)?);
    }
    Ok(())
}

fn is_cleared(request: &Value, keys: &[PublicKey]) -> bool {
    let signed =
        ["approval_id", "binding", "decided_by", "expires_at_ms"].map(|name| &request[name]);
    let signature = request["clearance"].as_str().and_then(|text| text.parse::<Signature>().ok());
    let (Ok(terms), Some(signature)) = (canonical::to_vec(&signed), signature) else {
        return false;
    };
    keys.iter().any(|key| key.verifies(SigningDomain::Clearance, &terms, &signature))
}

/// The ids of the grants that each answer made, which only the log has.
async fn grants_by_answer(store: &dyn Store) -> Result<BTreeMap<String, Value>> {
    let names_grants = memchr::memmem::Finder::new(r#""grant_ids":"#);
    let mut grants = BTreeMap::new();

    for head in store.log_heads("").await? {
        let mut after = 0;
        loop {
            let page = store.read_log(LogRange::new(&head.chain, after, LOG_PAGE)).await?;
            let Some(last) = page.last() else { break };
            after = last.sequence;

            for entry in page.iter().filter(|entry| names_grants.find(&entry.value).is_some()) {
                let line: Value = json::parse_record(&entry.value).unwrap_or_default();
                if let Some(id) = line["record"]["approval_id"].as_str() {
                    grants.insert(id.to_owned(), line["record"]["grant_ids"].clone());
                }
            }
        }
    }
    Ok(grants)
}

/// Each start of `gcs serve` had a session `stdio-TIME-PROCESS`. A client's conversation may go on
/// across the upgrade, so what those hold moves to the one session that all starts now share.
fn join_stdio_sessions(records: &mut BTreeMap<String, Vec<u8>>) -> Result<()> {
    let is_of_one_start = |name: &str| {
        let numbers = name.strip_prefix("stdio-").and_then(|rest| rest.split_once('-'));
        numbers.is_some_and(|(time, process)| {
            u64::from_str_radix(time, 16).is_ok() && u64::from_str_radix(process, 16).is_ok()
        })
    };

    for (key, mut session) in of_kind(records, "session/") {
        let Some((tenant_prefix, _)) = key.rsplit_once('/') else { continue };
        if !session["session"].as_str().is_some_and(is_of_one_start) {
            continue;
        }
        session["session"] = "stdio".into();
        let name = Digest::blake3_of(&(&session["user"], &session["workspace"], "stdio"))?;
        let joined_key = format!("{tenant_prefix}/{name}");

        let earlier = records.get(&joined_key).and_then(|bytes| json::parse_record(bytes).ok());
        if let Some(earlier) = earlier {
            add_labels(&mut session, &earlier);
        }
        records.remove(&key);
        records.insert(joined_key, canonical::to_vec(&session)?);
    }
    Ok(())
}

fn add_labels(session: &mut Value, other: &Value) {
    let mut held = Vec::new();
    for one in [&*session, other] {
        for label in one["labels"]["held"].as_array().into_iter().flatten() {
            if !held.contains(label) {
                held.push(label.clone());
            }
        }
    }
    let flagged = session["labels"]["flagged"] == true || other["labels"]["flagged"] == true;

    session["labels"] = json!({ "held": held, "flagged": flagged });
    session["active_at_ms"] =
        session["active_at_ms"].as_u64().max(other["active_at_ms"].as_u64()).into();
}

fn of_kind(records: &BTreeMap<String, Vec<u8>>, prefix: &str) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (key, bytes) in records.iter().filter(|(key, _)| key.starts_with(prefix)) {
        if let Ok(value @ Value::Object(_)) = json::parse_record(bytes) {
            found.push((key.clone(), value));
        }
    }
    found
}
