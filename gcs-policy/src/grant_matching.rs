//! Whether a standing grant covers a call.

use gcs_contract::{Caller, Flow, GrantTerms, StandingGrant, canonical};
use serde_json::Value;

use crate::engine::PolicyRequest;

/// Whether `grant` answers one question about a call, at the time `now_ms`.
///
/// The question is whether `flow` may happen or, if that is `None`, whether the call itself may
/// run. `lineage` is the present lineage of the contract's review, which a material change
/// replaces.
#[doc(hidden)]
pub fn grant_covers(
    grant: &StandingGrant,
    request: &PolicyRequest<'_>,
    flow: Option<&Flow>,
    lineage: &str,
    now_ms: u64,
) -> bool {
    // A session that has read a flagged result may be steered by it, so a person must look again.
    if request.labels.flagged {
        return false;
    }

    let terms = &grant.terms;
    let has_expired = terms.expires_at_ms.is_some_and(|end| now_ms >= end);
    let covers_class = !terms.reads_only || request.contract.is_read();

    !has_expired
        && covers_class
        && covers_caller(grant, request.caller)
        && covers_route(grant, request, flow, lineage)
        && covers_flow(terms, flow)
        && covers_arguments(terms, request.arguments)
}

fn covers_caller(grant: &StandingGrant, caller: &Caller) -> bool {
    let terms = &grant.terms;
    let is_user = terms.user.as_ref().is_none_or(|user| *user == caller.user);
    let is_workspace = terms.workspace.is_none() || terms.workspace == caller.workspace;

    // A grant names either a whole session, or one run of it.
    let is_session = terms.session.as_deref().is_none_or(|session| {
        session == caller.session.as_deref().unwrap_or_default()
            || session == caller.session_and_run()
    });

    grant.tenant == caller.tenant && is_user && is_workspace && is_session
}

fn covers_route(
    grant: &StandingGrant,
    request: &PolicyRequest<'_>,
    flow: Option<&Flow>,
    lineage: &str,
) -> bool {
    match &grant.routes {
        Some(routes) => {
            routes.get(&request.contract.route()).is_some_and(|granted| granted == lineage)
        }
        // A flow may be granted whichever contract opens it, but a call must be granted by name.
        None => flow.is_some(),
    }
}

/// A grant for a call answers for no flow, and a grant for a flow answers for no call.
fn covers_flow(terms: &GrantTerms, flow: Option<&Flow>) -> bool {
    let Some(flow) = flow else {
        return terms.destination.is_none() && terms.source.is_none();
    };

    let is_source = terms.source.as_ref().is_none_or(|source| *source == flow.source);
    is_source && terms.destination.as_ref() == Some(&flow.destination)
}

fn covers_arguments(terms: &GrantTerms, arguments: &Value) -> bool {
    let has_pinned_values = terms
        .arguments
        .iter()
        .all(|(name, pinned)| arguments.get(name).is_some_and(|given| is_same_json(given, pinned)));

    // If every pinned argument is there, an equal count means that there is no other.
    let has_no_others =
        arguments.as_object().is_some_and(|given| given.len() == terms.arguments.len());

    has_pinned_values && (has_no_others || !terms.no_other_arguments)
}

/// Compares canonical JSON, in which `1` and `1.0` are the same.
fn is_same_json(one: &Value, other: &Value) -> bool {
    match (canonical::to_vec(one), canonical::to_vec(other)) {
        (Ok(one), Ok(other)) => one == other,
        _ => false,
    }
}
