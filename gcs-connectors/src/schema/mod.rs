//! Schemas in any dialect, OpenAPI's or an older draft, as self-contained JSON Schema 2020-12.
//!
//! A referenced schema is converted once and goes under `$defs`, so schemas that refer to
//! themselves stay finite. Malformed keywords are dropped, since the provider validates too.

mod document;
mod lenient;
#[cfg(feature = "mcp")]
mod standalone;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use gcs_contract::{Digest, Result, SchemaValidator};
use serde_json::{Map, Value, json};

use crate::settings::MAX_INPUT_DEFINITIONS;
pub(crate) use document::Document;
#[cfg(feature = "openapi")]
pub(crate) use document::{FILES, UNREAD};
#[cfg(feature = "mcp")]
pub(crate) use standalone::{standalone_input, standalone_output};

/// A result's schema only yields a finding, so beyond this many definitions it accepts anything.
const MAX_OUTPUT_DEFINITIONS: usize = 24;
const MAX_PARTS: usize = 32;
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    /// What a model sends: documented, and without read-only fields.
    Input,
    /// What comes back: bare, and without write-only fields.
    Output,
}

/// The references that a converted schema makes, as they were written.
pub(crate) type References = BTreeSet<String>;

pub(crate) struct Converter<'a> {
    document: &'a Document,
    direction: Direction,
    definitions: HashMap<String, Rc<(Value, References)>>,
    patterns: HashMap<String, bool>,
}

impl<'a> Converter<'a> {
    pub(crate) fn new(document: &'a Document, direction: Direction) -> Self {
        Self { document, direction, definitions: HashMap::new(), patterns: HashMap::new() }
    }

    /// Gives `root` the definitions that `references` need, nearest first.
    pub(crate) fn close(&mut self, mut root: Value, references: References) -> Result<Value> {
        let mut pending = VecDeque::from_iter(references);
        let mut definitions = Map::new();
        let most = if self.direction == Direction::Input {
            MAX_INPUT_DEFINITIONS
        } else {
            MAX_OUTPUT_DEFINITIONS
        };
        while let Some(reference) = pending.pop_front() {
            let name = definition_name(&reference);
            if definitions.contains_key(&name) {
                continue;
            }
            if definitions.len() >= most {
                definitions.insert(name, json!({}));
                continue;
            }
            let definition = self.definition(reference)?;
            pending.extend(definition.1.iter().cloned());
            definitions.insert(name, definition.0.clone());
        }
        let is_cut = definitions.len() > most;
        if let Some(fields) = root.as_object_mut().filter(|_| !definitions.is_empty()) {
            fields.insert("$defs".into(), definitions.into());
        }
        if is_cut {
            lenient::let_alternatives_overlap(&mut root);
        }
        Ok(root)
    }

    fn definition(&mut self, reference: String) -> Result<Rc<(Value, References)>> {
        if let Some(known) = self.definitions.get(&reference) {
            return Ok(Rc::clone(known));
        }
        let target = self.document.target(&reference)?;
        self.document.follow(target)?;
        let mut references = References::new();
        let definition = Rc::new((self.convert(target, &mut references), references));
        self.definitions.insert(reference, Rc::clone(&definition));
        Ok(definition)
    }

    /// Whether a property is left out in this direction.
    pub(crate) fn omits(&self, property: &Value) -> bool {
        let keyword = if self.direction == Direction::Input { "readOnly" } else { "writeOnly" };
        self.parts(property).iter().find_map(|part| part.get(keyword)) == Some(&Value::Bool(true))
    }

    /// `schema`, and what it refers to or is merged from.
    fn parts<'s>(&'s self, schema: &'s Value) -> Vec<&'s Value> {
        let mut found = vec![schema];
        for next in 0..MAX_PARTS {
            let Some(&part) = found.get(next) else { break };
            found.extend(
                part["$ref"].as_str().and_then(|reference| self.document.target(reference).ok()),
            );
            found.extend(part["allOf"].as_array().into_iter().flatten());
        }
        found
    }

