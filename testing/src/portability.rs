//! What model APIs refuse in a tool, written apart from the code that avoids it.

use serde_json::Value;

/// The first reason why some model API would refuse this tool.
pub fn unportable(name: &str, schema: &Value) -> Option<String> {
    let is_word = |text: &str, more: &str, most| {
        (1..=most).contains(&text.len())
            && text.chars().all(|it| it.is_ascii_alphanumeric() || more.contains(it))
    };
    let mut arguments = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    let fault = match () {
        () if !is_word(name, "_-", 48) => Some("its name"),
        () if schema["type"] != "object" || schema.get("anyOf").is_some() => Some("its root"),
        () if !arguments.all(|name| is_word(name, "_-.", 64)) => Some("an argument's name"),
        () => fault_in(schema),
    };
    fault.map(|fault| format!("{name}: {fault}"))
}

fn fault_in(schema: &Value) -> Option<&'static str> {
    let has = |keyword: &str| schema.get(keyword).is_some();
    let pattern = schema["pattern"].as_str().unwrap_or_default();
    let declared = |name: &Value| schema["properties"].get(name.as_str().unwrap()).is_some();
    let faults = [
        (!schema.is_object(), "a boolean schema"),
        (
            ["$ref", "$defs", "allOf", "oneOf", "not", "if"].into_iter().any(has),
            "a reference or combination",
        ),
        (schema["type"].is_array(), "a list of types"),
        (schema["type"] == "array" && !has("items"), "an array without items"),
        (schema["type"] == "object" && !has("properties"), "an object without properties"),
        (
            ["(?=", "(?!", "(?<", "(?i", "[:", "++", "\\p", "\\1"]
                .iter()
                .any(|it| pattern.contains(it)),
            "a pattern",
        ),
        (
            !schema["required"].as_array().into_iter().flatten().all(declared),
            "an undeclared requirement",
        ),
    ];
    let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
    let more = schema.get("additionalProperties").filter(|it| it.is_object());
    let mut children = properties
        .chain(schema["anyOf"].as_array().into_iter().flatten())
        .chain(schema.get("items"))
        .chain(more);
    faults
        .into_iter()
        .find_map(|(found, fault)| found.then_some(fault))
        .or_else(|| children.find_map(fault_in))
}

/// The first reason why Gemini would refuse a function with this name and these `parameters`.
pub fn refused_by_gemini(name: &str, parameters: &Value) -> Option<String> {
    let starts_well =
        |text: &str| text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    let is_identifier = |text: &String| starts_well(text) && !text.contains(['-', '.']);

    let fields = parameters["properties"].as_object().into_iter().flatten();
    let mut faults = fields.filter_map(|(field, schema)| match is_identifier(field) {
        true => fault_for_gemini(schema),
        false => Some(format!("the name {field}")),
    });
    if starts_well(name) { faults.next() } else { Some(format!("the name {name}")) }
}

fn fault_for_gemini(schema: &Value) -> Option<String> {
    const KNOWN: &str = "type format title description nullable enum maxItems minItems properties required \
        minLength maxLength pattern anyOf items minimum maximum";

    let keywords = schema.as_object().unwrap();
    if let Some(other) =
        keywords.keys().find(|keyword| !KNOWN.split(' ').any(|known| known == *keyword))
    {
        return Some(format!("the keyword {other}"));
    }
    if let Some(options) = schema["anyOf"].as_array() {
        let crowded = (keywords.len() > 1).then(|| "something beside anyOf".into());
        return crowded.or_else(|| options.iter().find_map(fault_for_gemini));
    }

    let choices = schema["enum"].as_array().map(Vec::as_slice).unwrap_or_default();
    let fields: Vec<_> =
        schema["properties"].as_object().into_iter().flat_map(|all| all.values()).collect();
    let faults = [
        (!schema["type"].is_string() || schema["type"] == "null", "no type"),
        (
            choices.iter().any(|choice| choice.as_str().is_none_or(str::is_empty)),
            "a choice that is no text",
        ),
        (schema["type"] == "object" && fields.is_empty(), "an object without fields"),
        (schema["type"] == "array" && schema["items"].is_null(), "an array without items"),
        (schema["format"].as_str().is_some_and(|format| format != "date-time"), "a format"),
    ];
    let own = faults.into_iter().find_map(|(found, fault)| found.then(|| fault.into()));
    own.or_else(|| fields.into_iter().chain(schema.get("items")).find_map(fault_for_gemini))
}
