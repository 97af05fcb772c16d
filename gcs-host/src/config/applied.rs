//! Putting a configuration in force, and later ones in its place.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{ConnectorId, Error, ErrorKind, Result, TenantId};
use gcs_intermediary::{Admin, Group, Skipped};

use super::connector::ConnectorConfig;
use super::kinds::ConnectorKinds;
use super::model::Config;

/// The connectors, groups and budgets of a [`Config`], as this process uses them. Dropping it changes nothing.
///
/// Connectors run with the contracts that are stored. [`Admin::undiscovered`] names those that have none yet.
///
/// ```
/// use gcs_host::{AppliedConfig, Config, ConnectorKinds};
///
/// # #[tokio::main] async fn main() -> gcs_contract::Result<()> {
/// let (_tools, admin) = gcs_intermediary::Builder::new().build()?;
/// let mut applied = AppliedConfig::new(&admin, ConnectorKinds::builtin());
///
/// let unusable = applied.apply(&Config::from_toml("connectors.old.kind = 'gopher'", ".")?).await?;
/// assert_eq!(unusable[0].source, "old");
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct AppliedConfig {
    admin: Admin,
    kinds: ConnectorKinds,
    attached: BTreeMap<ConnectorId, ConnectorConfig>,
    /// What the last call of `apply` could not use.
    unusable: Vec<Skipped>,
}

impl AppliedConfig {
    /// Nothing is in force yet. `admin`'s tenant will get every group, and another tenant those that name one of its connectors.
    pub fn new(admin: &Admin, kinds: ConnectorKinds) -> Self {
        Self { admin: admin.clone(), kinds, attached: BTreeMap::new(), unusable: Vec::new() }
    }

    /// Puts `config` in force, and leaves alone the connectors that work and are unchanged.
    ///
    /// Returns those that cannot be used, unless the last call found the same; each call tries them again.
    /// Fails if a budget or group is malformed, and no connector has then changed. If it is cancelled, the next call
    /// does the rest.
    pub async fn apply(&mut self, config: &Config) -> Result<Vec<Skipped>> {
        self.set_budgets_and_groups(config)?;

        let outdated: Vec<_> = self
            .attached
            .iter()
            .filter(|(name, attached)| config.connectors.get(*name) != Some(attached))
            .map(|(name, _)| name.clone())
            .collect();
        for name in &outdated {
            self.detach(name).await;
        }

        let mut unusable = Vec::new();
        for (name, connector) in
            config.connectors.iter().filter(|(_, connector)| !connector.disabled)
        {
            if let Err(error) = self.attach(name, connector).await {
                unusable.push(Skipped::new(name.as_str(), error));
            }
        }

        let known = std::mem::replace(&mut self.unusable, unusable);
        Ok(self.unusable.iter().filter(|skipped| !known.contains(skipped)).cloned().collect())
    }

    /// The tenants that have a connector in use, each of which needs its own [`Admin::monitor`].
    pub fn tenants(&self) -> BTreeSet<TenantId> {
        self.attached.values().map(|connector| connector.tenant.clone()).collect()
    }

    /// Puts one connector to use, unless it is in use with this configuration.
    pub(crate) async fn attach(
        &mut self,
        name: &ConnectorId,
        config: &ConnectorConfig,
    ) -> Result<()> {
        if self.attached.get(name) == Some(config) {
            return Ok(());
        }

        if config.disabled {
            return Err(Error::new(ErrorKind::Unavailable, format!("{name} is disabled")));
        }

        let connector = self.kinds.make(name, config)?;
        self.admin.for_tenant(&config.tenant).attach_connector(connector).await?;

        self.note_attached(name, config.clone());
        Ok(())
    }

    /// Records that a connector is in use with this configuration.
    pub(crate) fn note_attached(&mut self, name: &ConnectorId, config: ConnectorConfig) {
        self.attached.insert(name.clone(), config);
    }

    /// Stops using one connector. It takes effect before it first waits, so it is safe to cancel.
    pub(crate) async fn detach(&mut self, name: &ConnectorId) {
        if let Some(config) = self.attached.remove(name) {
            self.admin.for_tenant(&config.tenant).connectors().detach(name).await;
        }
    }

    fn set_budgets_and_groups(&self, config: &Config) -> Result<()> {
        self.admin.set_budgets(config.budgets.clone())?;
        self.admin.catalog().set_groups(config.groups.clone())?;

        // A tenant that loses its last connector is among these, so that it loses its groups too.
        let mut others = self.tenants();
        others.extend(config.connectors.values().map(|connector| connector.tenant.clone()));
        others.remove(self.admin.tenant());

        for tenant in others {
            // A refusal names a group's members, which would tell one tenant of another's connectors.
            let mut groups = config.groups.clone();
            groups.retain(|_, group| has_member_in(group, &tenant, config));

            let admin = self.admin.for_tenant(&tenant);
            admin.set_budgets(config.budgets.clone())?;
            admin.catalog().set_groups(groups)?;
        }
        Ok(())
    }
}

/// Whether one of the group's routes goes through a connector of `tenant`.
fn has_member_in(group: &Group, tenant: &TenantId, config: &Config) -> bool {
    group
        .members
        .iter()
        .filter_map(|member| config.connectors.get(member.route.connector()))
        .any(|connector| connector.tenant == *tenant)
}