    pub(crate) fn convert(&mut self, schema: &Value, references: &mut References) -> Value {
        let Some(source) = schema.as_object() else {
            return if schema.is_boolean() { schema.clone() } else { json!({}) };
        };
        let mut converted = Map::new();
        for (keyword, value) in source {
            if let Some((keyword, value)) = self.keyword(keyword, value, source, references) {
                converted.insert(keyword.to_owned(), value);
            }
        }
        if source.contains_key("allOf") {
            // One part may require what another marks as read-only.
            let properties = self
                .parts(schema)
                .into_iter()
                .filter_map(|part| part["properties"].as_object())
                .flatten();
            let omitted: Vec<_> = properties
                .filter(|(_, it)| self.omits(it))
                .map(|(name, _)| name.as_str())
                .collect();
            lenient::drop_required(&mut converted, &omitted);
        }
        lenient::fit_enum(&mut converted);
        for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")]
        {
            if source.get(exclusive) == Some(&Value::Bool(true))
                && let Some(limit) = converted.remove(bound)
            {
                converted.insert(exclusive.into(), limit);
            }
        }
        if ["nullable", "x-nullable"]
            .iter()
            .any(|flag| source.get(*flag) == Some(&Value::Bool(true)))
        {
            allow_null(converted)
        } else {
            converted.into()
        }
    }

    fn keyword<'k>(
        &mut self,
        keyword: &'k str,
        value: &Value,
        source: &Map<String, Value>,
        references: &mut References,
    ) -> Option<(&'k str, Value)> {
        let input = self.direction == Direction::Input;
        let converted = match (keyword, value) {
            ("$ref", Value::String(reference)) => {
                references.insert(reference.clone());
                format!("#/$defs/{}", definition_name(reference)).into()
            }
            // A provider that reorders its choices, or spells out a default of null, has changed nothing.
            ("enum", Value::Array(values)) => {
                let mut values = values.clone();
                values.sort_by_cached_key(|value| {
                    gcs_contract::canonical::to_vec(value).unwrap_or_default()
                });
                values.into()
            }
            ("default", Value::Null) => return None,
            ("type", _) => known_types(value)?,
            ("required", Value::Array(names)) => {
                let omitted = |name: &str| {
                    source
                        .get("properties")
                        .and_then(|all| all.get(name))
                        .is_some_and(|it| self.omits(it))
                };
                let names: BTreeSet<_> =
                    names.iter().filter_map(Value::as_str).filter(|name| !omitted(name)).collect();
                (!names.is_empty()).then(|| Value::from_iter(names))?
            }
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(members)) => {
                let mut converted = Map::new();
                for (name, member) in members {
                    if !self.omits(member)
                        && (keyword != "patternProperties" || self.supports(name))
                    {
                        converted.insert(name.clone(), self.convert(member, references));
                    }
                }
                converted.into()
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(members))
                if !members.is_empty() =>
            {
                let mut members: Vec<_> =
                    members.iter().map(|member| self.convert(member, references)).collect();
                if keyword.ends_with("Of") {
                    members.sort_by_cached_key(|it| {
                        gcs_contract::canonical::to_vec(it).unwrap_or_default()
                    });
                }
                let members = members.into();
                // A discriminator tells apart alternatives that the schemas alone may not.
                let takes_any_object = |member: &&Value| {
                    let parts = self.parts(member);
                    parts.iter().any(|it| it["properties"].is_object())
                        && parts.iter().all(|it| {
                            it["required"].is_null() && it["additionalProperties"] != false
                        })
                };
                let is_ambiguous =
                    value.as_array().into_iter().flatten().filter(takes_any_object).count() > 1;
                let overlapping = (!input || is_ambiguous || source.contains_key("discriminator"))
                    && !source.contains_key("anyOf");
                return Some(match keyword {
                    "items" => ("prefixItems", members),
                    "oneOf" if overlapping => ("anyOf", members),
                    _ => (keyword, members),
                });
            }
            ("not" | "if" | "then" | "else", Value::Object(_) | Value::Bool(_)) if input => {
                self.convert(value, references)
            }
            (
                "items"
                | "additionalProperties"
                | "contains"
                | "propertyNames"
                | "unevaluatedItems"
                | "unevaluatedProperties",
                Value::Object(_) | Value::Bool(_),
            ) => self.convert(value, references),
            ("pattern", Value::String(pattern)) if input && self.supports(pattern) => value.clone(),
            ("example", Value::String(_) | Value::Number(_))
                if input && !source.contains_key("examples") =>
            {
                return Some(("examples", json!([value])));
            }
            // Generators often quote their bounds.
            (_, Value::String(text)) if keyword != "const" && is_constraint(keyword, &1.into()) => {
                serde_json::from_str(text).ok().filter(|bound| is_constraint(keyword, bound))?
            }
            _ if is_constraint(keyword, value) || (input && is_annotation(keyword, value)) => {
                value.clone()
            }
            _ => return None,
        };
        Some((keyword, converted))
    }

    fn supports(&mut self, pattern: &str) -> bool {
        *self
            .patterns
            .entry(pattern.to_owned())
            .or_insert_with(|| SchemaValidator::supports_pattern(pattern))
    }
}

