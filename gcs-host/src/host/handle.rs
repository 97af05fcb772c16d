//! The handle on an open home.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::Caller;
use gcs_intermediary::{Admin, Intermediary, Reviewer};

use super::connectors::HostConnectors;
use super::credentials::HostCredentials;
use super::follow::{follow_config, follow_policy, reload_config, reload_policy};
use super::state::HostState;
use super::warning::Warning;
use crate::config::Config;
use crate::home::Home;
use crate::policy_folder::PolicyFolder;
use crate::review::Reviews;

const HISTORY_FILE: &str = "shown.json";

/// An intermediary that runs on a home: its store, its `gcs.toml` and its policy files.
///
/// Any number of hosts, the `gcs` command among them, may have one home open at once. Clones share
/// everything. Whoever holds a `Host` can approve anything, so give code that a model steers only
/// its [`tools`](Self::tools).
///
/// ```
/// use gcs_host::Host;
/// use gcs_intermediary::ToolIntermediary;
///
/// # #[tokio::main] async fn main() -> gcs_contract::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// let host = Host::open(folder.path()).await?;
/// for warning in host.warnings() {
///     eprintln!("{warning}");
/// }
///
/// // A new home has no connectors, so it offers nothing.
/// assert!(host.tools().tools(&host.caller()).await?.is_empty());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Host {
    pub(super) state: Arc<HostState>,
    pub(super) warnings: Vec<Warning>,
}

impl Host {
    /// The handle that makes calls.
    pub fn tools(&self) -> &Intermediary {
        &self.state.tools
    }

    /// The handle that administers this host's tenant.
    ///
    /// Call its [`shut_down`](Admin::shut_down) before the process ends, to wait for child processes.
    pub fn admin(&self) -> &Admin {
        &self.state.admin
    }

    /// Adds, imports, refreshes and removes connectors.
    pub fn connectors(&self) -> HostConnectors {
        HostConnectors::new(Arc::clone(&self.state))
    }

    /// Gives connectors their credentials.
    pub fn credentials(&self) -> HostCredentials {
        HostCredentials::new(Arc::clone(&self.state))
    }

    /// Takes the user's decisions on contracts.
    pub fn reviews(&self) -> Reviews {
        Reviews::new(self.admin(), self.reviewer(), self.home().path().join(HISTORY_FILE))
    }

    /// What was found wrong when the home was opened.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The name of the person who uses this host.
    pub fn user(&self) -> &str {
        &self.state.user
    }

    /// That person as a caller in this host's tenant. Add a session for each conversation.
    pub fn caller(&self) -> Caller {
        Caller::new(self.user()).in_tenant(self.admin().tenant().clone())
    }

    /// That person as a reviewer. Whoever can use a home administers it.
    pub fn reviewer(&self) -> Reviewer {
        self.state.reviewer()
    }

    /// The folder, with its key and store.
    pub fn home(&self) -> &Home {
        &self.state.home
    }

    /// `gcs.toml` as it was last read, with only this tenant's connectors.
    ///
    /// Its limits, network settings, store, identity, team and telemetry are those in force, which change only with a restart.
    pub fn config(&self) -> Arc<Config> {
        self.state.config()
    }

    /// The policy files.
    pub fn policy(&self) -> &PolicyFolder {
        &self.state.policy
    }

    /// Puts `gcs.toml` and the policy files in force as they are now, and returns what is newly wrong.
    ///
    /// A file with a mistake changes nothing: the last good one stays in force.
    pub async fn reload(&self) -> Vec<Warning> {
        let mut warnings = Vec::from_iter(reload_policy(&self.state).await);
        warnings.extend(reload_config(&self.state).await);
        warnings
    }

    /// [Reloads](Self::reload) twice a second, and gives each new problem to `warn`. With a
    /// `drift_interval`, it also [checks the providers](Admin::monitor) for drift that often.
    ///
    /// It never ends, so run it beside the host's own work, and drop it to stop.
    ///
    /// ```no_run
    /// # async fn serve(host: gcs_host::Host) {
    /// let hourly = Some(std::time::Duration::from_secs(3600));
    /// tokio::spawn(async move { host.follow(hourly, |warning| eprintln!("{warning}")).await });
    /// # }
    /// ```
    pub async fn follow(&self, drift_interval: Option<Duration>, warn: impl Fn(Warning)) {
        // Each has its own loop, so that a connector that is slow to stop holds up no new rule.
        tokio::join!(
            follow_config(&self.state, drift_interval, &warn),
            follow_policy(&self.state, &warn),
        );
    }
}
