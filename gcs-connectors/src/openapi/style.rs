//! Writing a value in one of OpenAPI's parameter styles, which follow RFC 6570.

use gcs_contract::{Result, canonical};
use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;

use super::binding::{Location, Parameter, Style};
use crate::shared::api::encoding::ESCAPED;
use crate::shared::api::ordered_json::json_in_order;

/// For `allowReserved`. What would end a value or add a parameter (`#&=+;`) is still escaped.
const RESERVED_KEPT: &AsciiSet = &ESCAPED
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',');

/// What would end a cookie.
const COOKIE_BREAKING: &AsciiSet = &percent_encoding::CONTROLS.add(b';');

/// A value as escaped text: one item, several, or pairs.
enum Parts {
    Items(Vec<String>),
    Pairs(Vec<(String, String)>),
}

impl Parts {
    fn of(parameter: &Parameter, value: &Value) -> Result<Self> {
        let escape = |text: &str| match parameter.location {
            Location::Header => text.to_owned(),
            _ if parameter.style == Style::Cookie => {
                utf8_percent_encode(text, COOKIE_BREAKING).to_string()
            }
            _ if parameter.allow_reserved => utf8_percent_encode(text, RESERVED_KEPT).to_string(),
            _ => escape(text),
        };
        let item = |value: &Value| Ok(escape(&scalar(value)?));
        Ok(match value {
            _ if parameter.style == Style::Json => {
                Self::Items(vec![escape(&json_in_order(value)?)])
            }
            Value::Array(items) => Self::Items(items.iter().map(item).collect::<Result<_>>()?),
            Value::Object(members) => {
                let pair = |(key, value): (&String, &Value)| Ok((escape(key), item(value)?));
                Self::Pairs(members.iter().map(pair).collect::<Result<_>>()?)
            }
            _ => Self::Items(vec![item(value)?]),
        })
    }

    /// All of it in one run, with `inner` between a key and its value.
    fn joined(self, separator: &str, inner: &str) -> String {
        match self {
            Self::Items(items) => items.join(separator),
            Self::Pairs(pairs) => pairs
                .into_iter()
                .map(|(key, value)| key + inner + &value)
                .collect::<Vec<_>>()
                .join(separator),
        }
    }
}

/// The value for a path or a header.
pub(super) fn inline(parameter: &Parameter, value: &Value) -> Result<String> {
    let inner = if parameter.explode { "=" } else { "," };
    Ok(match parameter.style {
        Style::Matrix => pairs(parameter, value)?
            .iter()
            .map(|pair| format!(";{}", pair.trim_end_matches('=')))
            .collect(),
        Style::Label => format!(
            ".{}",
            Parts::of(parameter, value)?.joined(if parameter.explode { "." } else { "," }, inner)
        ),
        _ if parameter.location == Location::Header => {
            Parts::of(parameter, value)?.joined(separator(parameter.style), inner)
        }
        _ => Parts::of(parameter, value)?.joined(&escaped_separator(parameter.style), inner),
    })
}

/// The `name=value` pairs for a query, a cookie or a form.
pub(super) fn pairs(parameter: &Parameter, value: &Value) -> Result<Vec<String>> {
    let name = escape(&parameter.name);
    if parameter.style == Style::DeepObject {
        let mut pairs = Vec::new();
        deep_pairs(name, value, &mut pairs)?;
        return Ok(pairs);
    }
    if parameter.style == Style::Whole {
        return Ok(vec![escape(&scalar(value)?)]);
    }
    let separator = &escaped_separator(parameter.style);
    Ok(match Parts::of(parameter, value)? {
        Parts::Items(items) if items.is_empty() && parameter.location != Location::Path => {
            Vec::new()
        }
        Parts::Items(items) if parameter.explode => {
            items.iter().map(|item| format!("{name}={item}")).collect()
        }
        Parts::Pairs(pairs) if parameter.explode => {
            pairs.iter().map(|(key, value)| format!("{key}={value}")).collect()
        }
        parts => vec![format!("{name}={}", parts.joined(separator, separator))],
    })
}

pub(super) fn separator(style: Style) -> &'static str {
    match style {
        Style::SpaceDelimited => " ",
        Style::TabDelimited => "\t",
        Style::PipeDelimited => "|",
        _ => ",",
    }
}

fn escaped_separator(style: Style) -> String {
    utf8_percent_encode(separator(style), RESERVED_KEPT).to_string()
}

/// OpenAPI defines one level; deeper ones follow the convention of the servers that use this style.
fn deep_pairs(name: String, value: &Value, pairs: &mut Vec<String>) -> Result<()> {
    let child = |key: &str| format!("{name}%5B{}%5D", escape(key));
    match value {
        Value::Object(members) => {
            members.iter().try_for_each(|(key, value)| deep_pairs(child(key), value, pairs))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .try_for_each(|(index, item)| deep_pairs(child(&index.to_string()), item, pairs)),
        _ => {
            pairs.push(format!("{name}={}", escape(&scalar(value)?)));
            Ok(())
        }
    }
}

pub(super) fn scalar(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Null => Ok(String::new()),
        _ => canonical::to_string(value),
    }
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}
