//! What a host and its handles share.

use std::sync::Arc;

use gcs_contract::{Error, Result};
use gcs_intermediary::{Admin, Intermediary, Reviewer, blocking};
use parking_lot::Mutex;

use super::services::Services;
use super::warning::Warning;
use crate::config::{AppliedConfig, Config, ConfigFile, ConnectorKinds};
use crate::home::Home;
use crate::policy_folder::PolicyFolder;

#[derive(Debug)]
pub(super) struct HostState {
    pub(super) tools: Intermediary,
    pub(super) admin: Admin,
    pub(super) user: String,
    pub(super) home: Home,
    pub(super) policy: PolicyFolder,
    pub(super) file: ConfigFile,
    pub(super) kinds: ConnectorKinds,
    pub(super) services: Services,
    /// Whether the connectors of every tenant are put to use, and not only those of `admin`'s.
    pub(super) serves_all_tenants: bool,
    /// `gcs.toml` as it was last read, with only the connectors of `admin`'s tenant.
    pub(super) config: Mutex<Arc<Config>>,
    /// The connectors in use. It stays locked from reading `gcs.toml` until that is in force.
    pub(super) applied: tokio::sync::Mutex<AppliedConfig>,
    /// Why the policy files were refused when they were last read, if they were.
    pub(super) policy_problem: Mutex<Option<Error>>,
    /// Why `gcs.toml` was refused when it was last read, if it was.
    pub(super) config_problem: Mutex<Option<Error>>,
    /// The limits that `gcs.toml` had at the start, before the host adjusted them.
    pub(super) written_limits: gcs_intermediary::Limits,
    /// Whether `gcs.toml` had a place for alerts at the start. Otherwise none is raised.
    pub(super) raises_alerts: bool,
    /// The tables of `gcs.toml` whose change has been warned of, since it needs a restart.
    pub(super) awaiting_restart: Mutex<Vec<&'static str>>,
}

impl HostState {
    /// Whoever can use the home administers it.
    pub(super) fn reviewer(&self) -> Reviewer {
        Reviewer::admin(&self.user)
    }

    pub(super) fn config(&self) -> Arc<Config> {
        Arc::clone(&self.config.lock())
    }

    /// The host's own tenant, and each other one that has a connector in use.
    #[cfg(any(feature = "alerts", feature = "otlp"))]
    pub(super) async fn admins(&self) -> Vec<Admin> {
        let mut tenants = self.applied.lock().await.tenants();
        tenants.insert(self.admin.tenant().clone());
        tenants.iter().map(|tenant| self.admin.for_tenant(tenant)).collect()
    }

    /// Reads `gcs.toml` again, and returns it with the connectors of all tenants.
    pub(super) async fn read_config(&self) -> Result<Config> {
        let file = self.file.clone();
        let whole = blocking(move || file.load()).await?;

        let mut own = whole.clone();
        own.connectors.retain(|_, connector| connector.tenant == *self.admin.tenant());

        let mut current = self.config.lock();
        // These take effect only at the start, so the ones that are in force are kept.
        own.limits = current.limits.clone();
        own.network = current.network.clone();
        own.store = current.store.clone();
        own.identity = current.identity.clone();
        own.team = current.team.clone();
        own.telemetry = current.telemetry.clone();
        *current = Arc::new(own);

        Ok(whole)
    }

    /// Runs `edit` on `gcs.toml`, and reads the result.
    pub(super) async fn edit_config<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&ConfigFile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let file = self.file.clone();
        let result = blocking(move || edit(&file)).await?;

        self.read_config().await?;
        Ok(result)
    }

    /// Puts `gcs.toml` in force as it is now, and warns of whatever newly cannot be.
    pub(super) async fn apply_config(&self) -> Result<Vec<Warning>> {
        let mut applied = self.applied.lock().await;

        let mut config = self.read_config().await?;
        if !self.serves_all_tenants {
            config.connectors.retain(|_, connector| connector.tenant == *self.admin.tenant());
        }

        let unusable = applied.apply(&config).await?;
        let warnings = unusable.into_iter().map(|skipped| Warning::ConnectorUnusable {
            connector: skipped.source,
            reason: skipped.reason,
        });
        Ok(warnings.chain(self.restart_warnings(&config)).collect())
    }

    /// One for each table in which `written` has come to differ from what only a start puts in force.
    fn restart_warnings(&self, written: &Config) -> Vec<Warning> {
        let in_force = self.config();
        let tables = [
            ("limits", written.limits != self.written_limits),
            ("network", written.network != in_force.network),
            ("store", written.store != in_force.store),
            ("identity", written.identity != in_force.identity),
            ("team", written.team != in_force.team),
            ("telemetry", written.telemetry != in_force.telemetry),
            ("alerts", !written.alerts.is_empty() && !self.raises_alerts),
        ];
        let changed = tables.into_iter().filter(|(_, is_changed)| *is_changed);
        let changed: Vec<_> = changed.map(|(table, _)| table).collect();

        let known = std::mem::replace(&mut *self.awaiting_restart.lock(), changed.clone());
        let new = changed.into_iter().filter(|table| !known.contains(table));
        new.map(|table| Warning::RestartNeeded { table: table.into() }).collect()
    }
}
