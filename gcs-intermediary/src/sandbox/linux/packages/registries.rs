//! The registries that a user has set up for npm and uv, apart from the logins for them.
//!
//! A project's own `.npmrc` is not read. A program may write there, and could have any variable of
//! the user's sent to a registry of its choice.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{Destination, Result};
use percent_encoding::percent_decode_str;
use secrecy::SecretString;
use toml_edit::{DocumentMut, Item};
use url::Url;

use super::command_line::{Manager, Package};
use crate::sandbox::Launch;
use crate::sandbox::proxy::{Login, Proxy, Rules};

const NPM_REGISTRY: &str = "https://registry.npmjs.org/";

#[derive(Default)]
pub(super) struct Registries {
    /// What tells the package manager of them: variables, and a file in its home.
    pub(super) variables: Vec<(&'static str, String)>,
    pub(super) settings: Option<(&'static str, String)>,
    /// The files of the authorities that vouch for them.
    pub(super) certificates: Vec<PathBuf>,
    logins: Vec<Login>,
}

impl Registries {
    pub(super) fn of(package: &Package<'_>, launch: &Launch<'_>) -> Self {
        let named = package
            .wanted
            .windows(2)
            .filter(|pair| pair[0] == "--registry" || pair[0].contains("-index"));
        let named: Vec<_> = named.map(|pair| pair[1]).collect();

        let mut registries = Self::default();
        match package.manager {
            Manager::Npm => registries.add_npm(&named, launch),
            Manager::Uv => registries.add_uv(&named, launch),
        }
        registries
    }

    /// A proxy that reaches any host and adds the logins, if there are any.
    pub(super) fn proxy(
        self,
        launch: &Launch<'_>,
        certificates: &[PathBuf],
    ) -> Result<Option<Arc<Proxy>>> {
        if self.logins.is_empty() {
            return Ok(None);
        }

        let mut network = launch.services.network.clone();
        for pem in certificates.iter().filter_map(|file| std::fs::read(file).ok()) {
            network.extra_roots_pem.extend([&b"\n"[..], &pem].concat());
        }
        let variable = |name: &str| {
            let environment = launch.fetch_environment;
            environment.get(name).or(environment.get(&name.to_lowercase()))?.to_str()
        };
        let company = variable("HTTPS_PROXY").and_then(|url| Destination::parse(url).ok());
        network.proxy = network.proxy.or(company);

        // What lies inside a company is not reached through its proxy.
        let inside = variable("NO_PROXY").unwrap_or_default().split(',').map(str::trim);
        let inside: Vec<_> = inside.map(|name| name.trim_start_matches(['*', '.'])).collect();
        let is_inside = |registry: &&Destination| {
            let (name, _) = registry.name_and_port().unwrap_or_default();
            inside.iter().any(|ending| !ending.is_empty() && name.ends_with(ending))
        };
        let hosts = self.logins.iter().map(|login| &login.registry).filter(is_inside);

        let rules = Rules {
            hosts: hosts.map(|registry| registry.clone().on_private_network()).collect(),
            has_any_host: true,
            reaches_inward: network.proxy.is_none(),
            secrets: Vec::new(),
            logins: self.logins,
            // The user wrote the registry's address down beside its token.
            allows_plain_http: true,
        };
        Proxy::new(rules, &network, Arc::default())
    }

    fn add_npm(&mut self, named: &[&str], launch: &Launch<'_>) {
        let mut settings = npmrc(launch);
        if let Some(url) = ["npm_config_registry", "NPM_CONFIG_REGISTRY"]
            .iter()
            .find_map(|name| text_of(name, launch))
        {
            settings.insert("registry".into(), url);
        }
        self.certificates.extend(settings.get("cafile").map(PathBuf::from));

        let mut urls: Vec<_> = named.iter().map(|url| (*url).to_owned()).collect();
        urls.push(NPM_REGISTRY.into());
        let mut text = String::new();
        for (key, url) in
            settings.iter().filter(|(key, _)| *key == "registry" || key.ends_with(":registry"))
        {
            let Some(url) = self.without_login(url) else { continue };
            let _ = writeln!(text, "{key}={url}");
            if key == "registry" {
                self.variables.extend(
                    ["npm_config_registry", "NPM_CONFIG_REGISTRY"].map(|name| (name, url.clone())),
                );
            }
            urls.push(url);
        }
        self.settings = Some((".npmrc", text));

        for url in urls {
            self.add_login(&url, npm_authorization(&url, &settings));
        }
    }

    fn add_uv(&mut self, named: &[&str], launch: &Launch<'_>) {
        let netrc = in_home(".netrc", launch).and_then(|file| read(&file)).unwrap_or_default();
        for url in named {
            self.add_login(url, netrc_authorization(url, &netrc));
        }

        let mut others = Vec::new();
        let mut default = None;
        for index in uv_indexes(launch) {
            let Some(url) = self.without_login(&index.url) else { continue };
            let by_name = index.name.as_deref().and_then(|name| uv_authorization(name, launch));
            self.add_login(&url, by_name.or_else(|| netrc_authorization(&url, &netrc)));

            if index.is_default {
                default.get_or_insert(url);
            } else {
                others.push(url);
            }
        }

        self.variables.extend(default.map(|url| ("UV_DEFAULT_INDEX", url)));
        if !others.is_empty() {
            self.variables.push(("UV_INDEX", others.join(" ")));
        }
    }

    /// `url` without the user and password in it, which become its login.
    fn without_login(&mut self, url: &str) -> Option<String> {
        let mut url = Url::parse(url).ok()?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let has_login = !url.username().is_empty() || url.password().is_some();
        let login = has_login
            .then(|| basic(&decoded(url.username()), &decoded(url.password().unwrap_or_default())));

        // This fails only for an address without a host, which has neither.
        let _ = url.set_username("").and(url.set_password(None));
        self.add_login(url.as_str(), login);
        Some(url.into())
    }

    fn add_login(&mut self, url: &str, authorization: Option<SecretString>) {
        if let (Ok(registry), Some(authorization)) = (Destination::parse(url), authorization) {
            self.logins.push(Login { registry, authorization });
        }
    }
}

/// The user's npm settings, with their variables filled in.
fn npmrc(launch: &Launch<'_>) -> BTreeMap<String, String> {
    let named = ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"]
        .iter()
        .find_map(|name| launch.user_variable(name));
    let file = named.map(PathBuf::from).or_else(|| in_home(".npmrc", launch));
    let text = file.and_then(|file| read(&file)).unwrap_or_default();

    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let entries = lines.filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        Some((key.trim().to_owned(), filled_in(value.trim().trim_matches(['"', '\'']), launch)?))
    });
    entries.collect()
}

