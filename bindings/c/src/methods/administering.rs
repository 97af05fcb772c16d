//! The methods of the administering handle.

use gcs_capability::audit::LogQuery;
use gcs_capability::{
    Answer, ApprovalId, ConnectorId, Error, ErrorKind, MandateId, MandateTerms, Pattern, PublicKey,
    Result, Reviewer,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::connectors::{self, IfDifferent};
use super::library::Library;
use super::reviewing::{as_shown, for_review};
use super::shapes::named;
use crate::message::{Answered, written};
use crate::parts::{Declared, HostConnector, waiting_call};

const PAGE: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Method {
    AddCapabilities { name: ConnectorId, capabilities: Vec<Declared> },
    AddConnector { name: ConnectorId, config: Value },
    ChangeConnector { name: ConnectorId, config: Value },
    RemoveConnector { name: ConnectorId },
    Status {},
    Reload {},
    Contracts { pattern: Option<Pattern> },
    Proposed { pattern: Option<Pattern> },
    Approve { shown: Vec<String> },
    Reject { shown: Vec<String> },
    Revoke { shown: Vec<String> },
    Approvals { skip: Option<usize>, limit: Option<usize> },
    Approval { approval_id: ApprovalId },
    Answer { approval_id: ApprovalId, answer: Answer },
    TrustPlanner { public_key: PublicKey, ceiling: MandateTerms },
    SignMandate { terms: MandateTerms },
    Fence { terms: MandateTerms },
    Mandates {},
    RevokeMandate { mandate_id: MandateId },
    Sessions {},
    ResetSession { user: String, session: Option<String>, workspace: Option<String> },
    ExportAssets {},
    Changes {},
    Undo { call_id: String },
    Log { limit: Option<usize>, session: Option<String> },
    VerifyLog {},
}

pub(super) async fn answer(library: &Library, method: &str, text: &str) -> Answered {
    let (admin, user) = (&library.admin, &library.user);
    let by = &Reviewer::admin(user);
    let or_all = |pattern: Option<Pattern>| pattern.unwrap_or_else(Pattern::all);
    let listed =
        |entries: Vec<_>| written(&entries.iter().map(for_review).collect::<Result<Vec<_>>>()?);

    match named(method, text)? {
        Method::AddCapabilities { name, capabilities } => {
            let channel = library.channel("capability", library.parts.capability)?;
            let connector = HostConnector::new(name, capabilities, channel)?;

            // Unlike a provider's, the host's own mistakes are not passed over.
            if let Some(mistake) =
                admin.connectors().inspect(connector.clone()).await?.skipped.first()
            {
                return Err(
                    Error::invalid(format!("{}: {}", mistake.source, mistake.reason)).into()
                );
            }
            written(&admin.add_connector(connector).await?)
        }
        Method::AddConnector { name, config } => {
            written(&connectors::add(library, &name, config, IfDifferent::Refuse).await?)
        }
        Method::ChangeConnector { name, config } => {
            written(&connectors::add(library, &name, config, IfDifferent::Change).await?)
        }
        Method::RemoveConnector { name } => written(&connectors::remove(library, &name, by).await?),
        Method::Status {} => written(&admin.connectors().status().await?),
        Method::Reload {} => written(&connectors::reload(library).await),

        Method::Contracts { pattern } => listed(admin.list(&or_all(pattern)).await?.entries),
        Method::Proposed { pattern } => listed(admin.proposed(&or_all(pattern)).await?),
        Method::Approve { shown } => {
            written(&admin.approve(&as_shown(admin, &shown).await?, by).await?)
        }
        Method::Reject { shown } => {
            written(&admin.reject(&as_shown(admin, &shown).await?, by).await?)
        }
        Method::Revoke { shown } => {
            written(&admin.revoke(&as_shown(admin, &shown).await?, by).await?)
        }

        Method::Approvals { skip, limit } => {
            let (requests, more) =
                admin.some_approvals(skip.unwrap_or(0), limit.unwrap_or(PAGE)).await?;
            let calls = requests.iter().map(|request| waiting_call(request, user));
            written(&json!({ "calls": Value::from_iter(calls), "more": more }))
        }
        Method::Approval { approval_id } => {
            written(&waiting_call(&admin.approval(&approval_id).await?, user))
        }
        Method::Answer { approval_id, answer } => {
            written(&waiting_call(&admin.answer(&approval_id, &answer).await?, user))
        }

        Method::TrustPlanner { public_key, ceiling } => {
            written(&admin.mandates().trust_planner(public_key, ceiling, by).await?)
        }
        Method::SignMandate { terms } => written(&admin.mandates().sign(terms, by).await?),
        Method::Fence { terms } => written(&admin.mandates().fence(terms, by).await?),
        Method::Mandates {} => written(&admin.mandates().list().await?),
        Method::RevokeMandate { mandate_id } => {
            written(&admin.mandates().revoke(&mandate_id, by).await?)
        }

        Method::Sessions {} => written(&admin.sessions().list().await?),
        Method::ResetSession { user, session, workspace } => {
            let sessions = admin.sessions().list().await?;
            let meant = sessions.iter().find(|one| {
                (&one.user, &one.session, &one.workspace) == (&user, &session, &workspace)
            });
            let meant = meant
                .ok_or_else(|| Error::new(ErrorKind::NotFound, "no such session holds labels"))?;
            written(&admin.sessions().reset(meant, by).await?)
        }

        Method::ExportAssets {} => {
            let assets = admin.runtime_assets().await?;
            library.remember(&assets).await?;
            written(&assets.len())
        }

        Method::Changes {} => written(&admin.changes().list().await?),
        Method::Undo { call_id } => {
            let changes = admin.changes().list().await?;
            let meant =
                changes.iter().find(|change| change.call_id == call_id && !change.is_undone);
            let meant = meant
                .ok_or_else(|| Error::new(ErrorKind::NotFound, "no such change is left to undo"))?;
            written(&admin.changes().undo(meant, by).await?)
        }

        Method::Log { limit, session } => {
            let mut query = LogQuery::last(limit.unwrap_or(PAGE));
            query.session = session;
            written(&admin.audit().find(&query).await?)
        }
        Method::VerifyLog {} => {
            let verdict = admin.audit().verify(None).await?;
            written(&verdict.map_err(|fault| Error::new(ErrorKind::Integrity, fault.to_string()))?)
        }
    }
}
