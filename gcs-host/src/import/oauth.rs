//! The OAuth client that an entry names for its URL.

use gcs_contract::{CredentialReference, OAuthSettings, SecretLocation};
use serde_json::Value;

use super::entry::note_dropped;
use super::server::{ImportedServer, items, text_of};
use super::values::{Scope, sole_variable};

const SECRET_NOT_KEPT: &str =
    "its OAuth client's secret was dropped: give it to `gcs login` with --client-secret-env";

/// Gives `server` a credential to sign in for, if `entry` says how.
pub(super) fn translate(server: &mut ImportedServer, scope: &Scope<'_>, entry: &Value) {
    let mut oauth = OAuthSettings::default();
    oauth.scopes = scopes_in(&entry["scopes"]).collect();
    oauth.resource = entry["oauth_resource"].as_str().map(Into::into);

    let given =
        entry["oauth"].as_object().filter(|given| given.get("enabled") != Some(&false.into()));
    for (name, value) in given.into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let text = text_of(value);
        let expanded = scope.expand(&text).map(|expanded| expanded.text);

        match (name.to_ascii_lowercase().replace('_', "").as_str(), expanded) {
            ("enabled", _) => {}
            ("clientsecret", _) => match sole_variable(&text) {
                Some(variable) => oauth.client_secret = Some(SecretLocation::Env(variable.into())),
                None => server.notes.push(SECRET_NOT_KEPT.into()),
            },
            ("scope" | "scopes", _) => oauth.scopes.extend(scopes_in(value)),
            ("clientid", Some(id)) => oauth.client_id = Some(id),
            ("issuer", Some(url)) => oauth.issuer = Some(url),
            ("redirecturi", Some(url)) => oauth.redirect_uri = Some(url),
            ("callbackport", Some(port)) => {
                oauth.redirect_uri = Some(format!("http://localhost:{port}/callback"));
            }
            ("authorizationurl", Some(url)) => {
                oauth.endpoints.insert("authorization_endpoint".into(), url);
            }
            ("tokenurl", Some(url)) => {
                oauth.endpoints.insert("token_endpoint".into(), url);
            }
            _ => note_dropped(server, &format!("oauth.{name}")),
        }
    }

    if oauth != OAuthSettings::default() {
        let mut credential = CredentialReference::brokered();
        credential.oauth = Some(Box::new(oauth));
        server.settings.credential = Some(credential);
    }
}

fn scopes_in(value: &Value) -> impl Iterator<Item = String> {
    let texts = items(value).iter().chain([value]).filter_map(Value::as_str);
    texts.flat_map(str::split_whitespace).map(String::from)
}
