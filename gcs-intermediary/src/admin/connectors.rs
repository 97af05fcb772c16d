//! Connectors, as an administrator sees to them.

use std::sync::Arc;

use crate::store::Batch;
use gcs_contract::{
    ConnectorChange, ConnectorId, ConnectorRecord, Error, ErrorKind, LogEvent, Result,
};

use super::credentials::CredentialsAdmin;
use super::flow_consent::revoke_flows_of;
use crate::approval::ApprovalRequest;
use crate::base::{DiscoveryReport, Health, blocking};
use crate::catalog::{
    ConnectorStatus, Inspection, Reviewer, Trial, refresh, removal, screening, status,
};
use crate::connections::LiveConnector;
use crate::connector::Connector;
use crate::handles::{ConnectorLog, Grant, Lender, Loan, LogLine, Purpose};
use crate::tenant::Tenant;

/// One tenant's connectors, from [`Admin::connectors`](crate::Admin::connectors).
///
/// Every method fails if the store does.
#[derive(Clone, Debug)]
pub struct ConnectorsAdmin(pub(super) Arc<Tenant>);

impl ConnectorsAdmin {
    /// The connectors in the catalog, as they were configured when last discovered.
    pub async fn list(&self) -> Result<Vec<ConnectorRecord>> {
        self.0.catalog.connectors().await
    }

    /// The connectors that this process uses, as they are configured here, in order of name.
    pub fn in_use(&self) -> Vec<ConnectorRecord> {
        let mut records: Vec<_> =
            self.0.live.all().iter().map(|live| live.record().clone()).collect();
        records.sort_by(|one, other| one.connector_id.cmp(&other.connector_id));
        records
    }

    /// How each connector in use is doing, in order of name.
    pub async fn status(&self) -> Result<Vec<ConnectorStatus>> {
        status::of_all(&self.0.catalog).await
    }

    /// Checks on a connector's provider. Fails if the connector is not in use.
    pub async fn check_health(&self, id: &ConnectorId) -> Result<Health> {
        let live = self.0.live.get(id)?;
        Ok(live.check_health().await.unwrap_or(Health::Unreachable))
    }

    /// Tries a connector without running any of its operations. Fails if it is not in use.
    pub async fn trial(&self, id: &ConnectorId) -> Result<Trial> {
        status::trial(&self.0.catalog, id).await
    }

    /// Logs that `by` has changed a connector in the host's configuration. Fails unless they administer.
    pub async fn log_change(
        &self,
        id: &ConnectorId,
        change: ConnectorChange,
        by: &Reviewer,
    ) -> Result<()> {
        by.check_admin("change a connector")?;
        let event = LogEvent::change(id.clone(), change, by.name().into());
        self.0.journal.record(event, Batch::synced()).await.map(drop)
    }

    /// A connector's recent error output and connection events, from all processes that share this
    /// one's [log folder](crate::Builder::log_folder), oldest first.
    pub async fn log(&self, id: &ConnectorId) -> Result<Vec<LogLine>> {
        let log = ConnectorLog::new(&self.0.handle_services, &self.0.id, id);
        blocking(move || log.read()).await
    }

    /// Asks the registry of a connector's `npx` or `uvx` package what is new. Nothing changes.
    ///
    /// Fails if the connector is not in use, runs no such package in the sandbox, or that cannot be fetched.
    #[cfg(feature = "process")]
    pub async fn package_versions(
        &self,
        id: &ConnectorId,
    ) -> Result<crate::sandbox::PackageVersions> {
        let loan = Loan::new(&self.0.live.get(id)?.lender, Purpose::Discovery);
        blocking(move || crate::handles::package_versions(&loan)).await
    }

    /// What `connector` would propose if it were added. Nothing is stored. Fails if discovery does.
    pub async fn inspect(&self, connector: impl Connector) -> Result<Inspection> {
        let live = prepare(&self.0, Arc::new(connector)).await?;
        let inspection = screening::inspect(&live, None).await;

        live.retire().await;
        inspection
    }

    /// Stops using a connector in this process and closes its connection. The catalog is unchanged.
    pub async fn detach(&self, id: &ConnectorId) {
        self.0.detach(id).await;
    }

    /// Removes a connector with its contracts, approvals, credentials and search index. Revocations
    /// stay, in case it returns.
    ///
    /// A request that is on its way finishes, and no further one is sent. Fails if the connector is
    /// unknown, or `by` is no administrator.
    pub async fn remove(&self, id: &ConnectorId, by: &Reviewer) -> Result<()> {
        let tenant = &self.0;
        by.check_admin("remove a connector")?;

        let credentials = CredentialsAdmin(Arc::clone(tenant));
        for record in credentials.list().await? {
            if record.connector_id == *id {
                credentials.revoke(&record, by).await?;
            }
        }

        let was_live = tenant.detach(id).await;
        let was_stored = removal::remove(&tenant.catalog, id, by).await?;
        if !was_live && !was_stored {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no connector {id}")));
        }

        // Another connector may get the name, and must inherit nothing.
        revoke_flows_of(tenant, id, by).await?;
        let is_its_call = |request: &ApprovalRequest| request.dry_run.connector_id == *id;
        tenant.answers.deny_all(is_its_call, by.name()).await?;
        self.clear_folders(id).await
    }

    /// Lends the host itself what `record` allows, such as guarded HTTP to an
    /// [`Assistant`](crate::Assistant)'s endpoint.
    ///
    /// Nothing done with it is attested. Fails if the record's folders cannot be lent.
    pub async fn lend(&self, record: ConnectorRecord) -> Result<Grant> {
        let tenant = self.0.id.clone();
        let services = Arc::clone(&self.0.handle_services);
        let lender = Arc::new(blocking(move || Lender::new(record, None, tenant, services)).await?);

        Ok(Grant::new(Loan::new(&lender, Purpose::Connection(None)), None))
    }

    async fn clear_folders(&self, id: &ConnectorId) -> Result<()> {
        let services = Arc::clone(&self.0.handle_services);
        let tenant = self.0.id.clone();
        let id = id.clone();

        blocking(move || {
            if let Some(sandbox) = &services.programs.sandbox {
                sandbox.forget(&tenant, &id);
            }
            ConnectorLog::new(&services, &tenant, &id).clear();
            services.clear_cache(&tenant, &id)
        })
        .await
    }
}

pub(super) async fn add(tenant: &Tenant, connector: Arc<dyn Connector>) -> Result<DiscoveryReport> {
    let live = prepare(tenant, connector).await?;
    let report = refresh::discover(&tenant.catalog, &live, None).await;

    match report {
        Ok(_) => tenant.attach(live).await,
        // Discovery may have started a program.
        Err(_) => live.retire().await,
    }
    report
}

pub(super) async fn attach(tenant: &Tenant, connector: Arc<dyn Connector>) -> Result<()> {
    tenant.attach(prepare(tenant, connector).await?).await;
    Ok(())
}

async fn prepare(tenant: &Tenant, connector: Arc<dyn Connector>) -> Result<Arc<LiveConnector>> {
    let services = Arc::clone(&tenant.handle_services);
    LiveConnector::new(connector, tenant.id.clone(), services, Arc::clone(&tenant.events)).await
}
