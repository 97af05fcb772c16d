//! The `[telemetry]` table.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::SecretLocation;
use serde::Deserialize;

/// An OpenTelemetry collector, which is reached by OTLP over HTTP.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TelemetrySettings {
    /// Its address, to which `/v1/traces` and the like are added.
    pub endpoint: String,
    /// Where the value of each further header is kept.
    #[serde(default)]
    pub headers: BTreeMap<String, SecretLocation>,
    /// What it gets. The default is all three.
    #[serde(default = "all_signals")]
    pub signals: BTreeSet<Signal>,
    /// Whether its name may resolve to a private address.
    #[serde(default)]
    pub allow_private_network: bool,
    /// Whether it may be reached unencrypted on another machine.
    #[serde(default)]
    pub allow_plain_http: bool,
}

/// One kind of telemetry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signal {
    /// The spans of each call.
    Traces,
    /// How many calls there were, and how long they took.
    Metrics,
    /// The records of the signed log.
    Audit,
}

fn all_signals() -> BTreeSet<Signal> {
    [Signal::Traces, Signal::Metrics, Signal::Audit].into()
}
