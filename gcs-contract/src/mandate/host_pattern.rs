//! A host to which a mandate lets calls go, by any scheme.

use std::str::FromStr;

use url::{Host, Url};

use crate::base::error::{Error, Result};

/// A name or an address, or `*.NAME` for all below that name. It may end with `:PORT`.
#[doc(hidden)]
#[derive(Debug)]
pub struct HostPattern {
    name: String,
    is_wildcard: bool,
    port: Option<u16>,
}

impl HostPattern {
    /// What goes before one among a mandate's destinations.
    pub const PREFIX: &str = "host:";

    /// Whether the URL or socket `place` is on such a host.
    pub fn contains(&self, place: &str) -> bool {
        let Ok(url) = Url::parse(place) else { return false };
        let name = url.host_str().unwrap_or_default().trim_end_matches('.');

        let is_named = if self.is_wildcard {
            name.strip_suffix(&self.name).is_some_and(|below| below.ends_with('.'))
        } else {
            name == self.name
        };
        is_named && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

impl FromStr for HostPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let below = text.strip_prefix("*.");
        let rest = below.unwrap_or(text);
        let with_port =
            rest.rsplit_once(':').and_then(|(name, port)| Some((name, Some(port.parse().ok()?))));
        let (name, port) = with_port.unwrap_or((rest, None));

        let host = Host::parse(name.trim_end_matches('.')).ok().filter(|_| !name.contains('*'));
        let host = host.ok_or_else(|| {
            Error::invalid("a host is a name, an address or *.NAME, perhaps with :PORT")
        })?;
        Ok(Self { name: host.to_string(), is_wildcard: below.is_some(), port })
    }
}
