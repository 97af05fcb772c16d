//! The hosts that a sandboxed program may reach, as a person names them.

use std::net::IpAddr;

use url::{Host, Url};

use crate::base::destination::Destination;
use crate::base::error::{Error, Result};

const WILDCARD: &str = "*.";

impl Destination {
    /// A host that a program may reach.
    ///
    /// | text | allows |
    /// | --- | --- |
    /// | `api.example.com` | TLS to port 443 |
    /// | `*.example.com` | the same for every name below `example.com`, but not for that name itself |
    /// | `example.com:80`, `http://localhost:3000` | unencrypted HTTP |
    /// | `https://example.com:8443` | TLS to that port |
    /// | `db.example.com:5432` | any protocol on that port |
    ///
    /// Fails if `text` is none of these. A path is refused, since a connection cannot be held to
    /// one.
    ///
    /// ```
    /// use gcs_contract::Destination;
    ///
    /// let host = Destination::host("*.Example.com")?;
    /// assert_eq!(host.as_str(), "https://*.example.com");
    /// assert!(host.admits_host("api.example.com", 443));
    /// assert!(!host.admits_host("example.com", 443));
    /// assert!(!host.admits_host("api.example.com", 8443));
    /// assert!(Destination::host("*.com").is_err());
    /// # Ok::<(), gcs_contract::Error>(())
    /// ```
    pub fn host(text: &str) -> Result<Self> {
        let (scheme, address) = text.split_once("://").unwrap_or(("tcp", text));
        let (name, port) = split_address(address)?;

        match (scheme, port) {
            ("tcp", None | Some(443)) | ("https", None) => Self::parse(&format!("https://{name}")),
            ("tcp", Some(80)) | ("http", None) => Self::parse(&format!("http://{name}")),
            ("tcp", Some(port)) => Self::socket(&name, port, false),
            ("http" | "https", Some(port)) => Self::parse(&format!("{scheme}://{name}:{port}")),
            _ => Err(malformed("it begins with another scheme than http:// or https://")),
        }
    }

    /// The shortest text that [`host`](Self::host) reads as this.
    pub fn as_host(&self) -> String {
        let text = self.origin();
        match (text.split_once("://"), self.name_and_port()) {
            (Some(("tcp", address)), _) | (Some(("https", address)), Some((_, 443))) => {
                address.to_owned()
            }
            (Some(("http", address)), Some((_, 80))) => format!("{address}:80"),
            _ => text.to_owned(),
        }
    }

    /// The host's name or address, without brackets, and the port.
    pub fn name_and_port(&self) -> Option<(String, u16)> {
        let url = Url::parse(self.as_str()).ok()?;
        let name = url.host_str()?.trim_matches(['[', ']']);
        Some((name.to_owned(), url.port_or_known_default()?))
    }

    /// Whether this stands for every name below a domain.
    pub fn is_wildcard(&self) -> bool {
        self.origin().contains(WILDCARD)
    }

    /// Whether a connection to `name`, which is in lower case, and `port` goes to this host.
    pub fn admits_host(&self, name: &str, port: u16) -> bool {
        let Some((own_name, own_port)) = self.name_and_port() else { return false };
        if port != own_port {
            return false;
        }

        match own_name.strip_prefix('*') {
            Some(ending) => name.strip_suffix(ending).is_some_and(is_plain_name),
            None if own_name == "localhost" => ["localhost", "127.0.0.1", "::1"].contains(&name),
            None => name == own_name,
        }
    }
}

/// The normalised name, with brackets if it is an IPv6 address, and the port if there is one.
fn split_address(address: &str) -> Result<(String, Option<u16>)> {
    // The text is not repeated in these messages, because it may hold a password.
    let address = address.strip_suffix('/').unwrap_or(address);
    if address.contains(['/', '?', '#', '@']) {
        return Err(malformed("it has a path, a query or a user"));
    }

    let (name, port) = match address.rsplit_once(':') {
        Some((name, port)) if !address.ends_with(']') => {
            let port = port.parse().ok().filter(|port| *port != 0);
            (name, Some(port.ok_or_else(|| malformed("its port is no number from 1 to 65535"))?))
        }
        _ => (address, None),
    };
    Ok((normalised(name)?, port))
}

fn normalised(name: &str) -> Result<String> {
    let domain = name.strip_prefix(WILDCARD);
    let plain = domain.unwrap_or(name).trim_end_matches('.');
    let host = Host::parse(plain).map_err(|_| {
        malformed("it is no single name or address; one of IPv6 stands in brackets")
    })?;

    match (&host, domain) {
        (Host::Domain(name), _) if !is_plain_name(name) => {
            Err(malformed("a name has letters, digits, hyphens and dots, after at most one `*.`"))
        }
        (Host::Domain(name), Some(_)) if name.contains('.') => Ok(format!("{WILDCARD}{name}")),
        (_, Some(_)) => Err(malformed("`*.` stands before a domain such as example.com")),
        (_, None) if host.to_string().trim_matches(['[', ']']).parse().is_ok_and(is_nobody) => {
            Err(malformed("this address is no host's"))
        }
        (_, None) => Ok(host.to_string()),
    }
}

fn is_nobody(address: IpAddr) -> bool {
    address.is_unspecified() || address.is_multicast()
}

fn is_plain_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    name.split('.').all(|label| !label.is_empty() && label.bytes().all(is_allowed))
}

fn malformed(why: &str) -> Error {
    Error::invalid(format!("not a host such as api.example.com or localhost:5432: {why}"))
}
