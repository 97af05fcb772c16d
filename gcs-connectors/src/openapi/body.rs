//! An operation's request body.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::Result;
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::binding::{Body, BodySource, Encoding, Field, Location};
use super::parameters;
use crate::shared::api::response::{is_json, is_text};
use crate::shared::schema::Document;
use crate::shared::text::essence;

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
    let offered =
        declared["content"].as_object().into_iter().flatten().map(|(media_type, media)| {
            let media = document.follow(media).unwrap_or(media);
            let encoding =
                encoding_of(media_type, document.follow(&media["schema"]).unwrap_or(&Value::Null));
            let is_form = matches!(encoding, Encoding::Form | Encoding::Multipart);
            let files =
                if is_form { file_fields(document, &media["schema"]) } else { BTreeMap::new() };
            // Where either kind of form will do, only one can carry files.
            let rank = (
                if files.is_empty() { encoding } else { Encoding::Form },
                encoding == Encoding::Form && !files.is_empty(),
            );
            ((rank, essence(media_type) != "application/json", media_type), encoding, media, files)
        });
    let Some(((.., media_type), encoding, media, mut files)) = offered.min_by(|a, b| a.0.cmp(&b.0))
    else {
        return Ok(None);
    };
    files.retain(|_, _| encoding == Encoding::Multipart);
    let schema = &media["schema"];
    let required = declared["required"] == true;
    let description = declared["description"].as_str();
    let mut whole = |schema: &Value, description: Option<&str>| {
        BodySource::Argument(arguments.add("body", "request", schema, description, required))
    };
    let source = match encoding {
        Encoding::Json | Encoding::Form | Encoding::Multipart => {
            match fields_of(document, schema) {
                Some(fields) => fields.bind(required, &files, arguments),
                None if !files.is_empty() => {
                    whole(schema, Some(&explained(description, "Give files in Base64.")))
                }
                None => whole(schema, description),
            }
        }
        Encoding::Text => whole(
            &json!({ "type": "string" }),
            Some(&explained(
                description,
                &format!("Sent as {media_type}.{}", outline(document, schema)),
            )),
        ),
        Encoding::Binary => whole(
            &json!({ "type": "string" }),
            Some(&explained(description, "The bytes, in Base64.")),
        ),
    };
    let content_type = match encoding {
        _ if !media_type.contains('*') => media_type,
        Encoding::Json => "application/json",
        Encoding::Multipart => "multipart/form-data",
        Encoding::Text => "text/plain",
        _ => "application/octet-stream",
    };
    let declared = media["encoding"].as_object().filter(|_| encoding != Encoding::Json);
    let names: BTreeSet<_> = declared
        .into_iter()
        .flatten()
        .map(|(name, _)| name.as_str())
        .chain(files.keys().copied())
        .collect();
    let fields = names
        .into_iter()
        .filter_map(|name| field(name, &media["encoding"][name], files.contains_key(name)))
        .collect();
    Ok(Some(Body { content_type: content_type.to_owned(), encoding, required, source, fields }))
}

fn field(name: &str, declared: &Value, is_file: bool) -> Option<Field> {
    let is_styled = ["style", "explode", "allowReserved"].iter().any(|it| !declared[it].is_null());
    let style = is_styled.then(|| parameters::styled(name.into(), Location::Query, declared));
    let content_type =
        declared["contentType"].as_str().filter(|it| !it.contains([',', '*'])).map(str::to_owned);
    (is_file || is_styled || content_type.is_some()).then(|| Field {
        name: name.into(),
        is_file,
        content_type,
        style,
    })
}

/// `schema`, and whatever it refers to or combines.
fn alternatives<'a>(document: &'a Document, schema: &'a Value) -> Vec<&'a Value> {
    let mut found = vec![schema];
    for next in 0..MAX_PARTS {
        let Some(&part) = found.get(next) else { break };
        found.extend(part["$ref"].as_str().and_then(|reference| document.target(reference).ok()));
        found.extend(
            ["allOf", "anyOf", "oneOf"].iter().filter_map(|it| part[it].as_array()).flatten(),
        );
    }
    found
}

