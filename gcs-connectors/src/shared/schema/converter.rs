//! Converting the schemas of one document, and gathering the definitions that each needs.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use gcs_contract::{Digest, Result, SchemaValidator, canonical};
use serde_json::{Map, Value, json};

use super::document::Document;
use super::keywords::{self, is_annotation, is_bound, is_constraint};
use super::lenient;
use crate::shared::room::Room;
use crate::shared::settings::MAX_INPUT_DEFINITIONS;

/// A result's schema only yields a finding, so beyond this many definitions it accepts anything.
const MAX_OUTPUT_DEFINITIONS: usize = 24;
/// How many of the schemas that one refers to, or is merged from, are looked into.
const MAX_PARTS: usize = 32;

/// Which side of a call a schema describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    /// What a model sends: documented, and without read-only fields.
    Input,
    /// What comes back: bare, and without write-only fields.
    Output,
}

/// The references that a converted schema makes, as they were written.
pub(crate) type References = BTreeSet<String>;

/// A converted schema that others refer to.
struct Definition {
    schema: Value,
    references: References,
}

/// Converts schemas in two steps: [`convert`](Self::convert) each piece, and then
/// [`close`](Self::close) the whole that is made of them.
pub(crate) struct Converter<'a> {
    document: &'a Document,
    direction: Direction,
    room: &'a Room,
    /// What has been converted so far, by reference.
    definitions: HashMap<String, Rc<Definition>>,
    /// Whether the validator supports each pattern seen so far.
    patterns: HashMap<String, bool>,
}

impl<'a> Converter<'a> {
    pub(crate) fn new(document: &'a Document, direction: Direction, room: &'a Room) -> Self {
        Self { document, direction, room, definitions: HashMap::new(), patterns: HashMap::new() }
    }

    /// Converts `schema` without following its references, and adds those to `references`.
    pub(crate) fn convert(&mut self, schema: &Value, references: &mut References) -> Value {
        let Some(source) = schema.as_object().filter(|_| self.room.admits_object()) else {
            return if schema.is_boolean() { schema.clone() } else { json!({}) };
        };

        let mut converted = Map::new();
        for (keyword, value) in source {
            if let Some(value) = self.convert_value(keyword, value, source, references) {
                converted.insert(self.convert_keyword(keyword, source).to_owned(), value);
            }
        }

        // One part may require what another marks as read-only.
        if source.contains_key("allOf") {
            lenient::drop_required(&mut converted, &self.omitted_properties(schema));
        }
        lenient::fit_enum(&mut converted);
        keywords::upgrade_exclusive_bounds(source, &mut converted);

        if keywords::is_nullable(source) {
            keywords::allow_null(converted)
        } else {
            converted.into()
        }
    }

    /// Gives `root` the definitions that `references` need, nearest first.
    ///
    /// Fails if a reference leads nowhere.
    pub(crate) fn close(&mut self, mut root: Value, references: References) -> Result<Value> {
        let limit = if self.is_input() { MAX_INPUT_DEFINITIONS } else { MAX_OUTPUT_DEFINITIONS };
        let mut pending = VecDeque::from_iter(references);
        let mut definitions = Map::new();

        while let Some(reference) = pending.pop_front() {
            let name = definition_name(&reference);
            if definitions.contains_key(&name) {
                continue;
            }

            // Beyond the limit, a definition accepts anything, and so refers to nothing further.
            if definitions.len() >= limit || !self.room.admits_object() {
                definitions.insert(name, json!({}));
                continue;
            }

            let definition = self.definition(reference)?;
            pending.extend(definition.references.iter().cloned());
            definitions.insert(name, self.room.copy(&definition.schema));
        }

        let is_cut = definitions.len() > limit;
        if !definitions.is_empty()
            && let Some(root) = root.as_object_mut()
        {
            root.insert("$defs".into(), definitions.into());
        }
        if is_cut {
            lenient::let_alternatives_overlap(&mut root);
        }
        Ok(root)
    }

