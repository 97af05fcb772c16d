//! Telling a description's format by its content.

use std::path::PathBuf;

use gcs_contract::{ConnectorRecord, Result};
use gcs_intermediary::Admin;
use gcs_intermediary::files::decode_text;

use super::source::{FOLDER, Reader, allow_documents};
use crate::shared::settings::is_url;

/// The files in a folder that tell its format.
const EXTENSIONS: [&str; 4] = ["gql", "graphql", "graphqls", "proto"];

/// The kinds of connector that may understand `source`, a file, folder or URL; the likeliest first.
///
/// Fails if a file or folder cannot be read. A URL that serves no document may still be an endpoint.
pub async fn kinds_of(
    admin: &Admin,
    source: &str,
    allow_private_network: bool,
) -> Result<Vec<&'static str>> {
    let mut record = ConnectorRecord::new("description".parse()?, "description".parse()?);
    allow_documents(&mut record.authority, source, &[], &EXTENSIONS, allow_private_network)?;
    let grant = admin.connectors().lend(record).await?;

    let kind = match Reader::new(&grant).main().await {
        Ok(Some(bytes)) => kind_of_content(&bytes),
        Ok(None) => return Ok(kinds_of_folder(&grant.list_documents(&FOLDER.parse()?).await?)),
        Err(_) if is_url(source) => None,
        Err(error) => return Err(error),
    };

    Ok(match kind {
        Some(kind) => vec![kind],
        None if is_url(source) => vec!["openapi", "graphql", "grpc"],
        None => vec!["openapi", "mcp"],
    })
}

fn kinds_of_folder(files: &[PathBuf]) -> Vec<&'static str> {
    match files.first().and_then(|path| path.extension()) {
        None => vec!["openapi"],
        Some(extension) if extension == "proto" => vec!["grpc", "openapi"],
        Some(_) => vec!["graphql", "openapi"],
    }
}

/// The kind of connector for a document, or `None` if it may be OpenAPI. That reader also explains
/// best what is no description at all.
fn kind_of_content(bytes: &[u8]) -> Option<&'static str> {
    if is_descriptor_set(bytes) {
        return Some("grpc");
    }

    // A file in a legacy encoding still goes to its own reader, which says how to save it.
    let text = decode_text(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes));
    match text.trim_start().chars().next() {
        Some('{' | '[') => kind_of_json(&text),
        Some('<') => None,
        _ => kind_of_source(&text),
    }
}

/// Whether it starts as a protobuf `FileDescriptorSet` does: with a file, and that with its name.
fn is_descriptor_set(bytes: &[u8]) -> bool {
    // After the name comes the tag of the package, an import or a message.
    let ends_name = |window: &[u8]| matches!(window, b".proto\x12" | b".proto\x1a" | b".proto\x22");

    // Each field's number has the tag 0x18, which no text contains.
    bytes.starts_with(b"\n") && bytes.windows(7).take(300).any(ends_name) && bytes.contains(&0x18)
}

fn kind_of_json(text: &str) -> Option<&'static str> {
    let has_key = |key: &str| text.contains(&format!("\"{key}\""));

    if has_key("openapi") || has_key("swagger") {
        None
    } else if has_key("inputSchema") {
        Some("mcp")
    } else {
        has_key("queryType").then_some("graphql")
    }
}

/// Tells YAML, `.proto` and GraphQL's schema language apart, by how their lines start.
fn kind_of_source(text: &str) -> Option<&'static str> {
    let starts_with = |line: &str, words: &[&str]| words.iter().any(|word| line.starts_with(word));
    let has_line = |words: &[&str]| text.lines().any(|line| starts_with(line.trim_start(), words));
    let has_unindented_line = |words: &[&str]| {
        text.lines().any(|line| starts_with(line.trim_start_matches(['"', '\'']), words))
    };

    if has_unindented_line(&["openapi", "swagger"]) {
        return None;
    }

    let states_syntax = has_line(&["syntax =", "syntax=", "edition =", "edition="]);
    let has_messages = has_unindented_line(&["message ", "service "]);
    if states_syntax || (has_messages && !has_unindented_line(&["type "])) {
        return Some("grpc");
    }

    let has_types = has_line(&["type ", "extend ", "schema {", "schema{"]);
    (has_types || text.contains("type Query")).then_some("graphql")
}