/// The fields that take files, each with whether it takes several.
fn file_fields<'a>(document: &'a Document, schema: &'a Value) -> BTreeMap<&'a str, bool> {
    let is_file = |schema: &Value| {
        alternatives(document, schema).iter().any(|it| {
            let is_raw = it["contentMediaType"].as_str().is_some_and(|it| !is_json(it))
                && it["contentEncoding"].is_null();
            it["format"] == "binary" || it["type"] == "file" || is_raw
        })
    };
    let properties = alternatives(document, schema)
        .into_iter()
        .filter_map(|it| it["properties"].as_object())
        .flatten();
    let file = |(name, property): (&'a String, &Value)| {
        let several = alternatives(document, property).iter().any(|it| is_file(&it["items"]));
        (several || is_file(property)).then_some((name.as_str(), several))
    };
    properties.filter_map(file).collect()
}

fn file_schema(several: bool) -> Value {
    let text = json!({ "type": "string" });
    let parts = json!({ "filename": text, "content_type": text, "text": text, "base64": text });
    let file =
        json!({ "type": ["object", "string"], "properties": parts, "additionalProperties": false });
    if several { json!({ "type": ["array", "object", "string"], "items": file }) } else { file }
}

/// The caller writes XML itself, and so needs its elements' names.
fn outline(document: &Document, schema: &Value) -> String {
    let parts = alternatives(document, schema);
    let root = parts
        .iter()
        .find_map(|it| it["xml"]["name"].as_str())
        .or(schema["$ref"].as_str().and_then(|it| it.rsplit('/').next()));
    let names: BTreeSet<_> = parts
        .iter()
        .filter_map(|it| it["properties"].as_object())
        .flatten()
        .map(|(name, _)| name.as_str())
        .collect();
    if names.is_empty() {
        String::new()
    } else {
        format!(" {} holds: {}.", root.unwrap_or("It"), Vec::from_iter(names).join(", "))
    }
}

fn explained(description: Option<&str>, how: &str) -> String {
    description.map_or_else(|| how.to_owned(), |description| format!("{description} {how}"))
}

fn encoding_of(media_type: &str, schema: &Value) -> Encoding {
    let essence = essence(media_type);
    let is_bytes = schema["format"] == "binary" || schema["type"] == "file";
    let structured = schema["type"] == "object"
        || schema["type"] == "array"
        || ["properties", "allOf", "anyOf", "oneOf"].iter().any(|it| schema.get(it).is_some());
    match essence.as_str() {
        _ if is_json(&essence) => Encoding::Json,
        _ if structured && (essence == "*/*" || essence.contains("-json-")) => Encoding::Json,
        "*/*" if schema["type"] == "string" && !is_bytes => Encoding::Text,
        _ if is_bytes && essence.starts_with("multipart/") => Encoding::Binary,
        "application/x-www-form-urlencoded" => Encoding::Form,
        _ if essence.starts_with("multipart/") => Encoding::Multipart,
        _ if is_text(&essence) => Encoding::Text,
        _ => Encoding::Binary,
    }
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
    fn bind(
        self,
        body_required: bool,
        files: &BTreeMap<&str, bool>,
        arguments: &mut Arguments<'_, '_>,
    ) -> BodySource {
        let mut bound = BTreeMap::new();
        for (name, schemas) in self.schemas {
            if schemas.iter().any(|schema| arguments.converter.omits(schema)) {
                continue;
            }
            let required = body_required && self.required.contains(name);
            let argument = match (files.get(name), &schemas[..]) {
                (Some(several), _) => {
                    let how =
                        "A file is its filename with its text or base64; a plain string is Base64.";
                    let about = explained(schemas[0]["description"].as_str(), how);
                    arguments.add(name, "body", &file_schema(*several), Some(&about), required)
                }
                (None, [schema]) => arguments.add(name, "body", schema, None, required),
                _ => arguments.add(name, "body", &json!({ "allOf": schemas }), None, required),
            };
            bound.insert(name.to_owned(), argument);
        }
        BodySource::Fields(bound)
    }
}
