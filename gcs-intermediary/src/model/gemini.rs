//! The portable view of a schema, narrowed to what Gemini takes as a function's `parameters`.
//!
//! That is a part of OpenAPI 3.0, and one keyword outside it fails the whole request. What cannot be said
//! in it is said in the description.

use serde_json::{Map, Value, json};

use super::argument_names::ArgumentNames;

type Schema = Map<String, Value>;

const KEPT: [&str; 8] =
    ["minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern", "title"];
const DESCRIBED: [(&str, &str); 4] = [
    ("exclusiveMinimum", "More than"),
    ("exclusiveMaximum", "Less than"),
    ("multipleOf", "A multiple of"),
    ("default", "The default is"),
];

/// `names` are those of the contract's own schema, of which `portable` is the view.
pub(super) fn arguments(portable: &Value, names: &ArgumentNames) -> Value {
    let mut view = Schema::from_iter([("type".into(), "object".into())]);
    add_fields(portable, &mut view, |name| names.for_gemini(name).to_owned());
    view.into()
}

fn narrow(schema: &Value) -> Schema {
    let is_nullable = options_of(schema).iter().any(allows_null);
    let mut views: Vec<Schema> = Vec::new();

    for option in options_of(schema).iter().filter(|option| option["type"] != "null") {
        for name in types_of(option) {
            let mut view = typed(option, name);
            if is_nullable {
                view.insert("nullable".into(), true.into());
            }
            if !views.contains(&view) {
                views.push(view);
            }
        }
    }

    match views.len() {
        0 => {
            Schema::from_iter([("type".into(), "string".into()), ("nullable".into(), true.into())])
        }
        1 => views.remove(0),
        _ => Schema::from_iter([("anyOf".into(), views.into_iter().collect())]),
    }
}

/// The schema's alternatives, or itself. `anyOf` must stand alone, so each takes over what stood beside it.
fn options_of(schema: &Value) -> Vec<Value> {
    let Some(options) = schema["anyOf"].as_array() else { return vec![schema.clone()] };
    let beside =
        schema.as_object().into_iter().flatten().filter(|(keyword, _)| *keyword != "anyOf");

    let mut all: Vec<_> = options.iter().flat_map(options_of).collect();
    for option in all.iter_mut().filter_map(Value::as_object_mut) {
        for (keyword, value) in beside.clone() {
            option.entry(keyword).or_insert_with(|| value.clone());
        }
    }
    all
}

fn allows_null(option: &Value) -> bool {
    option["type"] == "null" || choices_of(option).iter().any(Value::is_null)
}

/// Every schema must have a type. One that allows anything is offered the simple ones.
fn types_of(option: &Value) -> Vec<&str> {
    if let Some(name) = option["type"].as_str() {
        return vec![name];
    }

    let choices = choices_of(option);
    let is_wanted = |name: &&str| choices.is_empty() || choices.iter().any(|one| is_of(name, one));
    ["string", "number", "boolean"].into_iter().filter(is_wanted).collect()
}

fn typed(option: &Value, name: &str) -> Schema {
    let mut view = Schema::from_iter([("type".into(), name.into())]);
    let mut remarks = Vec::from_iter(option["description"].as_str().map(String::from));

    for keyword in KEPT {
        view.extend(option.get(keyword).map(|value| (keyword.into(), value.clone())));
    }
    for (keyword, words) in DESCRIBED {
        remarks.extend(option.get(keyword).map(|value| format!("{words} {value}.")));
    }
    match option["format"].as_str() {
        Some("date-time") => drop(view.insert("format".into(), "date-time".into())),
        Some(format) => remarks.push(format!("In the format {format}.")),
        None => {}
    }

    // Only texts can be listed, and not an empty one.
    let choices: Vec<_> =
        choices_of(option).iter().filter(|one| is_of(name, one)).cloned().collect();
    if name == "string" && !choices.is_empty() && !choices.contains(&json!("")) {
        view.insert("enum".into(), choices.into());
    } else if !choices.is_empty() {
        remarks.push(format!("One of {}.", Value::from(choices)));
    }

    let has_fields = option["properties"].as_object().is_some_and(|fields| !fields.is_empty());
    match name {
        "array" => drop(view.insert("items".into(), narrow(&option["items"]).into())),
        "object" if has_fields => add_fields(option, &mut view, str::to_owned),
        // An object must list its fields. JSON that comes as a text is decoded before the call.
        "object" => {
            view.insert("type".into(), "string".into());
            remarks.push("A JSON object, written as text.".into());
        }
        _ => {}
    }

    if !remarks.is_empty() {
        view.insert("description".into(), remarks.join(" ").into());
    }
    view
}

fn add_fields(schema: &Value, view: &mut Schema, name_of: impl Fn(&str) -> String) {
    let fields = schema["properties"].as_object().into_iter().flatten();
    let fields: Schema =
        fields.map(|(name, field)| (name_of(name), narrow(field).into())).collect();
    view.insert("properties".into(), fields.into());

    if let Some(required) = schema["required"].as_array() {
        let names = required.iter().filter_map(Value::as_str).map(name_of);
        view.insert("required".into(), names.collect());
    }
}

fn choices_of(option: &Value) -> &[Value] {
    option["enum"].as_array().map(Vec::as_slice).unwrap_or_default()
}

fn is_of(name: &str, value: &Value) -> bool {
    match name {
        "string" => value.is_string(),
        "number" | "integer" => value.is_number(),
        "boolean" => value.is_boolean(),
        _ => false,
    }
}
