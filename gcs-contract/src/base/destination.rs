//! Where a request may go: one origin, a path prefix, and the kind of address behind the name.

use std::fmt;
use std::net::Ipv6Addr;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::base::error::{Error, Result};
use crate::base::reach::Reach;

const UNIX: &str = "unix:";

/// An exact origin and a path prefix, which ends at a segment boundary.
///
/// ```
/// use gcs_contract::{Destination, Reach};
///
/// let api = Destination::parse("https://api.example.com/v1")?;
/// assert_eq!(api.reach(), Reach::Public);
/// assert!(api.contains("https://api.example.com/v1/items?page=2"));
/// assert!(!api.contains("https://api.example.com/v10"));
/// assert!(!api.contains("https://api.example.com/v1/../admin"));
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "Fields", into = "Fields")]
pub struct Destination {
    /// The origin and path, without a slash at the end.
    prefix: String,
    reach: Reach,
}

/// An exact origin and a path prefix.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fields {
    url: String,
    reach: Reach,
}

impl Destination {
    /// Reads an `http` or `https` URL.
    ///
    /// A host name counts as public. An IP address, or `localhost`, has the reach of that address.
    ///
    /// # Errors
    ///
    /// Fails on other schemes, on a user name, password, query or fragment, and on an encoded `..`.
    pub fn parse(text: &str) -> Result<Self> {
        let url = parse_web_url(text)?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err(Error::invalid("a destination has no query or fragment"));
        }
        if has_parent_segment(url.path()) {
            return Err(Error::invalid("a destination's path has no encoded `..`"));
        }
        Ok(Self::from_url(&url, url.path()))
    }

    /// The whole origin of a URL. Fails on other schemes, and on a user name or password.
    pub fn origin_of(text: &str) -> Result<Self> {
        Ok(Self::from_url(&parse_web_url(text)?, ""))
    }

    /// A TCP port, written `tcp://host:port`, or `tls://host:port` if `tls` is set.
    ///
    /// # Errors
    ///
    /// Fails if `host` is neither a host name nor an IP address.
    pub fn socket(host: &str, port: u16, tls: bool) -> Result<Self> {
        // `Host::parse` takes an IPv6 address only in brackets.
        let host = match host.parse::<Ipv6Addr>() {
            Ok(address) => Host::Ipv6(address),
            Err(_) => Host::parse(host)
                .map_err(|error| Error::invalid(format!("not a host name ({error})")))?,
        };

        let reach = Self::parse(&format!("http://{host}"))?.reach;
        let scheme = if tls { "tls" } else { "tcp" };
        Ok(Self { prefix: format!("{scheme}://{host}:{port}"), reach })
    }

    /// The host and port of a [`socket`](Self::socket), or `None` for a URL.
    pub fn host_and_port(&self) -> Option<(&str, u16)> {
        split_socket(&self.prefix)
    }

    /// A Unix socket, written `unix:/run/name.sock`. Its reach is loopback.
    ///
    /// # Errors
    ///
    /// Fails unless `path` starts at the root and names each step once.
    pub fn unix_socket(path: &str) -> Result<Self> {
        let steps = path.strip_prefix('/').map(|steps| steps.split('/'));
        let is_plain =
            steps.is_some_and(|mut steps| steps.all(|step| !["", ".", ".."].contains(&step)));
        if !is_plain || path.contains(char::is_control) {
            return Err(Error::invalid("a Unix socket needs a whole path, from the root"));
        }
        Ok(Self { prefix: format!("{UNIX}{path}"), reach: Reach::Loopback })
    }

    /// The path of a [`unix_socket`](Self::unix_socket).
    pub fn unix_path(&self) -> Option<&str> {
        self.prefix.strip_prefix(UNIX)
    }

    /// Whether it is a socket of either kind, and no URL.
    pub fn is_socket(&self) -> bool {
        self.host_and_port().is_some() || self.unix_path().is_some()
    }

    /// Reads a socket as it is written. `None` if the text is none.
    pub(crate) fn parse_socket(text: &str) -> Option<Result<Self>> {
        if let Some(path) = text.strip_prefix(UNIX) {
            return Some(Self::unix_socket(path));
        }
        let (host, port) = split_socket(text)?;
        Some(Self::socket(host, port, text.starts_with("tls")))
    }

    fn from_url(url: &Url, path: &str) -> Self {
        let reach = match url.host() {
            Some(Host::Ipv4(address)) => Reach::of(address.into()),
            Some(Host::Ipv6(address)) => Reach::of(address.into()),
            Some(Host::Domain("localhost")) => Reach::Loopback,
            _ => Reach::Public,
        };

        let origin = &url[..url::Position::BeforePath];
        Self { prefix: format!("{origin}{}", path.trim_end_matches('/')), reach }
    }

    /// Lets a host name resolve to a private network. Loopback destinations stay as they are.
    #[must_use]
    pub fn on_private_network(mut self) -> Self {
        if self.reach == Reach::Public {
            self.reach = Reach::Private;
        }
        self
    }

    /// The origin and path prefix, without a slash at the end.
    pub fn as_str(&self) -> &str {
        &self.prefix
    }

    /// The kind of address that the host may resolve to.
    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// Whether requests to this destination are encrypted.
    pub fn is_tls(&self) -> bool {
        self.prefix.starts_with("https:") || self.prefix.starts_with("tls:")
    }

    /// The scheme, host and port, without the path.
    pub fn origin(&self) -> &str {
        let text = self.as_str();
        if self.unix_path().is_some() {
            return text;
        }

        // The path starts at the third slash, after the two of `://`.
        text.match_indices('/').nth(2).map_or(text, |(at, _)| &text[..at])
    }

    /// Whether `url` has this origin and lies under this path.
    pub fn contains(&self, url: &str) -> bool {
        let Ok(url) = parse_web_url(url) else { return false };
        let without_query = &url[..url::Position::AfterPath];
        let Some(rest) = without_query.strip_prefix(&self.prefix) else { return false };

        // `/v1` must not admit `/v10`, nor `example.com` admit `example.com.evil.test`.
        let ends_at_boundary = rest.is_empty() || rest.starts_with('/');
        ends_at_boundary && !has_parent_segment(rest)
    }

    /// Whether everything that `other` allows, this allows too.
    pub fn covers(&self, other: &Self) -> bool {
        // A socket is no web URL, so only the equality can hold for one.
        let covers_place = self.prefix == other.prefix || self.contains(&other.prefix);
        let covers_reach = self.reach == other.reach || self.reach == Reach::Private;
        covers_place && covers_reach
    }
}

