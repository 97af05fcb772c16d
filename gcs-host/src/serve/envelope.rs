//! Finding a message's id when the message cannot be parsed, or even held.

use rmcp::model::RequestId;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// An id and a method's name are short.
const MAX_OUTLINE_BYTES: usize = 4096;

/// Takes a message piece by piece, and keeps only its outermost members. The id often comes last.
#[derive(Default)]
pub(super) struct Outline {
    /// The message with `0` in place of each inner object or list.
    text: Vec<u8>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

/// What kind of message it was meant to be.
#[derive(Debug, PartialEq)]
pub(super) enum Envelope {
    Request(RequestId),
    Response(RequestId),
    /// A notification, or an error that answers nothing.
    Notice,
    Unknown,
}

#[derive(Deserialize)]
struct Members {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

impl Outline {
    pub(super) fn of(message: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.add(message);
        outline
    }

    pub(super) fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            self.step(byte);

            let kept = match (depth_before, self.depth) {
                (0 | 1, 0 | 1) => byte,
                (1, 2) => b'0',
                _ => continue,
            };
            if self.text.len() < MAX_OUTLINE_BYTES {
                self.text.push(kept);
            }
        }
    }

    fn step(&mut self, byte: u8) {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => self.is_escaped = byte == b'\\',
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    pub(super) fn envelope(mut self) -> Envelope {
        // A message that was cut short may still have had its id.
        if self.depth > 0 {
            self.text.push(b'}');
        }
        let mut parser = serde_json::Deserializer::from_slice(&self.text);
        let Ok(members) = Members::deserialize(&mut parser) else { return Envelope::Unknown };

        let is_response = members.method.is_none() && members.result.or(members.error).is_some();
        match members.id {
            Some(id) if is_response => Envelope::Response(id),
            Some(id) => Envelope::Request(id),
            None if is_response || members.method.is_some() => Envelope::Notice,
            None => Envelope::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_found_wherever_it_stands_and_however_the_message_is_divided() {
        let request = || Envelope::Request(RequestId::Number(7));
        for (message, expected) in [
            (r#"{"method":"m","params":{"id":1,"a":["}\"\\",{"b":1e999}]},"id":7}"#, request()),
            (r#"{"id":7,"method":"m","params":{"a":"cut sho"#, request()),
            (r#"{"id":7,"result":{"a":"\ud83d"}}"#, Envelope::Response(RequestId::Number(7))),
            (r#"{"method":"m","params":{"id":7}}"#, Envelope::Notice),
            ("hello", Envelope::Unknown),
        ] {
            for size in 1..message.len() {
                let mut outline = Outline::default();
                message.as_bytes().chunks(size).for_each(|piece| outline.add(piece));
                assert_eq!(outline.envelope(), expected, "{message}");
            }
        }
    }
}