/// `text` with each `${NAME}` replaced, or `None` if one is not set.
fn filled_in(text: &str, launch: &Launch<'_>) -> Option<String> {
    let mut pieces = text.split("${");
    let mut filled = pieces.next()?.to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}')?;
        filled += &text_of(name.trim_end_matches('?'), launch)?;
        filled += rest;
    }
    Some(filled)
}

/// npm keeps a login under the registry's address without its scheme, or under a folder above it.
fn npm_authorization(url: &str, settings: &BTreeMap<String, String>) -> Option<SecretString> {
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

struct Index {
    name: Option<String>,
    url: String,
    is_default: bool,
}

/// In the order in which uv prefers them: those of the variables, then those of `uv.toml`.
fn uv_indexes(launch: &Launch<'_>) -> Vec<Index> {
    let mut indexes = Vec::new();
    let variables = [
        ("UV_DEFAULT_INDEX", true),
        ("UV_INDEX_URL", true),
        ("UV_INDEX", false),
        ("UV_EXTRA_INDEX_URL", false),
    ];
    for (variable, is_default) in variables {
        for entry in text_of(variable, launch).unwrap_or_default().split_whitespace() {
            let named = entry.split_once('=').filter(|(name, _)| !name.contains(':'));
            let url = named.map_or(entry, |(_, url)| url).to_owned();
            indexes.push(Index { name: named.map(|(name, _)| name.to_owned()), url, is_default });
        }
    }

    let folder = launch
        .user_variable("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or_else(|| in_home(".config", launch));
    let file = launch
        .user_variable("UV_CONFIG_FILE")
        .map(PathBuf::from)
        .or(folder.map(|folder| folder.join("uv/uv.toml")));
    let Some(settings) = file.and_then(|file| read(&file)?.parse::<DocumentMut>().ok()) else {
        return indexes;
    };

    let text = |item: Option<&Item>| item.and_then(Item::as_str).map(String::from);
    let each = |key| {
        (0..).map_while(|position: usize| settings.get(key)?.get(position)).collect::<Vec<_>>()
    };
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

fn uv_authorization(index: &str, launch: &Launch<'_>) -> Option<SecretString> {
    let name = index.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let [user, password] =
        ["USERNAME", "PASSWORD"].map(|field| text_of(&format!("UV_INDEX_{name}_{field}"), launch));

    let has_login = user.is_some() || password.is_some();
    has_login.then(|| basic(&user.unwrap_or_default(), &password.unwrap_or_default()))
}

fn netrc_authorization(url: &str, netrc: &str) -> Option<SecretString> {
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

fn basic(user: &str, password: &str) -> SecretString {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))).into()
}

/// A variable of the connector's, or else of the user's.
fn text_of(name: &str, launch: &Launch<'_>) -> Option<String> {
    let own = launch.program.environment.get(name).cloned();
    own.or_else(|| launch.user_variable(name)?.into_string().ok())
}

fn in_home(name: &str, launch: &Launch<'_>) -> Option<PathBuf> {
    Some(Path::new(launch.host_environment.get("HOME")?).join(name))
}

fn read(file: &Path) -> Option<String> {
    Some(encoding_rs::UTF_8.decode(&std::fs::read(file).ok()?).0.into_owned())
}
