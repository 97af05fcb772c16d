//! Building the one request that a contract and its arguments stand for.

use gcs_contract::{Body, CapabilityContract, HttpRequest, Result};
use graphql_parser::query::{Definition, OperationDefinition};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::lexing::{normalise, syntax_error};
use super::print::{Printer, enclosed};
use super::shape::Shape;
use crate::shared::api::{self, invalid_arguments};

const MAX_SELECTION_BYTES: usize = 32 * 1024;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Binding {
    /// What follows the contract's destination in the endpoint's URL.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) url_tail: String,
    /// A saved operation's whole text; or else `query` or `mutation`.
    pub(super) operation: String,
    /// The root field, unless it is a saved operation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) field: Option<String>,
    /// Each argument's name and type.
    pub(super) variables: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) hints: Option<Selecting>,
}

/// How the fields of a result are chosen.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Selecting {
    /// The argument in which a caller may choose.
    pub(super) argument: String,
    pub(super) default: String,
    pub(super) on: String,
    pub(super) shape: Shape,
}

pub(super) fn build(contract: &CapabilityContract, arguments: &Value) -> Result<HttpRequest> {
    let binding: Binding = crate::shared::settings::binding_of(contract)?;
    // An argument that is left out gets no variable, so the provider's default applies.
    let given: Vec<_> = binding
        .variables
        .iter()
        .filter_map(|(name, written)| Some((name, written, arguments.get(name)?)))
        .collect();
    let document = match &binding.field {
        None => binding.operation.clone(),
        Some(field) => {
            let declared = enclosed(
                "(",
                given.iter().map(|(name, written, _)| format!("${name}: {written}")).collect(),
                ", ",
                ")",
            );
            let passed = enclosed(
                "(",
                given.iter().map(|(name, ..)| format!("{name}: ${name}")).collect(),
                ", ",
                ")",
            );
            let selection = binding.hints.as_ref().map(|it| it.selection(arguments)).transpose()?;
            format!(
                "{}{declared} {{ {field}{passed}{} }}",
                binding.operation,
                selection.unwrap_or_default()
            )
        }
    };
    let variables =
        given.into_iter().map(|(name, _, value)| (name.clone(), value.clone())).collect();
    let url = crate::shared::settings::normal_url(&format!(
        "{}{}",
        api::base_of(contract)?,
        binding.url_tail
    ));
    Ok(api::with_credentials(post(url, &document, variables)?, contract))
}

pub(super) fn post(
    url: String,
    document: &str,
    variables: Map<String, Value>,
) -> Result<HttpRequest> {
    let body =
        api::ordered_json::json_in_order(&json!({ "query": document, "variables": variables }))?;
    let request = HttpRequest::new("POST", url)
        .with_header("accept", "application/graphql-response+json, application/json");
    Ok(request.with_body("application/json", Body::Text(body)))
}

impl Selecting {
    fn selection(&self, arguments: &Value) -> Result<String> {
        match arguments[&self.argument].as_str().map(str::trim).filter(|text| !text.is_empty()) {
            None => Ok(format!(" {{ {} }}", self.default)),
            Some(text) => self
                .rewrite_selection(text)
                .map_err(|error| invalid_arguments(format!("{}: {error}", self.argument))),
        }
    }

    /// The caller's text is parsed alone and written anew, so that it cannot reach beyond its braces.
    fn rewrite_selection(&self, text: &str) -> Result<String> {
        if text.len() > MAX_SELECTION_BYTES {
            return Err(invalid_arguments(format!(
                "it is longer than {MAX_SELECTION_BYTES} bytes"
            )));
        }
        let text =
            normalise(&if text.starts_with('{') { text.into() } else { format!("{{{text}\n}}") })?;
        let parsed = graphql_parser::parse_query::<&str>(&text).map_err(syntax_error)?;
        let [Definition::Operation(OperationDefinition::SelectionSet(set))] =
            &parsed.definitions[..]
        else {
            return Err(invalid_arguments("it must be one selection of fields, and no operation"));
        };
        self.shape.check(set, Some(&self.on))?;
        let mut printer = Printer::default();
        let printed = printer.set(set);
        if !printer.variables.is_empty() || !printer.fragments.is_empty() {
            return Err(invalid_arguments("it cannot use variables or named fragments"));
        }
        Ok(printed)
    }
}
