//! The results of tools, resources and prompts as output.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use gcs_contract::{Media, Part};
use gcs_intermediary::Output;
use serde_json::{Map, Value};

use super::large::THINNED;

/// The fields of a block that are passed on. Its `_meta` is not, since nothing vouches for that.
const LABELS: [&str; 7] =
    ["annotations", "description", "mimeType", "name", "role", "size", "title"];

pub(super) fn output(mut result: Value) -> Output {
    let mut output = Output::text("");
    output.is_error = result["isError"] == true;
    output.structured =
        result.get_mut("structuredContent").map(Value::take).filter(|it| !it.is_null());
    output.left_out.extend(result["_meta"][THINNED].as_str().map(String::from));

    let lists = ["content", "contents", "messages"];
    let blocks =
        lists.into_iter().find(|list| result[list].is_array()).map(|list| result[list].take());
    let Value::Array(mut blocks) = blocks.unwrap_or_else(|| Value::Array(Vec::new())) else {
        return output;
    };

    // The usual result may be large, and is not copied.
    if let [Value::Object(only)] = &mut blocks[..]
        && only.len() == 2
        && only.contains_key("type")
        && let Some(Value::String(text)) = only.get_mut("text")
    {
        output.text = Some(std::mem::take(text));
        return output;
    }

    for block in blocks {
        let part = part(&block, &mut output.media);
        output.parts.push(part);
    }
    let shown = |part: &Part| part.text.clone().or_else(|| link_text(part));
    let texts: Vec<_> = output.parts.iter().filter_map(shown).collect();
    output.text = (!texts.is_empty() || !output.parts.is_empty() || output.structured.is_none())
        .then(|| texts.join("\n"));
    match &output.parts[..] {
        [Part { text: Some(_), uri: None, labels: Value::Null, .. }] => output.parts.clear(),
        [part] => {
            output.content_type = part.labels["mimeType"].as_str().unwrap_or("text/plain").into()
        }
        _ => {}
    }
    output
}

/// A prompt's message wraps a block, and a block may wrap a resource.
/// All that a link says, for a model that is given only the text.
fn link_text(part: &Part) -> Option<String> {
    let uri = part.uri.as_ref().filter(|_| part.media.is_none())?;
    let mut text = format!("[link: {uri}]");

    for label in ["name", "title", "description"] {
        if let Some(words) = part.labels[label].as_str() {
            text += &format!("\n{label}: {words}");
        }
    }
    Some(text)
}

fn part(outer: &Value, media: &mut Vec<Media>) -> Part {
    let block = outer.get("content").unwrap_or(outer);
    let inner = block.get("resource").unwrap_or(block);
    let field = |name: &str| {
        [inner, block, outer]
            .into_iter()
            .find_map(|layer| layer.get(name).filter(|it| !it.is_null()))
    };
    let text = |name: &str| field(name).and_then(Value::as_str);
    let mut part = Part::default();
    part.text = text("text").map(Into::into);
    part.uri = text("uri").map(Into::into);
    let encoded =
        text("data").or(text("blob")).map(|it| it.split_ascii_whitespace().collect::<String>());
    match encoded.map(|encoded| STANDARD_PAD_INDIFFERENT.decode(encoded)) {
        Some(Ok(bytes)) => {
            part.media = Some(media.len());
            media.push(Media::new(text("mimeType").unwrap_or("application/octet-stream"), bytes));
        }
        Some(Err(_)) => part.text = Some("[media that is not valid Base64]".into()),
        None if part.text.is_none() && part.uri.is_none() => part.text = Some(block.to_string()),
        None => {}
    }
    let labels: Map<_, _> = LABELS
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), field(name)?.clone())))
        .collect();
    if !labels.is_empty() {
        part.labels = labels.into();
    }
    part
}
