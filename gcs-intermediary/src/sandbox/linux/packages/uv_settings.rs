//! The indexes that the user has given uv, and their logins.

use std::path::PathBuf;

use gcs_contract::{Error, Result};
use secrecy::SecretString;
use toml_edit::{DocumentMut, Item};
use url::Url;

use super::user_settings::{basic, in_home, read_file, variable};
use crate::sandbox::Launch;

/// Each with whether it names the default index.
const VARIABLES: [(&str, bool); 4] = [
    ("UV_DEFAULT_INDEX", true),
    ("UV_INDEX_URL", true),
    ("UV_INDEX", false),
    ("UV_EXTRA_INDEX_URL", false),
];

pub(super) struct Index {
    pub(super) name: Option<String>,
    pub(super) url: String,
    pub(super) is_default: bool,
}

/// In the order in which uv prefers them: those of the variables, then those of `uv.toml`.
pub(super) fn indexes(launch: &Launch<'_>) -> Result<Vec<Index>> {
    let mut indexes = Vec::new();
    for (name, is_default) in VARIABLES {
        for entry in variable(name, launch).unwrap_or_default().split_whitespace() {
            let named = entry.split_once('=').filter(|(name, _)| !name.contains(':'));
            let url = named.map_or(entry, |(_, url)| url).to_owned();
            indexes.push(Index { name: named.map(|(name, _)| name.to_owned()), url, is_default });
        }
    }

    let folder = launch
        .user_variable("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or_else(|| in_home(".config", launch));
    let usual = folder.map(|folder| folder.join("uv/uv.toml"));
    let Some(file) = launch.user_variable("UV_CONFIG_FILE").map(PathBuf::from).or(usual) else {
        return Ok(indexes);
    };

    // The whole error would quote the line, which may hold a password.
    let settings = read_file(Some(&file))?.parse::<DocumentMut>().map_err(|error| {
        Error::invalid(format!("{} is not TOML: {}", file.display(), error.message()))
    })?;
    indexes.extend(indexes_in(&settings));
    Ok(indexes)
}

fn indexes_in(settings: &DocumentMut) -> Vec<Index> {
    let text = |item: Option<&Item>| item.and_then(Item::as_str).map(String::from);
    let each = |key| (0..).map_while(move |position: usize| settings.get(key)?.get(position));

    let mut indexes = Vec::new();
    for entry in each("index") {
        let is_set = |key| entry.get(key).and_then(Item::as_bool) == Some(true);
        // An explicit index serves only the packages that a project pins to it.
        if let Some(url) = text(entry.get("url")).filter(|_| !is_set("explicit")) {
            indexes.push(Index {
                name: text(entry.get("name")),
                url,
                is_default: is_set("default"),
            });
        }
    }

    indexes.extend(text(settings.get("index-url")).map(|url| Index {
        name: None,
        url,
        is_default: true,
    }));
    for entry in each("extra-index-url") {
        indexes.extend(text(Some(entry)).map(|url| Index { name: None, url, is_default: false }));
    }
    indexes
}

pub(super) fn netrc(launch: &Launch<'_>) -> Result<String> {
    read_file(in_home(".netrc", launch).as_deref())
}

pub(super) fn authorization(index: &str, launch: &Launch<'_>) -> Option<SecretString> {
    let name = index.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let [user, password] =
        ["USERNAME", "PASSWORD"].map(|field| variable(&format!("UV_INDEX_{name}_{field}"), launch));

    let has_login = user.is_some() || password.is_some();
    has_login.then(|| basic(&user.unwrap_or_default(), &password.unwrap_or_default()))
}

pub(super) fn netrc_authorization(url: &str, netrc: &str) -> Option<SecretString> {
    let url = Url::parse(url).ok()?;
    let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> =
        lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"')).collect();

    let mut entries = words.split(|word| matches!(*word, "machine" | "default"));
    let (_, fields) =
        entries.find(|entry| entry.first().copied() == url.host_str())?.split_first()?;
    let field = |name| fields.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
    Some(basic(field("login").unwrap_or_default(), field("password")?))
}
