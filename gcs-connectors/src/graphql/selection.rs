//! Choosing what a call returns when its caller does not: little, and what identifies things.

use std::collections::BTreeMap;

use super::schema::{Definition, Field, Kind, Schema, UNKNOWN_TYPE};

/// How many plain fields are selected at the top, one level down, and below that.
const MAX_LEAVES: [usize; 3] = [24, 12, 6];
const MAX_BRANCHES: usize = 6;
const MAX_UNION_MEMBERS: usize = 12;
/// A type with no more plain fields than this only wraps others, as a mutation's payload does.
const WRAPPER_LEAVES: usize = 4;

const TELLING: [&str; 20] = [
    "id",
    "name",
    "title",
    "message",
    "code",
    "success",
    "login",
    "number",
    "key",
    "handle",
    "slug",
    "state",
    "status",
    "description",
    "url",
    "body",
    "text",
    "amount",
    "createdAt",
    "updatedAt",
];

/// What goes between the braces for the type `name`; `None` if it is plain and has none.
pub(super) fn default_for(schema: &Schema, name: &str) -> Option<String> {
    schema.composite(name).map(|defined| select(schema, defined, 0, true))
}

/// Whether the type that a mutation returns holds further mutations, which selecting would run.
pub(super) fn holds_mutations(schema: &Schema, name: &str) -> bool {
    let Some(defined) = schema.composite(name) else { return false };
    let verbs = defined.fields.keys().filter(|field| {
        crate::shared::classify::says_it_changes(field, "")
            && defined.fields[*field].type_name() != "ID"
    });
    let is_payload =
        ["Payload", "Response", "Result", "Output"].iter().any(|ending| name.ends_with(ending));
    let is_plain = |field: &&String| {
        schema.composite(defined.fields[*field].type_name()).is_none()
            || !defined.fields[*field].arguments.is_empty()
    };
    schema.roots.get("mutation").is_some_and(|root| root == name)
        || (!is_payload
            && (name.contains("Mutation")
                || verbs.filter(is_plain).count() * 2 >= defined.fields.len().max(1)))
}

fn select(schema: &Schema, defined: &Definition, depth: usize, may_page: bool) -> String {
    let nested = |name: &str, depth: usize| {
        let inner = schema.composite(usable(defined, name)?.type_name())?;
        Some(format!("{name} {{ {} }}", select(schema, inner, depth, false)))
    };
    let mut chosen: Vec<_> =
        leaves(schema, defined, depth).map(|(name, _)| name.to_owned()).collect();
    if defined.kind != Kind::Object {
        chosen.insert(0, "__typename".into());
    }
    let in_edges = || {
        let edge = schema.composite(usable(defined, "edges")?.type_name())?;
        let node = schema.composite(usable(edge, "node")?.type_name())?;
        Some(format!("edges {{ node {{ {} }} }}", select(schema, node, depth + 1, false)))
    };
    if may_page && let Some(items) = nested("nodes", depth + 1).or_else(in_edges) {
        chosen.extend([items].into_iter().chain(nested("pageInfo", 2)));
    } else if defined.kind == Kind::Union {
        chosen.extend(fragments(schema, defined, depth + 1));
    } else if depth == 0 || (depth == 1 && chosen.len() <= 1) {
        let is_wrapper = chosen.len() <= WRAPPER_LEAVES;
        let branches = defined.fields.iter().filter(|(name, field)| {
            // A list may be long, and a connection needs to be told how much to give.
            let inner = schema.composite(field.type_name());
            let is_paged = inner.is_some_and(|it| it.fields.contains_key("pageInfo"))
                || field.arguments.contains_key("first");
            let is_root = schema.roots.values().any(|root| root == field.type_name());
            !is_paged && !is_root && (is_wrapper || name.to_lowercase().ends_with("errors"))
        });
        chosen.extend(branches.filter_map(|(name, _)| nested(name, depth + 1)).take(MAX_BRANCHES));
    }
    if chosen.is_empty() { "__typename".into() } else { chosen.join(" ") }
}

fn usable<'a>(defined: &'a Definition, name: &str) -> Option<&'a Field> {
    defined
        .fields
        .get(name)
        .filter(|field| field.type_name() != UNKNOWN_TYPE)
        .filter(|field| !field.is_deprecated && !field.arguments.values().any(Field::is_required))
}

fn leaves<'a>(
    schema: &Schema,
    defined: &'a Definition,
    depth: usize,
) -> impl Iterator<Item = (&'a str, &'a Field)> + use<'a> {
    let plain =
        defined.fields.keys().filter_map(|name| Some((name.as_str(), usable(defined, name)?)));
    let mut plain: Vec<_> =
        plain.filter(|(_, field)| schema.composite(field.type_name()).is_none()).collect();
    plain.sort_by_key(|(name, _)| {
        (TELLING.iter().position(|it| it == name).unwrap_or(TELLING.len()), name.len())
    });
    plain.into_iter().take(MAX_LEAVES[depth.min(2)])
}

/// Fields of one name must have one type across a union's members, so the others get an alias.
fn fragments(schema: &Schema, union: &Definition, depth: usize) -> Vec<String> {
    let mut types = BTreeMap::new();
    let members = union.members.iter().filter_map(|name| Some((name, schema.composite(name)?)));
    let fragments = members.take(MAX_UNION_MEMBERS).filter_map(|(member, defined)| {
        let fields = leaves(schema, defined, depth).map(|(name, field)| {
            let fits = *types.entry(name).or_insert(&field.written_type) == &field.written_type;
            if fits { name.to_owned() } else { format!("{member}_{name}: {name}") }
        });
        let fields = fields.collect::<Vec<_>>().join(" ");
        (!fields.is_empty()).then(|| format!("... on {member} {{ {fields} }}"))
    });
    fragments.collect()
}
