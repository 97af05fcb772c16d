//! Dividing a long result into parts that together have all of it, once.
//!
//! A part of JSON is JSON: the same nesting, with only some of the items and members, and perhaps a
//! piece of a string. An object's bulky members come first. So a provider's cursor arrives only with
//! the last of the items that it would skip.

use gcs_contract::json_text::{children, compact_container, split_member};

use super::shape::plain;

/// Each level goes through its text once more. What is bulky deeper down is divided as plain text.
const MAX_LEVELS: usize = 16;
/// The longest escape is a surrogate pair.
const MAX_ESCAPE_BYTES: usize = 12;

/// A result's text, ready to be read in parts.
pub(crate) struct Divided {
    text: String,
    is_json: bool,
    /// A value that is longer may be divided.
    bulky_bytes: usize,
}

/// One part, and where the next begins.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Taken {
    pub(crate) text: String,
    pub(crate) next: Option<Rest>,
}

/// What is left of a result after one part.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rest {
    /// Where the next part begins.
    pub from: usize,
    /// The innermost list, object or string that goes on there, as in `.items[3].body`. Empty for the whole.
    pub unfinished: String,
}

impl Rest {
    fn at(from: usize) -> Self {
        Self { from, unfinished: String::new() }
    }
}

impl Divided {
    /// For parts that have room for at least `least_room` bytes.
    pub(crate) fn new(text: &str, least_room: usize) -> Self {
        let bulky_bytes = least_room / 2;
        let json = compact_container(text);
        let json = json.filter(|json| is_divisible(json, bulky_bytes, least_room / 4, MAX_LEVELS));

        Self {
            is_json: json.is_some(),
            text: json.unwrap_or(text.into()).into_owned(),
            bulky_bytes,
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn is_json(&self) -> bool {
        self.is_json
    }

    /// The part of at most `room` bytes that begins at `from`. `None` if no part does.
    pub(crate) fn part(&self, from: usize, room: usize) -> Option<Taken> {
        let room = room.max(2 * self.bulky_bytes);
        if self.is_json {
            self.take(&self.text, from, room)
        } else {
            take_lines(&self.text, from, room)
        }
    }

    /// A place in a list or an object counts the bytes of its children, in the order of the parts.
    fn take(&self, json: &str, from: usize, room: usize) -> Option<Taken> {
        match json.as_bytes().first()? {
            _ if from == 0 && json.len() <= room => Some(Taken { text: json.into(), next: None }),
            b'"' => take_string(json, from, room),
            b'[' => {
                self.take_children(children(json).map(|item| ("", item)), ['[', ']'], from, room)
            }
            b'{' => {
                let members = || children(json).map(split_member);
                let is_bulky = |(_, value): &(&str, &str)| value.len() > self.bulky_bytes;
                let in_order =
                    members().filter(is_bulky).chain(members().filter(|member| !is_bulky(member)));
                self.take_children(in_order, ['{', '}'], from, room)
            }
            _ => None,
        }
    }

    fn take_children<'a>(
        &self,
        children: impl Iterator<Item = (&'a str, &'a str)>,
        [open, close]: [char; 2],
        from: usize,
        room: usize,
    ) -> Option<Taken> {
        let mut text = String::new();
        let mut next = None;
        let mut end = 0;

        for (index, (name, value)) in children.enumerate() {
            let start = end;
            end += value.len();
            if end <= from {
                continue;
            }

            // Whole items are worth more than a part of one, unless there is none yet.
            let left = room.saturating_sub(text.len() + name.len() + 3);
            if !text.is_empty() && value.len() > left {
                next = Some(Rest::at(start));
                break;
            }

            let taken = self.take(value, from.saturating_sub(start), left)?;
            text.push(if text.is_empty() { open } else { ',' });
            text.extend([name, if name.is_empty() { "" } else { ":" }, &taken.text]);
            if let Some(within) = taken.next {
                let step = if name.is_empty() {
                    format!("[{index}]")
                } else {
                    format!(".{}", plain(name))
                };
                next =
                    Some(Rest { from: start + within.from, unfinished: step + &within.unfinished });
                break;
            }
        }

        (!text.is_empty()).then(|| Taken { text: format!("{text}{close}"), next })
    }
}

/// Whether the way to each value that must be divided takes no more than `spare` bytes.
fn is_divisible(json: &str, bulky_bytes: usize, spare: usize, levels: usize) -> bool {
    let holds = |name: &str, value: &str| {
        let Some(spare) = spare.checked_sub(name.len() + 3) else { return false };
        value.len() <= bulky_bytes
            || (levels > 0 && is_divisible(value, bulky_bytes, spare, levels - 1))
    };

    match json.as_bytes().first() {
        Some(b'"') => true,
        Some(b'[') => children(json).all(|item| holds("", item)),
        Some(b'{') => children(json).map(split_member).all(|(name, value)| holds(name, value)),
        _ => false,
    }
}

fn take_string(json: &str, from: usize, room: usize) -> Option<Taken> {
    let rest = json.get(1 + from..json.len() - 1)?;
    let mut end = 0;

    while end < rest.len() {
        let step = first_character_bytes(rest.get(end..)?)?;
        if end > 0 && end + step + 2 > room {
            break;
        }
        end += step;
    }
    Some(Taken {
        text: format!("\"{}\"", rest.get(..end)?),
        next: (end < rest.len()).then(|| Rest::at(from + end)),
    })
}

/// How long the first character of a JSON string's content is, as it is written there.
fn first_character_bytes(content: &str) -> Option<usize> {
    Some(match content.as_bytes() {
        [
            b'\\',
            b'u',
            b'd' | b'D',
            b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
            _,
            _,
            b'\\',
            b'u',
            ..,
        ] => MAX_ESCAPE_BYTES,
        [b'\\', b'u', ..] => 6,
        [b'\\', ..] => 2,
        _ => content.chars().next()?.len_utf8(),
    })
}

/// It ends with a line, unless that would leave half of the room unused.
fn take_lines(text: &str, from: usize, room: usize) -> Option<Taken> {
    let rest = text.get(from..)?;
    if rest.len() <= room {
        return Some(Taken { text: rest.into(), next: None });
    }

    let fitting = &rest[..rest.floor_char_boundary(room)];
    let line_end = fitting.rfind('\n').map(|newline| newline + 1).filter(|end| *end > room / 2);
    let end = line_end.unwrap_or(fitting.len());
    Some(Taken { text: rest[..end].into(), next: Some(Rest::at(from + end)) })
}
