//! Writing a parsed selection out again, so that only what was understood is sent.

use std::collections::BTreeSet;

use graphql_parser::query::{Directive, Selection, SelectionSet, TypeCondition, Value};

/// It notes the variables and fragments that the text uses.
#[derive(Default)]
pub(super) struct Printer<'a> {
    pub(super) variables: BTreeSet<&'a str>,
    pub(super) fragments: BTreeSet<&'a str>,
}

impl<'a> Printer<'a> {
    /// With a leading space and braces, unless it is empty.
    pub(super) fn set(&mut self, set: &SelectionSet<'a, &'a str>) -> String {
        let items = set.items.iter().map(|item| match item {
            Selection::Field(it) => {
                let alias = it.alias.map(|alias| format!("{alias}: ")).unwrap_or_default();
                let (arguments, directives) =
                    (self.arguments(&it.arguments), self.directives(&it.directives));
                format!("{alias}{}{arguments}{directives}{}", it.name, self.set(&it.selection_set))
            }
            Selection::FragmentSpread(it) => {
                self.fragments.insert(it.fragment_name);
                format!("...{}{}", it.fragment_name, self.directives(&it.directives))
            }
            Selection::InlineFragment(it) => {
                let on =
                    it.type_condition.as_ref().map(|TypeCondition::On(name)| format!(" on {name}"));
                format!(
                    "...{}{}{}",
                    on.unwrap_or_default(),
                    self.directives(&it.directives),
                    self.set(&it.selection_set)
                )
            }
        });
        enclosed(" { ", items.collect(), " ", " }")
    }

    pub(super) fn directives(&mut self, directives: &[Directive<'a, &'a str>]) -> String {
        directives
            .iter()
            .map(|it| format!(" @{}{}", it.name, self.arguments(&it.arguments)))
            .collect()
    }

    fn arguments(&mut self, arguments: &[(&'a str, Value<'a, &'a str>)]) -> String {
        enclosed(
            "(",
            arguments
                .iter()
                .map(|(name, value)| format!("{name}: {}", self.value(value)))
                .collect(),
            ", ",
            ")",
        )
    }

    pub(super) fn value(&mut self, value: &Value<'a, &'a str>) -> String {
        match value {
            Value::Variable(name) => {
                self.variables.insert(name);
                format!("${name}")
            }
            Value::Enum(name) => (*name).into(),
            Value::List(items) => format!(
                "[{}]",
                items.iter().map(|it| self.value(it)).collect::<Vec<_>>().join(", ")
            ),
            Value::Object(members) => {
                let members =
                    members.iter().map(|(name, it)| format!("{name}: {}", self.value(it)));
                format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
            }
            _ => super::sdl::to_json(value).to_string(),
        }
    }
}

pub(super) fn enclosed(open: &str, items: Vec<String>, separator: &str, close: &str) -> String {
    if items.is_empty() { String::new() } else { format!("{open}{}{close}", items.join(separator)) }
}