    /// Whether a property is left out in this direction.
    pub(crate) fn omits(&self, property: &Value) -> bool {
        let keyword = if self.is_input() { "readOnly" } else { "writeOnly" };
        self.parts(property).iter().find_map(|part| part.get(keyword)) == Some(&Value::Bool(true))
    }

    fn is_input(&self) -> bool {
        self.direction == Direction::Input
    }

    fn definition(&mut self, reference: String) -> Result<Rc<Definition>> {
        if let Some(known) = self.definitions.get(&reference) {
            return Ok(Rc::clone(known));
        }

        // A validator would never end on references that only lead to each other.
        let target = self.document.target(&reference)?;
        self.document.follow(target)?;

        let mut references = References::new();
        let schema = self.convert(target, &mut references);
        let definition = Rc::new(Definition { schema, references });
        self.definitions.insert(reference, Rc::clone(&definition));
        Ok(definition)
    }

    /// `schema`, and what it refers to or is merged from.
    fn parts<'s>(&'s self, schema: &'s Value) -> Vec<&'s Value> {
        let mut parts = vec![schema];
        for index in 0..MAX_PARTS {
            let Some(&part) = parts.get(index) else { break };

            if let Some(reference) = part["$ref"].as_str() {
                parts.extend(self.document.target(reference).ok());
            }
            if let Some(merged) = part["allOf"].as_array() {
                parts.extend(merged);
            }
        }
        parts
    }

    /// The names of the properties, in any part of `schema`, that are left out in this direction.
    fn omitted_properties<'s>(&'s self, schema: &'s Value) -> Vec<&'s str> {
        let parts = self.parts(schema);
        let properties = parts.into_iter().filter_map(|part| part["properties"].as_object());
        let omitted = properties.flatten().filter(|(_, property)| self.omits(property));
        omitted.map(|(name, _)| name.as_str()).collect()
    }

