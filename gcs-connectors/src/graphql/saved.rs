//! Operations that somebody wrote and saved, with the fragments that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gcs_contract::{Error, Result};
use gcs_intermediary::Skipped;
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use graphql_parser::query::{
    self as ast, Definition, OperationDefinition as Operation, Selection, TypeCondition,
};

use super::lexing::{normalise, syntax_error};
use super::print::{Printer, enclosed};
use super::schema::{Field, Schema};
use super::shape::Shape;

pub(super) struct Saved {
    pub(super) kind: &'static str,
    pub(super) name: String,
    /// Its variables are the arguments.
    pub(super) declared: Field,
    /// The fields that it calls at the top.
    pub(super) calls: Vec<String>,
    pub(super) document: String,
}

type Fragments<'a> = BTreeMap<&'a str, Vec<ast::FragmentDefinition<'a, &'a str>>>;

pub(super) fn parse(text: &str) -> Result<ast::Document<'_, &str>> {
    graphql_parser::parse_query(text).map_err(syntax_error)
}

pub(super) fn read(
    files: &[(PathBuf, Vec<u8>)],
    schema: &Schema,
    shape: &Shape,
    skipped: &mut Vec<Skipped>,
) -> Vec<Saved> {
    let mut texts = Vec::new();
    for (path, bytes) in files {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        match decode_text(bytes) {
            Some(text) => texts.push((file, normalise(&text), text)),
            None => skipped.push(Skipped::new(&*file, Error::invalid(NOT_UTF_8))),
        }
    }

    let (mut operations, mut fragments) = (Vec::new(), Fragments::new());
    for (file, normal, text) in &texts {
        match normal.as_deref().map_err(Clone::clone).and_then(parse) {
            Ok(parsed) => parsed.definitions.into_iter().for_each(|definition| match definition {
                Definition::Fragment(it) => fragments.entry(it.name).or_default().push(it),
                Definition::Operation(it) => operations.push((file, text, it)),
            }),
            Err(_) if super::sdl::add(&mut Schema::default(), text).is_ok() => {}
            Err(error) => skipped.push(Skipped::new(&**file, error)),
        }
    }
    let mut saved = Vec::new();
    for (file, text, operation) in operations {
        let (kind, name, line, variables, directives, set) = match operation {
            Operation::SelectionSet(set) => {
                ("query", None, set.span.0.line, Vec::new(), Vec::new(), set)
            }
            Operation::Query(it) => (
                "query",
                it.name,
                it.position.line,
                it.variable_definitions,
                it.directives,
                it.selection_set,
            ),
            Operation::Mutation(it) => (
                "mutation",
                it.name,
                it.position.line,
                it.variable_definitions,
                it.directives,
                it.selection_set,
            ),
            Operation::Subscription(it) => {
                skipped
                    .push(Skipped::new(it.name.unwrap_or(file), super::schema::NO_SUBSCRIPTIONS));
                continue;
            }
        };
        let (mut printer, mut declared) = (Printer::default(), Field::default());
        let written = variables.iter().map(|it| {
            let (written_type, default) = (it.var_type.to_string(), it.default_value.as_ref());
            let text = format!(
                "${}: {written_type}{}",
                it.name,
                default.map(|it| format!(" = {}", printer.value(it))).unwrap_or_default()
            );
            declared.arguments.insert(
                it.name.into(),
                Field {
                    written_type,
                    default: default.map(super::sdl::to_json),
                    ..Field::default()
                },
            );
            text
        });
        let written = enclosed("(", written.collect(), ", ", ")");
        let mut document = format!(
            "{kind} {}{written}{}{}",
            name.unwrap_or_default(),
            printer.directives(&directives),
            printer.set(&set)
        );
        let name = name.unwrap_or(file.split('.').next().unwrap_or_default()).to_owned();
        let root = schema
            .roots
            .get(kind)
            .ok_or_else(|| Error::invalid(format!("the schema has no {kind} type")));
        let checked = root
            .and_then(|root| shape.check(&set, Some(root)))
            .and_then(|()| add_fragments(&mut document, &mut printer, &fragments, shape));
        let undeclared = printer.variables.iter().find(|it| !declared.arguments.contains_key(**it));
        match checked
            .err()
            .or(undeclared.map(|it| Error::invalid(format!("it does not declare ${it}"))))
        {
            Some(error) => skipped.push(Skipped::new(format!("{kind} {name}"), error)),
            None => {
                declared.description = comment_above(text, line);
                let used = printer
                    .fragments
                    .iter()
                    .flat_map(|name| fragments.get(name).into_iter().flatten());
                let at_root = used.filter(|it| matches!(it.type_condition, TypeCondition::On(on) if schema.roots.values().any(|root| root == on)));
                let calls = at_root
                    .map(|it| &it.selection_set)
                    .chain([&set])
                    .flat_map(top_fields)
                    .collect();
                saved.push(Saved { kind, name, declared, calls, document });
            }
        }
    }
    saved
}

fn top_fields<'a>(set: &ast::SelectionSet<'a, &'a str>) -> Vec<String> {
    let of = |item: &Selection<'a, &'a str>| match item {
        Selection::Field(field) => vec![field.name.into()],
        Selection::InlineFragment(fragment) => top_fields(&fragment.selection_set),
        Selection::FragmentSpread(_) => Vec::new(),
    };
    set.items.iter().flat_map(of).collect()
}

fn add_fragments<'a>(
    document: &mut String,
    printer: &mut Printer<'a>,
    all: &Fragments<'a>,
    shape: &Shape,
) -> Result<()> {
    let mut added = BTreeSet::new();
    while let Some(name) = printer.fragments.difference(&added).next().copied() {
        let mut versions = BTreeSet::new();
        for fragment in all.get(name).into_iter().flatten() {
            let TypeCondition::On(on) = fragment.type_condition;
            shape.check(&fragment.selection_set, Some(on))?;
            versions.insert(format!(
                "\nfragment {name} on {on}{}",
                printer.set(&fragment.selection_set)
            ));
        }
        if versions.len() != 1 {
            return Err(Error::invalid(format!(
                "the fragment {name} is defined {} times",
                versions.len()
            )));
        }
        document.extend(versions);
        added.insert(name);
    }
    Ok(())
}

/// The comment that ends just above `line`, which counts from 1.
fn comment_above(text: &str, line: usize) -> String {
    let above: Vec<_> = text.lines().take(line.saturating_sub(1)).collect();
    let mut comment: Vec<_> =
        above.iter().rev().map_while(|it| it.trim().strip_prefix('#')).map(str::trim).collect();
    comment.retain(|it| !it.starts_with("import "));
    comment.reverse();
    comment.join("\n")
}
