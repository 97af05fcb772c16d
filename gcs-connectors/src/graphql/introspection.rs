//! Asking an endpoint for its schema, and reading the answer.

use std::collections::BTreeMap;

use gcs_contract::{Error, ErrorKind, Result, json};
use gcs_intermediary::files::decode_text;
use gcs_intermediary::{Grant, Limits, blocking};
use serde_json::{Map, Value};

use super::schema::{Definition, Field, Kind, Schema, UNKNOWN_TYPE};

/// The later queries are for servers that are too old for deprecated arguments, or that limit depth.
pub(super) async fn ask(grant: &Grant, url: &str) -> Result<Schema> {
    let mut refusal = String::new();
    for query in [query(8, "(includeDeprecated: true)"), query(8, ""), query(5, ""), query(3, "")] {
        let mut request =
            super::request::post(crate::shared::settings::normal_url(url), &query, Map::new())?;
        request.credentials = grant.record().authority.credentials.keys().cloned().collect();
        let answer = grant.http().send(&request).await?;
        let status = answer.status();
        let media_type = answer.header("content-type").unwrap_or_default().to_owned();
        let parsing = |body: Vec<u8>, limits: &Limits| {
            Ok(decode_text(&body)
                .and_then(|text| json::parse(text.as_bytes(), limits.max_nesting).ok()))
        };
        let json = answer.decode(parsing).await?.unwrap_or_default();
        refusal = match json["errors"][0]["message"].as_str() {
            Some(message) => format!("{:?}", message.chars().take(200).collect::<String>()),
            None => format!("HTTP {status}, {}", crate::shared::text::essence(&media_type)),
        };
        if let Some(Ok(schema)) = blocking(move || Ok(read(&json).map(Schema::checked))).await? {
            return Ok(schema);
        }
    }
    let message = format!(
        "the endpoint refused introspection ({refusal}); supply its schema as a file, and the endpoint as the base URL"
    );
    Err(Error::new(ErrorKind::Provider, message))
}

fn query(wrappers: usize, all: &str) -> String {
    let of_type = format!(
        "type {{ kind name {}{}}}",
        "ofType { kind name ".repeat(wrappers),
        "} ".repeat(wrappers)
    );
    let input = format!("{{ name description defaultValue {of_type} }}");
    format!(
        "query IntrospectionQuery {{ __schema {{ queryType {{ name }} mutationType {{ name }} subscriptionType {{ name }} \
         types {{ kind name description possibleTypes {{ name }} enumValues(includeDeprecated: true) {{ name }} inputFields{all} {input} \
         fields(includeDeprecated: true) {{ name description isDeprecated {of_type} args{all} {input} }} }} }} }}"
    )
}

/// Takes the whole response, its `data`, or the `__schema` in that.
pub(super) fn read(answer: &Value) -> Option<Schema> {
    let found = [&answer["data"]["__schema"], &answer["__schema"], answer]
        .into_iter()
        .find(|it| it["types"].is_array())?;
    let root = |kind: &str| {
        Some((kind.to_owned(), found[format!("{kind}Type")]["name"].as_str()?.to_owned()))
    };
    let types = items(&found["types"]).filter(|it| !text(&it["name"]).starts_with("__"));
    Some(Schema {
        roots: ["query", "mutation", "subscription"].into_iter().filter_map(root).collect(),
        types: types.map(|it| (text(&it["name"]), definition(it))).collect(),
    })
}

fn definition(declared: &Value) -> Definition {
    let kind = match declared["kind"].as_str().unwrap_or_default() {
        "ENUM" => Kind::Enum,
        "INPUT_OBJECT" => Kind::Input,
        "OBJECT" => Kind::Object,
        "INTERFACE" => Kind::Interface,
        "UNION" => Kind::Union,
        _ => Kind::Scalar,
    };
    Definition {
        kind,
        description: text(&declared["description"]),
        fields: fields(&declared[if kind == Kind::Input { "inputFields" } else { "fields" }]),
        members: items(&declared["enumValues"])
            .chain(items(&declared["possibleTypes"]))
            .map(|it| text(&it["name"]))
            .collect(),
    }
}

fn fields(listed: &Value) -> BTreeMap<String, Field> {
    let field = |it: &Value| Field {
        written_type: written(&it["type"]),
        description: text(&it["description"]),
        arguments: fields(&it["args"]),
        default: it["defaultValue"].as_str().map(super::sdl::literal),
        is_deprecated: it["isDeprecated"] == true,
    };
    items(listed).map(|it| (text(&it["name"]), field(it))).collect()
}

fn written(reference: &Value) -> String {
    match reference["kind"].as_str() {
        Some("NON_NULL") => format!("{}!", written(&reference["ofType"])),
        Some("LIST") => format!("[{}]", written(&reference["ofType"])),
        None if reference.is_null() => UNKNOWN_TYPE.into(),
        _ => text(&reference["name"]),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().trim().into()
}
