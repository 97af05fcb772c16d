//! A view of an input schema that model APIs accept. Gemini needs a narrower one, which is made from this.
//!
//! The view may allow more than the schema, since arguments are validated against the schema itself.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::argument_names::ArgumentNames;
use super::parts::gather;

type Schema = Map<String, Value>;

/// Writing references out can multiply a schema, so deeper levels go until it has this few nodes.
const MAX_NODES: usize = 1500;
const DEPTHS: [usize; 5] = [8, 5, 3, 2, 1];

const COMMON: [&str; 4] = ["description", "default", "enum", "title"];
const NUMERIC: [&str; 5] =
    ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
/// The formats that no API refuses.
const FORMATS: [&str; 6] = ["date-time", "date", "time", "duration", "email", "uuid"];

pub(super) fn portable(schema: &Value) -> Value {
    let mut view = Schema::new();
    for depth in DEPTHS {
        let mut writer = Writer { root: schema, nodes: 0, open: Vec::new() };
        view = writer.arguments(depth);
        if writer.nodes <= MAX_NODES {
            break;
        }
    }
    let names = ArgumentNames::of(schema);
    if let Some(Value::Object(properties)) = view.get_mut("properties") {
        let renamed = std::mem::take(properties).into_iter();
        *properties = renamed.map(|(name, it)| (names.portable(&name).to_owned(), it)).collect();
    }
    for name in view.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        *name = names.portable(name.as_str().unwrap_or_default()).into();
    }
    view.into()
}

struct Writer<'a> {
    root: &'a Value,
    nodes: usize,
    /// The schemas that are being written, at which one that refers to itself ends.
    open: Vec<&'a Value>,
}

impl<'a> Writer<'a> {
    /// The root takes no combination, so it gets the fields of all its alternatives.
    fn arguments(&mut self, depth: usize) -> Schema {
        let all = gather(self.root, self.root, &["allOf", "anyOf", "oneOf"]);
        let mut view = self.object(&all, &gather(self.root, self.root, &["allOf"]), depth);
        view.insert("type".into(), "object".into());
        view
    }

    fn write(&mut self, schema: &'a Value, depth: usize) -> Schema {
        self.nodes += 1;
        let parts = gather(self.root, schema, &["allOf"]);
        let repeats =
            parts.iter().any(|part| self.open.iter().any(|open| std::ptr::eq(*open, *part)));
        let depth = if repeats || self.nodes > MAX_NODES { 0 } else { depth };
        let first = |keyword: &str| parts.iter().find_map(|part| part.get(keyword));
        let mut view = pick(&parts, &COMMON);
        if let Some(only) = first("const") {
            view.insert("enum".into(), json!([only]));
        }
        view.retain(|keyword, value| {
            keyword != "enum" || value.as_array().is_some_and(|all| !all.is_empty())
        });
        let mark = self.open.len();
        self.open.extend(&parts);
        let types: Vec<_> = match first("type") {
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            Some(name) => name.as_str().into_iter().collect(),
            None if first("properties").is_some() => vec!["object"],
            None if first("items").is_some() => vec!["array"],
            None => Vec::new(),
        };
        let union =
            first("anyOf").or(first("oneOf")).and_then(Value::as_array).filter(|_| depth > 0);
        let mut options: Vec<Schema> = match (union, &types[..]) {
            (Some(_), ["object"]) => {
                let all = gather(self.root, schema, &["allOf", "anyOf", "oneOf"]);
                vec![self.typed("object", &all, &parts, depth)]
            }
            (Some(union), []) => union.iter().map(|option| self.write(option, depth)).collect(),
            (Some(union), [name])
                if union
                    .iter()
                    .all(|option| option.get("enum").or(option.get("const")).is_some()) =>
            {
                let choices = union.iter().flat_map(|option| {
                    option["enum"].as_array().into_iter().flatten().chain(option.get("const"))
                });
                view.insert("enum".into(), choices.cloned().collect());
                vec![self.typed(name, &parts, &parts, depth)]
            }
            _ => types.iter().map(|name| self.typed(name, &parts, &parts, depth)).collect(),
        };
        self.open.truncate(mark);
        match options.len() {
            0 => {}
            1 => view = options.remove(0).into_iter().chain(view).collect(),
            _ => drop(view.insert("anyOf".into(), options.into_iter().collect())),
        }
        view
    }

