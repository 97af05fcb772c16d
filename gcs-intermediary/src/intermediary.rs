//! The handle that makes calls. It cannot approve any.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{Caller, PublicKey, Result, TenantId};

use crate::base::Events;
use crate::call::{self, CallOutcome, CallRequest};
use crate::credentials::{AuthRequest, Authenticator};
use crate::model::Tool;
use crate::tenant::Tenants;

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
}

#[async_trait]
impl ToolIntermediary for Intermediary {
    async fn call(&self, request: CallRequest) -> CallOutcome {
        call::call(self.tenants.get(&request.caller().tenant), request).await
    }

    async fn tools(&self, caller: &Caller) -> Result<Vec<Tool>> {
        self.tenants.get(&caller.tenant).tool_list.tools(caller).await
    }

    async fn search(&self, request: SearchRequest<'_>) -> Result<Vec<Tool>> {
        let SearchRequest { caller, query, limit } = request;
        self.tenants.get(&caller.tenant).tool_list.search(caller, query, limit).await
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
