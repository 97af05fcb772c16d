//! The handle that makes calls. It cannot approve any.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{Caller, CapabilityContract, Pattern, PublicKey, Result, ReviewState, TenantId};

use crate::call::{self, CallOutcome, CallRequest};
use crate::events::Events;
use crate::tenant::Tenants;

/// Makes governed calls. A host can wrap it, and hand it to code that it trusts no further.
#[async_trait]
pub trait ToolIntermediary: Send + Sync {
    /// Takes one call down the whole road. Every way that it can end is an outcome.
    ///
    /// Dropping the future cancels the call, which is still attested.
    async fn call(&self, request: CallRequest) -> CallOutcome;

    /// The approved contracts to offer to this caller's model. Fails if the store does.
    async fn capabilities(&self, caller: &Caller) -> Result<Vec<Arc<CapabilityContract>>>;

    /// The events of one tenant from now on.
    fn subscribe(&self, tenant: &TenantId) -> Events;
}

/// The library's [`ToolIntermediary`], made by a [`Builder`](crate::Builder). Clones share it.
#[derive(Clone)]
pub struct Intermediary {
    tenants: Arc<Tenants>,
}

impl Intermediary {
    pub(crate) fn new(tenants: Arc<Tenants>) -> Self {
        Self { tenants }
    }

    /// The key that verifies this node's attestations.
    pub fn public_key(&self) -> PublicKey {
        self.tenants.services.signer.public_key()
    }
}

#[async_trait]
impl ToolIntermediary for Intermediary {
    async fn call(&self, request: CallRequest) -> CallOutcome {
        call::call(self.tenants.get(&request.caller().tenant), request).await
    }

    async fn capabilities(&self, caller: &Caller) -> Result<Vec<Arc<CapabilityContract>>> {
        let registry = &self.tenants.get(&caller.tenant).registry;
        let offered = registry.list(&Pattern::all()).await?.entries.into_iter().filter(|entry| {
            let contract = &entry.contract;
            entry.state == ReviewState::Approved
                && entry.available
                && (registry.attachment(&contract.provider.connector_id))
                    .is_ok_and(|it| it.record().includes(&contract.capability_id))
                && caller
                    .privacy_scope
                    .is_none_or(|scope| contract.privacy.supported_scopes.contains(&scope))
        });
        Ok(offered.map(|entry| entry.contract).collect())
    }

    fn subscribe(&self, tenant: &TenantId) -> Events {
        self.tenants.get(tenant).events.subscribe()
    }
}

impl fmt::Debug for Intermediary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Intermediary")
            .field("node_id", &self.tenants.services.node_id)
            .finish_non_exhaustive()
    }
}
