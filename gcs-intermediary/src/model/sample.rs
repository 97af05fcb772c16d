//! Arguments that fit a schema, for trying a connector without a model.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use super::parts::gather;

/// What stands for a text of which the schema asks nothing.
pub(crate) const PLAIN_TEXT: &str = "abcd";
const MAX_DEPTH: usize = 12;
const MAX_TEXT_BYTES: usize = 1024;

/// Made-up arguments with every required field, and with the optional top-level ones if `all`.
///
/// They use the schema's own examples where it has any, and may still miss a `pattern`.
pub fn sample_arguments(schema: &Value, all: bool) -> Value {
    sample(schema, schema, all, MAX_DEPTH, &mut 10_000)
}

fn sample(root: &Value, schema: &Value, all: bool, depth: usize, budget: &mut usize) -> Value {
    if depth == 0 || *budget == 0 {
        return Value::Null;
    }
    *budget -= 1;
    let mut parts = gather(root, schema, &["allOf"]);
    for _ in 0..4 {
        let unions = parts
            .iter()
            .flat_map(|part| [&part["oneOf"], &part["anyOf"]])
            .filter_map(Value::as_array);
        let mut firsts =
            unions.filter_map(|options| options.iter().find(|it| it["type"] != "null"));
        let Some(chosen) =
            firsts.find(|first| !parts.iter().any(|part| std::ptr::eq(*part, *first)))
        else {
            break;
        };
        parts.extend(gather(root, chosen, &["allOf"]));
    }
    let first = |keyword: &str| parts.iter().find_map(|part| part.get(keyword));
    let listed =
        |keyword: &str| first(keyword)?.as_array()?.iter().find(|it| !it.is_null() && *it != "");
    if let Some(given) = first("const").or(listed("enum")) {
        return given.clone();
    }
    let least =
        |keyword: &str| first(keyword).and_then(Value::as_u64).map(|least| least.min(100) as usize);
    let named = first("type").and_then(|it| {
        it.as_str()
            .or_else(|| it.as_array()?.iter().filter_map(Value::as_str).find(|it| *it != "null"))
    });
    let implied = if first("properties").is_some() {
        "object"
    } else if first("items").is_some() {
        "array"
    } else {
        "string"
    };
    match named.unwrap_or(implied) {
        "object" => {
            let required: Vec<_> = parts
                .iter()
                .filter_map(|part| part["required"].as_array())
                .flatten()
                .filter_map(Value::as_str)
                .collect();
            let mut members: Map<_, _> =
                required.iter().map(|name| ((*name).to_owned(), json!("a"))).collect();
            let declared =
                parts.iter().rev().filter_map(|part| part["properties"].as_object()).flatten();
            for (name, property) in declared {
                if all
                    || required.contains(&&**name)
                    || members.len() < least("minProperties").unwrap_or(0)
                {
                    members.insert(name.clone(), sample(root, property, false, depth - 1, budget));
                }
            }
            members.into()
        }
        "array" => {
            let item = first("items")
                .map_or(json!("a"), |items| sample(root, items, false, depth - 1, budget));
            vec![item; least("minItems").unwrap_or(0).max(1)].into()
        }
        "integer" | "number" => {
            let bound = |keyword: &str| first(keyword).and_then(Value::as_f64);
            let low = bound("minimum")
                .or(bound("exclusiveMinimum").map(|it| it + 1.0))
                .unwrap_or(1.0)
                .max(1.0);
            json!(low.min(bound("maximum").unwrap_or(f64::MAX)).ceil() as i64)
        }
        "boolean" => json!(true),
        "null" => Value::Null,
        _ => {
            let example = listed("examples")
                .or(first("default"))
                .and_then(Value::as_str)
                .filter(|it| !it.is_empty());
            let pattern = first("pattern").and_then(Value::as_str);
            let matching =
                pattern.and_then(|it| regex_syntax::parse(it).ok()).map(|it| short_match(&it));
            let text = match first("format").and_then(Value::as_str).unwrap_or_default() {
                "date" => "2026-01-02",
                "date-time" => "2026-01-02T03:04:05Z",
                "email" => "a@example.com",
                "uri" | "url" => "https://example.com/",
                "uuid" => "3f2b8c1e-5a4d-4e6f-9b7a-1c2d3e4f5a6b",
                _ => example.or(matching.as_deref()).unwrap_or(PLAIN_TEXT),
            };
            let padded = format!("{text:a<0$}", least("minLength").unwrap_or(0));
            padded
                .chars()
                .take(first("maxLength").and_then(Value::as_u64).unwrap_or(u64::MAX) as usize)
                .collect::<String>()
                .into()
        }
    }
}

fn short_match(pattern: &Hir) -> String {
    match pattern.kind() {
        HirKind::Literal(text) => String::from_utf8_lossy(&text.0).into(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |wanted: &char| {
                class.iter().any(|range| (range.start()..=range.end()).contains(wanted))
            };
            "a1A"
                .chars()
                .find(has)
                .or(class.iter().next().map(|range| range.start()))
                .into_iter()
                .collect()
        }
        HirKind::Repetition(it) => {
            let once = short_match(&it.sub);
            once.repeat((it.min as usize).min(MAX_TEXT_BYTES / once.len().max(1)))
        }
        HirKind::Capture(it) => short_match(&it.sub),
        HirKind::Concat(parts) => parts.iter().map(short_match).collect(),
        HirKind::Alternation(options) => options.first().map(short_match).unwrap_or_default(),
        _ => String::new(),
    }
}
