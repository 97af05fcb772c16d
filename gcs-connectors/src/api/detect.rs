//! Telling a description's format by its content.

use gcs_contract::{ConnectorRecord, Result};
use gcs_intermediary::Admin;
use gcs_intermediary::files::decode_text;

use super::source::{FOLDER, Reader, allow_documents};
use crate::settings::is_url;

/// The kinds of connector that may understand `source`, a file, folder or URL; the likeliest first.
///
/// Fails if a file or folder cannot be read. A URL that serves no document may still be an endpoint.
pub async fn kinds_of(
    admin: &Admin,
    source: &str,
    allow_private_network: bool,
) -> Result<Vec<&'static str>> {
    let mut record = ConnectorRecord::new("description".parse()?, "description".parse()?);
    let extensions = ["gql", "graphql", "graphqls", "proto"];
    allow_documents(&mut record.authority, source, &[], &extensions, allow_private_network)?;
    let grant = admin.lend(record).await?;
    let kind = match Reader::new(&grant).main().await {
        Ok(Some(bytes)) => of_content(&bytes),
        Ok(None) => {
            let files = grant.list_documents(&FOLDER.parse()?).await?;
            return Ok(match files.first().and_then(|path| path.extension()) {
                None => vec!["openapi"],
                Some(extension) if extension == "proto" => vec!["grpc", "openapi"],
                Some(_) => vec!["graphql", "openapi"],
            });
        }
        Err(error) if !is_url(source) => return Err(error),
        Err(_) => None,
    };
    Ok(match kind {
        Some(kind) => vec![kind],
        None if is_url(source) => vec!["openapi", "graphql", "grpc"],
        None => vec!["openapi", "mcp"],
    })
}

/// `None` for what may be OpenAPI, whose reader also explains best what is no description at all.
fn of_content(bytes: &[u8]) -> Option<&'static str> {
    let is_set = bytes.starts_with(b"\n")
        && bytes
            .windows(7)
            .take(300)
            .any(|it| it == b".proto\x12" || it == b".proto\x1a" || it == b".proto\x22")
        && bytes.contains(&0x18);
    if is_set {
        return Some("grpc");
    }

    // A file in a legacy encoding still goes to its own reader, which says how to save it.
    let text = decode_text(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes));
    if text.trim_start().starts_with(['{', '[']) {
        let has = |key: &str| text.contains(&format!("\"{key}\""));
        let marks = [("inputSchema", "mcp"), ("queryType", "graphql")];
        let marked =
            marks.into_iter().find(|(key, _)| has(key) && !has("openapi") && !has("swagger"));
        return marked.map(|(_, kind)| kind);
    }
    let starts = |words: &[&str]| {
        text.lines().any(|line| words.iter().any(|word| line.trim_start().starts_with(word)))
    };
    let at_top = |words: &[&str]| {
        text.lines().any(|line| {
            words.iter().any(|word| line.trim_start_matches(['"', '\'']).starts_with(word))
        })
    };
    if text.trim_start().starts_with('<') || at_top(&["openapi", "swagger"]) {
        None
    } else if starts(&["syntax =", "syntax=", "edition =", "edition="])
        || (at_top(&["message ", "service "]) && !at_top(&["type "]))
    {
        Some("grpc")
    } else {
        (starts(&["type ", "extend ", "schema {", "schema{"]) || text.contains("type Query"))
            .then_some("graphql")
    }
}
