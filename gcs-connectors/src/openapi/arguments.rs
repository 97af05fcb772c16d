//! Gathering an operation's parameters and body into one object of named arguments.

use gcs_contract::Result;
use serde_json::{Map, Value, json};

use crate::shared::schema::{Converter, References};

pub(super) struct Arguments<'c, 'd> {
    pub(super) converter: &'c mut Converter<'d>,
    properties: Map<String, Value>,
    required: Vec<String>,
    references: References,
}

impl<'c, 'd> Arguments<'c, 'd> {
    pub(super) fn new(converter: &'c mut Converter<'d>) -> Self {
        Self {
            converter,
            properties: Map::new(),
            required: Vec::new(),
            references: References::new(),
        }
    }

    /// Adds an argument and returns its name: `name`, or `<place>_<name>` if that is taken.
    pub(super) fn add(
        &mut self,
        name: &str,
        place: &str,
        schema: &Value,
        description: Option<&str>,
        required: bool,
    ) -> String {
        let mut schema = self.converter.convert(schema, &mut self.references);
        if let Some((fields, description)) = schema.as_object_mut().zip(description) {
            fields.insert("description".into(), description.into());
        }
        let mut argument = name.to_owned();
        while self.properties.contains_key(&argument) {
            argument = format!("{place}_{argument}");
        }
        self.properties.insert(argument.clone(), schema);
        if required {
            self.required.push(argument.clone());
        }
        argument
    }

    pub(super) fn into_schema(mut self) -> Result<Value> {
        let mut schema = json!({ "type": "object", "additionalProperties": false });
        schema["properties"] = self.properties.into();
        if !self.required.is_empty() {
            self.required.sort_unstable();
            schema["required"] = self.required.into();
        }
        self.converter.close(schema, self.references)
    }
}
