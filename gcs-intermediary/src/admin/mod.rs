//! The handle that decides what may be called.

mod adoption;
mod credentials;
mod decisions;
mod export;
#[cfg(feature = "http")]
mod login;
mod restore;
mod standing;
mod upkeep;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{
    ApprovalId, CapabilityId, ConnectorId, ConnectorRecord, Digest, Error, ErrorKind, Lockfile,
    Pattern, Result, Signature, SigningDomain, TenantId,
};

use crate::approval::{Answer, ApprovalRequest, RightToAnswer};
use crate::audit::AuditLog;
use crate::catalog::{
    Attachment, CatalogEntry, ConnectorStatus, Group, Inspection, Listing, LockCheck, Reviewer,
    Trial,
};
use crate::connector::Connector;
use crate::events::Health;
use crate::lending::{Grant, Lender, Loan};
use crate::report::DiscoveryReport;
use crate::tenant::{Tenant, Tenants};
use crate::tokens::Tokens;
pub use adoption::{Adoption, AdoptionPlan};
pub use credentials::{NewCredential, Revocation};
#[cfg(feature = "http")]
pub use login::{LoginFlow, LoginPrompt};

/// Administers one tenant: its connectors, reviews, waiting calls and log.
///
/// Whoever holds it can approve anything, so keep it from code that a model steers. Every method
/// can be used while calls run, and fails if the store does.
#[derive(Clone)]
pub struct Admin {
    tenants: Arc<Tenants>,
    tenant: Arc<Tenant>,
}

impl Admin {
    pub(crate) fn new(tenants: Arc<Tenants>, tenant: &TenantId) -> Self {
        Self { tenant: tenants.get(tenant), tenants }
    }

    /// The tenant that it administers.
    pub fn tenant(&self) -> &TenantId {
        &self.tenant.approvals.tenant
    }

    /// The same powers over another tenant.
    #[must_use]
    pub fn for_tenant(&self, tenant: &TenantId) -> Self {
        Self::new(Arc::clone(&self.tenants), tenant)
    }

    /// Discovers what `connector` offers, proposes it, and puts the connector to use in place of
    /// any other of its name. Contracts that were approved before, and are unchanged, stay approved.
    ///
    /// Fails, and changes nothing, if the connector's folders cannot be lent or discovery fails.
    pub async fn add_connector(&self, connector: impl Connector) -> Result<DiscoveryReport> {
        let attachment = self.prepare(connector).await?;
        let report = self.tenant.registry.discover(&attachment, None).await;
        match report {
            Ok(_) => self.tenant.registry.attach(attachment).await,
            Err(_) => attachment.retire().await,
        }
        report
    }

    /// Puts a connector to use with the contracts that are already stored, without contacting its
    /// provider. Fails if its folders cannot be lent.
    pub async fn attach_connector(&self, connector: impl Connector) -> Result<()> {
        self.tenant.registry.attach(self.prepare(connector).await?).await;
        Ok(())
    }

    /// Stops using a connector in this process and closes its connection. The catalog is unchanged.
    pub async fn detach_connector(&self, id: &ConnectorId) {
        self.tenant.registry.detach(id).await;
    }

    /// Detaches every connector of every tenant, and waits for their child processes to end.
    pub async fn shut_down(&self) {
        let tenants = self.tenants.all();
        let attached = tenants.iter().flat_map(|tenant| {
            let registry = &tenant.registry;
            registry
                .attachments()
                .into_iter()
                .map(move |it| async move { registry.detach(it.id()).await })
        });
        futures::future::join_all(attached).await;
        self.close_log().await;
    }

    /// Removes a connector with its contracts, approvals and credentials; revocations stay, in case it returns.
    ///
    /// A request that is on its way finishes, and no further one is sent. Fails if it is unknown.
    pub async fn remove_connector(&self, id: &ConnectorId, by: &Reviewer) -> Result<()> {
        by.check_admin("remove a connector")?;
        for record in self.credentials().await?.iter().filter(|it| it.connector_id == *id) {
            self.revoke_credential(record, by).await?;
        }
        self.tenant.registry.remove(id, by).await?;
        self.revoke_flows_of(id, by).await?;
        if let Some(sandbox) = self.tenant.services.sandbox.clone() {
            let (tenant, id) = (self.tenant.approvals.tenant.clone(), id.clone());
            let forgetting = move || {
                sandbox.forget(&tenant, &id);
                Ok(())
            };
            crate::blocking(forgetting).await?;
        }
        let lost = |request: &ApprovalRequest| request.dry_run.connector_id == *id;
        self.tenant.approvals.deny_all(lost, by.name()).await
    }

    /// What `connector` would propose. Nothing is stored. Fails if discovery does.
    pub async fn inspect(&self, connector: impl Connector) -> Result<Inspection> {
        let attachment = self.prepare(connector).await?;
        let inspection = attachment.inspect(None).await;
        attachment.retire().await;
        inspection
    }

    /// Asks a connector again what it offers. Fails if it is not in use, or if discovery does.
    pub async fn discover(&self, id: &ConnectorId) -> Result<DiscoveryReport> {
        self.tenant.registry.discover(&self.tenant.registry.attachment(id)?, None).await
    }

    /// Checks on a connector's provider. Fails if the connector is not in use.
    pub async fn check_health(&self, id: &ConnectorId) -> Result<Health> {
        Ok(self.tenant.registry.attachment(id)?.check_health().await.unwrap_or(Health::Unreachable))
    }

