//! The registries that a user has set up for npm or uv, apart from the logins for them.
//!
//! Settings that cannot be read are an error. To go on without them would fetch a stranger's package
//! of the same name from the public registry.

use std::path::PathBuf;
use std::sync::Arc;

use gcs_contract::{Destination, Error, Result};
use percent_encoding::percent_decode_str;
use secrecy::SecretString;
use url::Url;

use super::command_line::{Manager, Package};
use super::user_settings::basic;
use super::{npm_settings, uv_settings};
use crate::sandbox::Launch;
use crate::sandbox::proxy::{Login, Proxy, Rules};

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
    pub(super) fn of(package: &Package<'_>, launch: &Launch<'_>) -> Result<Self> {
        let is_registry = |option: &str| option == "--registry" || option.contains("-index");
        let named = package.wanted.windows(2).filter(|pair| is_registry(&pair[0]));
        let named: Vec<_> = named.map(|pair| pair[1].as_str()).collect();

        let mut registries = Self::default();
        match package.manager {
            Manager::Npm => registries.add_npm(&named, launch)?,
            Manager::Uv => registries.add_uv(&named, launch)?,
        }
        Ok(registries)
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

    fn add_npm(&mut self, named: &[&str], launch: &Launch<'_>) -> Result<()> {
        let settings = npm_settings::read(launch)?;
        self.certificates.extend(settings.get("cafile").map(PathBuf::from));

        let mut urls: Vec<_> = named.iter().map(|url| (*url).to_owned()).collect();
        urls.push(npm_settings::PUBLIC_REGISTRY.into());
        let mut text = String::new();
        for (key, url) in settings.iter().filter(|(key, _)| npm_settings::names_registry(key)) {
            let url = self
                .without_login(url)
                .map_err(|error| error.context(format!("npm's setting {key}")))?;
            text += &format!("{key}={url}\n");
            if key == "registry" {
                self.variables
                    .extend(npm_settings::REGISTRY_VARIABLES.map(|name| (name, url.clone())));
            }
            urls.push(url);
        }
        self.settings = Some((".npmrc", text));

        for url in urls {
            self.add_login(&url, npm_settings::authorization(&url, &settings));
        }
        Ok(())
    }

    fn add_uv(&mut self, named: &[&str], launch: &Launch<'_>) -> Result<()> {
        let netrc = uv_settings::netrc(launch)?;
        for url in named {
            self.add_login(url, uv_settings::netrc_authorization(url, &netrc));
        }

        let mut others = Vec::new();
        let mut default = None;
        for index in uv_settings::indexes(launch)? {
            let url = self
                .without_login(&index.url)
                .map_err(|error| error.context("an index of uv's"))?;
            let by_name =
                index.name.as_deref().and_then(|name| uv_settings::authorization(name, launch));
            self.add_login(
                &url,
                by_name.or_else(|| uv_settings::netrc_authorization(&url, &netrc)),
            );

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
        Ok(())
    }

    /// `url` without the user and password in it, which become its login.
    fn without_login(&mut self, url: &str) -> Result<String> {
        let mut url =
            Url::parse(url).map_err(|error| Error::invalid(format!("not a URL: {error}")))?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let has_login = !url.username().is_empty() || url.password().is_some();
        let login = has_login
            .then(|| basic(&decoded(url.username()), &decoded(url.password().unwrap_or_default())));

        // This fails only for an address without a host, which has neither.
        let _ = url.set_username("").and(url.set_password(None));
        self.add_login(url.as_str(), login);
        Ok(url.into())
    }

    fn add_login(&mut self, url: &str, authorization: Option<SecretString>) {
        if let (Ok(registry), Some(authorization)) = (Destination::parse(url), authorization) {
            self.logins.push(Login { registry, authorization });
        }
    }
}
