//! The handle that makes calls. It cannot approve any.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{
    Caller, ErrorKind, ExecutionPlan, Mandate, MandateTerms, PublicKey, Result, RuntimeAsset,
    Sealed, TenantId,
};

use crate::assets::{Admitted, runtime_view};
use crate::base::Events;
use crate::call::{self, CallOutcome, CallRequest};
use crate::credentials::{AuthRequest, Authenticator};
use crate::delegation;
use crate::execution_plan::{self, AcceptedPlan};
use crate::model::Tool;
use crate::tenant::{Tenant, Tenants};

/// Makes governed calls. A host can wrap it, and hand it to code that it trusts no further.
#[async_trait]
pub trait ToolIntermediary: Send + Sync {
    /// Takes one call down the whole road. Every way that it can end is an outcome.
    ///
    /// Dropping the future cancels the call, which is still attested.
    async fn call(&self, request: CallRequest) -> CallOutcome;

    /// What this caller's model may be offered, in order of id. Fails if the store does.
    async fn tools(&self, caller: &Caller) -> Result<Vec<Tool>>;

    /// Those of its caller's tools that match, best first. Fails if the store does.
    async fn search(&self, request: SearchRequest<'_>) -> Result<Vec<Tool>>;

    /// The events of one tenant from now on.
    fn subscribe(&self, tenant: &TenantId) -> Events;
}

/// What somebody is looking for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SearchRequest<'a> {
    /// Who is looking. Only what they may use is found.
    pub caller: &'a Caller,
    /// Their own words for it.
    pub query: &'a str,
    /// How many to find at most.
    pub limit: usize,
}

impl<'a> SearchRequest<'a> {
    /// A search by `caller` for up to `limit` matches of `query`.
    pub fn new(caller: &'a Caller, query: &'a str, limit: usize) -> Self {
        Self { caller, query, limit }
    }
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
        self.tenants.node.keys.signer.public_key()
    }

    /// Makes a fence within `terms`, for `caller` or for a sub-agent of theirs to carry with
    /// [`Caller::under`].
    ///
    /// If `caller` carries a mandate, the new one admits only what that one does too, draws on its
    /// counts, shares its consent, and ends with it. If `terms` name another session, that starts with
    /// all that the caller's has read, and the caller's gets all that it reads.
    ///
    /// Fails if `terms` are malformed or name another user, or if the caller's mandate has ended.
    pub async fn derive_mandate(&self, caller: &Caller, terms: MandateTerms) -> Result<Mandate> {
        delegation::derive(&self.tenants.get(&caller.tenant), caller, terms).await
    }

    /// Takes the terms that a planner has [signed](gcs_contract::PlannedMandate::sign) as a mandate
    /// under that planner's [ceiling](crate::MandatesAdmin::trust_planner).
    ///
    /// Handing in the same again gives the same mandate. Fails if nobody trusts the key for this
    /// holder, if the terms lack a user or an end, or if the mandate was revoked.
    pub async fn accept_planned_mandate(&self, signed: &Sealed) -> Result<Mandate> {
        delegation::accept_planned(&self.tenants, signed).await
    }

    /// Puts the GCS runtime's `plan` in force for `caller`'s session, under its planner's
    /// [ceiling](crate::MandatesAdmin::trust_planner). Its time begins now.
    ///
    /// Handing it in again gives the same callers. Fails if nobody trusts its signer for this caller,
    /// if it cannot be enforced, if another caller has it, or if it has ended.
    pub async fn accept_plan(&self, caller: &Caller, plan: &ExecutionPlan) -> Result<AcceptedPlan> {
        let tenant = self.tenants.get(&caller.tenant);
        match execution_plan::accept(&tenant, caller, plan).await {
            // Another thread or node may have handed it in at the same moment.
            Err(error) if error.kind() == ErrorKind::Conflict => {
                execution_plan::accept(&tenant, caller, plan).await
            }
            accepted => accepted,
        }
    }

    /// An asset of `tenant` that has passed the gate, in the GCS runtime's form. Fails if the signer does.
    pub fn runtime_asset(&self, tenant: &TenantId, admitted: &Admitted) -> Result<RuntimeAsset> {
        runtime_view(
            &self.tenants.node,
            tenant,
            admitted.asset().clone(),
            &admitted.relationships(),
        )
    }
}

/// The mandates that fence `caller` in, or `None` if one has ended, so that they can call nothing.
async fn fence_of(tenant: &Tenant, caller: &Caller) -> Result<Option<Vec<Arc<Mandate>>>> {
    if caller.mandate.is_none() {
        return Ok(Some(Vec::new()));
    }
    Ok(tenant.mandates.current().await?.fence_of(caller, tenant.node.now_ms()).ok())
}

#[async_trait]
impl ToolIntermediary for Intermediary {
    async fn call(&self, request: CallRequest) -> CallOutcome {
        call::call(self.tenants.get(&request.caller().tenant), request).await
    }

    async fn tools(&self, caller: &Caller) -> Result<Vec<Tool>> {
        let tenant = self.tenants.get(&caller.tenant);
        let Some(fence) = fence_of(&tenant, caller).await? else { return Ok(Vec::new()) };
        tenant.tool_list.tools(caller, &fence).await
    }

    async fn search(&self, request: SearchRequest<'_>) -> Result<Vec<Tool>> {
        let SearchRequest { caller, query, limit } = request;
        let tenant = self.tenants.get(&caller.tenant);
        let Some(fence) = fence_of(&tenant, caller).await? else { return Ok(Vec::new()) };
        tenant.tool_list.search(caller, &fence, query, limit).await
    }

    fn subscribe(&self, tenant: &TenantId) -> Events {
        self.tenants.get(tenant).events.subscribe()
    }
}

/// Accepts the tokens that [`Admin::tokens`](crate::Admin::tokens) made.
#[async_trait]
impl Authenticator for Intermediary {
    async fn authenticate(&self, request: AuthRequest<'_>) -> Result<Option<Caller>> {
        self.tenants.tokens.caller_of(request.token).await
    }
}

impl fmt::Debug for Intermediary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Intermediary")
            .field("node_id", &self.tenants.node.keys.node_id)
            .finish_non_exhaustive()
    }
}
