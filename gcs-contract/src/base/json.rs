//! Reading JSON from outside without letting its nesting exhaust the stack.

use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::error::{Error, Result};

/// The deepest nesting that any setting can allow in a document, argument or result.
pub const NESTING_CEILING: usize = 256;

/// A record wraps such values in a few levels of its own.
const RECORD_NESTING: usize = NESTING_CEILING + 16;

/// Parses JSON nested at most `max_nesting` deep. Fails if it is deeper or malformed.
pub fn parse(bytes: &[u8], max_nesting: usize) -> Result<Value> {
    let mut parser = parser(bytes, max_nesting.min(NESTING_CEILING))?;
    let value = Value::deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
    value.map_err(|error| Error::invalid(error.to_string()))
}

/// Parses one of this library's records. Fails with the path of the field that does not fit.
#[doc(hidden)]
pub fn parse_record<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut parser = parser(bytes, RECORD_NESTING)?;
    let record = T::deserialize(&mut parser).and_then(|record| parser.end().map(|()| record));
    record.map_err(|error| {
        // Keeping track of the path is slow, so that is done only now.
        let mut again = serde_json::Deserializer::from_slice(bytes);
        again.disable_recursion_limit();
        let located = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        Error::invalid(located.map_or_else(|| error.to_string(), |it| it.to_string()))
    })
}

/// Whether `value` has more than `levels` arrays and objects inside one another.
#[doc(hidden)]
pub fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let deeper = |child| is_deeper_than(child, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(deeper),
        Value::Object(members) => levels == 0 || members.values().any(deeper),
        _ => false,
    }
}

fn parser(
    bytes: &[u8],
    max_nesting: usize,
) -> Result<serde_json::Deserializer<serde_json::de::SliceRead<'_>>> {
    if nests_deeper_than(bytes, max_nesting) {
        return Err(Error::limit("the JSON is nested too deeply", "max_nesting", max_nesting));
    }
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    parser.disable_recursion_limit();
    Ok(parser)
}

fn nests_deeper_than(bytes: &[u8], limit: usize) -> bool {
    let mut depth = 0_usize;
    let mut bytes = bytes.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                while let Some(b'\\') = bytes.find(|byte| matches!(byte, b'"' | b'\\')) {
                    bytes.next();
                }
            }
            b'[' | b'{' if depth == limit => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// Whether the JSON holds an integer beyond 64 bits, which [`parse`] can only round.
#[doc(hidden)]
pub fn has_long_integer(text: &str) -> bool {
    next_long_integer(text).is_some()
}

/// The JSON with each integer beyond 64 bits as a string of its digits, or `None` if it has none.
#[doc(hidden)]
pub fn quote_long_integers(text: &str) -> Option<String> {
    let mut quoted = String::new();
    let mut rest = text;
    while let Some(digits) = next_long_integer(rest) {
        quoted.extend([&rest[..digits.start], "\"", &rest[digits.clone()], "\""]);
        rest = &rest[digits.end..];
    }
    (!quoted.is_empty()).then(|| quoted + rest)
}

fn next_long_integer(text: &str) -> Option<Range<usize>> {
    let mut rest = text;
    while let Some(at) = rest.find(|it: char| it == '"' || it == '-' || it.is_ascii_digit()) {
        rest = &rest[at..];
        let end = if rest.starts_with('"') {
            let mut bytes = rest.bytes().skip(1);
            while let Some(b'\\') = bytes.find(|byte| matches!(byte, b'"' | b'\\')) {
                bytes.next();
            }
            rest.len() - bytes.len()
        } else {
            let end = rest.find(|it| !matches!(it, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
            let number = &rest[..end.unwrap_or(rest.len())];
            let fits = || number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
            if number.len() > 19 && !number.contains(['.', 'e', 'E']) && !fits() {
                let start = text.len() - rest.len();
                return Some(start..start + number.len());
            }
            number.len()
        };
        rest = rest.get(end..).unwrap_or_default();
    }
    None
}

/// `name` as one step of a JSON Pointer.
#[doc(hidden)]
pub fn pointer_step(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

/// The name for which `step` of a JSON Pointer stands.
#[doc(hidden)]
pub fn pointer_name(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
