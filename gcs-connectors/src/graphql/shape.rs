//! Which fields the types have, and holding a selection to that.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use gcs_contract::Result;
use graphql_parser::query::{Selection, SelectionSet, TypeCondition};
use serde::{Deserialize, Serialize};

use super::schema::{Definition, Field, Schema};
use crate::shared::api::invalid_arguments;

/// A contract carries the nearest types up to this size. Beyond them the provider alone validates.
const MAX_BYTES: usize = 12 * 1024;

/// Under this name, which no type has, are the fields that lead back to the mutations.
const BARRED: &str = "-";

/// For each type its fields, written `name(argument,required!):Type`. A plain field has no type.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Shape(BTreeMap<String, String>);

impl Shape {
    pub(super) fn whole(schema: &Schema) -> Self {
        let composites = schema
            .types
            .keys()
            .filter_map(|name| Some((name.clone(), written(schema, schema.composite(name)?))));
        let fields = schema.types.values().flat_map(|it| &it.fields);
        let barred: BTreeSet<_> = fields
            .filter(|(_, field)| leads_to_mutations(schema, field))
            .map(|(name, _)| name.as_str())
            .collect();
        Self(
            composites
                .chain(
                    (!barred.is_empty()).then(|| (BARRED.into(), Vec::from_iter(barred).join(" "))),
                )
                .collect(),
        )
    }

    /// The part of this whole shape that lies around the type `start`.
    pub(super) fn around(&self, schema: &Schema, start: &str) -> Self {
        let (mut near, mut bytes) = (BTreeMap::new(), 0);
        let (mut pending, mut seen) = (VecDeque::from([start]), HashSet::from([start]));
        while let Some(name) = pending.pop_front().filter(|_| bytes < MAX_BYTES) {
            let Some((fields, defined)) = self.0.get(name).zip(schema.composite(name)) else {
                continue;
            };
            bytes += name.len() + fields.len();
            near.insert(name.to_owned(), fields.clone());
            let next = defined
                .fields
                .values()
                .map(|field| field.type_name())
                .chain(defined.members.iter().map(String::as_str));
            pending.extend(next.filter(|name| self.0.contains_key(*name) && seen.insert(name)));
        }
        near.extend(self.0.get(BARRED).map(|names| (BARRED.into(), names.clone())));
        Self(near)
    }

    pub(super) fn field_names(&self, name: &str) -> Vec<&str> {
        let fields = self.0.get(name).into_iter().flat_map(|fields| fields.split_whitespace());
        fields.filter_map(|field| field.split(['(', ':']).next()).collect()
    }

    /// Fails if `set` is no selection from the type `on`. Fragments that it spreads are not followed.
    pub(super) fn check<'a>(
        &self,
        set: &SelectionSet<'a, &'a str>,
        on: Option<&str>,
    ) -> Result<()> {
        for item in &set.items {
            let field = match item {
                Selection::Field(field) => field,
                Selection::FragmentSpread(_) => continue,
                Selection::InlineFragment(it) => {
                    self.check(
                        &it.selection_set,
                        it.type_condition.as_ref().map(|TypeCondition::On(name)| *name).or(on),
                    )?;
                    continue;
                }
            };
            let (name, has_selection) = (field.name, !field.selection_set.items.is_empty());
            if name.starts_with("__") && name != "__typename" {
                return Err(invalid_arguments(format!("{name} cannot be selected")));
            }
            let Some((on, fields)) =
                on.and_then(|on| self.0.get_key_value(on)).filter(|_| name != "__typename")
            else {
                if self.field_names(BARRED).contains(&name) {
                    return Err(invalid_arguments(format!(
                        "{name} leads to the mutations, and cannot be selected"
                    )));
                }
                self.check(&field.selection_set, None)?;
                continue;
            };
            let refuse = |why: &str| Err(invalid_arguments(format!("{on}.{name} {why}")));
            let Some(declared) =
                fields.split(' ').find(|it| it.split(['(', ':']).next() == Some(name))
            else {
                let names: String = self.field_names(on).join(", ").chars().take(1500).collect();
                return refuse(&format!("does not exist; {on} has: __typename, {names}"));
            };
            let (head, inner) = declared
                .split_once(':')
                .map_or((declared, None), |(head, inner)| (head, Some(inner)));
            let arguments: Vec<_> =
                head.split(['(', ',', ')']).skip(1).filter(|it| !it.is_empty()).collect();
            let is_given = |wanted: &str| field.arguments.iter().any(|(given, _)| *given == wanted);
            if let Some((unknown, _)) = field
                .arguments
                .iter()
                .find(|(given, _)| !arguments.iter().any(|it| it.trim_end_matches('!') == *given))
            {
                return refuse(&format!("has no argument {unknown}"));
            } else if let Some(missing) =
                arguments.iter().filter_map(|it| it.strip_suffix('!')).find(|it| !is_given(it))
            {
                return refuse(&format!("needs the argument {missing}"));
            } else if has_selection != inner.is_some() {
                return refuse(if has_selection {
                    "has no fields to select"
                } else {
                    "needs a selection in braces"
                });
            }
            self.check(&field.selection_set, inner)?;
        }
        Ok(())
    }
}

/// A field that leads back to the mutations would let a selection run them.
fn leads_to_mutations(schema: &Schema, field: &Field) -> bool {
    let mutations =
        schema.roots.get("mutation").filter(|root| Some(*root) != schema.roots.get("query"));
    mutations.is_some_and(|root| root == field.type_name())
}

fn written(schema: &Schema, defined: &Definition) -> String {
    let fields = defined.fields.iter().filter(|(_, field)| !leads_to_mutations(schema, field));
    let fields = fields.map(|(name, field)| {
        let arguments: Vec<_> = field
            .arguments
            .iter()
            .map(|(name, it)| format!("{name}{}", if it.is_required() { "!" } else { "" }))
            .collect();
        let arguments =
            if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(",")) };
        let inner = schema.composite(field.type_name()).map(|_| format!(":{}", field.type_name()));
        format!("{name}{arguments}{}", inner.unwrap_or_default())
    });
    fields.collect::<Vec<_>>().join(" ")
}
