//! Finding a nested argument in a call, and in its schema.
//!
//! A path is the names of the members on the way to it. It has no step for a list: it goes on into
//! each item.

use serde_json::Value;

/// How many subschemas are looked at for one argument. The bound also ends a cycle of references.
const MAX_ALTERNATIVES: usize = 64;

/// What a call has at one path.
#[derive(Default)]
pub(crate) struct Found<'a> {
    /// One value, or one for each item of the lists on the way.
    pub(crate) values: Vec<&'a Value>,
    /// Whether it is missing, altogether or from some item.
    pub(crate) is_missing: bool,
}

pub(crate) fn find<'a>(arguments: &'a Value, path: &[String]) -> Found<'a> {
    let mut found = Found::default();
    collect(arguments, path, &mut found);
    found
}

fn collect<'a>(value: &'a Value, path: &[String], found: &mut Found<'a>) {
    let Some((name, rest)) = path.split_first() else {
        found.values.push(value);
        return;
    };

    match value {
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                collect(item, path, found);
            }
        }
        _ => match value.get(name) {
            Some(member) => collect(member, rest, found),
            None => found.is_missing = true,
        },
    }
}

/// All that a schema says about one argument, through references and combinations.
pub(crate) struct Described<'a> {
    /// The whole schema, in which references are looked up.
    root: &'a Value,
    /// The subschemas for the argument itself.
    own: Vec<&'a Value>,
    /// Those for its items, if it is a list.
    items: Vec<&'a Value>,
}

impl<'a> Described<'a> {
    pub(crate) fn root(schema: &'a Value) -> Self {
        Self::new(schema, vec![schema])
    }

    pub(crate) fn at(schema: &'a Value, path: &[String]) -> Self {
        path.iter().fold(Self::root(schema), |parent, name| parent.member(name))
    }

    fn new(root: &'a Value, schemas: Vec<&'a Value>) -> Self {
        let own = expand(root, schemas);
        let items = expand(root, own.iter().filter_map(|schema| schema.get("items")).collect());
        Self { root, own, items }
    }

    fn all(&self) -> impl Iterator<Item = &'a Value> {
        self.own.iter().chain(&self.items).copied()
    }

    pub(crate) fn member(&self, name: &str) -> Self {
        let schemas = self.all().filter_map(|schema| schema.get("properties")?.get(name));
        Self::new(self.root, schemas.collect())
    }

    pub(crate) fn member_names(&self) -> impl Iterator<Item = &'a String> {
        let properties = self.all().filter_map(|schema| schema.get("properties")?.as_object());
        properties.flat_map(|members| members.keys())
    }

    /// Whether the member must be there whichever alternative a call takes.
    pub(crate) fn requires(&self, name: &str) -> bool {
        let has_alternatives =
            self.all().any(|schema| schema.get("anyOf").or(schema.get("oneOf")).is_some());
        let mut required =
            self.all().filter_map(|schema| schema.get("required")?.as_array()).flatten();

        !has_alternatives && required.any(|required| required == name)
    }

    /// The value that the provider takes if the argument is left out, unless that is in doubt.
    pub(crate) fn default(&self) -> Option<&'a Value> {
        let mut defaults = self.own.iter().filter_map(|schema| schema.get("default"));
        let first = defaults.next()?;
        defaults.all(|other| other == first).then_some(first)
    }

    /// The first value of `keyword`, for the argument or its items.
    pub(crate) fn keyword(&self, keyword: &str) -> Option<&'a Value> {
        self.all().find_map(|schema| schema.get(keyword))
    }

    /// Whether it, or its items, can be of the type `name`.
    pub(crate) fn has_type(&self, name: &str) -> bool {
        self.all().filter_map(|schema| schema.get("type")).any(|named| match named {
            Value::Array(names) => names.iter().any(|named| named == name),
            named => named == name,
        })
    }
}

/// `schemas` with all that they refer to or combine.
fn expand<'a>(root: &'a Value, mut schemas: Vec<&'a Value>) -> Vec<&'a Value> {
    // The list grows while it is read.
    let mut next = 0;
    while let Some(&schema) = schemas.get(next)
        && schemas.len() < MAX_ALTERNATIVES
    {
        let reference = schema.get("$ref").and_then(Value::as_str);
        schemas.extend(reference.and_then(|text| root.pointer(text.strip_prefix('#')?)));

        for keyword in ["allOf", "anyOf", "oneOf"] {
            schemas.extend(schema.get(keyword).and_then(Value::as_array).into_iter().flatten());
        }
        next += 1;
    }
    schemas.truncate(MAX_ALTERNATIVES);
    schemas
}
