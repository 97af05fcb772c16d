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
