//! What stands until somebody revokes it: grants and credentials.

use gcs_capability::{
    ApprovalRequest, ConnectorId, ConnectorRecord, CredentialRecord, DryRun, Flow, GrantTerms,
    Name, SecretLocation, StandingGrant,
};
use serde::Serialize;
use serde_json::json;

use super::{count, joined, time};

pub(crate) fn what(grant: &StandingGrant) -> String {
    let routes = grant
        .routes
        .as_ref()
        .map(|all| if all.len() > 3 { count(all.len(), "contract") } else { joined(all.keys()) });
    let Some(destination) = &grant.terms.destination else { return routes.unwrap_or_default() };
    let source = grant.terms.source.as_ref().map_or("any source", |name| name.as_str());
    format!(
        "data from {source} to {destination}{}",
        routes.map(|it| format!(" in {it}")).unwrap_or_default()
    )
}

/// A person may expect that an answer is only about the capability.
pub(crate) fn lasting_flows(dry_run: &DryRun) -> String {
    format!(
        "Unless kept to these arguments, a lasting answer also lets other calls take {}.",
        joined(&dry_run.flows)
    )
}

/// A person who has begun a new conversation may not know why it asks about what the last one read.
pub(crate) fn reset_advice_for(request: &ApprovalRequest) -> Option<String> {
    // What would go to the model is this call's own result, which no reset changes.
    let is_held = request.dry_run.flows.iter().any(|flow| flow.destination != Flow::MODEL);
    request.caller.session.as_deref().filter(|_| is_held).map(reset_advice)
}

/// The same for any call of `session`.
pub(crate) fn reset_advice(session: &str) -> String {
    let name = if session == crate::host::STDIO_SESSION { "" } else { session };
    let command = format!("gcs session reset {name}");
    format!("If only an earlier conversation read that, `{}` starts afresh.", command.trim_end())
}

pub(crate) fn bounds(terms: &GrantTerms) -> String {
    let is_pinned = terms.no_other_arguments || !terms.arguments.is_empty();
    let all = [
        Some(format!("for {}", terms.user.as_deref().unwrap_or("everyone"))),
        terms.session.as_ref().map(|session| format!("in session {session}")),
        terms.expires_at_ms.map(|end| format!("until {}", time(end))),
        terms.reads_only.then(|| "reads only".into()),
        is_pinned.then(|| {
            format!(
                "with {}{}",
                if terms.no_other_arguments { "exactly " } else { "" },
                json!(terms.arguments)
            )
        }),
    ];
    joined(all.into_iter().flatten())
}

/// A credential that was given, or that a connector's configuration names or awaits.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Credential {
    connector_id: ConnectorId,
    name: Name,
    user: Option<String>,
    location: Option<String>,
    pub(crate) expires_at_ms: Option<u64>,
    scopes: String,
    /// Whether its secret is there, if that can be told without fetching it.
    #[serde(skip)]
    pub(crate) is_present: Option<bool>,
}

impl Credential {
    pub(crate) fn cells(&self) -> [String; 6] {
        [
            self.connector_id.to_string(),
            self.name.to_string(),
            self.user.clone().unwrap_or("everyone".into()),
            self.location.clone().unwrap_or("not given yet".into()),
            self.expires_at_ms.map_or("never".into(), time),
            self.scopes.clone(),
        ]
    }
}

pub(crate) fn credentials(
    given: &[CredentialRecord],
    connectors: impl IntoIterator<Item = ConnectorRecord>,
) -> Vec<Credential> {
    let mut all: Vec<_> = (given.iter())
        .map(|it| Credential {
            connector_id: it.connector_id.clone(),
            name: it.name.clone(),
            user: it.terms.user.clone(),
            location: Some(it.location.to_string()),
            expires_at_ms: it.terms.expires_at_ms,
            scopes: it.oauth_scopes().map_or_else(|| joined(&it.terms.scopes), joined),
            is_present: is_present(&it.location),
        })
        .collect();
    for ConnectorRecord { connector_id, authority, .. } in connectors {
        for (name, it) in authority.credentials {
            let location = (it.location != SecretLocation::Broker).then(|| it.location.to_string());
            let is_given =
                given.iter().any(|it| it.connector_id == connector_id && it.name == name);
            all.extend((location.is_some() || !is_given).then(|| Credential {
                connector_id: connector_id.clone(),
                name,
                is_present: is_present(&it.location),
                user: it.owner,
                location,
                expires_at_ms: it.expires_at_ms,
                scopes: joined(&it.scopes),
            }));
        }
    }
    all.sort();
    all
}

/// `None` if that cannot be told without fetching the secret.
pub(crate) fn is_present(location: &SecretLocation) -> Option<bool> {
    match location {
        SecretLocation::Broker => Some(false),
        SecretLocation::Env(name) => Some(std::env::var_os(name).is_some_and(|it| !it.is_empty())),
        SecretLocation::File(path) => Some(path.is_file()),
        _ => None,
    }
}
