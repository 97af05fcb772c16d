//! Reading JSON from outside without letting its nesting exhaust the stack.

use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::error::{Error, Result};

/// The deepest nesting that any setting can allow in a document, argument or result.
pub const NESTING_CEILING: usize = 256;

/// The deepest nesting of a record, which wraps documents and arguments in a few levels of its own.
const RECORD_NESTING: usize = NESTING_CEILING + 16;

/// Parses JSON that is nested at most `max_nesting` deep, and never deeper than
/// [`NESTING_CEILING`].
///
/// # Errors
///
/// Fails with `limit_exceeded` if the JSON is deeper, and with `invalid_input` if it is malformed.
///
/// ```
/// use gcs_contract::{ErrorKind, json};
///
/// assert_eq!(json::parse(b"[[1]]", 2)?[0][0], 1);
/// assert_eq!(json::parse(b"[[1]]", 1).unwrap_err().kind(), ErrorKind::LimitExceeded);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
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

    // Keeping track of the path is slow, so only a record that fails is parsed again to find it.
    record.map_err(|error| {
        let mut again = serde_json::Deserializer::from_slice(bytes);
        again.disable_recursion_limit();
        match serde_path_to_error::deserialize::<_, T>(&mut again) {
            Err(with_path) => Error::invalid(with_path.to_string()),
            Ok(_) => Error::invalid(error.to_string()),
        }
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

/// About how much memory the JSON in `bytes` takes once it is parsed, beyond that of its strings.
///
/// A list of small objects takes thirty times its length.
#[doc(hidden)]
pub fn parsed_overhead(bytes: &[u8]) -> usize {
    // An object's members lie in nodes with room for eleven, and a list is up to half empty.
    const OBJECT: usize = 640;
    const LIST: usize = 128;
    const VALUE: usize = 80;

    let mut total = 0;
    let mut bytes = bytes.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => skip_string(&mut bytes),
            b'{' => total += OBJECT,
            b'[' => total += LIST,
            b',' => total += VALUE,
            _ => {}
        }
    }
    total
}

/// Whether `bytes` are JSON. It builds nothing. Fails if they are nested more than `max_nesting` deep.
#[doc(hidden)]
pub fn is_well_formed(bytes: &[u8], max_nesting: usize) -> Result<bool> {
    let mut parser = parser(bytes, max_nesting.min(NESTING_CEILING))?;
    Ok(serde::de::IgnoredAny::deserialize(&mut parser).and_then(|_| parser.end()).is_ok())
}

/// Where each string of the JSON in `text` lies, with its quotes.
#[doc(hidden)]
pub fn strings_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut rest = text.as_bytes().iter();
    std::iter::from_fn(move || {
        rest.find(|byte| **byte == b'"')?;
        let start = text.len() - rest.len() - 1;
        skip_string(&mut rest);
        Some(start..text.len() - rest.len())
    })
}

/// Whether `value` would take more than about so many bytes as JSON. It looks no further than that.
#[doc(hidden)]
pub fn is_larger_than(value: &Value, bytes: usize) -> bool {
    /// `None` once nothing is left.
    fn left_after(value: &Value, left: usize, levels: usize) -> Option<usize> {
        let left = left.checked_sub(8)?;
        let levels = levels.checked_sub(1)?;
        match value {
            Value::String(text) => left.checked_sub(text.len()),
            Value::Array(items) => {
                items.iter().try_fold(left, |left, item| left_after(item, left, levels))
            }
            Value::Object(members) => members.iter().try_fold(left, |left, (name, member)| {
                left_after(member, left.checked_sub(name.len())?, levels)
            }),
            _ => Some(left),
        }
    }
    left_after(value, bytes, NESTING_CEILING).is_none()
}

/// A parser for `bytes`, once their nesting is known to be within `max_nesting`.
fn parser(
    bytes: &[u8],
    max_nesting: usize,
) -> Result<serde_json::Deserializer<serde_json::de::SliceRead<'_>>> {
    if nests_deeper_than(bytes, max_nesting) {
        return Err(Error::limit("the JSON is nested too deeply", "max_nesting", max_nesting));
    }

    // The check above replaces the limit of `serde_json`, which is fixed at 128.
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    parser.disable_recursion_limit();
    Ok(parser)
}

fn nests_deeper_than(bytes: &[u8], limit: usize) -> bool {
    let mut depth = 0_usize;
    let mut bytes = bytes.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => skip_string(&mut bytes),
            b'[' | b'{' if depth == limit => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// Consumes the rest of a string whose opening quote has been read, with its closing quote.
#[inline]
pub(super) fn skip_string(bytes: &mut std::slice::Iter<'_, u8>) {
    while let Some(b'\\') = bytes.find(|byte| matches!(byte, b'"' | b'\\')) {
        // What is escaped may be a quote, which does not end the string.
        bytes.next();
    }
}

/// Whether the JSON holds an integer beyond 64 bits, which [`parse`] can only round.
pub fn has_long_integer(text: &str) -> bool {
    next_integer(text, is_long_integer).is_some()
}

/// The JSON with each integer beyond 64 bits as a string of its digits, or `None` if it has none.
#[doc(hidden)]
pub fn quote_long_integers(text: &str) -> Option<String> {
    quote_integers(text, is_long_integer)
}

/// The JSON with each integer that JavaScript would round as a string of its digits, or `None` if it has none.
#[doc(hidden)]
pub fn quote_inexact_integers(text: &str) -> Option<String> {
    quote_integers(text, |number| {
        number.len() > 15
            && !number.contains(['.', 'e', 'E'])
            && !number.parse::<i64>().is_ok_and(|value| value.unsigned_abs() < 1 << 53)
    })
}

fn quote_integers(text: &str, is_wanted: fn(&str) -> bool) -> Option<String> {
    let mut quoted = String::new();
    let mut rest = text;
    while let Some(digits) = next_integer(rest, is_wanted) {
        quoted.extend([&rest[..digits.start], "\"", &rest[digits.clone()], "\""]);
        rest = &rest[digits.end..];
    }

    if quoted.is_empty() { None } else { Some(quoted + rest) }
}

/// Where the first number that `is_wanted` lies in `text`, outside any string.
fn next_integer(text: &str, is_wanted: fn(&str) -> bool) -> Option<Range<usize>> {
    let starts_token = |character| matches!(character, '"' | '-' | '0'..='9');
    let ends_number = |character| !matches!(character, '0'..='9' | '-' | '+' | '.' | 'e' | 'E');

    let mut rest = text;
    while let Some(at) = rest.find(starts_token) {
        rest = &rest[at..];

        let token_length = if let Some(content) = rest.strip_prefix('"') {
            let mut bytes = content.as_bytes().iter();
            skip_string(&mut bytes);
            rest.len() - bytes.len()
        } else {
            let length = rest.find(ends_number).unwrap_or(rest.len());
            if is_wanted(&rest[..length]) {
                let start = text.len() - rest.len();
                return Some(start..start + length);
            }
            length
        };
        rest = rest.get(token_length..).unwrap_or_default();
    }
    None
}

fn is_long_integer(number: &str) -> bool {
    // Whatever has at most 19 characters fits, which spares most numbers the parsing.
    number.len() > 19
        && !number.contains(['.', 'e', 'E'])
        && number.parse::<i64>().is_err()
        && number.parse::<u64>().is_err()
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