    /// What a keyword of `source` is called in the converted schema.
    fn convert_keyword<'k>(&self, keyword: &'k str, source: &Map<String, Value>) -> &'k str {
        match keyword {
            "example" => "examples",
            "items" if source.get("items").is_some_and(Value::is_array) => "prefixItems",
            "oneOf" if !source.contains_key("anyOf") && self.may_overlap(source) => "anyOf",
            _ => keyword,
        }
    }

    /// Whether a value that the provider accepts may fit several of a schema's `oneOf`.
    fn may_overlap(&self, source: &Map<String, Value>) -> bool {
        // A discriminator tells apart alternatives that the schemas alone may not.
        if !self.is_input() || source.contains_key("discriminator") {
            return true;
        }

        let alternatives = source.get("oneOf").and_then(Value::as_array).into_iter().flatten();
        alternatives.filter(|alternative| self.accepts_any_object(alternative)).count() > 1
    }

    fn accepts_any_object(&self, schema: &Value) -> bool {
        let parts = self.parts(schema);
        let is_lax =
            |part: &&Value| part["required"].is_null() && part["additionalProperties"] != false;
        parts.iter().any(|part| part["properties"].is_object()) && parts.iter().all(is_lax)
    }

    /// The converted value of one keyword of `source`, or `None` if the keyword is dropped.
    fn convert_value(
        &mut self,
        keyword: &str,
        value: &Value,
        source: &Map<String, Value>,
        references: &mut References,
    ) -> Option<Value> {
        let is_input = self.is_input();

        match (keyword, value) {
            ("$ref", Value::String(reference)) => {
                references.insert(reference.clone());
                Some(format!("#/$defs/{}", definition_name(reference)).into())
            }
            ("type", _) => keywords::known_types(value),
            ("required", Value::Array(names)) => self.convert_required(names, source),

            // A provider that reorders its choices, or spells out a default of null, has changed
            // nothing, and the contract's hash must stay.
            ("enum", Value::Array(values)) => Some(in_canonical_order(
                values.iter().map(|choice| self.room.copy(choice)).collect(),
            )),
            ("default", Value::Null) => None,
            ("allOf" | "anyOf" | "oneOf", Value::Array(schemas)) if !schemas.is_empty() => {
                Some(in_canonical_order(self.convert_each(schemas, references)))
            }

            ("prefixItems" | "items", Value::Array(schemas)) if !schemas.is_empty() => {
                Some(self.convert_each(schemas, references).into())
            }
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(members)) => {
                Some(self.convert_members(keyword, members, references))
            }
            ("not" | "if" | "then" | "else", Value::Object(_) | Value::Bool(_)) if is_input => {
                Some(self.convert(value, references))
            }
            (
                "items"
                | "additionalProperties"
                | "contains"
                | "propertyNames"
                | "unevaluatedItems"
                | "unevaluatedProperties",
                Value::Object(_) | Value::Bool(_),
            ) => Some(self.convert(value, references)),

            ("pattern", Value::String(pattern)) if is_input && self.supports(pattern) => {
                Some(value.clone())
            }
            ("example", Value::String(_) | Value::Number(_))
                if is_input && !source.contains_key("examples") =>
            {
                Some(json!([value]))
            }

            // Generators often quote their bounds.
            (_, Value::String(text)) if is_bound(keyword) => {
                serde_json::from_str(text).ok().filter(|bound| is_constraint(keyword, bound))
            }
            _ if is_constraint(keyword, value) => Some(self.room.copy(value)),
            _ if is_input && is_annotation(keyword, value) => Some(self.room.copy(value)),
            _ => None,
        }
    }

    /// The required names that are not left out, in order; or `None` if none remain.
    fn convert_required(&self, names: &[Value], source: &Map<String, Value>) -> Option<Value> {
        let is_omitted = |name: &str| {
            let property = source.get("properties").and_then(|properties| properties.get(name));
            property.is_some_and(|property| self.omits(property))
        };

        let names = names.iter().filter_map(Value::as_str);
        let names: BTreeSet<_> = names.filter(|name| !is_omitted(name)).collect();
        (!names.is_empty()).then(|| Value::from_iter(names))
    }

    fn convert_each(&mut self, schemas: &[Value], references: &mut References) -> Vec<Value> {
        schemas.iter().map(|schema| self.convert(schema, references)).collect()
    }

    /// Converts the value of a keyword that has a schema for each name or pattern.
    fn convert_members(
        &mut self,
        keyword: &str,
        members: &Map<String, Value>,
        references: &mut References,
    ) -> Value {
        let mut converted = Map::new();
        for (name, member) in members {
            if self.omits(member) || (keyword == "patternProperties" && !self.supports(name)) {
                continue;
            }
            converted.insert(name.clone(), self.convert(member, references));
        }
        converted.into()
    }

    fn supports(&mut self, pattern: &str) -> bool {
        let known = self.patterns.entry(pattern.to_owned());
        *known.or_insert_with(|| !self.room.is_late() && SchemaValidator::supports_pattern(pattern))
    }
}

fn in_canonical_order(mut values: Vec<Value>) -> Value {
    values.sort_by_cached_key(|value| canonical::to_vec(value).unwrap_or_default());
    values.into()
}

/// The name under `$defs` for what `reference` points to. A component keeps its own. Anything else
/// gets a safe one that its pointer determines.
fn definition_name(reference: &str) -> String {
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.');

    let prefixes = ["#/components/schemas/", "#/definitions/", "#/$defs/"];
    if let Some(name) = prefixes.into_iter().find_map(|prefix| reference.strip_prefix(prefix))
        && !name.is_empty()
        && name.chars().all(is_safe)
    {
        return name.to_owned();
    }

    // In a pointer, `~1` stands for a slash within a name, such as a path's or a file's.
    let last_segment = reference.rsplit('/').next().unwrap_or_default();
    let last_name = last_segment.rsplit("~1").next().unwrap_or_default();
    let safe_name: String = last_name.chars().filter(|&character| is_safe(character)).collect();
    format!("{safe_name}_{}", Digest::sha256(reference.as_bytes()).short())
}
