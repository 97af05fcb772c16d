//! Shortening a result so that it fits, stays well-formed, and says what is missing.

use serde_json::{Map, Value, json};

/// What the notice of a cut may take.
const NOTICE_BYTES: usize = 160;
/// With less room than this, a value is not worth starting.
const MIN_ROOM: usize = 16;

/// `text`, which is longer than `limit`, within that many bytes. JSON stays JSON.
pub(super) fn cut(text: &str, limit: usize) -> String {
    let room = limit.saturating_sub(NOTICE_BYTES);
    let notice = format!("only part of {} bytes is shown; ask for less at a time", text.len());
    match serde_json::from_str::<Value>(text) {
        Ok(value @ (Value::Array(_) | Value::Object(_))) => {
            json!({ "cut": notice, "partial_result": fit(&value, room) }).to_string()
        }
        _ => format!("{}\n[Cut: {notice}.]", &text[..text.floor_char_boundary(room)]),
    }
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// At most `room` bytes of `value`, or the few that mark its place.
fn fit(value: &Value, room: usize) -> Value {
    if size(value) <= room {
        return value.clone();
    }
    match value {
        Value::String(text) => {
            let mut kept = &text[..text.floor_char_boundary(room.saturating_sub(5))];
            // Escapes make JSON longer than its text.
            while !kept.is_empty() && size(&kept.into()) + 3 > room {
                kept = &kept[..kept.floor_char_boundary(kept.len() * 7 / 8)];
            }
            format!("{kept}…").into()
        }
        Value::Array(items) => {
            let (mut kept, mut room) = (Vec::new(), room.saturating_sub(32));
            for item in items {
                // Whole items are worth more than a part of one, unless there is none yet.
                if room < MIN_ROOM || (size(item) >= room && !kept.is_empty()) {
                    break;
                }
                kept.push(fit(item, room - 1));
                room = room.saturating_sub(kept.last().map_or(0, size) + 1);
            }
            let left = items.len() - kept.len();
            kept.extend((left > 0).then(|| format!("… {left} more items").into()));
            kept.into()
        }
        Value::Object(members) => {
            // Small members first, so that a count or a cursor survives beside a long list.
            let mut sorted: Vec<_> =
                members.iter().map(|(name, member)| (size(member), name, member)).collect();
            sorted.sort_by_key(|(size, name, _)| (*size, *name));
            let (mut kept, mut room) = (Map::new(), room.saturating_sub(32));
            for (index, (whole, name, member)) in sorted.iter().enumerate() {
                let Some(rest) = room
                    .checked_sub(size(&name.as_str().into()) + 2)
                    .filter(|rest| *rest >= 4 * MIN_ROOM.min(*whole))
                else {
                    kept.insert("…".into(), format!("{} more fields", sorted.len() - index).into());
                    break;
                };
                let share = (rest / (sorted.len() - index)).max(4 * MIN_ROOM).min(rest);
                let member = fit(member, share);
                room = rest.saturating_sub(size(&member));
                kept.insert((*name).clone(), member);
            }
            kept.into()
        }
        _ => Value::Null,
    }
}
