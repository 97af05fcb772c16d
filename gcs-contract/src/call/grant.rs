//! Leave that a person gives ahead of time.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::format_version::FormatVersion;
use crate::base::id::{ConnectorId, TenantId};
use crate::base::route::RouteId;
use crate::privacy::flow::FlowDestination;

/// Answers for a person wherever policy would ask. It never overturns a denial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StandingGrant {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Its id.
    pub grant_id: String,
    /// The tenant in which it holds.
    pub tenant: TenantId,
    /// Who gave it.
    pub granted_by: String,
    /// When, in milliseconds since the Unix epoch.
    pub granted_at_ms: u64,
    /// The only contracts that it covers, by `capability@connector`, each with its review's lineage.
    /// Only a grant for a flow can do without.
    pub routes: Option<BTreeMap<RouteId, String>>,
    /// Its other bounds.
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
    /// The only user.
    pub user: Option<String>,
    /// The only workspace.
    pub workspace: Option<String>,
    /// The only session.
    pub session: Option<String>,
    /// When it ends, in milliseconds since the Unix epoch.
    pub expires_at_ms: Option<u64>,
    /// Arguments that must have these values.
    pub arguments: Map<String, Value>,
    /// Whether there may be no further arguments.
    pub no_other_arguments: bool,
    /// Whether it covers only reads.
    pub reads_only: bool,
    /// If set, it lets private data go to this destination, and lets no call run that would otherwise ask.
    pub destination: Option<FlowDestination>,
    /// With a destination: the only connector whose data may go there.
    pub source: Option<ConnectorId>,
}
