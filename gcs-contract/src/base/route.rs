//! The name of one contract within a tenant: `capability@connector`.

use std::fmt;
use std::str::FromStr;

use crate::base::encoding::wire_string;
use crate::base::error::{Error, Result};
use crate::base::id::{CapabilityId, ConnectorId};

/// One capability on one connector, written `capability@connector`.
///
/// Several connectors may offer the same capability, so it takes both to name a contract. Routes
/// sort by capability and then by connector, which is not always the order of their text.
///
/// ```
/// use gcs_contract::RouteId;
///
/// let route: RouteId = "github.issues.create@work".parse()?;
/// assert_eq!(*route.capability(), "github.issues.create");
/// assert_eq!(*route.connector(), "work");
/// assert!("github.issues.create".parse::<RouteId>().is_err());
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RouteId {
    capability: CapabilityId,
    connector: ConnectorId,
}

impl RouteId {
    /// The route to `capability` through `connector`.
    pub fn new(capability: CapabilityId, connector: ConnectorId) -> Self {
        Self { capability, connector }
    }

    /// The capability that is called.
    pub fn capability(&self) -> &CapabilityId {
        &self.capability
    }

    /// The connector that offers the capability.
    pub fn connector(&self) -> &ConnectorId {
        &self.connector
    }
}

impl FromStr for RouteId {
    type Err = Error;

    /// Fails if there is no `@`, or if either side is not a valid id.
    fn from_str(text: &str) -> Result<Self, Error> {
        let Some((capability, connector)) = text.split_once('@') else {
            let message = format!("{text:?} is not of the form capability@connector");
            return Err(Error::invalid(message));
        };
        Ok(Self::new(capability.parse()?, connector.parse()?))
    }
}

impl fmt::Display for RouteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { capability, connector } = self;

        // Padding applies to the whole text, so only a table's column pays for building it.
        if f.width().is_some() || f.precision().is_some() {
            return f.pad(&format!("{capability}@{connector}"));
        }
        write!(f, "{capability}@{connector}")
    }
}

/// A route is also a name that a [`ToolProposal`](crate::ToolProposal) can call.
impl From<RouteId> for String {
    fn from(route: RouteId) -> Self {
        route.to_string()
    }
}

impl PartialEq<&str> for RouteId {
    fn eq(&self, text: &&str) -> bool {
        text.split_once('@') == Some((self.capability.as_str(), self.connector.as_str()))
    }
}

wire_string!(RouteId, r"^[a-z0-9_]+(\.[a-z0-9_]+)+@[a-z0-9][a-z0-9_-]*$");
