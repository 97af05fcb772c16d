//! Putting a configuration in force, and later ones in its place.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{ConnectorId, Result, TenantId};
use gcs_intermediary::{Admin, Group, Skipped};

use super::kinds::ConnectorKinds;
use super::model::{Config, ConnectorConfig};

/// The connectors, groups and budgets of a [`Config`], as this process uses them. Dropping it changes nothing.
///
/// Connectors run with the contracts that are stored. [`Admin::undiscovered`] names those that have none yet.
#[derive(Debug)]
pub struct AppliedConfig {
    admin: Admin,
    kinds: ConnectorKinds,
    attached: BTreeMap<ConnectorId, ConnectorConfig>,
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
        let wanted = &config.connectors;
        // Each is forgotten only as its turn comes, and detaching takes effect before it first waits.
        while let Some((name, old)) =
            { self.attached.extract_if(.., |name, it| wanted.get(name) != Some(it)).next() }
        {
            self.admin.for_tenant(&old.tenant).detach_connector(&name).await;
        }
        let mut unusable = Vec::new();
        for (name, new) in wanted {
            if self.attached.contains_key(name) {
                continue;
            }
            let admin = self.admin.for_tenant(&new.tenant);
            match async { admin.attach_connector(self.kinds.make(name, new)?).await }.await {
                Ok(()) => drop(self.attached.insert(name.clone(), new.clone())),
                Err(error) => unusable.push(Skipped::new(name.as_str(), error)),
            }
        }
        let known = std::mem::replace(&mut self.unusable, unusable);
        Ok(self.unusable.iter().filter(|it| !known.contains(it)).cloned().collect())
    }

    /// The tenants that have a connector in use, each of which needs its own [`Admin::monitor`].
    pub fn tenants(&self) -> BTreeSet<TenantId> {
        self.attached.values().map(|it| it.tenant.clone()).collect()
    }

    fn set_budgets_and_groups(&self, config: &Config) -> Result<()> {
        let mut tenants = self.tenants();
        tenants.extend(config.connectors.values().map(|it| it.tenant.clone()));
        tenants.remove(self.admin.tenant());
        self.admin.set_budgets(config.budgets.clone())?;
        self.admin.set_groups(config.groups.clone())?;
        for tenant in tenants {
            // A refusal names a group's members, which would tell one tenant of another's connectors.
            let is_concerned = |group: &Group| {
                let mut names =
                    group.members.iter().filter_map(|it| Some(it.route.rsplit_once('@')?.1));
                names.any(|name| config.connectors.get(name).is_some_and(|it| it.tenant == tenant))
            };
            let groups = config.groups.iter().filter(|(_, group)| is_concerned(group));
            let admin = self.admin.for_tenant(&tenant);
            admin.set_budgets(config.budgets.clone())?;
            admin.set_groups(groups.map(|(id, group)| (id.clone(), group.clone())).collect())?;
        }
        Ok(())
    }
}
