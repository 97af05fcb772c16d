//! The user's `.npmrc`.
//!
//! A project's own is not read. A program may write there, and could have any variable of the
//! user's sent to a registry of its choice.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{Destination, Error, Result};
use secrecy::SecretString;

use super::user_settings::{basic, in_home, read_file, variable};
use crate::sandbox::Launch;

pub(super) const PUBLIC_REGISTRY: &str = "https://registry.npmjs.org/";
pub(super) const REGISTRY_VARIABLES: [&str; 2] = ["npm_config_registry", "NPM_CONFIG_REGISTRY"];
const FILE_VARIABLES: [&str; 2] = ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"];

/// The settings, with their variables filled in.
pub(super) fn read(launch: &Launch<'_>) -> Result<BTreeMap<String, String>> {
    let named = FILE_VARIABLES.iter().find_map(|name| launch.user_variable(name));
    let file = named.map(PathBuf::from).or_else(|| in_home(".npmrc", launch));
    let text = read_file(file.as_deref())?;

    let mut settings = BTreeMap::new();
    for (key, value) in text.split(['\r', '\n']).filter_map(entry_in) {
        if let Some(value) = filled_in(value, launch) {
            settings.insert(key.to_owned(), value);
        } else if names_registry(key) {
            return Err(Error::invalid(format!(
                "npm's setting {key} names a variable that is not set"
            )));
        }
    }

    if let Some(url) = REGISTRY_VARIABLES.iter().find_map(|name| variable(name, launch)) {
        settings.insert("registry".into(), url);
    }
    Ok(settings)
}

/// Whether the setting `key` is the registry for all packages, or for those of a scope.
pub(super) fn names_registry(key: &str) -> bool {
    key == "registry" || key.ends_with(":registry")
}

fn entry_in(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once('=').filter(|(key, _)| !key.contains(['#', ';']))?;

    // Outside quotes, either mark begins a comment.
    let value = value.trim();
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
    let value = quoted.or(value.split(['#', ';']).next())?.trim();
    (!value.is_empty()).then_some((key.trim(), value))
}

/// `text` with each `${NAME}` replaced, or `None` if one is not set.
fn filled_in(text: &str, launch: &Launch<'_>) -> Option<String> {
    let mut pieces = text.split("${");
    let mut filled = pieces.next()?.to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}')?;
        filled += &variable(name.trim_end_matches('?'), launch)?;
        filled += rest;
    }
    Some(filled)
}

/// npm keeps a login under the registry's address without its scheme, or under a folder above it.
pub(super) fn authorization(
    url: &str,
    settings: &BTreeMap<String, String>,
) -> Option<SecretString> {
    let url = Destination::parse(url).ok()?;
    let address = Path::new(url.as_str().split_once("://")?.1);

    address.ancestors().find_map(|place| {
        let place = place.display();
        let field = |name| {
            settings
                .get(&format!("//{place}/:{name}"))
                .or(settings.get(&format!("//{place}:{name}")))
        };

        if let Some(token) = field("_authToken") {
            return Some(format!("Bearer {token}").into());
        }
        if let Some(encoded) = field("_auth") {
            return Some(format!("Basic {encoded}").into());
        }
        let password = STANDARD.decode(field("_password")?).ok()?;
        Some(basic(field("username")?, &String::from_utf8_lossy(&password)))
    })
}
