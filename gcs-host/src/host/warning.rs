//! What goes wrong in a home without stopping the rest of it.

use std::fmt;

use gcs_contract::{ConnectorId, Error};
use serde::{Deserialize, Serialize};

/// Something that a person should mend, although the host goes on. It displays as one sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "warning", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// A policy file has a mistake. The last good rules stay in force; with none, every call is denied.
    #[non_exhaustive]
    PolicyRefused {
        /// The file and line that is wrong.
        error: Error,
    },
    /// `gcs.toml` was changed and now has a mistake. The last good configuration stays in force.
    #[non_exhaustive]
    ConfigRefused {
        /// What is wrong.
        error: Error,
    },
    /// `gcs.toml` was changed in a table that takes effect only at the start.
    #[non_exhaustive]
    RestartNeeded {
        /// Its name, such as `limits`.
        table: String,
    },
    /// A connector cannot be used, for example because its folder is missing. The others work.
    #[non_exhaustive]
    ConnectorUnusable {
        /// Its name.
        connector: String,
        /// Why not.
        reason: String,
    },
    /// A connector's configuration is new or has changed, so it needs a
    /// [`refresh`](crate::HostConnectors::refresh).
    #[non_exhaustive]
    Undiscovered {
        /// Its name.
        connector: ConnectorId,
    },
    /// An alert could not be delivered. It is tried again for three days.
    #[non_exhaustive]
    AlertUndelivered {
        /// The name of its place in `gcs.toml`.
        place: String,
        /// Why not.
        reason: String,
    },
    /// The collector does not take telemetry. Audit records wait for it, and so do the latest spans.
    #[non_exhaustive]
    TelemetryUndelivered {
        /// Why not.
        error: Error,
    },
    /// The store was changed behind the host's back, so every call is refused until it is
    /// [restored](crate::HostBuilder::restore_store).
    #[non_exhaustive]
    StoreDamaged {
        /// What was noticed.
        error: Error,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PolicyRefused { error } => write!(
                f,
                "the policy files are refused; the last good rules stay in force, \
                 or with none every call is denied: {error}"
            ),
            Self::ConfigRefused { error } => {
                write!(f, "the last good configuration stays in force: {error}")
            }
            Self::RestartNeeded { table } => {
                write!(f, "the change to [{table}] in gcs.toml is not in force until a restart")
            }
            Self::ConnectorUnusable { connector, reason } => {
                write!(f, "the connector {connector} cannot be used: {reason}")
            }
            Self::Undiscovered { connector } => {
                write!(f, "the configuration of {connector} is new or has changed")
            }
            Self::AlertUndelivered { place, reason } => {
                write!(f, "an alert did not reach {place}, and will be tried again: {reason}")
            }
            Self::TelemetryUndelivered { error } => write!(f, "telemetry cannot be sent: {error}"),
            Self::StoreDamaged { error } => write!(f, "{error}"),
        }
    }
}
