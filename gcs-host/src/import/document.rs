//! Reading a client's file, in whichever notation it has.

use std::io::Read;
use std::path::Path;

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use serde_json::Value;

use crate::toml::syntax_error;

/// Claude Code keeps much else in the same file.
const MAX_BYTES: u64 = 64 << 20;

/// Enough of the file to tell whether it is too large. It blocks.
pub(super) fn bytes_of(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));

    match read {
        Ok(_) => Ok(bytes),
        Err(error) => {
            Err(Error::new(ErrorKind::NotFound, format!("cannot read {}: {error}", path.display())))
        }
    }
}

/// Reads JSON, with or without comments, TOML or YAML. No error quotes the text, which may hold a secret.
pub(super) fn parse(bytes: &[u8]) -> Result<Value> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::invalid("it is larger than 64 MiB"));
    }
    let text = decode_text(bytes).ok_or_else(|| Error::invalid(NOT_UTF_8))?;

    // A file that was converted twice has two carriage returns before each line feed.
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");

    if text.trim_start().starts_with(['{', '/']) {
        let options = jsonc_parser::ParseOptions::default();
        return jsonc_parser::parse_to_serde_value(&text, &options).map_err(|error| {
            Error::invalid(format!("line {} is not JSON: {}", error.line_display(), error.kind()))
        });
    }
    if is_yaml(&text) {
        return parse_yaml(&text);
    }
    toml_edit::de::from_str(&text)
        .map_err(|error| syntax_error(&text, error.span(), error.message()))
}

/// The first setting is `name: value` in YAML, and `name = value` or `[table]` in TOML.
fn is_yaml(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let first = first.unwrap_or_default();
    first.starts_with("---") || first.chars().find(|sign| ":=[".contains(*sign)) == Some(':')
}

fn parse_yaml(text: &str) -> Result<Value> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map(|place| format!("line {} ", place.line()));
        Error::invalid(format!("{}is not YAML", line.as_deref().unwrap_or("it ")))
    })
}
