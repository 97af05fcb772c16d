//! Which hosts a proxy reaches, and which of them get a secret.

use std::collections::BTreeSet;
use std::fmt;

use gcs_contract::Destination;
use secrecy::SecretString;

use super::secrets::BoundSecret;

/// Where a connection or a request is meant to go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Host {
    /// In lower case, without brackets or a final dot.
    pub(super) name: String,
    pub(super) port: u16,
}

impl Host {
    pub(super) fn new(name: &str, port: u16) -> Self {
        let name = name.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
        Self { name, port }
    }

    fn is_among<'a>(&self, hosts: impl IntoIterator<Item = &'a Destination>) -> bool {
        hosts.into_iter().any(|host| host.admits_host(&self.name, self.port))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, port } = self;
        if name.contains(':') { write!(f, "[{name}]:{port}") } else { write!(f, "{name}:{port}") }
    }
}

/// A registry's credential, which the proxy adds to the requests that only read there.
pub(crate) struct Login {
    pub(crate) registry: Destination,
    /// The value of the `Authorization` header.
    pub(crate) authorization: SecretString,
}

#[derive(Default)]
pub(crate) struct Rules {
    pub(crate) hosts: BTreeSet<Destination>,
    /// Whether every other host can be reached too, as a package manager needs.
    pub(crate) has_any_host: bool,
    /// Whether those others may lie on a private network.
    pub(crate) reaches_inward: bool,
    pub(crate) secrets: Vec<BoundSecret>,
    pub(crate) logins: Vec<Login>,
    /// Whether a secret may leave this machine unencrypted.
    pub(crate) allows_plain_http: bool,
}

impl Rules {
    /// The rule that lets a program reach `host`. Of several, it is one that takes any protocol.
    pub(super) fn find(&self, host: &Host) -> Option<Destination> {
        let admitting = self.hosts.iter().filter(|named| host.is_among([*named]));
        if let Some(named) = admitting.max_by_key(|named| named.host_and_port().is_some()) {
            return Some(named.clone());
        }
        if !self.has_any_host {
            return None;
        }

        let any = Destination::socket(&host.name, host.port, false).ok()?;
        Some(if self.reaches_inward { any.on_private_network() } else { any })
    }

    /// The rule for `name` on any port.
    pub(super) fn find_name(&self, name: &str) -> Option<&Destination> {
        self.hosts.iter().find(|named| {
            named.name_and_port().is_some_and(|(_, port)| named.admits_host(name, port))
        })
    }

    pub(super) fn secrets_for<'a>(
        &'a self,
        host: &'a Host,
    ) -> impl Iterator<Item = &'a BoundSecret> {
        self.secrets.iter().filter(|secret| host.is_among(&secret.hosts))
    }

    /// The login for `url` at `host`: that of the innermost registry around it, or else of any
    /// there, since a registry may keep its archives under another path.
    pub(super) fn login_for(&self, host: &Host, url: &str) -> Option<&Login> {
        let there = self.logins.iter().filter(|login| host.is_among([&login.registry]));
        there.max_by_key(|login| (login.registry.contains(url), login.registry.as_str().len()))
    }

    /// Whether the proxy must see the requests to `host`, in order to put a secret in.
    pub(super) fn has_secret_for(&self, host: &Host) -> bool {
        self.secrets_for(host).next().is_some() || self.login_for(host, "").is_some()
    }

    pub(super) fn has_secrets(&self) -> bool {
        !self.secrets.is_empty() || !self.logins.is_empty()
    }
}