    /// Tries a connector without running any of its operations. Fails if it is not in use.
    pub async fn try_connector(&self, id: &ConnectorId) -> Result<Trial> {
        self.tenant.registry.trial(id).await
    }

    /// Checks the connectors in use for drift every `interval`, and their descriptions' files every
    /// second, and [tidies](Self::tidy). It never ends, so run it beside the host's own work.
    pub async fn monitor(&self, interval: Duration) {
        tokio::join!(
            self.tenant.registry.monitor(interval.max(Duration::from_millis(100))),
            self.keep_tidy()
        );
    }

    /// How each connector in use stands, in order of name.
    pub async fn status(&self) -> Result<Vec<ConnectorStatus>> {
        self.tenant.registry.status().await
    }

    /// Declares, for this process, which routes are interchangeable. Each group can then be called
    /// by its id. Fails, and changes nothing, if one is malformed.
    pub fn set_groups(&self, groups: BTreeMap<CapabilityId, Group>) -> Result<()> {
        self.tenant.registry.set_groups(groups)
    }

    /// The contracts that run now.
    pub async fn lockfile(&self) -> Result<Lockfile> {
        self.tenant.registry.lock().await
    }

    /// Asks the connectors what they offer, and compares that with `lock`. The catalog is unchanged.
    pub async fn check_lock(&self, lock: &Lockfile) -> LockCheck {
        self.tenant.registry.check_lock(lock).await
    }

    /// Lends the host itself what `record` allows, such as guarded HTTP to an [`Assistant`](crate::Assistant)'s
    /// endpoint. Nothing done with it is attested. Fails if its folders cannot be lent.
    pub async fn lend(&self, record: ConnectorRecord) -> Result<Grant> {
        let (tenant, services) =
            (self.tenant.approvals.tenant.clone(), Arc::clone(&self.tenant.services));
        let lender = crate::blocking(move || Lender::new(record, tenant, services)).await?;
        Ok(Grant::new(Loan::standing(Arc::new(lender), None), None))
    }

    /// The connectors in the catalog, as they were configured when last discovered.
    pub async fn connectors(&self) -> Result<Vec<ConnectorRecord>> {
        self.tenant.registry.stored_connectors().await
    }

    /// The connectors in use that were never discovered, or were configured otherwise then.
    pub async fn undiscovered(&self) -> Result<Vec<ConnectorId>> {
        self.tenant.registry.undiscovered().await
    }

    /// The entries that `pattern` selects, in any state.
    pub async fn list(&self, pattern: &Pattern) -> Result<Listing> {
        self.tenant.registry.list(pattern).await
    }

    /// The entries that `pattern` selects and that wait for a decision.
    pub async fn proposed(&self, pattern: &Pattern) -> Result<Vec<CatalogEntry>> {
        let mut entries = self.list(pattern).await?.entries;
        entries.retain(|entry| entry.needs_review);
        Ok(entries)
    }

    /// Up to three ids that somebody who wrote `name` may have meant.
    pub async fn similar(&self, name: &str) -> Result<Vec<CapabilityId>> {
        self.tenant.registry.similar(name, false).await
    }

    /// The calls that wait for an answer, or were allowed and have not run, oldest first.
    pub async fn approvals(&self) -> Result<Vec<ApprovalRequest>> {
        self.tenant.approvals.list().await
    }

    /// One call that waits or waited. Fails if the id is unknown.
    pub async fn approval(&self, id: &ApprovalId) -> Result<ApprovalRequest> {
        let unknown =
            || Error::new(ErrorKind::NotFound, format!("no call waits under the id {id}"));
        Ok(self.tenant.approvals.get(id).await?.ok_or_else(unknown)?.value)
    }

    /// Answers a waiting call. It runs when its caller resumes or repeats it.
    ///
    /// Fails if the call is unknown, has expired or was answered; but one that was allowed can be
    /// denied until it runs, which also ends the grants that the first answer made.
    pub async fn answer(&self, id: &ApprovalId, answer: &Answer) -> Result<ApprovalRequest> {
        self.tenant.approvals.answer(id, answer).await
    }

    /// Lets its holder say who answers a call, with [`CallRequest::with_approver`](crate::CallRequest::with_approver).
    /// Keep it, like the `Admin`, from code that a model steers.
    pub fn right_to_answer(&self) -> RightToAnswer {
        RightToAnswer::new(&self.tenant.services)
    }

    /// This node's signature of a WASM module's hash, for a manifest. Fails if the signer does.
    pub fn sign_module(&self, hash: &Digest) -> Result<Signature> {
        self.tenant
            .services
            .signer
            .sign(&SigningDomain::Module.message(hash.to_string().as_bytes()))
    }

    /// The bearer tokens that stand for this tenant's callers.
    pub fn tokens(&self) -> Tokens {
        Tokens::new(Arc::clone(&self.tenant.services), self.tenant.approvals.tenant.clone())
    }

    /// The tenant's log.
    pub fn audit(&self) -> AuditLog {
        AuditLog::new(Arc::clone(&self.tenant.journal))
    }

    async fn prepare(&self, connector: impl Connector) -> Result<Arc<Attachment>> {
        let Tenant { services, events, approvals, .. } = &*self.tenant;
        let tenant = approvals.tenant.clone();
        Attachment::new(Arc::new(connector), tenant, Arc::clone(services), Arc::clone(events)).await
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin")
            .field("tenant", &self.tenant.approvals.tenant)
            .finish_non_exhaustive()
    }
}
