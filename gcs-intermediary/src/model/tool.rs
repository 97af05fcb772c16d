//! A capability as a model is offered it.

use std::sync::{Arc, OnceLock};

use gcs_contract::CapabilityContract;
use serde::ser::{Serialize, SerializeStruct, Serializer};
use serde_json::{Value, json};

use super::portable::portable;

/// OpenAI refuses a longer description of a function.
const MAX_OPENAI_DESCRIPTION_CHARS: usize = 1024;

/// An approved contract with a name and a schema that every model API accepts.
///
/// A [`ToolProposal`](gcs_contract::ToolProposal) takes this name, and arguments that are named as
/// in this schema. Clones share it.
///
/// In JSON it has a `name`, a `description`, the portable `input_schema`, and its whole `contract`.
#[derive(Clone, Debug)]
pub struct Tool(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    name: String,
    contract: Arc<CapabilityContract>,
    schema: OnceLock<Value>,
}

impl Tool {
    /// `contract` under `name`, which has at most 48 letters, digits, `_` and `-`.
    pub fn new(name: String, contract: Arc<CapabilityContract>) -> Self {
        Self(Arc::new(Inner { name, contract, schema: OnceLock::new() }))
    }

    /// Its name, which stays the same when other connectors come and go.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its contract.
    pub fn contract(&self) -> &CapabilityContract {
        &self.0.contract
    }

    /// The portable view of its input schema: no references, type lists or boolean schemas, and no
    /// combination at the root. Arguments are validated against the contract's own schema.
    pub fn input_schema(&self) -> &Value {
        self.0.schema.get_or_init(|| portable(&self.0.contract.input_schema))
    }

    /// An item of `tools` in OpenAI's Chat Completions API.
    pub fn to_openai(&self) -> Value {
        let description: String =
            self.contract().description.chars().take(MAX_OPENAI_DESCRIPTION_CHARS).collect();
        json!({
            "type": "function",
            "function": { "name": self.name(), "description": description, "parameters": self.input_schema() },
        })
    }

    /// An item of `tools` in Anthropic's Messages API.
    pub fn to_anthropic(&self) -> Value {
        json!({ "name": self.name(), "description": self.contract().description, "input_schema": self.input_schema() })
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tool = serializer.serialize_struct("Tool", 4)?;
        tool.serialize_field("name", self.name())?;
        tool.serialize_field("description", &self.contract().description)?;
        tool.serialize_field("input_schema", self.input_schema())?;
        tool.serialize_field("contract", self.contract())?;
        tool.end()
    }
}
