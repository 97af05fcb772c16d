//! What one check has found.

use gcs_contract::{ConnectorId, Error, ErrorKind, Result};
use serde::Serialize;

/// One thing that was checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What it is, such as `store` or `connector wiki`.
    pub subject: String,
    /// What is wrong with it, if anything.
    pub fault: Option<Fault>,
    /// What was found, in words.
    pub detail: String,
    /// The connector that it is about.
    pub connector_id: Option<ConnectorId>,
    /// The error behind the fault, which may name what a sandbox refused.
    #[serde(skip)]
    pub error: Option<Error>,
}

/// The kinds of fault, each of which is mended in a way of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// Nothing was ever set up at the home's path.
    NoHome,
    /// The home cannot be read or written.
    HomeUnusable,
    /// Other users of the machine can read or change the home.
    HomeExposed,
    /// The home's disk is nearly full.
    DiskFull,
    /// The node's key is missing or damaged.
    KeyLost,
    /// `gcs.toml` has a mistake.
    Settings,
    /// The store cannot be reached, or takes no change.
    StoreUnusable,
    /// The home has been used, but the file of its store is gone.
    StoreLost,
    /// The store is older than it was, was edited, or has records of a node that this one does not trust.
    StoreDamaged,
    /// The clock disagrees with the log's, or with a service's.
    Clock,
    /// A program needs a sandbox, and this machine has none.
    NoSandbox,
    /// A policy file has a mistake.
    Policy,
    /// A connector's settings cannot be used, or name a file or program that is not there.
    ConnectorSettings,
    /// A connector's provider cannot be reached, or its program fails.
    ConnectorUnreachable,
    /// A connector's settings have changed since it was discovered.
    Undiscovered,
    /// None of a connector's contracts runs, or some have stopped running.
    Unapproved,
    /// A secret is not where its connector looks for it.
    SecretMissing,
    /// A credential was never given, has expired, or is refused.
    CredentialRefused,
    /// The identity provider cannot be used, or the team's secrets cannot be read.
    Identity,
    /// Alerts do not reach one of their places.
    Alerts,
    /// The collector takes no telemetry.
    Telemetry,
}

impl Check {
    pub(super) fn sound(subject: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            fault: None,
            detail: detail.into(),
            connector_id: None,
            error: None,
        }
    }

    pub(super) fn faulty(
        subject: impl Into<String>,
        fault: Fault,
        detail: impl Into<String>,
    ) -> Self {
        Self { fault: Some(fault), ..Self::sound(subject, detail) }
    }

    pub(super) fn failed(subject: impl Into<String>, fault: Fault, error: Error) -> Self {
        let check = Self::faulty(subject, fault, error.message());
        Self { error: Some(error), ..check }
    }

    /// `outcome` has the detail if all is well.
    pub(super) fn of(subject: impl Into<String>, fault: Fault, outcome: Result<String>) -> Self {
        match outcome {
            Ok(detail) => Self::sound(subject, detail),
            Err(error) if error.kind() == ErrorKind::Credential => {
                Self::failed(subject, Fault::SecretMissing, error)
            }
            Err(error) => Self::failed(subject, fault, error),
        }
    }

    pub(super) fn about(self, connector: &ConnectorId) -> Self {
        Self { connector_id: Some(connector.clone()), ..self }
    }
}
