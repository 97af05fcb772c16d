//! Standing grants: permission that a person gives ahead of time, so as not to be asked each time.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::format_version::FormatVersion;
use crate::base::id::{ConnectorId, TenantId};
use crate::base::route::RouteId;
use crate::privacy::flow::FlowDestination;

/// A person's lasting permission for calls, or flows of private data, that policy would ask about.
///
/// It never overturns a denial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StandingGrant {
    /// The record's format.
    pub format_version: FormatVersion,
    /// The grant's id.
    pub grant_id: String,
    /// The tenant in which the grant holds.
    pub tenant: TenantId,
    /// Who gave the grant.
    pub granted_by: String,
    /// When the grant was given, in milliseconds since the Unix epoch.
    pub granted_at_ms: u64,
    /// The contracts that the grant covers, by `capability@connector`, each with its review's
    /// lineage. If unset, a grant for a flow covers every contract, and any other grant covers
    /// none.
    pub routes: Option<BTreeMap<RouteId, String>>,
    /// The grant's bounds on callers, time, arguments and flows.
    pub terms: GrantTerms,
}

impl StandingGrant {
    /// A grant with no routes yet.
    #[doc(hidden)]
    pub fn new(
        grant_id: String,
        tenant: TenantId,
        granted_by: String,
        granted_at_ms: u64,
        terms: GrantTerms,
    ) -> Self {
        Self {
            format_version: FormatVersion::V1,
            grant_id,
            tenant,
            granted_by,
            granted_at_ms,
            routes: None,
            terms,
        }
    }
}

/// The bounds of a grant. Whatever is left unset is not bounded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GrantTerms {
    /// The only user whose calls are covered.
    pub user: Option<String>,
    /// The only workspace whose calls are covered.
    pub workspace: Option<String>,
    /// The only session whose calls are covered: `SESSION`, or `SESSION/RUN` for one run of it.
    pub session: Option<String>,
    /// When the grant ends, in milliseconds since the Unix epoch.
    pub expires_at_ms: Option<u64>,
    /// Arguments that must have these values.
    pub arguments: Map<String, Value>,
    /// Whether a call with any argument besides those in `arguments` is not covered.
    pub no_other_arguments: bool,
    /// Whether the grant covers only reads.
    pub reads_only: bool,
    /// If set, the grant is for a flow: it lets private data go to this destination. It then does
    /// not answer for the call itself.
    pub destination: Option<FlowDestination>,
    /// In a grant for a flow, the only connector whose data may go to `destination`.
    pub source: Option<ConnectorId>,
}