fn is_constraint(keyword: &str, value: &Value) -> bool {
    match keyword {
        "const" => true,
        "uniqueItems" => value.is_boolean(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => value.is_u64(),
        "dependentRequired" => value.as_object().is_some_and(|members| {
            members.values().all(|names| {
                names.as_array().is_some_and(|names| names.iter().all(Value::is_string))
            })
        }),
        _ => false,
    }
}

fn is_annotation(keyword: &str, value: &Value) -> bool {
    match keyword {
        "default" => true,
        "deprecated" => value.is_boolean(),
        "examples" => value.is_array(),
        "description" | "title" | "format" => value.is_string(),
        _ => false,
    }
}

fn known_types(declared: &Value) -> Option<Value> {
    // YAML reads an unquoted `null` in a list of types as the value, not the word.
    let known = |name: &Value| {
        TYPES.into_iter().find(|known| name == known || (name.is_null() && *known == "null"))
    };
    match declared {
        Value::Array(names) if !names.is_empty() => {
            names.iter().map(known).collect::<Option<BTreeSet<_>>>().map(Value::from_iter)
        }
        Value::String(_) => known(declared).map(Value::from),
        _ => None,
    }
}

pub(crate) fn allow_null(mut schema: Map<String, Value>) -> Value {
    if ["$ref", "allOf", "anyOf", "oneOf", "const", "not"]
        .iter()
        .any(|keyword| schema.contains_key(*keyword))
    {
        let description = schema.remove_entry("description");
        let mut either = Map::from_iter(description);
        either.insert("anyOf".into(), json!([schema, { "type": "null" }]));
        return either.into();
    }
    match schema.get_mut("type") {
        Some(Value::Array(names)) if !names.contains(&json!("null")) => names.push("null".into()),
        Some(name @ Value::String(_)) if name != "null" => *name = json!([name, "null"]),
        _ => {}
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
    schema.into()
}

/// A component keeps its name; anything else gets a safe one that its pointer determines.
fn definition_name(reference: &str) -> String {
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.');
    let homes = ["#/components/schemas/", "#/definitions/", "#/$defs/"];
    match homes.into_iter().find_map(|home| reference.strip_prefix(home)) {
        Some(name) if !name.is_empty() && name.chars().all(is_safe) => name.to_owned(),
        _ => {
            let last: String = reference
                .rsplit('/')
                .next()
                .and_then(|last| last.rsplit("~1").next())
                .unwrap_or_default()
                .chars()
                .filter(|it| is_safe(*it))
                .collect();
            format!("{last}_{}", Digest::sha256(reference.as_bytes()).short())
        }
    }
}
