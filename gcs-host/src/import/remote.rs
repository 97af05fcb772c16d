//! An entry that names a URL.

use gcs_contract::{CredentialReference, Error, Name, Placement, Result};
use serde_json::Value;
use url::Url;

use super::secrets::is_secret_value;
use super::server::{ImportedServer, pairs};
use super::values::{Scope, Setting};

/// Gives `server` the URL and headers of `entry`, with their secrets as credentials.
pub(super) fn translate(
    server: &mut ImportedServer,
    scope: &Scope<'_>,
    url: &str,
    entry: &Value,
) -> Result<()> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let mut address = parse_address(scope, address)?;

    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        let placement = Placement::Query(name.to_string());
        if let Some(plain) = plain_or_credential(server, scope, &name, &value, placement)? {
            address.query_pairs_mut().append_pair(&name, &plain);
        }
    }
    server.settings.url = Some(address.into());
    server.settings.sse = entry["type"] == "sse";

    for (name, value) in headers(entry) {
        let plain = match value.strip_prefix("Bearer ") {
            Some(token) if name.eq_ignore_ascii_case("authorization") => {
                plain_or_credential(server, scope, &name, token.trim(), Placement::Bearer)?
                    .map(|token| format!("Bearer {token}"))
            }
            _ => {
                plain_or_credential(server, scope, &name, &value, Placement::Header(name.clone()))?
            }
        };
        if let Some(plain) = plain {
            server.settings.headers.insert(name, plain);
        }
    }
    Ok(())
}

/// Fails if the address holds a secret, since a credential cannot be put into a path.
fn parse_address(scope: &Scope<'_>, address: &str) -> Result<Url> {
    let expanded = scope.require(address, "URL")?;
    let url = Url::parse(&expanded.text).map_err(|_| Error::invalid("its URL is malformed"))?;

    if expanded.has_secret || url.password().is_some() || url.path().split('/').any(is_secret_value)
    {
        return Err(Error::invalid("its URL holds a secret that is no header or query parameter"));
    }
    Ok(url)
}

/// The entry's headers, and those that Codex takes from variables.
fn headers(entry: &Value) -> Vec<(String, String)> {
    let mut headers = pairs(&entry["headers"]);

    for (name, variable) in pairs(&entry["env_http_headers"]) {
        headers.push((name, format!("${{{variable}}}")));
    }
    if let Some(variable) = entry["bearer_token_env_var"].as_str() {
        headers.push(("Authorization".into(), format!("Bearer ${{{variable}}}")));
    }
    headers
}

/// Returns `value` if it is plain. Otherwise it becomes a credential that is sent at `placement`.
fn plain_or_credential(
    server: &mut ImportedServer,
    scope: &Scope<'_>,
    label: &str,
    value: &str,
    placement: Placement,
) -> Result<Option<String>> {
    let stem =
        label.to_ascii_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let name: Name = format!("sent.{stem}").parse()?;

    match scope.classify(server, label, value, name.as_str())? {
        Setting::Plain(text) => Ok(Some(text)),
        Setting::Secret(location) => {
            server.settings.credentials.insert(name, CredentialReference::new(location, placement));
            Ok(None)
        }
    }
}
