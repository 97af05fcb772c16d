//! Flows of private data: from which connector, and to where.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::destination::Destination;
use crate::base::error::{Error, Result};
use crate::base::id::ConnectorId;

const MODEL: &str = "model";
const CONNECTOR_PREFIX: &str = "connector:";

/// A way in which a call could take private data somewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Flow {
    /// The connector from which the data came.
    pub source: ConnectorId,
    /// Where the data could go.
    pub destination: FlowDestination,
}

impl Flow {
    /// The flow of data that came from `source` to `destination`.
    pub fn new(source: ConnectorId, destination: FlowDestination) -> Self {
        Self { source, destination }
    }
}

impl fmt::Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "private data from {} to ", self.source)?;

        match self.destination.connector_name() {
            Some(name) => write!(f, "{name}, which can reach any address"),
            None if self.destination.is_model() => {
                f.write_str("a model that is not on this device")
            }
            None => f.write_str(self.destination.as_str()),
        }
    }
}

/// Where private data may go: an origin, a connector as a whole, or a remote model.
///
/// | text | meaning |
/// | --- | --- |
/// | `https://example.com` | that origin |
/// | `connector:NAME` | a connector that declares no origins, such as one that may reach any address |
/// | `model` | a model that is not on this device |
///
/// Parsing checks and normalises what a person typed. Deserializing keeps any text as it is, so
/// that a signed record always opens.
///
/// ```
/// use gcs_contract::FlowDestination;
///
/// let origin: FlowDestination = "https://Example.com:443/inbox".parse()?;
/// assert_eq!(origin, "https://example.com");
/// assert!("model".parse::<FlowDestination>()?.is_model());
/// assert!("example.com".parse::<FlowDestination>().is_err());
/// # Ok::<(), gcs_contract::Error>(())
/// ```
// This is text and not an enum, because it must sort as its text does: sorted flows are hashed into
// stored approvals.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[schemars(description = "Where private data may go: an origin such as `https://example.com`, \
    `connector:NAME` for a connector that declares no origins, or `model` for a model that is not \
    on this device.")]
pub struct FlowDestination(String);

impl FlowDestination {
    /// A model that is not on this device.
    pub fn model() -> Self {
        Self(MODEL.to_owned())
    }

    /// Wherever `connector` may send or keep what it is given.
    pub fn connector(connector: &ConnectorId) -> Self {
        Self(format!("{CONNECTOR_PREFIX}{connector}"))
    }

    /// The scheme, host and port of `destination`, without its path.
    pub fn origin(destination: &Destination) -> Self {
        Self(destination.origin().to_owned())
    }

    /// Whether this is a model that is not on this device.
    pub fn is_model(&self) -> bool {
        self.0 == MODEL
    }

    /// Whether this is a connector that names no origins, so that data could go anywhere.
    pub fn is_open(&self) -> bool {
        self.connector_name().is_some()
    }

    /// The connector that this names, or `None` for an origin or a model.
    pub fn connector_id(&self) -> Option<ConnectorId> {
        self.connector_name()?.parse().ok()
    }

    /// The destination as it is written in records and rules.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn connector_name(&self) -> Option<&str> {
        self.0.strip_prefix(CONNECTOR_PREFIX)
    }
}

impl FromStr for FlowDestination {
    type Err = Error;

    /// Reads `model`, `connector:NAME`, a socket such as `tcp://HOST:PORT`, or an `http` or `https` URL, of which the
    /// origin is kept.
    fn from_str(text: &str) -> Result<Self, Error> {
        if text == MODEL {
            return Ok(Self::model());
        }
        if let Some(name) = text.strip_prefix(CONNECTOR_PREFIX) {
            return Ok(Self::connector(&name.parse()?));
        }

        if text.starts_with("tcp://") {
            return Ok(Self::origin(&Destination::host(text)?));
        }
        if let Some(socket) = Destination::parse_socket(text) {
            return Ok(Self::origin(&socket?));
        }

        // The text is not repeated in the message, because a URL may hold a password.
        let destination = Destination::origin_of(text).map_err(|error| {
            error.context("a flow's destination is `model`, `connector:NAME` or a URL")
        })?;
        Ok(Self::origin(&destination))
    }
}

impl fmt::Display for FlowDestination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl PartialEq<&str> for FlowDestination {
    fn eq(&self, text: &&str) -> bool {
        self.0 == *text
    }
}