fn split_socket(text: &str) -> Option<(&str, u16)> {
    let address = text.strip_prefix("tcp://").or(text.strip_prefix("tls://"))?;
    let (host, port) = address.rsplit_once(':')?;
    Some((host.trim_matches(['[', ']']), port.parse().ok()?))
}

fn parse_web_url(text: &str) -> Result<Url> {
    // The text is not repeated in these messages, because it may hold a password.
    let url = Url::parse(text).map_err(|error| {
        Error::invalid(format!("not a URL that starts with http:// or https:// ({error})"))
    })?;

    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::invalid("not a URL that starts with http:// or https://"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::invalid(
            "a URL must not hold a user name or password; use a credential",
        ));
    }
    Ok(url)
}

/// Whether any server could read a `..` in `path`.
///
/// Some servers decode a path, or drop `;parameters`, before they resolve its dot segments.
fn has_parent_segment(path: &str) -> bool {
    percent_decode_str(path)
        .decode_utf8_lossy()
        .split(['/', '\\'])
        .any(|segment| segment.split(';').next() == Some(".."))
}

impl TryFrom<Fields> for Destination {
    type Error = Error;

    fn try_from(Fields { url, reach }: Fields) -> Result<Self> {
        let parsed = Self::parse_socket(&url).unwrap_or_else(|| Self::parse(&url))?;

        // A record may put a host name on a private network, but cannot call a private address
        // public.
        match (parsed.reach, reach) {
            (found, stated) if found == stated => Ok(parsed),
            (Reach::Public, Reach::Private) => Ok(parsed.on_private_network()),
            (found, stated) => Err(Error::invalid(format!("{parsed} is {found}, not {stated}"))),
        }
    }
}

impl From<Destination> for Fields {
    fn from(Destination { prefix, reach }: Destination) -> Self {
        Self { url: prefix, reach }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.prefix)
    }
}
