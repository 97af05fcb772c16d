//! Reading the schema definition language.

use gcs_contract::Result;
use graphql_parser::schema::{self as ast, TypeDefinition as Type, TypeExtension as More};
use serde_json::Value;

use super::lexing::{SCHEMA_TYPE, normalise, syntax_error};
use super::schema::{Definition, Field, Kind, Schema};

pub(super) fn add(schema: &mut Schema, text: &str) -> Result<()> {
    let text = normalise(text)?;
    for definition in graphql_parser::parse_schema::<&str>(&text).map_err(syntax_error)?.definitions
    {
        let (name, description) = match definition {
            ast::Definition::TypeDefinition(defined) => match defined {
                Type::Scalar(it) => (entry(schema, it.name, Kind::Scalar, |_| ()), it.description),
                Type::Object(it) => {
                    (object(schema, it.name, &it.fields, &it.implements_interfaces), it.description)
                }
                Type::Interface(it) => (interface(schema, it.name, &it.fields), it.description),
                Type::Union(it) => {
                    (members(schema, it.name, Kind::Union, it.types), it.description)
                }
                Type::Enum(it) => (
                    members(schema, it.name, Kind::Enum, it.values.iter().map(|it| it.name)),
                    it.description,
                ),
                Type::InputObject(it) => (input(schema, it.name, &it.fields), it.description),
            },
            ast::Definition::TypeExtension(extended) => match extended {
                More::Scalar(_) => continue,
                More::Object(it) => {
                    (object(schema, it.name, &it.fields, &it.implements_interfaces), None)
                }
                More::Interface(it) => (interface(schema, it.name, &it.fields), None),
                More::Union(it) => (members(schema, it.name, Kind::Union, it.types), None),
                More::Enum(it) => {
                    (members(schema, it.name, Kind::Enum, it.values.iter().map(|it| it.name)), None)
                }
                More::InputObject(it) => (input(schema, it.name, &it.fields), None),
            },
            _ => continue,
        };
        if let Some((defined, description)) = schema.types.get_mut(name).zip(description) {
            defined.description = description.trim().into();
        }
    }
    if let Some(roots) = schema.types.remove(SCHEMA_TYPE) {
        schema
            .roots
            .extend(roots.fields.into_iter().map(|(kind, field)| (kind, field.written_type)));
    }
    Ok(())
}

fn entry<'a>(
    schema: &mut Schema,
    name: &'a str,
    kind: Kind,
    extend: impl FnOnce(&mut Definition),
) -> &'a str {
    let defined = schema.types.entry(name.into()).or_default();
    defined.kind = kind;
    extend(defined);
    name
}

fn members<'a>(
    schema: &mut Schema,
    name: &'a str,
    kind: Kind,
    members: impl IntoIterator<Item = &'a str>,
) -> &'a str {
    entry(schema, name, kind, |it| it.members.extend(members.into_iter().map(Into::into)))
}

fn object<'a>(
    schema: &mut Schema,
    name: &'a str,
    fields: &[ast::Field<'a, &'a str>],
    interfaces: &[&'a str],
) -> &'a str {
    for interface in interfaces {
        members(schema, interface, Kind::Interface, [name]);
    }
    entry(schema, name, Kind::Object, |it| it.fields.extend(fields.iter().map(output_field)))
}

fn interface<'a>(
    schema: &mut Schema,
    name: &'a str,
    fields: &[ast::Field<'a, &'a str>],
) -> &'a str {
    entry(schema, name, Kind::Interface, |it| it.fields.extend(fields.iter().map(output_field)))
}

fn input<'a>(
    schema: &mut Schema,
    name: &'a str,
    fields: &[ast::InputValue<'a, &'a str>],
) -> &'a str {
    entry(schema, name, Kind::Input, |it| it.fields.extend(fields.iter().map(input_field)))
}

fn output_field<'a>(field: &ast::Field<'a, &'a str>) -> (String, Field) {
    let read = Field {
        written_type: field.field_type.to_string(),
        description: field.description.as_deref().unwrap_or_default().trim().into(),
        arguments: field.arguments.iter().map(input_field).collect(),
        default: None,
        is_deprecated: field.directives.iter().any(|it| it.name == "deprecated"),
    };
    (field.name.into(), read)
}

fn input_field<'a>(field: &ast::InputValue<'a, &'a str>) -> (String, Field) {
    let read = Field {
        written_type: field.value_type.to_string(),
        description: field.description.as_deref().unwrap_or_default().trim().into(),
        default: field.default_value.as_ref().map(to_json),
        ..Field::default()
    };
    (field.name.into(), read)
}

pub(super) fn to_json<'a>(value: &ast::Value<'a, &'a str>) -> Value {
    match value {
        ast::Value::Int(number) => number.as_i64().into(),
        ast::Value::Float(number) => (*number).into(),
        ast::Value::String(text) => text.as_str().into(),
        ast::Value::Boolean(flag) => (*flag).into(),
        ast::Value::Enum(name) => (*name).into(),
        ast::Value::List(items) => items.iter().map(to_json).collect(),
        ast::Value::Object(members) => {
            members.iter().map(|(name, it)| (*name, to_json(it))).collect()
        }
        ast::Value::Null | ast::Value::Variable(_) => Value::Null,
    }
}

/// A value that is written in GraphQL, as introspection gives defaults.
pub(super) fn literal(text: &str) -> Value {
    let mut schema = Schema::default();
    let parsed = add(&mut schema, &format!("input A {{ a: A = {text}\n}}")).ok();
    parsed.and_then(|()| schema.types.remove("A")?.fields.remove("a")?.default).unwrap_or_default()
}
