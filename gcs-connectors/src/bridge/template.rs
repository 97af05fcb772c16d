//! A manifest's values. A text that starts with `=` is an expression, and anything else is itself.

use gcs_contract::{Error, Result};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use serde_json::Value;

/// Ends an expression that would take long.
const FUEL: u64 = 100_000;
/// A table with this member stands for a list, with the rest of it filled in for each `item`.
const EACH: &str = "_each";

#[derive(Debug)]
pub(super) struct Templates(Environment<'static>);

impl Templates {
    pub(super) fn new() -> Self {
        let mut environment = Environment::new();
        environment.set_fuel(Some(FUEL));
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        super::filters::add_to(&mut environment);
        Self(environment)
    }

    /// Fails on an expression that is malformed.
    pub(super) fn check(&self, template: &Value) -> Result<()> {
        match template {
            Value::String(text) => text.strip_prefix('=').map_or(Ok(()), |it| {
                self.0
                    .compile_expression_owned(it.to_owned())
                    .map(drop)
                    .map_err(|error| failed(&error).context(it))
            }),
            Value::Array(items) => items.iter().try_for_each(|it| self.check(it)),
            Value::Object(members) => members.values().try_for_each(|it| self.check(it)),
            _ => Ok(()),
        }
    }

    /// An expression sees the arguments by their names, beside the other members of `context`. What it
    /// gives is a value, and is never read as a template.
    pub(super) fn fill(&self, template: &Value, context: &Value) -> Result<Value> {
        let [own, arguments] =
            [context, &context["arguments"]].map(|it| minijinja::Value::from(Serde(it)));
        self.fill_in(template, &context! { ..own, ..arguments })
    }

    fn fill_in(&self, template: &Value, context: &minijinja::Value) -> Result<Value> {
        Ok(match template {
            Value::String(text) if text.starts_with('=') => {
                let value = self
                    .0
                    .compile_expression_owned(text[1..].to_owned())
                    .and_then(|it| it.eval(context.clone()));
                serde_json::to_value(value.map_err(|error| failed(&error))?)
                    .map_err(|error| Error::invalid(error.to_string()))?
            }
            Value::Array(items) => {
                items.iter().map(|it| self.fill_in(it, context)).collect::<Result<_>>()?
            }
            Value::Object(members) => {
                let fill = |context: &minijinja::Value| {
                    let rest = members.iter().filter(|(name, _)| *name != EACH);
                    rest.map(|(name, it)| Ok((name.clone(), self.fill_in(it, context)?)))
                        .collect::<Result<_>>()
                        .map(Value::Object)
                };
                let Some(list) = members.get(EACH) else { return fill(context) };
                let list = self.fill_in(list, context)?;
                let items = list.as_array().into_iter().flatten();
                items.map(|it| fill(&context! { item => minijinja::Value::from(Serde(it)), ..context.clone() })).collect::<Result<_>>()?
            }
            plain => plain.clone(),
        })
    }
}

fn failed(error: &minijinja::Error) -> Error {
    Error::invalid(error.detail().map_or_else(|| error.kind().to_string(), Into::into))
}
