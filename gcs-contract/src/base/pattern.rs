//! Globs over `capability[@connector]`.

use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatch;

use crate::base::encoding::wire_string;
use crate::base::error::{Error, Result};
use crate::base::id::{CapabilityId, ConnectorId};
use crate::base::route::RouteId;

/// Selects contracts. `*` stands for any text, dots included, and `?` for one character.
///
/// ```
/// use gcs_contract::Pattern;
///
/// let pattern: Pattern = "github.issues.*@work".parse()?;
/// assert!(pattern.matches(&"github.issues.create".parse()?, &"work".parse()?));
/// assert!(!pattern.matches(&"github.issues.create".parse()?, &"home".parse()?));
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone)]
pub struct Pattern {
    text: String,
    capability: WildMatch,
    connector: WildMatch,
}

impl Pattern {
    /// The pattern that matches everything.
    pub fn all() -> Self {
        Self::compile("*")
    }

    /// The pattern that matches everything that `connector` offers.
    pub fn connector(connector: &ConnectorId) -> Self {
        Self::compile(&format!("*@{connector}"))
    }

    /// `text` must be a valid pattern. Without an `@`, it matches on every connector.
    fn compile(text: &str) -> Self {
        let (capability, connector) = text.split_once('@').unwrap_or((text, "*"));
        Self {
            text: text.to_owned(),
            capability: WildMatch::new(capability),
            connector: WildMatch::new(connector),
        }
    }

    /// Whether the pattern selects this capability of this connector.
    pub fn matches(&self, capability: &CapabilityId, connector: &ConnectorId) -> bool {
        self.capability.matches(capability.as_str()) && self.connector.matches(connector.as_str())
    }

    /// Whether the pattern selects this capability whatever its connector.
    pub fn matches_everywhere(&self, capability: &CapabilityId) -> bool {
        // Only a glob made of `*` alone matches the empty name, and that matches every name.
        self.capability.matches(capability.as_str()) && self.connector.matches("")
    }

    /// Whether the pattern has no wildcard.
    pub fn is_exact(&self) -> bool {
        !self.text.contains(['*', '?'])
    }

    /// The text with which every matching capability id begins.
    pub fn prefix(&self) -> &str {
        self.text.split(['*', '?', '@']).next().unwrap_or_default()
    }
}

impl From<&RouteId> for Pattern {
    /// The pattern that matches exactly this route.
    fn from(route: &RouteId) -> Self {
        Self::compile(&route.to_string())
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_glob = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-*?".contains(&byte))
        };

        if !text.splitn(2, '@').all(is_glob) {
            return Err(Error::invalid(format!(
                "{text:?} is not a pattern: write a capability id, optionally with @connector, \
                 in which * and ? may stand for other characters"
            )));
        }
        Ok(Self::compile(text))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Pattern {}

wire_string!(Pattern, "^[A-Za-z0-9._*?-]+(@[A-Za-z0-9._*?-]+)?$");
