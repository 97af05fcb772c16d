//! A short sketch of a result, from which a model can write a filter.

use gcs_contract::json_text::{children, compact_container, split_member};

const MAX_BYTES: usize = 1500;
const MAX_LEVELS: usize = 5;
const MAX_MEMBERS: usize = 60;
/// Of so many items, the longest stands for all, since it has the fewest empty parts.
const SAMPLED_ITEMS: usize = 50;

/// Such as `{items:[300×{id:number,title:string}],next:string}`, within `room` bytes.
pub(crate) fn shape_of(text: &str, room: usize) -> String {
    let Some(json) = compact_container(text) else {
        return format!("text of {} lines", text.lines().count());
    };

    let mut sketches = (0..=MAX_LEVELS).rev().map(|levels| sketch(&json, levels));
    sketches.find(|sketch| sketch.len() <= room.min(MAX_BYTES)).unwrap_or_default()
}

fn sketch(json: &str, levels: usize) -> String {
    match (json.as_bytes().first(), levels.checked_sub(1)) {
        (Some(b'['), Some(levels)) => {
            let fullest = children(json).take(SAMPLED_ITEMS).max_by_key(|item| item.len());
            let items =
                fullest.map(|item| format!("{}×{}", children(json).count(), sketch(item, levels)));
            format!("[{}]", items.unwrap_or_default())
        }
        (Some(b'{'), Some(levels)) => {
            let mut all = children(json).map(split_member);
            let member = |(name, value)| format!("{}:{}", plain(name), sketch(value, levels));
            let mut members: Vec<_> = all.by_ref().take(MAX_MEMBERS).map(member).collect();

            let more = all.count();
            members.extend((more > 0).then(|| format!("… {more} more")));
            format!("{{{}}}", members.join(","))
        }
        (Some(b'['), None) => "[…]".into(),
        (Some(b'{'), None) => "{…}".into(),
        (Some(b'"'), _) => "string".into(),
        (Some(b't' | b'f'), _) => "boolean".into(),
        (Some(b'n'), _) => "null".into(),
        _ => "number".into(),
    }
}

/// A name without its quotes, if a filter can do without them too.
pub(super) fn plain(name: &str) -> &str {
    let bare = name.trim_matches('"');
    let is_plain = bare.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain && !bare.is_empty() { bare } else { name }
}
