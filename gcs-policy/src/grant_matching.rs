//! Whether a standing grant covers a call.

use gcs_contract::{Flow, StandingGrant, canonical};
use serde_json::Value;

use crate::engine::PolicyRequest;

/// Whether `grant` answers for `flow`, or with none for the call itself, at the time `now_ms`.
///
/// `lineage` is that of the contract's review, so that a material change ends the grant.
#[doc(hidden)]
pub fn grant_covers(
    grant: &StandingGrant,
    request: &PolicyRequest<'_>,
    flow: Option<&Flow>,
    lineage: &str,
    now_ms: u64,
) -> bool {
    let (terms, caller) = (&grant.terms, request.caller);
    let fits = |bound: &Option<String>, actual: Option<&String>| {
        bound.is_none() || bound.as_ref() == actual
    };
    let is_same = |one: &Value, other: &Value| {
        canonical::to_vec(one).is_ok_and(|it| Ok(it) == canonical::to_vec(other))
    };
    let is_in_session = |name: &str| {
        name == caller.session.as_deref().unwrap_or_default() || name == caller.session_and_run()
    };
    let is_route = match &grant.routes {
        Some(routes) => {
            routes.get(&request.contract.route()).is_some_and(|granted| granted == lineage)
        }
        None => flow.is_some(),
    };
    is_route
        && !request.labels.flagged
        && grant.tenant == caller.tenant
        && fits(&terms.user, Some(&caller.user))
        && fits(&terms.workspace, caller.workspace.as_ref())
        && terms.session.as_deref().is_none_or(is_in_session)
        && terms.expires_at_ms.is_none_or(|end| now_ms < end)
        && (!terms.reads_only || request.contract.is_read())
        && terms.destination.as_ref() == flow.map(|flow| &flow.destination)
        && terms.source.as_ref().is_none_or(|only| Some(only) == flow.map(|flow| &flow.source))
        && terms.arguments.iter().all(|(name, pinned)| {
            request.arguments.get(name).is_some_and(|given| is_same(given, pinned))
        })
        && (!terms.no_other_arguments
            || request.arguments.as_object().is_some_and(|all| all.len() == terms.arguments.len()))
}
