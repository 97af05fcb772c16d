//! A request message as JSON Schema, in protobuf's JSON form.

use std::collections::{BTreeSet, HashMap};

use prost_reflect::{
    Cardinality, DescriptorPool, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor,
};
use serde_json::{Map, Value, json};

/// The comments of all files, by file and place.
pub(super) struct Comments(HashMap<(String, Vec<i32>), String>);

impl Comments {
    pub(super) fn of(pool: &DescriptorPool) -> Self {
        let mut comments = HashMap::new();
        for file in pool.file_descriptor_protos() {
            for place in file.source_code_info.iter().flat_map(|it| &it.location) {
                if let Some(comment) =
                    place.leading_comments.as_ref().or(place.trailing_comments.as_ref())
                {
                    // How a comment is wrapped or indented says nothing.
                    let words: Vec<_> = comment
                        .split_whitespace()
                        .filter(|word| !matches!(*word, "*" | "/"))
                        .collect();
                    comments.insert((file.name().to_owned(), place.path.clone()), words.join(" "));
                }
            }
        }
        Self(comments)
    }

    pub(super) fn at(&self, file: &FileDescriptor, path: &[i32]) -> &str {
        self.0.get(&(file.name().to_owned(), path.to_vec())).map_or("", String::as_str)
    }
}

pub(super) struct Input {
    pub(super) schema: Value,
    pub(super) is_wrapped: bool,
    pub(super) fields: BTreeSet<(String, String, u32, String)>,
}

struct Converter<'a> {
    comments: &'a Comments,
    pending: Vec<MessageDescriptor>,
    fields: BTreeSet<(String, String, u32, String)>,
}

pub(super) fn input(request: &MessageDescriptor, comments: &Comments) -> Input {
    let mut converter = Converter { comments, pending: Vec::new(), fields: BTreeSet::new() };
    let special = well_known(request.full_name());
    let mut schema = match &special {
        Some(value) => {
            json!({ "type": "object", "properties": { "value": value }, "required": ["value"], "additionalProperties": false })
        }
        None => converter.message(request),
    };
    let mut definitions = Map::new();
    while let Some(message) = converter.pending.pop() {
        if !definitions.contains_key(message.full_name()) {
            definitions.insert(message.full_name().into(), converter.message(&message));
        }
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    Input { schema, is_wrapped: special.is_some(), fields: converter.fields }
}

impl Converter<'_> {
    fn message(&mut self, message: &MessageDescriptor) -> Value {
        let mut object =
            json!({ "type": "object", "properties": {}, "additionalProperties": false });
        for field in message.fields() {
            let mut property = self.field(&field);
            let oneof = field.containing_oneof().filter(|it| it.fields().len() > 1);
            let exclusive = oneof.map(|it| {
                format!(
                    "Give only one of: {}.",
                    it.fields().map(|it| it.name().to_owned()).collect::<Vec<_>>().join(", ")
                )
            });
            let about = [
                self.comments.at(&field.parent_file(), field.path()),
                property["description"].as_str().unwrap_or_default(),
                exclusive.as_deref().unwrap_or_default(),
            ];
            let about = about.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ");
            if !about.is_empty() {
                property["description"] = about.into();
            }
            object["properties"][field.name()] = property;
        }
        let required: BTreeSet<_> = message
            .fields()
            .filter(|it| it.cardinality() == Cardinality::Required)
            .map(|it| it.name().to_owned())
            .collect();
        if !required.is_empty() {
            object["required"] = json!(required);
        }
        object
    }

    fn field(&mut self, field: &FieldDescriptor) -> Value {
        let written =
            format!("{}{:?}", if field.is_list() { "repeated " } else { "" }, field.kind());
        self.fields.insert((
            field.parent_message().full_name().into(),
            field.name().into(),
            field.number(),
            written,
        ));
        match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                json!({ "type": "object", "additionalProperties": self.kind(entry.map_entry_value_field().kind()) })
            }
            kind if field.is_list() => json!({ "type": "array", "items": self.kind(kind) }),
            kind => self.kind(kind),
        }
    }

    fn kind(&mut self, kind: Kind) -> Value {
        match kind {
            Kind::Message(message) => well_known(message.full_name()).unwrap_or_else(|| {
                let reference = json!({ "$ref": format!("#/$defs/{}", message.full_name()) });
                self.pending.push(message);
                reference
            }),
            Kind::Enum(values) => {
                json!({ "type": "string", "enum": values.values().map(|it| it.name().to_owned()).collect::<BTreeSet<_>>() })
            }
            scalar => plain(&scalar),
        }
    }
}

fn plain(kind: &Kind) -> Value {
    match kind {
        Kind::Double | Kind::Float => json!({ "type": "number" }),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => {
            json!({ "type": "integer", "minimum": i32::MIN, "maximum": i32::MAX })
        }
        Kind::Uint32 | Kind::Fixed32 => {
            json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX })
        }
        // Results give these as strings, which a model then passes back.
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint64 | Kind::Fixed64 => {
            json!({ "type": ["integer", "string"], "pattern": "^-?[0-9]+$" })
        }
        Kind::Bool => json!({ "type": "boolean" }),
        Kind::Bytes => json!({ "type": "string", "description": "Bytes, in Base64." }),
        _ => json!({ "type": "string" }),
    }
}

fn well_known(name: &str) -> Option<Value> {
    Some(match name.strip_prefix("google.protobuf.")? {
        "Timestamp" => json!({ "type": "string", "format": "date-time" }),
        "Duration" => json!({ "type": "string", "description": "Seconds, such as 1.5s." }),
        "FieldMask" => {
            json!({ "type": "string", "description": "Paths in lowerCamelCase, joined by commas." })
        }
        "Struct" => json!({ "type": "object" }),
        "ListValue" => json!({ "type": "array" }),
        "Value" => json!({}),
        "DoubleValue" | "FloatValue" => plain(&Kind::Double),
        "Int32Value" => plain(&Kind::Int32),
        "UInt32Value" => plain(&Kind::Uint32),
        "Int64Value" | "UInt64Value" => plain(&Kind::Int64),
        "BoolValue" => plain(&Kind::Bool),
        "StringValue" => plain(&Kind::String),
        "BytesValue" => plain(&Kind::Bytes),
        _ => return None,
    })
}