    fn typed(
        &mut self,
        name: &str,
        parts: &[&'a Value],
        binding: &[&'a Value],
        depth: usize,
    ) -> Schema {
        let mut view = match name {
            "object" => self.object(parts, binding, depth),
            "array" => {
                let is_tuple = parts.iter().any(|part| part.get("prefixItems").is_some());
                let items = parts
                    .iter()
                    .find_map(|part| part.get("items"))
                    .filter(|_| depth > 0 && !is_tuple);
                let items = items.map(|items| self.write(items, depth - 1)).unwrap_or_default();
                let mut view = pick(parts, &["minItems", "maxItems"]);
                view.insert("items".into(), items.into());
                view
            }
            "string" => {
                let mut view = pick(parts, &["minLength", "maxLength", "pattern", "format"]);
                view.retain(|keyword, value| match (keyword.as_str(), value.as_str()) {
                    ("pattern", pattern) => pattern.is_some_and(is_portable_pattern),
                    ("format", format) => format.is_some_and(|format| FORMATS.contains(&format)),
                    _ => true,
                });
                view
            }
            "integer" | "number" => pick(parts, &NUMERIC),
            _ => Schema::new(),
        };
        view.insert("type".into(), name.into());
        view
    }

    /// The fields are those of all `parts`, but only the `binding` ones can require or forbid any.
    fn object(&mut self, parts: &[&'a Value], binding: &[&'a Value], depth: usize) -> Schema {
        let (mut view, mut properties) = (Schema::new(), Schema::new());
        let declared = parts.iter().filter_map(|part| part["properties"].as_object()).flatten();
        for (name, property) in declared.filter(|(_, property)| depth > 0 && **property != false) {
            let written = Value::from(self.write(property, depth - 1));
            match properties.get_mut(name) {
                // Alternatives that give one field different forms each keep theirs.
                Some(known) if *known != written && parts.len() > binding.len() => {
                    match known.get_mut("anyOf") {
                        Some(Value::Array(options)) => options.push(written),
                        _ => *known = json!({ "anyOf": [known.take(), written] }),
                    }
                }
                Some(_) => {}
                None => drop(properties.insert(name.clone(), written)),
            }
        }
        let required = binding.iter().filter_map(|part| part["required"].as_array()).flatten();
        let required: BTreeSet<_> =
            required.filter_map(Value::as_str).filter(|_| depth > 0).collect();
        for name in &required {
            properties.entry(*name).or_insert_with(|| json!({}));
        }
        if !required.is_empty() {
            view.insert("required".into(), Value::from_iter(required));
        }
        let patterned = parts.iter().any(|part| part.get("patternProperties").is_some());
        let more = match binding.iter().find_map(|part| part.get("additionalProperties")) {
            Some(Value::Bool(false)) if depth > 0 && !patterned => Some(false.into()),
            Some(schema @ Value::Object(_)) if depth > 0 && !patterned => {
                Some(self.write(schema, depth - 1).into())
            }
            _ => None,
        };
        view.extend(more.map(|more| ("additionalProperties".to_owned(), more)));
        view.insert("properties".into(), properties.into());
        view
    }
}

fn pick(parts: &[&Value], keywords: &[&str]) -> Schema {
    let first = |keyword: &&str| {
        Some(((*keyword).to_owned(), parts.iter().find_map(|part| part.get(keyword))?.clone()))
    };
    keywords.iter().filter_map(first).collect()
}

/// No look-around, back-references, Unicode classes or escapes that only some engines know.
fn is_portable_pattern(pattern: &str) -> bool {
    let odd_escape =
        |rest: &str| rest.starts_with(|it: char| it.is_alphanumeric() && !"dDsSwWnrt".contains(it));
    pattern.is_ascii()
        && !["/^", "#^", "~^"].iter().any(|start| pattern.starts_with(start))
        && !["[:", "++", "*+", "?+", "}+", "&&"].iter().any(|odd| pattern.contains(odd))
        && !pattern.replace("(?:", "").contains("(?")
        && !pattern.replace("\\\\", "").split('\\').skip(1).any(odd_escape)
}
