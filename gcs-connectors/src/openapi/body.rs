//! An operation's request body.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::binding::{Body, BodySource, Encoding};
use super::response::{essence, is_json, is_text};
use crate::schema::Document;

/// How many schemas one `allOf` body may be merged from.
const MAX_PARTS: usize = 64;

/// With any of these, an object's fields no longer say all that there is to say about it.
const WHOLE_OBJECT_KEYWORDS: [&str; 9] = [
    "anyOf",
    "oneOf",
    "not",
    "if",
    "patternProperties",
    "dependentRequired",
    "dependentSchemas",
    "const",
    "enum",
];

pub(super) fn bind(
    document: &Document,
    operation: &Value,
    arguments: &mut Arguments<'_, '_>,
) -> Result<Option<Body>> {
    let declared = document.follow(&operation["requestBody"])?;
    let Some(content) = declared["content"].as_object().filter(|content| !content.is_empty())
    else {
        return Ok(None);
    };
    let usable = content.iter().filter_map(|(media_type, media)| {
        let encoding =
            encoding_of(media_type, document.follow(&media["schema"]).unwrap_or(&Value::Null))?;
        Some((encoding, essence(media_type) != "application/json", media_type, &media["schema"]))
    });
    let Some((encoding, _, media_type, schema)) =
        usable.min_by(|a, b| (a.0, a.1, a.2).cmp(&(b.0, b.1, b.2)))
    else {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "its body is multipart, which cannot be sent",
        ));
    };
    let required = declared["required"] == true;
    let description = declared["description"].as_str();
    let mut whole = |schema: &Value, description: Option<&str>| {
        BodySource::Argument(arguments.add("body", "request", schema, description, required))
    };
    let source = match encoding {
        Encoding::Json | Encoding::Form => match fields_of(document, schema) {
            Some(fields) => fields.bind(required, arguments),
            None => whole(schema, description),
        },
        Encoding::Text => whole(
            &json!({ "type": "string" }),
            Some(&explained(description, &format!("Sent as {media_type}."))),
        ),
        Encoding::Binary => whole(
            &json!({ "type": "string" }),
            Some(&explained(description, "The bytes, in Base64.")),
        ),
    };
    let content_type = match encoding {
        _ if !media_type.contains('*') => media_type,
        Encoding::Json => "application/json",
        Encoding::Text => "text/plain",
        _ => "application/octet-stream",
    };
    Ok(Some(Body { content_type: content_type.to_owned(), encoding, required, source }))
}

fn explained(description: Option<&str>, how: &str) -> String {
    description.map_or_else(|| how.to_owned(), |description| format!("{description} {how}"))
}

fn encoding_of(media_type: &str, schema: &Value) -> Option<Encoding> {
    let essence = essence(media_type);
    let structured = schema["type"] == "object"
        || schema["type"] == "array"
        || schema.get("properties").is_some();
    Some(match essence.as_str() {
        _ if is_json(&essence) => Encoding::Json,
        "*/*" if structured => Encoding::Json,
        "application/x-www-form-urlencoded" => Encoding::Form,
        _ if essence.starts_with("multipart/") => return None,
        _ if is_text(&essence) => Encoding::Text,
        _ => Encoding::Binary,
    })
}

/// The fields of a plain object, gathered through `$ref` and `allOf`.
#[derive(Default)]
struct Fields<'a> {
    schemas: BTreeMap<&'a str, Vec<&'a Value>>,
    required: BTreeSet<&'a str>,
}

fn fields_of<'a>(document: &'a Document, schema: &'a Value) -> Option<Fields<'a>> {
    let mut fields = Fields::default();
    let mut parts = vec![schema];
    for _ in 0..MAX_PARTS {
        let Some(part) = parts.pop() else {
            let complete = fields.required.iter().all(|name| fields.schemas.contains_key(name));
            return (complete && !fields.schemas.is_empty()).then_some(fields);
        };
        let names_object = |named: &Value| {
            named == "object" || named.as_array().is_some_and(|all| all.contains(&json!("object")))
        };
        if WHOLE_OBJECT_KEYWORDS.iter().any(|keyword| part.get(keyword).is_some())
            || part.get("additionalProperties").is_some_and(|more| more != false)
            || part.get("type").is_some_and(|named| !names_object(named))
        {
            return None;
        }
        if let Some(reference) = part["$ref"].as_str() {
            parts.push(document.target(reference).ok()?);
        }
        parts.extend(part["allOf"].as_array().into_iter().flatten());
        for (name, property) in part["properties"].as_object().into_iter().flatten() {
            fields.schemas.entry(name).or_default().push(property);
        }
        fields
            .required
            .extend(part["required"].as_array().into_iter().flatten().filter_map(Value::as_str));
    }
    None
}

impl Fields<'_> {
    /// A field is a required argument only if the body is; otherwise the call could not omit the body.
    fn bind(self, body_required: bool, arguments: &mut Arguments<'_, '_>) -> BodySource {
        let mut bound = BTreeMap::new();
        for (name, schemas) in self.schemas {
            if schemas.iter().any(|schema| arguments.converter.omits(schema)) {
                continue;
            }
            let required = body_required && self.required.contains(name);
            let argument = match schemas[..] {
                [schema] => arguments.add(name, "body", schema, None, required),
                _ => arguments.add(name, "body", &json!({ "allOf": schemas }), None, required),
            };
            bound.insert(name.to_owned(), argument);
        }
        BodySource::Fields(bound)
    }
}
