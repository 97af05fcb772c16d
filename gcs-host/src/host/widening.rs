//! Allowing a connector's programs more than they have.

use gcs_connectors::SandboxSettings;
use gcs_contract::{ConnectorId, Error, Result};
use serde::Deserialize;

use super::connectors::HostConnectors;

/// What a person allows a connector's programs besides.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Widening {
    /// Further folders and hosts, and other bounds.
    pub sandbox: SandboxSettings,
    /// Whether the names of its hosts may resolve to private addresses.
    pub allow_private_network: bool,
    /// Whether a secret may leave this machine unencrypted.
    pub allow_plain_http: bool,
}

impl From<SandboxSettings> for Widening {
    fn from(sandbox: SandboxSettings) -> Self {
        Self { sandbox, ..Self::default() }
    }
}

impl HostConnectors {
    /// Adds `more` to a connector's settings in `gcs.toml`. Its contracts do not run again until
    /// they are [refreshed](Self::refresh) and approved, since their approval covered less.
    ///
    /// Fails, and changes nothing, if the connector runs no sandboxed program or could not be used
    /// with these settings.
    pub async fn widen(&self, name: &ConnectorId, more: &Widening) -> Result<()> {
        let _lock = self.lock().await?;
        self.state.read_config().await?;

        let mut config = self.config(name)?;
        let record = self.state.kinds.make(name, &config)?.record();
        if !record.authority.programs.values().any(|program| program.sandboxed) {
            return Err(Error::invalid(format!("{name} runs no program in a sandbox")));
        }

        let mut sandbox = config.settings::<Widening>()?.sandbox;
        sandbox.widen(&more.sandbox);
        config.set("sandbox", &sandbox)?;

        let switches = [
            ("allow_private_network", more.allow_private_network),
            ("allow_plain_http", more.allow_plain_http),
        ];
        let switches: Vec<_> =
            switches.into_iter().filter_map(|(setting, is_on)| is_on.then_some(setting)).collect();
        for setting in &switches {
            config.set(setting, &true)?;
        }

        // This finds a folder that is missing or holds the home.
        let mut applied = self.state.applied.lock().await;
        applied.attach(name, &config).await?;

        let name = name.clone();
        let writing = self.state.edit_config(move |file| {
            switches.iter().try_for_each(|setting| file.set(&name, setting, &true))?;
            file.set(&name, "sandbox", &sandbox)
        });
        writing.await
    }
}
