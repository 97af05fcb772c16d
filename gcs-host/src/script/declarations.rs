//! A tool as a TypeScript function, for the model that writes a script.

use gcs_intermediary::Tool;
use serde_json::Value;

const MAX_LEVELS: usize = 4;
/// A type is written out to fewer levels until it is this short.
const MAX_TYPE_BYTES: usize = 4000;
/// A schema may refer to itself many times over.
const MAX_STEPS: usize = 5000;
const MAX_COMMENT_CHARS: usize = 160;

pub(crate) fn declaration_of(tool: &Tool) -> String {
    let contract = tool.contract();
    let output = contract.output_schema.as_ref().map(|schema| schema.to_value());

    format!(
        "{}\nfunction {}(args: {}): Promise<{}>;\n",
        comment(tool.description()),
        property_name(tool.name()),
        within_bounds(tool.input_schema(), true),
        output.map_or("any".into(), |schema| result_type(
            &schema,
            contract.provider.connector_type == "mcp"
        )),
    )
}

/// An MCP server wraps what is no object in one. A script gets it as the server's text has it, which may be bare.
fn result_type(schema: &Value, may_be_wrapped: bool) -> String {
    let whole = within_bounds(schema, false);
    let members =
        schema["properties"].as_object().filter(|members| may_be_wrapped && members.len() == 1);

    match members.and_then(|members| members.values().next()) {
        Some(only) => format!(
            "{} | {whole}",
            TypeWriter { root: schema, has_comments: false, steps: 0 }.write(only, 2)
        ),
        None => whole,
    }
}

fn within_bounds(schema: &Value, has_comments: bool) -> String {
    let written =
        |levels| TypeWriter { root: schema, has_comments, steps: 0 }.write(schema, levels);
    let mut deepest_first = (2..=MAX_LEVELS).rev().map(written);
    deepest_first.find(|text| text.len() <= MAX_TYPE_BYTES).unwrap_or_else(|| written(1))
}

struct TypeWriter<'a> {
    root: &'a Value,
    has_comments: bool,
    steps: usize,
}

impl TypeWriter<'_> {
    /// Only an object uses up one of the `levels`.
    fn write(&mut self, schema: &Value, levels: usize) -> String {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return "any".into();
        }

        if let Some(reference) = schema["$ref"].as_str() {
            // A cycle of references alone must end too.
            self.steps += MAX_STEPS / 250;
            let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            return target.map_or("any".into(), |target| self.write(target, levels));
        }
        if let Some(values) = schema["enum"].as_array() {
            return Vec::from_iter(values.iter().map(Value::to_string)).join(" | ");
        }
        for (keyword, joint) in [("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")] {
            if let Some(parts) =
                schema[keyword].as_array().filter(|_| schema.get("properties").is_none())
            {
                return Vec::from_iter(parts.iter().map(|part| self.write(part, levels)))
                    .join(joint);
            }
        }

        match &schema["type"] {
            Value::Array(names) => {
                Vec::from_iter(names.iter().map(|name| self.named(name, schema, levels)))
                    .join(" | ")
            }
            name => self.named(name, schema, levels),
        }
    }

    fn named(&mut self, name: &Value, schema: &Value, levels: usize) -> String {
        match name.as_str() {
            Some("integer" | "number") => "number".into(),
            Some(name @ ("string" | "boolean" | "null")) => name.into(),
            Some("array") => format!("Array<{}>", self.write(&schema["items"], levels)),
            _ if schema["properties"].is_object() && levels > 0 => self.object(schema, levels - 1),
            Some("object") => "object".into(),
            _ => "any".into(),
        }
    }

    fn object(&mut self, schema: &Value, levels: usize) -> String {
        let required = schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();
        let mut members = Vec::new();

        for (name, member) in schema["properties"].as_object().into_iter().flatten() {
            let described =
                member["description"].as_str().filter(|_| self.has_comments).map(comment);
            let mark = if required.iter().any(|required| required == name) { "" } else { "?" };
            members.push(format!(
                "{}{}{mark}: {}",
                described.unwrap_or_default(),
                property_name(name),
                self.write(member, levels)
            ));
        }
        format!("{{ {} }}", members.join("; "))
    }
}

fn property_name(name: &str) -> String {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain && name.starts_with(|first: char| !first.is_ascii_digit()) {
        name.into()
    } else {
        Value::from(name).to_string()
    }
}

fn comment(text: &str) -> String {
    let first_line: String =
        text.lines().next().unwrap_or_default().chars().take(MAX_COMMENT_CHARS).collect();
    format!("/** {} */ ", first_line.replace("*/", "* /"))
}
