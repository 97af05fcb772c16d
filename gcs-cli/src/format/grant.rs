//! What a standing grant allows.

use gcs_capability::DryRun;
use gcs_capability::policy::{GrantTerms, StandingGrant};
use serde_json::json;

use super::text::{count, joined, time};

/// A grant for more contracts than this gives only their number.
const MAX_ROUTES_NAMED: usize = 3;

/// The calls or the flow of data that `grant` allows.
pub(crate) fn allowance(grant: &StandingGrant) -> String {
    let routes = grant.routes.as_ref().map(|routes| {
        if routes.len() > MAX_ROUTES_NAMED {
            count(routes.len(), "contract")
        } else {
            joined(routes.keys())
        }
    });
    let Some(destination) = &grant.terms.destination else { return routes.unwrap_or_default() };

    let source = grant.terms.source.as_ref().map_or("any source", |name| name.as_str());
    match routes {
        Some(routes) => format!("data from {source} to {destination} in {routes}"),
        None => format!("data from {source} to {destination}"),
    }
}

/// For whom, how long and with which arguments a grant holds.
pub(crate) fn bounds(terms: &GrantTerms) -> String {
    let mut bounds = vec![format!("for {}", terms.user.as_deref().unwrap_or("everyone"))];

    if let Some(session) = &terms.session {
        bounds.push(format!("in session {session}"));
    }
    if let Some(end) = terms.expires_at_ms {
        bounds.push(format!("until {}", time(end)));
    }
    if terms.reads_only {
        bounds.push("reads only".into());
    }

    if terms.no_other_arguments {
        bounds.push(format!("with exactly {}", json!(terms.arguments)));
    } else if !terms.arguments.is_empty() {
        bounds.push(format!("with {}", json!(terms.arguments)));
    }
    joined(bounds)
}

/// Says that a lasting answer also grants the call's flows. A person may expect that it is only
/// about the capability.
pub(crate) fn lasting_flows(dry_run: &DryRun) -> String {
    format!(
        "Unless kept to these arguments, a lasting answer also lets other calls take {}.",
        joined(&dry_run.flows)
    )
}
