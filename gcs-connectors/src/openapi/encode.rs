//! Writing a request's body in its media type.

use gcs_contract::{Body, Digest, HttpRequest, Result};
use serde_json::Value;

use super::binding::{self, Encoding, Field, Location, Style};
use super::{parameters, style};
use crate::shared::api::invalid_arguments;
use crate::shared::api::ordered_json::json_in_order;
use crate::shared::api::response::is_json;
use crate::shared::text::{charset_of, essence};

pub(super) fn add_body(
    request: HttpRequest,
    declared: &binding::Body,
    value: &Value,
) -> Result<HttpRequest> {
    let plain = Field::default();
    let fields = value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let fields = fields.map(|(name, value)| {
        (name.as_str(), declared.fields.iter().find(|it| it.name == *name).unwrap_or(&plain), value)
    });
    let body = match (declared.encoding, value) {
        (Encoding::Json, _) => Body::Text(json_in_order(value)?),
        (Encoding::Form, Value::Object(_)) => {
            let pairs = fields.map(|(name, field, value)| form_pairs(name, field, value));
            Body::Text(pairs.collect::<Result<Vec<_>>>()?.concat().join("&"))
        }
        (Encoding::Multipart, Value::Object(_)) => {
            // A server that streams a file to its store wants the other fields first.
            let mut fields: Vec<_> = fields.collect();
            fields.sort_by_key(|(_, field, _)| field.is_file);

            let parts = fields.into_iter().map(|(name, field, value)| parts_of(name, field, value));
            let parts: Vec<_> = parts.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
            return Ok(add_multipart(
                request,
                &without_parameter(&declared.content_type, "boundary"),
                &parts,
            ));
        }
        (Encoding::Binary, Value::String(text)) => Body::Binary(from_base64(text, "the body")?),
        (Encoding::Text | Encoding::Form, Value::String(text)) => Body::Text(text.clone()),
        _ => {
            return Err(invalid_arguments("the body cannot be sent in the operation's media type"));
        }
    };

    // Text is always sent as UTF-8, and must not be labelled as anything else.
    let is_mislabelled =
        charset_of(&declared.content_type).is_some_and(|charset| charset != encoding_rs::UTF_8);
    if is_mislabelled && matches!(body, Body::Text(_)) {
        let media_type = without_parameter(&declared.content_type, "charset");
        return Ok(request.with_body(format!("{media_type}; charset=utf-8"), body));
    }
    Ok(request.with_body(&declared.content_type, body))
}

fn without_parameter(media_type: &str, name: &str) -> String {
    let is_other =
        |part: &&str| !part.split('=').next().is_some_and(|own| own.eq_ignore_ascii_case(name));
    media_type.split(';').map(str::trim).filter(is_other).collect::<Vec<_>>().join("; ")
}

fn names_json(media_type: &str) -> bool {
    is_json(&essence(media_type))
}

/// By OpenAPI's defaults an array's items repeat the name, and an object travels as JSON.
fn form_pairs(name: &str, field: &Field, value: &Value) -> Result<Vec<String>> {
    if let Some(styled) = &field.style {
        return style::pairs(styled, value);
    }
    let mut parameter = parameters::styled(name.into(), Location::Query, &Value::Null);
    if value.is_object() || field.content_type.as_deref().is_some_and(names_json) {
        parameter.style = Style::Json;
    }
    style::pairs(&parameter, value)
}

struct Part {
    headers: String,
    content: Vec<u8>,
}

impl Part {
    /// Names are escaped as browsers do it, so that none can end its header.
    fn new(
        name: &str,
        filename: Option<&str>,
        content_type: Option<&str>,
        content: Vec<u8>,
    ) -> Result<Self> {
        let quoted = |text: &str| {
            text.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A")
        };
        if content_type.is_some_and(|it| it.contains(char::is_control)) {
            return Err(invalid_arguments(format!(
                "the content type of {name} holds a control character"
            )));
        }
        let filename =
            filename.map(|it| format!("; filename=\"{}\"", quoted(it))).unwrap_or_default();
        let content_type =
            content_type.map(|it| format!("Content-Type: {it}\r\n")).unwrap_or_default();
        let headers = format!(
            "Content-Disposition: form-data; name=\"{}\"{filename}\r\n{content_type}",
            quoted(name)
        );
        Ok(Self { headers, content })
    }
}

fn parts_of(name: &str, field: &Field, value: &Value) -> Result<Vec<Part>> {
    let declared = field.content_type.as_deref();
    let one = |value: &Value| match value {
        _ if field.is_file => {
            let content =
                match (value.as_str().or(value["base64"].as_str()), value["text"].as_str()) {
                    (Some(encoded), None) => from_base64(encoded, name)?,
                    (None, Some(text)) => text.into(),
                    _ => {
                        return Err(invalid_arguments(format!(
                            "give {name} either its text or its bytes in base64"
                        )));
                    }
                };
            let content_type =
                value["content_type"].as_str().or(declared).unwrap_or("application/octet-stream");
            Part::new(name, value["filename"].as_str().or(Some(name)), Some(content_type), content)
        }
        Value::Object(_) | Value::Array(_) => Part::new(
            name,
            None,
            declared.or(Some("application/json")),
            json_in_order(value)?.into(),
        ),
        _ => Part::new(name, None, declared, style::scalar(value)?.into()),
    };
    match (value, field.style.as_ref().filter(|styled| !styled.explode && !field.is_file)) {
        (Value::Array(items), Some(styled)) => {
            let items = items.iter().map(style::scalar).collect::<Result<Vec<_>>>()?;
            Ok(vec![one(&items.join(style::separator(styled.style)).into())?])
        }
        (Value::Array(items), None) if field.is_file || !declared.is_some_and(names_json) => {
            items.iter().map(one).collect()
        }
        _ => Ok(vec![one(value)?]),
    }
}

/// The boundary is a hash of the parts: a plan must be repeatable, and no part can hold its own hash.
fn add_multipart(request: HttpRequest, media_type: &str, parts: &[Part]) -> HttpRequest {
    let hash = Digest::blake3_of_parts(
        parts.iter().flat_map(|part| [part.headers.as_bytes(), &part.content]),
    )
    .to_string();
    let boundary = format!("gcs{}", &hash[hash.len() - 32..]);
    let (mut bytes, mut reading) = (Vec::new(), String::new());
    for Part { headers, content } in parts {
        bytes.extend(
            [format!("--{boundary}\r\n{headers}\r\n").as_bytes(), content, b"\r\n"].concat(),
        );
        let shown = str::from_utf8(content)
            .map_or_else(|_| format!("({} bytes)", content.len()), str::to_owned);
        reading += &format!("{}{shown}\n", headers.replace('\r', ""));
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    let mut request =
        request.with_body(format!("{media_type}; boundary={boundary}"), Body::Binary(bytes));
    request.reading = Some(reading);
    request
}

fn from_base64(text: &str, what: &str) -> Result<Vec<u8>> {
    crate::shared::api::encoding::decode_base64(text)
        .ok_or_else(|| invalid_arguments(format!("{what} must be Base64")))
}
