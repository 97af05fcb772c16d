//! Changing a connector that is in use, without losing what was approved of it.

use gcs_contract::{ConnectorChange, ConnectorId, Error, ErrorKind, Result};
use gcs_intermediary::DiscoveryReport;

use super::connectors::HostConnectors;
use crate::config::ConnectorConfig;

impl HostConnectors {
    /// Takes a connector out of use, or puts it back. Its contracts, approvals and credentials stay.
    ///
    /// Fails if there is no such connector.
    pub async fn set_disabled(&self, name: &ConnectorId, disabled: bool) -> Result<()> {
        let _lock = self.lock().await?;
        self.state.read_config().await?;

        let old = self.config(name)?;
        let mut new = old.clone();
        new.disabled = disabled;
        self.write_change(name, old, new).await?;

        let mut applied = self.state.applied.lock().await;
        if disabled {
            applied.detach(name).await;
            return Ok(());
        }
        applied.attach(name, &self.config(name)?).await
    }

    /// Gives a connector the settings that `change` makes of its present ones, and discovers it with those.
    /// Contracts that are as they were stay approved, and the others wait for review.
    ///
    /// There is no report if it is disabled, or waits for a sign-in. Fails, and changes nothing, if the
    /// settings do not fit its kind or discovery fails.
    pub async fn change(
        &self,
        name: &ConnectorId,
        change: impl FnOnce(&ConnectorConfig) -> Result<ConnectorConfig>,
    ) -> Result<Option<DiscoveryReport>> {
        let _lock = self.lock().await?;
        self.state.read_config().await?;

        let old = self.config(name)?;
        let new = change(&old)?;
        if new.kind != old.kind || new.tenant != old.tenant {
            return Err(Error::invalid(
                "a connector keeps its kind and its tenant; remove it, and add another",
            ));
        }
        let connector = self.state.kinds.make(name, &new)?;

        // A reload before the file is written would put the old settings back in force.
        let mut applied = self.state.applied.lock().await;
        let discovered =
            if new.disabled { None } else { Some(self.state.admin.add_connector(connector).await) };
        let report = match discovered.transpose() {
            Err(error) if error.kind() == ErrorKind::AuthorizationNeeded => None,
            report => report?,
        };

        self.write_change(name, old, new).await?;
        match report {
            Some(_) => applied.note_attached(name, self.config(name)?),
            None => applied.detach(name).await,
        }
        Ok(report)
    }

    async fn write_change(
        &self,
        name: &ConnectorId,
        old: ConnectorConfig,
        new: ConnectorConfig,
    ) -> Result<()> {
        let change = match (old.disabled, new.disabled) {
            _ if old == new => return Ok(()),
            (false, true) => ConnectorChange::Disabled,
            (true, false) => ConnectorChange::Enabled,
            _ => ConnectorChange::Settings,
        };

        let changed = name.clone();
        self.state.edit_config(move |file| file.change(&changed, &old, &new)).await?;
        self.state.admin.connectors().log_change(name, change, &self.state.reviewer()).await
    }
}
