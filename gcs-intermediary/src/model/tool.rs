//! A capability as a model is offered it.

use std::sync::{Arc, OnceLock};

use gcs_contract::{CapabilityContract, ConnectorRecord, OperationClass, Result};
use serde::ser::{Serialize, SerializeStruct, Serializer};
use serde_json::{Value, json};

use super::argument_names::ArgumentNames;
use super::gemini;
use super::portable::portable;

/// The argument by which a call carries a filter.
#[doc(hidden)]
pub const FILTER_ARGUMENT: &str = "gcs_filter";
/// OpenAI refuses a longer description of a function.
const MAX_OPENAI_DESCRIPTION_CHARS: usize = 1024;

/// An approved contract with a name and a schema as model APIs take them.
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
    /// It stands in place of the contract's.
    description: Option<String>,
    takes_filter: bool,
    schema: OnceLock<Value>,
    tokens: OnceLock<usize>,
    /// The same tool with a filter among its arguments.
    filterable: OnceLock<Tool>,
}

impl Tool {
    /// `contract` under `name`, which has at most 48 letters, digits, `_` and `-`.
    pub fn new(name: String, contract: Arc<CapabilityContract>) -> Self {
        Self::with(name, contract, None, false)
    }

    /// The same, with its connector named in its description.
    pub(crate) fn naming_its_connector(&self) -> Self {
        let contract = Arc::clone(&self.0.contract);
        let description =
            format!("In {}: {}", contract.provider.connector_id, contract.description);
        Self::with(self.0.name.clone(), contract, Some(description), self.0.takes_filter)
    }

    fn with(
        name: String,
        contract: Arc<CapabilityContract>,
        description: Option<String>,
        takes_filter: bool,
    ) -> Self {
        let (schema, tokens, filterable) = Default::default();
        Self(Arc::new(Inner {
            name,
            contract,
            description,
            takes_filter,
            schema,
            tokens,
            filterable,
        }))
    }

    /// A tool that no provider stands behind. Fails if `name` is no word of a capability's id.
    #[doc(hidden)]
    pub fn builtin(
        name: &str,
        class: OperationClass,
        description: &str,
        input_schema: Value,
    ) -> Result<Self> {
        let connector = ConnectorRecord::new("gcs".parse()?, "builtin".parse()?);
        let mut contract =
            CapabilityContract::new(&connector, format!("gcs.{name}").parse()?, class);
        contract.description = description.into();
        contract.input_schema = input_schema;

        contract.seal()?;
        Ok(Self::new(name.into(), Arc::new(contract)))
    }

    /// The same under another name.
    #[doc(hidden)]
    #[must_use]
    pub fn renamed(&self, name: String) -> Self {
        Self::with(
            name,
            Arc::clone(&self.0.contract),
            self.0.description.clone(),
            self.0.takes_filter,
        )
    }

    /// The same with [`FILTER_ARGUMENT`], for whoever takes that out before the call.
    #[doc(hidden)]
    #[must_use]
    pub fn filterable(&self) -> Self {
        let make = || {
            Self::with(
                self.0.name.clone(),
                Arc::clone(&self.0.contract),
                self.0.description.clone(),
                true,
            )
        };
        self.0.filterable.get_or_init(make).clone()
    }

    /// About how many tokens its definition costs a model, at four bytes each.
    pub fn tokens(&self) -> usize {
        *self.0.tokens.get_or_init(|| self.to_anthropic().to_string().len().div_ceil(4))
    }

    /// Its name, which stays the same when other connectors come and go.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its contract's description. If other connectors offer the same capability, it begins with its own's name.
    pub fn description(&self) -> &str {
        self.0.description.as_ref().unwrap_or(&self.0.contract.description)
    }

    /// Its contract.
    pub fn contract(&self) -> &CapabilityContract {
        &self.0.contract
    }

    /// The portable view of its input schema: no references, type lists or boolean schemas, and no
    /// combination at the root. Arguments are validated against the contract's own schema.
    pub fn input_schema(&self) -> &Value {
        self.0.schema.get_or_init(|| {
            let mut schema = portable(&self.0.contract.input_schema);
            if self.0.takes_filter {
                schema["properties"][FILTER_ARGUMENT] =
                    json!({ "type": "string", "description": "Optional jq filter for the result." });
            }
            schema
        })
    }

    /// An item of `tools` in OpenAI's Chat Completions API.
    pub fn to_openai(&self) -> Value {
        let description: String =
            self.description().chars().take(MAX_OPENAI_DESCRIPTION_CHARS).collect();
        json!({
            "type": "function",
            "function": { "name": self.name(), "description": description, "parameters": self.input_schema() },
        })
    }

    /// An item of `tools` in Anthropic's Messages API.
    pub fn to_anthropic(&self) -> Value {
        json!({ "name": self.name(), "description": self.description(), "input_schema": self.input_schema() })
    }

    /// An item of `functionDeclarations` in the Gemini API. Its calls are proposed as they come.
    pub fn to_gemini(&self) -> Value {
        let mut declaration =
            json!({ "name": self.gemini_name(), "description": self.description() });

        let parameters = self.gemini_schema();
        if parameters["properties"] != json!({}) {
            declaration["parameters"] = parameters;
        }
        declaration
    }

    /// Its name, with `_` in front unless it begins with a letter or that.
    #[doc(hidden)]
    pub fn gemini_name(&self) -> String {
        let is_allowed =
            self.name().starts_with(|first: char| first.is_alphabetic() || first == '_');
        format!("{}{}", if is_allowed { "" } else { "_" }, self.name())
    }

    /// The part of [`input_schema`](Self::input_schema) that Gemini takes.
    #[doc(hidden)]
    pub fn gemini_schema(&self) -> Value {
        gemini::arguments(self.input_schema(), &ArgumentNames::of(&self.0.contract.input_schema))
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tool = serializer.serialize_struct("Tool", 4)?;
        tool.serialize_field("name", self.name())?;
        tool.serialize_field("description", self.description())?;
        tool.serialize_field("input_schema", self.input_schema())?;
        tool.serialize_field("contract", self.contract())?;
        tool.end()
    }
}
