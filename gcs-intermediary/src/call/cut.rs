//! Shortening a result so that it fits, stays well-formed, and says what is missing.

use gcs_contract::json_text::{children, compact_container, split_member};
use serde_json::Value;

/// What the notice of a cut may take.
const NOTICE_BYTES: usize = 160;
/// With less room than this, a value is not worth starting.
const MIN_ROOM: usize = 16;
/// What a list or object keeps for saying how much of it is missing.
const REST_BYTES: usize = 32;
/// Each level goes through its text once more.
const MAX_LEVELS: usize = 12;

/// `text`, which is longer than `limit`, within that many bytes. JSON stays JSON.
pub(super) fn cut(text: &str, limit: usize) -> String {
    let room = limit.saturating_sub(NOTICE_BYTES);
    let notice = format!("only part of {} bytes is shown; ask for less at a time", text.len());

    match compact_container(text) {
        Some(json) => {
            format!(r#"{{"cut":"{notice}","partial_result":{}}}"#, fit(&json, room, MAX_LEVELS))
        }
        None => format!("{}\n[Cut: {notice}.]", &text[..text.floor_char_boundary(room)]),
    }
}

/// At most `room` bytes of the compact `json`, or the few that mark its place.
fn fit(json: &str, room: usize, levels: usize) -> String {
    if json.len() <= room {
        return json.into();
    }
    match (json.as_bytes().first(), levels.checked_sub(1)) {
        (Some(b'"'), _) => fit_string(json, room),
        (Some(b'['), Some(levels)) if room >= REST_BYTES => fit_list(json, room, levels),
        (Some(b'{'), Some(levels)) if room >= REST_BYTES => fit_object(json, room, levels),
        _ => r#""…""#.into(),
    }
}

fn fit_string(json: &str, room: usize) -> String {
    // The end may lie within an escape, or between the two of a surrogate pair.
    let ends =
        (0..=room.saturating_sub(4)).rev().take(12).filter(|end| json.is_char_boundary(*end));
    let mut shortened = ends.map(|end| format!("{}…\"", &json[..end]));
    let valid = shortened.find(|shortened| serde_json::from_str::<Value>(shortened).is_ok());
    valid.unwrap_or_else(|| r#""…""#.into())
}

fn fit_list(json: &str, room: usize, levels: usize) -> String {
    let mut room = room - REST_BYTES;
    let mut kept = Vec::new();
    let mut items = children(json).peekable();

    // Whole items are worth more than a part of one, unless there is none yet.
    while let Some(item) =
        items.next_if(|item| room >= MIN_ROOM && (item.len() < room || kept.is_empty()))
    {
        let item = fit(item, room - 1, levels);
        room = room.saturating_sub(item.len() + 1);
        kept.push(item);
    }

    let left = items.count();
    kept.extend((left > 0).then(|| format!(r#""… {left} more items""#)));
    format!("[{}]", kept.join(","))
}

fn fit_object(json: &str, room: usize, levels: usize) -> String {
    // Small members first, so that a count or a cursor survives beside a long list.
    let mut all = children(json).map(split_member);
    let mut members: Vec<_> = all.by_ref().take(room).collect();
    members.sort_by_key(|(name, value)| (value.len(), *name));
    let count = members.len() + all.count();

    let mut room = room - REST_BYTES;
    let mut kept = Vec::new();
    for (name, value) in members {
        let rest = room.checked_sub(name.len() + 2);
        let Some(rest) = rest.filter(|rest| *rest >= 4 * MIN_ROOM.min(value.len())) else { break };

        let share = (rest / (count - kept.len())).max(4 * MIN_ROOM).min(rest);
        let value = fit(value, share, levels);
        room = rest.saturating_sub(value.len());
        kept.push(format!("{name}:{value}"));
    }

    let left = count - kept.len();
    kept.extend((left > 0).then(|| format!(r#""…":"{left} more fields""#)));
    format!("{{{}}}", kept.join(","))
}
